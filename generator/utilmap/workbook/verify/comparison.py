"""A calculator's cells against an inventory of them, allowing for how other programs spell the same thing."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from openpyxl.utils.escape import unescape

from utilmap.workbook.calculator.record_sheet import Inventory, Run
from utilmap.workbook.verify.cells import FileCell, FilledDown, Stretch
from utilmap.workbook.verify.difference import Difference, address
from utilmap.workbook.verify.file import CalculatorFile

_TOKEN = re.compile(r'"(?:[^"]|"")*"|[A-Za-z_$][\w.$]*|(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?|\S')


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    cells: int = 0
    # Cells that the inventory does not list: fixed ones that hold something, and input cells that hold a formula.
    added: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)


def compare(inventory: Inventory, file: CalculatorFile) -> Comparison:
    found = Comparison(list(_workbook_differences(inventory, file.book)))
    for sheet, runs in inventory.sheets.items():
        if sheet in file.sheets:
            _compare_sheet(sheet, runs, file, found)
        else:
            found.differences.append(Difference(f"The sheet {sheet}", "absent", "present"))
    return found


def _workbook_differences(inventory: Inventory, book: Any) -> Iterator[Difference]:
    scopes = [book.defined_names, *(sheet.defined_names for sheet in book.worksheets)]
    for name, meaning in inventory.names.items():
        # A sheet's own name of the same spelling would hide the workbook's.
        texts = [it.attr_text for scope in scopes for key, it in scope.items() if key.lower() == name.lower()]
        for text in texts or ["absent"]:
            if tokens(text) != tokens(meaning):
                yield Difference(f"The name {name}", text, meaning)
    # openpyxl has no public name for the conditional formats' styles.
    for style in book._differential_styles.styles:
        if style.numFmt and disguises(style.numFmt.formatCode):
            yield Difference("A conditional format", f"showing values as {style.numFmt.formatCode}", "leaving them be")
    settings = book.calculation
    if settings and settings.calcMode == "manual":
        yield Difference("Calculation", "manual", "automatic")
    if settings and settings.fullPrecision is False:
        yield Difference("Precision", "as displayed", "full")


class _Expected:
    """What an inventory's runs put in each row. Ask for the rows in order."""

    def __init__(self, runs: list[Run]) -> None:
        self.height = max((top + height for top, _, height, _ in runs), default=0)
        self._starting: dict[int, list[Run]] = defaultdict(list)
        self._filling: dict[int, tuple[int, int, FilledDown]] = {}
        # By row, the columns that do not just continue the row above.
        self.changes: dict[int, set[int]] = defaultdict(set)
        for run in runs:
            top, column, height, _ = run
            self._starting[top].append(run)
            self.changes[top].add(column)
            self.changes[top + height].add(column)

    def at(self, row: int, without: set[int]) -> dict[int, Any]:
        filling = ((column, *self._filling[column]) for column in sorted(self._filling.keys() - without))
        expected = {column: it.lower_by(row - top) for column, top, height, it in filling if row < top + height}
        for top, column, height, content in self._starting.get(row, ()):
            expected[column] = content
            if height > 1:
                self._filling[column] = top, height, FilledDown(content)
        return expected


def _every_row(rows: Iterator[tuple[int, dict[int, FileCell], list[Stretch]]], height: int) -> Iterator[Any]:
    """A file leaves out its empty rows. Those beyond `height` stay out, since a file may end with row 1,048,576."""
    following = 0
    for row, cells, stretches in rows:
        yield from ((empty, {}, []) for empty in range(following, min(row, height)))
        yield row, cells, stretches
        following = row + 1
    yield from ((empty, {}, []) for empty in range(following, height))


def _compare_sheet(sheet: str, runs: list[Run], file: CalculatorFile, found: Comparison) -> None:
    inventory = _Expected(runs)
    # The stretches of the row above, if nothing was wrong in it. Where one is filled down as it should be, it is right.
    sound: list[Stretch] = []
    for row, cells, stretches in _every_row(file.read_rows(sheet), inventory.height):
        vouched: set[int] = set()
        for stretch in stretches:
            if stretch in sound and stretch.columns.isdisjoint(inventory.changes.get(row, ())):
                vouched |= stretch.columns - cells.keys()
            else:
                cells = cells | stretch.cells(row)
        expected, faults = inventory.at(row, vouched), len(found.differences) + len(found.added) + len(found.linked)
        found.cells += len(expected) + len(vouched)
        for column, content in expected.items():
            if fault := _fault(cells.get(column), content):
                label = str(expected.get(0)) if column else ""
                named = f" ({label[1:]})" if label.startswith("'") else ""
                found.differences.append(Difference(address(sheet, row, column) + named, *fault))
        for column in sorted(cells.keys() - expected.keys()):
            if not cells[column].style.is_input:
                found.added.append(address(sheet, row, column))
            elif str(cells[column].content).startswith("="):
                found.linked.append(address(sheet, row, column))
        sound = stretches if faults == len(found.differences) + len(found.added) + len(found.linked) else []


def _fault(cell: FileCell | None, expected: Any) -> tuple[str, str] | None:
    """What the cell is, and what it should be."""
    if cell is None:
        return None if expected == "'" else ("empty", _shown(expected))
    identical = cell.content == expected and type(cell.content) is type(expected)
    if not identical and not _spelled_otherwise(cell.content, expected):
        return _shown(cell.content), _shown(expected)
    if disguises(cell.style.number_format):
        return f"shown through the format {cell.style.number_format}", "shown as it is"
    return None


@lru_cache(maxsize=256)
def disguises(number_format: str) -> bool:
    """Whether a format can show something other than the value, as `"0.9"` or `;;;` does."""
    sections = re.sub(r"\[Red]|_.|[\\() -]", "", number_format).split(";")
    return not all(re.fullmatch(r"General|@|(#,##)?0(\.[0#]+)?(%|E\+0+)?", it) for it in sections)


def _shown(content: Any) -> str:
    return (
        repr(content[1:]) if isinstance(content, str) and content.startswith("'") else str(content).removesuffix(".0")
    )


def _spelled_otherwise(found: Any, expected: Any) -> bool:
    if isinstance(found, str) and isinstance(expected, str) and found[0] == expected[0]:
        return (
            tokens(found) == tokens(expected)
            if found[0] == "="
            else unescape(found).split() == unescape(expected).split()
        )
    if type(found) in (int, float) and type(expected) in (int, float):
        # LibreOffice keeps 15 digits.
        return math.isclose(found, expected, rel_tol=2e-14)
    return False


def tokens(formula: str) -> list[str]:
    found = []
    for token in _TOKEN.findall(formula):
        if token[0].isdigit() or (token[0] == "." and token[1:]):
            found.append(f"{float(token):.14g}")
        elif token != "'":
            found.append(token if token[0] == '"' else token.upper().removeprefix("_XLFN."))
        # LibreOffice writes TRUE(), and programs shorten A1:A1.
        if found[-3:] in (["TRUE", "(", ")"], ["FALSE", "(", ")"]) or found[-3:] == [*found[-1:], ":", *found[-1:]]:
            del found[-2:]
    return found
