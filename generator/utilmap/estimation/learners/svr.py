"""Support vector regression with a radial kernel; cross-validation chooses its cost and width."""

from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVR

from utilmap import progress
from utilmap.errors import FitError
from utilmap.estimation.data.design import column_count
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import inner_folds, learner_design, library_seed, standardised
from utilmap.estimation.options import SvrOptions
from utilmap.mapping.families.support_vectors import SupportVectors
from utilmap.mapping.table_size import MOST_WORK

ROWS = 3000
# In standard deviations of the utility.
COSTS = (0.3, 1.0, 3.0)
TOLERATED_ERROR = 0.1
# Over the predictors' total variance.
GAMMAS = (0.1, 0.3, 1.0)


def estimate(whole: Problem, options: SvrOptions, equation: str, _: np.ndarray) -> Estimate:
    # The time grows with the square of the rows, and most of them become support vectors.
    order = np.random.default_rng(library_seed(whole)).permutation(whole.n)
    within_a_workbook = MOST_WORK // (column_count(whole.equations[equation], whole.levels) + 1)
    problem = whole.take(order[: options.most_rows or min(ROWS, within_a_workbook)])
    design = learner_design(problem, equation)
    predictors, centres, scales = standardised(design)
    spread, variance = problem.y.std(), predictors.var(axis=0).sum()
    if not spread * variance > 0:
        raise FitError("svr cannot learn from a utility, or from predictors, that never vary.")
    cost, gamma = _tuned(problem, options, cdist(predictors, predictors, "sqeuclidean") / variance, spread)
    machine = SVR(C=cost * spread, gamma=gamma / variance, epsilon=TOLERATED_ERROR * spread)
    machine.fit(predictors, problem.y, problem.weights)
    node = SupportVectors(
        terms=list(design.names[1:]),
        centres=centres.tolist(),
        scales=scales.tolist(),
        gamma=float(machine.gamma),
        intercept=machine.intercept_.item(),
        weights=machine.dual_coef_[0].tolist(),
        vectors=machine.support_vectors_.tolist(),
    )
    sampled = f"The fit uses a random {problem.n:,} of the {whole.n:,} rows; the option most_rows changes that."
    return Estimate(
        node,
        {},
        parameter_count=len(node.weights) + 1,
        notes=[*design.notes, sampled] if problem.n < whole.n else design.notes,
        statistics={"Cost": machine.C, "Kernel gamma": machine.gamma},
        extras={"library": machine},
    )


def _tuned(problem: Problem, options: SvrOptions, distances: np.ndarray, spread: float) -> tuple[float, float]:
    y, weights = problem.y, problem.weights
    errors = dict.fromkeys(product(COSTS, GAMMAS), 0.0)
    for done, (held, gamma) in enumerate(rounds := list(product(inner_folds(problem, options.inner_folds), GAMMAS))):
        progress.report("tuning", done, len(rounds))
        within, across = (np.exp(-gamma * distances[np.ix_(rows, ~held)]) for rows in (~held, held))
        for cost in COSTS:
            machine = SVR(kernel="precomputed", C=cost * spread, epsilon=TOLERATED_ERROR * spread)
            predicted = machine.fit(within, y[~held], weights[~held]).predict(across)
            errors[cost, gamma] += weights[held] @ (predicted - y[held]) ** 2
    return min(errors, key=errors.__getitem__)
