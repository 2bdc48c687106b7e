"""Faults that would make Excel repair a file, or that Excel 2010 cannot calculate. Other engines let them pass."""

import re
import zipfile
from functools import cache
from itertools import combinations
from xml.etree import ElementTree

from openpyxl.utils.cell import column_index_from_string
from openpyxl.worksheet.cell_range import CellRange
from pyopenvba.formula import _parse, _prefixes, _spell

_PLAIN = """ABS AND AVERAGE AVERAGEIF AVERAGEIFS CHOOSE
COLUMN COLUMNS CORREL COUNT COUNTA COUNTIF COUNTIFS EXP FIND IF IFERROR INDEX
INT ISBLANK ISERROR ISLOGICAL ISNA ISNUMBER ISTEXT LEFT LEN LN LOOKUP LOWER MATCH MAX MEDIAN MID MIN MOD N NA NOT OR
PERCENTILE PRODUCT ROUND ROW ROWS SMALL SQRT STDEV SUBSTITUTE SUM SUMIF SUMIFS SUMPRODUCT SUMSQ SUMXMY2 TANH TEXT TRIM
STDEVP UPPER VALUE"""
# FORMULATEXT and ISFORMULA are Excel 2013's. They stand only inside IFERROR.
_PREFIXED = "BETA.INV FORMULATEXT GAMMA.INV ISFORMULA NORM.INV NORM.S.DIST NORM.S.INV STDEV.S"
EXCEL_2010 = {*_PLAIN.split(), *(f"_xlfn.{name}" for name in _PREFIXED.split())}

_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_STRING = re.compile(r'"(?:[^"]|"")*"')
_CELL = re.compile(r"(?<![\w.])\$?[A-Z]{1,3}\$?\d+(?![\w(!])")
_RANGE = r"\$?[A-Z]{1,3}\$?\d+:\$?[A-Z]{1,3}\$?\d+"
_RANGE_ARITHMETIC = re.compile(rf"{_RANGE}[-+*/^&=<>]|[-+*/^&=<>](?:\w+!)?{_RANGE}")


def assert_workbook_rules(path, also_allowed=(), dynamic=False):
    """`also_allowed` are further functions, with their prefixes. `dynamic` allows Microsoft 365's array formulas."""
    faults = sorted(set(_faults(path, EXCEL_2010 | set(also_allowed), dynamic)))
    assert not faults, "\n".join(faults[:12])


def _faults(path, allowed, dynamic):
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        yield from (f"holds {name}" for name in members if re.search("vbaProject|externalLink", name))
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        parts = [
            ElementTree.fromstring(archive.read(it)) for it in members if re.search(r"(sheet\d+|Strings).xml$", it)
        ]
    titles = [sheet.get("name") for sheet in book.iter(f"{_TAG}sheet")]
    yield from (f"sheet name {it!r}" for it in titles if not re.fullmatch(r"[^\[\]:*?/\\]{1,31}", it))
    names = list(book.iter(f"{_TAG}definedName"))
    keys = [(name.get("name").lower(), name.get("localSheetId")) for name in names]
    allowed = allowed | {name.get("name") for name in names}
    for name, key in zip(names, keys, strict=True):
        if keys.count(key) > 1 or _looks_like_a_cell(key[0]) or len(name.get("comment", "")) > 255:
            yield f"defined name {name.get('name')}"
        if not name.get("name").startswith("_xlnm."):
            yield from _formula_faults(name.text, allowed, dynamic)
    for part in parts:
        yield from _sheet_faults(part, allowed, dynamic)


def _looks_like_a_cell(name):
    cell = re.fullmatch(r"([a-z]{1,3})(\d+)", name)
    in_grid = cell and column_index_from_string(cell[1]) <= 16_384 and 1 <= int(cell[2]) <= 1_048_576
    return bool(in_grid or re.fullmatch(r"(r\d*)?(c\d*)?", name))


def _sheet_faults(sheet, allowed, dynamic):
    shapes = {}
    for cell in sheet.iter(f"{_TAG}c"):
        formula, value = cell.find(f"{_TAG}f"), cell.find(f"{_TAG}v")
        if (
            value is not None
            and cell.get("t", "n") == "n"
            and not re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", value.text or "")
        ):
            yield f"{cell.get('r')} stores {value.text!r} as a number"
        if formula is not None and formula.text:
            shapes[re.sub(r"(?<=[A-Z])\d+\b", "1", formula.text)] = formula.text
            if value is None or (formula.get("t") == "array" and not dynamic):
                yield f"{cell.get('r')} has no stored value, or needs array entry"
    for formula in shapes.values():
        yield from _formula_faults(formula, allowed, dynamic)
    yield from ("text over 32,767 characters" for it in sheet.iter(f"{_TAG}t") if len(it.text or "") > 32_767)
    for rule in sheet.iter(f"{_TAG}dataValidation"):
        limits = {"error": 255, "prompt": 255, "errorTitle": 32, "promptTitle": 32}
        yield from (f"validation {key} is too long" for key, most in limits.items() if len(rule.get(key, "")) > most)
    for tag in ("formula", "formula1", "formula2"):
        for formula in sheet.iter(f"{_TAG}{tag}"):
            yield from _formula_faults(formula.text, allowed, dynamic)
    merges = [CellRange(it.get("ref")) for it in sheet.iter(f"{_TAG}mergeCell")]
    yield from (f"{one} overlaps {other}" for one, other in combinations(merges, 2) if not one.isdisjoint(other))


@cache
def _refused_by_pyopenvba(shape):
    """Its checker knows Excel's limits, each function's arguments, and which of them must be cells."""
    typed = _prefixes.from_file(f"={shape}")
    try:
        _spell._within_limits(_parse.tokenize(typed[1:], spaces=True))
        _spell._check(_parse.parse(typed))
    except _parse.FormulaError as error:
        return str(error)
    return None


def _formula_faults(formula, allowed, dynamic):
    start = formula[:70]
    if reason := _refused_by_pyopenvba(_CELL.sub("A1", formula)):
        yield f"pyOpenVBA refuses {start}: {reason}"
    if len(formula) >= 8192:
        yield f"formula of {len(formula)} characters: {start}"
    if any(len(text[1:-1].replace('""', '"')) > 255 for text in _STRING.findall(formula)):
        yield f"text over 255 characters in {start}"
    if re.search(r'MATCH\("[^"]*\*', formula):
        yield f"a wildcard MATCH, which in Excel passes over text of more than 255 characters: {start}"
    bare = re.sub(r"'[^']+'!", "Sheet!", _STRING.sub("0", formula))
    if re.search(r'[@\["]|\d#|#REF', bare):
        yield f"a raw @, #, link or stray quote in {start}"
    calls = []  # each open bracket's function, and its arguments so far
    for token in re.findall(r"[\w.]*\(|[){},]|[^(){},]+?(?=[\w.]*\(|[){},]|$)", bare):
        inside = [name for name, _ in calls]
        if token.endswith(("(", "{")):
            name = token[:-1]
            calls.append([name, 1])
            if name and name not in allowed and not name.startswith("_xlpm."):
                yield f"{name} is not allowed: {start}"
            if name in ("IF", "IFERROR") and "SUMPRODUCT" in inside and not dynamic:
                yield f"IF inside SUMPRODUCT: {start}"
            if sum(bool(name) for name, _ in calls) > 64:
                yield f"over 64 levels: {start}"
        elif token in ")}":
            if not calls or calls.pop()[1] > 255:
                yield f"over 255 arguments, or a stray bracket: {start}"
        elif token == "," and calls:
            calls[-1][1] += 1
        elif _RANGE_ARITHMETIC.search(token) and "SUMPRODUCT" not in inside and not dynamic:
            yield f"range arithmetic outside SUMPRODUCT: {start}"
    if calls:
        yield f"an unclosed bracket: {start}"
