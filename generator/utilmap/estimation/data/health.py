"""Which of a formula's variables measure health, and which end of each is the better."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from utilmap.estimation.data.problem import Problem

End = Literal["low", "high"]
# A column that no instrument describes measures health if it follows utility this closely.
LEAST_CORRELATION = 0.3


def best_ends(problem: Problem, variables: Iterable[str]) -> tuple[dict[str, End], list[str]]:
    """For each variable that measures health, its best end; and a note on those inferred."""
    ends: dict[str, End] = {}
    inferred, inputs, glossary = [], problem.inputs, problem.glossary
    for variable in variables:
        if best := inputs[variable].best:
            ends[variable] = best
        elif not (glossary.instrument or glossary.is_personal(variable) or variable in glossary.unordered):
            ends[variable] = "high" if np.cov(problem.values[variable], problem.y)[0, 1] > 0 else "low"
            inferred.append(f"{variable} ({ends[variable]})")
    note = "With no instrument named, the best end of each input was read from its correlation with utility: "
    return ends, [f"{note}{', '.join(inferred)}."] if inferred else []


def measures_of_health(problem: Problem, variables: Iterable[str]) -> list[str]:
    """The instrument's items and scores, and others that follow utility closely, as weight or a centre does not."""
    closeness, inputs = {it: _closeness(problem, it) for it in variables}, problem.inputs
    # Where even the closest is far from utility, those near it are the questionnaire.
    least = min(LEAST_CORRELATION, max(closeness.values(), default=0) / 2)
    return [it for it in closeness if inputs[it].best or closeness[it] >= least]


def _closeness(problem: Problem, variable: str) -> float:
    if variable not in problem.glossary.unordered:
        return abs(correlation_with_utility(problem, variable))
    # Words have no order, so it is the correlation with their own mean utilities, less what chance would give.
    levels = problem.values[variable].astype(np.intp)
    counts, totals = np.bincount(levels), np.bincount(levels, problem.y - problem.y.mean())
    explained = (totals**2 / np.maximum(counts, 1)).sum() / (problem.y.var() or 1) - (np.count_nonzero(counts) - 1)
    return float(np.sqrt(max(explained, 0) / problem.n))


def correlation_with_utility(problem: Problem, variable: str) -> float:
    values = problem.values[variable]
    return float(np.corrcoef(values, problem.y)[0, 1]) if np.ptp(values) and np.ptp(problem.y) else 0.0
