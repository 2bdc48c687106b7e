"""A workbook's cells, each with its formula and its stored value.

openpyxl reads the rest of the file, but would need a pass for each, and is slow on shared formulas.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.formula.translate import Translator
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHEET_MAIN_NS

_ROW, _FORMULA, _VALUE = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("row", "f", "v"))
_TEXT_OR_REFERENCE = re.compile(r'"(?:[^"]|"")*"|(?<![\w.])(\$?[A-Z]{1,3})(\d+)(?![\w(!.])')
# A cell that only follows a shared formula, given a pattern for its address.
_FOLLOWER = rb'<c r="%s" s="\d++"(?: t="\w++")?+><f t="shared" si="\d++"/><v>[^<]*+</v></c>'
_STORED = re.compile(rb"<v>[^<]*")
_STRETCH = f"{{{SHEET_MAIN_NS}}}stretch"
_BYTES_AT_ONCE = 1 << 20


class CellStyle(NamedTuple):
    number_format: str
    is_input: bool


class FileCell(NamedTuple):
    # As an inventory has it: a formula after "=", text after "'", or a number.
    content: Any
    stored: Any
    style: CellStyle


class FilledDown:
    """A formula as Excel's fill-down repeats it."""

    def __init__(self, formula: str) -> None:
        self._rows: list[int] = []
        self._template = _TEXT_OR_REFERENCE.sub(self._open_row, formula.replace("{", "{{").replace("}", "}}"))

    def _open_row(self, match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        if int(match[2]) not in self._rows:
            self._rows.append(int(match[2]))
        return f"{match[1]}{{{self._rows.index(int(match[2]))}}}"

    def lower_by(self, rows: int) -> str:
        return self._template.format(*[row + rows for row in self._rows])


@dataclass(frozen=True, eq=False)
class Stretch:
    """Neighbouring cells that follow shared formulas. Rows with the same object have the same formulas, filled down."""

    # Each one's column letters, style, and shared formula's first cell.
    followers: list[tuple[str, CellStyle, tuple[str, int, FilledDown]]]

    @cached_property
    def columns(self) -> set[int]:
        return {column_index_from_string(letters) - 1 for letters, _, _ in self.followers}

    def cells(self, row: int) -> dict[int, FileCell]:
        """Without their stored values."""
        return {
            column_index_from_string(letters) - 1: FileCell(_followed(first, letters, row + 1), None, style)
            for letters, style, first in self.followers
        }


class CellReader:
    def __init__(self, path: Path) -> None:
        self._reader = ExcelReader(path, read_only=True, keep_links=False)
        self._reader.read()
        self.book = self._reader.wb
        self._parts = {sheet.name: relation.target for sheet, relation in self._reader.parser.find_sheets()}
        self._style = cache(self._look_up_style)

    def close(self) -> None:
        self.book.close()

    def rows(self, sheet: str) -> Iterator[tuple[int, dict[int, FileCell]]]:
        """Each row that the file has, from 0, and its cells that hold something, by column from 0."""
        return ((row, cells) for row, cells, _ in self._rows(sheet, None))

    def brief_rows(self, sheet: str, whole: int) -> Iterator[tuple[int, dict[int, FileCell], list[Stretch]]]:
        """Like `rows`, but cells that follow shared formulas come apart, as stretches, unless in the column `whole`.

        Nearly all of a large calculator is such cells, and parsing each would take most of the time.
        """
        letters = rb"(?!%s\d)[A-Z]++" % get_column_letter(whole + 1).encode()
        first, others = (_FOLLOWER % (letters + row) for row in (rb"(?P<row>\d++)", rb"(?P=row)"))
        return self._rows(sheet, re.compile(b"%s(?:%s)*+" % (first, others)))

    def _rows(self, sheet: str, followers: re.Pattern[bytes] | None) -> Iterator[Any]:
        parser: Any = ElementTree.XMLPullParser()
        shared: dict[str | None, tuple[str, int, FilledDown]] = {}
        stretches: dict[str, Stretch] = {}
        for text in self._whole_rows(sheet):
            parser.feed(followers.sub(_as_stretch, text) if followers else text)
            for element in (element for _, element in parser.read_events() if element.tag == _ROW):
                row, firsts = int(element.attrib["r"]), list(shared.values())
                cells = dict(self._cells(element, row, shared))
                if firsts != list(shared.values()):
                    stretches.clear()
                keys = [it.attrib["of"] for it in element.iterfind(_STRETCH)]
                stretches |= {key: self._stretch(key, shared) for key in keys if key not in stretches}
                yield row - 1, cells, [stretches[key] for key in keys]
                element.clear()
        parser.close()

    def _whole_rows(self, sheet: str) -> Iterator[bytes]:
        rest = b""
        with self._reader.archive.open(self._parts[sheet]) as part:
            while more := part.read(_BYTES_AT_ONCE):
                whole, end, rest = (rest + more).rpartition(b"</row>")
                # Another program's rows may end otherwise.
                yield whole + end if end else rest
                rest = rest if end else b""
        yield rest

    def _stretch(self, key: str, shared: Any) -> Stretch:
        found = re.findall(r"r=([A-Z]+) s=(\d+)(?: t=\w+?)?f t=shared si=(\d+)", key)
        return Stretch([(letters, self._style(style), shared[index]) for letters, style, index in found])

    def _cells(self, cells: ElementTree.Element, row: int, shared: Any) -> Iterator[tuple[int, FileCell]]:
        for cell in cells:
            if not len(cell):
                continue
            letters, stored = cell.attrib["r"].rstrip("0123456789"), self._stored(cell)
            if (formula := cell.find(_FORMULA)) is not None:
                content = _formula_text(formula, letters, row, shared)
            else:
                content = f"'{stored}" if isinstance(stored, str) else stored
            if content is not None:
                yield column_index_from_string(letters) - 1, FileCell(content, stored, self._style(cell.get("s", "0")))

    def _stored(self, cell: ElementTree.Element) -> Any:
        kind, text = cell.get("t", "n"), cell.findtext(_VALUE)
        if kind == "inlineStr":
            return unescape("".join(cell.itertext()))
        if not text:
            return None
        if kind == "s":
            return unescape(self._reader.shared_strings[int(text)])
        return float(text) if kind == "n" else text == "1" if kind == "b" else text

    def _look_up_style(self, number: str) -> CellStyle:
        cell = ReadOnlyCell(self.book.worksheets[0], 1, 1, None, style_id=int(number))
        return CellStyle(cell.number_format or "General", not cell.protection.locked)


def _as_stretch(followers: re.Match[bytes]) -> bytes:
    """One element in their place, so that the parser still settles whether they stand in a row or in a comment."""
    # Without what differs from row to row.
    alike = _STORED.sub(b"", followers[0]).replace(followers["row"] + b'" s=', b" s=").replace(b' t="str"', b"")
    return b'<stretch of="%s"/>' % alike.translate(None, b'<>"&')


def _formula_text(formula: ElementTree.Element, letters: str, row: int, shared: Any) -> str:
    """Excel writes a formula once for all the cells that share it."""
    kind = formula.get("t", "normal")
    if kind == "normal":
        return f"={formula.text}"
    if kind != "shared":
        return f"={{{formula.text}}}"
    if formula.text:
        shared[formula.get("si")] = letters, row, FilledDown(f"={formula.text}")
    return _followed(shared[formula.get("si")], letters, row)


def _followed(first_cell: tuple[str, int, FilledDown], letters: str, row: int) -> str:
    first_letters, first_row, first = first_cell
    text = first.lower_by(row - first_row)
    if letters == first_letters:
        return text
    return Translator(text, f"{first_letters}{row}").translate_formula(f"{letters}{row}")
