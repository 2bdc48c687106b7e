"""Evidence about a sheet's block of answers: a working column for each sign, and a cell for each figure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations_with_replacement, groupby
from typing import Any

from utilmap.algebra.block import AnswerBand, ArrayBlock, Correlation
from utilmap.algebra.expression import Expression
from utilmap.algebra.scalars import Scalars
from utilmap.algebra.tree import Node, Reference, call, joined, placed, written
from utilmap.instruments.form import Form
from utilmap.instruments.instrument import Topic
from utilmap.rows.evidence import Objection, doubts, objections
from utilmap.workbook.calculator.lines import Line, Lines, cell
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Formula, as_range
from utilmap.workbook.toolkit.evidence import FormulaBlock
from utilmap.workbook.toolkit.plan import Plan

SECTION = "Block checks"
_SPAN = 5


class Evidence(FormulaBlock):
    """Adds its lines to the working; `write` weighs them once they are placed."""

    def __init__(
        self, plan: Plan, lines: Lines, in_use: Line, read: dict[str, Line], checked: dict[str, Line], home: str | None
    ) -> None:
        """`home` is the one sheet with all the settings, where that is not a calculator."""
        self._home = home
        self._lines, self._in_use, self._read, self._checked = lines, in_use, read, checked
        self._columns: dict[Node, Line] = {}
        entered, standard = ({name: line.values for name, line in it.items()} for it in (read, checked))
        super().__init__(plan, ArrayBlock(entered, standard, lines.rows), call("SUM", cell("column", in_use)))
        self._doubts: list[Objection] = []
        # The first doubt that stands, or empty text, once they are written.
        self.doubt = Formula('""', "")

    def add_doubts(self) -> None:
        """The signs that are too weak to stop the rows."""
        self._doubts = list(filter(self.applies, doubts(self.xp, self.plan.form, self, self._declared, self._raised)))
        self.topics = list(dict.fromkeys([*self.topics, *(doubt.topic for doubt in self._doubts)]))

    def _column(self, label: str, work: Node, values: Any) -> Reference:
        if work not in self._columns:
            self._columns[work] = self._lines.add(label, SECTION, Expression(work, values), self._in_use, otherwise="")
        return cell("column", self._columns[work])

    def hits(self, label: str, bands: Sequence[AnswerBand], checked: bool) -> Reference:
        counts = [
            written("SUMPRODUCT(({cells}>={})*({cells}<={}))", low, high, cells=cells)
            for inputs, low, high in bands
            for cells, _ in _runs(self._checked if checked else self._read, dict.fromkeys(inputs, 1))
        ]
        return self._column(
            label, written("N({}>0)", joined("+", counts)), self.arrays.hits(bands, checked).astype(int)
        )

    def means(self, weights: Mapping[str, float]) -> Reference:
        runs = _runs(self._checked, weights)
        total = joined("+", [written("SUM({})*{}", *run) for run in runs])
        mean = written('IFERROR(({})/{},"")', total, call("COUNT", *(cells for cells, _ in runs)))
        return self._column("Health on other items", mean, self.arrays.mean(weights))

    def answers(self, name: str) -> Reference:
        return cell("column", self._checked[name])

    def reason(self, confirmed: Sequence[Topic] = ()) -> str:
        """The first objection that stands as the sheet is written, or empty text."""
        return self._first(self.objections, confirmed)

    def _first(self, signs: Sequence[Objection], confirmed: Sequence[Topic]) -> str:
        return next((self._message(it) for it in signs if self.stands(it, confirmed).value), "")

    def _message(self, objection: Objection) -> str:
        return self.worded(objection, self._home or ("Calculator" if objection.topic == "coding" else "Checks"))

    @property
    def height(self) -> int:
        """The rows that `write` takes."""
        return len(self.xp.steps) + len(self.objections) + 2 if self.objections else 0

    def write(self, blocks: Blocks, address: Callable[[Reference], Any], confirmed: Sequence[Topic] = ()) -> str:
        """Returns the formula for the `reason`."""
        sheet = blocks.sheet
        figures: list[str] = []

        def formula(node: Node) -> Node:
            return placed(node, lambda it: figures[it.key] if it.kind == "step" else address(it))

        blocks.header("Figure", "Value")
        for step in self.xp.steps:
            style = styles.NUMBER if isinstance(step.value, int) else styles.NUMBER | {"num_format": "0.00"}
            figures.append(blocks.labelled(step.label, Formula(formula(step.node), step.value), style).local)
        sheet.put(blocks.row, 0, "Sign", styles.HEADER, _SPAN)
        sheet.put(blocks.row, _SPAN, "Objects", styles.HEADER | styles.RIGHT)
        # A doubt that is worded as an objection shares its row.
        doubted = {doubt.message: doubt for doubt in self._doubts}
        signs = [(it, doubted.pop(it.message, None)) for it in self.objections]
        signs += [(doubt._replace(holds=False), doubt) for doubt in doubted.values()]
        messages, verdicts = (sheet.area(blocks.row + 1, column, len(signs)) for column in (0, _SPAN))
        blocks.row += 1 + len(signs)
        for row, (objection, doubt) in enumerate(signs, messages.row):
            word, said = written('"no"'), "no"
            for sign, verdict in ((doubt, "in doubt"), (objection, "yes")):
                if sign and self.applies(sign):
                    stands = self.stands(sign, confirmed)
                    word, said = written("IF({},{},{})", stands, verdict, word), verdict if stands.value else said
            sheet.put(row, 0, self._message(objection), styles.PARAGRAPH, _SPAN)
            sheet.put(row, _SPAN, Formula(formula(word), said), styles.NUMBER)
        sheet.highlight(verdicts, f'{verdicts.relative}<>"no"', styles.BAD)

        def first(word: str) -> str:
            return f'IFERROR(INDEX({as_range(str(messages))},MATCH("{word}",{as_range(str(verdicts))},0)),"")'

        self.doubt = Formula(first("in doubt"), self._first(self._doubts, confirmed))
        return first("yes")


class LoneEvidence(Evidence):
    """For one person, whose answers are too few to show most signs."""

    def correlation(self, label: str, name: str, weights: Mapping[str, float]) -> Correlation:
        return Correlation(0, 1)

    def applies(self, objection: Objection) -> bool:
        return objection.message in lone_objections(self.plan.form) and super().applies(objection)


@dataclass
class _OneRow:
    """A block in which only some counts are 1. It notes every count that is asked for."""

    counted: tuple[str, ...] = ()
    labels: set[str] = field(default_factory=set)
    rows: int = 1

    def count(self, label: str, bands: Sequence[AnswerBand], checked: bool = False) -> int:
        self.labels.add(label)
        return int(label in self.counted)

    def correlation(self, label: str, name: str, weights: Mapping[str, float]) -> Correlation:
        return Correlation(0, 1)


@lru_cache(maxsize=16)
def lone_objections(form: Form) -> set[str]:
    """The messages of those that one row can raise, found by trying it with each count and each pair of counts."""
    block = _OneRow()
    list(objections(Scalars(), form, block, 0))
    return {
        objection.message
        for counted in combinations_with_replacement(block.labels, 2)
        for declared in range(len(form.codings) + 1)
        for objection in objections(Scalars(), form, _OneRow(counted), declared)
        if objection.holds
    }


def _runs(lines: dict[str, Line], weights: Mapping[str, float]) -> list[tuple[Reference, float]]:
    """Neighbouring answers of one weight are one range."""
    runs = [(weight, [lines[name] for name in names]) for weight, names in groupby(lines, weights.get)]
    return [(cell("lines", among[0], among[-1]), weight) for weight, among in runs if weight is not None]
