"""Visits that are named after their time: Baseline, 6 months, Week 12, 6m, or REDCap's 6_months_arm_1."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from utilmap.tables.names import id_key

YEARS_IN = {"years": 1.0, "months": 1 / 12, "weeks": 7 / 365.25, "days": 1 / 365.25}

_UNIT = "d|days?|w|wks?|weeks?|m|mos?|mths?|months?|y|yrs?|years?"
_NUMBER = r"-?\d+(?:\.\d+)?"
_TIMED = re.compile(rf"(\D*?) ?(?:({_NUMBER}) ?({_UNIT})|\b({_UNIT}) ?({_NUMBER}))\b(\D*)")
_BASELINE = re.compile(r"(baseline|base|bl|pre ?op|pre)( visit)?")


class NamedTime(NamedTuple):
    # NaN if the name gives none.
    years: float
    # Any other words, such as "follow up". Baseline has None.
    words: str | None = None


def time_named(name: str) -> NamedTime:
    text = " ".join(re.sub(r"_|(?<=\w)-", " ", id_key(name).removesuffix(".")).split())
    text = re.sub(r" arm \d+$", "", text)
    if _BASELINE.fullmatch(text):
        return NamedTime(0)
    if text == "screening":
        return NamedTime(-YEARS_IN["days"])
    if not (found := _TIMED.fullmatch(text)):
        return NamedTime(math.nan)
    unit = next(years for it, years in YEARS_IN.items() if it[0] == (found[3] or found[4])[0])
    return NamedTime(float(found[2] or found[5]) * unit, f"{found[1]} {found[6]}".strip())


def years_named(names: Sequence[str]) -> list[float]:
    """NaN where a name's words differ from the first's: "Follow-up day 30" beside "Week 6" counts from elsewhere."""
    times = [time_named(name) for name in names]
    usual = next((it.words for it in times if it.words is not None), None)
    return [it.years if it.words in (None, usual) else math.nan for it in times]
