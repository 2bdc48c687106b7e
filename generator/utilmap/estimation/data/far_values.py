"""A number far beyond all the others is a code for no answer or a slip, and one is enough to flatten a slope."""

import re

import numpy as np

from utilmap.errors import DataError
from utilmap.instruments.terms import number_text
from utilmap.messages import Setting

# The usual codes for no answer: 99, 998, 888, 9999, 99.9, -9 and the like.
_CODE = re.compile(r"-?(9+[6-9]|8{2,}|7{2,}|6{3,}|9+\.9+)|-[6-9]")
# Other values are suspect only when few rows have them. More are a group, such as a late visit.
_FEW_ROWS, _FEW_SHARE = 3, 0.02
_TAIL_ROWS, _LEAST_TAIL_ROWS = 30, 5
_FALSE_ALARMS = 1e-4


def refuse_far_values(name: str, values: np.ndarray) -> None:
    """For a column whose possible range is unknown."""
    ascending = np.sort(values)
    steps = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1
    for side, ordered, firsts in ((1, ascending, steps), (-1, -ascending[::-1], len(values) - steps[::-1])):
        # Each value past the middle that lies as far beyond the one before it as all the lower ones span.
        firsts = firsts[2 * firsts > len(values)]
        spans = ordered[firsts - 1] - ordered[0]
        for at in firsts[(ordered[firsts] - ordered[firsts - 1] >= spans) & (spans > 0)]:
            others, far, count = ordered[:at], number_text(side * ordered[at]), len(ordered) - at
            few = count <= max(_FEW_ROWS, _FEW_SHARE * len(ordered))
            # A count can reach 9 honestly. An item cannot, and has many answers at its own end.
            past_an_item = (
                far in ("8", "9")
                and ordered[-1] <= 9
                and np.count_nonzero(others == others[-1]) >= max(10, 0.02 * len(others))
            )
            if _all_codes(side * ordered[at:]) or past_an_item or (few and _beyond_any_tail(others, ordered[at])):
                raise _refusal(name, side * ordered[at:], side * others)
    # Below a scale that is never negative, a code need not be far.
    zero = ascending.searchsorted(0)
    negative, others = ascending[:zero], ascending[zero:]
    if 0 < len(negative) < len(others) and _all_codes(negative):
        raise _refusal(name, negative[::-1], others)


def refuse_far_levels(name: str, levels: np.ndarray, spaced: bool) -> None:
    """For a category's levels, in order. They are `spaced` like 55, 65 and 75, or else a run that may lack a few."""
    steps = np.diff(levels)
    jumps = np.zeros(len(steps), bool) if spaced else steps > 2
    for end, others in ((0, steps[1:]), (-1, steps[:-1])) if len(steps) > 1 else ():
        is_code = _all_codes(levels[[end]]) or levels[end] in (-1, 9)
        # Such a level is real if it keeps the others' pace, as in 0, 33, 66 and 99, or in months 0, 2, 6 and 9.
        out_of_step = steps[end] > others.max() or (len(others) > 1 and np.ptp(others) == 0 and steps[end] != others[0])
        jumps[end] |= is_code and out_of_step
    if jumps.any():
        at = np.where(jumps, steps, 0).argmax()
        raise DataError(
            f"The levels of {name} jump from {levels[at]:g} to {levels[at + 1]:g}. If one stands for no answer, "
            "declare it with ",
            Setting("missing"),
            ". Otherwise give the possible levels with ",
            Setting("ranges", {name: "LOW:HIGH"}),
            ".",
        )


def _all_codes(values: np.ndarray) -> bool:
    return all(_CODE.fullmatch(number_text(value)) for value in np.unique(values))


def _refusal(name: str, suspect: np.ndarray, others: np.ndarray) -> DataError:
    """`suspect` runs outwards from the others."""
    nearest = number_text(suspect[0])
    return DataError(
        f"{name} is {nearest}{' or beyond' if np.ptp(suspect) else ''} in {len(suspect):,} row(s), and from "
        f"{others.min():g} to {others.max():g} in all the others. If that stands for no answer, give ",
        Setting("missing", {name: nearest}),
        ". If it is a slip, correct it. If it is real, give the column's possible values with ",
        Setting("ranges", {name: "LOW:HIGH"}),
        ".",
    )


def _beyond_any_tail(others: np.ndarray, far: float) -> bool:
    """Whether even a power law, as heavy as the others' own tail by Hill's estimate, would hardly reach so far."""
    # Tied rows are spread over the step to the next value, or they would look like a wall.
    distinct, firsts, counts = np.unique(others, return_index=True, return_counts=True)
    places = (np.arange(len(others)) - firsts.repeat(counts)) / counts.repeat(counts)
    centre = np.median(others)
    distances = (others - centre + places * np.diff(distinct).min())[others > centre][-_TAIL_ROWS - 1 :]
    if (count := len(distances) - 1) < _LEAST_TAIL_ROWS:
        return False
    heaviness = np.log(distances[1:] / distances[0]).mean()
    return bool(np.log((far - centre) / distances[-1]) > heaviness * count * (_FALSE_ALARMS ** (-1 / count) - 1))
