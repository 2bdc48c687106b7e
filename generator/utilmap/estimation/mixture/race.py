"""Climbs from many starts at once, and the best regular maximum among them. The highest is often a useless spike."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from utilmap.estimation.mixture.likelihood import Family, Mixture
from utilmap.estimation.solvers.newton import Ascent, Derivatives

SPIKE = "a component shrank onto one utility"
TINY = "a component held under 0.5% of the rows"
CHANCE = "a narrow component rested on a few rows"
ADRIFT = "a coefficient had no finite value"
UNFINISHED = "the climb did not converge"

MOST_ERROR = 1000
_LEAST_SHARE = 0.005
# A component is narrow under this part of the average width. Its rows are few under both the other limits.
_NARROW, _FEW_SHARE, _FEW_A_PARAMETER = 0.5, 0.05, 5
_ROUGH = 1e-2  # Only the best climb is finished exactly.
_SAME = 0.05
_STEPS = 150
_AT_ONCE = 30_000  # Rows x components x climbs. More would not stay in the processor's cache.
_FIRST_DAMPING = 0.1  # A start is seldom near enough to a maximum for a full step.
# A climb has hope while so many times the gain of its last few steps would bring it level with the leader.
_REACH, _LAST_STEPS = 10, 3


@dataclass(eq=False)
class _Climb:
    ascent: Ascent
    independent: bool
    patient: bool
    heights: list[float] = field(default_factory=list)

    def has_hope(self, lead: float) -> bool:
        heights = self.heights
        if self.patient or len(heights) <= _LAST_STEPS:
            return True
        return lead - heights[-1] < 1 + _REACH * (heights[-1] - heights[-1 - _LAST_STEPS])


class Race:
    """Climbs on standardised rows, with the best regular maximum and a tally of the rest.

    A `tolerant` race also keeps a maximum with unsettled rows, for a caller that can merge their levels.
    """

    def __init__(self, family: Family, mixture: Mixture, tolerant: bool = False) -> None:
        self.family, self.mixture, self.tolerant = family, mixture, tolerant
        self.rough = family(mixture.rows.rough, mixture.components)
        self.exact = True  # False where the maxima serve only as starts
        self.best: Ascent | None = None
        self.tried = 0
        self.steps = 0
        self.discarded: Counter[str] = Counter()
        self.failed: list[Ascent] = []
        self._climbing: list[_Climb] = []
        self._finished: list[_Climb] = []
        self._at_once = max(_AT_ONCE // (len(mixture.rows.weights) * mixture.components), 1)

    @property
    def height(self) -> float:
        return self.best.value if self.best else -np.inf

    @property
    def agreeing(self) -> int:
        """A change to the best maximum that slides back to it is no evidence, and does not count."""
        count = sum(it.independent and abs(it.ascent.value - self.height) < _SAME for it in self._finished)
        return max(count, 1 if self.best else 0)

    @property
    def unanimous(self) -> bool:
        return self.best is not None and self.agreeing == self.tried

    def maxima(self) -> list[Ascent]:
        """The distinct ones, highest first."""
        found: list[Ascent] = []
        for ascent in sorted((climb.ascent for climb in self._finished), key=lambda ascent: -ascent.value):
            if not found or found[-1].value - ascent.value > _SAME:
                found.append(ascent)
        return found

    def climb(
        self, starts: Iterable[np.ndarray] = (), changes: Iterable[np.ndarray] = (), patient: bool = False
    ) -> bool:
        """Whether independent `starts`, or `changes` to a known maximum, led to a better regular one than any before.

        A climb that is too far behind the leader, and too slow, waits unless it is `patient`. It goes on if the leader
        is discarded.
        """
        before, starts = self.height, list(starts)
        with np.errstate(all="ignore"):
            for number, (value, derivatives, start) in enumerate(self._evaluated([*starts, *changes])):
                self.tried += 1
                if np.isfinite(value):
                    ascent = Ascent(self.rough, start, value, *derivatives(), damping=_FIRST_DAMPING)
                    self._climbing.append(_Climb(ascent, number < len(starts), patient, [value]))
                else:
                    self.discarded[UNFINISHED] += 1
            while self._step() or self._finish_leader():
                pass
        return self.height > before

    def _evaluated(self, points: list[np.ndarray]) -> Iterable[tuple[float, Derivatives, np.ndarray]]:
        for first in range(0, len(points), self._at_once):
            some = points[first : first + self._at_once]
            values, derivatives = self.rough(np.array(some))
            self.steps += len(some)
            found: list[tuple[np.ndarray, np.ndarray]] = []
            for at, value in enumerate(values.tolist()):
                yield value, partial(_one_of, found, derivatives, at), some[at]

    def _step(self) -> bool:
        """One step of every climb that has hope. False if there is none."""
        lead = max((climb.ascent.value for climb in (*self._climbing, *self._finished)), default=0)
        hopeful = [climb for climb in self._climbing if climb.has_hope(lead)]
        moving, trials = [], []
        for climb in hopeful:
            if len(climb.heights) <= _STEPS and (trial := climb.ascent.propose(_ROUGH)) is not None:
                moving.append(climb)
                trials.append(trial)
            else:
                self._climbing.remove(climb)
                self._finished.append(climb)
        for climb, (value, derivatives, _) in zip(moving, self._evaluated(trials), strict=True):
            climb.ascent.consider(value, derivatives)
            if climb.ascent.value > climb.heights[-1]:
                climb.heights.append(climb.ascent.value)
        if moving and self.mixture.components > 1:
            scales = self.mixture.split(np.array([climb.ascent.parameters for climb in moving]))[1]
            for at in np.flatnonzero(self.mixture.is_collapsing(scales).any(axis=0)):
                self._climbing.remove(moving[at])
                self._discard(moving[at], SPIKE)
        return bool(hopeful)

    def _finish_leader(self) -> bool:
        """Finish the highest climb exactly, and keep or discard it. False if none is above the best."""
        leader = max(self._finished, key=lambda climb: climb.ascent.value, default=None)
        if leader is None or leader.ascent.value < self.height + _SAME:
            return False
        rough = leader.ascent.value
        if self.exact:
            nearer = leader.ascent.propose(0) if leader.ascent.converged else None
            leader.ascent = Ascent.begin(self.mixture, leader.ascent.parameters if nearer is None else nearer).advance(
                50
            )
            self.steps += leader.ascent.iterations + 1
        if fault := self._fault(leader.ascent):
            for twin in [it for it in self._finished if it is leader or abs(it.ascent.value - rough) < _ROUGH]:
                self._finished.remove(twin)
                self._discard(twin, fault)
        elif leader.ascent.value > self.height:
            self.best = leader.ascent
        return True

    def _discard(self, climb: _Climb, fault: str) -> None:
        self.discarded[fault] += 1
        self.failed.append(climb.ascent)

    def _fault(self, ascent: Ascent) -> str | None:
        mixture = self.mixture
        if not np.isfinite(ascent.hessian).all() or not np.isfinite(ascent.value):
            return UNFINISHED
        shares = mixture.average_shares(ascent.parameters)
        if shares.min() < _LEAST_SHARE:
            return TINY
        if mixture.components > 1 and mixture.is_spike(ascent.parameters):
            return SPIKE
        if _rests_on_few_rows(mixture, ascent.parameters, shares):
            return CHANCE
        if any(rows.any() for rows in unsettled_rows(mixture, ascent)):
            return None if self.tolerant else ADRIFT
        return None if ascent.converged else UNFINISHED


def _rests_on_few_rows(mixture: Mixture, parameters: np.ndarray, shares: np.ndarray) -> bool:
    """Whether a component is narrow only because, among so many rows, some few lie close to a line.

    Censored rows, and a pile on one utility, fit a line of any narrowness, so they are not counted.
    """
    rows, widths = mixture.rows, mixture.unit(mixture.split(parameters)[1]).ravel()
    if not (narrow := widths < _NARROW * shares @ widths).any():
        return False
    held = mixture.posterior(parameters)[narrow] * rows.weights * ~mixture.at_ceiling
    by_utility = np.add.reduceat(held, np.unique(rows.outcome, return_index=True)[1], axis=1)
    few = min(_FEW_SHARE * rows.weights.sum(), _FEW_A_PARAMETER * (mixture.terms + 1))
    return bool((by_utility.sum(axis=1) - by_utility.max(axis=1) < few).any())


def _one_of(
    found: list[tuple[np.ndarray, np.ndarray]], derivatives: Derivatives, at: int
) -> tuple[np.ndarray, np.ndarray]:
    """One vector's gradient and Hessian. All are found when the first is wanted, and kept in `found`."""
    if not found:
        found.extend(zip(*derivatives(), strict=True))
    return found[at]


def unsettled_rows(mixture: Mixture, ascent: Ascent) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose mean in some component, and those whose membership, the data leave undetermined.

    A coefficient on its way to infinity looks converged once the likelihood has flattened, but its
    standard error is then thousands of times the component's width.
    """
    rows, unit = mixture.rows, mixture.unit(mixture.split(ascent.parameters)[1])
    means, memberships = np.zeros((2, len(rows.weights)), dtype=bool)
    for direction in flat_directions(ascent.hessian):
        slopes, _, membership = mixture.split(direction)
        means |= (np.abs(slopes @ rows.mean) > MOST_ERROR * unit).any(axis=0)
        memberships |= (np.abs(membership @ rows.membership) > MOST_ERROR).any(axis=0)
    return means, memberships


def flat_directions(hessian: np.ndarray) -> np.ndarray:
    """The axes along which standardised parameters have a standard error over 1, each that long."""
    curvature, axes = np.linalg.eigh(hessian)
    errors = 1 / np.sqrt(np.maximum(np.abs(curvature), 1e-12))
    return (axes * errors).T[errors > 1]
