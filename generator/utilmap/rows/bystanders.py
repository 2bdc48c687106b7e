"""Columns that are no input, but can show that the inputs are not what they seem: visits, ages and ticks."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import ADULT_AGES
from utilmap.messages import Setting
from utilmap.rows.headers import AGE_HEADERS
from utilmap.tables.cells import parse_codes
from utilmap.tables.names import plain

_GROUPING = re.compile(
    "(a|redcap|study|survey|assessment)?"
    "(visit|event|wave|timepoint|time|tp|period|cycle|week|month|occasion|followup|phase|round|assessment"
    "|section|study|trial|site|centre|center|country)(name|label|n|no|num|number|id|code)?"
)
_TICKS = dict.fromkeys(["1", "yes", "y", "checked", "true", "x"], 1.0)
_NO_TICKS = dict.fromkeys(["0", "2", "no", "n", "unchecked", "false"], 0.0)


class Bystander(NamedTuple):
    position: int
    header: str


class Bystanders(NamedTuple):
    # Visits, sites and the like, one of which may have had another version of the questionnaire.
    groupings: tuple[Bystander, ...] = ()
    # Where the questionnaire is for some ages only, and the mapping does not ask.
    age: Bystander | None = None
    # Those that would change the scores if they hold ticks, each with the reason.
    tick_boxes: tuple[tuple[Bystander, str], ...] = ()


def bystanders_among(form: Form, unused: Mapping[int, str]) -> Bystanders:
    """`unused` has the headers that are no input's, by position."""
    instrument, names = form.instrument, {Bystander(*it): plain(it[1]) for it in unused.items()}
    ages = (it for it, name in names.items() if name in AGE_HEADERS and instrument.ages)
    tick_boxes = [
        (it, rule.message)
        for rule in instrument.unread
        for it, name in names.items()
        if form.kind == "items" and any(fnmatchcase(name, pattern) for pattern in rule.if_ticked)
    ]
    groupings = [it for it, name in names.items() if form.questions and _GROUPING.fullmatch(name)]
    return Bystanders(tuple(groupings), next(ages, None), tuple(tick_boxes))


def refuse_ticks(header: str, cells: Any, reason: str) -> None:
    ticks = parse_codes(cells, ".", _TICKS | _NO_TICKS, or_numbers=False)
    # A few codes for no answer may stand among them.
    if (ticks == 1).any() and np.isinf(ticks).sum() <= np.isfinite(ticks).sum() / 10:
        raise unread_column(header, reason)


def unread_column(header: str, reason: str) -> DataError:
    overrule = Setting("confirm", "columns")
    return DataError(f"The column {header!r} matches no input. {reason} If it is something else, give ", overrule, ".")


def refuse_adults(form: Form, header: str, ages: np.ndarray) -> None:
    """The whole table stops, since a calculator filled from it would have no ages by which to refuse their rows."""
    assert form.instrument.ages
    oldest = form.instrument.ages[1]
    # A number that is no one's age is a code for no answer.
    if count := np.count_nonzero((np.floor(ages) > oldest) & (ages <= ADULT_AGES[1])):
        raise DataError(
            f"{header} is over {oldest:g} in {count:,} of {len(ages):,} rows, and {form.instrument.title} is for "
            "children and adolescents. Score adults apart, with an adults' value set. If it is a parent's age, or "
            "these people did fill in the youth form, give ",
            Setting("confirm", "version"),
            ".",
        )


def doubt_about_ages(form: Form, header: str, ages: np.ndarray) -> list[str]:
    """Small numbers may be the codes of age bands, and so refuse no row."""
    assert form.instrument.ages
    youngest = form.instrument.ages[0]
    if not (count := np.count_nonzero((ages > 0) & (ages < youngest))):
        return []
    return [
        f"{header} is under {youngest:g} in {count:,} of {len(ages):,} rows. If those are children's ages in years, "
        f"{form.instrument.title} and its value sets are not meant for them."
    ]
