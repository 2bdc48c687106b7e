"""Many rows that are alike, written straight into the file that XlsxWriter made of all the rest.

XlsxWriter searches every cell's formula, and spells it out. Excel's own files give a column's formula once and
share it, which is several times quicker to write and to open.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from xlsxwriter.utility import xl_col_to_name

from utilmap.errors import OutputError
from utilmap.progress import report
from utilmap.workbook.toolkit.book import Fill

_ROWS_AT_ONCE = 500
_LONGEST_TEXT = 32_767
_ERRORS = ("#N/A", "#NUM!", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NULL!")
# A workbook's text spells these as _x000B_.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


@dataclass(frozen=True)
class LongRun:
    """The row above it is in the file already, and lends it its formats."""

    rows: range
    fills: list[Fill]
    # If not, every cell has its formula in full, which more programs can read.
    shares: bool


def write_with_runs(package: BytesIO, runs: Sequence[Sequence[LongRun]], path: Path, level: int) -> None:
    """`runs` has a list for each sheet, and `level` is that of compression."""
    by_member = {f"xl/worksheets/sheet{number}.xml": its for number, its in enumerate(runs, 1) if its}
    with ZipFile(package) as source, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=level) as target:
        for name in source.namelist():
            # Opened by name, a member bears no time of writing.
            with target.open(name, "w") as member:
                if name in by_member:
                    member.writelines(text.encode() for text in _sheet_xml(source.read(name).decode(), by_member[name]))
                else:
                    member.write(source.read(name))


def _sheet_xml(xml: str, runs: Sequence[LongRun]) -> Iterator[str]:
    done = shared = 0
    for run in runs:
        above = xml.index(f'<row r="{run.rows.start}"')
        end = xml.index("</row>", above) + len("</row>")
        yield xml[done:end]
        formats = dict(re.findall(r'<c r="([A-Z]+)\d+" s="(\d+)"', xml[above:end]))
        for start in range(0, len(run.rows), _ROWS_AT_ONCE):
            report("row", start, len(run.rows))
            rows = run.rows[start : start + _ROWS_AT_ONCE]
            numbers = [str(row + 1) for row in rows]
            columns = [_cells(fill, rows, numbers, formats, run, shared + at) for at, fill in enumerate(run.fills)]
            by_row = zip(numbers, zip(*columns, strict=True), strict=True)
            yield "".join(f'<row r="{number}">{"".join(cells)}</row>' for number, cells in by_row)
        done, shared = end, shared + len(run.fills)
    yield xml[done:]


def _cells(fill: Fill, rows: range, numbers: list[str], formats: dict[str, str], run: LongRun, index: int) -> list[str]:
    letter, values = xl_col_to_name(fill.area.column), fill.values_in(rows)
    look, formula = formats.get(letter, "0"), f'<f t="shared" si="{index}"/>' if fill.pieces else ""
    if formula and not run.shares:
        pieces = [escape(piece, quote=False) for piece in fill.pieces]
        formulas = (f"<f>{row.join(pieces)}</f>" for row in numbers)
        return [
            f'<c r="{letter}{row}" s="{look}"{_content(*it)}</c>'
            for row, *it in zip(numbers, formulas, values, strict=True)
        ]
    # Most columns have few distinct values. The type keeps TRUE apart from 1.
    keys = list(zip(map(type, values), values, strict=True))
    contents = {key: _content(formula, key[1]) for key in set(keys)}
    cells = [f'<c r="{letter}{row}" s="{look}"{contents[key]}</c>' for row, key in zip(numbers, keys, strict=True)]
    if formula and rows.start == run.rows.start:
        text, area = escape(str(fill.formula(rows.start)), quote=False), f"{letter}{numbers[0]}:{letter}{run.rows.stop}"
        first = _content(f'<f t="shared" ref="{area}" si="{index}">{text}</f>', values[0])
        cells[0] = f'<c r="{letter}{numbers[0]}" s="{look}"{first}</c>'
    return cells


def _content(formula: str, value: Any) -> str:
    """A cell from its type on."""
    if value is None:
        return ">"
    if isinstance(value, bool):
        return f' t="b">{formula}<v>{value:d}</v>'
    if not isinstance(value, str):
        return f">{formula}<v>{value:.16G}</v>"
    if len(value) > _LONGEST_TEXT:
        raise OutputError(f"A cell's text is beyond Excel's limits: {value[:40]!r}")
    text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(value, quote=False))
    if not formula:
        return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'
    return f' t="{"e" if value in _ERRORS else "str"}">{formula}<v>{text}</v>'
