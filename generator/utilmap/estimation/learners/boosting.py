"""Shallow trees, each fitted to what those before it left over. Cross-validation says how many."""

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor

from utilmap import progress
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import inner_folds, library_seed
from utilmap.estimation.learners.stored_trees import rows_a_leaf, stored_trees, tree_predictors
from utilmap.estimation.options import BoostingOptions

MOST_TREES = 500
LEAVES = 6
# Trees are added this many at a time, until a batch improves on nothing.
BATCH = 50
MOST_ROWS_A_TREE = 8000


def estimate(problem: Problem, options: BoostingOptions, equation: str, outcome: np.ndarray) -> Estimate:
    predictors, rate = tree_predictors(problem, equation), options.learning_rate
    booster = GradientBoostingRegressor(
        learning_rate=rate,
        max_depth=None,
        max_leaf_nodes=options.leaves or LEAVES,
        min_samples_leaf=rows_a_leaf(problem, options.min_leaf),
        max_features=-(-predictors.shape[1] // 3),
        subsample=min(0.5, MOST_ROWS_A_TREE / problem.n),
        random_state=library_seed(problem),
    )
    booster.set_params(n_estimators=options.trees or _best_count(problem, options, booster, predictors))
    booster.fit(predictors, outcome, problem.weights)
    start = booster.init_.constant_.item()
    return stored_trees(problem, options, equation, booster, booster.estimators_[:, 0], start=start, rate=rate)


def _best_count(
    problem: Problem, options: BoostingOptions, booster: GradientBoostingRegressor, predictors: np.ndarray
) -> int:
    y, weights = problem.y, problem.weights
    folds = [(held, clone(booster).set_params(warm_start=True)) for held in inner_folds(problem, options.inner_folds)]
    for count in range(BATCH, MOST_TREES + 1, BATCH):
        progress.report("trees", count, MOST_TREES)
        errors = np.zeros(count)
        for held, fold in folds:
            fold.set_params(n_estimators=count).fit(predictors[~held], y[~held], weights[~held])
            observed, shares = y[held], weights[held]
            errors += [shares @ (predicted - observed) ** 2 for predicted in fold.staged_predict(predictors[held])]
        if errors.argmin() < count - BATCH:
            break
    return int(errors.argmin()) + 1
