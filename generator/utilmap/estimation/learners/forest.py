"""Bagged trees, and random forests: the same, but each split chooses among a third of the variables."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from utilmap.errors import FitError
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import inner_folds, library_seed
from utilmap.estimation.learners.stored_trees import as_columns, rows_a_leaf, stored_trees, tree_predictors
from utilmap.estimation.options import ForestOptions
from utilmap.mapping.table_size import MOST_WORK, forest_within
from utilmap.messages import Setting

# In all: a response mapping shares them among its five dimensions.
TREES = 500
# Cross-validation chooses among these, on small forests.
LEAVES = np.array([2, 4, 8, 12, 20, 32, 50, 80, 125, 200])
TUNING_TREES = 12
# Each tree's bootstrap sample is half the rows, and at most this many.
MOST_ROWS_A_TREE = 8000


def estimate(
    problem: Problem, options: ForestOptions, equation: str, outcome: np.ndarray, bagged: bool = False
) -> Estimate:
    if options.preset and (options.trees or options.leaves):
        raise FitError("Give either ", Setting("preset"), ", which chooses trees and leaves, or those options.")
    predictors, forests = tree_predictors(problem, equation), len(DIMENSIONS) if problem.response else 1
    forest = (RandomForestRegressor if equation == "mean" else RandomForestClassifier)(
        min_samples_leaf=rows_a_leaf(problem, options.min_leaf),
        max_features=1.0 if bagged else -(-predictors.shape[1] // 3),
        max_samples=min(problem.n // 2, MOST_ROWS_A_TREE),
        random_state=library_seed(problem),
    )
    trees = options.trees or TREES // forests
    leaves = options.leaves or _best_leaves(problem, options, forest, predictors, outcome)
    if options.preset:
        outputs = len(np.unique(outcome)) - 1 if problem.response else 1
        most_trees, leaves = forest_within(MOST_WORK // forests, predictors.shape[1], outputs, leaves)
        trees = min(trees, most_trees)
    forest.set_params(n_estimators=trees, max_leaf_nodes=leaves).fit(predictors, outcome, problem.weights)
    fitted = stored_trees(problem, options, equation, forest, forest.estimators_)
    fitted.statistics["Most leaves a tree"] = leaves
    return fitted


def _best_leaves(
    problem: Problem, options: ForestOptions, forest: Any, predictors: np.ndarray, outcome: np.ndarray
) -> int:
    errors, weights = np.zeros(len(LEAVES)), problem.weights
    for held in inner_folds(problem, options.inner_folds):
        small = clone(forest).set_params(
            n_estimators=TUNING_TREES,
            max_leaf_nodes=int(LEAVES[-1]),
            max_samples=min(forest.max_samples, np.count_nonzero(~held)),
        )
        small.fit(predictors[~held], outcome[~held], weights[~held])
        # By tree, size, row and output.
        predicted = np.array([by_size(tree, predictors[held], LEAVES) for tree in small.estimators_])
        misses = (predicted.mean(axis=0) - as_columns(small, outcome[held])) ** 2
        # Less the part of the error that more trees would average away.
        errors += (misses - predicted.var(axis=0, ddof=1) / TUNING_TREES).sum(axis=2) @ weights[held]
    return int(LEAVES[errors.argmin()])


def by_size(fitted: Any, predictors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What a tree predicted when it had each number of leaves. Its nodes are numbered as they were grown."""
    paths = fitted.decision_path(predictors)
    reached = [np.maximum.reduceat(paths.indices * (paths.indices < 2 * size - 1), paths.indptr[:-1]) for size in sizes]
    return fitted.tree_.value[reached, 0]
