"""Least squares, plain or shrunk."""

import math
from dataclasses import replace

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import DesignMatrix, design_of
from utilmap.estimation.data.item_prior import item_prior
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.direct.compact import cross_product
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import LikelihoodOptions
from utilmap.estimation.solvers.covariance import covariance_of
from utilmap.estimation.solvers.matrices import standardiser
from utilmap.estimation.solvers.newton import Derivatives
from utilmap.estimation.solvers.shrinkage import shrunk_maximum
from utilmap.mapping.families.linear import Linear

# The share of the utility's variance that a mapping usually leaves, and a large step in residual deviations.
_FIRST_UNEXPLAINED = 0.4
_UNIT = 0.6


def estimate(problem: Problem, options: LikelihoodOptions) -> Estimate:
    if problem.shrink:
        return _shrunk(problem)
    design = design_of(problem)
    (n, k), weights = design.matrix.shape, problem.weights
    # On standardised terms the normal equations lose no digits.
    scaling = standardiser(design.matrix.T, weights)
    terms = scaling @ design.matrix.T
    solution = np.linalg.solve(cross_product(terms.T, weights), terms @ (weights * problem.y))
    result = _result(problem, design, solution @ scaling, k)
    if problem.wants_covariance and problem.robust:
        sandwich, result.statistics["Standard errors"] = covariance_of(problem, result)
        result.covariance = sandwich * (n - 1) / (n - k)
    return result


def _shrunk(problem: Problem) -> Estimate:
    prior, y, weights = item_prior(problem), problem.y, problem.weights
    x = prior.design.matrix
    gram, pull = prior.change @ cross_product(x, weights) @ prior.change.T, prior.change @ (x.T @ (weights * y))
    steps, variance = np.zeros(len(pull)), _FIRST_UNEXPLAINED * y.var()

    def objective(trial: np.ndarray) -> tuple[float, Derivatives]:
        left = pull - gram @ trial
        return trial @ (pull + left) / (2 * variance), lambda: (left / variance, -gram / variance)

    # The strength of the prior depends on the errors' variance, and that on the fit.
    for _ in range(2):
        maximum = shrunk_maximum(objective, steps, [prior.placed(1, _UNIT * math.sqrt(variance))])
        steps, size = maximum.parameters, maximum.effective_parameters
        if problem.n < size + 2:
            raise FitError(f"There are too few rows: {problem.n}. Use more data.")
        variance = float(weights @ (y - x @ (steps @ prior.change)) ** 2) / (problem.n - size)
    result = _result(problem, prior.design, steps @ prior.change, size)
    maximum = replace(maximum, information=gram / variance)
    return replace(result.shrunk(maximum, np.linalg.inv(prior.change.T)), parameter_count=result.size)


def _result(problem: Problem, design: DesignMatrix, beta: np.ndarray, k: float) -> Estimate:
    """`k` is the number of coefficients, or their effective number."""
    x, y, weights, n = design.matrix, problem.y, problem.weights, problem.n
    residual = y - x @ beta
    squares = float(weights @ residual**2)
    if squares < 1e-20 * n:
        raise FitError("The terms give the utility exactly, so there is no error to estimate. Check the formula.")
    variance = squares / (n - k)
    unexplained = squares / float(weights @ (y - np.average(y, weights=weights)) ** 2)
    return Estimate(
        model=Linear(sigma=math.sqrt(variance)),
        parameters=design.named("mean", beta),
        log_likelihood=-n / 2 * (math.log(2 * math.pi * squares / n) + 1),
        hessian=-cross_product(x, weights) / variance,
        scores=lambda: x * (residual / variance)[:, None],
        parameter_count=round(k) + 1,
        notes=design.notes,
        statistics={
            "R-squared": 1 - unexplained,
            "Adj R-squared": 1 - unexplained * (n - 1) / (n - k),
            "Root MSE": math.sqrt(variance),
        },
    )
