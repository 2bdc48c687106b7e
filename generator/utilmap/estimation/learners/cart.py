"""One tree, grown large and pruned back by cost-complexity to the size that cross-validates best."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import inner_folds, library_seed
from utilmap.estimation.learners.stored_trees import as_columns, rows_a_leaf, stored_trees, tree_predictors
from utilmap.estimation.options import CartOptions

LEAVES = 200
# The cost of a leaf, as a share of the root's impurity: rpart's cp. From the smallest tree up.
COMPLEXITIES = np.geomspace(1, 1e-5, 81)


def estimate(problem: Problem, options: CartOptions, equation: str, outcome: np.ndarray) -> Estimate:
    predictors, weights = tree_predictors(problem, equation), problem.weights
    tree = (DecisionTreeRegressor if equation == "mean" else DecisionTreeClassifier)(
        min_samples_split=options.min_split,
        min_samples_leaf=rows_a_leaf(problem, options.min_leaf),
        max_leaf_nodes=options.leaves or LEAVES,
        random_state=library_seed(problem),
    )
    costs = COMPLEXITIES * clone(tree).set_params(max_leaf_nodes=2).fit(predictors, outcome, weights).tree_.impurity[0]
    errors = np.zeros(len(costs))
    for held in inner_folds(problem, options.inner_folds):
        tree.fit(predictors[~held], outcome[~held], weights[~held])
        errors += held_out_errors(tree, costs, predictors[held], outcome[held], weights[held])
    best = errors.argmin()
    tree.set_params(ccp_alpha=max(costs[best], 0.0)).fit(predictors, outcome, weights)
    fitted = stored_trees(problem, options, equation, tree, [tree])
    fitted.statistics["Complexity parameter"] = COMPLEXITIES[best]
    return fitted


def held_out_errors(
    fitted: Any, costs: np.ndarray, predictors: np.ndarray, outcome: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Squared error (of the shares, for levels) when pruned at each cost, less a constant; without refitting."""
    tree, values = fitted.tree_, fitted.tree_.value[:, 0]
    visits = fitted.decision_path(predictors).T
    as_leaf = (visits @ weights) * (values**2).sum(axis=1)
    as_leaf -= 2 * (visits @ (as_columns(fitted, outcome) * weights[:, None]) * values).sum(axis=1)
    errors = np.tile(as_leaf[:, None], len(costs))
    risks = (tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0])[:, None] + costs
    lefts, rights = tree.children_left, tree.children_right
    # A node's children come after it.
    for node in np.flatnonzero(lefts != -1)[::-1]:
        if_split = risks[lefts[node]] + risks[rights[node]]
        errors[node] = np.where(if_split < risks[node], errors[lefts[node]] + errors[rights[node]], errors[node])
        risks[node] = np.minimum(risks[node], if_split)
    return errors[0]
