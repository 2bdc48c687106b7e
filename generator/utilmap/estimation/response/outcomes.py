"""The likelihood of a dimension's levels, as a function of linear indices.

With L observed levels and m rows, `counts` is (L, m): the weight of each level on each row. There are
L - 1 indices. The gradient in them is (L - 1, m), and the curvature (L - 1, L - 1, m).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import logit, ndtr, ndtri

Evaluated = tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]


def _logistic(negative: np.ndarray) -> np.ndarray:
    """Quicker than SciPy's, which does not use the processor's vector instructions."""
    odds = np.exp(negative)
    return odds / (1 + odds)


@dataclass(frozen=True)
class Cumulative:
    """P(level <= k) = F(index k)."""

    link: Literal["logit", "probit"]

    def null_indices(self, totals: np.ndarray) -> np.ndarray:
        return (logit if self.link == "logit" else ndtri)(totals.cumsum()[:-1] / totals.sum())

    def __call__(self, indices: np.ndarray, counts: np.ndarray) -> Evaluated:
        # Differences are taken in the nearer tail, where 1 - F would round to 0.
        tail = _logistic(-np.abs(indices)) if self.link == "logit" else ndtr(-np.abs(indices))
        upper = indices > 0
        signed = np.where(upper, -tail, tail)
        chances = np.empty((len(indices) + 1, indices.shape[1]))
        chances[0], chances[-1] = upper[0] + signed[0], ~upper[-1] - signed[-1]
        chances[1:-1] = np.subtract(upper[1:], upper[:-1], dtype=float) + (signed[1:] - signed[:-1])
        chances[counts == 0] = 1

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            if self.link == "logit":
                density, bend = tail * (1 - tail), np.copysign(1 - 2 * tail, -indices)
            else:
                density, bend = np.exp(-0.5 * indices**2) / np.sqrt(2 * np.pi), -indices
            below, above = density / chances[:-1], density / chances[1:]
            gain, loss = counts[:-1] * below, counts[1:] * above
            gradient = gain - loss
            curvature = np.zeros((len(indices), *indices.shape))
            at = np.arange(len(indices))
            curvature[at, at] = bend * gradient - gain * below - loss * above
            curvature[at[:-1], at[1:]] = curvature[at[1:], at[:-1]] = loss[:-1] * below[1:]
            return gradient, curvature

        return float(np.vdot(counts, np.log(chances))), derivatives


@dataclass(frozen=True)
class Softmax:
    """Each index is the log odds of a level against the first."""

    def null_indices(self, totals: np.ndarray) -> np.ndarray:
        return np.log(totals[1:] / totals[0])

    def __call__(self, indices: np.ndarray, counts: np.ndarray) -> Evaluated:
        highest = indices.max(axis=0, initial=0)
        odds = np.exp(indices - highest)
        total = odds.sum(axis=0) + np.exp(-highest)
        weights = counts.sum(axis=0)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            chances = odds / total
            expected = chances * weights
            curvature = expected[:, None] * chances
            at = np.arange(len(indices))
            curvature[at, at] -= expected
            return counts[1:] - expected, curvature

        return float(np.vdot(counts[1:], indices) - weights @ (highest + np.log(total))), derivatives


LevelLaw = Cumulative | Softmax
