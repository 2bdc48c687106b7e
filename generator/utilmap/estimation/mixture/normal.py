"""Normal components, censored below and above: those of ALDVMM, and tobit's one."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr

from utilmap.estimation.mixture.likelihood import Mixture, Slopes
from utilmap.estimation.mixture.rows import MixtureRows

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LEAST_DEVIATION = 0.01


class MixtureOfNormals(Mixture):
    """Rows are in order of outcome. One at or under `floor` is censored there; one over `top`, at `top`."""

    def __init__(self, rows: MixtureRows, components: int, floor: float, top: float) -> None:
        super().__init__(rows, components)
        self.linear_outcome = rows.outcome.astype(rows.precision)
        low, high = np.searchsorted(rows.outcome, [floor, top], side="right")
        self._edge = np.clip(rows.outcome, floor, top).astype(rows.precision)
        self.at_ceiling[high:] = True
        self._seen = np.zeros_like(self._edge)
        self._seen[low:high] = 1
        ends = [(np.s_[..., :low], 1), (np.s_[..., high:], -1)]
        self._censored = [(end, side) for end, side in ends if self._edge[end].size]

    def log_density(self, slopes: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, Callable[[], Slopes]]:
        slopes, scale = slopes.astype(self.rows.precision), scale.astype(self.rows.precision)
        precision = np.exp(-scale)
        z = self._edge - slopes @ self.rows.mean
        z *= precision
        squared = z * z
        density = -0.5 * squared
        density -= scale + _LOG_ROOT_TWO_PI
        tails = [log_ndtr(side * z[end]) for end, side in self._censored]
        for (end, _), tail in zip(self._censored, tails, strict=True):
            density[end] = tail

        def derivatives() -> Slopes:
            # With the inverse Mills ratio in place of z, a censored row has the formulas of any other.
            pull = z.copy()
            for (end, side), tail in zip(self._censored, tails, strict=True):
                pull[end] = -side * np.exp(-0.5 * squared[end] - _LOG_ROOT_TWO_PI - tail)
            m, s, bend = pull * precision, pull * z - self._seen, squared - (1 + 2 * self._seen)
            return m, s, s * precision**2, m * bend, s * bend - 2 * self._seen

        return density, derivatives

    def scale_about(self, linear: np.ndarray, weights: np.ndarray) -> np.ndarray:
        variance = np.vecdot((self.linear_outcome - linear) ** 2, weights) / weights.sum(axis=-1)
        return 0.5 * np.log(variance[..., None] + (2 * _LEAST_DEVIATION) ** 2)

    def unit(self, scale: np.ndarray) -> np.ndarray:
        return np.exp(scale)

    def narrowed(self, scale: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(np.exp(scale) / 4, 1.2 * _LEAST_DEVIATION))

    def is_collapsing(self, scale: np.ndarray) -> np.ndarray:
        return scale < math.log(0.8 * _LEAST_DEVIATION)

    def is_spike(self, parameters: np.ndarray) -> bool:
        return bool(self.split(parameters)[1].min() < np.log(_LEAST_DEVIATION))
