"""The numbers that formulas refer to, as labelled blocks that may stand anywhere on any sheet."""

from collections.abc import Mapping as ByName
from collections.abc import Sequence
from typing import Any

from utilmap.algebra.formulas import Choice
from utilmap.algebra.namespace import Table
from utilmap.algebra.tree import Reference
from utilmap.mapping.mapping import Mapping
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Area, Formula, Sheet

Places = dict[Reference, Area]


class Blocks:
    """Writes down a sheet from a corner, leaving `row` at the next free one. Labels go in the first column.

    `places` says where each reference stands. `published` differs from it in ignoring drop-downs and PSA.
    """

    def __init__(self, sheet: Sheet, row: int = 0, column: int = 0, text_span: int = 4) -> None:
        self.sheet, self.row, self.column, self.text_span = sheet, row, column, text_span
        self.places: Places = {}
        self.published: Places = {}

    def line(self, content: Any, style: styles.Style = styles.NOTE) -> Area:
        self.row += 1
        span = self.text_span if style.get("text_wrap") else 1
        return self.sheet.put(self.row - 1, self.column, content, style, span)

    def heading(self, text: str, note: str = "") -> None:
        self.sheet.heights[self.row] = 30
        self.line(text, styles.HEADING)
        if note:
            self.line(note)

    def header(self, label: str, *others: Any) -> Area:
        """Returns the cells of the others."""
        self.sheet.put(self.row, self.column, label, styles.HEADER)
        self.row += 1
        return self.sheet.put_row(self.row - 1, self.column + 1, others, styles.HEADER | styles.RIGHT)

    def labelled(self, label: str, content: Any, style: styles.Style = styles.NUMBER, span: int = 1) -> Area:
        self.sheet.put(self.row, self.column, label, styles.PARAGRAPH)
        self.row += 1
        return self.sheet.put(self.row - 1, self.column + 1, content, style, span)

    def _place(self, reference: Reference, area: Area) -> None:
        self.places[reference] = self.published[reference] = area

    def parameters(self, mapping: Mapping, note: str = "") -> None:
        if not mapping.parameters:
            return
        with_errors = any(mapping.standard_error(name) is not None for name in mapping.parameters)
        self.heading("Parameters", note)
        self.header("Equation/term", *(["Estimate", "Standard error"] if with_errors else ["Estimate"]))
        for name, estimate in mapping.parameters.items():
            area = self.labelled(name, estimate, styles.COEFFICIENT)
            self._place(Reference("parameter", name), area)
            if with_errors:
                self.sheet.put(area.row, area.column + 1, mapping.standard_error(name), styles.NUMBER)

    def constants(self, constants: ByName[str, float]) -> None:
        if constants:
            self.heading("Fixed numbers")
            self.header("Name", "Value")
        for label, number in constants.items():
            self._place(Reference("constant", label), self.labelled(label, number, styles.COEFFICIENT))

    def table(self, table: Table, note: str = "") -> None:
        height, width = table.values.shape
        self.heading(table.label[:1].upper() + table.label[1:], note)
        self.header("Row", *(table.column_labels or map(str, range(1, width + 1))))
        labels: Sequence[Any] = table.row_labels if len(table.row_labels) else range(1, height + 1)
        self.sheet.fill(self.sheet.area(self.row, self.column, height), labels, styles.TEXT)
        for at, numbers in enumerate(table.values.T, self.column + 1):
            self.sheet.fill(self.sheet.area(self.row, at, height), numbers, styles.COEFFICIENT)
        self._place(Reference("table", table.label), self.sheet.area(self.row, self.column + 1, height, width))
        self.row += height

    def choice(
        self,
        label: str,
        choice: Choice,
        selector: tuple[Sheet, Area] | None = None,
        note: str = "",
        unset: bool = False,
        optional: bool = False,
    ) -> "Chosen":
        """Every option's numbers, and a column of those in use, which the `selector` cell's drop-down picks.

        The caller writes the selector, as text. While it names no option (as at first, if `unset`), the
        numbers in use are #N/A. An `optional` one may be empty, for the first. With no selector there are only
        the chosen option's numbers.
        """
        self.heading(label, note)
        names = list(choice.options) if selector else [choice.chosen]
        first = self.column + 1 + bool(selector)
        self.header("Term", *(["In use", *names] if selector else names))
        chosen = Chosen(self, names, names.index(choice.chosen), first, unset)
        if selector:
            sheet, cell = selector
            listed = self.sheet.area(self.row - 1, first, 1, len(names))
            sheet.offer(cell, listed)
            match = f"MATCH({cell.on(self.sheet)},{listed.local},0)"
            match = f'IF({cell.on(self.sheet)}="",1,{match})' if optional else match
            chosen.position = self.labelled("Column chosen", Formula(match, chosen.stored(chosen.index + 1)))
        for key in choice.keys:
            in_use = chosen.add(key, [choice.options[name].get(key, 0.0) for name in names], styles.COEFFICIENT)
            self.places[Reference("choice", (label, key))] = in_use
            self.published[Reference("choice", (label, key))] = self.sheet.area(in_use.row, first + chosen.index)
        return chosen


class Chosen:
    """A choice's block."""

    def __init__(self, blocks: Blocks, names: list[str], index: int, first: int, unset: bool) -> None:
        self.names, self.index = names, index
        # The cell that holds the option's number, from 1.
        self.position: Area | None = None
        self._blocks, self._first, self._unset = blocks, first, unset

    def stored(self, value: Any) -> Any:
        return "#N/A" if self._unset else value

    def add(self, label: str, by_option: Sequence[Any], style: styles.Style) -> Area:
        """Returns the cell in use."""
        if self.position is None:
            return self._blocks.labelled(label, by_option[0], style)
        options = self._blocks.sheet.put_row(self._blocks.row, self._first, by_option, style)
        in_use = Formula(f"INDEX({options.local},1,{self.position.local})", self.stored(by_option[self.index]))
        return self._blocks.labelled(label, in_use, style | {"bold": True, "font_color": "#000000"})
