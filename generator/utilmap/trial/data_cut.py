"""Where no column says for how long survivors were followed."""

from dataclasses import replace

import numpy as np

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.trial.design import Design
from utilmap.trial.follow_up import FollowUp

# Unrecorded deaths that could take fewer years than this from the mean life are no reason to stop.
NEGLIGIBLE_YEARS = 0.005


def refuse_unknown_survival(followed: FollowUp, design: Design) -> None:
    """Dropouts whose deaths would be recorded look just like people who were lost, or who met a data cut."""
    if not design.death or design.all_followed or followed.status.recorded_in:
        return
    left, status = _left(followed) & np.isinf(followed.death), followed.status
    end = np.minimum(np.minimum(followed.death, followed.known_alive), followed.schedule.horizon)
    unseen = left * np.maximum(end - np.fmax(status.recorded_alive, followed.last_seen), 0)
    # What the mean life would lose if they died at the trial's own rate.
    rate = np.count_nonzero(followed.death <= end) / end.sum()
    if rate * np.mean(unseen**2) / 2 > NEGLIGIBLE_YEARS:
        raise DataError(
            f"{np.count_nonzero(unseen):,} of {len(unseen):,} people stop answering before the horizon with no "
            "recorded death. If they were lost, or the data were cut, counting them as alive would overstate QALYs. "
            "Name the column of when each was last known to be alive with ",
            Setting("last_alive"),
            ". If their deaths would have been recorded, give ",
            Setting("all_followed", True),
            ". If not, or if you do not know, give ",
            Setting("censor_leavers", True),
            ".",
        )


def censored_on_leaving(followed: FollowUp) -> FollowUp:
    """Later deaths are set aside too: counting them without the survivors beside them would understate QALYs."""
    years, last = followed.schedule.years, _last_visits(followed)
    due = years[np.minimum(last + 1, len(years) - 1)]
    # A dropout is followed until just before the visit that they miss, and someone who is cut only half as far.
    into_gap = 0.999 - _share_cut(followed) / 2
    end = np.maximum(years[last] + into_gap * (due - years[last]), followed.last_seen)
    left = _left(followed) & (end < np.minimum(followed.known_alive, followed.schedule.horizon))
    ends = "when a person stops attending, even if a later death is recorded"
    return replace(followed, status=followed.status.censored(left, end, ends))


def _last_visits(followed: FollowUp) -> np.ndarray:
    """By person: the last scheduled visit that they attended, or that one of their rows comes after."""
    years = followed.schedule.years
    passed = np.searchsorted(years, followed.last_seen, "right") - 1
    return np.maximum(np.where(followed.attended, np.arange(len(years)), 0).max(axis=1), passed)


def _left(followed: FollowUp) -> np.ndarray:
    """By person: whether they were alive when their next visit was due, and never came again."""
    last, needed = _last_visits(followed), followed.schedule.last_needed
    return (last < needed) & (followed.death > followed.schedule.years[np.minimum(last + 1, needed)])


def _share_cut(followed: FollowUp) -> float:
    """Of the leavers. Dropout is fairly steady, by the visit or by the year, while a cut takes nobody at first."""
    needed, last = followed.schedule.last_needed, _last_visits(followed)
    due, gaps = followed.schedule.years[1 : needed + 1], np.diff(followed.schedule.years[: needed + 1])
    expected = np.array([np.count_nonzero((last >= at) & (followed.death > time)) for at, time in enumerate(due)])
    left, early = last[_left(followed)], max(needed // 3, 1)
    if np.count_nonzero(expected) < 2 or not len(left):
        return 0
    steady = max(np.mean(left < early) * it.sum() / it[:early].sum() for it in (expected, expected * gaps))
    return max(1 - steady, 0)
