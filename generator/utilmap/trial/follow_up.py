"""Who was seen when, who died, and for how long the others are known to have lived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import Groups, groups_in
from utilmap.rows.options import ReadOptions
from utilmap.trial.baseline_dates import clock_of, refuse_absent_baselines, usual_times
from utilmap.trial.design import Design
from utilmap.trial.grouping import Grouping, grouping_of, known_people
from utilmap.trial.progression import Progression, read_progression
from utilmap.trial.schedule import DAY_1, NO_VISIT, Schedule, counted_cycles, find_schedule, visits_of
from utilmap.trial.times import DATE_LIKE_YEARS, EARLIEST_YEARS, LONGEST_YEARS, Clock, latest
from utilmap.trial.vital_status import VitalStatus, followed_until, read_vital_status

# A row from longer before baseline than this does not stand for it.
BASELINE_WINDOW = 0.25
SMALLEST_ARM = 5


@dataclass(frozen=True)
class FollowUp:
    grouping: Grouping
    schedule: Schedule
    # Reads other columns of times or dates, such as that of progression.
    clock: Clock
    # By row. A row is used if it has a utility and a time, and is neither screening nor after death.
    person: np.ndarray
    years: np.ndarray
    used: np.ndarray
    # Its place in the schedule, or NO_VISIT. A used row with no place is an extra point on its person's curve.
    visit: np.ndarray
    # By person; and by person and scheduled visit.
    group: np.ndarray
    attended: np.ndarray
    # By person. `last_seen` is the time of their last row that is used.
    last_seen: np.ndarray
    status: VitalStatus
    progression: Progression

    @property
    def death(self) -> np.ndarray:
        return self.status.death

    @property
    def known_alive(self) -> np.ndarray:
        return self.status.known_alive

    @property
    def unseen_survivors(self) -> np.ndarray:
        """By person: neither dead nor censored, and with no visit at the horizon."""
        seen = self.attended[:, self.schedule.last_needed :].any(axis=1)
        return np.isinf(self.death) & np.isinf(self.known_alive) & ~seen

    @property
    def labels(self) -> list[str]:
        return self.grouping.labels

    @property
    def unit(self) -> float:
        return self.clock.unit


def follow_ups(
    frame: pd.DataFrame, design: Design, options: ReadOptions, utilities: Sequence[np.ndarray]
) -> list[FollowUp]:
    """One for each mapping's utilities, which are by row. All take the schedule and the horizon of the first."""
    header = design.person_header(frame)
    if not header or not design.time:
        raise DataError(
            "Visits need their ", Setting("time"), ", and people's ids: name those with ", Setting("cluster"), "."
        )
    person = known_people(frame, header, options)
    grouping = grouping_of(frame, design.by, options, person)
    group = np.zeros(person.max() + 1, int)
    group[person] = grouping.codes
    named = groups_in(frame, design.visit, options) if design.visit else None
    clock = clock_of(frame, design, options, person)
    years = clock.years(design.time, EARLIEST_YEARS)
    clock = _without_stored_dates(clock, years[np.isfinite(years)])
    if named:
        # A visit with no date, as a missed one often is, was due when the others had it.
        years = np.where(np.isnan(years), usual_times(years, named), years)
    else:
        named = counted_cycles(person, years, clock.unit)

    status = read_vital_status(clock, design, person, years)
    used = _used(utilities[0], person, years, status.death)
    schedule = find_schedule(person[used], years[used], _at(named, used), status.death, clock.unit, design.horizon)
    progression = read_progression(clock, design, person, schedule.years[-1], status.death)

    def placed(utility: np.ndarray, schedule: Schedule) -> FollowUp:
        used, visit = _used(utility, person, years, status.death), np.full(len(frame), NO_VISIT)
        visit[used] = visits_of(schedule, person[used], years[used], _at(named, used))
        used &= (visit != NO_VISIT) | (years > schedule.years[0])
        attended = np.zeros((len(group), len(schedule.years)), bool)
        attended[person[visit != NO_VISIT], visit[visit != NO_VISIT]] = True
        last_seen = latest(person[used], years[used], len(group))
        settled = followed_until(status, schedule, last_seen, attended)
        return FollowUp(
            grouping, schedule, clock, person, years, used, visit, group, attended, last_seen, settled, progression
        )

    base = placed(utilities[0], schedule)
    if clock.from_first_rows:
        alive = np.minimum(base.death, base.known_alive)[:, None] > schedule.years
        refuse_absent_baselines(schedule.years, base.attended, alive, person[base.used], years[base.used])
    if design.horizon is None and (horizon := _reached_by_all(base)) < schedule.horizon:
        base = placed(utilities[0], replace(schedule, horizon=horizon))
    return [base, *(placed(utility, base.schedule) for utility in utilities[1:])]


def _without_stored_dates(clock: Clock, visits: np.ndarray) -> Clock:
    """A date stored as a number, or a code such as 9999, would put a death beyond the horizon unnoticed."""
    if len(visits) and visits.min() > DATE_LIKE_YEARS:
        raise DataError(
            f"Every time in {clock.unit_of!r} is over {DATE_LIKE_YEARS} years. Give time since baseline; or, if these "
            "are dates stored as numbers, write them as 2024-03-01."
        )
    return replace(clock, longest=np.clip(2 * visits.max(initial=0), DATE_LIKE_YEARS, LONGEST_YEARS))


def _at(named: Groups | None, rows: np.ndarray) -> Groups | None:
    return named and Groups(named.codes[rows], named.labels)


def _reached_by_all(followed: FollowUp) -> float:
    """At a data cut few have had the last visits, and by chance an arm may have nobody who has."""
    schedule, group = followed.schedule, followed.group
    if np.isinf(followed.known_alive).all():
        return schedule.horizon
    living = followed.death[:, None] > schedule.years
    came, alive = (pd.DataFrame(it).groupby(group).any() for it in (followed.attended, living))
    # A handful of people with a mistyped arm must not shorten the trial.
    reached = (came | ~alive)[np.bincount(group)[came.index] >= SMALLEST_ARM].all().to_numpy()
    return schedule.years[1:][reached[1:]][-1] if reached[1:].any() else schedule.horizon


def _used(utility: np.ndarray, person: np.ndarray, years: np.ndarray, death: np.ndarray) -> np.ndarray:
    used = np.isfinite(utility) & (years >= -BASELINE_WINDOW)
    # Some trials enter 0 for the dead. That is no answer, and no contradiction.
    used &= ~((years >= death[person]) & (utility == 0))
    if (posthumous := used & (years > death[person] + 1e-9)).any():
        raise DataError(
            f"Data row {posthumous.argmax() + 1} has a utility from after that person's death. Check that ",
            Setting("death"),
            " is in the unit of the visits' times, and blank for those who did not die.",
        )
    rows = np.flatnonzero(used)
    rows = rows[np.lexsort((years[rows], person[rows]))]
    earlier, later = rows[:-1], rows[1:]
    same_person = person[earlier] == person[later]
    repeated = same_person & (years[earlier] == years[later])
    if (differing := repeated & (utility[earlier] != utility[later])).any():
        first, second = earlier[differing][0] + 1, later[differing][0] + 1
        raise DataError(f"Data rows {first} and {second} are one person at one time, and differ. Keep one of them.")
    used[earlier[repeated]] = False
    # Screening gives way to a baseline, which CDISC puts on day 1.
    used[earlier[same_person & (years[earlier] < 0) & (years[later] <= DAY_1)]] = False
    return used


def completion(followed: FollowUp, utility: np.ndarray) -> pd.DataFrame:
    """A row for each group and scheduled visit. `share` is of those alive; `mean` and `se`, of those who answered."""
    schedule, groups = followed.schedule, len(followed.labels)
    people, tables = np.bincount(followed.group, minlength=groups), []
    for visit, (label, years) in enumerate(zip(schedule.labels, schedule.years, strict=True)):
        rows = np.flatnonzero(followed.visit == visit)
        absent = np.ones(len(followed.group), bool)
        absent[followed.person[rows]] = False
        dead = np.bincount(followed.group[absent & (followed.death <= years)], minlength=groups)
        censored = np.bincount(followed.group[absent & (followed.known_alive < years)], minlength=groups)
        answers = pd.Series(utility[rows]).groupby(followed.grouping.codes[rows]).agg(["size", "mean", "sem"])
        answers = answers.reindex(range(groups))
        alive, completed = people - dead - censored, answers["size"].fillna(0).astype(int)
        columns = {"group": followed.labels, "visit": label, "time": round(years / followed.unit, 9), "people": people}
        columns |= {"dead": dead, "censored": censored, "alive": alive, "completed": completed}
        tables.append(
            pd.DataFrame(columns | {"share": completed / alive, "mean": answers["mean"], "se": answers["sem"]})
        )
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
