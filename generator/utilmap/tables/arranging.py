"""The one way in for users' data: a file or a DataFrame, however laid out, becomes a row a questionnaire."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd

from utilmap.errors import DataError
from utilmap.files import PathLike
from utilmap.messages import Setting
from utilmap.tables.cdisc_names import is_cdisc
from utilmap.tables.exports import Uses, as_answers
from utilmap.tables.origin import origin_of
from utilmap.tables.reading import read_table
from utilmap.tables.stacked import later_headers, under_one_header, without_descriptions
from utilmap.tables.totals import without_totals

Data: TypeAlias = pd.DataFrame | PathLike


def arranged(
    data: Data,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    long: tuple[str, str] | None = None,
    join: Sequence[Data] = (),
    where: Sequence[tuple[str, object]] = (),
    uses: Uses | None = None,
) -> pd.DataFrame:
    """The people's rows, with a column an item. `origin_of` the result tells what was set aside or changed.

    `long` names the columns of the items and the answers, where they are not CDISC's. `join` adds tables that
    have a row a person. `where` has pairs of a column and a value to keep; "COLUMN!" leaves the value out instead.
    `uses` says whether a column of some name is wanted, so that other questionnaires' rows can be set aside.

    The caller's frame is never changed. A row keeps its label in the index, and one made of several has the first's.
    """
    if isinstance(data, pd.DataFrame) and (sheet or encoding):
        raise DataError(Setting("sheet" if sheet else "encoding"), " is for reading a file, and this is a DataFrame.")
    frame = _people(data, sheet, encoding, uses)
    tables = [_people(it, None, encoding, None) for it in join]
    if encoding and all(origin_of(it).sheet for it in [frame, *tables]):
        raise DataError(Setting("encoding"), " would change nothing: a workbook knows its own. Leave it out.")
    if any(table.empty for table in tables):
        raise DataError(Setting("join"), " was given a table with no rows.")
    if not (tables or long or where or is_cdisc(frame)):
        return frame
    # Most tables need none of this, and a short command should not wait for it.
    from utilmap.tables.reshaping import reshaped

    return reshaped(frame, tables, long, where, uses)


def _people(data: Data, sheet: str | None, encoding: str | None, uses: Uses | None) -> pd.DataFrame:
    """The table, without rows that are no one's."""
    if isinstance(data, str | os.PathLike):
        frame = read_table(data, sheet, encoding)
    elif isinstance(data, pd.DataFrame):
        frame = data
    else:
        raise DataError(f"The data must be a pandas DataFrame or the name of a file, not {type(data).__name__}.")
    if frame.empty:
        return frame
    # A header among the rows would have turned its columns into text.
    origin = origin_of(frame)
    if origin.header_row is None and not origin.typed and not _is_mostly_numeric(frame):
        frame = without_descriptions(frame)
        frame = under_one_header(frame, later_headers(frame))
    return as_answers(without_totals(frame), uses)


def _is_mostly_numeric(frame: pd.DataFrame) -> bool:
    return 2 * sum(dtype.kind in "biufmM" for dtype in frame.dtypes.tolist()) > frame.shape[1]
