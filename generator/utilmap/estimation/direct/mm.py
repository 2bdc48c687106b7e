"""Robust MM regression, with the covariance of Croux, Dhaene and Hoorelbeke (2003)."""

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import design_of
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.direct import bisquare
from utilmap.estimation.direct.compact import Compact, cross_product
from utilmap.estimation.direct.least_absolute import median_fit
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import MmOptions
from utilmap.mapping.families.linear import Linear

_ROWS_A_COEFFICIENT = 3


def estimate(problem: Problem, options: MmOptions) -> Estimate:
    design = design_of(problem)
    if problem.n < _ROWS_A_COEFFICIENT * len(design.names):
        raise FitError(
            f"There are too few rows: MM regression may discount half of them, so it needs {_ROWS_A_COEFFICIENT} for "
            f"each of its {len(design.names)} coefficients, and has {problem.n} in all. Use fewer terms, or median."
        )
    compact, x, weights = Compact.of(problem, design), design.matrix, problem.weights
    rows = bisquare.WeightedRows(compact.x, compact.y, compact.weights)
    median = median_fit(rows.x, rows.y, rows.weights)
    s_width, s_solution = bisquare.s_estimate(rows, median, np.random.default_rng(problem.seed))
    scale = s_width / bisquare.S_TUNING
    width = scale * bisquare.tuning_for(options.efficiency)
    beta = compact.to_raw @ bisquare.m_estimate(rows, [s_solution, median], width)
    scaled = (problem.y - x @ beta) / width
    bend = weights * bisquare.curvature(scaled)

    def scores() -> np.ndarray:
        # The scale is estimated too, and with skewed errors its error passes into the coefficients.
        s_scaled = (problem.y - x @ (compact.to_raw @ s_solution)) / s_width
        passed_on = x.T @ (bend * scaled) / (weights @ (bisquare.slope(s_scaled) * s_scaled))
        return x * bisquare.slope(scaled)[:, None] - np.outer(bisquare.loss(s_scaled) - bisquare.BREAKDOWN, passed_on)

    return Estimate(
        model=Linear(),
        parameters=design.named("mean", beta),
        hessian=-cross_product(x, bend) / width,
        scores=scores,
        notes=design.notes,
        statistics={"Robust scale": float(scale), "Rows given no weight": int(np.count_nonzero(np.abs(scaled) >= 1))},
        cautions=[
            "This model discounts unusual utilities, so it does not predict the mean that an economic model needs."
        ],
    )
