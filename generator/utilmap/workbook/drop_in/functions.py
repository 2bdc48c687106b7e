"""The drop-in sheet's named LAMBDAs: the mapping's own steps, as LET variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from utilmap.algebra.block import ArrayBlock
from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.formulas import Formulas, Step
from utilmap.algebra.tree import Node, Reference, call, references, render, written
from utilmap.instruments.inputs import Input
from utilmap.mapping.scope import Variables
from utilmap.rows.status import UNDEFINED
from utilmap.workbook.drop_in import headers
from utilmap.workbook.drop_in.chain import LONGEST_DEFINITION, Chain, lambda_of, let, too_large, variable
from utilmap.workbook.drop_in.evidence import RangeEvidence
from utilmap.workbook.toolkit import verdicts
from utilmap.workbook.toolkit.book import Area, as_range
from utilmap.workbook.toolkit.entries import Entries
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.reading import (
    BLANK,
    INVALID,
    MISSING,
    is_linked_zero,
    linked_zero_words,
    read_answer,
    read_number,
    spills_zeros,
    words_of,
)

_ANSWERS, _PERSON, _EXPLAIN, _CELL, _NUMBER = map(variable, ("answers", "person", "explain", "cell", "number"))
_USED, _STOP, _HEADED, _PLACES = map(variable, ("used", "stop", "headed", "places"))
# Cells for the sheet to place. The first four have a row an input: its name, what it allows, its column in a range
# with no headers, and any header that the user has for it. The state is "ok", or why the settings allow no result.
# The identity names the mapping.
NAMES, ALLOWED, COLUMNS, HEADERS, STATE, IDENTITY = (
    Reference("cell", key) for key in ("names", "allowed", "columns", "headers", "state", "identity")
)

# The sheet's name is in every reference, and the user may rename its tab. The space makes Excel quote it.
_LONGEST_SHEET_NAME = "A sheet".ljust(31, "_")


class Functions:
    """Runs the mapping on the sheet's examples, so that the sheet can place what `xp` holds. Then ask for the
    `definitions`."""

    def __init__(self, plan: Plan, name: str, examples: Entries) -> None:
        self.plan, self.name, self.form = plan, name, plan.form
        self.xp = xp = Formulas(plan.mapping.parameters)
        self.orders = list(self.form.instrument.orders) if self.form.kind == "items" else []
        self._inputs = {entry.name: entry for entry in self.form.inputs}
        self._readers = {
            entry.name: f"{name}_WORD_{place}" if words_of(entry) else f"{name}_NUMBER"
            for place, entry in enumerate(self.form.inputs, 1)
        }
        with np.errstate(all="ignore"):
            self._checked = {entry.name: self._check(entry, examples.numbers[entry.name]) for entry in self.form.inputs}
            answers = {name: xp.step(name, checked) for name, checked in self._checked.items()}
            variables = Variables(self.form.variables(xp, answers))
            checked, linked = call("_xlfn.HSTACK", *answers.values(), 0), self._linked if plan.takes_zeros else None
            cells = verdicts.AnswerCells(checked, NAMES, ALLOWED, _typed, linked)
            self._refusal = xp.step("Refusal", verdicts.refusal(xp, plan, examples, variables, cells))
            self._refused_after = len(xp.steps)
            self._outcome = plan.mapping.evaluate(xp, variables, plan.tariffs)
            self.utility = expression(xp.step("Utility", self._outcome.utility))
            self.status = verdicts.scored_status(xp, self._outcome.cautions)
            block = ArrayBlock(examples.numbers, {name: it.value for name, it in answers.items()}, len(examples))
            self.evidence = RangeEvidence(plan, block, _USED, self._column)

    def _read(self, entry: Input) -> Node:
        place = self.form.inputs.index(entry) + 1
        return call(self._readers[entry.name], _typed(place))

    def _linked(self, cell: Node) -> Node:
        return call(f"{self.name}_LINKED_ZERO", cell)

    def _reading(self) -> dict[str, Node]:
        """The functions that read one cell."""
        found = {f"{self.name}_NUMBER": read_number(_CELL)}
        found |= {self._readers[it.name]: read_answer(it, _CELL) for it in self.form.inputs if words_of(it)}
        if self.plan.takes_zeros:
            found = {name: call("IF", self._linked(_CELL), INVALID, read) for name, read in found.items()}
            found[f"{self.name}_LINKED_ZERO"] = is_linked_zero(_CELL)
        return {name: lambda_of([_CELL], body) for name, body in found.items()}

    def _check(self, entry: Input, numbers: np.ndarray) -> Expression:
        checked = verdicts.checked(self.xp, self.plan, entry, Expression(_NUMBER, numbers))
        formula = (
            checked.node
            if entry.name in self.form.required
            else written("IF({}={},{},{})", _NUMBER, MISSING, BLANK, checked)
        )
        return Expression(let([(_NUMBER, self._read(entry))], formula), checked.value)

    def _column(self, name: str, checked: bool) -> Node:
        return _by_row(self._checked[name] if checked else self._read(self._inputs[name]))

    def definitions(self, places: Mapping[Reference, Area | str]) -> dict[str, str]:
        def address(reference: Reference, sheet: str) -> str:
            if reference.kind in ("step", "variable"):
                return f"_xlpm.s_{reference.key + 1}" if reference.kind == "step" else f"_xlpm.{reference.key}"
            place = places[reference]
            text = str(replace(place, sheet=sheet) if isinstance(place, Area) else place)
            return as_range(text) if reference in (NAMES, ALLOWED, COLUMNS, HEADERS) else text

        def length(formula: Node) -> int:
            return len(render(formula, lambda reference: address(reference, _LONGEST_SHEET_NAME)))

        name, filled = self.name, written("IFERROR(N(SUM(LEN({}))>0),1)", _PERSON)
        used = written("MAX(1,_xlfn.SEQUENCE(ROWS({}))*{})", _ANSWERS, _by_row(filled))
        found = {
            name: self._over_rows(False, written("#VALUE!")),
            f"{name}_STATUS": self._over_rows(True, written('"error: "&{}', _STOP)),
            f"{name}_USED": lambda_of([_ANSWERS], used),
            f"{name}_FIND": headers.found_columns(NAMES, HEADERS),
            f"{name}_HEADED": headers.has_headers(self.form, f"{name}_FIND", f"{name}_NUMBER"),
            **self._reading(),
            **self._stop().definitions(f"{name}_STOP", length),
            **self._row().definitions(f"{name}_ROW", length),
        }
        if max(map(length, found.values())) > LONGEST_DEFINITION:
            raise too_large("it has too many inputs")
        return {key: render(formula, lambda it: address(it, name)) for key, formula in found.items()}

    def _over_rows(self, explain: bool, when_stopped: Node) -> Node:
        """A row of headers gets a header. Blank rows at the foot of the range are spare, and give empty text."""
        name, row, numbers = self.name, f"{self.name}_ROW", written("_xlfn.SEQUENCE(ROWS({}))", _ANSWERS)
        results = _by_row(call(row, _PERSON, _PLACES, explain))
        results = written("IF({}<=N({}),{},{})", numbers, _HEADED, "Status" if explain else "Utility", results)
        spare = written('IF({}>{},"",{})', numbers, _USED, results)
        if len(self.form.inputs) == 1:
            # Given one empty cell, ironcalc's BYROW passes on 0, which may be a valid answer.
            one_empty = written("IF(ROWS({it})=1,IFERROR(LEN({it})=0,FALSE),FALSE)", it=_ANSWERS)
            spare = written("IF({},{},{})", one_empty, call(row, call("_xlfn.HSTACK", "", ""), _PLACES, explain), spare)
        pairs: list[tuple[Reference, Node]] = [
            (_USED, call(f"{name}_USED", _ANSWERS)),
            (_HEADED, call(f"{name}_HEADED", _ANSWERS)),
            (_PLACES, call("_xlfn.VSTACK", call("IF", _HEADED, call(f"{name}_FIND", _ANSWERS), COLUMNS))),
            (_STOP, call(f"{name}_STOP", _ANSWERS, _HEADED, _PLACES, written("{}-N({})", _USED, _HEADED))),
        ]
        return lambda_of([_ANSWERS], let(pairs, written('IF({}="",{},{})', _STOP, spare, when_stopped)))

    def _row(self) -> Chain:
        """One person's utility, or their status."""
        status = written('IF({},{}&" ("&{}&")",{})', _EXPLAIN, self.status, IDENTITY, self.utility)
        result = call("IF", self._outcome.undefined.condition, _refused(str(UNDEFINED)), status)
        exits = {self._refused_after: (written('{}<>""', self._refusal), _refused(self._refusal))}
        return Chain([_PERSON, _PLACES, _EXPLAIN], _lets(self.xp.steps), result, exits)

    def _stop(self) -> Chain:
        """Why no row of the range can be scored, or empty text."""
        evidence, width, settings = self.evidence, len(self.form.inputs), variable("settings")
        wrong_width = f"the range needs {width} columns, or a header row that names them; see the sheet {self.name}"
        by_place: Node = written('IF(COLUMNS({})={},"",{})', _ANSWERS, width, wrong_width)
        late = headers.has_late_headers(self.form, f"{self.name}_FIND")
        by_place = call("IF", late, "the range must start at its header row", by_place)
        problem = call("IF", _HEADED, headers.unmatched(_PLACES, NAMES, self.name), by_place)
        if self.plan.takes_zeros:
            message = f"an answer is {linked_zero_words(self.name)}"
            problem = call("IF", spills_zeros(_ANSWERS, call("N", _HEADED)), message, problem)
        lets: list[tuple[Reference, Node]] = [(settings, written('IF({state}="ok",{},{state})', problem, state=STATE))]
        steps, taken, reason = _lets(evidence.xp.steps), 0, settings
        for at, objection in enumerate(evidence.objections, 1):
            objects = call("IF", evidence.stands(objection), evidence.worded(objection, self.name), "")
            # Each is weighed as soon as it can be, so that its figures need not be passed down the chain.
            needed = max([taken, *(it.key + 1 for it in references(objects) if it.kind == "step")])
            lets += [
                *steps[taken:needed],
                (variable(f"reason_{at}"), written('IF({it}="",{},{it})', objects, it=reason)),
            ]
            taken, reason = needed, lets[-1][0]
        exits = {1: (written('{}<>""', settings), settings)}
        return Chain([_ANSWERS, _HEADED, _PLACES, _USED], lets, reason, exits if evidence.objections else {})


def _lets(steps: Sequence[Step]) -> list[tuple[Reference, Node]]:
    return [(Reference("step", at), step.node) for at, step in enumerate(steps)]


def _typed(place: Any) -> Node:
    # SUM makes the column a plain number, so that INDEX gives the cell itself and not an array of its value.
    return written("INDEX({},1,SUM(INDEX({},{})))", _PERSON, _PLACES, place)


def _refused(status: Any) -> Node:
    return written("IF({},{},NA())", _EXPLAIN, status)


def _by_row(result: Any) -> Node:
    return call("_xlfn.BYROW", _ANSWERS, lambda_of([_PERSON], result))
