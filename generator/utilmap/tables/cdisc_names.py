"""How one of CDISC's data sets is known. Only a table that is one needs the code that rearranges it."""

import re

import pandas as pd

from utilmap.tables.names import plain

# Each is a pattern for a column's name, the best first. In SDTM the first two letters are the domain's, such as QS.
PEOPLE = ("usubjid", "subjid")
ITEMS = ("..testcd", "paramcd")
ANSWERS = ("aval", "..stresn", "avalc", "..stresc", "..orres")


def is_cdisc(frame: pd.DataFrame) -> bool:
    return all(columns_named(frame, patterns) for patterns in (PEOPLE, ITEMS, ANSWERS)) and not frame.empty


def columns_named(frame: pd.DataFrame, patterns: tuple[str, ...]) -> list[int]:
    names = [plain(header) for header in frame.columns.tolist()]
    return [at for pattern in map(re.compile, patterns) for at, name in enumerate(names) if pattern.fullmatch(name)]
