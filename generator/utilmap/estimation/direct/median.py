"""Median regression, with Powell's kernel sandwich for its covariance."""

from statistics import NormalDist

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import design_of
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.direct.compact import Compact, cross_product
from utilmap.estimation.direct.least_absolute import least_absolute, median_fit
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import RobustOptions
from utilmap.mapping.families.linear import Linear

MEDIAN_CAUTION = "This model predicts the median utility, not the mean that an economic model needs."
_ON_THE_LINE = 1e-5
_NORMAL = NormalDist()


def estimate(problem: Problem, options: RobustOptions) -> Estimate:
    design = design_of(problem)
    rows, x = Compact.of(problem, design), design.matrix
    solution = median_fit(rows.x, rows.y, rows.weights)
    beta = rows.to_raw @ solution
    residual = problem.y - x @ beta
    result = Estimate(
        model=Linear(),
        parameters=design.named("mean", beta),
        notes=design.notes,
        statistics={"Sum of absolute residuals": float(problem.weights @ np.abs(residual))},
        cautions=[MEDIAN_CAUTION],
    )
    if problem.wants_covariance:
        residual = _with_ties_tipped(rows, solution)[rows.places]
        result.hessian = -cross_product(x, problem.weights * _density_at_zero(residual))
        # A row on the fitted line counts as above it: with no score, a level fitted exactly would have no variance.
        result.scores = lambda: x * np.where(residual < -_ON_THE_LINE, -0.5, 0.5)[:, None]
    return result


def _with_ties_tipped(rows: Compact, solution: np.ndarray) -> np.ndarray:
    """The residuals. Midway between two rows of a rare level the kernel sees neither, so the fit moves to one."""
    residual = rows.y - rows.x @ solution
    on_the_line = rows.x[np.abs(residual) < _ON_THE_LINE]
    firmness, directions = np.linalg.eigh(on_the_line.T @ on_the_line)
    loose = rows.x @ directions[:, firmness < 1e-6]
    if (moved := np.abs(loose).sum(axis=1) > _ON_THE_LINE).any():
        weights = rows.weights[moved]
        residual -= loose @ least_absolute(loose[moved], residual[moved], weights * 1.001, weights)
    return residual


def _density_at_zero(residual: np.ndarray) -> np.ndarray:
    """Each row's share of a normal kernel, with Hall and Sheather's bandwidth."""
    band = (1.5 * (_NORMAL.inv_cdf(0.975) * _NORMAL.pdf(0)) ** 2 / len(residual)) ** (1 / 3)
    lower, upper = np.quantile(residual, [0.25, 0.75])
    if upper - lower < _ON_THE_LINE:
        raise FitError(
            "Median regression has no standard errors here: over half of the rows lie exactly on the fitted "
            "line, as when most people are in full health. Try tobit, aldvmm or a response mapping."
        )
    width = 2 * _NORMAL.inv_cdf(0.5 + min(band, 0.49)) * min(residual.std(ddof=1), (upper - lower) / 1.34)
    return np.exp(-((residual / width) ** 2) / 2) * _NORMAL.pdf(0) / width
