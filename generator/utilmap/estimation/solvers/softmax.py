"""Multinomial-logit shares, for membership and for masses. Arrays are classes by rows."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

# Products of smaller shares would be too small for single precision, and such numbers are computed very slowly.
_LEAST_SINGLE_LOGIT = -35


def softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the sum of exponentials down each column, and their shares. Overwrites its argument."""
    top = logits.max(axis=0)
    logits -= top
    if logits.dtype == np.float32:
        np.maximum(logits, _LEAST_SINGLE_LOGIT, out=logits)
    shares = np.exp(logits, out=logits)
    total = shares.sum(axis=0)
    shares /= total
    return np.log(total) + top, shares


class LogSumExp:
    """The weighted normaliser of classes that each have a design, with their coefficients end to end."""

    def __init__(self, designs: Sequence[np.ndarray], weights: np.ndarray) -> None:
        self.terms = np.vstack(designs)
        self.owner = np.repeat(np.arange(len(designs)), [len(design) for design in designs])
        self._classes = [slice(*ends) for ends in pairwise(accumulate(map(len, designs), initial=0))]
        self._root_weights = np.sqrt(weights)
        self._rooted_terms = self.terms * self._root_weights

    def derivatives(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spread = shares[self.owner]
        spread *= self._rooted_terms
        gradient = spread @ self._root_weights
        if len(self._classes) == 1:
            return gradient, spread @ (self._rooted_terms - spread).T
        information = -(spread @ spread.T)
        for own in self._classes:
            information[own, own] += spread[own] @ self._rooted_terms[own].T
        return gradient, information
