"""A single equation made cheap and safe to solve: identical rows as one, on orthonormal columns."""

from dataclasses import dataclass

import numpy as np

from utilmap.estimation.data.design import DesignMatrix
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.solvers.matrices import distinct, standardiser

_LEAST_REPEATS = 0.2
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Compact:
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    places: np.ndarray  # where each of the problem's rows went
    to_raw: np.ndarray  # times coefficients on `x`, gives those on the design

    @classmethod
    def of(cls, problem: Problem, design: DesignMatrix) -> "Compact":
        terms, y, weights, places = design.matrix.T, problem.y, problem.weights, np.arange(problem.n)
        if _has_many_repeats(terms, y):
            first, places = distinct(np.vstack([y, terms[1:]]))
            terms, y, weights = terms.take(first, axis=1), y[first], np.bincount(places, weights)
        scaling = standardiser(terms, weights)
        return cls((scaling @ terms).T, y, weights, places, scaling.T)


def _has_many_repeats(terms: np.ndarray, y: np.ndarray) -> bool:
    """Whether taking identical rows as one would save more time than it costs."""
    keys = np.sort(np.sin(1.0 + np.arange(len(terms))) @ terms + y)
    return bool(np.mean(keys[1:] == keys[:-1]) > _LEAST_REPEATS)


def cross_product(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """By blocks of rows, whose weighted copy stays in the processor's cache."""
    product = np.zeros((x.shape[1],) * 2)
    for first in range(0, len(x), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        product += (x[block].T * weights[block]) @ x[block]
    return product
