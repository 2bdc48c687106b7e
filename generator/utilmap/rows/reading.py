"""The one way in: a DataFrame or a file, with the reading options, becomes an arranged table and its answers."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.messages import Setting
from utilmap.rows.answers import Answers, read_frame
from utilmap.rows.idle import refuse_idle_choices
from utilmap.rows.options import ReadOptions
from utilmap.rows.report import reading_report
from utilmap.rows.search import could_be_input
from utilmap.tables.arranging import Data, arranged
from utilmap.tables.origin import origin_of


class ReadData(NamedTuple):
    table: pd.DataFrame
    answers: Answers


def arrange(data: Data, options: ReadOptions, forms: Mapping[str, Form] | None = None) -> pd.DataFrame:
    """A row a person and visit: joined, filtered, pivoted and stacked as the options say. Call it once.

    The forms, where they are known, tell the questionnaire's columns from the others.
    """
    table = arranged(
        _with_index_as_columns(data) if isinstance(data, pd.DataFrame) else data,
        sheet=options.sheet,
        encoding=options.encoding,
        long=options.long,
        join=[_with_index_as_columns(it) if isinstance(it, pd.DataFrame) else it for it in options.join],
        where=options.where,
        uses=partial(could_be_input, forms, options) if forms else None,
    )
    if not options.wide:
        return table
    if options.prefer:
        raise DataError(Setting("wide", True), " takes every visit, and ", Setting("prefer"), " one. Give either.")
    from utilmap.rows.wide import stacked

    return stacked(table, options, forms)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An id or a visit that is held in the index can then be found. The index stays, to align the results."""
    names = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    return frame.assign(**{name: frame.index.get_level_values(name) for name in names}) if names else frame


def read_data(data: Data, forms: Mapping[str, Form], options: ReadOptions) -> ReadData:
    table = arrange(data, options, forms)
    answers = read_frame(forms, table, options)
    refuse_idle_choices(answers.layout, options)
    return ReadData(table, answers)


def returned(
    data: Data, read: ReadData, results: pd.DataFrame, options: ReadOptions, keep: bool | None, rename: bool = False
) -> pd.DataFrame:
    """Results as Python gives them, with the reading report in `attrs["reading"]`.

    Unless the caller says otherwise, the table's columns are kept wherever its rows are not the caller's own.
    """
    table, answers = read
    if keep is None:
        keep = not isinstance(data, pd.DataFrame) or origin_of(table).layout != origin_of(data).layout or options.wide
    if keep:
        in_index = [it for it in table.index.names if it in table.columns and it not in getattr(data, "columns", [])]
        results = beside(
            table.drop(columns=in_index), results.rename(columns=free_names(table, results) if rename else {})
        )
    results.attrs["reading"] = reading_report(table, answers, options).as_dict()
    return results


def with_warnings(results: pd.DataFrame) -> pd.DataFrame:
    """For a public function to return. Nothing else would show the report's doubts to a caller who does not read it."""
    for doubt in results.attrs["reading"]["doubts"]:
        warnings.warn(doubt, stacklevel=3)
    return results


def free_names(table: pd.DataFrame, scores: pd.DataFrame) -> dict[str, str]:
    """New names for the scores that the table already has a column of."""
    headers, names = {str(header).lower() for header in table.columns}, {}
    for name in scores.columns:
        free = name
        while free in headers:
            free += "_scored"
        names[name] = free
    return {name: free for name, free in names.items() if free != name}


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Paired by position, which a repeated index cannot upset."""
    # Beside a second column of the same name, earlier results could be taken for the new ones.
    if taken := [name for name in results if name in table]:
        raise DataError(f"The table already has a column {taken[0]}. Rename or remove the earlier results first.")
    joined = pd.concat([table.reset_index(drop=True), results.reset_index(drop=True)], axis=1).set_axis(table.index)
    joined.attrs = dict(table.attrs)
    return joined
