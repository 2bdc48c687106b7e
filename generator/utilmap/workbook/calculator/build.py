"""A mapping as a macro-free workbook of plain formulas."""

from typing import NamedTuple, Unpack

import numpy as np

from utilmap.catalogue.loading import load
from utilmap.errors import DataError, MappingError
from utilmap.files import PathLike
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import predict
from utilmap.mapping.table_size import refuse_oversized
from utilmap.messages import Setting
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, read_data
from utilmap.rows.report import ReadingReport, reading_report
from utilmap.rows.status import Statuses
from utilmap.trial.draws import seeded_uniforms
from utilmap.workbook.calculator.about_sheet import write_about
from utilmap.workbook.calculator.calculator_sheet import CalculatorSheet
from utilmap.workbook.calculator.checks_sheet import write_checks
from utilmap.workbook.calculator.coefficients_sheet import write_numbers
from utilmap.workbook.calculator.cohort_sheet import CohortSheet
from utilmap.workbook.calculator.evidence import Evidence
from utilmap.workbook.calculator.person_sheet import write_person
from utilmap.workbook.calculator.record_sheet import write_record
from utilmap.workbook.calculator.summary_sheet import SummarySheet
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit.book import Book
from utilmap.workbook.toolkit.entries import Entries, group_header, of_people, of_table
from utilmap.workbook.toolkit.plan import FEWEST_GROUPS, MOST_GROUPS, Plan
from utilmap.workbook.toolkit.saving import check_suffix, save_book
from utilmap.workbook.toolkit.sizes import refuse_too_many, row_count

# Each of these sums over every health state.
_ROWS_OF_MEANS = 20


class FilledRows(NamedTuple):
    statuses: Statuses
    # None where there are no data.
    report: ReadingReport | None


def write_calculator(
    mapping: Mapping | PathLike,
    path: PathLike,
    data: Data | None = None,
    rows: int | None = None,
    *,
    value_set: str | None = None,
    id: str | None = None,
    group: str | None = None,
    simulate: bool = False,
    cohort: bool = False,
    allow_patient_rows: bool = False,
    **reading: Unpack[ReadKeywords],
) -> FilledRows:
    """Write the workbook, with the rows of `data` if given, and say how they were read and scored.

    `rows` is its whole number of rows. `id` and `group` name columns of the data. `simulate` adds a simulated
    utility to each row, and `cohort` a sheet for published means. The other keywords are those of `predict`.
    """
    check_suffix(path)
    mapping, options = load(mapping, value_set), ReadOptions.of(**reading)
    mapping.refuse_patient_rows(allow_patient_rows)
    refuse_oversized(mapping)
    if simulate and mapping.why_no_simulation:
        raise MappingError(mapping.why_no_simulation)
    if cohort and mapping.model.takes_means:
        raise MappingError(
            f"Each row of {mapping.id}'s calculator is a cohort already, so leave out ", Setting("cohort"), "."
        )
    if not mapping.form().inputs:
        raise MappingError(f"{mapping.id} has no inputs, so there is nothing for a calculator to work out.")
    report = None
    if data is None:
        if id or group or options != ReadOptions(coding=options.coding, inputs=options.inputs):
            raise DataError(
                "Options that say how to read a table, such as ", Setting("missing"), ", need ", Setting("data"), "."
            )
        form = mapping.form(options.inputs)
        coding = form.instrument.coding_named(options.coding)
        if coding not in form.codings:
            raise DataError(
                f"The coding {coding} is of items, and this calculator takes scores. Use ",
                Setting("inputs", "items"),
                ".",
            )
        entries, statuses, declared = of_people(form, [], coding), Statuses(0), options.coding is not None
        rows = row_count(_ROWS_OF_MEANS if rows is None and mapping.model.takes_means else rows, 0)
    else:
        table, answers = read_data(data, mapping.forms, options)
        rows, report = row_count(rows, len(table)), reading_report(table, answers, options, id)
        form, coding, headers = answers.form, answers.coding, list(table.columns)
        entries = of_table(answers, table, report.id_column, group or group_header(headers), options)
        statuses, declared = predict(mapping, answers).statuses, answers.coding_declared
    groups = min(max(FEWEST_GROUPS, len(set(entries.groups)) + 2), MOST_GROUPS)
    plan = Plan(mapping, form.kind, coding, groups, simulate, cohort, declared=declared)
    save_book(build_calculator(plan, entries, rows, report), path)
    return FilledRows(statuses, report)


@np.errstate(all="ignore")
def build_calculator(plan: Plan, entries: Entries, rows: int, report: ReadingReport | None = None) -> Book:
    # From the working of no rows, before any memory is spent on them.
    refuse_too_many(len(_working(plan, of_people(plan.form, [], plan.coding))[0].lines), rows)
    book = Book(plan.mapping.title)
    titles = ["About", "Person", "Calculator", "Summary", "Cohort", "Coefficients", "PSA", "Checks"]
    sheets = {title: book.add_sheet(title) for title in titles if plan.cohort or title != "Cohort"}
    working, evidence, summary = _working(plan, entries)

    cohort = CohortSheet(plan) if plan.cohort else None
    if cohort:
        working.xp.take_numbers(cohort.namespaces)
    calculator = CalculatorSheet(book, sheets["Calculator"], working, rows, evidence)
    coding_cell = (calculator.sheet, calculator.coding) if calculator.coding else None
    numbers = write_numbers(book, sheets["Coefficients"], sheets["PSA"], plan, working.xp, coding_cell)
    calculator.write_settings(numbers)
    calculator.write_rows(numbers, summary.groups.labels)
    verdict, objection = write_checks(book, sheets["Checks"], numbers, evidence, calculator.table)
    notice, left_out = calculator.write_notice(numbers, objection)
    summary.write(book, sheets["Summary"], calculator.table, numbers, notice, left_out)
    write_person(book, sheets["Person"], numbers)
    if cohort:
        cohort.write(book, sheets["Cohort"], numbers)
    write_about(book, sheets["About"], numbers, verdict, report)
    write_record(book, plan)
    return book


def _working(plan: Plan, entries: Entries) -> tuple[Working, Evidence, SummarySheet]:
    working = Working(plan, entries)
    evidence = working.evidence()
    evidence.add_doubts()
    working.score()
    if plan.simulate:
        working.simulate(seeded_uniforms((len(entries), plan.mapping.model.uniforms), 1))
    return working, evidence, SummarySheet(working)
