"""`rows.checks` and `rows.status` as steps of a formula, for a calculator's columns and a LAMBDA's variables."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.formulas import Formulas
from utilmap.algebra.namespace import Value
from utilmap.algebra.tree import Node, joined, node_of, written
from utilmap.instruments.form import Flag
from utilmap.instruments.inputs import Input
from utilmap.rows.checks import RowCheck, checked_answer, row_checks
from utilmap.tables.cells import shown
from utilmap.workbook.toolkit.entries import Entries
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.reading import INVALID, MISSING, linked_zero_words

_MESSAGES_A_FORMULA = 6
_LONGEST_QUOTED = 40


class AnswerCells(NamedTuple):
    # Ranges in the order of the form's inputs: the row's checked answers, their names, and what each allows.
    checked: Any
    names: Any
    allowed: Any
    # The cell as typed, given its place among the inputs.
    typed: Callable[[Expression], Node]
    # Whether a cell's 0 may be a link to an empty cell. None if no input takes a 0.
    is_linked_zero: Callable[[Node], Node] | None


def text(words: str) -> Expression:
    # An array of objects shares one text among all rows.
    return Expression(node_of(words), np.array(words, object))


def unless_stopped(xp: Formulas, cell: Node, stop: str, reason: Value) -> Value:
    """The `cell` holds why no row is scored, or empty text; as the sheet is written, `stop`."""
    stopped = Expression(written('"invalid: "&{}', cell), text(f"invalid: {stop}").value)
    return xp.where(Expression(cell, stop) == "", reason, stopped)


def checked(xp: Formulas, plan: Plan, entry: Input, read: Expression) -> Expression:
    """A number in the standard coding, or the word for why there is none."""
    standard, valid = checked_answer(xp, plan.form, entry, read, plan.coding)
    formula = written("IF(ISNUMBER({read}),IF({},{},{}),{read})", valid, standard, INVALID, read=read)
    return Expression(formula, np.where(valid.value, standard.value, np.nan))


def refusal(xp: Formulas, plan: Plan, entries: Entries, variables: Mapping[str, Value], cells: AnswerCells) -> Value:
    """The status of the first check that a row fails, or empty text."""
    blank = {name: np.isnan(numbers) for name, numbers in entries.numbers.items()}
    values = {name: expression(value).value for name, value in variables.items()}
    reasons: list[tuple[Value, Value]] = []
    for asks, checks in groupby(row_checks(plan.form, plan.coding), lambda check: check.asks):
        if asks == "scored":
            reasons += [(check.fails(xp, {}, variables), text(str(check.status))) for check in checks]
        else:
            failures = {check: check.fails(xp.arrays, blank, values) for check in checks}
            reasons.append(_first_answer(xp, plan, INVALID if asks == "valid" else MISSING, failures, entries, cells))
    reason = text("")
    for count, (fails, status) in enumerate(reversed(reasons), 1):
        reason = xp.where(fails, status, reason)
        if count % _MESSAGES_A_FORMULA == 0:
            reason = xp.step("Reason from the later checks", reason)
    return reason


def _first_answer(
    xp: Formulas, plan: Plan, word: str, failures: Mapping[RowCheck, np.ndarray], entries: Entries, cells: AnswerCells
) -> tuple[Value, Value]:
    """A check on each answer is one search along the row, for the word that a failure leaves there."""
    places, found, statuses = np.zeros(len(entries), int), *np.full((2, len(entries)), "", object)
    for (_, status), fails in failures.items():
        for row in np.flatnonzero(fails & (places == 0)):
            places[row], cell = list(entries.cells).index(status.input) + 1, entries.cells[status.input][row]
            if word == INVALID:
                found[row] = re.sub(" +", " ", cell)[:_LONGEST_QUOTED] if isinstance(cell, str) else shown(cell)
            statuses[row] = str(status._replace(found=found[row]) if word == INVALID else status)
    search = written("IFERROR(MATCH({},{},0),0)", word, cells.checked)
    place = xp.step(f"Place of the first {word} answer, or 0", Expression(search, places))
    name = written("{}&INDEX({},{})", f"{word}: ", cells.names, place)
    if word == MISSING:
        return place > 0, Expression(written("{}&{}", name, f" {status.reasons[0]}"), statuses)
    source = cells.typed(place)
    wording = written('IFERROR(LEFT(TRIM({}),{}),"an error")', source, _LONGEST_QUOTED)
    if cells.is_linked_zero:
        wording = written("IF({},{},{})", cells.is_linked_zero(source), linked_zero_words(plan.zeros_sheet), wording)
    # LibreOffice would show TRUE as 1.
    as_text = written('IF({}=0,"",IF(ISLOGICAL({c}),IF({c},"TRUE","FALSE"),{}))', place, wording, c=source)
    typed = xp.step("The invalid answer", Expression(as_text, found))
    reason = '{}&" is "&{}&"; it must be "&INDEX({},{})'
    return place > 0, Expression(written(reason, name, typed, cells.allowed, place), statuses)


def scored_status(xp: Formulas, cautions: Sequence[Flag]) -> Expression:
    steps = [
        expression(xp.step(f"Caution {number}", xp.where(holds, text("; " + " ".join(message.split())), text(""))))
        for number, (holds, message) in enumerate(cautions, 1)
    ]
    if not steps:
        return text("ok")
    said = np.atleast_1d(sum((step.value for step in steps), text("").value))
    statuses = np.array([f"caution: {it[2:]}" if it else "ok" for it in said], object)
    return Expression(written('IF({it}="","ok","caution: "&MID({it},3,9999))', it=joined("&", steps)), statuses)
