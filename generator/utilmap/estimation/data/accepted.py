"""Which values a fitted mapping accepts in a column that no named instrument describes."""

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.algebra.namespace import DECIMALS
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.recognition import columns_shown, runs_the_right_way
from utilmap.estimation.data.variables import UNKNOWN
from utilmap.instruments.inputs import Input
from utilmap.tables.names import plain

# Where a column's possible range is unknown, a value is valid as far beyond an end of the sample as that end's last few
# rows are spread, since a thin tail has further to go: but within these shares of the sample's range.
_TAIL_ROWS, _LEAST_MARGIN, _MOST_MARGIN = 10, 0.1, 0.25
# Whole numbers that span no more than this, as a rating from 0 to 10 does, are the answers to an item.
_WIDEST_ITEM = 10


def accepted(entry: Input, problem: Problem, as_levels: bool) -> tuple[Input, str]:
    """The input with its final kind and range, and the title of any questionnaire from which those came."""
    if entry.kind not in ("level", "number"):
        return entry, ""
    values = problem.values[entry.name]
    if as_levels:
        levels = [level for group in problem.levels[entry.name] for level in group]
        return _as(entry, "level", min(levels), max(levels)), ""
    if entry.high != UNKNOWN:
        return _as(entry, "number", entry.low, entry.high), ""
    ordered = np.sort(values)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    title, known = columns_shown(problem.glossary.headers).get(plain(entry.label or entry.name), ("", None))
    if known and known.accepts(Arrays(), distinct).all() and runs_the_right_way(known, values, problem.y):
        return _as(entry, known.kind, known.low, known.high), title
    low, high, last = ordered[0], ordered[-1], min(_TAIL_ROWS, len(ordered) - 1)
    tails = [ordered[last] - low, high - ordered[-1 - last]]
    margins = np.clip(tails, _LEAST_MARGIN * (high - low), _MOST_MARGIN * (high - low))
    # Steps of one tell an item from months 0, 3 and 6, between which there are other possible values.
    is_item = high - low <= _WIDEST_ITEM and (distinct == np.floor(distinct)).all() and (np.diff(distinct) == 1).any()
    below, above = np.ceil(margins) - 1 if is_item else margins
    # Below a scale that is never negative lie the codes for no answer.
    return _as(
        entry, "level" if is_item else "number", low - below if low < 0 else max(low - below, 0), high + above
    ), ""


def _as(entry: Input, kind: str, low: float, high: float) -> Input:
    ends = {"low": round(float(low), DECIMALS), "high": round(float(high), DECIMALS)}
    return entry.model_copy(update={"kind": kind, **ends})
