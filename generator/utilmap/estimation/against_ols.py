"""A warning for a fit whose means are clearly worse than those of least squares on the same terms."""

import math

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import column_count, whole_design
from utilmap.estimation.data.equations import Factor
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.run import predict
from utilmap.mapping.families.linear import Linear

_FEWEST_ROWS, _MOST_ROWS = 30, 4000
_MOST_COLUMNS = 400
_ROWS_A_COLUMN = 5
# A model is clearly worse by this much, in root mean squared error or in the bias of a tenth of the rows,
_WORSE_RATIO = 1.05
_WORSE_BIAS = 0.05
# if chance does not explain it either.
_STANDARD_ERRORS = 3


def remarks_against_ols(whole: Problem, estimate: Estimate, used: list[str]) -> list[str]:
    """`used` are the model's variables. Least squares is judged on rows left out, so overfitting earns it nothing."""
    if isinstance(estimate.model, Linear) and estimate.model.sigma is not None and estimate.prior is None:
        return []  # It is least squares.
    problem = whole.at_most(_MOST_ROWS, seed=0)
    # An average has no terms of its own, and on too many terms least squares would be no yardstick.
    most_columns = min(_MOST_COLUMNS, problem.n / _ROWS_A_COLUMN)
    if estimate.formula or column_count(problem.equations["mean"], problem.levels) > most_columns:
        problem = problem.with_equation("mean", [(Factor(name),) for name in used])
    try:
        left_out = _least_squares(problem)
    except FitError:
        # A tree takes a term, such as the root of a negative number, that has no value in an equation.
        return []
    known = np.isfinite(left_out)
    if known.sum() < _FEWEST_ROWS:
        return []
    if not known.all():
        problem, left_out = problem.take(known), left_out[known]
    limits, weights = (problem.target.floor, problem.target.ceiling), problem.weights
    ours, theirs = (np.clip(predicted, *limits) - problem.y for predicted in (predict(problem, estimate), left_out))
    faults = []
    our_rmse, their_rmse = (math.sqrt(np.average(errors**2, weights=weights)) for errors in (ours, theirs))
    if our_rmse > _WORSE_RATIO * their_rmse and _is_clear(ours**2 - theirs**2, weights):
        faults.append(f"its root mean squared error is {our_rmse:.3f}, against {their_rmse:.3f}")
    order, size = np.argsort(left_out), max(problem.n // 10, 10)
    for label, tenth in {"worst": order[:size], "best": order[-size:]}.items():
        our_bias, their_bias = (np.average(errors[tenth], weights=weights[tenth]) for errors in (ours, theirs))
        if abs(our_bias) > abs(their_bias) + _WORSE_BIAS and _is_clear(np.sign(our_bias) * ours[tenth], weights[tenth]):
            faults.append(
                f"its mean error in the tenth in {label} health is {our_bias:+.3f}, against {their_bias:+.3f}"
            )
    if not faults:
        return []
    return [
        f"On its own sample this model predicts mean utility clearly worse than linear regression does: "
        f"{'; '.join(faults)}. Compare it with other models before using it."
    ]


def _least_squares(problem: Problem) -> np.ndarray:
    """Each row's prediction from the other rows; NaN where they cannot tell, as for a level of its own."""
    terms = whole_design(problem, "mean").matrix.T
    weighted = terms * problem.weights
    gram = weighted @ terms.T
    sizes = np.sqrt(np.where(gram.diagonal(), gram.diagonal(), 1))
    units = np.outer(sizes, sizes)
    solver = (np.linalg.pinv(gram / units, rtol=1e-12, hermitian=True) / units) @ weighted
    fitted, leverage = solver @ problem.y @ terms, np.einsum("tr,tr->r", solver, terms)
    return problem.y - (problem.y - fitted) / np.where(leverage < 0.99, 1 - leverage, np.nan)


def _is_clear(excess: np.ndarray, weights: np.ndarray) -> bool:
    mean = np.average(excess, weights=weights)
    return bool(mean > _STANDARD_ERRORS * np.linalg.norm(weights * (excess - mean)) / weights.sum())
