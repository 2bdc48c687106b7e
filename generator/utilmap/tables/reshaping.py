"""Choosing rows, gathering items and joining tables, in the order in which the options mean them."""

from collections.abc import Sequence

import pandas as pd

from utilmap.tables.cdisc import from_cdisc
from utilmap.tables.cdisc_names import is_cdisc
from utilmap.tables.exports import Uses
from utilmap.tables.filtering import Condition, conditions_in
from utilmap.tables.joining import joined, repeats_people, short_name
from utilmap.tables.long import from_long
from utilmap.tables.names import find_header


def reshaped(
    frame: pd.DataFrame,
    tables: list[pd.DataFrame],
    long: tuple[str, str] | None,
    where: Sequence[tuple[str, object]],
    uses: Uses | None,
) -> pd.DataFrame:
    conditions = conditions_in(where)
    afterwards = []
    for condition in conditions:
        owner = _owner(condition, frame, tables)
        if owner is not None:
            place, own = owner
            tables[place] = own.applied(tables[place])
        elif condition.is_about(frame):
            frame = condition.applied(frame)
        else:
            afterwards.append(condition)

    if is_cdisc(frame):
        headers = list(frame.columns)
        named = (find_header(long[0], headers), find_header(long[1], headers)) if long else None
        frame = from_cdisc(frame, uses, [condition.column for condition in conditions], named)
    elif long and not frame.empty:
        frame = from_long(frame, *long, uses)
    for table in tables:
        frame = joined(frame, table)
    for condition in afterwards:
        frame = _by_joined_name(condition, frame, tables).applied(frame)
    return frame


def _owner(condition: Condition, frame: pd.DataFrame, tables: list[pd.DataFrame]) -> tuple[int, Condition] | None:
    """The joined table whose rows a condition chooses among, if any, and the condition by that table's own name.

    On a table that has a row a person already, a condition chooses people, which is done after the join.
    """
    for place, table in enumerate(tables):
        prefix = f"{short_name(table)}.".casefold()
        is_named = condition.column.casefold().startswith(prefix)
        own = condition._replace(column=condition.column[len(prefix) :]) if is_named else condition
        if not own.is_about(table) or not repeats_people(table):
            continue
        # ADQS and ADTTE both have PARAMCD, but not the same values.
        if is_named or not own.is_about(frame) or (own.finds(table) and not own.finds(frame)):
            return place, own
    return None


def _by_joined_name(condition: Condition, frame: pd.DataFrame, tables: list[pd.DataFrame]) -> Condition:
    """adsl.ITTFL is ITTFL after the join, unless the data have another column of that name."""
    name, _, column = condition.column.partition(".")
    if not condition.is_about(frame) and name.casefold() in (short_name(table).casefold() for table in tables):
        return condition._replace(column=column)
    return condition
