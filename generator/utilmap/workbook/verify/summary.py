"""The figures that the Summary should show, found by their labels, which every release has alike."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.instruments.terms import parse_term
from utilmap.rows.labels import BLANK_LABEL
from utilmap.workbook.verify.file import CalculatorFile

SUMMARY = "Summary"
_BAND = re.compile(r"(?P<most>-?[\d.]+) or less|(?P<low>-?[\d.]+) to (?P<high>-?[\d.]+)|over (?P<least>-?[\d.]+)")
_NUDGE = 1e-9

# A row's label, and what should stand in its columns: NaN for no number.
Figures = Iterator[tuple[str, dict[int, Any]]]


def group_label(cell: Any) -> str:
    text = f"{cell:.15g}" if type(cell) is float else "" if cell is None else str(cell)
    return re.sub(" +", " ", text).strip(" ").lower() or BLANK_LABEL


class SummaryCells:
    """`value` gives a cell's, by row and column, whether as stored or as recalculated."""

    def __init__(self, file: CalculatorFile, value: Callable[[int, int], Any]) -> None:
        self.value, listed = value, file.area("Group_Names")
        slots = range(listed.row, listed.row + listed.height) if listed else range(0)
        labelled = [row for row, column in file.kept.get(SUMMARY, {}) if column == 0 and row not in slots]
        self.rows = {str(value(row, 0)): row for row in labelled}
        self.groups = {group_label(value(row, 0)): row for row in slots if value(row, 0)}

    def of_utilities(self, utilities: np.ndarray, drawn: bool = False) -> Figures:
        """From those of the scored rows. Means that are `drawn` have their sampling error, so are passed over."""
        yield "Scored", {1: len(utilities)}
        yield "All rows", statistics(utilities, drawn)
        for label in self.rows:
            if band := _BAND.fullmatch(label):
                low, high = float(band["low"] or band["least"] or "-inf"), float(band["high"] or band["most"] or "inf")
                yield label, {1: np.sum((utilities > low + _NUDGE) & (utilities <= high + _NUDGE))}


def statistics(utilities: np.ndarray, drawn: bool = False) -> dict[int, float]:
    figures = {1: len(utilities), 4: utilities.std(ddof=1) if len(utilities) > 1 else math.nan}
    return figures if drawn else figures | {3: utilities.mean() if len(utilities) else math.nan}


def of_statuses(kinds: Sequence[str]) -> Figures:
    yield "In use", {1: len(kinds)}
    yield "All rows", {2: kinds.count("missing") + kinds.count("invalid")}
    yield "Scored with a caution", {1: kinds.count("caution")}
    for kind in ("missing", "invalid"):
        yield f"Not scored: {kind}", {1: kinds.count(kind)}


def beside_sample(sample: Any, variables: Mapping[str, np.ndarray]) -> Figures:
    """`variables` are those of the scored rows, with their utility."""
    for name in {**sample.ranges, **sample.means, "utility": None}.keys() & variables.keys():
        values, (low, high) = variables[name][np.isfinite(variables[name])], sample.ranges.get(name, (math.nan,) * 2)
        if not len(values):
            continue
        means = {1: values.mean(), 2: sample.means.get(name, math.nan)}
        if name in ("female", "male"):
            yield f"Share {name}", means
        else:
            outside = np.sum((values < low - _NUDGE) | (values > high + _NUDGE)) if name in sample.ranges else math.nan
            label = "Utility (yours mapped, the sample's observed)" if name == "utility" else name
            yield label, means | {3: values.min(), 4: low, 5: values.max(), 6: high, 7: outside}
    if sample.poor_health:
        share = np.mean(parse_term(sample.poor_health).holds(Arrays(), variables))
        yield f"Share in poor health ({sample.poor_health})", {1: share}
