"""A table of cohorts as papers print them: means, SDs and shares, read and checked.

A cohort is stood in for by a few weighted people who reproduce its means and shares exactly, so that they pass
the same checks as real ones.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.messages import Setting, either
from utilmap.rows.answers import Answers, Reader
from utilmap.rows.options import ReadOptions
from utilmap.tables.cells import parse_cell, shown
from utilmap.tables.names import plain
from utilmap.trial.spread import has_spread, possible_sd

# An input's answers as cells, each with its share of the cohort.
Shares = list[tuple[Any, float]]

# Published shares are rounded.
SHARES_TOLERANCE = 0.02
_SD_HEADER = re.compile(r"(.+?)[\W_]+sd\W*|sd[\W_]+(.+)", re.IGNORECASE)
_MEAN_HEADER = re.compile(r"[\W_]+mean\W*$", re.IGNORECASE)


class Refused(Exception):
    """One cohort's status."""


@dataclass(frozen=True)
class Cohort:
    # The stand-ins.
    answers: Answers
    weights: np.ndarray
    # By input, in the standard coding, where the paper gives one.
    sds: dict[str, float]
    # The inputs whose whole distribution is known.
    in_full: set[str]
    # NaN if it is not given.
    people: float

    def mean(self, entry: Input) -> float:
        return self.weights @ self.answers.variables[entry.variables[0]]


class CohortTable:
    """A column holds a mean (`oks`), an SD (`oks_sd`), a share (`female`, `pain=1`) or the number of people (`n`)."""

    def __init__(self, forms: dict[str, Form], frame: pd.DataFrame, options: ReadOptions) -> None:
        sources: dict[str, list[int]] = {}
        sds: dict[str, int] = {}
        for position, header in enumerate(map(str, frame.columns)):
            name, is_share, _ = header.partition("=")
            if found := _SD_HEADER.fullmatch(header.strip()):
                sds[plain(found[1] or found[2])] = position
            else:
                sources.setdefault(name.strip() if is_share else header, []).append(position)
        headers = list(sources)
        self._reader, self._decimal = Reader(forms, headers, options), frame.attrs.get("decimal", ".")
        layout = self._reader.layout
        if layout.inputs is not layout.form.inputs:
            raise DataError("A mean of five-digit states means nothing. Give each dimension's mean or shares.")
        self.form = layout.form
        self._inputs = [entry for entry in layout.inputs if entry.name in layout.columns]
        self._positions, self._sd_positions = {}, {}
        for entry in self._inputs:
            header = headers[layout.columns[entry.name].position]
            self._positions[entry.name] = sources[header]
            for name in (plain(_MEAN_HEADER.sub("", header)), plain(entry.name)):
                if name in sds and has_spread(entry):
                    self._sd_positions[entry.name] = sds[name]
        self._people_position = next((sources[it][0] for it in headers if plain(it) in ("n", "people")), None)

    def cohort(self, row: pd.Series) -> Cohort:
        reader, given = self._reader, {name: row.iloc[at] for name, at in self._positions.items()}
        shares = {entry.name: _shares(entry, reader, given[entry.name], self._decimal) for entry in self._inputs}
        weights, cells = _stand_ins(self._inputs, shares)
        by_position = {reader.layout.columns[name].position: column for name, column in cells.items()}
        answers = reader.read(by_position.__getitem__, len(weights), weigh=False)
        _refuse_unproved_coding(answers)
        if not answers.complete.all():
            raise Refused(str(answers.statuses[int(answers.complete.argmin())]))
        in_full = {it.name for it in self._inputs if not has_spread(it) or _are_shares(given[it.name])}
        cohort = Cohort(answers, weights, {}, in_full, self._people(row))
        for entry in self._inputs:
            if entry.name in self._sd_positions and math.isfinite(mean := cohort.mean(entry)):
                cohort.sds.update(self._sd(entry, mean, row.iloc[self._sd_positions[entry.name]]))
        return cohort

    def _sd(self, entry: Input, mean: float, cell: Any) -> dict[str, float]:
        low, high = self._reader.instrument.span(entry, self._reader.coding)
        sd = parse_cell(cell, self._decimal) * (entry.high - entry.low) / (high - low)
        if math.isnan(sd):
            return {}
        if not possible_sd(Arrays(), entry, mean, sd):
            raise Refused(f"invalid: the SD of {entry.name} is {shown(cell)}, which no answers with that mean can have")
        return {entry.name: sd}

    def _people(self, row: pd.Series) -> float:
        cell = None if self._people_position is None else row.iloc[self._people_position]
        people = parse_cell(cell, self._decimal)
        if not (math.isnan(people) or (people >= 2 and people.is_integer())):
            raise Refused(f"invalid: n is {shown(cell)}; it must be a whole number of people, from 2")
        return people


def _refuse_unproved_coding(answers: Answers) -> None:
    """Each cohort may be from another paper, so one cohort's means prove nothing of another's coding."""
    form, instrument = answers.form, answers.form.instrument
    if answers.coding_declared or not instrument.coding_needs_proof:
        return
    given = [(it, answers.entered[it.name]) for it in form.recoded if np.isfinite(answers.entered[it.name]).all()]
    for other in form.codings[1:] if given else ():
        if all(np.array_equal(numbers, numbers.clip(*instrument.span(it, other))) for it, numbers in given):
            raise DataError(
                f"These means could be in the coding {other} ({instrument.codings[other].description}). "
                "Say which coding the papers use: ",
                *either(Setting("coding", it) for it in form.codings),
                ".",
            )


def _are_shares(cells: pd.Series) -> bool:
    return all("=" in str(header) for header in cells.index)


def _share(header: object, cell: Any, decimal: str) -> float:
    text = cell.strip() if isinstance(cell, str) else ""
    share = parse_cell(text[:-1], decimal) / 100 if text.endswith("%") else parse_cell(cell, decimal)
    if math.isnan(share):
        raise Refused(f"missing: {header} has no share")
    if not 0 <= share <= 1:
        raise Refused(f"invalid: {header} is {shown(cell)}; it must be a share, such as 0.42 or 42%")
    return share


def _shares(entry: Input, reader: Reader, cells: pd.Series, decimal: str) -> Shares:
    if _are_shares(cells):
        shares = [(str(header).partition("=")[2], _share(header, cell, decimal)) for header, cell in cells.items()]
        if abs((total := sum(share for _, share in shares)) - 1) > SHARES_TOLERANCE:
            raise Refused(f"invalid: the shares of {entry.name} add to {total:.0%}; give one for every level")
        return sorted(((answer, share / total) for answer, share in shares), key=lambda pair: parse_cell(pair[0]))
    if len(cells) > 1:
        raise DataError(f"{len(cells)} columns give {entry.name}. Keep its mean or its shares, once.")
    cell, called = cells.iloc[0], reader.layout.columns[entry.name].name
    if entry.kind == "sex" and plain(called) in ("female", "male"):
        share = _share(called, cell, decimal)
        female = share if plain(called) == "female" else 1 - share
        return [("male", 1 - female), ("female", female)]
    mean = parse_cell(cell, decimal)
    if entry.kind == "sex" and math.isfinite(mean):
        raise DataError("A cohort's sex is a share: call its column female or male.")
    if not math.isfinite(mean):
        return [(cell, 1.0)]
    low, high = reader.instrument.span(entry, reader.coding)
    if entry.kind != "level" or not low <= mean <= high:
        return [(mean, 1.0)]
    # A mean of 2.4 is 60% at 2 and 40% at 3.
    below = math.floor(mean)
    return [(below, 1 - (mean - below)), (below + 1, mean - below)]


def _stand_ins(inputs: Sequence[Input], shares: dict[str, Shares]) -> tuple[np.ndarray, dict[str, list[Any]]]:
    """People's weights and answers. Worse answers go together, as they tend to."""
    ordered = {it.name: shares[it.name][:: -1 if it.best == "low" else 1] for it in inputs}
    limits = {name: np.cumsum([share for _, share in pairs]) for name, pairs in ordered.items()}
    edges = np.unique(np.concatenate([[0, 1], *limits.values()]).round(12))
    middles = (edges[1:] + edges[:-1]) / 2
    cells = {name: [ordered[name][at][0] for at in np.searchsorted(limits[name], middles)] for name in ordered}
    return np.diff(edges), cells
