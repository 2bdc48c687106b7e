"""A dimension's likelihood in its parameters. Each index has its own constant; a run of them shares slopes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from utilmap.estimation.response.outcomes import LevelLaw
from utilmap.estimation.solvers.newton import Derivatives

_MOST_PRODUCTS = 500_000


@dataclass(frozen=True)
class LevelLikelihood:
    """The parameters are the constants, then each run's slopes. A run's terms are (slopes, rows)."""

    outcome: LevelLaw
    counts: np.ndarray
    runs: Sequence[slice]
    terms: Sequence[np.ndarray]

    @cached_property
    def places(self) -> list[slice]:
        """Where each run's slopes lie among the parameters."""
        ends = accumulate(map(len, self.terms), initial=len(self.counts) - 1)
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def shares_terms(self) -> bool:
        return all(terms is self.terms[0] for terms in self.terms)

    @cached_property
    def _products(self) -> np.ndarray | None:
        """Of each pair of terms, where several runs share a few: a run's second derivatives are then one product."""
        terms = self.terms[0]
        if not (self.shares_terms and len(self.runs) > 2 and 0 < len(terms) * terms.size < _MOST_PRODUCTS):
            return None
        return (terms[:, None] * terms).reshape(-1, terms.shape[1])

    def null_parameters(self) -> np.ndarray:
        """Flat, parallel curves, under which every observed level is possible."""
        constants = self.outcome.null_indices(self.counts.sum(axis=1))
        return np.concatenate([constants, np.zeros(sum(map(len, self.terms)))])

    def indices(self, parameters: np.ndarray) -> np.ndarray:
        found = np.empty_like(self.counts[1:])
        for run, place, terms in zip(self.runs, self.places, self.terms, strict=True):
            found[run] = parameters[run, None] + parameters[place] @ terms
        return found

    def __call__(self, parameters: np.ndarray) -> tuple[float, Derivatives]:
        value, derivatives = self.outcome(self.indices(parameters), self.counts)
        return value, lambda: self._chained(*derivatives())

    def _chained(self, slope: np.ndarray, curvature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, constants = self.places[-1].stop, slice(len(slope))
        gradient, hessian = np.empty(size), np.zeros((size, size))
        gradient[constants] = slope.sum(axis=1)
        hessian[constants, constants] = curvature.sum(axis=2)
        blocks = list(zip(self.runs, self.places, self.terms, strict=True))
        for number, (run, place, terms) in enumerate(blocks):
            gradient[place] = terms @ _summed(slope[run])
            across = _summed(curvature[run])
            hessian[place, constants] = terms @ across.T
            if self._products is not None:
                sums = np.array([_summed(across[other]) for other in self.runs[: number + 1]]) @ self._products.T
                hessian[place, constants.stop : place.stop] = sums.reshape(-1, len(terms)).T
                continue
            for other_run, other_place, other_terms in blocks[: number + 1]:
                if (weights := _summed(across[other_run])).any():
                    hessian[place, other_place] = (terms * weights) @ other_terms.T
        return gradient, np.where(np.tri(size, dtype=bool), hessian, hessian.T)

    def scores(self, parameters: np.ndarray, rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """For people on these rows at these levels (counted from 0): (people, parameters)."""
        chosen = (np.arange(len(self.counts))[:, None] == levels).astype(float)
        slope = self.outcome(self.indices(parameters).take(rows, axis=1), chosen)[1]()[0]
        runs = zip(self.runs, self.terms, strict=True)
        return np.vstack([slope, *(terms.take(rows, axis=1) * slope[run].sum(axis=0) for run, terms in runs)]).T

    def looseness(self, hessian: np.ndarray) -> np.ndarray:
        """For each run, the largest standard error of its slopes' part of an index, over the rows."""
        covariance = _covariance(hessian)
        variances = [
            np.einsum("tr,tr->r", covariance[place, place] @ terms, terms).max()
            for place, terms in zip(self.places, self.terms, strict=True)
        ]
        return np.sqrt(variances)

    def index_covariance(self, hessian: np.ndarray) -> np.ndarray:
        """Between each pair of indices, on each row: (L - 1, L - 1, rows)."""
        covariance, (count, rows) = _covariance(hessian), self.counts[1:].shape
        indices = [
            ([index, *range(place.start, place.stop)], np.vstack([np.ones(rows), terms]))
            for run, place, terms in zip(self.runs, self.places, self.terms, strict=True)
            for index in range(run.start, run.stop)
        ]
        found = np.empty((count, count, rows))
        for one, (places, terms) in enumerate(indices):
            for other, (other_places, other_terms) in enumerate(indices[: one + 1]):
                between = covariance[np.ix_(places, other_places)] @ other_terms
                found[one, other] = found[other, one] = np.einsum("tr,tr->r", terms, between)
        return found


def _summed(by_index: np.ndarray) -> np.ndarray:
    """Most runs have one index, which needs no copy."""
    return by_index[0] if len(by_index) == 1 else by_index.sum(axis=0)


def _covariance(hessian: np.ndarray) -> np.ndarray:
    """Huge, rather than undefined, along a direction that the data do not settle."""
    values, vectors = np.linalg.eigh(-hessian)
    root = vectors / np.sqrt(np.maximum(values, 1e-12))
    return root @ root.T
