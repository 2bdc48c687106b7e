"""Beta components with logit means and one log precision each."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from utilmap.estimation.mixture.likelihood import Mixture, Slopes
from utilmap.estimation.mixture.rows import MixtureRows

_LEAST_DEVIATION = 0.002
_MOST_PRECISION = 1e5


class MixtureOfBetas(Mixture):
    """Outcomes lie strictly between 0 and 1, which are `span` apart in utility."""

    def __init__(self, rows: MixtureRows, components: int, span: float) -> None:
        super().__init__(rows, components)
        self._span = span
        self.linear_outcome = logit(np.clip(rows.outcome, 0.02, 0.98)).astype(rows.precision)
        self._outcome = rows.outcome.astype(rows.precision)
        self._log = np.log(rows.outcome).astype(rows.precision)
        self._log_rest = np.log1p(-rows.outcome).astype(rows.precision)

    def log_density(self, slopes: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, Callable[[], Slopes]]:
        """Stirling's formula is taken out of each gamma function, so that no large terms are left to cancel."""
        # The gamma functions are the cost, so they are found once for each pattern of terms.
        patterns, by_row = self.rows.mean_patterns
        precision = np.exp(scale).astype(self.rows.precision)
        odds = np.exp(slopes.astype(self.rows.precision) @ patterns)
        rest = 1 / (1 + odds)
        mean = odds * rest
        a, b, log_mean, log_rest = mean * precision, rest * precision, np.log(mean), np.log(rest)
        of_a, of_b, of_both = map(StirlingError, (a, b, precision))
        constant = 0.5 * (log_mean + log_rest + np.log(precision / (2 * math.pi))) + of_both.value
        above, below = self._log - by_row(log_mean), self._log_rest - by_row(log_rest)
        kernel = by_row(a) * above + by_row(b) * below
        density = kernel + by_row(constant - of_a.value - of_b.value) - (self._log + self._log_rest)

        def derivatives() -> Slopes:
            (psi_a, tri_a), (psi_b, tri_b), (psi, tri) = (it.polygammas() for it in (of_a, of_b, of_both))
            m = by_row(a * rest) * (above - below) - by_row(rest * psi_a - mean * psi_b)
            s = kernel + by_row(psi - psi_a - psi_b)
            mm = m * (m + by_row(rest - mean)) - by_row(rest * (a + rest * tri_a) + mean * mean * tri_b)
            ms = m * (s + 1) - by_row(rest * tri_a - mean * tri_b)
            return m, s, mm, ms, s * (s + 1) + by_row(tri - tri_a - tri_b)

        return density, derivatives

    def scale_about(self, linear: np.ndarray, weights: np.ndarray) -> np.ndarray:
        mean = 1 / (1 + np.exp(-linear))
        most = np.vecdot(weights, mean * (1 - mean))
        found = np.vecdot(weights, (self._outcome - mean) ** 2 + 0.015**2)
        return np.log(np.maximum(most / found - 1, 1))[..., None]

    def unit(self, scale: np.ndarray) -> np.ndarray:
        return 2 / np.sqrt(1 + np.exp(scale))

    def narrowed(self, scale: np.ndarray) -> np.ndarray:
        return np.log(np.minimum(np.exp(scale) * 25, _MOST_PRECISION / 10))

    def is_collapsing(self, scale: np.ndarray) -> np.ndarray:
        return scale > math.log(_MOST_PRECISION)

    def is_spike(self, parameters: np.ndarray) -> bool:
        slopes, scale, _ = self.split(parameters)
        mean = expit(slopes @ self.rows.mean)
        weights = self.posterior(parameters) * self.rows.weights
        variance = np.average(mean * (1 - mean) / (1 + np.exp(scale)), axis=1, weights=weights)
        return bool(self._span * np.sqrt(variance.min()) < _LEAST_DEVIATION)


class StirlingError:
    """What Stirling's formula leaves of log gamma(x), by six steps of its recurrence and then its asymptotic series.

    SciPy's trigamma goes through the zeta function, and would be most of a fit's time.
    """

    def __init__(self, x: np.ndarray) -> None:
        self._x, self._r = x, 1 / (x + 6)
        r, q = self._r, self._r * self._r
        # The steps x + k and x + 5 - k pair up: their product is x (x + 5) + k (5 - k).
        base = x * (x + 5)
        self._pairs = a, b, c = base, base + 4, base + 6
        self._log_ratio = np.log1p(6 / x)
        series = r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680 - q * (1 / 1188 - q * 691 / 360360)))))
        self.value = (x - 0.5) * self._log_ratio - 6 - np.log(a * q * (b * q) * (c * q)) + series

    def polygammas(self) -> tuple[np.ndarray, np.ndarray]:
        """x (digamma(x) - log x), and x^2 trigamma(x) - x."""
        x, r, q, total = self._x, self._r, self._r * self._r, 2 * self._x + 5
        a, b, c = (x / pair for pair in self._pairs)
        first, second = a + b + c, a * a + b * b + c * c
        digamma = self._log_ratio - r / 2 - q * (1 / 12 - q * (1 / 120 - q * (1 / 252 - q * (1 / 240 - q / 132))))
        trigamma = r + q * (0.5 + r * (1 / 6 - q * (1 / 30 - q * (1 / 42 - q / 30))))
        return x * digamma - total * first, x * (x * trigamma - 2 * first - 1) + total * total * second
