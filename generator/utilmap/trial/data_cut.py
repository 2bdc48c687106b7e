"""Where no column says for how long survivors were followed: what the visits and deaths themselves show."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.instruments.value_set import ValueSet
from utilmap.messages import Setting
from utilmap.trial.design import Design
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.qalys import qaly_means
from utilmap.trial.vital_status import LATE_ENTRANTS

# Unrecorded deaths that could take fewer years than this from the mean life are no reason to stop.
NEGLIGIBLE_YEARS = 0.005
# In standard errors.
SUSPECT, PLAIN, CERTAIN = 1, 2.5, 3.5


def deaths_go_unrecorded(followed: FollowUp, utility: np.ndarray, design: Design, value_set: ValueSet) -> bool:
    """Whether leavers are to be censored. A plain data cut stops the run, since its user has a better column.

    This is Hausman's test. QALYs with leavers censored are right whether or not their deaths are recorded, if they
    left at random. QALYs with the deaths as recorded are surer, but higher if some are missing.
    """
    status = followed.status
    if not design.death or design.all_followed or status.recorded_in or followed.unseen_survivors.sum() < LATE_ENTRANTS:
        return False
    # Dates show a cut by themselves.
    rise = _rise_in_leaving(followed).score if followed.clock.origin is None else 0
    if followed.clock.origin is None and _years_at_stake(followed) > NEGLIGIBLE_YEARS:
        _refuse_a_plain_cut(followed, rise)
    if status.flagged:
        return False
    plain = replace(design, shift=0, adjust_baseline=False)
    recorded = qaly_means(followed, utility, plain, value_set)
    try:
        censored = qaly_means(censored_on_leaving(followed), utility, plain, value_set)
    except DataError:
        return False
    shares = recorded.n / recorded.n.sum()
    excess = np.nansum(shares * (recorded.mean - censored.mean))
    error = np.linalg.norm(shares @ (recorded.influence - censored.influence))
    # The more that leaving looks like a cut, the less proof is asked of the deaths.
    return bool(excess > max(SUSPECT, PLAIN - rise) * error and excess > NEGLIGIBLE_YEARS)


def censored_on_leaving(followed: FollowUp, *, inferred: bool = True) -> FollowUp:
    """Later deaths are set aside too: counting them without the survivors beside them would understate QALYs."""
    years, last = followed.schedule.years, _last_visits(followed)
    due = years[np.minimum(last + 1, len(years) - 1)]
    # A dropout is followed until just before the visit that they miss, and someone who is cut only half as far.
    into_gap = 0.999 - _rise_in_leaving(followed).share / 2
    end = np.maximum(years[last] + into_gap * (due - years[last]), followed.last_seen)
    left = _left(followed) & (end < np.minimum(followed.known_alive, followed.schedule.horizon))
    status = followed.status.censored(left, end, "when a person stops attending, whatever is recorded later")
    return replace(followed, status=replace(status, inferred=inferred))


def _last_visits(followed: FollowUp) -> np.ndarray:
    """By person: the last scheduled visit that they attended, or that one of their rows comes after."""
    years = followed.schedule.years
    passed = np.searchsorted(years, followed.last_seen, "right") - 1
    return np.maximum(np.where(followed.attended, np.arange(len(years)), 0).max(axis=1), passed)


def _left(followed: FollowUp) -> np.ndarray:
    """By person: whether they were alive when their next visit was due, and never came again."""
    last, needed = _last_visits(followed), followed.schedule.last_needed
    return (last < needed) & (followed.death > followed.schedule.years[np.minimum(last + 1, needed)])


class _Rise(NamedTuple):
    # In standard errors, how much later people leave than at a steady rate; and the share who exceed the early rate.
    score: float
    share: float


def _rise_in_leaving(followed: FollowUp) -> _Rise:
    """Dropout is fairly steady, by the visit or by the year. A cut takes nobody at first, and then ever more."""
    needed, last = followed.schedule.last_needed, _last_visits(followed)
    due, gaps = followed.schedule.years[1 : needed + 1], np.diff(followed.schedule.years[: needed + 1])
    expected = np.array([np.count_nonzero((last >= at) & (followed.death > time)) for at, time in enumerate(due)])
    left, early, rises = last[_left(followed)], max(needed // 3, 1), []
    if np.count_nonzero(expected) < 2 or not len(left):
        return _Rise(0, 0)
    for weights in (expected, expected * gaps):
        usual = np.average(due, weights=weights)
        error = np.sqrt(np.average((due - usual) ** 2, weights=weights) / len(left))
        steady = np.mean(left < early) * weights.sum() / weights[:early].sum()
        rises.append(_Rise((due[left].mean() - usual) / error, max(1 - steady, 0)))
    return min(rises)


def _years_at_stake(followed: FollowUp) -> float:
    """What the mean life would lose if those who are not seen at the horizon died at the trial's own rate."""
    horizon = followed.schedule.horizon
    rate = np.count_nonzero(followed.death <= horizon) / np.minimum(followed.death, horizon).sum()
    unseen = np.maximum(horizon - followed.last_seen, 0) * followed.unseen_survivors
    return float(rate * np.mean(unseen**2) / 2)


def _follows_entry(followed: FollowUp) -> bool:
    """Whether, within arms, survivors who come later in the file stop sooner, as they do if ids follow enrolment."""
    people = pd.DataFrame({"place": np.arange(len(followed.group)), "last": _last_visits(followed)})
    # Those with no questionnaire were added at the end of the file.
    alive = np.isinf(followed.death) & followed.attended.any(axis=1)
    ranks = people[alive].groupby(followed.group[alive]).rank()
    place, last = (ranks - ranks.groupby(followed.group[alive]).transform("mean")).to_numpy().T
    # With only two lengths of follow-up, the file may just list its dropouts last.
    if people["last"][alive].nunique() < 3 or not last.any():
        return False
    return bool(-np.corrcoef(place, last)[0, 1] > max(0.3, CERTAIN / np.sqrt(alive.sum())))


def _refuse_a_plain_cut(followed: FollowUp, rise: float) -> None:
    unseen, survivors = followed.unseen_survivors.sum(), np.isinf(followed.death).sum()
    if _follows_entry(followed):
        sign = "those who come later in the file stop sooner"
    elif rise > PLAIN and unseen > 0.75 * survivors:
        sign = "they stop at a rate that rises with time"
    else:
        return
    raise DataError(
        f"Of {survivors:,} people with no recorded death, {unseen:,} have no visit at the horizon, and {sign}. That "
        "is the mark of a data cut, and counting them as alive would overstate QALYs. Name the column of when each "
        "survivor was last known to be alive with ",
        Setting("last_alive"),
        ". If everyone was followed for death to the horizon, give ",
        Setting("all_followed", True),
        ". If you have neither, give ",
        Setting("censor_leavers", True),
        ".",
    )
