"""Who died and when, and for how long the others are known to have lived."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import numbers_in
from utilmap.tables.cells import parse_codes
from utilmap.trial.design import Design
from utilmap.trial.schedule import DAY_1, Schedule
from utilmap.trial.times import Clock, cells_in, headers_like, latest, one_a_person

_FLAG_WORDS = dict.fromkeys(("y", "yes", "true", "dead", "died", "1"), 1.0)
_FLAG_WORDS |= dict.fromkeys(("n", "no", "false", "alive", "0"), 0.0)
# A file's last date is a data cut if this many people entered too late to reach the horizon by then.
LATE_ENTRANTS = 5


@dataclass(frozen=True)
class VitalStatus:
    """By person, in years."""

    # Infinite if there is none.
    death: np.ndarray
    # The latest time at which the file says that the person was alive, or NaN; and the column that says so.
    recorded_alive: np.ndarray
    recorded_in: str | None
    # When vital status ends; infinite unless that is before the horizon.
    known_alive: np.ndarray
    # Deaths came as flags, so their times are those of the visits at which they were known.
    flagged: bool = False
    # Nothing says for how long those with no death were followed, so they are taken to live to the horizon.
    assumed: bool = False
    # What ends it, to complete "Vital status ends".
    ends: str = ""
    # That end was inferred from too few deaths among those who left.
    inferred: bool = False

    def censored(self, people: np.ndarray, at: np.ndarray, ends: str) -> Self:
        """With those people's vital status ended at those times, whatever is recorded afterwards."""
        death, known_alive = np.where(people, np.inf, self.death), np.where(people, at, self.known_alive)
        return replace(self, death=death, known_alive=known_alive, assumed=False, ends=ends)


def read_vital_status(clock: Clock, design: Design, person: np.ndarray, years: np.ndarray) -> VitalStatus:
    """As the columns give it. `followed_until` then sets it beside the visits."""
    never = np.full(person.max() + 1, np.inf)
    status = VitalStatus(never, np.full(len(never), np.nan), None, never)
    if not design.death:
        return status
    if not design.death_censored and (flags := _flags(clock, design.death, years)) is not None:
        death, alive = _flagged_deaths(flags, design.death, person, years)
        status = replace(status, death=death, recorded_alive=alive, flagged=True)
    else:
        times, censored = clock.event_times(design.death, person, design.death_censored, "death_censored")
        if design.death_censored:
            status = _recorded(status, np.where(censored, times, np.nan), design.death)
        elif not design.all_followed:
            clock.refuse_hidden_censoring(design.death, times, person, "death_censored")
        status = replace(status, death=np.where(censored | np.isnan(times), np.inf, times))
    if design.all_followed or design.death_censored:
        return status
    unasked = [] if design.censor_leavers else headers_like(clock.frame, "lstalvdy", "lstalvdt")
    if header := design.last_alive or next(iter(unasked), None):
        return _recorded(status, one_a_person(clock.years(header), person, header), header)
    if clock.origin is None:
        return replace(status, assumed=True)
    # Nobody can be known to have lived beyond the last date of any visit or death.
    last_date = np.nanmax(clock.origin + np.fmax(years, np.nan_to_num(status.death, posinf=0)[person]))
    until_then = latest(person, np.nan_to_num(last_date - clock.origin, nan=np.inf), len(never))
    return replace(status, known_alive=until_then, assumed=True, ends="at the file's last date")


def _recorded(status: VitalStatus, alive: np.ndarray, header: str) -> VitalStatus:
    return replace(status, recorded_alive=alive, recorded_in=header, ends=f"at the time in {header}")


def followed_until(status: VitalStatus, schedule: Schedule, last_seen: np.ndarray, attended: np.ndarray) -> VitalStatus:
    """With `known_alive` settled. `attended` is by person and scheduled visit."""
    known_alive, recorded = status.known_alive.copy(), np.fmax(status.recorded_alive, last_seen)
    if status.recorded_in:
        known_alive = recorded
    elif status.flagged and status.assumed and not _followed_after_leaving(schedule, recorded, status):
        # Counting the few deaths flagged after leaving, without the survivors beside them, would understate QALYs.
        stopped = np.isinf(status.death) & ~attended[:, schedule.last_needed :].any(axis=1)
        set_aside = _died_away(schedule, recorded, status.death) & (stopped.sum() >= LATE_ENTRANTS)
        known_alive, status = recorded, status.censored(set_aside, recorded, "with a person's last flag")
    last = schedule.last_needed
    known_alive[np.isfinite(status.death) | (known_alive >= schedule.horizon - schedule.leeway(last))] = np.inf
    known_alive[attended[:, last:].any(axis=1)] = np.inf
    if status.assumed and np.isfinite(known_alive).sum() < LATE_ENTRANTS:
        known_alive[:] = np.inf
    return replace(status, known_alive=known_alive, assumed=status.assumed and not np.isfinite(known_alive).any())


def _flags(clock: Clock, header: str, years: np.ndarray) -> np.ndarray | None:
    """By row: 1, 0 or NaN. None if the column is of times."""
    flags = parse_codes(cells_in(clock.frame, header), ".", _FLAG_WORDS, or_numbers=False)
    flags[np.isnan(numbers_in(clock.frame, header, clock.options, lambda code: code in (0, 1)))] = np.nan
    # Only 1 and blank, with a 1 beside a baseline, is death at time 1.
    at_time_1 = not (flags == 0).any() and clock.unit == 1 and (years[flags == 1] < 1).any()
    return None if np.isinf(flags).any() or at_time_1 or np.isnan(flags).all() else flags


def _flagged_deaths(
    flags: np.ndarray, header: str, person: np.ndarray, years: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By person: the time of death, and the last time that a flag says alive."""
    death, dead, alive = np.full(person.max() + 1, np.inf), flags == 1, flags == 0
    # CDISC's baseline is on day 1.
    if (untimed := dead & (~np.isin(person, person[dead & (years > 0)]) | (years <= DAY_1))).any():
        found = f"{header!r} says in data row {untimed.argmax() + 1} that the person died, but not when. "
        raise DataError(
            found, Setting("death"), " takes a time, a date, or a flag from the visit at which it was known."
        )
    np.fmin.at(death, person[dead], years[dead])
    if (revived := alive & (years > death[person])).any():
        raise DataError(
            f"{header!r} says that the person in data row {revived.argmax() + 1} is alive, after their death."
        )
    return death, latest(person[alive], years[alive], len(death))


def _died_away(schedule: Schedule, last_row: np.ndarray, death: np.ndarray) -> np.ndarray:
    return np.isfinite(death) & (schedule.nearest(death) > schedule.nearest(last_row) + 1)


def _followed_after_leaving(schedule: Schedule, last_row: np.ndarray, status: VitalStatus) -> bool:
    """Whether deaths go on being flagged after people's rows stop, at much the rate of those still attending.

    If so, someone whose rows stop with no death is alive. If not, their vital status ended with their rows.
    """
    following = np.append(schedule.years, np.inf)[schedule.nearest(last_row) + 1]
    # No death can be flagged after a data cut.
    death = status.death
    end = np.minimum(np.minimum(death, status.known_alive), schedule.years[-1])
    died, died_away = np.isfinite(death), _died_away(schedule, last_row, death)
    years_away = np.where(died & ~died_away, 0, np.maximum(end - following, 0)).sum()
    attending_rate = (died & ~died_away).sum() / (end.sum() - years_away)
    return bool(died_away.sum() >= max(3, 0.6 * attending_rate * years_away))
