"""Whether a mapping makes sense: its utility for made-up respondents, over the whole range of each input.

Validation only sees the answers that the sample gave, so a model can win it and still be absurd just beyond them.
"""

from collections.abc import Mapping as ByName
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.estimation.data.health import correlation_with_utility, measures_of_health
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.variables import UNKNOWN
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.scope import Variables

CLEAR_RISE = 0.03
TOGETHER = "all together"
# Where the other answers are held while one moves, from the worst (0) to the best (1).
OTHERS = {"worst": 0.0, "poor": 0.25, "middling": 0.5, "good": 0.75, "best": 1.0}
# With this share of the rows on it, the sample's lowest or highest value is taken for the end of the scale.
_PILE = 0.02
_POINTS = 49
_ROUNDING = 1e-9
# The inputs that do not measure health, such as age and sex, are tried at typical, lowest and highest values.
_PROFILES = 3


class Direction(NamedTuple):
    """Of a column that no instrument describes."""

    best: str
    has_range: bool
    # Whether the sample shows where its scale ends.
    ends_low: bool
    ends_high: bool


@dataclass(frozen=True)
class Curves:
    # input, measures_health, others, value, utility. An input that measures health runs from worst to best.
    table: pd.DataFrame
    # By input that measures health: the most that a worse answer raises utility.
    rises: dict[str, float]

    @property
    def largest_rise(self) -> tuple[str, float]:
        """With no rise beyond rounding, no input is named."""
        name = max(self.rises, key=self.rises.__getitem__)
        return (name, self.rises[name]) if self.rises[name] > _ROUNDING else ("", 0.0)


def directions_in(sample: Problem, severity: str) -> dict[str, Direction]:
    found, glossary = {}, sample.glossary
    for name in {severity, *measures_of_health(sample, sample.values)} & glossary.inputs.keys():
        if not (glossary.is_personal(name) or name in glossary.unordered):
            values, has_range = sample.values[name], glossary.inputs[name].high != UNKNOWN
            ends = [not has_range and np.mean(values == end) >= _PILE for end in (values.min(), values.max())]
            best = "high" if correlation_with_utility(sample, name) >= 0 else "low"
            found[name] = Direction(best, has_range, *map(bool, ends))
    return found


def curves_of(mapping: Mapping, directions: ByName[str, Direction]) -> Curves:
    """A column with no known range is checked beyond the sample's values, but not shown there: none may be possible."""
    checked = _traced(mapping, directions)
    seen = {name: it if it.has_range else it._replace(ends_low=True, ends_high=True) for name, it in directions.items()}
    return checked if seen == directions else Curves(_traced(mapping, seen).table, checked.rises)


def _traced(mapping: Mapping, directions: ByName[str, Direction]) -> Curves:
    form = _form(mapping)
    spans = {it.name: span for it in form.inputs if (span := _worst_to_best(mapping, it, directions))}
    moved = [entry for entry in form.inputs if entry.name in form.used]

    path = np.linspace(0, 1, 2 * _POINTS - 1)
    sweeps = [(TOGETHER, "", path, _at_health(form, spans, path))]
    for entry in moved:
        values = _spaced(entry, *spans.get(entry.name, _usual_range(mapping, entry)))
        for others, health in OTHERS.items():
            answers = _at_health(form, spans, np.full(len(values), health)) | {entry.name: values}
            sweeps.append((entry.name, others, values, answers))

    sizes = [len(values) for _, _, values, _ in sweeps]
    utilities = [_utilities(mapping, form, [it[3] for it in sweeps], sizes, profile) for profile in range(_PROFILES)]
    rises: dict[str, float] = {}
    for (name, *_), curve in zip(sweeps, np.split(np.array(utilities), np.cumsum(sizes)[:-1], axis=1), strict=True):
        if name in spans or name == TOGETHER:
            rise = np.nan_to_num(np.fmax.accumulate(curve, axis=1) - curve).max()
            rises[name] = max(rises.get(name, 0.0), float(rise))
    names = np.repeat([it[0] for it in sweeps], sizes)
    table = {
        "input": names,
        "measures_health": np.isin(names, list(rises)),
        "others": np.repeat([it[1] for it in sweeps], sizes),
        "value": np.concatenate([it[2] for it in sweeps]),
        "utility": utilities[0],
    }
    return Curves(pd.DataFrame(table), rises)


def marginal_effects(curves: Curves) -> pd.DataFrame:
    """What each input adds to utility, from one end of its range to the other, with the others held still."""
    rows = []
    for name, points in curves.table[curves.table["input"] != TOGETHER].dropna().groupby("input", sort=False):
        first, last = points["value"].iloc[[0, -1]]
        effects = points.groupby("others")["utility"].agg(lambda curve: curve.iloc[-1] - curve.iloc[0])
        per_unit = effects.get("middling", np.nan) / (last - first) if last != first else np.nan
        rows.append([name, first, last, *effects.reindex(list(OTHERS)), per_unit, curves.rises.get(str(name), np.nan)])
    return pd.DataFrame(rows, columns=["input", "from", "to", *OTHERS, "per_unit", "largest_rise"])


def _form(mapping: Mapping) -> Form:
    """The scores, unless an item is used beside them: moving it must then move its score too."""
    scores, items = mapping.forms.get("scores"), mapping.form()
    item_names = {item.name for item in items.instrument.items}
    entered_scores = {entry.name for entry in scores.inputs} if scores else set()
    beneath = {source for score in items.scores if score.name in entered_scores for source in score.sources}
    return scores if scores and not beneath & item_names & scores.used else items


def _usual_range(mapping: Mapping, entry: Input) -> tuple[float, float]:
    return mapping.sample.ranges.get(entry.name, (entry.low, entry.high))


def _worst_to_best(mapping: Mapping, entry: Input, directions: ByName[str, Direction]) -> tuple[float, float] | None:
    """None for an input that does not measure health."""
    low, high, best = entry.low, entry.high, str(entry.best or "")
    if not best and entry.name in directions:
        best, _, ends_low, ends_high = directions[entry.name]
        seen_low, seen_high = _usual_range(mapping, entry)
        # The mapping accepts values some way beyond its sample's, and is held to those that may well occur.
        low = max(low, 0) if seen_low >= 0 else low
        low, high = seen_low if ends_low else low, seen_high if ends_high else high
    return {"high": (low, high), "low": (high, low)}.get(best)


def _spaced(entry: Input, first: float, last: float) -> np.ndarray:
    if not entry.whole:
        return np.linspace(first, last, _POINTS)
    return np.linspace(first, last, min(int(abs(last - first)) + 1, _POINTS)).round()


def _at_health(form: Form, spans: ByName[str, tuple[float, float]], health: np.ndarray) -> dict[str, np.ndarray]:
    """Items step up one after another, so that their total passes through its whole range."""
    answers = {}
    for place, entry in enumerate(it for it in form.inputs if it.name in spans):
        worst, best = spans[entry.name]
        distance = health * abs(best - worst)
        distance = np.floor(distance + (place + 0.5) / len(spans)) if entry.whole else distance
        answers[entry.name] = worst + np.sign(best - worst) * distance
    return answers


def _utilities(
    mapping: Mapping, form: Form, sweeps: list[dict[str, np.ndarray]], sizes: list[int], profile: int
) -> np.ndarray:
    answers = {}
    for entry in form.inputs:
        low, high = _usual_range(mapping, entry)
        typical = mapping.sample.means.get(entry.name, (low + high) / 2)
        held = (np.floor(typical + 0.5) if entry.whole else typical, low, high)[profile]
        parts = [sweep.get(entry.name, np.full(size, held)) for sweep, size in zip(sweeps, sizes, strict=True)]
        answers[entry.name] = np.concatenate(parts).astype(float)
    xp = Arrays(mapping.parameters)
    with np.errstate(all="ignore"):
        return np.full(sum(sizes), mapping.utility(xp, Variables(form.variables(xp, answers))), float)
