"""A level with no rows, one that separates an outcome, or one that rests on one person, joins its neighbour."""

from collections.abc import Sequence

import numpy as np

from utilmap.estimation.data.equations import Groups
from utilmap.estimation.data.problem import Problem
from utilmap.instruments.terms import number_text


def merged_levels(
    problem: Problem,
    variable: str,
    rows: np.ndarray | None,
    needs: Sequence[np.ndarray],
    people: np.ndarray | None = None,
) -> tuple[Groups, str]:
    """Groups that each have a row among `rows` and in every mask of `needs`; and what changed, in words.

    Given each row's person, a group also needs two: one leaves a robust covariance nothing to compare.
    """
    groups = list(problem.levels[variable])
    lowest, highest = int(min(map(min, groups))), int(max(map(max, groups)))
    place = np.zeros(highest - lowest + 1, np.intp)
    for at, group in enumerate(groups):
        place[np.array(group, np.intp) - lowest] = at
    codes = place[problem.values[variable].astype(np.intp) - lowest]
    # A row a group: its total utility, its size, and its size within each mask.
    measures = [problem.y, None, *([] if rows is None else [rows]), *needs]
    tallies = np.column_stack([np.bincount(codes, measure, len(groups)) for measure in measures])
    seen = tallies[:, 1] > 0
    reasons = {"had no rows": not seen.all(), "separated the outcome": not tallies[seen, 2:].all()}
    if people is not None:
        someone = np.zeros(len(groups), np.intp)
        someone[codes] = people
        tallies = np.column_stack([tallies, np.bincount(codes, people != someone[codes], len(groups))])
        reasons["was one person's alone"] = not tallies[seen, -1].all()
    reason = "a level " + " or ".join(text for text, applies in reasons.items() if applies)
    while len(groups) > 1 and len(lacking := np.flatnonzero((tallies[:, 1:] == 0).any(axis=1))):
        at = int(lacking[tallies[lacking, 1].argmin()])
        kept, gone = sorted((at, _neighbour(tallies, at, variable in problem.glossary.unordered)))
        groups[kept] = tuple(sorted(groups[kept] + groups.pop(gone)))
        tallies[kept] += tallies[gone]
        tallies = np.delete(tallies, gone, axis=0)
    joined = [_listed(problem, variable, group) for group in groups if group not in problem.levels[variable]]
    note = f"levels of {variable} were merged ({'; '.join(joined)}), as {reason}"
    return tuple(groups), note if joined else ""


def _neighbour(tallies: np.ndarray, at: int, unordered: bool) -> int:
    """The one most alike in utility; for a level with no rows, the more common."""
    others = [it for it in range(len(tallies)) if it != at and (unordered or abs(it - at) == 1)]
    if not tallies[at, 1]:
        return max(others, key=lambda other: tallies[other, 1])
    return min(others, key=lambda other: abs(tallies[other, 0] / tallies[other, 1] - tallies[at, 0] / tallies[at, 1]))


def _listed(problem: Problem, variable: str, group: Sequence[float]) -> str:
    if problem.glossary.is_category(variable):
        return " with ".join(problem.glossary.inputs[variable].labels[int(level) - 1] for level in group)
    return " with ".join(map(number_text, group))


def separates(column: np.ndarray, needs: Sequence[np.ndarray]) -> bool:
    """Whether the column marks a group, as a dummy or its product does, and a mask lies wholly to one side."""
    for need in needs:
        first = column[need.argmax()]
        if not ((column != first) & need).any():
            low, high = column.min(), column.max()
            if low < high and (first == 0 == low or ((column == low) | (column == high)).all()):
                return True
    return False


def marks_one_person(column: np.ndarray, people: np.ndarray | None) -> bool:
    if people is None:
        return False
    for usual in (0, 1):
        marked = column != usual
        if 0 < np.count_nonzero(marked) < len(column) / 2 and not (marked & (people != people[marked.argmax()])).any():
            return True
    return False
