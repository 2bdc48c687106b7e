"""Each arm's mean QALYs to one horizon, counting everyone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from utilmap.errors import DataError
from utilmap.instruments.value_set import ValueSet
from utilmap.messages import Setting
from utilmap.trial.curves import UtilityCurves
from utilmap.trial.design import Design
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.imputation import Arm, NoDonors, Sensitivity
from utilmap.trial.means import Means

MANY_PROGRESSED = 10


class _Analysed(NamedTuple):
    group: int
    arm: Arm
    # The arm's people among everyone, and each point's row in the data (-1 if it was imputed).
    people: np.ndarray
    rows: np.ndarray


def qaly_means(followed: FollowUp, utility: np.ndarray, design: Design, value_set: ValueSet) -> Means:
    groups = len(followed.labels)
    if not (design.death or design.no_deaths):
        _ask_about_deaths(followed)
    with_utilities = np.unique(followed.grouping.codes[followed.used])
    arms = [_analysed(followed, group, utility, design, value_set) for group in with_utilities]

    def by_group(values: list[float], otherwise: float = np.nan) -> np.ndarray:
        column = np.full(groups, otherwise)
        column[with_utilities] = values
        return column

    shifts = _shifts(followed, design)
    qalys = [it.arm.qalys + shifts[it.group] * it.arm.imputed_years for it in arms]
    shares, influence = _spread_out(followed, arms, qalys, [it.arm.of_mean_qalys() for it in arms])
    n, horizon = by_group([it.arm.people for it in arms], 0), followed.schedule.horizon
    details = {
        "horizon": np.full(groups, round(horizon / followed.unit, 9)),
        "mean_years": by_group([it.arm.years_alive.mean() for it in arms]),
        "deaths": np.bincount(followed.group[followed.death <= horizon], minlength=groups),
        "censored": by_group([it.arm.censored.sum() for it in arms], 0),
        "imputed_visits": by_group([it.arm.missed.sum() for it in arms], 0),
    }
    if followed.status.assumed:
        details["assumed_alive"] = np.bincount(followed.group[followed.unseen_survivors], minlength=groups)
    if followed.status.inferred:
        details["censored_on_leaving"] = details["censored"]
    imputed = details["censored"].any() or details["imputed_visits"].any()
    means = Means(
        grouping=followed.grouping,
        mean=by_group([it.mean() for it in qalys]),
        sd=by_group([it.std(ddof=1) if len(it) > 1 else np.nan for it in qalys]),
        n=n,
        n_unscored=np.bincount(followed.group, minlength=groups) - n,
        people=n,
        freedom=by_group([_freedom(it.arm) for it in arms]),
        used=followed.used,
        person=followed.person,
        shares=shares,
        influence=influence,
        by_row=False,
        sources=("sampling", "imputation") if imputed else ("sampling",),
        details=details,
        notes=_notes(followed, design, details),
    )
    return _adjusted(means, followed, arms, qalys) if design.adjust_baseline else means


def _ask_about_deaths(followed: FollowUp) -> None:
    schedule = followed.schedule
    reached = followed.used & ((followed.visit >= schedule.last_needed) | (followed.years >= schedule.horizon))
    if short := len(followed.group) - len(np.unique(followed.person[reached])):
        raise DataError(
            f"{short:,} of {len(followed.group):,} people have no utility at the horizon, "
            f"{schedule.horizon / followed.unit:.4g}, and the data cannot tell death from dropout. Name the column "
            "that holds the time, date or flag of death with ",
            Setting("death"),
            ", or if nobody died, give ",
            Setting("no_deaths", True),
            ".",
        )


def _analysed(followed: FollowUp, group: int, utility: np.ndarray, design: Design, value_set: ValueSet) -> _Analysed:
    """An arm's points are its used rows, and the visits that its people missed while known to be alive."""
    schedule, people = followed.schedule, np.flatnonzero(followed.group == group)
    rows = np.flatnonzero(followed.used & (followed.grouping.codes == group))
    person, visit = np.searchsorted(people, followed.person[rows]), followed.visit[rows]
    death, known_alive = followed.death[people], followed.known_alive[people]

    # The last column takes the rows that are no scheduled visit.
    seen = np.zeros((len(people), len(schedule.years) + 1), bool)
    seen[person, visit] = True
    seen, times = seen[:, : schedule.last_needed + 1], schedule.years[: schedule.last_needed + 1]
    due = (times < death[:, None]) & (times <= known_alive[:, None])
    due[:, 0] = True
    held = seen.sum(axis=0) > 0
    # A visit that this arm never had is bridged by the line between its neighbours. An end cannot be.
    if not held[0]:
        raise DataError(f"Nobody in group {followed.labels[group]!r} has a utility at baseline, {schedule.labels[0]}.")
    if due[:, -1].any() and not held[-1]:
        raise _too_short(followed, group, times[held][-1])
    missing_person, missing_visit = np.nonzero(due & ~seen & held)

    years = np.append(np.where(visit == 0, times[0], np.maximum(followed.years[rows], times[0])), times[missing_visit])
    person, visit = np.append(person, missing_person), np.append(visit, missing_visit)
    order = np.lexsort((years, person))
    rows = np.append(rows, np.full(len(missing_person), -1))[order]
    # A flagged death came at some time since the last visit. Carrying utility to then is, on average, the line.
    carry = design.carry_to_death and not followed.status.flagged
    curves = UtilityCurves(person[order], years[order], death, design.rate, carry)
    progressed = followed.progression.has_passed(people[curves.person], curves.years)
    observed = np.where(rows < 0, np.nan, utility[rows])
    try:
        arm = Arm(curves, schedule, value_set, visit[order], observed, progressed, known_alive)
    except NoDonors as stop:
        raise _too_short(followed, group, stop.args[0]) from None
    if not (arm.fall or design.shift):
        _refuse_unseen_progression(followed.labels[group], len(np.unique(curves.person[progressed & arm.missed])))
    return _Analysed(group, arm, people, rows)


def _refuse_unseen_progression(label: str, people: int) -> None:
    if people >= MANY_PROGRESSED:
        raise DataError(
            f"In group {label!r}, {people:,} people miss visits after progression, and too few answer after it to show "
            "how utility falls. Imputing them as if they had not progressed would overstate QALYs. Say how much lower "
            "a missed visit is, from another source, as in ",
            Setting("shift", -0.1),
            ".",
        )


def _too_short(followed: FollowUp, group: int, years: float) -> DataError:
    return DataError(
        f"Nobody in group {followed.labels[group]!r} is followed beyond {years / followed.unit:.4g}, so its QALYs to "
        f"{followed.schedule.horizon / followed.unit:.4g} are unknown. Give an earlier ",
        Setting("horizon"),
        ", or leave the group out with ",
        Setting("where"),
        ".",
    )


def _shifts(followed: FollowUp, design: Design) -> np.ndarray:
    shifts = np.full(len(followed.labels), design.shift.get("", 0.0))
    for name, amount in design.shift.items():
        if name:
            shifts[followed.grouping.place_of(name)] = amount
    return shifts


def _freedom(arm: Arm) -> float:
    """One less than the people, in proportion to the years that were observed rather than imputed."""
    if arm.people < 2:
        return np.nan
    imputed = arm.imputed_years.sum() / arm.years_alive.sum() if arm.years_alive.any() else 0
    return max((arm.people - 1) * (1 - imputed), 1)


def _spread_out(
    followed: FollowUp, arms: list[_Analysed], values: list[np.ndarray], sensitivities: list[Sensitivity]
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The shares and influences, as `Means` has them, of each arm's mean of these values."""
    by_row, by_person = np.zeros(len(followed.person)), np.zeros(len(followed.group))
    for analysed, own, sensitivity in zip(arms, values, sensitivities, strict=True):
        observed = analysed.rows >= 0
        by_row[analysed.rows[observed]] = sensitivity.weights[observed]
        by_person[analysed.people] = (own - own.mean()) / len(own) + sensitivity.influence
    groups = len(followed.labels)
    return (
        sparse.csr_array((by_row, (followed.grouping.codes, np.arange(len(by_row)))), (groups, len(by_row))),
        sparse.csr_array((by_person, (followed.group, np.arange(len(by_person)))), (groups, len(by_person))),
    )


def _adjusted(means: Means, followed: FollowUp, arms: list[_Analysed], qalys: list[np.ndarray]) -> Means:
    """Analysis of covariance: each arm's mean had its people started at the whole trial's mean utility."""
    baselines = [it.arm.baseline for it in arms]
    shares, influence = _spread_out(followed, arms, baselines, [it.arm.of_mean_baseline() for it in arms])
    start, outcome, arm_starts = np.zeros(len(followed.group)), np.zeros(len(followed.group)), np.zeros(len(means.n))
    for analysed, baseline, own in zip(arms, baselines, qalys, strict=True):
        arm_starts[analysed.group] = baseline.mean()
        start[analysed.people], outcome[analysed.people] = baseline - baseline.mean(), own - own.mean()
    if (squares := start @ start) < 1e-12:
        return replace(
            means, notes=(*means.notes, "Baseline utility does not vary within arms, so nothing is adjusted.")
        )
    slope = start @ outcome / squares
    # Takes the arms' means to their distances from the trial's mean.
    centring = sparse.csr_array(np.eye(len(means.n)) - means.n / means.n.sum())
    imbalance = centring @ arm_starts
    of_slope = sparse.csr_array(np.outer(imbalance, start * (outcome - slope * start) / squares))
    return replace(
        means,
        mean=means.mean - slope * imbalance,
        shares=means.shares - slope * centring @ shares,
        influence=means.influence - slope * centring @ influence - of_slope,
        notes=(
            *means.notes,
            f"Means are adjusted to the mean baseline utility, {means.n @ arm_starts / means.n.sum():.3f}.",
        ),
    )


def on_survival(followed: FollowUp) -> list[str]:
    """A sentence, if survival to the horizon rests on something that the file does not say."""
    if followed.status.inferred:
        return [
            "No column says for how long survivors were followed, and too few deaths are recorded among those who "
            f"left, as at a data cut. So all {np.isfinite(followed.known_alive).sum():,} are censored when they "
            "stop attending, even if a later death is recorded. Saying when follow-up ended would give surer QALYs."
        ]
    unseen = np.count_nonzero(followed.unseen_survivors)
    if followed.status.recorded_in or not unseen:
        return []
    return [
        f"{unseen:,} people have neither a death nor a visit at the horizon, and are taken to be alive then. If "
        "follow-up for death ended earlier, as at a data cut, the QALYs are too high."
    ]


def _notes(followed: FollowUp, design: Design, details: dict[str, np.ndarray]) -> tuple[str, ...]:
    schedule, unit = followed.schedule, design.time_unit or "days"
    first, horizon = schedule.years[0] / followed.unit, schedule.horizon / followed.unit
    notes = [
        f"The figures are QALYs from {first:.4g} to {horizon:.4g} {unit}, discounted at {design.rate:.1%} a year.",
        f"The scheduled visits are taken to be {', '.join(schedule.labels)}.",
    ]
    if design.horizon is None and schedule.horizon < schedule.years[-1]:
        notes.append("The horizon is the last of them that every group reached.")
    if followed.clock.origin_is:
        notes.append(f"Dates count from {followed.clock.origin_is}.")
    if followed.status.flagged:
        notes.append(
            f"Utility falls in a straight line to 0 at the visit where a death is first flagged "
            f"({details['deaths'].sum():,} people). They died some time before it, so times of death would give "
            "somewhat lower QALYs."
        )
    elif design.death:
        path = "stays at its last value until then" if design.carry_to_death else "falls to it in a straight line"
        notes.append(f"Utility is 0 after death ({details['deaths'].sum():,} people), and {path}.")
    if (censored := details["censored"].sum()) and not followed.status.inferred:
        notes.append(
            f"Vital status ends {followed.status.ends}. That is before the horizon for {censored:,} people, whose "
            "later QALYs are predicted from others'."
        )
    elif design.death:
        notes += on_survival(followed)
    if missed := details["imputed_visits"].sum():
        notes.append(f"{missed:,} visit(s) missed while alive are imputed from the person's other visits and arm.")
    if missed and design.progression:
        notes.append(f"Those after the time in {design.progression} take the arm's fall in utility on progression.")
    notes += [
        f"Imputed utilities are shifted by {by:g} in {name or 'every group'}." for name, by in design.shift.items()
    ]
    return tuple(notes)
