"""A Book as an .xlsx file, through XlsxWriter, whose silent failures become errors here."""

import math
import textwrap
import warnings
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import xlsxwriter

from utilmap.errors import OutputError
from utilmap.files import PathLike, written_whole
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Book, Cell, Chart, Fill, Sheet
from utilmap.workbook.toolkit.long_runs import LongRun, write_with_runs
from utilmap.workbook.toolkit.styles import Style

# Beyond this many cells, a run shares its formulas.
_LONGEST_SHORT_RUN = 50_000
# Beyond this many, a run of formulas is written without XlsxWriter, unless it has text for that to store in the way
# that more previewers can show.
_LONGEST_SLOW_RUN = 2_000
# In place of the time of writing, so that the same book always gives the same bytes.
_CREATED = datetime(2000, 1, 1)
_A4 = 9
_DEFAULT_WIDTH = 8.43
_TALLEST_ROW = 409


class _EmptyText(str):
    """XlsxWriter stores a result that equals "" as a number with no digits, which viewers may show as 0."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


_EMPTY = _EmptyText()


def check_suffix(path: PathLike) -> None:
    if Path(path).suffix.lower() != ".xlsx":
        raise OutputError(f"A workbook is an .xlsx file: name it {Path(path).stem or 'calculator'}.xlsx.")


def save_book(book: Book, path: PathLike, *, compact: bool = False) -> None:
    """A `compact` file shares its formulas however few its rows, and is compressed as far as can be."""
    check_suffix(path)
    with warnings.catch_warnings(action="error", category=UserWarning):
        file = xlsxwriter.Workbook(package := BytesIO(), {"in_memory": True})
        file.set_properties({"title": " ".join(book.title.split())[:250], "created": _CREATED})
        formats = _Formats(file)
        runs = [_write_sheet(file, sheet, formats, 0 if compact else _LONGEST_SHORT_RUN) for sheet in book.sheets]
        for name, meaning in book.names.items():
            file.define_name(name, f"={meaning}")
        file.close()
    with written_whole(path) as scratch:
        write_with_runs(package, runs, scratch, level=9 if compact else 3)


class _Formats:
    def __init__(self, file: Any) -> None:
        self.file = file
        self._known: dict[frozenset[Any], Any] = {}

    def of(self, style: Style) -> Any:
        if (key := frozenset(style.items())) not in self._known:
            self._known[key] = self.file.add_format({"valign": "vcenter"} | style)
        return self._known[key]


def _write_sheet(file: Any, sheet: Sheet, formats: _Formats, longest_short_run: int) -> list[LongRun]:
    """Returns the runs of which only the first and last rows are written."""
    page, long_runs = file.add_worksheet(sheet.name), []
    _lay_out(page, sheet)
    for area, rule in sheet.validations:
        page.data_validation(*area.corners, rule)
    for area, condition, style in sheet.highlights:
        rule = {"type": "formula", "criteria": f"={condition}", "format": file.add_format(style)}
        page.conditional_format(*area.corners, rule)
    for chart in sheet.charts:
        placing = {"x_offset": 14, "description": chart.title}
        page.insert_chart(chart.corner.row, chart.corner.column, _drawn(file, chart), placing)
    for rows, fills in sheet.runs():
        shares = len(rows) * len(fills) > longest_short_run
        is_long = len(rows) > 2 and (shares or _is_slow_to_write(rows, fills))
        if is_long:
            long_runs.append(LongRun(rows[1:-1], fills, shares))
        for some in (rows[:1], rows[-1:]) if is_long else (rows,):
            for row, cells in zip(some, sheet.cells_in(some, fills), strict=True):
                _write_row(page, sheet, row, cells, formats)
    return long_runs


def _is_slow_to_write(rows: range, fills: list[Fill]) -> bool:
    constants = (value for fill in fills if not fill.pieces for value in fill.values_in(rows))
    formulas = len(rows) * sum(bool(fill.pieces) for fill in fills)
    return formulas > _LONGEST_SLOW_RUN and not any(isinstance(value, str) for value in constants)


def _lay_out(page: Any, sheet: Sheet) -> None:
    page.hide_gridlines(2)
    page.outline_settings(symbols_right=False)
    for column, width in sheet.widths.items():
        page.set_column(column, column, width, None, {"level": int(column in sheet.grouped)})
    if any(sheet.frozen):
        page.freeze_panes(*sheet.frozen)
    if sheet.labels:
        page.ignore_errors({"number_stored_as_text": sheet.labels.local.replace("$", "")})
    page.set_paper(_A4)
    page.set_margins(0.5, 0.5, 0.6, 0.7)
    page.set_footer("&L&8&F, &A&R&8Page &P of &N")
    page.fit_to_pages(*sheet.printing.pages)
    if sheet.printing.landscape:
        page.set_landscape()
    if sheet.printing.area:
        page.print_area(*sheet.printing.area.corners)
    if sheet.printing.headers:
        page.repeat_rows(*sheet.printing.headers.corners[::2])
        page.repeat_columns(*sheet.printing.headers.corners[1::2])


def _drawn(file: Any, chart: Chart) -> Any:
    drawn, fill = file.add_chart({"type": chart.kind}), {"color": styles.TEAL}
    dots = {"marker": {"type": "circle", "size": 4, "fill": fill, "border": {"none": True}}}
    look = dots if chart.kind == "scatter" else {"fill": fill, "gap": 10}
    drawn.add_series({"categories": f"={chart.x}", "values": f"={chart.y}"} | look)
    small, grid = {"size": 8, "color": styles.GREY}, {"visible": True, "line": {"color": styles.RULE}}
    axis = {"name_font": small, "num_font": small, "label_position": "low"}
    along = {"major_gridlines": grid} if chart.kind == "scatter" else {"num_font": small | {"rotation": -60}}
    drawn.set_x_axis(axis | along | {"name": chart.x_title})
    drawn.set_y_axis(axis | {"name": chart.y_title, "major_gridlines": grid})
    drawn.set_title({"name": chart.title, "name_font": {"size": 10}})
    drawn.set_legend({"none": True})
    drawn.set_chartarea({"border": {"none": True}})
    drawn.set_size({"width": chart.size[0], "height": chart.size[1]})
    return drawn


def _write_row(page: Any, sheet: Sheet, row: int, cells: list[Cell], formats: _Formats) -> None:
    if row in sheet.cells:
        _prepare_row(page, sheet, row, formats)
    for column, formula, value, style in cells:
        look = formats.of(style)
        if formula is None:
            failed = _write_constant(page, row, column, value, look)
        elif size := sheet.spills.get((row, column)):
            last = row + size[0] - 1, column + size[1] - 1
            failed = page.write_dynamic_array_formula(row, column, *last, formula, look, value)
        else:
            failed = page.write_formula(row, column, formula, look, _EMPTY if value == "" else value)
        if failed:
            raise OutputError(f"{sheet.area(row, column)} is beyond Excel's limits: {str(value)[:40]!r}")


def _write_constant(page: Any, row: int, column: int, value: Any, look: Any) -> int:
    if value is None:
        return page.write_blank(row, column, None, look)
    if isinstance(value, str):
        return page.write_string(row, column, value, look)
    return (page.write_boolean if isinstance(value, bool) else page.write_number)(row, column, value, look)


def _prepare_row(page: Any, sheet: Sheet, row: int, formats: _Formats) -> None:
    """Merges, and a height: Excel does not fit a row to merged cells."""
    needed, spans = 15.0, []
    for column, _, value, style in sheet.cells[row].values():
        span, size, lines = sheet.spans.get((row, column), 1), style.get("font_size", 11), 1
        if style.get("text_wrap") and isinstance(value, str):
            width = sum(sheet.widths.get(column + offset, _DEFAULT_WIDTH) for offset in range(span))
            characters = max(1, math.floor(width * 11 / size * (1.0 if style.get("bold") or width < 30 else 1.08)))
            lines = sum(len(textwrap.wrap(line, characters)) or 1 for line in value.split("\n"))
        needed = max(needed, lines * size * 1.3 + 3)
        if span > 1:
            spans.append((row, column, row, column + span - 1, "", formats.of(style)))
    page.set_row(row, min(sheet.heights.get(row, needed), _TALLEST_ROW))
    for merge in spans:
        page.merge_range(*merge)
