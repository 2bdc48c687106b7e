"""The Checks sheet: known cases through the calculator's own formulas, and the evidence about the block."""

import math

import numpy as np

from utilmap.algebra.tree import Reference, written
from utilmap.mapping.examples import checks_for, example_checks
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.evidence import Evidence
from utilmap.workbook.calculator.row_table import HEADER_ROWS, RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, Sheet, as_range
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.plan import Plan, label_of
from utilmap.workbook.toolkit.reading import ZEROS_HINT

_PRECISE = styles.NUMBER | {"num_format": "0.000000000"}
_SMALL = styles.NUMBER | {"num_format": "0.0E+00"}
_VERDICT = styles.TEXT | styles.CENTRED | {"bold": True}
_WITHIN = 'IF(IFERROR(ABS({})<={},FALSE),"PASS","FAIL")'


def write_checks(book: Book, sheet: Sheet, numbers: Numbers, evidence: Evidence, rows: RowTable) -> tuple[Formula, str]:
    """Returns the overall verdict, as another sheet shows it, and the formula for any objection to the `rows`."""
    plan, blocks = numbers.plan, Blocks(sheet, text_span=6)
    sheet.set_widths(0, 46, 14, 14, 14, 11, 9)
    blocks.line("Checks", styles.TITLE)
    blocks.line(
        "Known cases go through the same formulas as the Calculator's rows, to their right. They use the "
        f"estimates and {plan.mapping.value_set.id}, whatever the PSA switch and the drop-downs say. A FAIL means "
        "that a coefficient has been edited, or that this program calculates differently."
    )
    overall_row = blocks.row
    blocks.row += 1
    cases_pass, passed = write_cases(blocks, plan, numbers.published)
    tests = [cases_pass]
    if numbers.estimates:
        tests.append(f'{_parameter_total(blocks, numbers, numbers.estimates).local}="PASS"')
    verdict = "PASS" if passed else "FAIL"
    sheet.put(overall_row, 0, "All checks", styles.TEXT | styles.LABEL)
    overall = sheet.put(overall_row, 1, Formula(f'IF(AND({",".join(tests)}),"PASS","FAIL")', verdict), _VERDICT)
    highlight_verdict(sheet, overall)
    # A cohort's SD may be 0, whatever the answers are.
    if plan.takes_zeros or plan.cohort:
        blocks.heading("Answers that come from formulas", ZEROS_HINT)
        numbers.confirm(book, blocks, "zeros", False)
    objection = '""'
    if evidence.topics:
        blocks.heading(
            "The Calculator's block of answers",
            "Signs that the answers are not what the Calculator takes them for. One that objects stops every row, "
            "since the others would be scored wrongly too, unless you confirm that you have checked it. One that is "
            "in doubt is only shown above the rows.",
        )
        for topic in evidence.topics:
            if topic != "coding":
                numbers.confirm(book, blocks, topic, topic in evidence.holding())
        objection = evidence.write(blocks, rows.address, evidence.holding())
    sheet.print_as(sheet.area(0, 0, sheet.height, 6))
    return Formula(str(overall), verdict), objection


def write_cases(blocks: Blocks, plan: Plan, published: dict[Reference, str], grouped: bool = True) -> tuple[str, bool]:
    """Returns the formula for whether they all pass, and its value."""
    sheet, examples = blocks.sheet, example_checks(plan.mapping, plan.form)
    recorded = [case for case in checks_for(plan.mapping, plan.form) if case not in examples]
    cases = recorded + examples
    if not cases:
        # Nothing then vouches for the formulas.
        return "FALSE", False
    blocks.heading("Known cases")
    labels = [case.label or f"Case {number}" for number, case in enumerate(recorded, 1)]
    labels += [f"{case.label} (worked out by utilmap)" for case in examples]

    working = Working(plan, of_people(plan.form, [case.answers for case in cases], plan.coding)).score(stop=None)
    table = RowTable(sheet, working.lines, blocks.row, len(cases))
    for row, label in enumerate(labels, table.add("Case", 0).row):
        sheet.put(row, 0, label, styles.PARAGRAPH)
    expected = table.fill(table.add("Stored answer", 0), [case.utility for case in cases], _PRECISE)
    found = table.add_line(working.utility, 0, _PRECISE, note="by formula")
    difference, tolerance, results = (table.add(label, 0) for label in ("Difference", "Tolerance", "Result"))
    differences = working.utility.values - [case.utility for case in cases]
    passes = np.abs(differences) <= [case.tolerance for case in cases]
    sheet.fill(difference, differences, _PRECISE, written("{}-{}", found.across, expected.across))
    table.fill(tolerance, [case.tolerance for case in cases], _SMALL)
    formula = written(_WITHIN, difference.across, tolerance.across)
    sheet.fill(results, np.where(passes, "PASS", "FAIL"), _VERDICT, formula)
    highlight_verdict(sheet, results)
    inputs = plan.form.inputs
    table.add_answers(
        working, list(map(label_of, inputs)), list(map(plan.allowed, inputs)), styles.TEXT | styles.CENTRED
    )
    table.add_status(working)
    table.finish(published, grouped=grouped)
    blocks.row += HEADER_ROWS + len(cases)
    return f'COUNTIF({as_range(results.local)},"PASS")={results.height}', bool(passes.all())


def _parameter_total(blocks: Blocks, numbers: Numbers, estimates: Area) -> Area:
    sheet, values = blocks.sheet, numbers.plan.mapping.parameters.values()
    blocks.heading("Parameters", "A case need not touch every parameter, so their total is checked too.")
    blocks.header("Check", "Stored answer", "By formula", "Difference", "Tolerance", "Result")
    total, row = math.fsum(values), blocks.row
    expected = blocks.labelled("Total of the estimates", total, _PRECISE)
    found = sheet.put(row, 2, Formula(f"SUM({estimates})", total), _PRECISE)
    difference = sheet.put(row, 3, Formula(f"{found.local}-{expected.local}", 0), _PRECISE)
    tolerance = sheet.put(row, 4, 1e-12 * (1 + math.fsum(map(abs, values))), _SMALL)
    formula = written(_WITHIN, difference, tolerance)
    result = sheet.put(row, 5, Formula(formula, "PASS"), _VERDICT)
    highlight_verdict(sheet, result)
    return result


def highlight_verdict(sheet: Sheet, area: Area) -> None:
    sheet.highlight(area, f'{area.relative}="PASS"', styles.GOOD)
    sheet.highlight(area, f'{area.relative}<>"PASS"', styles.BAD)
