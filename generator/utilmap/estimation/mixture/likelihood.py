"""The log-likelihood of a mixture of regressions, with its gradient and Hessian."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np

from utilmap.estimation.mixture.products import Products
from utilmap.estimation.mixture.rows import MixtureRows
from utilmap.estimation.solvers.newton import Derivatives
from utilmap.estimation.solvers.softmax import softmax

Slopes = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""A density's derivatives by its linear predictor m and log scale s, over the density: m, s, mm, ms, ss."""


class Mixture(ABC):
    """A subclass supplies one component's density. Arrays are components by rows.

    Parameters are a table with a line a component: the mean's coefficients, the log scale, the
    membership's coefficients. The vector is that table flattened, less the last membership (the base).
    Several vectors, a line each, are evaluated at once: arrays are then components by vectors by rows.
    """

    linear_outcome: np.ndarray
    """The outcome on the scale of the linear predictor, for starting values."""

    def __init__(self, rows: MixtureRows, components: int) -> None:
        self.rows, self.components = rows, components
        self.terms, self.shares = len(rows.mean), len(rows.membership)
        self.width = self.terms + 1 + self.shares
        self.size = components * self.width - self.shares
        self.at_ceiling = np.zeros(len(rows.weights), dtype=bool)  # the rows that are censored above

    @abstractmethod
    def log_density(self, slopes: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, Callable[[], Slopes]]:
        """From each component's coefficients and log scale (a column)."""

    @abstractmethod
    def scale_about(self, linear: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each component's log scale by the method of moments, given its linear predictor."""

    @abstractmethod
    def unit(self, scale: np.ndarray) -> np.ndarray:
        """Roughly the change in each component's linear predictor that moves it by its own width."""

    @abstractmethod
    def narrowed(self, scale: np.ndarray) -> np.ndarray:
        """The log scales of components about a quarter as wide, short of a spike."""

    @abstractmethod
    def is_collapsing(self, scale: np.ndarray) -> np.ndarray:
        """Whether each component is so narrow that a climb is not worth finishing."""

    @abstractmethod
    def is_spike(self, parameters: np.ndarray) -> bool:
        """Whether a component is too narrow to be anything but a pile on one value of the tariff."""

    def joint(self, parameters: np.ndarray) -> np.ndarray:
        """The log of share times density, up to a constant in each row."""
        slopes, scale, membership = self.split(parameters)
        return self.log_density(slopes, scale)[0] + membership.astype(self.rows.precision) @ self.rows.membership

    def posterior(self, parameters: np.ndarray) -> np.ndarray:
        return softmax(self.joint(parameters))[1]

    def average_shares(self, parameters: np.ndarray) -> np.ndarray:
        patterns = self.rows.membership_patterns
        return softmax(self.split(parameters)[2] @ patterns.membership)[1] @ patterns.weights / patterns.weights.sum()

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """Each row's unweighted gradient, parameters by rows."""
        slopes, scale, membership = self.split(parameters)
        m, s, *_ = self.log_density(slopes, scale)[1]()
        posterior, prior = self.posterior(parameters), softmax(membership @ self.rows.membership)[1]
        scores = np.empty((self.components, self.width, len(self.rows.weights)))
        np.multiply((posterior * m)[:, None], self.rows.mean, out=scores[:, : self.terms])
        scores[:, self.terms] = posterior * s
        np.multiply((posterior - prior)[:, None], self.rows.membership, out=scores[:, self.terms + 1 :])
        return scores.reshape(self.components * self.width, -1)[: self.size]

    def split(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lines = parameters.shape[:-1]
        table = np.concatenate([parameters, np.zeros((*lines, self.shares))], axis=-1)
        table = table.reshape(*lines, self.components, -1).swapaxes(0, -2)
        return table[..., : self.terms], table[..., self.terms, None], table[..., self.terms + 1 :]

    def join(self, slopes: np.ndarray, scale: np.ndarray, membership: np.ndarray) -> np.ndarray:
        table = np.concatenate([slopes, scale, membership - membership[-1]], axis=-1, dtype=float).swapaxes(0, -2)
        return table.reshape(*table.shape[:-2], -1)[..., : self.size]

    def __call__(self, parameters: np.ndarray) -> tuple[Any, Derivatives]:
        """The log-likelihood: a number, or one for each vector."""
        rows, patterns = self.rows, self.rows.membership_patterns
        slopes, scale, membership = self.split(parameters)
        membership = membership.astype(rows.precision)
        joint, by_component = self.log_density(slopes, scale)
        joint += membership @ rows.membership
        log_total, posterior = softmax(joint)
        log_normaliser, prior = softmax(membership @ patterns.membership)
        value = log_total.astype(float) @ rows.weights - log_normaliser.astype(float) @ patterns.weights
        return value, lambda: self._derivatives(posterior, prior, by_component())

    def _derivatives(self, posterior: np.ndarray, prior: np.ndarray, slopes: Slopes) -> tuple[np.ndarray, np.ndarray]:
        """A row's Hessian is the posterior mean of each component's second derivatives, less its score squared."""
        products, patterns = self.rows.products, self.rows.membership_patterns
        m, s, mm, ms, ss = (np.multiply(slope, posterior, out=slope).swapaxes(0, -2) for slope in slopes)
        posterior, prior = posterior[:-1].swapaxes(0, -2), prior[:-1].swapaxes(0, -2)
        # In the order of _places.
        sums = [
            products["mean", "constant"](m),
            products["constant", "constant"](s),
            products["membership", "constant"](posterior) - patterns.products["membership", "constant"](prior),
            _block(products["mean", "mean"], m, m, mm),
            _block(products["mean", "constant"], m, s, ms),
            _block(products["constant", "constant"], s, s, ss),
            _block(products["mean", "membership"], m, posterior, m),
            _block(products["membership", "constant"], posterior, s, s),
            _block(products["membership", "membership"], posterior, posterior, posterior)
            - _block(patterns.products["membership", "membership"], prior, prior, prior),
        ]
        flat = np.concatenate([part.reshape(*m.shape[:-2], -1) for part in sums], axis=-1, dtype=float)
        of_gradient, of_hessian = _places(self.components, self.terms, self.shares)
        return flat.take(of_gradient, axis=-1), -flat.take(of_hessian, axis=-1)


def _block(products: Products, left: np.ndarray, right: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Part of the information: for each pair of components, left times right, less `own` where they are one.

    Components are on the last axis but one. Where left is right, each pair is taken once.
    """
    count, across = min(left.shape[-2], right.shape[-2]), right.shape[-2]
    if left is right and count > 1:
        firsts, seconds = _pairs(count)
        pairs = left.take(firsts, axis=-2)
        pairs *= right.take(seconds, axis=-2)
        pairs[..., :count, :] -= own
    else:
        pairs = np.multiply(left[..., None, :], right[..., None, :, :], order="C")
        pairs = pairs.reshape(*left.shape[:-2], -1, left.shape[-1])
        pairs[..., : count * (across + 1) : across + 1, :] -= own[..., :count, :]
    return products(pairs)


@cache
def _pairs(count: int) -> np.ndarray:
    """Two lines that pair each component with itself, and then with each later one."""
    return np.hstack([np.diag_indices(count), np.triu_indices(count, 1)])


@lru_cache(maxsize=16)
def _places(components: int, terms: int, shares: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each element of the gradient and of the Hessian lies among the sums, end to end."""
    width = terms + 1 + shares
    table = np.arange(components * width).reshape(components, width)
    mean, scale, membership = table[:, :terms], table[:, terms, None], table[:-1, terms + 1 :]
    gradient = np.argsort(np.concatenate([mean, scale, membership], axis=None))
    hessian, at = np.empty((len(gradient), len(gradient)), dtype=np.intp), len(gradient)
    blocks = [(mean, mean), (mean, scale), (scale, scale), (mean, membership), (membership, scale), (membership,) * 2]
    for left, right in blocks:
        for down, across in left[_pairs(len(left)).T] if left is right else product(left, right):
            places = at + np.arange(down.size * across.size).reshape(down.size, across.size)
            hessian[np.ix_(across, down)], at = places.T, at + places.size
            hessian[np.ix_(down, across)] = places
    return gradient, hessian


Family = Callable[[MixtureRows, int], Mixture]
"""Makes the mixture of so many components on some rows."""
