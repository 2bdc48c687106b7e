"""The Calculator sheet: a row a respondent, under the settings and the notices that concern them all."""

import math

from utilmap.algebra.tree import call
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.entry_grid import GROUP, ID, EntryGrid
from utilmap.workbook.calculator.evidence import Evidence
from utilmap.workbook.calculator.lines import Line, cell
from utilmap.workbook.calculator.row_table import HEADER_ROWS, RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, Sheet, quoted

_TEXT_INPUT = styles.INPUT | styles.AS_TEXT
_SIDE_NOTE = {"font_color": styles.GREY, "indent": 1}
_PRINTED_WIDTH = 260
SPILT = "Some answers are left out: they lie beneath the last row, or in a row that has no formulas."


class CalculatorSheet:
    """Made in stages, since other sheets refer to its cells and it to theirs."""

    def __init__(self, book: Book, sheet: Sheet, working: Working, rows: int, evidence: Evidence) -> None:
        self.book, self.sheet, self.working, self.plan = book, sheet, working, working.plan
        self.evidence, self.coding = evidence, sheet.area(2, 1) if self.plan.offers_codings else None
        self.notice = sheet.area(2 + self.plan.offers_codings + ("coding" in evidence.topics), 0)
        self.table = RowTable(sheet, working.lines, self.notice.row + 1, rows)

    def write_rows(self, numbers: Numbers, labels: dict[str, Line]) -> None:
        """`labels` are the lines that read the id and the group."""
        table, working, inputs = self.table, self.working, self.plan.form.inputs
        ids = table.fill(table.add("ID", 17, ID, "optional"), working.entries.ids, _TEXT_INPUT)
        groups = table.fill(
            table.add("Group", 13, GROUP, "optional, for the Summary"), working.entries.groups, _TEXT_INPUT
        )
        questions, allowed = list(map(numbers.label, inputs)), list(map(numbers.allowed, inputs))
        self.answers = table.add_answers(working, questions, allowed, styles.INPUT)
        # The right edge of Entered.
        table.add(None, 0.8)
        utilities = table.add_line(working.utility, 13, styles.RESULT, note=numbers.value_set["id"])
        self.statuses = table.add_status(working)
        self.book.names |= {"Answers": self.answers, "Utilities": utilities, "Statuses": self.statuses}
        self.book.names |= {"IDs": ids, "Groups": groups}
        if working.simulated:
            self._add_simulation(working.simulated)
        self._printed_columns = table.next_column
        self.stop = self.sheet.area(self.notice.row, table.next_column + 2)
        self.grid = EntryGrid(self.book, "", table, working, self.answers, labels)
        table.finish(numbers.live, self.stop)
        guide_entry(table, working, self.answers)
        self._lay_out_page()
        end = "End of the rows. For more, make it again: `utilmap calculator ... --rows N`."
        self.sheet.put(self.answers.row + table.rows, self.statuses.column, end, styles.NOTE | {"font_size": 9})

    def _add_simulation(self, simulated: Line) -> None:
        table, first, count = self.table, self.table.next_column, self.working.uniforms.shape[1]
        # With the headers and the rows beneath, like Entered.
        whole = self.sheet.area(table.top + 1, first, HEADER_ROWS + table.rows, count)
        for index, numbers in enumerate(self.working.uniforms.T):
            column = table.add(f"Uniform {index + 1}", 11.5, note="above 0 and below 1")
            table.fill(column, numbers.tolist(), styles.INPUT | {"num_format": "0.0000"})
            table.cells["uniform", index] = call("INDEX", whole, cell("row"), index + 1)
        self.book.names["Patient_Randoms"] = self.sheet.area(self.answers.row, first, table.rows, count)
        self.book.names["Simulated"] = table.add_line(simulated, 13, styles.RESULT, note="never capped")

    def write_settings(self, numbers: Numbers) -> None:
        sheet, plan = self.sheet, self.plan
        sheet.put(0, 0, plan.mapping.title, styles.TITLE)
        sheet.put(1, 0, "Value set", styles.TEXT)
        sheet.put(1, 1, numbers.value_set["title"])
        blocks = Blocks(sheet, 2)
        if self.coding:
            self.book.names["Coding"] = blocks.labelled("Coding", plan.coding if plan.declared else None, _TEXT_INPUT)
            sheet.put(self.coding.row, 2, numbers.coding_in_use(), _SIDE_NOTE)
        if "coding" in self.evidence.topics:
            # Only a declared coding gets answers that object this far.
            confirmed = numbers.confirm(self.book, blocks, "coding", "coding" in self.evidence.holding())
            note = "If no, answers that look coded another way stop every row. If yes, they refuse only their own rows."
            sheet.put(confirmed.row, 2, note, _SIDE_NOTE)

    def write_notice(self, numbers: Numbers, objection: str) -> tuple[Formula, Area]:
        """Returns it as another sheet repeats it, and the cell that says whether any answers are left out."""
        sheet, stop, note = self.sheet, self.stop.local, styles.WORKING | styles.LEFT
        sheet.put(self.stop.row, self.stop.column - 2, "Reason to stop every row:", note)
        sheet.put(self.stop.row, self.stop.column, Formula(self.grid.problem(numbers.problem(objection)), ""), note)
        sheet.put(self.stop.row - 1, self.stop.column - 2, "Answers left out:", note)
        left_out = sheet.put(self.stop.row - 1, self.stop.column, Formula(self.grid.left_out(), False), note)
        unlinked = '" Some of PSA_Randoms are still 0.5, so what they stand for is not drawn."'
        drawn = f'"PSA is on: these results are one random draw."&IF(COUNTIF(PSA_Randoms,0.5)>0,{unlinked},"")'
        doubt = self.evidence.doubt
        formula = f"IF(IFERROR({numbers.psa_switch}=1,FALSE),{drawn},{doubt.text})"
        formula = f'IF({stop}<>"","No row is scored: "&{stop},IF({left_out.local},{quoted(SPILT)},{formula}))'
        span = min(self.statuses.column + 1, 14)
        sheet.put(self.notice.row, 0, Formula(formula, doubt.value), styles.NOTICE, span)
        sheet.heights[self.notice.row] = 32
        sheet.highlight(self.notice, f'{self.notice.local}<>""', styles.BAD)
        return Formula(str(self.notice), doubt.value), left_out

    def _lay_out_page(self) -> None:
        sheet, table = self.sheet, self.table
        width = sum(sheet.widths[column] for column in range(self._printed_columns))
        printed = sheet.area(0, 0, self.answers.row + table.rows, self._printed_columns)
        headers = sheet.area(table.top, 0, HEADER_ROWS)
        sheet.print_as(printed, landscape=True, pages=(math.ceil(width / _PRINTED_WIDTH), 0), headers=headers)
        sheet.freeze(self.answers.row, 1)
        sheet.labels = sheet.area(self.answers.row, 0, table.rows, 2)


def guide_entry(table: RowTable, working: Working, answers: Area) -> None:
    """Highlights what is wrong, and offers what is allowed."""
    sheet, utilities = table.sheet, table.columns[working.utility]
    sheet.highlight(utilities, f"ISERROR({utilities.relative})", styles.BAD)
    checked = table.columns[next(iter(working.checked.values()))].relative
    sheet.highlight(answers, f'OR({checked}="invalid",{checked}="missing")', styles.BAD)
    sheet.highlight(
        answers, f'AND({checked}="blank",LEFT(${table.columns[working.status].relative},7)="missing")', styles.LACKING
    )
    for column, entry in enumerate(working.plan.form.inputs, answers.column):
        area = sheet.area(answers.row, column, answers.height)
        if entry.words:
            sheet.offer(area, entry.labels or ["female", "male"], insist=False)
            continue
        low, high = working.plan.widest_span(entry)
        rule = {"validate": "integer" if entry.whole else "decimal", "criteria": "between"}
        message = "See what this column allows, above. Leave the cell empty for no answer."
        sheet.validate(area, rule | {"minimum": low, "maximum": high, "error_message": message})
