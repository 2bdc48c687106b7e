"""How the Calculator's rows find their answers, so that moving cells cannot give a wrong utility.

A reference to a cell follows it when it is cut, dragged or pushed along, and would then score one question's answer
as another's. So no formula refers to a yellow cell. Each reads INDEX(Entered, its own row, the column that has its
input's name), and what is scored is what is seen. Moving a range's edge moves the range, so those of Entered lie
outside the yellow cells.
"""

from dataclasses import replace

import numpy as np

from utilmap.algebra.expression import Expression
from utilmap.algebra.tree import Node, call, node_of, placed, written
from utilmap.workbook.calculator.lines import Line, cell
from utilmap.workbook.calculator.row_table import RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Area, Book, Formula, as_range, first_of, quoted
from utilmap.workbook.toolkit.reading import linked_zero_words, spills_zeros

# The names of the two columns of labels, which no input can have.
ID, GROUP = "(id)", "(group)"
_ROWS_WATCHED_BELOW = 100
# The rows of Entered above the answers: the names, and what each allows.
_HEADERS = 2
_MOVED = "invalid: this cell has been moved away from its row's formulas. Undo that."
_PUSHED = "cells were inserted or deleted, which pushed a row's formulas sideways. Undo that."
_UNNAMED = "a column's name is gone from the headers, or is not under its question. Undo the change to them."


class EntryGrid:
    """Make it once the table has its visible columns. `prefix` starts the ranges' names, and `labels` are the lines
    that read the id and the group, if any do."""

    def __init__(
        self, book: Book, prefix: str, table: RowTable, working: Working, answers: Area, labels: dict[str, Line]
    ) -> None:
        self.table, self.working, sheet = table, working, table.sheet
        height, width = _HEADERS + table.rows + _ROWS_WATCHED_BELOW, answers.column + answers.width + 1
        entered, self._answers = f"{prefix}Entered", written(f"{prefix}Answers")
        self._entered = entered
        book.names[entered] = sheet.area(table.top + 1, 0, height, width)
        self._add_row_lines()
        self._named = labels | working.read
        self._labels = list(labels.values())
        columns = [*range(len(labels)), *range(answers.column, answers.column + answers.width)]
        for column, (name, line) in zip(columns, self._named.items(), strict=True):
            place, question = f"MATCH({quoted(name)},INDEX({entered},1,0),0)", sheet.area(table.top, column).local
            found = f"IF({first_of('COLUMN', entered)}-1+{place}=COLUMN({question}),{place},NA())"
            table.subheaders[line] = "Its column", Formula(found, column + 1)
            table.cells["answer", name] = call("INDEX", written(entered), self._row, cell("note", line))
        read = list(working.read.values())
        places = cell("notes", read[0], read[-1])
        table.typed = lambda at: call("INDEX", written(entered), self._row, call("INDEX", places, at))
        for result in (working.utility, working.status, working.simulated):
            if result:
                table.formulas[result] = self._beside_its_row(result)

    def _add_row_lines(self) -> None:
        """A row whose formulas have been pushed sideways reads nothing, since they may now lie within Entered."""
        table, lines, entries = self.table, self.working.lines, self.working.entries
        found = 'IF(COLUMN()=COLUMN({above}),IF(COUNTA(INDEX({entered},ROW()-{above},0))>0,ROW()-{above},""),"")'
        rows = Expression(
            written(found, above=cell("above"), entered=written(self._entered)), np.arange(len(entries)) + _HEADERS + 1
        )
        self._row = lines.new("Its row of Entered", "Reading", rows, None)
        table.subheaders[self._row] = "Rows above", Formula(f"{first_of('ROW', self._entered)}-1", table.top + 1)
        columns = [entries.ids, entries.groups, *entries.cells.values()]
        counts = sum((np.array([it is not None for it in column], int) for column in columns if column), np.int64(0))
        filled = Expression(written("COUNTA(INDEX({},{},0))", written(self._entered), self._row), counts)
        self._filled = lines.new("Cells filled", "Reading", filled, self._row)
        lines[:0] = [self._row, self._filled]
        table.cells["above",] = cell("note", self._row)
        table.cells["row",] = node_of(self._row)
        table.cells["filled",] = call("N", self._filled)

    def _beside_its_row(self, result: Line) -> Node:
        in_place = written("AND(ROW({})=ROW(),COLUMN({})=COLUMN())", self._row, cell("note", result))
        return call("IF", in_place, result.formula, _MOVED if result.is_text else call("NA"))

    def problem(self, otherwise: str) -> str:
        """Adds a last column of ones, which a row loses if it is pushed sideways. Call it once the table is placed."""
        table, lines = self.table, list(self._named.values())
        column = table.add("End of the row", 8, header=table.WORKING_HEADER)
        ends = table.sheet.fill(column, [1] * table.rows, styles.WORKING, "1")
        in_line = f"COUNT({as_range(ends.local)})=COUNTA({as_range(table.columns[lines[-1]].local)})"
        places = [cell("note", line) for line in self._labels] + [cell("notes", lines[len(self._labels)], lines[-1])]
        named = f"COUNT({','.join(map(table.address, places))})={len(lines)}"
        if links := [table.columns[line] for line in self.working.links.values()]:
            # Every row stops, since a mean of the others would leave out just the people who answered 0.
            spills = table.sheet.spelled(placed(spills_zeros(self._answers), table.address))
            linked = as_range(replace(links[0], width=len(links)).local)
            message = f"an answer is {linked_zero_words(self.working.plan.zeros_sheet)}"
            otherwise = f"IF(OR(SUM({linked})>0,{spills}),{quoted(message)},{otherwise})"
        return f"IF({in_line},IF({named},{otherwise},{quoted(_UNNAMED)}),{quoted(_PUSHED)})"

    def left_out(self) -> str:
        """Whether anything is entered where no row's formulas read it."""
        entered, filled = self._entered, as_range(self.table.columns[self._filled].local)
        return f"IFERROR(COUNTA({entered})<>COUNTA(INDEX({entered},1,0),INDEX({entered},2,0))+SUM({filled}),TRUE)"
