"""Least absolute deviations, solved exactly as a linear programme.

statsmodels' QuantReg only approaches the optimum, and cannot cost the two sides of a row differently, which
censoring needs. This is the interior-point method of Portnoy and Koenker (1997), with Mehrotra's corrector.
"""

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetrs

from utilmap.errors import FitError
from utilmap.estimation.solvers.newton import Ascent, Derivatives

_MOST_STEPS = 100
_GAP = 1e-10
# Looser, since along a nearly flat edge rounding keeps the constraints from being met any closer.
_UNMET = 1e-6
_ON_THE_LINE = 1e-8
# Rows a coefficient: the fewest that are worth screening, those smoothed over at each stage, and those then kept.
_WORTH_SCREENING, _SMOOTHED, _KEPT = 120, (200, 30), 25
_RARE_ROWS = 30
_SIDES = np.array([[1.0], [-1.0]])


def median_fit(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The same minimum for equal costs, on orthonormal columns, and sooner on many rows."""
    (n, k), columns = x.shape, x.T
    if n < _WORTH_SCREENING * k:
        return least_absolute(x, y, weights, weights)
    beta = columns @ (weights * y) / weights.sum()
    for rows in _SMOOTHED:
        beta = _smoothed_fit(columns, y, weights, beta, min(rows * k, n // 3))
    # The few rows of a rare level are all needed.
    rare = np.einsum("tr,tr->r", columns, columns) > weights.sum() / _RARE_ROWS
    return least_absolute_near(x, y, weights, weights, beta, rare, _KEPT * k)


def least_absolute_near(
    x: np.ndarray, y: np.ndarray, above: np.ndarray, below: np.ndarray, rough: np.ndarray, kept: np.ndarray, count: int
) -> np.ndarray:
    """`least_absolute` on orthonormal columns, from the rows marked `kept` and the `count` nearest a `rough` fit.

    As Portnoy and Koenker propose, the other rows above that fit count as one, and so do those below. The answer
    is exact if none of them has changed sides.
    """
    columns = x.T
    # A row of high leverage moves furthest with the fit.
    distance = (y - rough @ columns) / np.sqrt(np.einsum("tr,tr->r", columns, columns))
    near, order = kept.copy(), np.abs(distance)
    while count < len(y) / 2:
        near |= order <= np.partition(order, count)[count]
        sides = np.array([above * (distance > 0), below * (distance < 0)]) * ~near
        totals = sides.sum(axis=1) + 1e-12
        merged = np.hstack([columns[:, near], columns @ sides.T / totals])
        costs = (np.append(side[near], totals) for side in (above, below))
        beta = least_absolute(merged.T, np.append(y[near], sides @ y / totals), *costs)
        crossed = ~near & ((y - beta @ columns) * np.sign(distance) < -_ON_THE_LINE)
        if not crossed.any():
            return beta
        if np.count_nonzero(crossed) < count:
            near |= crossed
        count += count // 2
    return least_absolute(x, y, above, below)


def _smoothed_fit(columns: np.ndarray, y: np.ndarray, weights: np.ndarray, start: np.ndarray, rows: int) -> np.ndarray:
    """A few steps on Huber's loss, which is a parabola for about this many rows and absolute for the others."""
    width = np.partition(np.abs(y - start @ columns), rows)[rows] + 1e-6

    def objective(beta: np.ndarray) -> tuple[float, Derivatives]:
        residual = y - beta @ columns
        clipped = residual.clip(-width, width)
        pull = weights * clipped

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            inside = np.flatnonzero(clipped == residual)
            terms = columns.take(inside, axis=1)
            return columns @ pull, -(terms * weights[inside]) @ terms.T

        return pull @ (clipped / 2 - residual), derivatives

    return Ascent.begin(objective, start).advance(8, width**2 * weights.mean() / 2).parameters


def least_absolute(x: np.ndarray, y: np.ndarray, above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """The coefficients of least cost, where a row costs `above` a unit above the fit and `below` under it."""
    columns = np.ascontiguousarray(x.T)
    width = above + below
    weighted = columns * width
    beta = np.linalg.solve(weighted @ columns.T, weighted @ y)
    residual = y - beta @ columns
    margin = np.abs(residual).mean() / 2 + 1e-6
    # Row 0 is a residual's negative part and row 1 its positive part; each has its dual, and the two
    # duals of a row always add up to its width.
    parts = np.maximum(np.stack([-residual, residual]), 0) + margin
    duals = np.stack([width, width]) / 2
    wanted, total = columns @ below, width.sum()
    for _ in range(_MOST_STEPS):
        gap = np.vdot(parts, duals)
        unmet = wanted - columns @ duals[0]
        if gap < _GAP * total and np.abs(unmet).max() < _UNMET * total:
            return beta
        move, part_moves, dual_moves = _direction(columns, parts, duals, unmet, gap)
        length = 0.9995 * _longest(parts, part_moves)
        beta += length * move
        parts += length * part_moves
        duals += 0.9995 * _longest(duals, dual_moves) * dual_moves
    raise FitError("The median regression did not converge. Try fewer terms.")


def _direction(
    columns: np.ndarray, parts: np.ndarray, duals: np.ndarray, unmet: np.ndarray, gap: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    ratios = parts / duals
    weight = 1 / (ratios[0] + ratios[1])
    scaled = columns * np.sqrt(weight)
    normal = scaled @ scaled.T
    # Where the optimum is not unique the matrix tends to a singular one.
    normal.flat[:: len(normal) + 1] *= 1 + 1e-13
    factors, pivots, _ = dgetrf(normal)

    def towards(aim: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pull = aim[0] - aim[1]
        move, _ = dgetrs(factors, pivots, columns @ (weight * pull) - unmet)
        dual_moves = _SIDES * (weight * (pull - move @ columns))
        return move, aim - ratios * dual_moves, dual_moves

    _, part_moves, dual_moves = towards(-parts)
    left = np.vdot(parts + _longest(parts, part_moves) * part_moves, duals + _longest(duals, dual_moves) * dual_moves)
    centre = (left / gap) ** 3 * gap / parts.size
    return towards((centre - part_moves * dual_moves) / duals - parts)


def _longest(positive: np.ndarray, moves: np.ndarray) -> float:
    """The longest step, up to a full one, that leaves nothing negative."""
    return 1 / max(1.0, -(moves / positive).min())
