"""Classical, robust and clustered covariance, from an estimate's Hessian and scores."""

import numpy as np
from scipy.linalg import eigh

from utilmap.errors import FitError
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate

_NO_VARIANCE = 1e-7


def covariance_of(problem: Problem, estimate: Estimate) -> tuple[np.ndarray, str]:
    """The matrix, and its kind in words."""
    if not problem.robust:
        return inverse_information(estimate), "classical"
    rows = by_person(problem, influence(problem, estimate))
    # The small-sample factor is the one that Stata uses.
    sandwich = rows.T @ rows * (len(rows) / (len(rows) - 1))
    if estimate.prior is not None:
        # What the rows leave unsettled is as uncertain as the prior says.
        bread = inverse_information(estimate)
        sandwich += bread @ estimate.prior @ bread
    elif problem.clusters is not None and len(rows) <= rows.shape[1]:
        raise FitError(
            f"Clustered standard errors need more clusters than parameters: there are "
            f"{len(rows)} and {rows.shape[1]}. Cluster on the person, or use fewer terms."
        )
    elif problem.merge and (lacking := _unseen_variance(sandwich, inverse_information(estimate))) is not None:
        sandwich += lacking
        estimate.notes.append(
            "Some combination of the terms rests on one person, of whom robust errors can say nothing. Its variance is "
            "the model-based one, scaled as the others are."
        )
    return sandwich, robust_kind(problem)


def _unseen_variance(sandwich: np.ndarray, bread: np.ndarray) -> np.ndarray | None:
    """A person whom the terms fit exactly has no score, as when two rare levels differ only by that person."""
    units = np.sqrt(bread.diagonal())
    ratios, directions = eigh(sandwich / np.outer(units, units), bread / np.outer(units, units))
    usual = np.median(ratios)
    unseen = bread @ (directions[:, ratios < _NO_VARIANCE * usual] / units[:, None])
    return usual * unseen @ unseen.T if unseen.size else None


def robust_kind(problem: Problem) -> str:
    return "robust" if problem.clusters is None else f"robust, {problem.cluster_count:,} clusters"


def inverse_information(estimate: Estimate) -> np.ndarray:
    assert estimate.hessian is not None
    information = -estimate.hessian
    with np.errstate(all="ignore"):
        unit = 1 / np.sqrt(information.diagonal())
        scaling = np.outer(unit, unit)
        balanced = information * scaling
    try:
        if not np.isfinite(balanced).all():
            raise np.linalg.LinAlgError
        root = np.linalg.inv(np.linalg.cholesky(balanced))
    except np.linalg.LinAlgError:
        raise FitError(
            "The model is not identified: the data do not settle all its parameters, so it has no standard "
            "errors. Try fewer terms, or a simpler model."
        ) from None
    return root.T @ root * scaling


def influence(problem: Problem, estimate: Estimate) -> np.ndarray:
    """How far each row moves each parameter: (n, p)."""
    assert estimate.scores is not None
    moves = estimate.scores() @ inverse_information(estimate)
    moves *= problem.weights[:, None]
    return moves


def by_person(problem: Problem, rows: np.ndarray) -> np.ndarray:
    if problem.clusters is None:
        return rows
    return np.column_stack([np.bincount(problem.clusters, column) for column in rows.T])
