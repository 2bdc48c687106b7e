"""The working from a cohort's published means and SDs to its mean utility: `trial.spread`, placed as lines."""

from typing import Any

import numpy as np

from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.formulas import Formulas
from utilmap.algebra.namespace import Value
from utilmap.algebra.tree import Reference, call, written
from utilmap.instruments.form import Flag
from utilmap.instruments.inputs import Input
from utilmap.rows.status import UNDEFINED
from utilmap.trial import spread
from utilmap.trial.cohort import APPROXIMATE, ASSUMED, EXACT
from utilmap.workbook.calculator.lines import Line, Lines, cell
from utilmap.workbook.calculator.stand_ins import StandIns
from utilmap.workbook.toolkit import verdicts
from utilmap.workbook.toolkit.book import NOT_AVAILABLE
from utilmap.workbook.toolkit.entries import as_read
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.reading import BLANK, MISSING, is_linked_zero, linked_zero_words, read_answer, read_number
from utilmap.workbook.toolkit.verdicts import text

SHARE = "the share who are female, such as 0.42 or 42%"


class CohortWorking:
    """A sheet must place ("mean", name), ("sd", name), ("allowed", name), "people", "stop" and "drawn", the mean
    with its sampling error.

    As written, the means are `example`, no SD is given, and the cell "stop" holds `stop`.
    """

    def __init__(self, plan: Plan, example: dict[str, Any], stop: str, follows_coding: bool) -> None:
        self.plan, self.xp, self._follows_coding = plan, Formulas(plan.mapping.parameters), follows_coding
        self.lines = Lines(self.xp, 1)
        form, mapping = plan.form, plan.mapping
        self.needed = spread.needing_spread(mapping, form)
        self.is_linear = not spread.unsettled(
            mapping, form, {it.name for it in form.inputs if not spread.has_spread(it)}
        )
        self._inputs = [entry for entry in form.inputs if entry.name in form.used]
        self._read_means = {entry.name: self._read_mean(entry, example[entry.name]) for entry in self._inputs}
        self._read_sds = {
            it.name: self._read(f"{it.name}: SD", cell("sd", it.name)) for it in self._inputs if spread.has_spread(it)
        }
        self.people = self._read("People", cell("people"))

        reason = verdicts.unless_stopped(self.xp, cell("stop"), stop, text(""))
        for entry in self._inputs:
            earlier = self._add(f"Problem before {entry.name}", reason, None)
            reason = self.xp.where(earlier == "", self._problem(entry), earlier)
        self._reason = self._add("Reason for no utility", reason, None)
        self.gate = self.lines.flag("Can be scored", "Cohort", self._reason == "", None)
        self._means = {it.name: self._add(f"{it.name}: mean used", self._mean(it), self.gate) for it in self._inputs}
        # The lines that `_weighted` sorts, which a sheet must place as the range "changes".
        self.changes: list[Line] = []
        self.spread_out = self._spread_out()
        self.weighted = self._weighted() if self.is_linear else None
        self._results()

    def _add(self, label: str, value: Value, gate: Line | None, **options: Any) -> Expression:
        self.lines.adopt_steps("Cohort", gate)
        return self.lines.add(label, "Cohort", expression(value), gate, **options).value

    def _read(self, label: str, entered: Reference) -> Expression:
        return self._add(f"{label}, as read", Expression(read_number(entered, BLANK), np.nan), None, otherwise=BLANK)

    def _read_mean(self, entry: Input, example: Any) -> Expression:
        entered, is_label = cell("mean", entry.name), entry.kind == "category"
        read = read_answer(entry, entered) if is_label else read_number(entered)
        number = as_read(entry, [example]) if is_label else float(example)
        return self._add(f"{entry.name}: mean, as read", Expression(read, number), None)

    def _standard(self, entry: Input, number: Value) -> Value:
        if not self._follows_coding:
            return number
        return self.plan.form.instrument.standardised(self.xp, entry.name, number, self.plan.coding)

    def _mean(self, entry: Input) -> Value:
        return self._standard(entry, self._read_means[entry.name])

    def _given_sd(self, entry: Input) -> Value:
        """A coding scales an SD as it does the step from 0."""
        read = self._read_sds[entry.name]
        scaled = self._standard(entry, read)
        if scaled is read:
            return read
        step = scaled - self._standard(entry, 0)
        return self.xp.where(read < 0, read, self.xp.maximum(step, -step))

    def _problem(self, entry: Input) -> Value:
        xp, name, read, mean = self.xp, entry.name, self._read_means[entry.name], self._mean(entry)
        prefix = f"invalid: the mean of {name} must lie within one person's answers, "
        if entry.kind in ("sex", "category"):
            prefix = f"invalid: {name} must be "
        invalid = Expression(written("{}&{}", prefix, cell("allowed", name)), text("").value)
        problem = text("")
        if name in self._read_sds:
            sd, impossible = self._read_sds[name], text(f"invalid: {name} cannot have that SD with that mean")
            recorded = spread.assumed_sd(Formulas(), self.plan.mapping, entry, mean) is not None
            if_blank = text(spread.no_spread(entry) if name in self.needed and not recorded else "")
            if_given = xp.where(spread.possible_sd(xp, entry, mean, self._given_sd(entry)), text(""), impossible)
            problem = xp.where(xp.is_number(sd), if_given, xp.where(_is(sd, BLANK, True), if_blank, impossible))
        in_range = xp.all(xp.rounded(mean) >= entry.low, xp.rounded(mean) <= entry.high)
        unread = xp.where(_is(read, MISSING, False), text(f"missing: {name} has no mean"), invalid)
        problem = xp.where(xp.is_number(read), xp.where(in_range, problem, invalid), unread)
        for kind, label in (("sd", "SD"), ("mean", "mean")):
            linked = Expression(is_linked_zero(cell(kind, name)), np.False_)
            status = f"invalid: the {label} of {name} is {linked_zero_words(self.plan.zeros_sheet)}"
            problem = xp.where(linked, text(status), problem)
        return problem

    def _shape(self, entry: Input) -> spread.BetaShape:
        xp, name, mean, sd = self.xp, entry.name, self._means[entry.name], 0
        if not spread.has_spread(entry):
            return spread.shape_of(xp, entry, mean, sd)
        assumed = spread.assumed_sd(xp, self.plan.mapping, entry, mean)
        if assumed is None:
            self.unrecorded.append(name)
        sd = xp.where(xp.is_number(self._read_sds[name]), self._given_sd(entry), 0 if assumed is None else assumed)
        shape = spread.shape_of(xp, entry, mean, self._add(f"{name}: SD used", sd, self.gate))
        labels = ("lowest value", "width", "first shape", "second shape")
        return spread.BetaShape(
            *(self._add(f"{name}: beta's {label}", it, self.gate) for label, it in zip(labels, shape, strict=True))
        )

    def _spread_out(self) -> StandIns:
        people, places = (
            StandIns(self.plan, spread.STAND_INS, self.gate),
            spread.places(self.plan.mapping, self.plan.form),
        )
        answers: dict[str, Value] = {}
        self.unrecorded: list[str] = []
        for entry in self._inputs:
            place = people.given(f"Place on {entry.name}", places[entry.name])
            answers[entry.name] = spread.stand_in_from(people.xp, entry, self._shape(entry), place)
        people.score(self._with_unused(answers))
        return people

    def _with_unused(self, answers: dict[str, Value]) -> dict[str, Value]:
        return {entry.name: answers.get(entry.name, entry.low) for entry in self.plan.form.inputs}

    def _weighted(self) -> StandIns:
        """A few people who reproduce the means exactly: 2.4 is 60% at 2 and 40% at 3, and worse answers go together."""
        xp, whole, changes = self.xp, [entry for entry in self._inputs if entry.whole], {}
        for entry in whole:
            fraction = self._means[entry.name] - xp.floor(self._means[entry.name])
            change = xp.rounded(fraction if entry.best == "low" else 1 - fraction, 12)
            changes[entry.name] = self._add(f"{entry.name}: share before its answer changes", change, self.gate)
        people, ends = (
            StandIns(self.plan, len(whole) + 1, self.gate),
            np.sort([*(it.value[0] for it in changes.values()), 1]),
        )
        number = people.given("Stand-in", np.arange(1, len(ends) + 1))
        self.changes = self.lines[len(self.lines) - len(whole) :]
        listed = cell("changes") if whole else call("NA")
        running = people.add(
            "Running share", "Answers", Expression(written("IFERROR(SMALL({},{}),1)", listed, number), ends)
        )
        weight = written("{}-IFERROR(SMALL({},{}-1),0)", running, listed, number)
        self._weights = people.add("Weight", "Answers", Expression(weight, np.diff(ends, prepend=0)))
        answers: dict[str, Value] = dict(self._means)
        for entry in whole:
            mean, change = self._means[entry.name], changes[entry.name]
            is_higher = running <= change if entry.best == "low" else running > change
            answers[entry.name] = xp.floor(mean) + xp.indicator(xp.all(mean > xp.floor(mean), is_higher))
        people.score(self._with_unused(answers))
        return people

    def _results(self) -> None:
        xp, people, gate = self.xp, self.spread_out, self.gate
        given = {name: xp.is_number(sd) for name, sd in self._read_sds.items()}
        mean, cautions = people.over_rows("AVERAGE", np.mean, people.utility), people.cautions(0.5)
        accuracy = text(APPROXIMATE)
        if needed := [condition for name, condition in given.items() if name in self.needed]:
            accuracy = xp.where(xp.all(*needed), accuracy, text(ASSUMED))
        if few := self.weighted:
            # A linear mapping bends where it is capped.
            capped = (
                xp.all(xp.any(*given.values()), people.at_a_limit(xp))
                if given
                else Expression(written("FALSE"), np.False_)
            )
            bends = self._add("The spread reaches a cap", capped, gate)
            mean = xp.where(bends, mean, few.over_rows("SUMPRODUCT", np.dot, self._weights, few.utility))
            pairs = zip(cautions, few.cautions(0), strict=True)
            cautions = [Flag(xp.where(bends, many.condition, one.condition), one.message) for many, one in pairs]
            accuracy = xp.where(xp.any(bends, few.at_a_limit(xp)), accuracy, text(EXACT))
        self.mean = self._add("Mean of the stand-ins", mean, gate)
        scored = self.lines.flag("Scored", "Cohort", xp.is_number(self.mean), gate)
        if_scored = verdicts.scored_status(xp, cautions)
        self.lines.adopt_steps("Cohort", scored)
        if_not = xp.where(self._reason == "", text(str(UNDEFINED)), self._reason)
        self.status = self.lines.new("Status", "Result", xp.where(scored.is_shut, if_not, if_scored), None)
        self.accuracy = self.lines.new("Accuracy", "Result", accuracy, scored)

        # Sampling error needs the cohort's size, and every SD that matters.
        scatter = [given[it.name] for it in self._inputs if it.name in self.unrecorded and it.kind != "age"]
        size_known = xp.where(xp.is_number(self.people), self.people > 1, False)
        known = self.lines.flag("Sampling error is known", "Cohort", xp.all(size_known, *scatter), scored)
        error = people.over_rows("STDEVP", np.std, people.utility) / xp.sqrt(self.people - 1)
        self.error = self._add("Standard error", error, known)
        left_out = text("Sampling error is left out: it needs the number of people, and the SDs.")
        under_psa = xp.where(known.is_shut, left_out, text("The mean is drawn with its sampling error."))
        self.under_psa = self.lines.new("Under PSA", "Result", under_psa, scored)
        utility = written("IF(AND(PSA_On=1,{}=1),{},{})", known, cell("drawn"), self.mean)
        result = xp.where(scored.is_shut, Expression(call("NA"), np.nan), Expression(utility, self.mean.value))
        self.utility = self.lines.new("Mean utility", "Result", result, None, NOT_AVAILABLE)


def _is(read: Expression, word: str, as_written: bool) -> Expression:
    return Expression(written("{}={}", read, word), np.bool_(as_written))
