"""Weighted sums of the products of two designs' terms, which are most of the work in a mixture's Hessian."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

Products = Callable[[np.ndarray], np.ndarray]
"""Factors, with rows on the last axis -> a line for each: the sums over the rows of it x left term x right term."""

_MOST_TABLED = 2**21
_MOST_SPARSE = 2**23
_BLOCK = 2**19  # Numbers at a time, which bounds the memory of a large model.


def dense_products(left: np.ndarray, right: np.ndarray, weights: np.ndarray) -> Products:
    """The terms' products are found once if they fit in a small table, and otherwise at each call."""
    weighted = right * weights.astype(right.dtype)
    size, rows = len(left) * len(right), len(weights)

    def afresh(factors: np.ndarray) -> np.ndarray:
        lines = factors.reshape(-1, 1, rows)
        sums, step = np.zeros((len(left), len(lines) * len(right))), max(_BLOCK // (len(lines) * len(right) + 1), 256)
        for first in range(0, rows, step):
            some = np.s_[..., first : first + step]
            sums += left[some] @ (lines[some] * weighted[some]).reshape(-1, left[some].shape[1]).T
        return sums.reshape(len(left), len(lines), len(right)).swapaxes(0, 1).reshape(-1, size)

    if size * rows > _MOST_TABLED * (2 if left is right else 1):
        return afresh
    if left is right and len(left) > 4:
        down, across, places = _pairs(len(left))
        half = (left[down] * weighted[across]).T
        return lambda factors: factors.reshape(-1, rows).dot(half).take(places, axis=1)
    table = (left[:, None] * weighted).reshape(size, rows).T
    return lambda factors: factors.reshape(-1, rows).dot(table)


@lru_cache(maxsize=16)
def _pairs(terms: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of terms once, and the pair at each place of their flattened square."""
    down, across = np.triu_indices(terms)
    places = np.empty((terms, terms), dtype=np.intp)
    places[down, across] = places[across, down] = np.arange(len(down))
    return down, across, places.ravel()


@dataclass(frozen=True)
class RawTerms:
    """A standardised design is `change @ terms`. Levels are mostly 0 before that change, so few products count."""

    change: np.ndarray
    terms: np.ndarray

    @cached_property
    def _table(self) -> Any:
        """Each row's products that are not 0, each pair once and the squares halved. None unless most are 0."""
        count, rows = self.terms.shape
        used = np.count_nonzero(self.terms, axis=0)
        if count < 20 or used.mean() > 0.4 * count or used.max() ** 2 * rows > 2 * _MOST_SPARSE:
            return None
        from scipy.sparse import csc_array  # slow to load, and only a model with many levels needs it

        which = np.argsort(self.terms.T == 0, axis=1, kind="stable")[:, : used.max()].astype(np.int32)
        values, (down, across, _) = np.take_along_axis(self.terms.T, which, axis=1), _pairs(used.max())
        products = values.take(down, axis=1) * values.take(across, axis=1)
        products[:, down == across] /= 2
        places = (which * count).take(down, axis=1) + which.take(across, axis=1)
        starts = np.arange(rows + 1, dtype=np.int32) * len(down)
        table = csc_array((products.ravel(), places.ravel(), starts), shape=(count * count, rows))
        table.eliminate_zeros()
        return table

    def products(self, weights: np.ndarray) -> Products | None:
        """Of the standardised design with itself."""
        table, count = self._table, len(self.terms)

        def summed(factors: np.ndarray) -> np.ndarray:
            sums = table @ (factors.reshape(-1, len(weights)) * weights).T
            # Never in single precision: the sums of a raw term such as year^2 all but cancel here.
            halves = self.change @ np.ascontiguousarray(sums.T).reshape(-1, count, count) @ self.change.T
            return (halves + halves.swapaxes(1, 2)).reshape(-1, count * count)

        return None if table is None else summed
