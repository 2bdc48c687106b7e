"""Which columns group and time a trial's rows, and how QALYs are to be counted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.visit_names import YEARS_IN
from utilmap.tables.cells import parse_cell
from utilmap.tables.ids import id_column

HIGHEST_DISCOUNT = 0.2

_COLUMNS = ("cluster", "time", "duration", "visit", "start", "death", "death_censored", "last_alive")
_PROGRESSION = ("progression", "progression_censored")
_END_OF_FOLLOW_UP = ("death_censored", "last_alive", "all_followed", "censor_leavers")
_NEED_TIME = ("visit", "start", "horizon", "death", "no_deaths", "last_alive", "carry_to_death", "shift")


class DesignKeywords(ReadKeywords, total=False):
    """The fields of `Design`, and the options for reading."""

    by: str | Sequence[str] | None
    cluster: str | None
    time: str | None
    duration: str | None
    time_unit: str | None
    discount: float | str | None
    visit: str | None
    start: str | None
    horizon: float | None
    death: str | bool | None
    no_deaths: bool
    death_censored: str | None
    last_alive: str | None
    all_followed: bool
    censor_leavers: bool
    carry_to_death: bool
    shift: float | str | Mapping[str, float] | Sequence[str] | None
    adjust_baseline: bool
    progression: str | None
    progression_censored: str | None
    non_responders: Literal["count", "omit"] | None


@dataclass
class Design:
    """It takes each option in any form that `DesignKeywords` allows, or as text, and holds it in one."""

    # The columns whose combinations are the groups.
    by: Any = ()
    # People's ids. By default, a column that plainly names a person.
    cluster: str | None = None
    # When each visit was, or how long each row's utility lasts.
    time: str | None = None
    duration: str | None = None
    time_unit: str | None = None
    discount: Any = None
    # The scheduled visit, where `time` is the actual one.
    visit: str | None = None
    # The date from which other dates count. By default, randomisation or the person's baseline.
    start: str | None = None
    # In `time_unit`. By default, the last scheduled visit.
    horizon: Any = None
    # A time, a date or a flag. False is `no_deaths`.
    death: Any = None
    no_deaths: bool = False
    # Four ways to say when vital status ends, for those with no death: a flag that marks the time in `death` as
    # censored, a column of its own, not before the horizon, or when a person stops attending.
    death_censored: str | None = None
    last_alive: str | None = None
    all_followed: bool = False
    censor_leavers: bool = False
    carry_to_death: bool = False
    # Added to imputed utilities, by group's name; "" is every group.
    shift: Any = None
    adjust_baseline: bool = False
    # A time or a date, and a flag that marks it as censored. Missed visits after it are imputed as progressed.
    progression: str | None = None
    progression_censored: str | None = None
    # Whether to "count" or "omit" a joined table's people who have no questionnaire. By default they count.
    non_responders: str | None = None

    def __post_init__(self) -> None:
        self.by = tuple(dict.fromkeys(map(str, _listed(self.by))))
        if self.death is False:
            self.death, self.no_deaths = None, True
        for name in (*_COLUMNS, *_PROGRESSION, "time_unit"):
            if not isinstance(getattr(self, name), str | None):
                raise DataError(Setting(name), f" takes one name, in quotes, not {getattr(self, name)!r}.")
        self.discount = None if self.discount is None else _rate(self.discount)
        self.horizon = None if self.horizon is None else _number("horizon", self.horizon)
        self.shift = _shifts(self.shift)
        if self.non_responders not in (None, "count", "omit"):
            raise DataError(Setting("non_responders"), f" is count or omit, not {self.non_responders!r}.")
        self._refuse_idle_options()

    def _refuse_idle_options(self) -> None:
        if self.time and self.duration:
            raise DataError("Give ", Setting("time"), " (of each visit) or ", Setting("duration"), " (of each row).")
        if not (self.time or self.duration) and (self.discount is not None or self.time_unit):
            raise DataError("A discount and a unit of time need ", Setting("time"), " or ", Setting("duration"), ".")
        for name in (*_NEED_TIME, *_PROGRESSION, "adjust_baseline", "non_responders"):
            if getattr(self, name) and not self.time:
                raise DataError(Setting(name), " is for QALYs over visits, which need ", Setting("time"), ".")
        if self.death and self.no_deaths:
            raise DataError("Give ", Setting("death"), " or ", Setting("no_deaths", True), ", not both.")
        if len(given := [name for name in _END_OF_FOLLOW_UP if getattr(self, name)]) > 1:
            raise DataError("Give ", Setting(given[0]), " or ", Setting(given[1]), ", not both.")
        for name in (*_END_OF_FOLLOW_UP, "carry_to_death"):
            if getattr(self, name) and not self.death:
                raise DataError(Setting(name), " needs ", Setting("death"), ".")
        if self.progression_censored and not self.progression:
            raise DataError(Setting("progression_censored"), " needs ", Setting("progression"), ".")

    def person_header(self, frame: pd.DataFrame) -> str | None:
        return self.cluster or id_column(frame)

    @property
    def years_per_unit(self) -> float:
        if self.time_unit not in YEARS_IN:
            question = f"Is {self.time or self.duration!r} in {' or '.join(YEARS_IN)}?"
            raise DataError(question, " Say so, as in ", Setting("time_unit", "days"), ".")
        return YEARS_IN[self.time_unit]

    @property
    def rate(self) -> float:
        if self.discount is None or not 0 <= self.discount <= HIGHEST_DISCOUNT:
            raise DataError(
                "QALYs need ", Setting("discount"), f", from 0 to {HIGHEST_DISCOUNT} a year: 0.035 for 3.5%."
            )
        return self.discount


def split_options(options: Mapping[str, Any]) -> tuple[Design, ReadOptions]:
    names = {field.name for field in fields(Design)}
    design = Design(**{name: value for name, value in options.items() if name in names})
    return design, ReadOptions.of(**{name: value for name, value in options.items() if name not in names})


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if pd.api.types.is_list_like(value) else [value]


def _number(name: str, value: Any) -> float:
    # An option has no thousands, so a comma is a decimal mark.
    number = parse_cell(value.replace(",", ".") if isinstance(value, str) else value)
    if not math.isfinite(number):
        raise DataError(Setting(name), f" takes a number, not {value!r}.")
    return number


def _rate(value: Any) -> float:
    if isinstance(value, str) and value.strip().endswith("%"):
        return round(_number("discount", value.strip().removesuffix("%")) / 100, 12)
    return _number("discount", value)


def _shifts(value: Any) -> dict[str, float]:
    pairs = value.items() if isinstance(value, Mapping) else [str(it).rpartition("=")[::2] for it in _listed(value)]
    shifts = {str(group).strip(): _number("shift", amount) for group, amount in pairs}
    if any(abs(amount) > 1 for amount in shifts.values()):
        raise DataError(Setting("shift"), " is a change in utility, from -1 to 1, such as -0.05.")
    return shifts
