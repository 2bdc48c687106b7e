"""What the cells of a calculator must hold, for one of release 0.1.0, whose record does not list them."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from utilmap.workbook.calculator.record_sheet import Inventory, Record, Run
from utilmap.workbook.calculator.row_table import HEADER_ROWS
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.verify.comparison import disguises, tokens
from utilmap.workbook.verify.difference import Difference, address
from utilmap.workbook.verify.file import CalculatorFile
from utilmap.workbook.verify.references import REFERENCE, shape

_RESULTS = ("Utilities", "Statuses", "Person_Utility", "Person_Status", "Mean_Utility", "Checks_Result")
# No release writes these, and with them a formula can give something else on another day.
_VOLATILE = re.compile(r"\b(TODAY|NOW|RAND|RANDBETWEEN|INDIRECT|OFFSET|CELL|INFO)\(", re.IGNORECASE)
# Only the Calculator's rows can be stopped, and only the test for that asks where a row is.
_REFUSING, _STOPPING = "reason for no utility", "reason to stop this row"

# By heading, then by a row's label, then by a column's header.
_Numbers = dict[str, dict[Any, dict[str, float]]]


def implied_inventory(file: CalculatorFile) -> Inventory:
    """Every row has the first row's formulas, under the inputs' names, and a labelled number is the record's."""
    table, record = file.table, file.record
    sheets: dict[str, list[Run]] = {sheet: [] for sheet in [*file.sheets, "Checks", "Summary", "Person", "About"]}
    first_row = next((cells for row, cells in file.reader.rows(table.sheet) if row == table.row), {})
    for column, cell in first_row.items():
        if column >= file.utility_column and not cell.style.is_input and str(cell.content).startswith("="):
            sheets[table.sheet].append((table.row, column, table.height, cell.content))
    inputs = enumerate(record.mapping.form(record.inputs).inputs, table.column)
    sheets[table.sheet] += [(table.row - 2, column, 1, f"'{entry.name}") for column, entry in inputs]
    numbers = _recorded_numbers(record)
    for sheet in ("Coefficients", "PSA"):
        sheets[sheet] = list(_labelled_numbers(file, sheet, numbers)) if sheet in file.sheets else []
    return Inventory(names={name: it.attr_text for name, it in file.book.defined_names.items()}, sheets=sheets)


def _recorded_numbers(record: Record) -> _Numbers:
    """Simulated respondents could not reach every number of a tariff or a table."""
    mapping, form = record.mapping, record.mapping.form(record.inputs)
    plan = Plan(mapping, record.inputs, form.codings[0])
    with np.errstate(all="ignore"):
        xp = Working(plan, of_people(form, [], plan.coding)).score().xp
    numbers: _Numbers = {
        "Parameters": {name: {"Estimate": estimate} for name, estimate in mapping.parameters.items()},
        "Fixed numbers": {label: {"Value": number} for label, number in xp.constants.items()},
    }
    for name, columns in numbers["Parameters"].items():
        if (error := mapping.standard_error(name)) is not None:
            columns["Standard error"] = error
    for label, choice in xp.choices.items():
        numbers[label] = {key: {name: it.get(key, 0) for name, it in choice.options.items()} for key in choice.keys}
    for table in xp.tables.values():
        height, width = table.values.shape
        labels = table.row_labels if len(table.row_labels) else range(1, height + 1)
        numbers[table.label] = _by_label(labels, table.column_labels or map(str, range(1, width + 1)), table.values)
    if covariance := mapping.covariance:
        numbers["Covariance matrix"] = _by_label(covariance.names, covariance.names, covariance.matrix)
    return {heading.lower(): rows for heading, rows in numbers.items()}


def _by_label(labels: Any, headers: Any, matrix: Any) -> dict[Any, dict[str, float]]:
    headers, rows = list(headers), np.asarray(matrix, float).tolist()
    return {label: dict(zip(headers, row, strict=True)) for label, row in zip(labels, rows, strict=True)}


def _labelled_numbers(file: CalculatorFile, sheet: str, numbers: _Numbers) -> Iterator[Run]:
    """A block is a heading and any note, which stand alone in their rows, then headers, then labelled rows."""
    block: dict[Any, dict[str, float]] = {}
    headers: dict[int, Any] = {}
    for row, cells in file.reader.rows(sheet):
        label = cells[0].stored if 0 in cells else None
        if len(cells) == 1:
            block, headers = numbers.get(str(label).lower(), {} if headers else block), {}
        elif not headers:
            headers = {column: cell.stored for column, cell in cells.items()}
        elif label in block:
            yield row, 0, 1, cells[0].content
            yield from ((row, at, 1, block[label][it]) for at, it in headers.items() if it in block[label])


def strange_cells(file: CalculatorFile) -> Iterator[Difference]:
    """What trying the formulas could miss. Call it when the file's cells have been read."""
    for name in _RESULTS:
        cell = file.named_cells(name)[0]
        if cell is None or not str(cell.content).startswith("="):
            yield Difference(f"The cell named {name}", repr(cell.stored) if cell else "empty", "a formula")
    labels = {cell.stored for cell in file.kept["Coefficients"].values()}
    for name in file.record.mapping.usage.parameters:
        if name not in labels:
            yield Difference(f"The label {name} on Coefficients", "absent", "present")
    table = file.table
    for name, defined in file.book.defined_names.items():
        if _takes_some_rows(defined.attr_text, "", file):
            yield Difference(f"The name {name}", defined.attr_text, "all of the table's rows")
    for sheet, cells in file.kept.items():
        for (row, column), cell in cells.items():
            if cell.style.is_input or (sheet == table.sheet and table.row < row < table.row + table.height):
                continue
            if disguises(cell.style.number_format):
                yield Difference(address(sheet, row, column), f"shown as {cell.style.number_format}", "shown as it is")
            elif str(cell.content).startswith("=") and (wanted := _wanting(file, sheet, row, column)):
                yield Difference(address(sheet, row, column), cell.content, wanted)
    yield from _unlike_copies(file)


def _wanting(file: CalculatorFile, sheet: str, row: int, column: int) -> str | None:
    """What a formula should be, and is not."""
    formula, table = file.kept[sheet][row, column].content, file.table
    code = re.sub(r'"[^"]*"', "", formula)
    if _VOLATILE.search(code):
        return "free of volatile functions"
    if (sheet, row) != (table.sheet, table.row):
        return "over all of the table's rows" if _takes_some_rows(code, sheet, file) else None
    moving = [it for it in REFERENCE.finditer(code) if not it["fixed"]]
    strays = any(it["sheet"] or {it["top"], it["bottom"] or it["top"]} != {str(row + 1)} for it in moving)
    asks_where = "ROW(" in code.upper() and _header(file, sheet, row, column) != _STOPPING
    return "a working of its own row alone" if strays or asks_where else None


def _takes_some_rows(formula: str, sheet: str, file: CalculatorFile) -> bool:
    first, last = file.table.row + 1, file.table.row + file.table.height
    cited = [it for it in REFERENCE.finditer(formula) if it["top"] and (it["sheet"] or sheet) == file.table.sheet]
    spans = {(int(it["top"]), int(it["bottom"] or it["top"])) for it in cited}
    return any(top <= last and bottom >= first for top, bottom in spans - {(first, last)})


def _header(file: CalculatorFile, sheet: str, first_row: int, column: int) -> str:
    cell = file.kept[sheet].get((first_row - HEADER_ROWS, column))
    return str(cell.stored).lower() if cell else ""


def _unlike_copies(file: CalculatorFile) -> Iterator[Difference]:
    """The Checks, Cohort and Person sheets repeat a row's working, so an edit to one copy shows in the others."""
    own: dict[str, dict[int, str]] = {}
    table = file.table
    for (row, column), cell in file.kept[table.sheet].items():
        if row == table.row and column >= file.utility_column and not cell.style.is_input:
            own.setdefault(_header(file, table.sheet, row, column), {})[column] = str(cell.content)
    for label, sheet, row, column in _copies(file):
        copy = str(file.kept[sheet][row, column].content)
        if label != _REFUSING and label in own and not any(_alike(it, copy) for it in own[label].values()):
            at, formula = next(iter(own[label].items()))
            yield Difference(
                address(table.sheet, table.row, at), formula, f"like {address(sheet, row, column)}, {copy}"
            )


def _copies(file: CalculatorFile) -> Iterator[tuple[str, str, int, int]]:
    """The label, sheet, row and column of each."""
    for sheet, corner in (("Checks", "Case"), ("Cohort", "Stand-in")):
        cells = file.kept.get(sheet, {})
        tops = [row + HEADER_ROWS for (row, column), cell in cells.items() if (column, cell.stored) == (0, corner)]
        for top in tops:
            # The Checks sheet has other things beneath its cases.
            rows = [place for place in cells if place[0] == top or (place[0] > top and sheet == "Cohort")]
            yield from ((_header(file, sheet, top, column), sheet, row, column) for row, column in rows)
    for (row, column), cell in file.kept["Person"].items():
        if column == 0 and (row, 1) in file.kept["Person"]:
            yield str(cell.stored).lower(), "Person", row, 1


def _alike(one: str, other: str) -> bool:
    return tokens(shape(one)) == tokens(shape(other))
