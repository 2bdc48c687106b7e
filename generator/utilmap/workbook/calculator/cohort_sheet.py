"""The Cohort sheet: a mean utility from what papers print, which is scale means, SDs and shares."""

from dataclasses import replace
from typing import Any

from utilmap.algebra.tree import node_of
from utilmap.instruments.inputs import Input
from utilmap.mapping.examples import example_person
from utilmap.trial.spread import STAND_INS, has_spread
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.cohort_working import SHARE, CohortWorking
from utilmap.workbook.calculator.entry_list import EntryList, if_in_place
from utilmap.workbook.calculator.lines import Line, cell
from utilmap.workbook.calculator.row_table import highlight_status
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, Sheet, as_range, quoted
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.evidence import DECLARED
from utilmap.workbook.toolkit.plan import Plan

_SPAN = 5
_EXAMPLE_SHARE = 0.5
_NO_CODING = "means can fit more than one coding. Choose it on the sheet Calculator."


class CohortSheet:
    """Made before the Coefficients sheet, which must hold the numbers of its `namespaces`."""

    def __init__(self, calculator: Plan) -> None:
        plan = replace(calculator, inputs="scores") if "scores" in calculator.mapping.forms else calculator
        follows_coding = calculator.offers_codings and plan.offers_codings
        self.plan = plan = plan if follows_coding else replace(plan, coding=plan.form.codings[0], declared=False)
        self._follows_coding, self._needs_coding = follows_coding, follows_coding and plan.coding_is_ambiguous
        typed = of_people(plan.form, [example_person(plan.mapping, plan.form, 0.5)], plan.coding).cells
        self._example = {it.name: _EXAMPLE_SHARE if it.kind == "sex" else typed[it.name][0] for it in plan.form.inputs}
        self._stop = _NO_CODING if self._needs_coding and not plan.declared else ""
        self.working = working = CohortWorking(plan, self._example, self._stop, follows_coding)
        self.namespaces = [it.xp for it in (working, working.spread_out, working.weighted) if it]

    def write(self, book: Book, sheet: Sheet, numbers: Numbers) -> None:
        working, blocks = self.working, Blocks(sheet, text_span=_SPAN)
        sheet.set_widths(0, 40, 14, 12, 20, 34)
        blocks.line("A cohort, from published means", styles.TITLE)
        blocks.line(
            "For when there are no patient rows. Replace every example mean, and give the SDs that the paper prints: "
            "the utility of an average patient is not the average utility, unless the mapping is linear."
        )
        results = [working.utility, working.accuracy, working.status, working.under_psa]
        places: dict[Line, Area] = {line: sheet.area(row, 1) for row, line in enumerate(results, blocks.row)}
        blocks.row += len(results)
        blocks.labelled("Value set", numbers.value_set["title"], styles.PARAGRAPH, span=_SPAN - 1)
        if self._follows_coding:
            blocks.labelled(
                "Coding (set on the Calculator sheet)", numbers.coding_in_use(), styles.PARAGRAPH, span=_SPAN - 1
            )
        entry_list, addresses = self._entries(book, blocks, numbers)
        guard = entry_list.guard(sheet, _SPAN + 1, self._stop_cell(blocks, numbers, addresses))
        sheet.print_as(sheet.area(0, 0, blocks.row, _SPAN))

        blocks.heading("Working")
        blocks.header("Step", "Value")
        places |= {line: sheet.area(row, 1) for row, line in enumerate(working.lines, blocks.row)}
        blocks.row += len(working.lines)
        addresses |= numbers.live | {node_of(line): area.local for line, area in places.items()}
        addresses[cell("drawn")] = numbers.drawn_mean(
            numbers.normals.cell(numbers.normals.height - 1), working.mean, working.error
        )
        self._stand_ins(blocks, addresses, places)
        for line, area in places.items():
            formula = working.lines.placed(line.formula, lambda it: addresses.get(it, it))
            content = Formula(
                if_in_place(guard, formula, line.is_text) if line in results else formula, line.stored(0, 1)[0]
            )
            is_utility = line is working.utility
            sheet.put(area.row, 0, line.label, styles.TEXT | styles.TITLE if is_utility else styles.PARAGRAPH)
            look = (
                styles.RESULT | {"font_size": 18} if is_utility else styles.PARAGRAPH if line.is_text else styles.NUMBER
            )
            sheet.put(area.row, 1, content, look, span=_SPAN - 1 if line.is_text else 1)
        sheet.heights[places[working.status].row] = 33
        highlight_status(sheet, places[working.status])
        book.names |= {
            f"Cohort_{name}": places[it] for name, it in zip(("Utility", "Accuracy", "Status"), results, strict=False)
        }

    def _entries(self, book: Book, blocks: Blocks, numbers: Numbers) -> tuple[EntryList, dict[Any, Any]]:
        sheet, inputs = blocks.sheet, self.plan.form.inputs
        # The labels follow the coding only where the means do.
        labels = replace(numbers, plan=self.plan, follows_coding=self._follows_coding)
        blocks.heading("As published")
        sheet.put(blocks.row, 0, "Input", styles.HEADER)
        sheet.put_row(
            blocks.row, 1, ["Mean", "SD", "Without an SD", "One person's answer"], styles.HEADER | styles.CENTRED
        )
        yellow = sheet.area(blocks.row + 1, 1, len(inputs) + 1, 2)
        entry_list = EntryList(book, "Cohort_Entered", yellow, ["Mean", "SD"])
        addresses: dict[Any, Any] = {}
        for at, entry in enumerate(inputs):
            row, is_share = yellow.row + at, entry.kind == "sex"
            sheet.put(row, 0, "Share female" if is_share else labels.label(entry), styles.PARAGRAPH)
            mean = sheet.put(row, 1, self._example[entry.name], styles.INPUT)
            if entry.kind == "category":
                sheet.offer(mean, entry.labels, insist=False)
            sheet.put(row, 2, None, styles.INPUT if has_spread(entry) else styles.TEXT)
            sheet.put(row, 3, self._without_sd(entry), styles.SMALL_PRINT)
            addresses[cell("allowed", entry.name)] = sheet.put(
                row, 4, SHARE if is_share else labels.allowed(entry), styles.SMALL_PRINT
            ).local
            addresses |= {
                cell("mean", entry.name): entry_list.cell(at + 1),
                cell("sd", entry.name): entry_list.cell(at + 1, 1),
            }
        blocks.row = yellow.row + len(inputs)
        book.names["Cohort_People"] = blocks.labelled("People in the cohort, for PSA", None, styles.INPUT)
        addresses[cell("people")] = entry_list.cell(len(inputs) + 1)
        book.names |= {
            name: sheet.area(yellow.row, at, len(inputs)) for at, name in ((1, "Cohort_Means"), (2, "Cohort_SDs"))
        }
        blocks.row += 1
        return entry_list, addresses

    def _without_sd(self, entry: Input) -> str | None:
        if entry.name not in self.plan.form.used:
            return "This input is not used"
        if entry.name not in self.working.needed:
            return "It can do without" if has_spread(entry) else None
        return "No result" if entry.name in self.working.unrecorded else "The sample's is used"

    def _stop_cell(self, blocks: Blocks, numbers: Numbers, addresses: dict[Any, Any]) -> Area:
        no_coding = f'IF({numbers.live[DECLARED]}=0,{quoted(_NO_CODING)},"")' if self._needs_coding else '""'
        stop = Formula(numbers.problem(no_coding), self._stop)
        area = blocks.labelled("Any problem with the settings", stop, styles.SMALL_PRINT, span=_SPAN - 1)
        addresses[cell("stop")] = area.local
        return area

    def _stand_ins(self, blocks: Blocks, addresses: dict[Any, Any], places: dict[Line, Area]) -> None:
        working = self.working
        if working.changes:
            first, last = places[working.changes[0]].local, places[working.changes[-1]].local
            addresses[cell("changes")] = f"{first}:{last}"
        for people, title, note in (
            (
                working.weighted,
                "Weighted stand-ins",
                "A few people who reproduce the means exactly: 2.4 is 60% at 2 and 40% at 3.",
            ),
            (
                working.spread_out,
                f"{STAND_INS} stand-ins",
                "Their answers follow beta distributions with those means and SDs.",
            ),
        ):
            if people:
                blocks.heading(title, note)
                columns = people.write(blocks, addresses).columns
                addresses |= {cell("column", line): as_range(area.local) for line, area in columns.items()}
