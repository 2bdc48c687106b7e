"""A table as .xlsx. XlsxWriter makes the workbook; the rows, nearly all of the work, are made a column at a time."""

import datetime
import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping
from html import escape
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from utilmap.errors import OutputError
from utilmap.tables.distinct import as_written
from utilmap.tables.headers import is_number
from utilmap.tables.limits import MAX_COLUMNS
from utilmap.tables.marked import Percent
from utilmap.tables.names import ID_HEADERS, plain
from utilmap.tables.origin import origin_of

_SHEET = "xl/worksheets/sheet1.xml"
_SHEET_ROWS = 1_048_576
_CELL_CHARACTERS = 32_767
_BLOCK_CELLS = 200_000
_FORMATS = {"date": "yyyy-mm-dd", "moment": "yyyy-mm-dd hh:mm:ss", "time": "[h]:mm:ss", "percent": "0.0%"}
_DAY_ZERO, _DAY = datetime.datetime(1899, 12, 30), datetime.timedelta(days=1)
# Excel takes 1900 for a leap year, and has no earlier dates.
_FIRST_DAY = datetime.datetime(1900, 3, 1)
# What Excel can hold as a number and show unchanged: not 007, 1.10, +44, 1E5 or a 16-digit id.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|-?(0|[1-9][0-9]{0,14})\.[0-9]*[1-9]")
# XML cannot hold these, so Excel writes them as _x000D_, and must be told when such text is meant.
_NEEDS_A_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(frame: pd.DataFrame, path: Path, about: Mapping[str, object]) -> None:
    if len(frame) >= _SHEET_ROWS:
        raise OutputError(f"A sheet holds {_SHEET_ROWS - 1:,} rows and there are {len(frame):,}. Write a .csv.")
    if frame.shape[1] > MAX_COLUMNS:
        raise OutputError(f"A sheet holds {MAX_COLUMNS:,} columns and there are {frame.shape[1]:,}. Write a .csv.")
    with zipfile.ZipFile(_skeleton(frame, about)) as skeleton, zipfile.ZipFile(path, "w") as book:
        book.compression, book.compresslevel = zipfile.ZIP_DEFLATED, 3
        for name in skeleton.namelist():
            if name != _SHEET:
                book.writestr(name, skeleton.read(name))
        with book.open(_SHEET, "w") as sheet:
            for text in _sheet(skeleton.read(_SHEET).decode(), frame):
                sheet.write(text.encode())


def _skeleton(frame: pd.DataFrame, about: Mapping[str, object]) -> io.BytesIO:
    """The workbook with its header, and a second row that has a blank cell in each of the number formats."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet, bold = book.add_worksheet("Data"), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, (name, cells) in enumerate(frame.items()):
            longest = max(map(len, map(str, [name, *cells.iloc[:20].dropna()])))
            sheet.set_column(column, column, min(max(longest + 2, 11), 40))
            sheet.write_string(0, column, str(name), bold)
        for column, code in enumerate(_FORMATS.values()):
            sheet.write_blank(1, column, None, book.add_format({"num_format": code}))
        if about:
            sheet = book.add_worksheet("About")
            sheet.set_column(0, 0, max(map(len, about)) + 2, bold)
            sheet.set_column(1, 1, 100, book.add_format({"text_wrap": True, "align": "left"}))
            for row, fact in enumerate(about.items()):
                sheet.write_row(row, 0, fact)
    return file


def _sheet(skeleton: str, frame: pd.DataFrame) -> Iterator[str]:
    start, _, rest = skeleton.partition('<row r="2"')
    samples, _, end = rest.partition("</row>")
    styles = dict(zip(_FORMATS, re.findall(r' s="\d+"', samples), strict=True))
    letters = [xl_col_to_name(column) for column in range(frame.shape[1])]
    corner = f"{letters[-1] if letters else 'A'}{len(frame) + 1}"
    yield re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="A1:{corner}"', start)

    decimal = None if origin_of(frame).typed else frame.attrs.get("decimal", ".")
    columns = [_cells(column, decimal, styles) for _, column in frame.items()]
    step = max(_BLOCK_CELLS // max(len(columns), 1), 1)
    for first in range(0, len(frame), step):
        numbers = [str(row + 2) for row in range(first, min(first + step, len(frame)))]
        block = [
            [
                f'<c r="{letter}{number}"{cell}' if cell else ""
                for number, cell in zip(numbers, cells[first : first + step], strict=True)
            ]
            for letter, cells in zip(letters, columns, strict=True)
        ]
        yield "".join(
            f'<row r="{number}">{"".join(cells)}</row>' for number, *cells in zip(numbers, *block, strict=True)
        )
    yield end


def _cells(column: pd.Series, decimal: str | None, styles: Mapping[str, str]) -> list[str]:
    """Each cell's XML, from after its address. `decimal` is None if the table's text is known to be text."""
    if decimal and column.dtype.kind == "O":
        numerals = [cell for cell in column.unique() if isinstance(cell, str) and is_number(cell)]
        # Beside 1.10, 1.1 is a code too; and a column that is half text would give wrong sums in Excel.
        is_code = plain(column.name) in ID_HEADERS and not all(map(str.isdigit, numerals))
        if is_code or not all(_is_plain_number(cell, decimal) for cell in numerals):
            decimal = None
    places, texts = as_written(column, lambda cells: [_cell(cell, decimal, styles) for cell in cells])
    return np.array(texts, object)[places].tolist()


def _is_plain_number(text: str, decimal: str) -> bool:
    if decimal != "." and "." in text:
        return False
    pointed = text.replace(decimal, ".")
    if not _PLAIN_NUMBER.fullmatch(pointed):
        return False
    return len(pointed.lstrip("-0.").replace(".", "")) <= 15 or repr(float(pointed)) == pointed


def _cell(cell: object, decimal: str | None, styles: Mapping[str, str]) -> str:
    def number(value: object, style: str = "") -> str:
        return f"{styles.get(style, '')}><v>{value}</v></c>"

    if isinstance(cell, str):
        return number(cell.replace(decimal, ".")) if decimal and is_number(cell) else _text(cell)
    if isinstance(cell, bool | np.bool_):
        return f' t="b"><v>{int(cell)}</v></c>'
    if isinstance(cell, int | np.integer):
        return number(cell) if abs(int(cell)) < 10**15 else _text(str(cell))
    if isinstance(cell, Real) and math.isfinite(cell):
        return number(float(cell), "percent" if isinstance(cell, Percent) else "")
    if isinstance(cell, datetime.date):
        time = cell.time() if isinstance(cell, datetime.datetime) else datetime.time()
        if (moment := datetime.datetime.combine(cell, time)) >= _FIRST_DAY:
            return number((moment - _DAY_ZERO) / _DAY, "date" if time == datetime.time() else "moment")
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(_DAY_ZERO, cell, None) - _DAY_ZERO
    if isinstance(cell, datetime.timedelta) and cell.days >= 0:
        return number(cell / _DAY, "time")
    return _text(str(cell))


def _text(text: str) -> str:
    if len(text) > _CELL_CHARACTERS:
        raise OutputError(f"The cell that starts {text[:30]!r} is too long for Excel. Write a .csv.")
    coded = _NEEDS_A_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", escape(text, quote=False))
    keeps_space = ' xml:space="preserve"' if text != text.strip() else ""
    return f' t="inlineStr"><is><t{keeps_space}>{coded}</t></is></c>' if text else ""
