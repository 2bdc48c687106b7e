"""A calculator's file: its record, its named areas, and what is kept of its cells as they are read."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from utilmap.errors import DataError
from utilmap.progress import report
from utilmap.workbook.calculator.record_sheet import RECORD, read_record
from utilmap.workbook.toolkit.addresses import area_of
from utilmap.workbook.toolkit.book import Area
from utilmap.workbook.verify.cells import CellReader, FileCell, Stretch

# Every row of the table has the same formulas, so a few are enough to try them.
KEPT_ROWS = 20
# Where no inventory vouches for those formulas, as many are tried as is quick.
_KEPT_IF_UNLISTED = 500


class CalculatorFile:
    def __init__(self, path: Path, reader: CellReader) -> None:
        self.reader, self.book = reader, reader.book
        table, utilities = self.area("Answers"), self.area("Utilities")
        if RECORD not in self.book.sheetnames or table is None:
            raise DataError(
                f"{path} lacks the {RECORD} sheet or the name Answers. It is not a calculator from `utilmap "
                "calculator`, or parts of it have been removed. (A drop-in sheet carries its own checks instead.)"
            )
        self.table = table
        self.utility_column = utilities.column if utilities else table.column + table.width
        self.record = read_record((it.stored for _, cells in reader.rows(RECORD) for it in cells.values()), str(path))
        self.sheets = [sheet.title for sheet in self.book.worksheets if sheet.title != RECORD]
        self.kept_rows = KEPT_ROWS if self.record.inventory else _KEPT_IF_UNLISTED
        # By sheet, then row and column.
        self.kept: dict[str, dict[tuple[int, int], FileCell]] = {}
        # By row: the group and the answers, and the utility that is stored beside them.
        self.scored: dict[int, tuple[list[Any], float]] = {}

    def area(self, name: str) -> Area | None:
        defined = self.book.defined_names.get(name)
        return area_of(defined.attr_text) if defined else None

    def read_rows(self, sheet: str) -> Iterator[tuple[int, dict[int, FileCell], list[Stretch]]]:
        kept, table = self.kept.setdefault(sheet, {}), self.table
        whole_rows: Iterator[tuple[int, dict[int, FileCell], list[Stretch]]] = (
            (*it, []) for it in self.reader.rows(sheet)
        )
        for row, cells, stretches in (
            self.reader.brief_rows(sheet, self.utility_column) if sheet == table.sheet else whole_rows
        ):
            in_table = sheet == table.sheet and 0 <= row - table.row < table.height
            if in_table:
                report("row", row - table.row + 1, table.height)
                self._keep_if_scored(row, cells)
            if not in_table or row - table.row < self.kept_rows:
                for some in (cells, *(stretch.cells(row) for stretch in stretches)):
                    kept |= {(row, column): cell for column, cell in some.items()}
            yield row, cells, stretches

    def _keep_if_scored(self, row: int, cells: dict[int, FileCell]) -> None:
        utility = cells.get(self.utility_column)
        if utility and type(utility.stored) is float:
            columns = range(self.table.column - 1, self.table.column + self.table.width)
            self.scored[row] = [cells[at].stored if at in cells else None for at in columns], utility.stored

    def named_cells(self, name: str) -> list[FileCell | None]:
        """Down the first column of a named area, once its sheet has been read."""
        if (area := self.area(name)) is None:
            return [None]
        kept = self.kept.get(area.sheet, {})
        return [kept.get((row, area.column)) for row in range(area.row, area.row + area.height)]

    def stored(self, name: str) -> list[Any]:
        return [cell and cell.stored for cell in self.named_cells(name)]
