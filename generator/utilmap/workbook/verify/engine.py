"""A calculator's own formulas, live in the ironcalc spreadsheet engine, with its table cut to a few rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import ironcalc

from utilmap.workbook.toolkit.book import Area
from utilmap.workbook.verify.file import CalculatorFile


class LiveCalculator:
    """Make it when the file's cells have been read."""

    def __init__(self, file: CalculatorFile, rows: int) -> None:
        self._file, table = file, file.table
        self.rows = min(table.height, rows)
        self._whole_column = re.compile(rf"(\${table.row + 1}:\$[A-Z]+\$){table.row + table.height}\b")
        self._model = ironcalc.create("calculator", "en", "UTC")
        self._model.rename_sheet(0, "Unused")
        self._sheets = {sheet: place for place, sheet in enumerate(file.kept, 1)}
        for sheet in file.kept:
            self._model.add_sheet(sheet)
        for name, defined in file.book.defined_names.items():
            if (area := file.area(name)) and area.sheet in self._sheets:
                self._model.new_defined_name(name, None, self._shortened(defined.attr_text))
        for sheet, cells in file.kept.items():
            for (row, column), cell in cells.items():
                if sheet == table.sheet and self.rows <= row - table.row < table.height:
                    continue
                # An input may be linked to a sheet that is not here.
                self._put(sheet, row, column, cell.stored if cell.style.is_input else cell.content)

    def _shortened(self, formula: str) -> str:
        return self._whole_column.sub(rf"\g<1>{self._file.table.row + self.rows}", formula)

    def _put(self, sheet: str, row: int, column: int, content: Any) -> None:
        place = self._sheets[sheet], row + 1, column + 1
        if content is None:
            self._model.clear_cell_contents(*place)
        elif type(content) in (int, float):
            self._model.update_cell_with_number(*place, float(content))
        elif str(content).startswith("="):
            self._model.update_cell_with_formula(*place, self._shortened(content))
        else:
            self._model.update_cell_with_text(*place, str(content).removeprefix("'"))

    def area(self, name: str) -> Area | None:
        area, table = self._file.area(name), self._file.table
        in_table = area and (area.sheet, area.row, area.height) == (table.sheet, table.row, table.height)
        return replace(area, height=self.rows) if area and in_table else area

    def enter(self, name: str, rows: Sequence[Sequence[Any]]) -> None:
        """Types into a named area, if the calculator has it."""
        if area := self.area(name):
            for row, cells in enumerate(rows, area.row):
                for column, cell in enumerate(cells, area.column):
                    self._put(area.sheet, row, column, cell)

    def calculate(self) -> None:
        self._model.evaluate()

    def column(self, name: str) -> list[Any]:
        if (area := self.area(name)) is None:
            return []
        return [self.value(area.sheet, row, area.column) for row in range(area.row, area.row + area.height)]

    def value(self, sheet: str, row: int, column: int) -> Any:
        return self._model.get_cell_value(self._sheets[sheet], row + 1, column + 1)
