"""What each name in a formula stands for: an instrument's item or score, sex, age, a category or a number."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from utilmap.errors import DataError, FitError
from utilmap.estimation.data.equations import MOST_PARAMETERS, Effect, Equation, Factor, Groups
from utilmap.estimation.data.far_values import refuse_far_levels
from utilmap.estimation.data.formula import ModelFormula
from utilmap.instruments.inputs import SEX_HEADERS, Input
from utilmap.instruments.instrument import Instrument
from utilmap.instruments.terms import number_text
from utilmap.messages import Setting
from utilmap.rows.columns import inputs_called
from utilmap.rows.headers import AGE_HEADERS
from utilmap.rows.labels import missing_codes, numbers_in
from utilmap.rows.options import ReadOptions
from utilmap.tables.cells import UNREADABLE, parse_cell, parse_cells
from utilmap.tables.distinct import column_at
from utilmap.tables.names import find_header, plain

# Stands for a range that only the sample can tell.
UNKNOWN = 1e15
_MOST_TYPING_ERRORS = 0.1
_SEXES = ("female", "male")


@dataclass
class Glossary:
    """The variables of one table. It holds nothing of any row."""

    instrument: Instrument | None
    headers: tuple[str, ...]
    # By the formula's name for it, without case or punctuation.
    variables: dict[str, str] = field(default_factory=dict)
    # The inputs beyond the instrument's, by name.
    inputs: dict[str, Input] = field(default_factory=dict)
    # The categories whose labels are words, and so have no order.
    unordered: set[str] = field(default_factory=set)

    def variable(self, name: str) -> str:
        if plain(name) not in self.variables:
            raise FitError(f"The column {name} was not read with the rest of the data.")
        return self.variables[plain(name)]

    def is_category(self, variable: str) -> bool:
        return variable in self.inputs and self.inputs[variable].kind == "category"

    def is_personal(self, variable: str) -> bool:
        """Age or sex, which say who a person is rather than how ill."""
        return variable in _SEXES or plain(variable) in AGE_HEADERS

    def equations(self, formula: ModelFormula) -> dict[str, Equation]:
        """In the mapping's own variables."""
        equations = {name: self._equation(typed) for name, typed in formula.equations.items()}
        return equations if formula.parts > 1 else equations | {"membership": self.severity(equations["mean"])}

    def severity(self, mean: Equation) -> Equation:
        """Each of the mean's variables but age and sex, once. Default membership follows those that measure health."""
        variables = dict.fromkeys(factor.variable for effect in mean for factor in effect)
        return tuple(
            (Factor(variable, "levels" if self.is_category(variable) else "number"),)
            for variable in variables
            if not self.is_personal(variable)
        )

    def _equation(self, typed: Equation) -> Equation:
        effects: list[Effect] = [tuple(map(self._factor, effect)) for effect in typed]
        return tuple(dict.fromkeys(effects))

    def _factor(self, typed: Factor) -> Factor:
        variable = self.variable(typed.variable)
        if variable not in _SEXES and not self.is_category(variable):
            return typed._replace(variable=variable)
        if typed[1:] != ("levels", 1) and (typed[1:] != ("number", 1) or self._has_numeric_labels(variable)):
            raise FitError(f"{typed.variable} is a category, so it cannot also be used as a number.")
        return Factor(variable, "number" if variable in _SEXES else "levels")

    def _has_numeric_labels(self, variable: str) -> bool:
        return self.is_category(variable) and variable not in self.unordered

    def levels(self, variable: str, values: np.ndarray) -> Groups:
        """Every level that the mapping will accept, each in a group of its own."""
        if values.min() == values.max():
            raise FitError(f"{variable} has the same level in every row. Remove it from the formula.")
        entry = self.inputs.get(variable) or self._whole_input(variable)
        low, high = (values.min(), values.max()) if entry.high == UNKNOWN else (entry.low, entry.high)
        if high - low >= MOST_PARAMETERS:
            raise FitError(
                f"{variable} would have {high - low + 1:,.0f} levels, and the limit is {MOST_PARAMETERS:,} "
                "parameters. If it identifies people, give it to ",
                Setting("cluster"),
                " instead.",
            )
        return tuple((float(level),) for level in range(math.ceil(low), math.floor(high) + 1))

    def _whole_input(self, variable: str) -> Input:
        assert self.instrument
        # A score that fills in for blanks can fall between two levels.
        scores = [score.as_input() for score in self.instrument.scores if score.needed == len(score.essential)]
        for entry in [*self.instrument.items, *scores]:
            if entry and entry.name == variable and entry.whole:
                return entry
        raise FitError(f"{variable} need not be a whole number, so it has no levels. Remove the C() around it.")


class GlossaryBuilder:
    """Builds a glossary a name at a time, with the reading options that tie each input to its column."""

    def __init__(
        self,
        frame: pd.DataFrame,
        instrument: Instrument | None,
        options: ReadOptions,
        ranges: Mapping[str, tuple[float, float]],
        ages: tuple[float, float] | None = None,
    ) -> None:
        """`ages` are those that the target is for, where it is not for adults."""
        self.frame, self.headers, self.options = frame, list(frame.columns), options
        self.glossary = Glossary(instrument, tuple(map(str, self.headers)))
        self._plain_headers = set(map(plain, self.headers))
        self._find = cache(partial(find_header, headers=self.headers))
        self._is_numeric = [dtype.kind in "fiu" for dtype in frame.dtypes.tolist()]
        self.ranges = {plain(name): limits for name, limits in ranges.items()}
        self.ages = dict(zip(("low", "high"), ages, strict=True)) if ages else {}
        self.unused_ranges = {plain(name): name for name in ranges}

    def position(self, name: str) -> int:
        named = {plain(known): header for known, header in self.options.columns}
        return self._find(named.get(plain(name), name))

    def has_column(self, name: str) -> bool:
        return plain(name) in self._plain_headers or plain(name) in map(plain, dict(self.options.columns))

    def add(self, name: str, *, as_levels: bool = False) -> None:
        """A name on the right of ~."""
        key = plain(name)
        if name in ("constant", "utility"):
            raise FitError(f"A mapping has its own meaning for {name!r}. Give that column another name.")
        if key in SEX_HEADERS:
            self._add_sex(name)
        elif variable := self._of_instrument(name):
            self.glossary.variables[key] = variable
            if key != plain(variable) or (self.has_column(name) and not self._has_items_of(variable)):
                self._tie(variable, name)
        elif key in AGE_HEADERS and not as_levels and not self.has_column(name):
            self.add_input(name, kind="age", **(self._range(name) or self.ages))
        else:
            fields = self._inferred(name, as_levels)
            variable = self.add_input(name, **fields)
            if any(not np.isfinite(parse_cell(label)) for label in fields.get("labels", ())):
                self.glossary.unordered.add(variable)

    def add_input(self, name: str, **fields: Any) -> str:
        key = plain(name)
        variable = re.sub(r"\W+", "_", name).strip("_")
        if not key:
            raise FitError(f"The header {name!r} has no letter or digit. Rename the column.")
        self.glossary.variables[key] = variable
        self.glossary.inputs[variable] = Input(name=variable, label="" if name == variable else name, **fields)
        if self.has_column(name):
            self._tie(variable, name)
        return variable

    def add_number(self, name: str, valid: tuple[float, float] | None = None) -> str:
        """A utility or a weight, whose range is checked apart. `valid` keeps a missing code from hiding a value."""
        self._declare_codes(name, np.array(valid) if valid else self._parsed(name))
        return self.add_input(name, kind="number", low=-UNKNOWN, high=UNKNOWN)

    def _tie(self, variable: str, name: str) -> None:
        if plain(variable) not in map(plain, dict(self.options.columns)):
            header = str(self.headers[self.position(name)])
            others = [it for it in self.options.columns if plain(it[0]) != plain(name)]
            self.options = replace(self.options, columns=(*others, (variable, header)))

    def _of_instrument(self, name: str) -> str | None:
        if (instrument := self.glossary.instrument) is None:
            return None
        for part in [*instrument.items, *instrument.scores]:
            if plain(part.name) == plain(name):
                return part.name
        inputs = [*instrument.items, *filter(None, (score.as_input() for score in instrument.scores))]
        return next(iter(inputs_called(name, inputs, instrument, self.options)), None)

    def _has_items_of(self, variable: str) -> bool:
        """Where the table has a score's items, the score is worked out from them, whatever its own column says."""
        instrument = self.glossary.instrument
        assert instrument
        sources = {source for score in instrument.scores if score.name == variable for source in score.sources}
        items = [item for item in instrument.items if item.name in sources]
        return any(inputs_called(str(header), items, instrument, self.options) for header in self.headers)

    def _add_sex(self, name: str) -> None:
        key = plain(name)
        if not any(entry.kind == "sex" for entry in self.glossary.inputs.values()):
            entry = Input.model_validate({"name": key if key in _SEXES else "sex", "kind": "sex"})
            self.glossary.inputs[entry.name] = entry
            if self.has_column(name) and not any(plain(it) in SEX_HEADERS for it in dict(self.options.columns)):
                self._tie(entry.name, name)
        self.glossary.variables[key] = "male" if key == "male" else "female"

    def _range(self, name: str) -> dict[str, float]:
        self.unused_ranges.pop(plain(name), None)
        return dict(zip(("low", "high"), self.ranges.get(plain(name), ()), strict=False))

    def _parsed(self, name: str) -> np.ndarray:
        """The column's numbers, without any declared missing code."""
        header = str(self.headers[self.position(name)])
        if not self.options.missing:
            return parse_cells(column_at(self.frame, self.position(name)), self.frame.attrs.get("decimal", "."))
        # A code may be declared under the formula's name for the column, rather than its header.
        own = [(header, code) for code in missing_codes(name, self.options)]
        return numbers_in(self.frame, header, replace(self.options, missing=(*self.options.missing, *own)))

    def _declare_codes(self, name: str, numbers: np.ndarray) -> None:
        """With no known range, a code for all columns is missing here if it lies beyond the other values."""
        if len(known := numbers[np.isfinite(numbers)]):
            codes = [code for column, code in self.options.missing if not column]
            beyond = [(name, code) for code in codes if not known.min() <= parse_cell(code) <= known.max()]
            self.options = replace(self.options, missing=(*self.options.missing, *beyond))

    def _inferred(self, name: str, as_levels: bool) -> dict[str, Any]:
        # A column of numbers need not be read here, unless it has levels or codes.
        is_plain = self._is_numeric[self.position(name)] and not as_levels and not self.options.missing
        numbers = np.empty(0) if is_plain else self._parsed(name)
        finite = np.isfinite(numbers)
        if (numbers == UNREADABLE).sum() > finite.sum() and (labels := self._labels(name, numbers)):
            return {"kind": "category", "labels": labels}
        limits = self._range(name)
        if plain(name) in AGE_HEADERS and not as_levels:
            return {"kind": "age", **(limits or self.ages)}
        if not limits:
            self._declare_codes(name, numbers)
        if as_levels and not limits and (labels := self._spaced_levels(name, numbers[finite])):
            return {"kind": "category", "labels": labels}
        return {"kind": "level" if as_levels else "number", "low": -UNKNOWN, "high": UNKNOWN} | limits

    def _spaced_levels(self, name: str, numbers: np.ndarray) -> list[str]:
        """Levels such as 55, 65 and 75, which have nothing between them. None for a run of whole numbers."""
        if not len(numbers):
            return []
        # A code for all columns that lies among the levels is one of them.
        codes = [parse_cell(code) for column, code in self.options.missing if not column]
        seen = np.unique(np.append(numbers, [code for code in codes if numbers.min() < code < numbers.max()]))
        whole = seen[seen == np.floor(seen)]
        is_fractional = len(whole) < len(seen) and np.mean(numbers != np.floor(numbers)) > _MOST_TYPING_ERRORS
        spaced = bool(is_fractional or (len(whole) > 1 and np.diff(whole).min() > 1))
        refuse_far_levels(name, seen if spaced else whole, spaced)
        return [number_text(number) for number in seen] if spaced else []

    def _labels(self, name: str, numbers: np.ndarray) -> list[str]:
        cells = self.frame.iloc[:, self.position(name)][~np.isnan(numbers)]
        ordered = isinstance(cells.dtype, pd.CategoricalDtype)
        found = cells.sort_values().unique() if ordered else cells.unique()
        # A spreadsheet's error, such as #N/A, is no label.
        texts = [it.strip() for it in found if isinstance(it, str) and not re.fullmatch(r"#[A-Z/0]+[!?]?", it)]
        labels = list({text.lower(): text for text in reversed(texts)}.values())[::-1]
        return labels if ordered else sorted(labels, key=str.lower)


def read_ranges(given: Any) -> dict[str, tuple[float, float]]:
    """A dict of (low, high), or text as typed on the command line, or a list of such text."""
    if not isinstance(given, Mapping):
        given = dict(text.rpartition("=")[::2] for text in ([given] if isinstance(given, str) else given or ()))
    ranges = {}
    for name, limits in given.items():
        try:
            low, high = map(float, limits.split(":") if isinstance(limits, str) else limits)
        except (TypeError, ValueError):
            low = high = math.nan
        if not (name and -UNKNOWN < low < high < UNKNOWN):
            raise DataError(
                "Give a range from low to high, as in ", Setting("ranges", {"oks": "0:48"}), f"; found {limits!r}."
            )
        ranges[name] = (low, high)
    return ranges
