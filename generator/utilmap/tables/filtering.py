"""Keeping the rows that have a value."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.tables.cells import parse_cell, shown
from utilmap.tables.distinct import cells_at, each_distinct
from utilmap.tables.marked import Labelled
from utilmap.tables.names import ID_HEADERS, find_header, id_key, plain
from utilmap.tables.origin import called, noted, without

_VALUES_SHOWN = 8


class Condition(NamedTuple):
    column: str
    # A row has any one of these, or if `excludes`, none.
    values: tuple[str, ...]
    excludes: bool

    def __str__(self) -> str:
        """For the report, which names no person."""
        named = (
            f"among the {len(self.values)} given"
            if plain(self.column) in ID_HEADERS
            else " or ".join(map(repr, self.values))
        )
        return f"{self.column} is not {named}" if self.excludes else f"{self.column} is {named}"

    def is_about(self, frame: pd.DataFrame) -> bool:
        return plain(self.column) in map(plain, frame.columns)

    def finds(self, frame: pd.DataFrame) -> bool:
        """Whether the table has the column, and every value in it."""
        return self.is_about(frame) and all(self._rows_with(value, frame).any() for value in self.values)

    def applied(self, frame: pd.DataFrame) -> pd.DataFrame:
        matching = np.zeros(len(frame), bool)
        for value in self.values:
            rows = self._rows_with(value, frame)
            if not rows.any() and value:
                raise self._absent(value, frame)
            matching |= rows
        if (kept := matching != self.excludes).all():
            return noted(frame, change=f"In every row, {self}.")
        if not kept.any():
            raise DataError(Setting("where"), f" leaves no row: {called(frame)} has none in which {self}.")
        return without(frame, ~kept, f"where {self._replace(excludes=not self.excludes)}")

    def _cells(self, frame: pd.DataFrame) -> np.ndarray:
        return cells_at(frame, find_header(self.column, list(frame.columns)))

    def _rows_with(self, value: str, frame: pd.DataFrame) -> np.ndarray:
        """Neither case nor padding counts. 1.0 is 1, except among ids, and a code also answers to its label."""
        key, decimal = id_key(value), frame.attrs.get("decimal", ".")
        number = math.nan if plain(self.column) in ID_HEADERS else parse_cell(value)

        def matches(cell: object) -> bool:
            if isinstance(cell, Labelled) and cell.label and id_key(cell.label) == key:
                return True
            is_number = math.isfinite(number) and parse_cell(cell, decimal) == number
            return is_number or id_key(cell).removesuffix(" 00:00:00") == key

        return each_distinct(self._cells(frame), matches, bool)

    def _absent(self, value: str, frame: pd.DataFrame) -> DataError:
        present = [repr(shown(cell)) for cell in pd.unique(self._cells(frame))[: _VALUES_SHOWN + 1]]
        listed = ", ".join(present[:_VALUES_SHOWN]) + (", ..." if len(present) > _VALUES_SHOWN else "")
        return DataError(
            Setting("where"),
            f" names {value!r}, but no row left in {called(frame)} has that {self.column}. It has {listed}.",
        )


def conditions_in(where: Sequence[tuple[str, object]]) -> list[Condition]:
    """A condition for each column. COLUMN!=VALUE, split at its equals sign, is ("COLUMN!", VALUE)."""
    found: dict[tuple[str, bool], Condition] = {}
    for column, value in where:
        name, excludes = column.strip().removesuffix("!").strip(), column.strip().endswith("!")
        if not plain(name):
            raise DataError("A condition needs a column and a value, as in ", Setting("where", {"ITTFL": "Y"}), ".")
        # Headers are matched without punctuation, so AGE>=65 would keep those aged 65 alone.
        if name.endswith(tuple("<>~^")):
            raise DataError(
                f"The condition {name}={value} cannot be used: only = and != can. Give a condition for each value "
                "that you want, or add a column that flags those rows."
            )
        earlier = found.get((plain(name), excludes), Condition(name, (), excludes))
        found[plain(name), excludes] = earlier._replace(values=(*earlier.values, str(value).strip()))
    return list(found.values())
