"""Marginal state means and event decrements, under each model, for one mapping's utilities."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from utilmap.errors import DataError, FitError
from utilmap.estimation.data.equations import Equation
from utilmap.messages import Setting
from utilmap.rows.visit_names import YEARS_IN
from utilmap.tables.names import plain
from utilmap.trial.analysis.states import States
from utilmap.trial.analysis.terms import BASELINE, STATE, Covariate, TermMatrix, read_covariate
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.repeated.models import fit_repeated
from utilmap.trial.repeated.observations import RepeatedFit, RepeatedModel
from utilmap.trial.schedule import NO_VISIT

MOST_STATES = 40


@dataclass(frozen=True)
class MarginalFit:
    """The contrasts take the coefficients to the states' means, and then to the events' decrements."""

    fit: RepeatedFit
    # The data's rows that were fitted.
    fitted: np.ndarray
    states: list[str]
    events: list[str]
    contrasts: np.ndarray
    people: np.ndarray
    rows: np.ndarray
    observed: pd.DataFrame
    held_at: dict[str, float]


def has_baseline(followed: FollowUp) -> bool:
    return bool(followed.schedule.years[0] < YEARS_IN["weeks"])


class StateRows:
    """The rows after baseline that have a utility, a state and every term."""

    def __init__(
        self, states: States, effects: Equation, derived: dict[str, Covariate], followed: FollowUp, utility: np.ndarray
    ) -> None:
        """`derived` are the terms that are no column of the data."""
        self._effects, self._followed, self._utility = effects, followed, utility
        self._covariates = {STATE: states.covariate} | self._terms(derived) | derived
        self.left_out: dict[str, int] = {}
        self.kept = np.isfinite(utility)
        self._keep(followed.used, "Screening, after death, or with no time")
        if has_baseline(followed):
            self._keep(followed.visit != 0, "At baseline")
        for name, covariate in self._covariates.items():
            reason = f"No state: {states.why_unknown}" if name == STATE else f"No value of {name}"
            self._keep(np.isfinite(covariate.values), reason)
        if not self.kept.any():
            reasons = "; ".join(f"{reason} ({rows:,})" for reason, rows in self.left_out.items())
            raise DataError(f"No row is left to estimate health states from. Rows left out: {reasons}.")

    def _keep(self, rows: np.ndarray, reason: str) -> None:
        if lost := int(np.count_nonzero(self.kept & ~rows)):
            self.left_out[reason] = lost
        self.kept &= rows

    def _terms(self, derived: dict[str, Covariate]) -> dict[str, Covariate]:
        factors = [factor for effect in self._effects for factor in effect if factor.variable not in (STATE, *derived)]
        levels, clock = {factor.variable for factor in factors if factor.kind == "levels"}, self._followed.clock
        return {
            name: self._baseline()
            if name.casefold() == BASELINE
            else read_covariate(clock.frame, name, clock.options, name in levels)
            for name in dict.fromkeys(factor.variable for factor in factors)
        }

    def _baseline(self) -> Covariate:
        followed = self._followed
        if has_baseline(followed):
            own, rows = np.full(len(followed.group), np.nan), followed.visit == 0
            own[followed.person[rows]] = self._utility[rows]
            return Covariate(own[followed.person])
        if BASELINE in map(plain, followed.clock.frame.columns):
            return read_covariate(followed.clock.frame, BASELINE, followed.clock.options)
        raise DataError(
            f"The first visit is at {followed.schedule.years[0] / followed.unit:.4g}, so no row is a baseline. Count "
            "time from 0 at baseline, or put a column of baseline utilities, such as BASE, in ",
            Setting("terms"),
            ".",
        )

    def fit(self, model: RepeatedModel) -> MarginalFit:
        visit, kept = self._followed.visit, self.kept
        scheduled = kept & (visit != NO_VISIT)
        rows = np.flatnonzero(scheduled if model == "mmrm" else kept)
        covariates, person = {name: it.at(rows) for name, it in self._covariates.items()}, self._followed.person[rows]
        states = covariates[STATE].labels or []
        if len(states) > MOST_STATES:
            raise DataError(Setting("by"), f" makes {len(states):,} states, and the limit is {MOST_STATES}.")
        events = [name for name in covariates if self._is_event(name, covariates[name], person)]
        members = [covariates[STATE].values == at for at in range(len(states))]
        members += [covariates[name].values == 1 for name in events]
        people = np.array([len(np.unique(person[it])) for it in members])
        if people.min() < 2:
            raise FitError(
                f"Only one person has {[*states, *events][people.argmin()]!r}, so its uncertainty is unknown. Merge "
                "it with another, or leave it out."
            )
        terms = TermMatrix(self._effects, covariates)
        fit = fit_repeated(model, self._utility[rows], terms.values, terms.names, person, visit[rows])
        if len(rows) < kept.sum():
            fit.notes.append(f"The MMRM leaves out {kept.sum() - len(rows):,} row(s) from unscheduled visits.")
        contrasts = [terms.mean_with({STATE: at}) for at in range(len(states))]
        contrasts += [terms.mean_with({name: 1}) - terms.mean_with({name: 0}) for name in events]
        observed = pd.Series(self._utility[rows]).groupby(covariates[STATE].values).agg(["mean", "std"])
        # The columns that no state changes, but for the constant.
        held = np.flatnonzero(np.ptp(contrasts[: len(states)], axis=0) == 0)[1:]
        held_at = {terms.names[at]: contrasts[0][at] for at in held}
        counts = people, np.sum(members, axis=1)
        return MarginalFit(fit, rows, states, events, np.array(contrasts), *counts, observed, held_at)

    def _is_event(self, name: str, covariate: Covariate, person: np.ndarray) -> bool:
        """A flag that comes and goes within a person, and whose effect is the same in every state."""
        alone = all(len(effect) == 1 for effect in self._effects if any(it.variable == name for it in effect))
        if not alone or covariate.labels is not None or not np.isin(covariate.values, (0, 1)).all():
            return False
        return bool((pd.Series(covariate.values).groupby(person).nunique() > 1).any())
