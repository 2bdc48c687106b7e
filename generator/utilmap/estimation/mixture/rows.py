"""A mixture's sample: its outcome, weights and two designs, which can be collapsed or thinned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement

import numpy as np

from utilmap.estimation.mixture.products import Products, RawTerms, dense_products
from utilmap.estimation.solvers.matrices import distinct


@dataclass(frozen=True)
class MixtureRows:
    """Designs are terms by rows, with the constant first."""

    outcome: np.ndarray
    weights: np.ndarray
    mean: np.ndarray
    membership: np.ndarray
    raw_mean: RawTerms | None = None

    @property
    def precision(self) -> np.dtype:
        return self.mean.dtype

    def take(self, rows: np.ndarray) -> "MixtureRows":
        return MixtureRows(
            self.outcome[rows],
            self.weights[rows],
            self.mean.take(rows, axis=1),
            self.membership.take(rows, axis=1),
            self.raw_mean and replace(self.raw_mean, terms=self.raw_mean.terms.take(rows, axis=1)),
        )

    def collapsed(self) -> tuple["MixtureRows", np.ndarray]:
        """The distinct rows in order of outcome, and where each original row went."""
        first, kinds = distinct(np.vstack([self.outcome, self.mean[1:], self.membership[1:]]))
        order = np.argsort(self.outcome[first], kind="stable")
        places = np.argsort(order)[kinds]
        return replace(self.take(first[order]), weights=np.bincount(places, self.weights)), places

    def thinned(self, count: int, offset: float = 0.5) -> "MixtureRows":
        """About `count` standardised rows, evenly spaced, that stand for them all. Unusual rows are kept more often."""
        leverage = np.einsum("tr,tr->r", self.mean, self.mean) / len(self.mean)
        importance = self.weights * (1 + leverage)
        chance = np.minimum(importance * count / importance.sum(), 1)
        kept = np.flatnonzero(np.diff(np.floor(chance.cumsum() + offset), prepend=0))
        return replace(self.take(kept), weights=self.weights[kept] / chance[kept])

    @cached_property
    def rough(self) -> "MixtureRows":
        """In single precision: enough to steer a climb, in half the time."""
        return replace(self, mean=self.mean.astype(np.float32), membership=self.membership.astype(np.float32))

    @cached_property
    def mean_patterns(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The distinct columns of the mean's design, where they are few, and what spreads their values to the rows."""
        first, kinds = distinct(self.mean)
        if 2 * len(first) > len(kinds):
            return self.mean, np.asarray
        return self.mean.take(first, axis=1), partial(np.take, indices=kinds, axis=-1)

    @cached_property
    def membership_patterns(self) -> "MixtureRows":
        """One row of each kind in the membership's design, with the weight of them all."""
        first, kinds = distinct(self.membership)
        patterns = self.membership.take(first, axis=1)
        return MixtureRows(self.outcome[first], np.bincount(kinds, self.weights), patterns[:1], patterns)

    @cached_property
    def products(self) -> dict[tuple[str, str], Products]:
        designs = {"mean": self.mean, "membership": self.membership, "constant": np.ones_like(self.mean[:1])}
        sparse = self.raw_mean and self.raw_mean.products(self.weights)
        return {
            (left, right): sparse
            if sparse and right == "mean"
            else dense_products(designs[left], designs[right], self.weights)
            for left, right in combinations_with_replacement(designs, 2)
        }
