"""Columns of times and of dates, as years since each person's baseline."""

import datetime
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.labels import groups_in, numbers_in
from utilmap.rows.options import ReadOptions
from utilmap.rows.visit_names import YEARS_IN, years_named
from utilmap.tables.cells import shown
from utilmap.tables.names import find_header, plain

LONGEST_YEARS = 120
# SAS, Stata and R store a date as the days since 1960 or 1970, which would pass for a time of over this.
DATE_LIKE_YEARS = 25
# Screening comes before baseline.
EARLIEST_YEARS = -1
_DATE_FORMATS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d%b%Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %Y",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
)
# Such as ADY and DTHDY.
_CDISC_DAY = re.compile(r"(.*\.)?(a|[a-z]{2,6})(?<!stu)dy", re.IGNORECASE)
_UNIT_WORD = re.compile(r"(?<![a-z])(day|week|month|year)s?(?![a-z])", re.IGNORECASE)
# A column that says which times are censored, or which are events.
_CENSORING_HEADERS = ".*cnsr", ".*censor.*", "(os|pfs)(event|status)"
_MARKS_EVENTS = re.compile(r"(?!.*(cnsr|cens)).*(event|status|dead|died|dthfl).*")


@dataclass(frozen=True)
class Clock:
    frame: pd.DataFrame
    options: ReadOptions
    # The years in one unit of a column of numbers, and the column of which the user said so.
    unit: float
    unit_of: str
    # A column of dates that shows how the file writes them.
    like: str | None = None
    # The visits' times are dates.
    dated: bool = False
    # For each row, the date of its person's baseline as `dates_in` gives it. None where no date is known.
    origin: np.ndarray | None = None
    # What that date is, to complete "Dates count from".
    origin_is: str = ""
    # Nothing but its being first says that a person's first row is their baseline.
    from_first_rows: bool = False
    # No time is later than this, in years.
    longest: float = LONGEST_YEARS

    def years(self, header: str, earliest: float = 0) -> np.ndarray:
        """By row; NaN where blank."""
        if (dates := dates_in(self.frame, header, self.options, self.like)) is None:
            unit = self._unit(header)
            years = unit * numbers_in(self.frame, header, self.options, lambda it: 0 <= it * unit <= self.longest)
            if header == self.unit_of and np.isinf(years).any():
                years = np.where(np.isinf(years), self._named_times(header, np.isinf(years)), years)
            if self.dated and counts_from_day_1(header):
                years = np.where(years > 0, np.maximum(years - YEARS_IN["days"], 0), years)
        elif self.origin is None or np.isnan(self.origin[np.isfinite(dates)]).any():
            found = f"{header!r} holds dates, so it needs the date from which they count: name its column with "
            raise DataError(found, Setting("start"), ". Or give time since baseline, not a date.")
        else:
            years = dates - self.origin
        if (wrong := (years < earliest) | (years > self.longest)).any():
            cell = cells_in(self.frame, header).iloc[wrong.argmax()]
            found = f"{header!r} in data row {wrong.argmax() + 1} is {shown(cell)}"
            allowed = f"The column must hold times from baseline to {self.longest:.0f} years"
            allowed += ", or else dates alone, written as 2024-03-01 and not as numbers"
            raise DataError(f"{found}. {allowed}. Correct it, or declare it with ", Setting("missing"), ".")
        return years

    def _named_times(self, header: str, named: np.ndarray) -> np.ndarray:
        codes, labels = groups_in(self.frame, header, self.options)
        years = np.array(years_named(labels))[codes]
        if (untimed := named & np.isnan(years)).any():
            raise DataError(
                f"{header!r} in data row {untimed.argmax() + 1} is {labels[codes[untimed.argmax()]]}, which does not "
                "say how long after baseline it was. Name the visits alike, as in Baseline, 6 months and 12 months; "
                "or leave that one out with ",
                Setting("where"),
                "; or give a column of times or dates as ",
                Setting("time"),
                ".",
            )
        return years

    def _unit(self, header: str) -> float:
        """Days taken for weeks would put every death beyond the horizon, and nothing would look amiss."""
        if _CDISC_DAY.fullmatch(header):
            return YEARS_IN["days"]
        if header == self.unit_of:
            return self.unit
        # ADTTE names the unit of AVAL in AVALU.
        for units in headers_like(self.frame, f"{plain(header)}u", "avalu") if plain(header).endswith("aval") else ():
            words = {f"{word.lower()}s" for word in _UNIT_WORD.findall(" ".join(map(str, set(self.frame[units]))))}
            if len(words) == 1:
                return YEARS_IN[words.pop()]
        own, usual = ({f"{word.lower()}s" for word in _UNIT_WORD.findall(it)} for it in (header, self.unit_of))
        if own and not own & usual and self.unit not in [YEARS_IN[word] for word in own]:
            raise DataError(
                f"By its name, {header!r} is in {min(own)}, which is not the ",
                Setting("time_unit"),
                ". Put every time in one unit, or rename the column if it is in that unit already.",
            )
        return self.unit

    def event_times(
        self, header: str, person: np.ndarray, censoring: str | None, setting: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """By person: the time, and whether the column `censoring`, which `setting` names, says it is censored."""
        years, twins = self.years(header), [it for it in self.frame.columns if str(it).endswith(f".{header}")]
        try:
            times = one_a_person(years, person, header)
        except DataError as error:
            raise DataError(*error.parts, *(f" Or did you mean {it!r}?" for it in twins[:1])) from None
        if censoring is None:
            return times, np.zeros(len(times), bool)
        beside = [it for it in self._censoring_headers(header) if _table(it) == _table(header)]
        if _table(header) != _table(censoring) and (beside or (_table(header) and _table(censoring))):
            found = f"{header!r} and {censoring!r} come from different tables. Name the flag that belongs to that time"
            raise DataError(found, " with ", Setting(setting), ".")
        flags = one_a_person(numbers_in(self.frame, censoring, self.options, lambda it: it >= 0), person, censoring)
        given = flags[np.isfinite(times)]
        # CDISC numbers the reasons for censoring from 1.
        if _MARKS_EVENTS.fullmatch(plain(censoring)) or not (np.isin(given, range(10)).all() and (given == 0).any()):
            raise DataError(
                Setting(setting, censoring),
                f" must be 1 where {header!r} is censored, and 0 where it is an event, as CDISC's CNSR is. "
                "A column that marks the events is the other way round.",
            )
        return times, flags > 0

    def refuse_hidden_censoring(self, header: str, times: np.ndarray, person: np.ndarray, setting: str) -> None:
        """In a table of times to an event everyone has a time, and taking each for an event would look right."""
        for flag in self._censoring_headers(header):
            flagged = person[~np.isnan(numbers_in(self.frame, flag, self.options))]
            if len(flagged) and np.isfinite(times[flagged]).all():
                raise DataError(
                    f"Everyone has a time in {header!r}, so some are probably censored and not events. Say which with ",
                    Setting(setting, flag),
                    ".",
                )

    def _censoring_headers(self, header: str) -> list[str]:
        """Those from the same table as `header` come first."""
        return sorted(headers_like(self.frame, *_CENSORING_HEADERS), key=lambda it: _table(it) != _table(header))


def counts_from_day_1(header: str) -> bool:
    """CDISC's study days and times to an event do, so that a date and its day differ by one."""
    return bool(_CDISC_DAY.fullmatch(header)) or plain(header).endswith("aval")


def _table(header: str) -> str:
    """A joined column whose name was taken has its table's name in front, as in adtte.CNSR."""
    table, _, name = header.casefold().rpartition(".")
    return table if name in ("aval", "adt", "cnsr") else ""


def headers_like(frame: pd.DataFrame, *patterns: str) -> list[str]:
    """In the order of the patterns, which are matched without case or punctuation."""
    return [str(header) for pattern in patterns for header in frame.columns if re.fullmatch(pattern, plain(header))]


def cells_in(frame: pd.DataFrame, header: str) -> pd.Series:
    return frame.iloc[:, find_header(header, list(frame.columns))]


def dates_in(frame: pd.DataFrame, header: str, options: ReadOptions, like: str | None = None) -> np.ndarray | None:
    """Years since 1970, NaN where blank; None if the column is not of dates.

    The column `like` settles whether the day or the month is first, where this one cannot.
    """
    numbers = numbers_in(frame, header, options)
    if np.isfinite(numbers).any() or np.isnan(numbers).all():
        return None
    filled = ~np.isnan(numbers)
    codes, cells = pd.factorize(cells_in(frame, header)[filled])
    readings = _readings(cells)
    best = max(readings.values(), key=pd.Series.count)
    if not best.count():
        return None
    if best.isna().any():
        raise DataError(
            f"{header!r} holds dates, and {shown(cells[best.isna().argmax()])} is not a whole date like the rest. "
            "Complete it, or give a column of days."
        )
    possible = [form for form, dates in readings.items() if dates.notna().all()]
    if like and len(possible) > 1:
        others = _readings(pd.Index(cells_in(frame, like).dropna().unique()))
        possible = [it for it in possible if others[it].count() == max(others[form].count() for form in possible)]
    if any(not readings[form].equals(readings[possible[0]]) for form in possible):
        raise DataError(f"The dates in {header!r} could be day or month first. Write them as 2024-03-01.")
    years = np.full(len(frame), np.nan)
    years[filled] = ((readings[possible[0]] - pd.Timestamp(0)).dt.days.to_numpy() / 365.25)[codes]
    return years


def _readings(cells: pd.Index) -> dict[str, pd.Series]:
    """The cells as dates in each format. The time of day does not count."""
    texts = pd.Series([it.isoformat() if isinstance(it, datetime.date) else str(it).strip() for it in cells], dtype=str)
    days = texts.str.replace(r"[T :]\d\d?:\d\d.*", "", regex=True)
    return {form: pd.to_datetime(days, format=form, errors="coerce") for form in _DATE_FORMATS}


def latest(person: np.ndarray, years: np.ndarray, people: int) -> np.ndarray:
    """By person. Everyone is alive at time 0."""
    times = np.zeros(people)
    np.fmax.at(times, person, years)
    return times


def one_a_person(values: np.ndarray, person: np.ndarray, header: str) -> np.ndarray:
    """By person, from a column that holds it on some or all of their rows. NaN where it is on none."""
    own, filled = np.full(person.max() + 1, np.nan), ~np.isnan(values)
    own[person[filled]] = values[filled]
    if (differs := filled & (own[person] != values)).any():
        raise DataError(f"The person in data row {differs.argmax() + 1} has two values of {header!r}. Keep one.")
    return own
