"""The Record sheet: the mapping, the settings and every fixed cell, by which `verify` judges the workbook."""

import base64
import json
import lzma
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from utilmap.errors import DataError
from utilmap.mapping.mapping import Mapping
from utilmap.schema import validated
from utilmap.version import __version__
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Book
from utilmap.workbook.toolkit.plan import Plan

RECORD = "Record"
_FIRST_ROW = 3
_PIECE = 4000
_LARGEST_INVENTORY = 500_000_000
# Programs trim a cell's outer spaces, so each piece stands between two of these.
_EDGE = "|"
_CLIPPED = {"font_size": 8, "font_color": styles.GREY, "text_wrap": True, "valign": "top"}

# The row and column from 0, the number of rows that it is filled down, and the first cell's content:
# a formula after "=", text after "'", or a number.
Run = tuple[int, int, int, Any]


class Inventory(BaseModel):
    """What the workbook held when it was made, apart from its input cells."""

    names: dict[str, str]
    sheets: dict[str, list[Run]]


class _Settings(BaseModel):
    """Any release may record more than this."""

    inputs: str
    version: str
    mapping: Mapping


@dataclass(frozen=True)
class Record:
    inputs: str
    version: str
    mapping: Mapping
    # All of it as that release wrote it, before any migration.
    settings: dict[str, Any]
    # Release 0.1.0 kept none.
    inventory: Inventory | None

    @property
    def fields(self) -> dict[str, Any]:
        return self.settings["mapping"]


def write_record(book: Book, plan: Plan) -> None:
    """Adds the sheet, so call it when all else is written."""
    inventory = {
        "names": {name: str(meaning) for name, meaning in book.names.items()},
        "sheets": {sheet.name: _in_columns(sheet.fixed_runs()) for sheet in book.sheets},
    }
    packed = base64.b64encode(lzma.compress(json.dumps(inventory, separators=(",", ":")).encode())).decode()
    record = {"inputs": plan.inputs, "version": __version__, "mapping": plan.mapping.as_fields(), "inventory": packed}
    # _x0041_ means A in a workbook's text.
    text = json.dumps(record, separators=(",", ":")).replace("_x", "\\u005fx")
    sheet = book.add_sheet(RECORD)
    sheet.set_widths(0, 88)
    sheet.print_as(sheet.area(0, 0, 2))
    sheet.put(0, 0, "Record", styles.TITLE)
    note = (
        "The mapping from which this workbook was made, in JSON, then a compressed list of its formulas, numbers and "
        "labels. No formula reads it: `utilmap verify` does. It holds none of the Calculator's rows."
    )
    sheet.put(1, 0, note, styles.NOTE)
    for row, start in enumerate(range(0, len(text), _PIECE), _FIRST_ROW):
        sheet.put(row, 0, _EDGE + text[start : start + _PIECE] + _EDGE, _CLIPPED)


def _in_columns(runs: Iterable[Run]) -> list[Run]:
    """Single cells that follow one another down a column become one run, with a list of their contents."""
    joined: list[Run] = []
    for row, column, height, content in sorted(runs, key=lambda run: (run[1], run[0])):
        top, left, _, contents = joined[-1] if joined else (0, -1, 0, None)
        if height == 1 and isinstance(contents, list) and (top + len(contents), left) == (row, column):
            contents.append(content)
        else:
            joined.append((row, column, height, [content] if height == 1 else content))
    return joined


def _in_cells(runs: Iterable[Run]) -> list[Run]:
    return [
        (row, column, height, content)
        for top, column, height, contents in runs
        for row, content in enumerate(contents if isinstance(contents, list) else [contents], top)
    ]


def read_record(cells: Iterable[Any], source: str) -> Record:
    """From the sheet's cells."""
    text = "".join(cell[1:-1] for cell in cells if isinstance(cell, str) and cell.startswith(_EDGE))
    try:
        fields = json.loads(text)
        settings = validated(_Settings, fields, f"The {RECORD} sheet of {source}")
        inventory = _unpacked(fields["inventory"]) if "inventory" in fields else None
    except (ValueError, TypeError, RecursionError, lzma.LZMAError):
        raise DataError(f"The {RECORD} sheet of {source} has been altered, so it cannot be verified.") from None
    return Record(settings.inputs, settings.version, settings.mapping, fields, inventory)


def _unpacked(packed: str) -> Inventory:
    packed_up = Inventory.model_validate_json(
        lzma.LZMADecompressor(memlimit=_LARGEST_INVENTORY).decompress(base64.b64decode(packed), _LARGEST_INVENTORY)
    )
    return Inventory(names=packed_up.names, sheets={sheet: _in_cells(runs) for sheet, runs in packed_up.sheets.items()})
