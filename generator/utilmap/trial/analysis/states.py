"""Which state each row is in: from the user's columns, from a time of progression, or by time to death."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import groups_in
from utilmap.tables.names import plain
from utilmap.trial.analysis.plan import StatesPlan, TrialPlan
from utilmap.trial.analysis.terms import Covariate
from utilmap.trial.follow_up import FollowUp

PROGRESSION, TIME_TO_DEATH = "progression", "time_to_death"
# About one month, six months and a year, in the file's own unit.
USUAL_BANDS: dict[str, list[float]] = {
    "days": [30, 180, 360],
    "weeks": [4, 26, 52],
    "months": [1, 6, 12],
    "years": [0.1, 0.5, 1],
}
_DECIMALS = 9


@dataclass(frozen=True)
class States:
    # What the labels are values of, where they would not say so themselves.
    subject: str
    definition: str
    # NaN where a row's state is not known, and why that may be.
    covariate: Covariate
    why_unknown: str
    # The states that a reader would expect, whether or not any row is in them.
    always: Sequence[str] = ()


def dividers(states: StatesPlan) -> list[str]:
    """The entries of `by`, with the derived ones under their own names."""
    derived = {plain(TIME_TO_DEATH): TIME_TO_DEATH}
    if states.progression:
        derived |= dict.fromkeys([PROGRESSION, "progressed", plain(states.progression)], PROGRESSION)
    names = [derived.get(plain(name), name) for name in states.by]
    return list(dict.fromkeys([PROGRESSION, *names] if states.progression and PROGRESSION not in names else names))


def states_of(names: list[str], plan: TrialPlan, followed: FollowUp) -> States:
    """Each combination of the named things that occurs is a state."""
    assert plan.states
    if not names:
        everyone = Covariate(np.zeros(len(followed.person)), ["all"])
        return States("", "There is one state, which takes in every row.", everyone, "")
    parts = []
    for name in names:
        if name == TIME_TO_DEATH:
            parts.append(_by_time_to_death(plan, followed))
        elif name == PROGRESSION and plan.states.progression:
            parts.append(_by_progression(plan.states, followed))
        else:
            covariate = Covariate.of(groups_in(followed.clock.frame, name, plan.reading))
            parts.append(States(name, f"States follow the column {name}.", covariate, f"{name} is blank"))
    if len(parts) == 1:
        return parts[0]
    places = np.column_stack([part.covariate.values for part in parts])
    known, values = np.isfinite(places).all(axis=1), np.full(len(places), np.nan)
    combinations, values[known] = np.unique(places[known].astype(int), axis=0, return_inverse=True)
    labels = [" / ".join(part.covariate.label(at) for part, at in zip(parts, row, strict=True)) for row in combinations]
    subject = " / ".join(names) if any(part.subject for part in parts) else ""
    definition = " ".join([*(part.definition for part in parts), "Each combination is a state."])
    return States(subject, definition, Covariate(values, labels), ", or ".join(part.why_unknown for part in parts))


def _by_progression(states: StatesPlan, followed: FollowUp) -> States:
    progression, person = followed.progression, followed.person
    unknown = progression.censored[person] & (progression.since(person, followed.years) > 0)
    progressed = np.where(unknown, np.nan, progression.has_passed(person, followed.years))
    definition = f"A row is progressed from the time in {states.progression} on, and progression-free before it."
    if flag := states.progression_censored:
        definition += f" Where {flag} marks that time as censored, later rows have no known state."
    labels = ["progression-free", "progressed"]
    return States("", definition, Covariate(progressed, labels), "follow-up for progression had ended", labels)


def _by_time_to_death(plan: TrialPlan, followed: FollowUp) -> States:
    if not plan.death or followed.status.flagged:
        raise DataError("Bands of time to death need the time or date of each death, in ", Setting("death"), ".")
    given, unit = plan.states.death_bands if plan.states else None, plan.time_unit
    cuts = given or USUAL_BANDS[unit]
    # A blank in the column of deaths does not say for how long it was known to be true.
    alive_until, header = np.fmax(followed.status.recorded_alive, followed.last_seen), followed.status.recorded_in
    proof = f"{header} or a later questionnaire" if header else "a later questionnaire"
    died = np.isfinite(followed.death)
    left = (np.where(died, followed.death, alive_until)[followed.person] - followed.years) / followed.unit
    # The furthest from death comes first.
    bands = len(cuts) - np.searchsorted(cuts, np.round(left, _DECIMALS), "right")
    values = np.where(died[followed.person] | (bands == 0), bands, np.nan)
    worded = {cut: f"{cut:g} {unit.removesuffix('s') if cut == 1 else unit}" for cut in cuts}
    middle = [f"{low:g} to under {worded[high]}" for low, high in pairwise(cuts)]
    labels = [f"{worded[cuts[-1]]} or more", *reversed(middle), f"under {worded[cuts[0]]}"]
    definition = (
        f"Rows are banded by the time from the questionnaire to death. A survivor's row counts only where {proof} "
        f"proves that they lived {labels[0]} after it."
    )
    return States("", definition, Covariate(values, labels), "follow-up is too short to prove the band", labels)
