"""The Summary sheet: counts, means overall and by group, a histogram, and the comparison with the sample."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from utilmap.algebra.expression import Expression, expression
from utilmap.algebra.tree import written
from utilmap.instruments.terms import parse_term
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.group_table import (
    COUNT,
    HEADERS,
    PLAIN_MEAN,
    SECTION,
    UTILITY,
    WORKING_HEADERS,
    GroupTable,
    shown_mean,
)
from utilmap.workbook.calculator.lines import Line
from utilmap.workbook.calculator.row_table import RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import NOT_AVAILABLE, Area, Book, Chart, Formula, Sheet, as_range

_AMOUNT = styles.NUMBER | {"num_format": "0.00"}
_SHARE = styles.NUMBER | {"num_format": "0.0%"}
_NUDGE = 1e-9
_CHART_ROWS = 14
_ROWS_A_PAGE = 75


class SummarySheet:
    """Adds its lines to the working; `write` sums them up once they are placed."""

    def __init__(self, working: Working) -> None:
        self.working, self.sample, scored = working, working.plan.mapping.sample, working.scored
        self.utility = self._if_scored("Utility", working.final)
        square = self._if_scored("Utility squared", self.utility.value**2)
        self.groups = GroupTable(working, self.utility, square)
        names = [name for name in {**self.sample.ranges, **self.sample.means} if name in working.variables]
        self.variables = {name: self._if_scored(name, working.variables[name]) for name in names}
        self.poor = None
        if self.sample.poor_health:
            variables = {**working.variables, "utility": self.utility.value}
            poor = working.xp.indicator(parse_term(self.sample.poor_health).holds(working.xp, variables))
            self.poor = working.lines.add("In poor health", SECTION, expression(poor), scored)

    def _if_scored(self, label: str, value: Any) -> Line:
        number = Expression(written('IF(ISNUMBER({it}),{it},"")', it=value), expression(value).value)
        return self.working.lines.add(f"{label}, if scored", SECTION, number, self.working.scored, otherwise="")

    def write(
        self, book: Book, sheet: Sheet, table: RowTable, numbers: Numbers, notice: Formula, left_out: Area
    ) -> None:
        self.table, blocks = table, Blocks(sheet, text_span=len(HEADERS))
        sheet.set_widths(0, 34, *[9.5] * 6, 14, *[11] * len(WORKING_HEADERS))
        blocks.line("Summary", styles.TITLE)
        blocks.labelled("Value set", numbers.value_set["title"], styles.PARAGRAPH, span=7)
        shown = blocks.line(notice, styles.NOTICE)
        sheet.heights[shown.row] = 46
        sheet.highlight(shown, f'{shown.local}<>""', styles.BAD)
        scored = self._counts(blocks)
        totals = self._all_rows(book, blocks, numbers, scored, left_out)
        self.groups.write(book, blocks, table, numbers, totals, left_out)
        self._applicability(blocks)
        self._histogram(blocks)
        sheet.print_as(sheet.area(0, 0, blocks.row + 1, len(HEADERS)), pages=(1, math.ceil(blocks.row / _ROWS_A_PAGE)))

    def _range(self, line: Line) -> str:
        return as_range(str(self.table.columns[line]))

    def _values(self, line: Line) -> np.ndarray:
        return line.values[line.shows & np.isfinite(line.values)]

    def _statistic(self, function: str, compute: Callable[[np.ndarray], Any], line: Line, fewest: int = 1) -> Formula:
        cells, values = self._range(line), self._values(line)
        formula = f'IF(COUNT({cells})<{fewest},"",{function}({cells}))'
        return Formula(formula, compute(values) if len(values) >= fewest else "")

    def _counts(self, blocks: Blocks) -> Area:
        working, statuses = self.working, self._range(self.working.status)

        def starting(word: str) -> Formula:
            return Formula(f'COUNTIF({statuses},"{word}:*")', sum(it.startswith(word) for it in working.status.values))

        blocks.header("Rows", "Count")
        blocks.labelled("In use", Formula(f"SUM({self._range(working.in_use)})", working.rows), COUNT)
        count = Formula(f"COUNT({self._range(self.utility)})", working.scored.shows.sum())
        scored = blocks.labelled("Scored", count, COUNT | {"bold": True})
        blocks.labelled("Scored with a caution", starting("caution"), COUNT)
        for word in ("missing", "invalid"):
            refused = blocks.labelled(f"Not scored: {word}", starting(word), COUNT)
            blocks.sheet.highlight(refused, f"{refused.local}>0", styles.BAD)
        return scored

    def _all_rows(self, book: Book, blocks: Blocks, numbers: Numbers, scored: Area, left_out: Area) -> Area:
        """The head of the table of groups. Returns its two counts."""
        sheet, working, values = blocks.sheet, self.working, self._values(self.utility)
        blocks.heading(
            "Mean utility and QALYs",
            "Over the scored rows only. While PSA is on, each mean is drawn with its sampling error. For QALYs, enter "
            "the discount rate, and the years that one person lives at the group's mean, from time 0. These are not a "
            "trial's QALYs, which must allow for deaths and dropout. Groups are listed as they first appear; type each "
            "group's name under Fixed group to keep it beside its years and links when the rows are sorted.",
        )
        sheet.put_row(blocks.row, len(HEADERS), WORKING_HEADERS, RowTable.WORKING_HEADER)
        blocks.header(*HEADERS)
        row, bold = blocks.row, {"bold": True}
        blocks.labelled("All rows", Formula(scored.local, len(values)), COUNT | bold)
        unscored = Formula(f"SUM({self._range(working.in_use)})-{scored.local}", working.rows - len(values))
        sheet.put(row, 2, unscored, COUNT | bold)
        mean, average = values.mean() if len(values) else NOT_AVAILABLE, f"AVERAGE({self._range(self.utility)})"
        look = styles.WORKING | styles.SIX_DECIMALS
        plain = sheet.put(row, PLAIN_MEAN, Formula(f"IF({scored.local}=0,NA(),{average})", mean), look)

        def summed(*lines: Line) -> str:
            return f"{'SUMPRODUCT' if lines[1:] else 'SUM'}({','.join(map(self._range, lines))})"

        drawn = self.groups.overall.write(
            sheet, plain, scored, summed, self.utility, partial(numbers.drawn_mean, numbers.normals.cell(0))
        )
        book.names["Mean_Utility"] = sheet.put(
            row, 3, Formula(shown_mean(plain, drawn, left_out), mean), UTILITY | bold
        )
        sheet.put(row, 4, self._statistic("STDEV", lambda it: it.std(ddof=1), self.utility, 2), UTILITY | bold)
        sheet.put_row(row, 5, [None] * 3, COUNT)
        return sheet.area(row, 1, 1, 2)

    def _applicability(self, blocks: Blocks) -> None:
        sheet, sample = blocks.sheet, self.sample
        described = sample.description or "The mapping does not describe the people on whom it was estimated."
        blocks.heading("Your scored rows beside the estimation sample", described)
        blocks.header(
            "Variable", "Your mean", "Sample mean", "Your lowest", "Sample lowest", "Your highest", "Sample highest",
            "Your rows outside",
        )  # fmt: skip
        for name, line in {**self.variables, "utility": self.utility}.items():
            row, style = (
                blocks.row,
                UTILITY if name == "utility" else _SHARE if name in ("female", "male") else _AMOUNT,
            )
            label = {"utility": "Utility (yours mapped, the sample's observed)"}.get(name, name)
            blocks.labelled(
                f"Share {name}" if style is _SHARE else label, self._statistic("AVERAGE", np.mean, line), style
            )
            sheet.put(row, 2, sample.means.get(name), style)
            if style is _SHARE:
                sheet.put_row(row, 3, [None] * 5, style)
                continue
            low, high = sample.ranges.get(name, (None, None))
            extremes = [self._statistic("MIN", np.min, line), low, self._statistic("MAX", np.max, line), high]
            cells, outside = sheet.put_row(row, 3, extremes, style), None
            if low is not None and high is not None:
                values, column = self._values(line), self._range(line)
                below = f'COUNTIF({column},"<"&({cells.cell(0, 1).local}-{_NUDGE / 2:.10f}))'
                above = f'COUNTIF({column},">"&({cells.cell(0, 3).local}+{_NUDGE / 2:.10f}))'
                outside = Formula(
                    f"{below}+{above}", np.sum((values < low - _NUDGE / 2) | (values > high + _NUDGE / 2))
                )
            sheet.put(row, 7, outside, COUNT)
        if self.poor:
            share = self._statistic("AVERAGE", np.mean, self.poor)
            cell = blocks.labelled(f"Share in poor health ({sample.poor_health})", share, _SHARE)
            sheet.put_row(cell.row, 2, [sample.poor_health_share, *[None] * 5], _SHARE)

    def _histogram(self, blocks: Blocks) -> None:
        sheet, plan, values = blocks.sheet, self.working.plan, self._values(self.utility)
        lowest, highest = plan.mapping.value_set.floor, plan.mapping.value_set.ceiling
        step = 10.0 ** math.floor(math.log10((highest - lowest) / 3))
        edges = [round(at * step, 9) for at in range(math.floor(lowest / step) + 1, math.ceil(highest / step - _NUDGE))]
        labels = [
            f"{edges[0]:g} or less",
            *(f"{low:g} to {high:g}" for low, high in pairwise(edges)),
            f"over {edges[-1]:g}",
        ]
        column = self._range(self.utility)
        up_to = [f'COUNTIF({column},"<="&({edge:g}+{_NUDGE:.9f}))' for edge in edges] + [f"COUNT({column})"]
        counts = np.diff([0, *(np.sum(values <= edge + _NUDGE) for edge in edges), len(values)]).tolist()
        blocks.heading("Distribution", "Each band includes its upper end.")
        blocks.header("Utility", "Rows")
        top = blocks.row
        for at, label in enumerate(labels):
            blocks.labelled(label, Formula("-".join(reversed(up_to[max(at - 1, 0) : at + 1])), counts[at]), COUNT)
        blocks.row = max(blocks.row, top + _CHART_ROWS)
        bands, rows = (sheet.area(top, column, len(labels)) for column in (0, 1))
        size, titles = (410, 23 * _CHART_ROWS), ("Mapped utility", "Rows", "Histogram of the mapped utilities")
        sheet.charts.append(Chart("column", sheet.area(top - 1, 2), size, bands, rows, *titles))
