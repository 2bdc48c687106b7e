"""The drop-in sheet for an Excel that has no LAMBDA: a block of the calculator's rows, beneath the numbers."""

import numpy as np

from utilmap.algebra.tree import Reference
from utilmap.errors import DataError
from utilmap.mapping.mapping import Mapping
from utilmap.messages import Setting
from utilmap.rows.options import ReadOptions
from utilmap.workbook.calculator.calculator_sheet import SPILT, guide_entry
from utilmap.workbook.calculator.checks_sheet import write_cases
from utilmap.workbook.calculator.entry_grid import ID, EntryGrid
from utilmap.workbook.calculator.row_table import RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.drop_in.sheet import SPAN, OneSheet
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, quoted
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.sizes import refuse_too_many


class PlainDropIn(OneSheet):
    @np.errstate(all="ignore")
    def __init__(self, book: Book, mapping: Mapping, name: str, options: ReadOptions, rows: int) -> None:
        super().__init__(book, mapping, name, options)
        if options.order:
            raise DataError(
                "A block of plain formulas has a header for each column, so leave out ", Setting("order"), "."
            )
        blocks, plan = self.blocks, self.plan
        self.working = Working(plan, of_people(plan.form, [], plan.coding))
        self.evidence = self.working.evidence(home=name)
        refuse_too_many(len(self.working.score().lines), rows)
        use = (
            f"Enter one person a row in the yellow block at its foot (type {name}_Answers in the Name Box), and link "
            f"your model to {name}_Utilities. It needs Excel 2010 or later, and no macros."
        )
        self._introduce(use, self.evidence.topics)
        book.names[f"{name}_Mapping"] = self._fact("Mapping", self._identity())
        # These refer to cells further down, so their rows are set aside.
        state, verdict, notice = (self.sheet.area(blocks.row + down, 1) for down in range(3))
        blocks.row += 3
        problem = self._mapping(self.working.xp, state, SPAN)
        self._checks(verdict)
        self._rows(rows, state, problem or "", notice)

    def _addresses(self, places: dict[Reference, Area]) -> dict[Reference, str]:
        return {reference: area.local for reference, area in places.items()}

    def _checks(self, verdict: Area) -> None:
        test, passed = write_cases(self.blocks, self.plan, self._addresses(self.blocks.published), grouped=False)
        self._verdict(verdict, Formula(f'IF({test},"PASS","FAIL")', "PASS" if passed else "FAIL"))

    def _rows(self, rows: int, state: Area, problem: str, notice: Area) -> None:
        blocks, sheet, working, plan = self.blocks, self.sheet, self.working, self.plan
        blocks.heading("Signs that the answers are not what is asked for")
        stop = sheet.area(blocks.row, 1)
        signs = Blocks(sheet, stop.row + 1)
        blocks.row = signs.row + self.evidence.height
        blocks.heading("Your answers", "Leave a cell empty for no answer.")
        table = RowTable(sheet, working.lines, blocks.row, rows)
        ids = table.fill(table.add("ID", 0, ID, "optional"), [], styles.INPUT | styles.AS_TEXT)
        questions, allowed = (
            [self._following("Coding", [describe(entry, it) for it in plan.form.codings]) for entry in plan.form.inputs]
            for describe in (plan.question, plan.allowed)
        )
        answers = table.add_answers(working, questions, allowed, styles.INPUT)
        # The right edge of the range that the rows read.
        table.add(None, 0.8)
        utilities, statuses = (
            table.add_line(working.utility, 13, styles.RESULT, note=self._identity()),
            table.add_status(working),
        )
        grid = EntryGrid(self.book, f"{self.name}_", table, working, answers, {})
        table.finish(self._addresses(blocks.places), stop, grouped=False)
        guide_entry(table, working, answers)
        names = {"IDs": ids, "Answers": answers, "Utilities": utilities, "Statuses": statuses}
        self.book.names |= {f"{self.name}_{name}": area for name, area in names.items()}

        objection = self.evidence.write(signs, table.address) if self.evidence.objections else '""'
        reason = Formula(grid.problem(f'IF({state.local}="ok",{objection},{state.local})'), problem)
        sheet.put(stop.row, 0, "Reason to stop every row", styles.TEXT)
        sheet.put(stop.row, 1, reason, styles.PARAGRAPH, SPAN - 1)
        formula = f'IF({stop.local}<>"",{stop.local},IF({grid.left_out()},{quoted(SPILT)},"ok"))'
        sheet.put(notice.row, 0, "State of the rows", styles.TEXT)
        self.book.names[f"{self.name}_Rows_State"] = sheet.put(
            notice.row, 1, Formula(formula, problem or "ok"), styles.PARAGRAPH, SPAN - 1
        )
        sheet.highlight(notice, f'{notice.local}<>"ok"', styles.BAD)
