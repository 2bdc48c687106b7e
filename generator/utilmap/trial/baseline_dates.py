"""The date from which each person's dates count."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import BLANK_LABEL, Groups, groups_in
from utilmap.rows.options import ReadOptions
from utilmap.tables.cells import parse_cell
from utilmap.trial.design import Design
from utilmap.trial.schedule import DAY, MONTH, off_schedule
from utilmap.trial.times import EARLIEST_YEARS, Clock, counts_from_day_1, dates_in, headers_like, latest, one_a_person

# The surest first.
_VISIT_HEADERS = "avisit", "visit", "avisitn", "visitnum"
_START_HEADERS = "randdt", "trtsdt"
_LONGEST_SCREENING = 35 * DAY


def clock_of(frame: pd.DataFrame, design: Design, options: ReadOptions, person: np.ndarray) -> Clock:
    time = str(design.time)
    dates = dates_in(frame, time, options)
    unit = DAY if dates is not None and not design.time_unit else design.years_per_unit
    clock = Clock(frame, options, unit, time, like=design.start if dates is None else time, dated=dates is not None)
    if design.start:
        return replace(clock, origin=_start_dates(clock, design.start, person), origin_is=design.start)
    # CDISC's columns of dates serve unasked, if they can be read and everyone has one.
    if dates is None and (header := next(iter(headers_like(frame, "adt")), None)):
        with suppress(DataError):
            return replace(
                clock,
                origin=_dates_at_time_0(clock, header, person),
                origin_is=f"time 0 of {time}, as {header} dates it",
            )
    for header in headers_like(frame, *_START_HEADERS):
        with suppress(DataError):
            return replace(clock, origin=_start_dates(clock, header, person), origin_is=header)
    if dates is None:
        return clock
    if visit := design.visit or next(iter(headers_like(frame, *_VISIT_HEADERS)), None):
        origin = _baseline_dates(dates, person, groups_in(frame, visit, options))
        return replace(clock, origin=origin, origin_is=f"each person's baseline, as {visit} shows it")
    return replace(clock, origin=_first(dates, person), origin_is="each person's first row", from_first_rows=True)


def _start_dates(clock: Clock, header: str, person: np.ndarray) -> np.ndarray:
    """The dates of time 0, which is the day before if the visits' days count from 1."""
    dates = dates_in(clock.frame, header, clock.options, clock.unit_of)
    if dates is None or np.isnan(starts := one_a_person(dates, person, header)).any():
        raise DataError(f"{header!r} must hold a date for every person, such as that of randomisation.")
    return starts[person] - (DAY if counts_from_day_1(clock.unit_of) else 0)


def _dates_at_time_0(clock: Clock, header: str, person: np.ndarray) -> np.ndarray:
    """From the visits' dates and times."""
    dates = dates_in(clock.frame, header, clock.options)
    years = clock.years(clock.unit_of, EARLIEST_YEARS)
    by_row = np.nan if dates is None else dates - years
    origin = pd.Series(by_row, range(len(person))).groupby(person).transform("median").to_numpy()
    # A joined ADTTE has an ADT too, which is one date a person.
    if np.isnan(origin[np.isfinite(years)]).any() or np.mean(abs(by_row - origin) > MONTH) > 0.05:
        raise DataError(f"{header!r} does not date everyone's visits.")
    # Someone who returned no questionnaire has no visit to date.
    for start in headers_like(clock.frame, *_START_HEADERS) if np.isnan(origin).any() else ():
        with suppress(DataError):
            return np.where(np.isnan(origin), _start_dates(clock, start, person), origin)
    return origin


def usual_times(years: np.ndarray, named: Groups) -> np.ndarray:
    """For each row, the median time of its visit; NaN if it names none."""
    usual = pd.Series(years).groupby(named.codes).transform("median").to_numpy()
    return np.where(np.array(named.labels)[named.codes] == BLANK_LABEL, np.nan, usual)


def _first(dates: np.ndarray, person: np.ndarray) -> np.ndarray:
    return pd.Series(dates).groupby(person).transform("min").to_numpy()


def _baseline_dates(dates: np.ndarray, person: np.ndarray, named: Groups) -> np.ndarray:
    screening = np.array(["screen" in it.casefold() or parse_cell(it) < 0 for it in named.labels])[named.codes]
    # Where screening is the only assessment before treatment, it is the baseline.
    since_first = usual_times(dates - _first(dates, person), named)
    in_trial = np.where(screening & (since_first[~screening] <= _LONGEST_SCREENING).any(), np.nan, dates)
    first = _first(in_trial, person)
    # Someone whose first visit was not the baseline had been in the trial for as long as that visit usually takes.
    usual, opening = np.nan_to_num(usual_times(in_trial - first, named)), in_trial == first
    origin = first - latest(person[opening], usual[opening], person.max() + 1)[person]
    return np.where(np.isnan(origin), _first(dates, person), origin)


def refuse_absent_baselines(
    visits: np.ndarray, attended: np.ndarray, followed: np.ndarray, person: np.ndarray, years: np.ndarray
) -> None:
    """Counted from their first row, someone with no baseline has every visit early by the schedule's first gap.

    `visits` are the scheduled times. `attended`, and `followed` (known to be alive), are by person and visit.
    """
    reached = latest(person, years, len(attended))[:, None] >= visits
    # Such people make thin visits of their own.
    planned = attended.sum(axis=0) >= (attended | reached).sum(axis=0) / 2
    visits, attended, followed = visits[planned], attended[:, planned], followed[:, planned]
    if len(visits) < 3:
        return
    gaps = np.diff(visits)
    as_read, shifted = (latest(person, off_schedule(visits, years + it), len(attended)) for it in (0, gaps[0]))
    early = np.count_nonzero(
        (as_read > gaps.min() / 4) & (shifted < as_read / 2) & (np.bincount(person, None, len(attended)) > 2)
    )
    # On an even schedule they fit as they are, and only seem to miss the last visit.
    due = attended[:, :-1] & followed[:, 1:]
    missed, due = (due & ~attended[:, 1:]).sum(axis=0), due.sum(axis=0)
    expected = missed.sum() * due[-1] / max(due.sum(), 1)
    excess = missed[-1] - expected
    ends_early = excess > 3 * np.sqrt(expected * (1 - due[-1] / max(due.sum(), 1))) and excess > max(expected / 2, 3)
    if early >= max(3, 0.02 * len(attended)):
        sign = f"{early:,} people's visits fit the schedule only if their first row is not the baseline"
    elif ends_early and gaps[-1] < 1.25 * gaps[0]:
        sign = f"{missed[-1]:,} people's rows end one visit short, as they would with no baseline row"
    else:
        return
    raise DataError(
        f"Dates count from each person's first row, but {sign}. Name the date of baseline or randomisation with ",
        Setting("start"),
        ", or the scheduled visit with ",
        Setting("visit"),
        ".",
    )
