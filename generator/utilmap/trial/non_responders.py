"""The people of a joined table, such as ADSL, who returned no questionnaire. An arm's QALYs count them too."""

import re

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.options import ReadOptions
from utilmap.tables.arranging import Data, arranged
from utilmap.tables.distinct import keys_of
from utilmap.tables.filtering import conditions_in
from utilmap.tables.ids import id_column, id_positions
from utilmap.tables.joining import short_name
from utilmap.tables.names import plain
from utilmap.tables.origin import noted
from utilmap.tables.reading import read_table
from utilmap.tables.totals import without_totals
from utilmap.trial.design import Design
from utilmap.trial.times import cells_in, headers_like

# Beyond this share, the questionnaires are more likely to be those of a subgroup.
MOST_NON_RESPONDERS = 0.25
# CDISC's columns that choose among a person's rows, and those that say who is in the trial.
_OF_ROWS = re.compile(r"anl\d+fl|param(cd|n)?|parcat\d|qs(cat|testcd)|a?visit(n|num)?|dtype")
_OF_POPULATION = "ittfl", "fasfl", "randfl", "trt01p", "arm"


def with_non_responders(frame: pd.DataFrame, design: Design, reading: ReadOptions) -> pd.DataFrame:
    """With a row for each of them, which holds only what the joined tables say."""
    if not (design.time and reading.join and id_positions(frame)) or design.non_responders == "omit":
        return frame
    tables = [_table(it, reading.encoding) for it in reading.join]
    headers = [str(frame.columns[at]) for at in id_positions(frame)]
    header = next((it for it in headers if _has(tables[0], it)), headers[0])
    listed = _in_every_table(tables, header)
    # Either nobody is absent, or these are not the ids that the tables were joined by.
    if (answered := _among(listed, cells_in(frame, header))).all() or not answered.any():
        return frame
    people, unapplied = _side_by_side(tables, listed.rename(header), frame, reading)
    absent = people[~_among(people[header], cells_in(frame, header))]
    # Screen failures are in ADSL too.
    for name in [*design.by, *headers_like(absent, *_OF_POPULATION)]:
        if _has(absent, name) and _has(frame, name):
            absent = absent[_among(cells_in(absent, name), cells_in(frame, name))]
    if absent.empty:
        return frame

    found = f"{len(absent):,} of the {len(people):,} people in the joined table have no questionnaire"
    # They cannot be placed without an arm, a fate, or the column on which the others were chosen.
    lacking = [
        name for name in (*design.by, design.death, design.person_header(frame)) if name and not _has(absent, name)
    ]
    if lacking := lacking + ([] if design.non_responders else unapplied):
        return noted(frame, change=f"{found}. They are left out of QALYs, as that table has no {lacking[0]}.")
    if not design.non_responders and len(absent) > MOST_NON_RESPONDERS * len(people):
        raise DataError(
            f"{found}, which is so many that the questionnaires may be a subgroup's. To count them in the QALYs, give ",
            Setting("non_responders", "count"),
            ". To leave them out, give ",
            Setting("non_responders", "omit"),
            ".",
        )
    blanks = absent.reindex(columns=frame.columns.unique())[frame.columns]
    everyone = pd.concat([frame, blanks], ignore_index=True)
    everyone.attrs = frame.attrs
    return noted(everyone, change=f"{found}. Each is given a blank row, so that QALYs count them.")


def _table(data: Data, encoding: str | None) -> pd.DataFrame:
    if not isinstance(data, pd.DataFrame):
        return without_totals(read_table(data, None, encoding))
    return data.reset_index([it for it in data.index.names if it and it not in data.columns])


def _in_every_table(tables: list[pd.DataFrame], header: str) -> pd.Series:
    """People's ids, from the column of that name, or else from each table's own."""
    ids = [cells_in(it, header if _has(it, header) else id_column(it) or it.columns[0]) for it in tables]
    listed = ids[0].drop_duplicates()
    return listed[np.all([_among(listed, it) for it in ids], axis=0)]


def _side_by_side(
    tables: list[pd.DataFrame], ids: pd.Series, frame: pd.DataFrame, reading: ReadOptions
) -> tuple[pd.DataFrame, list[str]]:
    """The joined tables, under the frame's headers; and the columns of `where` that they lack."""
    where, unapplied = [], []
    for condition in conditions_in(reading.where):
        name = condition.column.casefold()
        own = [condition._replace(column=name.removeprefix(f"{short_name(it).casefold()}.")) for it in tables]
        if any(it.finds(table) for it, table in zip(own, tables, strict=True)):
            where += [(condition.column + "!" * condition.excludes, value) for value in condition.values]
        elif not _OF_ROWS.fullmatch(plain(name)):
            unapplied.append(condition.column)
    people = arranged(pd.DataFrame({ids.name: ids.to_numpy()}), join=tables, where=where)
    # Beside the questionnaires' AVAL, that of ADTTE became adtte.AVAL.
    renamed = {str(it).partition(".")[2]: it for it in frame.columns[::-1] if it not in people.columns}
    return people.rename(columns=renamed), unapplied


def _has(table: pd.DataFrame, header: str) -> bool:
    return plain(header) in map(plain, table.columns)


def _among(cells: pd.Series, others: pd.Series) -> np.ndarray:
    """Compared as ids are. A blank is among none."""
    return pd.Index(keys_of(cells.to_numpy()), dtype=object).isin(set(keys_of(others.to_numpy())) - {""})
