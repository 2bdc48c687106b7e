"""Reading the cells of one of our sheets, in a model or in the workbook that we wrote."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from utilmap.workbook.toolkit.book import Area


@dataclass(frozen=True)
class TypedCell:
    formula: str | None = None
    value: Any = None
    # Of an array formula: the rows and columns that it fills, and whether it spills.
    fills: tuple[int, int] | None = None
    spills: bool = False


EMPTY = TypedCell()


def places(area: Area) -> Iterator[tuple[int, int]]:
    return ((down, across) for down in range(area.height) for across in range(area.width))


def first_cell(book: Any, area: Area) -> Any:
    return book[area.sheet][area.relative]


def is_input(book: Any, area: Area) -> bool:
    return not first_cell(book, area).format.protection.locked


def typed_in(book: Any, area: Area) -> TypedCell:
    cell = first_cell(book, area)
    if cell.formula is None:
        return TypedCell(None, cell.value)
    element = book[area.sheet].cell_element(cell.reference)
    if element.child("f").get("t") != "array":
        return TypedCell(cell.formula, cell.value)
    filled = book[area.sheet].range(element.child("f").get("ref")).reference
    return TypedCell(cell.formula, cell.value, (filled.height, filled.width), element.get("cm") is not None)


def words_in(book: Any, area: Area) -> list[Any]:
    """What a cell says. Of a formula it is the texts that it chooses among, since its addresses move."""
    cell = first_cell(book, area)
    return re.findall(r'"([^"]+)"', cell.formula) if cell.formula else [cell.value] if cell.value is not None else []


def row_label(book: Any, sheet: str, row: int) -> list[Any]:
    return words_in(book, Area(sheet, row, 0))


def same_title(model: Any, tab: str, ours: Any, sheet: str) -> bool:
    return row_label(model, tab, 0) == row_label(ours, sheet, 0)
