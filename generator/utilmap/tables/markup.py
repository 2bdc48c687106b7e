"""What calamine does not tell of a sheet, and changes what a cell means.

That is: a number shown as a percentage or with leading zeros, a formula that nothing has calculated, and in .ods a
merged cell. Each format is walked only if a quick look finds one of them.
"""

import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Row and column, from 0.
Place = tuple[int, int]

PERCENT = "%"
_BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"}


@dataclass
class Markup:
    # PERCENT, or as many zeros as the number shows digits.
    looks: dict[Place, str] = field(default_factory=dict)
    uncalculated: list[Place] = field(default_factory=list)
    merged: list[tuple[Place, Place]] = field(default_factory=list)


def markup_of(path: Path, sheet: str) -> Markup:
    if path.suffix.lower() == ".xls":
        return _xls(path, sheet)
    with zipfile.ZipFile(path) as archive:
        return {".ods": _ods, ".xlsb": _xlsb}.get(path.suffix.lower(), _xlsx)(archive, sheet)


def _looks(styles: list[int], formats: dict[int, str]) -> dict[int, str]:
    """The look of each style that has one. `styles` gives each style's number format."""
    codes = _BUILT_IN_FORMATS | formats
    looks = {}
    for style, number in enumerate(styles):
        code = codes.get(number, "")
        # In quotes or after a backslash, % is only a unit.
        if "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", code):
            looks[style] = PERCENT
        elif re.fullmatch("00+", code):
            looks[style] = code
    return looks


def _attribute(element: Element, name: str, default: str = "") -> str:
    """In any namespace, since these differ between versions of a format."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def _parts(archive: zipfile.ZipFile, owner: str) -> dict[str, str]:
    """The files that a file of the package refers to, by id and by kind."""
    folder, name = posixpath.split(owner)
    parts = {}
    for link in ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        parts[link.attrib["Id"]] = parts[posixpath.basename(link.attrib["Type"])] = target
    return parts


def _xlsx(archive: zipfile.ZipFile, name: str) -> Markup:
    main = _parts(archive, "")["officeDocument"]
    book, parts = ElementTree.fromstring(archive.read(main)), _parts(archive, main)
    styles = ElementTree.fromstring(archive.read(parts["styles"])) if "styles" in parts else Element("none")
    looks = _looks(
        [int(it.get("numFmtId", 0)) for it in styles.iterfind("{*}cellXfs/*")],
        {int(it.attrib["numFmtId"]): it.attrib["formatCode"] for it in styles.iterfind("{*}numFmts/*")},
    )
    [link] = [_attribute(it, "id") for it in book.iterfind("{*}sheets/*") if it.get("name") == name]
    content = archive.read(parts[link])
    calculation = {key: value for it in book.iterfind("{*}calcPr") for key, value in it.items()}
    # Programs that cannot calculate ask Excel to, and may store 0 meanwhile.
    asks_excel = calculation.get("fullCalcOnLoad") in ("1", "true")
    stale = calculation.get("calcMode") == "manual" and calculation.get("calcOnSave") in ("0", "false")

    markup = Markup()
    has_formulas = b"<f" in content or b":f>" in content
    lacks_values = has_formulas and re.search(rb"(f>|<f [^>]*/>)\s*(</\w*:?c>|<\w*:?v ?/>|<\w*:?v></)", content)
    styled = any(re.search(rb"s=[\"']%d[\"']" % style, content) for style in looks)
    if not (styled or lacks_values or (has_formulas and (asks_excel or stale))):
        return markup
    results = {}
    for place, cell in _xlsx_cells(content):
        if look := looks.get(int(cell.get("s", 0))):
            markup.looks[place] = look
        children = {child.tag.rpartition("}")[2]: child.text for child in cell}
        if "f" not in children:
            continue
        gave_text = "is" in children or ("v" in children and cell.get("t") == "str")
        if stale or not (children.get("v") or gave_text):
            markup.uncalculated.append(place)
        elif asks_excel and children.get("v"):
            results[place] = children["v"] != "0"
    markup.uncalculated += _placeholders(results)
    return markup


def _placeholders(results: dict[Place, bool]) -> list[Place]:
    """Of formulas that are still to be calculated, those in columns where no result is more than 0 or empty text."""
    calculated = {column for (_, column), result in results.items() if result}
    return [place for place in results if place[1] not in calculated]


def _xlsx_cells(content: bytes) -> Iterator[tuple[Place, Element]]:
    from xlsxwriter.utility import xl_cell_to_rowcol

    row, columns = -1, dict[str, int]()
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag.endswith("}row"):
            # A row or cell with no address follows the one before.
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                if letters and letters not in columns:
                    columns[letters] = xl_cell_to_rowcol(f"{letters}1")[1]
                column = columns.get(letters, column + 1)
                if len(cell):
                    yield (row, column), cell
            element.clear()


# Kinds of record in .xls.
_XLS_FORMULA, _XLS_END, _XLS_MODE, _XLS_UNCALCULATED, _XLS_ON_SAVE, _XLS_SHEET = 6, 10, 13, 94, 95, 133
# A formula's stored result: 0, and empty text. And its flags that ask for calculation.
_XLS_ZERO, _XLS_EMPTY, _XLS_CALCULATE = bytes(8), b"\3\0\0\0\0\0\xff\xff", 0b11


def _xls(path: Path, name: str) -> Markup:
    import xlrd

    with xlrd.open_workbook(path, io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True) as book:
        markup = Markup(uncalculated=_xls_uncalculated(book.mem[book.base : book.base + book.stream_len], book, name))
        formats = {number: it.format_str or "" for number, it in book.format_map.items()}
        looks = _looks([style.format_key for style in book.xf_list], formats)
        # Every such file lists the percentage style, used or not; a cell's own styles are the others.
        if any(not book.xf_list[style].is_style for style in looks):
            rows = enumerate(book.sheet_by_name(name).get_rows())
            styles = (((row, column), cell.xf_index) for row, cells in rows for column, cell in enumerate(cells))
            markup.looks = {place: looks[style] for place, style in styles if style in looks}
    return markup


def _xls_uncalculated(content: bytes, book: Any, name: str) -> list[Place]:
    """xlrd does not tell a formula from its result."""
    # Charts have sheets too, which xlrd does not list.
    sheets = [it for kind, it in _xls_records(content, 0) if kind == _XLS_SHEET and it[5] == 0]
    [start] = struct.unpack_from("<I", sheets[book.sheet_names().index(name)])
    results, settings, excused = {}, {}, False
    for kind, record in _xls_records(content, start):
        if kind == _XLS_FORMULA:
            row, column, result, flags = struct.unpack_from("<HH2x8sH", record)
            results[row, column] = result not in (_XLS_ZERO, _XLS_EMPTY)
            excused |= results[row, column] or (result == _XLS_ZERO and not flags & _XLS_CALCULATE)
        elif kind in (_XLS_MODE, _XLS_ON_SAVE, _XLS_UNCALCULATED):
            settings[kind] = any(record)
    if settings.get(_XLS_MODE) is False and settings.get(_XLS_ON_SAVE) is False:
        return list(results)
    # Few programs mark the sheet as uncalculated. The others leave it with no result at all.
    return _placeholders(results) if _XLS_UNCALCULATED in settings or not excused else []


def _xls_records(content: bytes, at: int) -> Iterator[tuple[int, bytes]]:
    """To the end of the part that starts there."""
    while at + 4 <= len(content):
        kind, length = struct.unpack_from("<HH", content, at)
        if kind == _XLS_END:
            return
        at += 4 + length
        yield kind, content[at - length : at]


# Kinds of record in .xlsb.
_ROW, _NUMBERS, _FORMAT, _STYLE, _SHEET, _CALCULATION, _CELL_STYLES = 0, (2, 5, 9), 44, 47, 156, 157, 617
# For each kind of formula, the bytes of its result that are all 0 if that is empty text, 0 or FALSE.
_RESULT_BYTES = {8: 4, 9: 8, 10: 1, 11: 1}
# Flags of the calculation: asked for on opening, or left unfinished; and done on saving.
_STILL_TO_DO, _ON_SAVE = 0b10001, 0b100000


def _xlsb(archive: zipfile.ZipFile, name: str) -> Markup:
    main = _parts(archive, "")["officeDocument"]
    parts, markup, book = _parts(archive, main), Markup(), list(_records(archive.read(main)))
    looks = _xlsb_looks(archive.read(parts["styles"]) if "styles" in parts else b"")
    calculation = dict(book).get(_CALCULATION)
    automatic, flags = struct.unpack_from("<4xI16xB", calculation) if calculation else (1, 0)
    stale = not automatic and not flags & _ON_SAVE
    if not (looks or stale or flags & _STILL_TO_DO):
        return markup
    links = [(_text_at(record, 8), record) for kind, record in book if kind == _SHEET]
    [link] = [link for link, record in links if _text_at(record, 12 + 2 * len(link)) == name]
    row, results = 0, {}
    for kind, record in _records(archive.read(parts[link])):
        if kind == _ROW:
            [row] = struct.unpack_from("<I", record)
        elif kind in _NUMBERS or kind in _RESULT_BYTES:
            column, style = struct.unpack_from("<IH", record)
            if style in looks:
                markup.looks[row, column] = looks[style]
            if kind in _RESULT_BYTES:
                results[row, column] = any(record[8 : 8 + _RESULT_BYTES[kind]])
    markup.uncalculated = list(results) if stale else _placeholders(results) if flags & _STILL_TO_DO else []
    return markup


def _xlsb_looks(content: bytes) -> dict[int, str]:
    styles: list[int] = []
    formats = {}
    for kind, record in _records(content):
        if kind == _FORMAT:
            formats[struct.unpack_from("<H", record)[0]] = _text_at(record, 2)
        elif kind == _CELL_STYLES:
            styles = []  # those before are the named styles
        elif kind == _STYLE:
            styles.append(struct.unpack_from("<H", record, 2)[0])
    return _looks(styles, formats)


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    stream = io.BytesIO(content)

    def number() -> int:
        """Seven bits a byte, the lowest first; the eighth says that another byte follows."""
        [byte] = stream.read(1)
        return byte if byte < 128 else byte - 128 + 128 * number()

    while stream.tell() < len(content):
        yield number(), stream.read(number())


def _text_at(record: bytes, start: int) -> str:
    [length] = struct.unpack_from("<I", record, start)
    return record[start + 4 : start + 4 + 2 * length].decode("utf-16-le")


def _ods(archive: zipfile.ZipFile, name: str) -> Markup:
    content, markup = archive.read("content.xml"), Markup()
    if not re.search(rb'"percentage"|rows-spanned|formula=|<text:p>0\d', content):
        return markup
    tables = ElementTree.fromstring(content).iterfind(".//{*}table")
    [table] = [it for it in tables if _attribute(it, "name") == name]
    row = 0
    for line in table.iterfind(".//{*}table-row"):
        rows, column = range(row, row + int(_attribute(line, "number-rows-repeated", "1"))), 0
        for cell in line:
            columns = range(column, column + int(_attribute(cell, "number-columns-repeated", "1")))
            kind, shown = _attribute(cell, "value-type"), cell.findtext("{*}p")
            if kind == "percentage":
                markup.looks |= dict.fromkeys(product(rows, columns), PERCENT)
            elif kind == "float" and shown and re.fullmatch(r"0\d+", shown):
                markup.looks |= dict.fromkeys(product(rows, columns), "0" * len(shown))
            elif not kind and shown is None and _attribute(cell, "formula"):
                markup.uncalculated += product(rows, columns)
            if (height := int(_attribute(cell, "number-rows-spanned", "1"))) > 1:
                markup.merged.append(((row, column), (row + height - 1, column)))
            column = columns.stop
        row = rows.stop
    return markup
