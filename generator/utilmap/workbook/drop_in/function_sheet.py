"""The drop-in sheet whose mapping is a named function: the columns that it takes, and its checks."""

from typing import Any

import numpy as np

from utilmap.algebra.tree import numeral, written
from utilmap.errors import DataError
from utilmap.instruments.inputs import Input
from utilmap.mapping.examples import checks_for
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.records import Check
from utilmap.messages import Setting, either
from utilmap.rows.columns import positional_layout
from utilmap.rows.options import ReadOptions
from utilmap.workbook.drop_in.functions import ALLOWED, COLUMNS, HEADERS, IDENTITY, NAMES, STATE, Functions
from utilmap.workbook.drop_in.sheet import CENTRED, SPAN, OneSheet
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Area, Book, Formula, quoted
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.evidence import DECLARED


class DropIn(OneSheet):
    def __init__(self, book: Book, mapping: Mapping, name: str, options: ReadOptions) -> None:
        super().__init__(book, mapping, name, options)
        plan = self.plan
        self._cases = checks_for(plan.mapping, plan.form)
        self.functions = Functions(plan, name, of_people(plan.form, [it.answers for it in self._cases], plan.coding))
        if self.order not in (None, *self.functions.orders):
            orders = either(Setting("order", it) for it in self.functions.orders) or ["none"]
            raise DataError(f"There is no order {self.order} here. Give ", *orders, ".")
        self._layouts = {order: self._columns(order) for order in self.functions.orders}
        self._arranged = list(self._layouts.values()) or [self._columns(None)]
        self._write()

    def _write(self) -> None:
        blocks, sheet, inputs = self.blocks, self.sheet, self.plan.form.inputs
        use = (
            f"There, ={self.name}(range) gives a utility for each row of answers under their headers, and "
            f"={self.name}_STATUS(range) explains any error or caution. It needs Microsoft 365 or Excel 2024, and no "
            "macros."
        )
        self._introduce(use, self.functions.evidence.topics)
        # These blocks refer to cells further down, so their rows are set aside and written last.
        state, verdict = (sheet.area(blocks.row + down, 1) for down in (0, 1))
        blocks.row += 2
        identity = self.book.names[f"{self.name}_Mapping"] = self._fact("Mapping", self._identity())
        blocks.heading(
            "The columns of your range",
            "One person a row. Include your header row: columns are then found by these names, or by the headers that "
            "you type here. Without one they are taken by place, unchecked. Leave a cell empty for no answer.",
        )
        input_row = blocks.row
        blocks.row += 1 + len(inputs)
        blocks.heading(
            "Example and checks", f"The Utility column is one call of {self.name}, on the answers to its right."
        )
        example_row = blocks.row
        blocks.row += 2 + len(self._cases)
        problem = self._mapping(self.functions.xp, state, max(len(inputs) + 3, SPAN))
        self._inputs(input_row)
        self._example(example_row, state, verdict, problem)
        self.book.names |= self.functions.definitions(blocks.places | self._tables | {STATE: state, IDENTITY: identity})

    def _columns(self, order: str | None) -> dict[str, float]:
        """Each input's column in the user's range, from 1."""
        form = self.plan.form
        layout = positional_layout({form.kind: form}, len(form.inputs), ReadOptions(order=order, inputs=form.kind))
        return {entry.name: layout.columns[entry.name].position + 1 for entry in form.inputs}

    def _inputs(self, row: int) -> None:
        sheet, plan = self.sheet, self.plan
        sheet.put(row, 0, "Input", styles.HEADER)
        sheet.put(row, 1, "Column", styles.HEADER | styles.CENTRED)
        for column, title, span in ((2, "Question", 3), (5, "Allowed", 2), (7, "Your header", 1)):
            sheet.put(row, column, title, styles.HEADER, span)
        for at, entry in enumerate(plan.form.inputs, row + 1):
            sheet.put(at, 0, entry.name, styles.TEXT)
            sheet.put(at, 1, self._following("Order", [layout[entry.name] for layout in self._arranged]), CENTRED)
            for column, describe, span in ((2, plan.question, 3), (5, plan.allowed, 2)):
                texts = [describe(entry, coding) for coding in plan.form.codings]
                sheet.put(at, column, self._following("Coding", texts), styles.PARAGRAPH, span)
            sheet.put(at, 7, None, styles.INPUT | styles.AS_TEXT)
        for reference, column in ((NAMES, 0), (COLUMNS, 1), (ALLOWED, 5), (HEADERS, 7)):
            self.blocks.places[reference] = sheet.area(row + 1, column, len(plan.form.inputs))
        self.book.names[f"{self.name}_Headers"] = self.blocks.places[HEADERS]

    def _as_entered(self, entry: Input, case: Check) -> Any:
        answer, instrument = case.answers.get(entry.name), self.plan.form.instrument
        if answer is None or isinstance(answer, str) or entry.name not in instrument.recoded_inputs:
            return answer
        return self._following(
            "Coding", [instrument.coding_of(entry.name, it).entered(answer) for it in self.plan.form.codings]
        )

    def _example(self, row: int, state: Area, verdict: Area, problem: str | None) -> None:
        sheet, plan, cases, count = self.sheet, self.plan, self._cases, len(self._cases)
        by_name = {entry.name: entry for entry in plan.form.inputs}
        arranged = [[by_name[name] for name in sorted(layout, key=layout.__getitem__)] for layout in self._arranged]
        sheet.put(row, 0, "Case", styles.HEADER)
        sheet.put_row(row, 1, ["Utility", "Stored answer", "Check"], styles.HEADER | styles.CENTRED)
        for column, entries in enumerate(zip(*arranged, strict=True), 4):
            sheet.put(
                row, column, self._following("Order", [it.name for it in entries]), styles.HEADER | styles.CENTRED
            )
            for at, case in enumerate(cases, row + 1):
                answer = self._following("Order", [self._as_entered(it, case) for it in entries])
                if isinstance(answer, Formula) and plan.takes_zeros:
                    # Any other formula's 0 would be refused.
                    answer = Formula(written('IF({it}="","",{it})', it=answer.text), answer.value)
                sheet.put(at, column, answer, CENTRED)
        answers = self.book.names[f"{self.name}_Example"] = sheet.area(row + 1, 4, count, len(plan.form.inputs))

        evidence = self.functions.evidence
        stopped = problem or any(evidence.stands(objection).value for objection in evidence.objections)
        utilities = (
            ["#VALUE!", *[None] * (count - 1)] if stopped else np.broadcast_to(self.functions.utility.value, count)
        )
        call = Formula(f"{self.name}({answers.local})", utilities[0], (1 if stopped else count, 1))
        comparable = [f'{state.local}="ok"']
        comparable += [f"{self.blocks.places[DECLARED].local}>0"] if plan.coding_is_ambiguous else []
        problem = problem or ("choose the coding" if plan.coding_is_ambiguous and not plan.declared else None)
        comparable += [f"{self.psa.switch.local}=0"] if self.psa else []
        comparable += [
            f"{it.local}={quoted(plan.mapping.value_set.id)}" for it in [self._selectors.get("Value set")] if it
        ]
        skipped, passed = f"NOT(IFERROR(AND({','.join(comparable)}),FALSE))", "not run" if problem else "PASS"
        for at, (case, utility) in enumerate(zip(cases, [call, *utilities[1:]], strict=True), row + 1):
            sheet.put(at, 0, case.label or f"Case {at - row}", styles.PARAGRAPH)
            found = sheet.put(at, 1, utility, styles.RESULT | styles.SIX_DECIMALS)
            expected = sheet.put(at, 2, case.utility, styles.NUMBER | {"num_format": "0.0#####"})
            close = f"IFERROR(ABS({found.local}-{expected.local})<={numeral(case.tolerance)},FALSE)"
            sheet.put(at, 3, Formula(f'IF({skipped},"not run",IF({close},"PASS","FAIL"))', passed), CENTRED)
        first = sheet.area(answers.row, answers.column, 1, answers.width)
        status = f"{np.ravel(self.functions.status.value)[0]} ({self._identity().value})"
        formula = Formula(
            f'IF({skipped},"not run",{self.name}_STATUS({first.local}))', "not run" if problem else status, (1, 1)
        )
        sheet.put(row + count + 1, 0, f"The first case by {self.name}_STATUS", styles.TEXT)
        sheet.put(row + count + 1, 1, formula)

        checks = sheet.area(row + 1, 3, count)
        overall = f'IF({skipped},"not run",IF(SUMPRODUCT(1*({checks.local}="PASS"))={count},"PASS","FAIL"))'
        self._verdict(verdict, Formula(overall, passed))
