"""The working from a respondent's cells to a utility and a status."""

import numpy as np

from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.formulas import Formulas
from utilmap.algebra.namespace import Value
from utilmap.algebra.tree import Node, call, written
from utilmap.instruments.inputs import Input
from utilmap.mapping.scope import Variables
from utilmap.rows.status import UNDEFINED
from utilmap.trial.draws import is_uniform
from utilmap.workbook.calculator.evidence import Evidence, LoneEvidence
from utilmap.workbook.calculator.lines import Line, Lines, cell
from utilmap.workbook.toolkit import verdicts
from utilmap.workbook.toolkit.book import NOT_AVAILABLE
from utilmap.workbook.toolkit.entries import Entries
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.reading import BLANK, INVALID, MISSING, is_linked_zero, read_answer, read_number
from utilmap.workbook.toolkit.verdicts import text


class Working:
    """Beside its lines and the mapping's numbers, its formulas refer to these cells, which a sheet must place:

    ("answer", name), ("typed", place among the inputs) and ("uniform", index); "filled", the number of cells that
    hold anything; the ranges "names" and "allowed"; and "stop", the reason that no row is scored, or empty text.
    """

    def __init__(self, plan: Plan, entries: Entries) -> None:
        """Reads and checks the answers. `score` does the rest, once any evidence is weighed."""
        self.plan, self.entries, self.rows = plan, entries, len(entries)
        self.xp = Formulas(plan.mapping.parameters)
        self.lines = Lines(self.xp, self.rows)
        self.uniforms = np.empty((self.rows, 0))
        self.simulated: Line | None = None
        anything = Expression(written("{}>0", cell("filled")), True)
        self.in_use = self.lines.flag("Row in use", "Reading", anything, None)
        self.links = {entry.name: self._link(entry) for entry in plan.form.inputs if plan.takes_zero(entry)}
        self.read = {entry.name: self._read(entry) for entry in plan.form.inputs}
        self.checked = {entry.name: self._checked(entry) for entry in plan.form.inputs}

    def _link(self, entry: Input) -> Line:
        found = Expression(call("N", is_linked_zero(cell("answer", entry.name))), 0)
        return self.lines.add(f"{entry.name} is a 0 that may be a link to an empty cell", "Verdict", found, self.in_use)

    def _is_linked_zero(self, invalid: Node) -> Node:
        links = list(self.links.values())
        found = "IFERROR(AND(SUM({})>0,{it}=0,_xlfn.ISFORMULA({it})),FALSE)"
        return written(found, cell("lines", links[0], links[-1]), it=invalid)

    def _read(self, entry: Input) -> Line:
        numbers = self.entries.numbers[entry.name]
        blank = MISSING if entry.name in self.plan.form.required else BLANK
        if entry.kind == "category":
            numbers = np.where(np.isinf(numbers), 0, numbers)
        formula = read_answer(entry, cell("answer", entry.name), blank)
        if entry.name in self.links:
            formula = written("IF({}=1,{},{})", self.links[entry.name], INVALID, formula)
        read = Expression(formula, numbers)
        otherwise = np.where(np.isnan(numbers), text(blank).value, text(INVALID).value)
        return self.lines.add(f"{entry.name}, as read", "Reading", read, self.in_use, otherwise=otherwise)

    def _checked(self, entry: Input) -> Line:
        read = self.read[entry.name]
        label = f"{entry.name}, checked (1 if female)" if entry.kind == "sex" else f"{entry.name}, checked"
        checked = verdicts.checked(self.xp, self.plan, entry, read.value)
        return self.lines.add(label, "Checking", checked, None, otherwise=read.otherwise)

    def evidence(self, alone: bool = False, home: str | None = None) -> Evidence:
        return (LoneEvidence if alone else Evidence)(self.plan, self.lines, self.in_use, self.read, self.checked, home)

    def score(self, stop: str | None = "") -> "Working":
        """`stop` is what its cell holds as written, or None where nothing stops the rows."""
        xp, lines = self.xp, self.lines
        answers = {name: line.value for name, line in self.checked.items()}
        self.variables = Variables(self.plan.form.variables(xp, answers))
        lines.adopt_steps("Scoring", self.in_use)
        refusal = self._refusal(stop)
        self.complete = lines.flag("Can be scored", "Verdict", refusal.value == "", self.in_use)

        outcome = self.plan.mapping.evaluate(xp, self.variables, self.plan.tariffs)
        self.final = expression(xp.step("Within the value set's range", outcome.utility))
        lines.adopt_steps("Model", self.complete)
        self.scored = lines.flag("Scored", "Verdict", expression(xp.is_number(outcome.uncapped)), self.complete)
        if_scored = verdicts.scored_status(xp, outcome.cautions)
        lines.adopt_steps("Cautions", self.scored)

        if_not = xp.where(self.complete.is_shut, refusal.value, text(str(UNDEFINED)))
        self.status = lines.new("Status", "Result", xp.where(self.scored.is_shut, if_not, if_scored), self.in_use)
        self.utility = self._result("Utility", self.final, self.scored)
        return self

    def _refusal(self, stop: str | None) -> Line:
        first, last = (self.checked[self.plan.form.inputs[at].name] for at in (0, -1))
        ranges = cell("lines", first, last), cell("names"), cell("allowed")
        linked = self._is_linked_zero if self.links else None
        cells = verdicts.AnswerCells(*ranges, lambda place: cell("typed", place.node), linked)
        reason = verdicts.refusal(self.xp, self.plan, self.entries, self.variables, cells)
        self.lines.adopt_steps("Verdict", self.in_use)
        if stop is not None:
            reason = verdicts.unless_stopped(self.xp, cell("stop"), stop, reason)
        return self.lines.add("Reason for no utility", "Verdict", reason, self.in_use)

    def _result(self, label: str, value: Value, gate: Line) -> Line:
        result = self.xp.where(gate.is_shut, Expression(call("NA"), np.nan), value)
        return self.lines.new(label, "Result", result, self.in_use, NOT_AVAILABLE)

    def simulate(self, uniforms: np.ndarray) -> None:
        """Adds the working of one simulated utility, from a row of uniform numbers a respondent."""
        self.uniforms, section, read = uniforms, "Simulation", []
        for at, numbers in enumerate(uniforms.T):
            number = Expression(read_number(cell("uniform", at)), numbers)
            read.append(self.lines.add(f"Uniform {at + 1}, as read", section, number, self.scored).value)
        # Text is never under 1.
        usable = self.xp.all(*(is_uniform(self.xp, number) for number in read))
        gate = self.lines.flag("Uniforms are usable", section, usable, self.scored)
        drawn = self.plan.mapping.draw(self.xp, self.variables, read, self.plan.tariffs)
        self.lines.adopt_steps(section, gate)
        self.simulated = self._result("Simulated utility", drawn, gate)
