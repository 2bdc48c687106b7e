"""When each person's disease progressed."""

from typing import NamedTuple

import numpy as np

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import numbers_in
from utilmap.trial.design import Design
from utilmap.trial.schedule import DAY
from utilmap.trial.times import Clock

_ENOUGH_TIMES, _ENOUGH_DEATHS = 20, 5


class Progression(NamedTuple):
    # By person: the time in years, or NaN; and whether that is only when follow-up for it ended.
    years: np.ndarray
    censored: np.ndarray

    def since(self, person: np.ndarray, years: np.ndarray) -> np.ndarray:
        """0 on the day itself, when a questionnaire is often due, though a time in months was rounded."""
        years = years - self.years[person]
        return np.where(abs(years) < DAY / 2, 0, years)

    def has_passed(self, person: np.ndarray, years: np.ndarray) -> np.ndarray:
        return (self.since(person, years) >= 0) & ~self.censored[person]


def read_progression(
    clock: Clock, design: Design, person: np.ndarray, last_visit: float, death: np.ndarray
) -> Progression:
    if not (header := design.progression):
        return Progression(np.full(person.max() + 1, np.nan), np.zeros(person.max() + 1, bool))
    numbers = numbers_in(clock.frame, header, clock.options)
    if set(numbers[~np.isnan(numbers)]) == {0, 1}:
        raise DataError(f"{header!r} is a flag and not a time. For health states, give ", Setting("by", header), ".")
    times, censored = clock.event_times(header, person, design.progression_censored, "progression_censored")
    known = times[np.isfinite(times)]
    if len(known) >= _ENOUGH_TIMES and known.max() < last_visit / 4:
        raise DataError(
            f"Every time in {header!r} is in the first quarter of the trial, so it cannot be in the visits' ",
            Setting("time_unit"),
            ". Put every time in one unit.",
        )
    events = np.isfinite(times) & ~censored
    if events.sum() >= _ENOUGH_DEATHS and (abs(times - death)[events] < 2 * DAY).all():
        raise DataError(
            f"Every event in {header!r} is that person's death, so it is overall survival. Choose the times of ",
            Setting("progression"),
            ", such as ADTTE's rows for PFS.",
        )
    if not design.progression_censored:
        clock.refuse_hidden_censoring(header, times, person, "progression_censored")
    return Progression(times, censored)
