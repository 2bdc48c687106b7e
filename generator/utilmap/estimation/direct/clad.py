"""Powell's censored least absolute deviations: the median, censored at full health."""

import numpy as np

from utilmap import progress
from utilmap.errors import FitError
from utilmap.estimation.data.design import design_of
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.direct.compact import Compact, cross_product
from utilmap.estimation.direct.least_absolute import least_absolute, least_absolute_near
from utilmap.estimation.direct.median import MEDIAN_CAUTION
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import CladOptions
from utilmap.mapping.families.linear import Linear
from utilmap.messages import Setting

# Lying above the ceiling is free. A trace of cost keeps the fit finite, and no further above than it need be.
_TRACE = 1e-5
_EDGE = 1e-6
_NEAR_ROWS, _NEAR_ROWS_A_TERM = 300, 3


def estimate(problem: Problem, options: CladOptions) -> Estimate:
    ceiling = problem.target.ceiling
    design = design_of(problem, needs=[problem.y < ceiling])
    rows = Compact.of(problem, design)
    solution, cost = _descend(rows, rows.weights, ceiling)
    below = rows.x @ solution < ceiling - _EDGE
    if np.linalg.eigvalsh(cross_product(rows.x, rows.weights * below))[0] < 1e-6:
        raise FitError(
            "The clad model is not identified: it learns only from rows whose median lies below full health, and "
            "for some term there are none. Try fewer terms, or tobit."
        )
    result = Estimate(
        model=Linear(),
        parameters=design.named("mean", rows.to_raw @ solution),
        notes=design.notes,
        statistics={"Sum of absolute residuals": cost, "Rows fitted below the ceiling": int(below[rows.places].sum())},
        cautions=[MEDIAN_CAUTION],
    )
    if problem.wants_covariance:
        draws = _bootstrap(problem, rows, solution, options.bootstrap) @ rows.to_raw.T
        result.covariance = np.atleast_2d(np.cov(draws.T))
        units = "rows" if problem.clusters is None else "clusters"
        result.statistics["Standard errors"] = f"bootstrap, {len(draws):,} reweightings of the {units}"
    return result


def _descend(
    rows: Compact, weights: np.ndarray, ceiling: float, start: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """Each step minimises a convex bound that touches the objective at the last fit, so none makes it worse.

    A censored row costs only under the ceiling. So does any other while its fit is above the ceiling.
    """
    best, least = np.zeros(0), np.inf
    censored = rows.y == ceiling
    over = ~censored & (False if start is None else rows.x @ start > ceiling + _EDGE)
    before, near = over, _NEAR_ROWS + _NEAR_ROWS_A_TERM * rows.x.shape[1]
    while True:
        programme = rows.x, rows.y, weights * (1 + over), weights * np.where(censored | over, _TRACE, 1)
        # After the first step few costs change, and the fit moves little.
        beta = least_absolute_near(*programme, best, before != over, near) if best.size else least_absolute(*programme)
        fitted = rows.x @ beta
        cost = float(weights @ np.abs(rows.y - np.minimum(fitted, ceiling)))
        if cost > least * (1 - 1e-9):
            return best, least
        best, least = beta, cost
        before, over = over, ~censored & (fitted > ceiling + _EDGE)
        if (before == over).all():
            return best, least


def _bootstrap(problem: Problem, rows: Compact, solution: np.ndarray, count: int) -> np.ndarray:
    """Exponential weights stand in for resampling, which would often lose a rare level altogether."""
    if min(count, problem.cluster_count) <= len(solution):
        raise FitError(
            f"A covariance of {len(solution)} parameters needs more bootstrap samples and more clusters than that: "
            f"there are {count} and {problem.cluster_count}. Use fewer terms, or raise ",
            Setting("bootstrap"),
            ".",
        )
    random = np.random.default_rng(problem.seed)
    people, draws = problem.people, []
    for done in range(count):
        progress.report("bootstrap sample", done + 1, count)
        weights = np.bincount(rows.places, problem.weights * random.exponential(size=problem.cluster_count)[people])
        draws.append(_descend(rows, weights, problem.target.ceiling, solution)[0])
    return np.array(draws)
