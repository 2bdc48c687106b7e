"""The evidence about a table, as Python weighs it: over all its rows, and then at each visit or site."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.algebra.block import AnswerBand, ArrayBlock, GroupedBlock
from utilmap.algebra.scalars import Scalars
from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.messages import Part, Setting, either
from utilmap.rows.evidence import CountedSigns, Objection, doubts, objections, scales_run_both_ways
from utilmap.tables.cells import shown
from utilmap.tables.distinct import combined, numbered

# A column with more different values does not name visits or sites.
MOST_GROUPS = 200
# About the most chance that an honest group shows a gap with just enough rows. It falls as a power of the rows.
CHANCE_OF_A_GAP = 0.03
# A mere doubt about one group needs this many times the rows that it needs in a whole table.
STRICTER_DOUBTS = 12
FEWEST_ROWS_FOR_DOUBT = 6


class RowGroups(NamedTuple):
    header: str
    cells: np.ndarray
    block: GroupedBlock

    def label(self, holds: np.ndarray) -> str:
        """Of the first group in which something holds."""
        return shown(self.cells[np.argmax(self.block.groups == np.argmax(holds))])


def groupings_of(block: ArrayBlock, columns: Mapping[str, Any]) -> list[RowGroups]:
    """`columns` have the cells of those that may part the rows, by header."""
    groupings = []
    for header, cells in columns.items():
        cells = np.asarray(cells, None if hasattr(cells, "dtype") else object)
        groups = combined(numbered(cells))
        if 0 < groups.max() < MOST_GROUPS:
            groupings.append(RowGroups(header, cells, GroupedBlock(block, groups)))
    return groupings


class Weighing:
    def __init__(self, form: Form, block: ArrayBlock, declared: int, groupings: list[RowGroups]) -> None:
        """`declared` is the place of the declared coding, from 1; or 0."""
        self.form, self.block, self.declared, self.groupings = form, block, declared, groupings
        # Little can stop a lone row, and that is how each cell of a filled-down formula is called.
        is_coded = declared or not form.instrument.coding_needs_proof
        is_safe = block.rows == 1 and is_coded and not scales_run_both_ways(form)
        # Too few rows for an item's direction to stop them may still put it in doubt.
        most_rows = math.inf if block.rows >= FEWEST_ROWS_FOR_DOUBT else block.rows
        self.raised = [] if is_safe else list(objections(Scalars(), form, block, declared, most_rows))

    def refuse(self, confirmed: Collection[str]) -> None:
        """Raises the first objection that stands."""
        form, block = self.form, self.block
        for objection in self.raised:
            if objection.holds and objection.topic not in confirmed:
                raise DataError(objection.message, *_advice(form, block, objection))
        if not self.groupings:
            return
        # Many groups give many chances of a false alarm, and so each must show more.
        count = sum(len(it.block.rows) for it in self.groupings)
        for grouping, signs in self._in_groups(1 - math.log(count) / math.log(CHANCE_OF_A_GAP)):
            for objection in [*signs.gaps("gaps"), *signs.low_scales()]:
                if objection.holds.any() and objection.topic not in confirmed:
                    label = grouping.label(objection.holds)
                    raise DataError(
                        f"The rows in which {grouping.header} is {label!r} are unlike the others. {objection.message}"
                        " To score the others, give ",
                        Setting("where", {f"{grouping.header}!": label}),
                        ".",
                        *_advice(form, block, objection),
                    )

    def doubts(self, settled: Collection[str]) -> Iterator[str]:
        """Those on other topics than the settled ones."""
        for doubt in doubts(Scalars(), self.form, self.block, self.declared, self.raised):
            if doubt.holds and doubt.topic not in settled:
                yield doubt.message
                settled = [*settled, doubt.topic]
        for grouping, signs in self._in_groups(STRICTER_DOUBTS):
            for doubt in signs.gaps("doubts"):
                if doubt.holds.any() and doubt.topic not in settled:
                    yield f"In the rows in which {grouping.header} is {grouping.label(doubt.holds)!r}: {doubt.message}"

    def _in_groups(self, stricter: float) -> Iterator[tuple[RowGroups, CountedSigns]]:
        return ((it, CountedSigns(Arrays(), self.form, it.block, self.declared, stricter)) for it in self.groupings)


def _advice(form: Form, block: ArrayBlock, objection: Objection) -> list[Part]:
    if not objection.asks_for_coding:
        parts: list[Part] = [" If you have checked that the answers are right, give "]
        parts += [Setting("confirm", objection.topic), "."]
    elif objection.impossible or len(form.codings) == 1:
        parts = [" If these are only typing errors, ", Setting("coding", form.codings[0]), " scores the other rows."]
    else:
        parts = [" Say which coding the table uses: ", *either(Setting("coding", it) for it in form.codings), "."]
    for inputs, low, high in objection.bands:
        for name in inputs:
            if (hits := block.hits([AnswerBand((name,), low, high)])).any():
                found, count = f"{block.entered[name][hits][0]:g}", block.count("", objection.bands)
                have = "has" if count == 1 else "have"
                seen = f" {count:,} of {block.rows:,} rows {have} an answer such as {found} for {name}."
                if "." in found:
                    return [seen, *parts]
                return [seen, *parts, f" If {found} stands for no answer, give ", Setting("missing", found), "."]
    return parts
