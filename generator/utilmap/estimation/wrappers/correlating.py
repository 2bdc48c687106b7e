"""How a response mapping's five dimensions go together beyond its terms: a Gaussian copula with one factor.

Each dimension keeps its fitted probabilities. The loadings then maximise the likelihood of whole states.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import ResponseOptions
from utilmap.estimation.run import scope_for
from utilmap.estimation.solvers.matrices import distinct
from utilmap.estimation.solvers.newton import Ascent, Derivatives

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
# More rows would settle the loadings no better than the mean utility can tell.
_MOST_ROWS = 4000
_TINY = 1e-12
# A normal prior on each slope, which keeps a loading from 1 where few people have a problem.
_PRIOR_VARIANCE = 1.0
_FIRST_SLOPE = 0.7
_MOST_LOADING = 0.9
# An answer's interval is rounded to this, which moves no loading by much, so that many rows can share one.
_GRID = 0.1
# A gain in log-likelihood that is worth a fifth of a standard error.
_TOLERANCE = 0.02


def wrap(problem: Problem, options: ResponseOptions, inner: Callable[[Problem], Estimate]) -> Estimate:
    estimate = inner(problem)
    problem = problem.at_most(_MOST_ROWS, problem.seed)
    likelihood = StateLikelihood.of(_intervals(problem, estimate), problem.weights)
    slopes = Ascent.begin(likelihood, np.full(len(DIMENSIONS), _FIRST_SLOPE)).advance(50, _TOLERANCE).parameters
    loadings = (slopes / np.sqrt(1 + slopes**2)).clip(-_MOST_LOADING, _MOST_LOADING).round(3).tolist()
    note = (
        "The dimensions' loadings were estimated after their equations, and are held fixed in a probabilistic "
        "analysis. The log-likelihood is the sum of the five equations' own."
    )
    model = estimate.model.model_copy(update={"loadings": loadings})
    return replace(estimate, model=model, notes=[*estimate.notes, note])


def _intervals(problem: Problem, estimate: Estimate) -> np.ndarray:
    """Where each answer puts a standard normal: its lower and upper end, by dimension and row."""
    assert problem.dimensions is not None
    scope, intervals = scope_for(problem, estimate), np.zeros((2, *problem.dimensions.T.shape))
    with np.errstate(all="ignore"):
        dimensions = estimate.model.probabilities(scope.xp, scope)
    for at, (chances, answers) in enumerate(zip(dimensions, problem.dimensions.T, strict=True)):
        for level, chance in chances.items():
            intervals[:, at] += chance * np.array([level < answers, level <= answers])
    return ndtri(intervals.clip(_TINY, 1 - _TINY))


@dataclass(frozen=True)
class StateLikelihood:
    """In each dimension's slope on the factor, which is its loading over the deviation left to itself."""

    # The distinct intervals: the dimension of each, and their lower and upper ends.
    dimensions: np.ndarray
    ends: np.ndarray
    # Which of them it is, by dimension and row.
    places: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, intervals: np.ndarray, weights: np.ndarray) -> "StateLikelihood":
        lower, upper = np.rint(intervals / _GRID).astype(int)
        dimensions = np.indices(lower.shape)[0]
        table = np.array([dimensions, lower, np.maximum(upper, lower + 1)]).reshape(3, -1)
        first, places = distinct(table)
        return cls(table[0, first], table[1:, first] * _GRID, places.reshape(lower.shape), weights)

    def __call__(self, slopes: np.ndarray) -> tuple[float, Derivatives]:
        slope, ends = slopes[self.dimensions, None], self.ends[..., None]
        stretch = np.sqrt(1 + slope**2)
        given = ends * stretch - slope * _NODES
        below, above = ndtr(given)
        chances = np.maximum(above - below, _TINY)
        joint = chances.take(self.places, axis=0).prod(axis=0) * _WEIGHTS
        total = joint.sum(axis=1)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            """The scores' outer product stands in for the Hessian."""
            lower, upper = np.exp(-(given**2) / 2) / np.sqrt(2 * np.pi) * (ends * slope / stretch - _NODES)
            rates = ((upper - lower) / chances).take(self.places, axis=0)
            scores = np.einsum("drn,rn->dr", rates, joint) / total
            information = (scores * self.weights) @ scores.T + np.eye(len(slopes)) / _PRIOR_VARIANCE
            return scores @ self.weights - slopes / _PRIOR_VARIANCE, -information

        return float(self.weights @ np.log(total) - slopes @ slopes / (2 * _PRIOR_VARIANCE)), derivatives
