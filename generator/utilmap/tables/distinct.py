"""Work on a column's distinct cells, which are usually few, instead of on all of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from utilmap.tables.marked import DeclaredMissing, Percent
from utilmap.tables.names import id_key, id_keys

_FEW_CELLS = 200
# Each cell's place among some texts, and those texts.
Written = tuple[np.ndarray, list[str]]


def column_at(frame: pd.DataFrame, position: int) -> pd.Series:
    """By name where that is safe, which takes half as long."""
    name = frame.columns[position]
    return frame[name] if isinstance(name, str) and frame.columns.is_unique else frame.iloc[:, position]


def cells_at(frame: pd.DataFrame, position: int) -> np.ndarray:
    """A column's cells. Do not write to them."""
    column = column_at(frame, position)
    return np.asarray(column if column.dtype == object else column.astype(object))


def rows_of(frame: pd.DataFrame) -> np.ndarray:
    return with_blanks(frame.to_numpy(object))


def with_blanks(cells: np.ndarray) -> np.ndarray:
    """With an empty string for each missing value."""
    return np.where(pd.isna(cells), "", cells.astype(object, copy=False))


def as_texts(cells: list[Any]) -> list[str]:
    return cells if set(map(type, cells)) <= {str} else list(map(str, cells))


def distinct_objects(cells: Any) -> tuple[np.ndarray | slice, Any]:
    """Fewer cells, and each cell's place among them. In a file's text, equal cells are mostly one object.

    Unlike `pd.factorize`, this never takes TRUE for 1 or loses a cell's mark, and it is three times as quick.
    """
    if len(cells) < _FEW_CELLS or not hasattr(cells, "dtype") or cells.dtype != object:
        return slice(None), cells
    cells = np.asarray(cells)
    # Ids, which hardly repeat, are not worth the search.
    if len(set(map(id, cells[:_FEW_CELLS]))) == _FEW_CELLS:
        return slice(None), cells
    # The bytes of an array of objects are their addresses, which are quicker to compare than their text.
    places = pd.factorize(np.frombuffer(cells.tobytes(), np.intp), size_hint=_FEW_CELLS)[0]
    return places, cells[a_row_of_each(places)]


def a_row_of_each(numbers: np.ndarray) -> np.ndarray:
    """For each number from 0, the position of one that has it."""
    rows = np.zeros(numbers.max() + 1, int)
    rows[numbers] = np.arange(len(numbers))
    return rows


def _factorized(cells: Any) -> tuple[np.ndarray, Any]:
    places, objects = distinct_objects(cells)
    codes, distinct = pd.factorize(objects)
    return codes[places], distinct


def each_distinct(cells: Any, convert: Callable[[Any], Any], dtype: type = object) -> np.ndarray:
    """Every cell, converted. A missing value is converted as an empty string."""
    codes, distinct = _factorized(cells)
    return np.fromiter(map(convert, [*distinct.tolist(), ""]), dtype)[codes]


def is_filled(cells: Any) -> np.ndarray:
    return each_distinct(cells, lambda cell: bool(str(cell).strip()), bool)


def keys_of(cells: Any) -> np.ndarray:
    """Cells as ids are compared. A blank is an empty string."""
    return each_distinct(cells, id_key)


def numbered(cells: Any) -> np.ndarray:
    """The same number for cells that are the same as ids are compared, and 0 for a blank."""
    codes, distinct = _factorized(cells)
    keys = np.array(["", *id_keys(distinct.tolist())], object)
    return pd.factorize(keys)[0][codes + 1]


def combined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of numbers, in order of appearance."""
    result = first
    for numbers in others:
        result = pd.factorize(result * (numbers.max(initial=0) + 1) + numbers)[0]
    return result if others else pd.factorize(first)[0]


def first_filled(groups: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, bool]:
    """For each group its first row that is not blank, or else its first row; and whether any group's cells differ.

    `groups` are as `combined` gives them, and `numbers` as `numbered` does.
    """
    count = len(groups)
    # Blank rows rank after all the others.
    first = np.full(groups.max(initial=-1) + 1, 2 * count)
    np.minimum.at(first, groups, np.arange(count) + count * (numbers == 0))
    first %= count
    return first, bool(((numbers != 0) & (numbers != numbers[first][groups])).any())


def with_column(frame: pd.DataFrame, position: int, cells: np.ndarray) -> pd.DataFrame:
    result = frame.copy(deep=False)
    result.isetitem(position, pd.Series(cells, index=frame.index, dtype=object))
    return result


def as_written(column: Any, convert: Callable[[list[Any]], list[str]]) -> Written:
    """For output: a declared missing value is its code again, and TRUE is not taken for 1."""
    places, cells = distinct_objects(column)
    kinds = set(map(type, cells)) if cells.dtype == object else set()
    if kinds == {str} and len(cells) == len(column):
        return np.arange(len(cells))[places], convert(cells.tolist())
    if kinds & {bool, np.bool_, DeclaredMissing, Percent}:
        own = [cell.code if isinstance(cell, DeclaredMissing) else cell for cell in cells]
        texts = np.array(convert(with_blanks(np.fromiter(own, object)).tolist()), object)
        codes, distinct = pd.factorize(texts)
        return codes[places], distinct.tolist()
    codes, distinct = pd.factorize(cells)
    return np.where(codes < 0, len(distinct), codes)[places], [*convert(distinct.tolist()), ""]
