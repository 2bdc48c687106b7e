"""Damped Newton ascent on an analytic gradient and Hessian, shared by every likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg.blas import dasum
from scipy.linalg.lapack import dposv

Derivatives = Callable[[], tuple[np.ndarray, np.ndarray]]
Objective = Callable[[np.ndarray], tuple[float, Derivatives]]
"""Parameters -> the value, and a function for its gradient and Hessian there.

The function is called only where a step is accepted. A value of -inf or NaN rejects the step.
"""

TOLERANCE = 1e-9
_LEAST_DAMPING = 1e-4
_MOST_DAMPING = 1e12


@dataclass
class Ascent:
    """One climb. A caller that evaluates several at once uses `propose` and `consider` in place of `advance`."""

    objective: Objective
    parameters: np.ndarray
    value: float
    gradient: np.ndarray
    hessian: np.ndarray
    converged: bool = False
    """At a maximum: the Hessian is negative definite and a full Newton step would gain next to nothing."""
    stuck: bool = False
    """No step gains anything, yet this is no maximum: a flat ridge, or the edge of what is allowed."""
    iterations: int = 0
    damping: float = 0.0
    _trial: tuple[np.ndarray, float] = field(init=False, repr=False)

    @classmethod
    def begin(cls, objective: Objective, start: np.ndarray) -> "Ascent":
        with np.errstate(all="ignore"):
            value, derivatives = objective(start)
            if np.isfinite(value):
                return cls(objective, start, value, *derivatives())
        return cls(objective, start, -np.inf, np.zeros(start.size), np.zeros((start.size,) * 2), stuck=True)

    def advance(self, steps: int, tolerance: float = TOLERANCE) -> "Ascent":
        """Take up to `steps` steps, stopping when a full one would gain less than `tolerance`."""
        self.converged, last = False, self.iterations + steps
        with np.errstate(all="ignore"):
            while self.iterations < last and (trial := self.propose(tolerance)) is not None:
                self.consider(*self.objective(trial))
        return self

    def propose(self, tolerance: float) -> np.ndarray | None:
        """The next point to try, or None once the climb has converged or is stuck."""
        # Rounding in a long sum hides gains much smaller than this.
        tolerance = max(tolerance, 1e-14 * abs(self.value))
        while self.damping < _MOST_DAMPING and not self.stuck:
            step, promised = self._step(self.damping)
            # A damped step promises less than a full one, so only a small promise can mean convergence.
            if promised < tolerance and (not self.damping or self._step(0)[1] < tolerance):
                self.converged = True
                return None
            if step is not None:
                if not promised > 1e-3 * tolerance:
                    break
                self._trial = self.parameters + step, promised
                return self._trial[0]
            self._damp()
        self.stuck = True
        return None

    def consider(self, value: float, derivatives: Derivatives) -> None:
        """Move to the point just proposed if the objective is higher there. Otherwise propose a nearer one next."""
        if not self.value < value < np.inf:
            self._damp()
            return
        self.parameters, promised = self._trial
        kept = (value - self.value) / promised
        self.damping *= 0.2 if kept > 0.75 else 1 if kept > 0.25 else 2
        if self.damping < _LEAST_DAMPING:
            self.damping = 0.0
        self.value = value
        self.gradient, self.hessian = derivatives()
        self.iterations += 1

    def _damp(self) -> None:
        self.damping = max(4 * self.damping, _LEAST_DAMPING)

    def _step(self, damping: float) -> tuple[np.ndarray | None, float]:
        """The step, and the gain that it promises. There is none unless the damped information is positive definite."""
        information = np.negative(self.hessian, order="C")
        if damping:
            diagonal = information.ravel()[:: len(information) + 1]
            ridge = np.abs(diagonal)
            ridge += 1e-2 * dasum(ridge) / len(ridge)
            ridge *= damping
            diagonal += ridge
        _, step, failed = dposv(information.T, self.gradient, lower=True, overwrite_a=True)
        if failed:
            return None, np.inf
        return step, float(step.dot(self.gradient + ridge * step if damping else self.gradient)) / 2


def maximise(objective: Objective, start: np.ndarray, steps: int = 200) -> Ascent:
    """Climb from `start`. The caller must look at `converged`."""
    return Ascent.begin(objective, np.asarray(start, dtype=float)).advance(steps)
