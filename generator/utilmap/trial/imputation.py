"""One arm's QALYs, with missed visits and time after censoring filled in by regression.

Each missed visit gets its expected value given the person's other visits, a visit at a time from the first. Each
censored person gets the QALYs expected of those who outlived that moment, from the last to be censored backwards.
Every step is linear, so retracing the steps gives the weight of each observed utility in the arm's mean, and each
person's influence on it. The weights carry a mapping's uncertainty; the influences carry that of sampling and of
imputation. Nothing is drawn at random.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.instruments.value_set import ValueSet
from utilmap.trial.curves import UtilityCurves
from utilmap.trial.schedule import NO_VISIT, Schedule

DONORS_A_SLOPE = 4
FEWEST_PROGRESSED = 3
# Settles a slope where the donors' utilities hardly differ. It is the sum of squares of two people 0.045 apart.
RIDGE = 0.001
# Times of censoring are rounded down to this share of the horizon, which bounds the number of regressions.
CENSORING_STEP = 0.005


class NoDonors(Exception):
    """Nobody in the arm is known to be alive after `args[0]` years."""


class Regression:
    """Least squares among donors, to predict for targets. `expected` is the slopes where the donors cannot tell."""

    def __init__(self, donors: np.ndarray, targets: np.ndarray, outcome: np.ndarray, expected: np.ndarray) -> None:
        count, centre = len(donors), donors.mean(axis=0)
        self._donors, self._targets = donors - centre, targets - centre
        # The predictors come in order of importance, and few donors can bear only the first few.
        fitted = min((count - 1) // DONORS_A_SLOPE, donors.shape[1])
        self._inverse = np.zeros((donors.shape[1], donors.shape[1]))
        chosen = self._donors[:, :fitted]
        self._inverse[:fitted, :fitted] = np.linalg.inv(chosen.T @ chosen + RIDGE * np.eye(fitted))
        self.slopes = expected + self._inverse @ self._donors.T @ (outcome - self._donors @ expected)
        self.predicted = outcome.mean() + self._targets @ self.slopes
        leverage = 1 / count + ((self._donors @ self._inverse) * self._donors).sum(axis=1)
        # As if each donor had been left out of the fit: otherwise intervals are too narrow in a small arm.
        self.residuals = (outcome - outcome.mean() - self._donors @ self.slopes) / np.maximum(1 - leverage, 0.1)

    def donor_weights(self, on_targets: np.ndarray) -> np.ndarray:
        """The weights on the donors' outcomes that equal these weights on the predictions."""
        return on_targets.sum() / len(self._donors) + self._donors @ self._inverse @ (self._targets.T @ on_targets)


class _Filling(NamedTuple):
    # People.
    donors: np.ndarray
    targets: np.ndarray
    visit: int
    # For each predictor that is a mean of utilities, its points: a row a person. None for any other.
    sources: list[np.ndarray | None]
    regression: Regression


class Sensitivity(NamedTuple):
    # By point: how the estimate moves with its utility; 0 where that was imputed.
    weights: np.ndarray
    # By person: what their residuals add to the estimate's error, through others' imputed values.
    influence: np.ndarray


@dataclass
class Arm:
    curves: UtilityCurves
    schedule: Schedule
    value_set: ValueSet
    # By point. The utility is NaN where it is to be imputed.
    visit: np.ndarray
    utility: np.ndarray
    progressed: np.ndarray
    # By person; infinite unless censored.
    known_alive: np.ndarray

    def __post_init__(self) -> None:
        self.people, self.missed = len(self.known_alive), np.isnan(self.utility)
        self.censored = np.isfinite(self.known_alive)
        # For each person and visit, its point; -1 if they have none.
        self.points = np.full((self.people, len(self.schedule.years)), -1)
        planned = np.flatnonzero(self.visit != NO_VISIT)
        self.points[self.curves.person[planned], self.visit[planned]] = planned
        self._visit_steps: list[_Filling] = []
        self._censoring_steps: list[_Filling] = []
        self._weights: dict[float, np.ndarray] = {}
        self._of_fall = self._fall_on_progression()
        # Questionnaires often end at progression, so at any one visit too few of the donors have progressed.
        self.fall = self._of_fall.weights @ np.nan_to_num(self.utility)
        for visit in np.unique(self.visit[self.missed]):
            self._impute(visit)
        self.qalys = self.curves.areas(self._weights_until(np.inf), self.utility)
        self._project()

    def _weights_until(self, years: float) -> np.ndarray:
        years = min(years, self.schedule.horizon)
        if years not in self._weights:
            self._weights[years] = self.curves.weights(years)
        return self._weights[years]

    def _fall_on_progression(self) -> Sensitivity:
        """Of the change within a person, over all the arm's visits, allowing for time and for nearness to death."""
        result, seen, years = self._nothing(), ~self.missed, self.curves.years
        person = self.curves.person[seen]
        if len(np.unique(person[self.progressed[seen]])) < FEWEST_PROGRESSED:
            return result
        near_death = self._near_death(self.curves.death[self.curves.person] - years)
        columns = pd.DataFrame(
            np.column_stack([self.utility, self.progressed, years, self.visit == 0, near_death])[seen]
        )
        own, others = np.split((columns - columns.groupby(person).transform("mean")).to_numpy(), [2], axis=1)
        utility, progressed = (own - others @ np.linalg.lstsq(others, own, rcond=None)[0]).T
        if (squares := progressed @ progressed) > RIDGE:
            result.weights[seen] = weights = progressed / squares
            result.influence[:] = np.bincount(person, weights * (utility - weights @ utility * progressed), self.people)
        return result

    def _near_death(self, years_left: np.ndarray) -> np.ndarray:
        """Utility falls before death, and those who leave are often near it."""
        return np.exp(-np.maximum(years_left, 0) / (2 * np.median(np.diff(self.schedule.years))))

    def _unprogressed(self, points: np.ndarray) -> np.ndarray:
        return self.utility[points] - self.fall * self.progressed[points]

    def _impute(self, visit: int) -> None:
        own, time = self.points[:, visit], self.schedule.years[visit]
        seen, missed = (own >= 0) & ~self.missed[own], (own >= 0) & self.missed[own]
        extra = self.visit == NO_VISIT
        before = np.flatnonzero(np.where(extra, self.curves.years < time, self.visit < visit))
        after = np.flatnonzero(np.where(extra, self.curves.years >= time, self.visit > visit) & ~self.missed)
        previous, following = self._last_of(before), self._last_of(after[::-1])
        neighbours = [previous[:, None]] if visit else []
        returned = following >= 0
        if not (seen & returned).any():
            returned[:] = False
        for donors, targets, nearest in (
            (seen & returned, missed & returned, [*neighbours, following[:, None]]),
            (seen, missed & ~returned, neighbours),
        ):
            if targets.any():
                step = self._regress_visit(np.flatnonzero(donors), np.flatnonzero(targets), visit, nearest)
                predicted = step.regression.predicted + self.fall * self.progressed[own[targets]]
                self.utility[own[targets]] = np.clip(predicted, self.value_set.floor, self.value_set.ceiling)
                self._visit_steps.append(step)

    def _last_of(self, points: np.ndarray) -> np.ndarray:
        last = np.full(self.people, -1)
        last[self.curves.person[points]] = points
        return last

    def _history(self, people: np.ndarray, before: int) -> list[np.ndarray]:
        """What is known beyond the last visit: the mean of those before it, the one before it, and the baseline."""
        earlier = self.points[:, :before]
        earlier = earlier[:, (earlier[people] >= 0).all(axis=0)][:, :-1]
        return [earlier, earlier[:, -1:], earlier[:, :1]][: earlier.shape[1]]

    def _regress_visit(
        self, donors: np.ndarray, targets: np.ndarray, visit: int, nearest: list[np.ndarray]
    ) -> _Filling:
        sources: list[np.ndarray | None] = [*nearest, *self._history(np.append(donors, targets), visit)]
        near_death = self._near_death(self.curves.death - self.schedule.years[visit])
        if np.count_nonzero(near_death[donors]) >= DONORS_A_SLOPE:
            sources.insert(len(nearest) + 1, None)
        predictors = np.empty((self.people, len(sources)))
        for column, points in enumerate(sources):
            predictors[:, column] = near_death if points is None else self._unprogressed(points).mean(axis=1)
        # Failing all else, a person stays as far from the others as they were at the visits on either side.
        expected = np.zeros(len(sources))
        expected[: len(nearest)] = 1 / max(len(nearest), 1)
        outcome = self._unprogressed(self.points[donors, visit])
        return _Filling(
            donors, targets, visit, sources, Regression(predictors[donors], predictors[targets], outcome, expected)
        )

    def _project(self) -> None:
        """Complete the QALYs of the censored, with the years that they live and the years that rest on imputation."""
        schedule, death = self.schedule, self.curves.death
        self.years_alive = np.clip(death, schedule.years[0], schedule.horizon) - schedule.years[0]
        self.imputed_years = self.curves.areas(self._weights_until(np.inf), self.missed)
        # Discounted, and less what the fall to death takes: what a shift of every utility by 1 would add.
        exposure = self.curves.areas(self._weights_until(np.inf), np.ones(len(self.visit)))
        last_visit = np.where(self.points >= 0, np.arange(len(schedule.years)), 0).max(axis=1)
        step = CENSORING_STEP * schedule.horizon
        ends = np.maximum(np.floor(self.known_alive / step) * step, schedule.years[last_visit])
        for end, visit in np.unique(np.column_stack([ends, last_visit])[self.censored], axis=0)[::-1]:
            visit = int(visit)
            targets = np.flatnonzero((ends == end) & (last_visit == visit))
            donors = np.flatnonzero((ends > end) & (death > end) & (self.points[:, visit] >= 0))
            if not len(donors):
                raise NoDonors(end)
            sources = [self.points[:, visit, None], *self._history(np.append(donors, targets), visit + 1)[:1]]
            predictors = np.column_stack([self.utility[points].mean(axis=1) for points in sources])
            weights = self._weights_until(schedule.years[visit])
            qalys, years = self.curves.areas(weights, self.utility), self.curves.areas(weights, np.ones(len(weights)))
            fits = [
                Regression(predictors[donors], predictors[targets], outcome[donors], np.zeros(len(sources)))
                for outcome in (self.qalys - qalys, exposure - years, self.years_alive)
            ]
            self.qalys[targets] = qalys[targets] + fits[0].predicted
            exposure[targets] = years[targets] + fits[1].predicted
            self.imputed_years[targets] = self.curves.areas(weights, self.missed)[targets] + fits[1].predicted
            self.years_alive[targets] = fits[2].predicted
            self._censoring_steps.append(_Filling(donors, targets, visit, [*sources], fits[0]))

    @property
    def baseline(self) -> np.ndarray:
        return self.utility[self.points[:, 0]]

    def of_mean_qalys(self) -> Sensitivity:
        on_people, result = np.full(self.people, 1 / self.people), self._nothing()
        for step in reversed(self._censoring_steps):
            change = self._retrace(step, on_people[step.targets], result)
            on_people += change
            result.weights[:] -= change[self.curves.person] * self._weights_until(self.schedule.years[step.visit])
        result.weights[:] += on_people[self.curves.person] * self._weights_until(np.inf)
        return self._through_visits(result)

    def of_mean_baseline(self) -> Sensitivity:
        result = self._nothing()
        result.weights[self.points[:, 0]] = 1 / self.people
        return self._through_visits(result)

    def _nothing(self) -> Sensitivity:
        return Sensitivity(np.zeros(len(self.visit)), np.zeros(self.people))

    def _through_visits(self, result: Sensitivity) -> Sensitivity:
        on_progressed = result.weights @ self.progressed
        for step in reversed(self._visit_steps):
            own, people = self.points[:, step.visit], np.append(step.donors, step.targets)
            change = self._retrace(step, result.weights[own[step.targets]], result)
            result.weights[own[people]] += change[people]
        on_fall = on_progressed - result.weights @ self.progressed
        return Sensitivity(*(own + on_fall * of_fall for own, of_fall in zip(result, self._of_fall, strict=True)))

    def _retrace(self, step: _Filling, on_targets: np.ndarray, result: Sensitivity) -> np.ndarray:
        """Pass the predictions' weights to the predictors, and return by person the change for the outcomes."""
        change = np.zeros(self.people)
        change[step.donors], change[step.targets] = step.regression.donor_weights(on_targets), -on_targets
        result.influence[step.donors] += change[step.donors] * step.regression.residuals
        people = np.append(step.donors, step.targets)
        for points, slope in zip(step.sources, step.regression.slopes, strict=True):
            if points is not None:
                result.weights[points[people]] -= (slope * change[people] / points.shape[1])[:, None]
        return change
