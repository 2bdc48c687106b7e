"""`algebra.block` as formulas, so that the objections of `rows.evidence` can be placed in cells or in a LAMBDA."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from utilmap.algebra.block import AnswerBand, ArrayBlock, Correlation
from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.formulas import Formulas
from utilmap.algebra.namespace import Value
from utilmap.algebra.tree import Reference, call, written
from utilmap.instruments.instrument import Topic
from utilmap.rows.evidence import Objection, objections
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Formula
from utilmap.workbook.toolkit.plan import Plan

# Cells for the sheet to place: the chosen coding's number from 1, or 0; and ("confirmed", topic), which is yes or no.
DECLARED = Reference("cell", "declared")
# What a user can confirm: the answers despite some evidence, or the 0s that formulas give.
Confirmable = Topic | Literal["zeros"]


def confirmation(topic: Confirmable) -> Reference:
    return Reference("cell", ("confirmed", topic))


def _label(topic: Confirmable) -> str:
    return f"{topic.capitalize()} confirmed"


def confirming_cell(blocks: Blocks, topic: Confirmable, confirmed: bool = False) -> Area:
    cell = blocks.labelled(_label(topic), "yes" if confirmed else "no", styles.INPUT | styles.AS_TEXT)
    blocks.sheet.offer(cell, ["no", "yes"])
    return cell


def declared_coding(plan: Plan, selector: Area, position: Area | None) -> Formula:
    return Formula(written('IF({}="",0,{})', selector, position), plan.declared_place)


class FormulaBlock(ABC):
    """Each figure is a step of `xp`. A subclass says how a value a row becomes a column."""

    def __init__(self, plan: Plan, arrays: ArrayBlock, rows: Any) -> None:
        self.plan, self.arrays, self.xp = plan, arrays, Formulas()
        self._rows = Expression(written("{}", rows), arrays.rows)
        self._declared = Expression(DECLARED, plan.declared_place) if plan.offers_codings else 0
        self._raised = list(objections(self.xp, plan.form, self, self._declared))
        self.objections = list(filter(self.applies, self._raised))
        self.topics = list(dict.fromkeys(objection.topic for objection in self.objections))

    def applies(self, objection: Objection) -> bool:
        """Whether it could ever hold here."""
        return isinstance(objection.holds, Expression)

    @abstractmethod
    def hits(self, label: str, bands: Sequence[AnswerBand], checked: bool) -> Any:
        """The column that is 1 where a row has an answer in any of the bands. The same bands get the same one."""

    @abstractmethod
    def means(self, weights: Mapping[str, float]) -> Any:
        """The column of `ArrayBlock.mean`, with text where there is none."""

    @abstractmethod
    def answers(self, name: str) -> Any:
        """The column of a checked answer."""

    @property
    def rows(self) -> Value:
        return self.xp.step("Rows in use", self._rows)

    def count(self, label: str, bands: Sequence[AnswerBand], checked: bool = False) -> Value:
        total = call("SUM", self.hits(label, bands, checked)) if bands else written("0")
        return self.xp.step(label, Expression(total, self.arrays.count(label, bands, checked)))

    def correlation(self, label: str, name: str, weights: Mapping[str, float]) -> Correlation:
        columns, known = (self.answers(name), self.means(weights)), self.arrays.correlation(label, name, weights)
        # Text is never under a number.
        pairs = Expression(written("IFERROR(SUMPRODUCT(({}<1E+99)*({}<1E+99)),0)", *columns), known.pairs)
        value = Expression(written("IFERROR(CORREL({},{}),0)", *columns), known.value)
        return Correlation(self.xp.step(f"Correlation: {label}", value), self.xp.step(f"Pairs: {label}", pairs))

    def holding(self) -> list[Topic]:
        return [objection.topic for objection in self.objections if expression(objection.holds).value]

    def stands(self, objection: Objection, confirmed: Sequence[Topic] = ()) -> Expression:
        """`confirmed` are the topics whose cells start as yes."""
        is_yes = written('IFERROR({}="yes",FALSE)', confirmation(objection.topic))
        overruled = Expression(is_yes, np.bool_(objection.topic in confirmed))
        if objection.asks_for_coding and self.plan.coding_is_ambiguous:
            # With no coding chosen, there is nothing to confirm.
            overruled = self.xp.all(overruled, self._declared > 0)
        return self.xp.all(objection.holds, self.xp.negated(overruled))

    def worded(self, objection: Objection, sheet: str) -> str:
        """`sheet` is the one with the cell that would settle it."""
        if objection.asks_for_coding and self.plan.offers_codings:
            return f"{objection.message} Choose the coding on the sheet {sheet}."
        label = _label(objection.topic)
        return f'{objection.message} If the answers are right, set "{label}" to yes on the sheet {sheet}.'
