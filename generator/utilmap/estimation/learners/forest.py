"""Bagged trees, and random forests: the same, but each split chooses among a third of the variables."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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
    kind = partial(
        DecisionTreeRegressor if equation == "mean" else DecisionTreeClassifier,
        min_samples_leaf=rows_a_leaf(problem, options.min_leaf),
        max_features=1.0 if bagged else -(-predictors.shape[1] // 3),
        random_state=np.random.RandomState(library_seed(problem)),
    )
    grow = partial(_grown, kind, predictors, outcome, min(problem.n // 2, MOST_ROWS_A_TREE))
    trees = options.trees or TREES // forests
    leaves = options.leaves or _best_leaves(problem, options, grow, predictors, outcome)
    if options.preset:
        outputs = len(np.unique(outcome)) - 1 if problem.response else 1
        most_trees, leaves = forest_within(MOST_WORK // forests, predictors.shape[1], outputs, leaves)
        trees = min(trees, most_trees)
    grown = grow(problem.weights, trees, leaves)
    fitted = stored_trees(problem, options, equation, _as_forest(grown), grown)
    fitted.statistics["Most leaves a tree"] = leaves
    return fitted


def _grown(
    kind: Any, predictors: np.ndarray, outcome: np.ndarray, rows: int, weights: np.ndarray, count: int, leaves: int
) -> list[Any]:
    """On bootstrap samples drawn by weight. The library's forest takes as long to set a tree up as to grow it."""
    ends, columns, trees = weights.cumsum(), np.asfortranarray(predictors), []
    with config_context(skip_parameter_validation=True):
        for _ in range(count):
            tree = kind(max_leaf_nodes=leaves)
            drawn = ends.searchsorted(np.sort(tree.random_state.random(rows)) * ends[-1], side="right")
            trees.append(tree.fit(columns, outcome, np.bincount(drawn, minlength=len(ends)), check_input=False))
    return trees


def _as_forest(trees: list[Any]) -> Any:
    """The library's forest of these trees, against which stored ones are checked."""
    if hasattr(trees[0], "classes_"):
        forest = RandomForestClassifier(len(trees))
        forest.classes_, forest.n_classes_ = trees[0].classes_, trees[0].n_classes_
    else:
        forest = RandomForestRegressor(len(trees))
    forest.estimators_, forest.n_outputs_ = trees, 1
    return forest


def _best_leaves(
    problem: Problem, options: ForestOptions, grow: Any, predictors: np.ndarray, outcome: np.ndarray
) -> int:
    errors, weights = np.zeros(len(LEAVES)), problem.weights
    for held in inner_folds(problem, options.inner_folds):
        small = grow(weights * ~held, TUNING_TREES, int(LEAVES[-1]))
        # By tree, size, row and output.
        predicted = np.array([by_size(tree, predictors[held], LEAVES) for tree in small])
        misses = (predicted.mean(axis=0) - as_columns(small[0], outcome[held])) ** 2
        # Less the part of the error that more trees would average away.
        errors += (misses - predicted.var(axis=0, ddof=1) / TUNING_TREES).sum(axis=2) @ weights[held]
    return int(LEAVES[errors.argmin()])


def by_size(fitted: Any, predictors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What a tree predicted when it had each number of leaves. Its nodes are numbered as they were grown."""
    paths = fitted.decision_path(predictors.astype(np.float32), check_input=False)
    reached = [np.maximum.reduceat(paths.indices * (paths.indices < 2 * size - 1), paths.indptr[:-1]) for size in sizes]
    return fitted.tree_.value[reached, 0]
