"""The severity split (Versteegh 2010): separate models either side of a cut-off on a source score."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from utilmap.algebra.arrays import Arrays
from utilmap.errors import FitError
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import StepOptions
from utilmap.estimation.solvers.covariance import by_person, influence
from utilmap.instruments.terms import number_text
from utilmap.mapping.families.split import Split
from utilmap.messages import Setting

FEWEST_ROWS = 50
# Without the dimensions: on the UK 3L tariff, a lower utility marks a worst-level answer.
POOR_UTILITY = 0.5


@dataclass(frozen=True)
class _Side:
    name: str
    words: str
    rows: np.ndarray
    problem: Problem
    estimate: Estimate


def wrap(problem: Problem, options: StepOptions, inner: Callable[[Problem], Estimate]) -> Estimate:
    variable, cutoff = options.split, options.cutoff
    assert variable
    if problem.glossary.is_category(variable):
        raise FitError(f"The split needs a score to cut, and {variable} is a category. Choose a severity score.")
    scores, notes = Arrays().rounded(problem.values[variable]), []
    if cutoff is None:
        cutoff, reason = suggested_cutoff(problem, variable, scores)
        notes.append(reason)
    if not scores.min() < cutoff <= scores.max():
        raise FitError(
            f"The cut-off {cutoff:g} leaves one side empty: {variable} runs from {scores.min():g} to "
            f"{scores.max():g}. Choose one inside that range, or leave it out to have one suggested."
        )
    sides = [
        _fitted(problem, inner, "low", f"{variable} is under {number_text(cutoff)}", scores < cutoff),
        _fitted(problem, inner, "high", f"{variable} is {number_text(cutoff)} or more", scores >= cutoff),
    ]
    low, high = (side.estimate for side in sides)
    result = Estimate(
        Split(variable=variable, cutoff=cutoff, low=low.model, high=high.model),
        {f"{side.name}/{name}": value for side in sides for name, value in side.estimate.parameters.items()},
        log_likelihood=_log_likelihood(problem, sides),
        parameter_count=low.size + high.size,
        notes=notes + [f"Where {side.words}: {note}" for side in sides for note in side.estimate.notes],
        cautions=list(dict.fromkeys([*low.cautions, *high.cautions])),
    )
    for side in sides:
        figures = {"Rows": side.problem.n, **side.estimate.statistics}
        result.statistics |= {f"{label} ({side.name})": figure for label, figure in figures.items()}
    if low.covariance is not None and high.covariance is not None:
        result.covariance = _covariance(problem, *sides)
    return result


def suggested_cutoff(problem: Problem, variable: str, scores: np.ndarray) -> tuple[float, str]:
    """The score at which the share in very poor health crosses one half, and the reason in words."""
    if problem.dimensions is None or problem.target.levels is None:
        poor, marker = problem.y < POOR_UTILITY, f"a utility under {POOR_UTILITY}"
    else:
        poor, marker = (problem.dimensions == problem.target.levels).any(axis=1), "a worst-level EQ-5D answer"
    values, places, counts = np.unique(scores, return_inverse=True, return_counts=True)
    rows_under = counts.cumsum()[:-1]
    allowed = np.minimum(rows_under, problem.n - rows_under) >= FEWEST_ROWS
    if not allowed.any() or not poor.any():
        cause = f"no cut leaves {FEWEST_ROWS} rows on each side" if poor.any() else f"no row has {marker}"
        raise FitError(f"No cut-off on {variable} can be suggested: {cause}. Give one with ", Setting("cutoff"), ".")
    # Poor rows less other rows, on the poor side of each cut: it peaks where the share crosses one half.
    excess = np.bincount(places, np.where(poor, 1, -1) * problem.weights)
    under = excess.cumsum()[:-1]
    gained = under if scores[poor].mean() < scores.mean() else excess.sum() - under
    cutoff = float(values[1:][allowed][gained[allowed].argmax()])
    low, high = (np.average(poor[side], weights=problem.weights[side]) for side in (scores < cutoff, scores >= cutoff))
    return cutoff, (
        f"The cut-off on {variable}, {number_text(cutoff)}, was suggested by the data: {low:.0%} of the rows under it "
        f"have {marker}, and {high:.0%} of the others. The standard errors take it as fixed."
    )


def _fitted(problem: Problem, inner: Callable[[Problem], Estimate], name: str, words: str, rows: np.ndarray) -> _Side:
    start = problem.start
    if start is not None and isinstance(start.model, Split):
        own = {it.partition("/")[2]: value for it, value in start.parameters.items() if it.startswith(f"{name}/")}
        start = Estimate(getattr(start.model, name), own)
    part = replace(problem.take(rows), start=start)
    try:
        return _Side(name, words, rows, part, inner(part))
    except FitError as error:
        raise FitError(
            f"Where {words} ({part.n:,} rows): ", *error.parts, " Another ", Setting("cutoff"), " may help."
        ) from None


def _log_likelihood(problem: Problem, sides: list[_Side]) -> float | None:
    total = 0.0
    for side in sides:
        if side.estimate.log_likelihood is None:
            return None
        # Each side's weights were rescaled to average 1.
        total += side.estimate.log_likelihood * float(problem.weights[side.rows].mean())
    return total


def _covariance(problem: Problem, low: _Side, high: _Side) -> np.ndarray:
    """The sides are independent, unless a person has rows on both."""
    joint = block_diag(low.estimate.covariance, high.estimate.covariance)
    clusters = problem.clusters
    if clusters is None or not np.isin(clusters[low.rows], clusters[high.rows]).any():
        return joint
    if low.estimate.scores is None:
        raise FitError(
            f"A split {problem.model} model has no joint covariance where one cluster has rows on both sides of the "
            "cut-off. Use median or another model, or keep one row a person."
        )
    moves = []
    for side in (low, high):
        rows = np.zeros((problem.n, len(side.estimate.parameters)))
        rows[side.rows] = influence(side.problem, side.estimate)
        moves.append(by_person(problem, rows))
    size = len(low.estimate.parameters)
    joint[:size, size:] = moves[0].T @ moves[1]
    joint[size:, :size] = joint[:size, size:].T
    return joint
