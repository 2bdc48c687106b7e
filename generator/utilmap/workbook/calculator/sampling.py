"""The sampling error of the Summary's means, for PSA. A person's rows count together, as in `trial`.

For a mean m of N rows from P people, of whom person p has n(p) rows with a total utility of U(p),

    SE^2 = P / (P - 1) x the sum over people of (U(p) - n(p) m)^2 / N^2

and that sum is, over rows, the sum of u U - 2 m U + m^2 n. Two groups' errors correlate as their people's
deviations U(p) - n(p) m do. These lines are empty while PSA is off.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from utilmap.algebra.expression import Expression
from utilmap.algebra.tree import Node, call, written
from utilmap.workbook.calculator.lines import Line, cell
from utilmap.workbook.calculator.row_table import RowTable
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.book import Area, Formula, Sheet, as_range

HEADERS = ("Mean of the rows", "People", "Sum of squares", "Standard error", "Drawn")
_SQUARES = HEADERS.index("Sum of squares")
_SECTION = "Sampling"
_WORKED = styles.WORKING | styles.SIX_DECIMALS


def idle(working: Working, label: str, work: Node, gate: Line) -> Line:
    """A line that shows nothing as the workbook is written."""
    return working.lines.add(label, _SECTION, Expression(work, 0), gate, only=False)


@dataclass(frozen=True)
class PersonTotals:
    """In each scored row: the number of its person's scored rows, their total utility, and the row's share of them."""

    rows: Line
    total: Line
    share: Line

    @classmethod
    def of(cls, working: Working, utility: Line, repeats: Line, keys: list[Line], among: str) -> "PersonTotals":
        """A person's rows have the same `keys`. They are searched for only where an id `repeats`, as that is slow."""
        same = [part for key in keys for part in (cell("column", key), key)]

        def summed(line: Line) -> Node:
            return written("IF(N({})>1,{},{})", repeats, call("SUMIFS", cell("column", line), *same), line)

        while_on = written('IF(PSA_On=1,{},"")', summed(working.scored))
        rows = idle(working, f"The person's rows{among}", while_on, working.scored)
        total = idle(working, f"The person's total utility{among}", summed(utility), rows)
        return cls(rows, total, idle(working, f"Share of the person{among}", written("1/{}", rows), rows))

    def write(
        self,
        sheet: Sheet,
        mean: Area,
        count: Area,
        summed: Callable[..., str],
        utility: Line,
        draw: Callable[[Area, Area], Node],
    ) -> Area:
        """Under `HEADERS`, beside the `mean`; returns the cell of the draw. `summed` sums a line, or a product of
        lines, over the mean's rows."""
        people, summed_squares, error, drawn = (mean.cell(0, across) for across in range(1, len(HEADERS)))
        m, p = mean.local, people.local
        squares = f"{summed(utility, self.total)}-2*{m}*{summed(self.total)}+{m}^2*{summed(self.rows)}"
        standard_error = f"IF({p}<2,NA(),SQRT({summed_squares.local}*{p}/({p}-1))/{count.local})"
        counted = f'IF(ISNUMBER({m}),IF(PSA_On=1,ROUND({summed(self.share)},0),""),"")'
        sheet.put(people.row, people.column, Formula(counted, ""), styles.WORKING)
        for area, work in ((summed_squares, f"MAX(0,ROUND({squares},12))"), (error, standard_error)):
            sheet.put(area.row, area.column, Formula(f'IF({p}="","",{work})', ""), _WORKED)
        formula = written('IF({}="","",{})', people, draw(mean, error))
        return sheet.put(drawn.row, drawn.column, Formula(formula, ""), _WORKED)


class SharedPeople:
    """Groups that share people, as visits and health states do, rise and fall together."""

    def __init__(
        self, working: Working, utility: Line, person: Line, group: Line, overall: PersonTotals, in_group: PersonTotals
    ) -> None:
        self._person, self._group, groups = person, group, cell("column", group)
        place = written('IF({}>{},{}&" in "&MATCH({},{},0),"")', overall.rows, in_group.rows, person, group, groups)
        self._place = idle(working, "Person, and the group's first row, if in other groups too", place, overall.rows)
        deviation = written("{}-AVERAGEIF({},{},{})", utility, groups, group, cell("column", utility))
        self._deviation = idle(working, "Deviation from the group's mean", deviation, self._place)

    def write(self, sheet: Sheet, table: RowTable, starts: Area, means: Area, normals: Area) -> Area:
        """To the right of `HEADERS`: the correlations, their Cholesky factor, and the groups' correlated normals,
        which are returned. `starts` are the groups' first rows, and `normals` their independent normals."""
        size, top, left = means.height, means.row, means.column + len(HEADERS)
        correlated, correlations = sheet.area(top, left, size), sheet.area(top, left + 1, size, size - 1)
        factor = sheet.area(top, left + size, size, size)
        titles = [f"Correlation with group {number}" for number in range(1, size)]
        titles += [f"Cholesky factor, column {number}" for number in range(1, size + 1)]
        sheet.put_row(top - 2, left, ["Correlated normal", *titles], RowTable.WORKING_HEADER)
        sheet.set_widths(left, *[11] * 2 * size)
        across = sheet.put_row(
            top - 1, factor.column, [Formula(str(normals.cell(at)), 0) for at in range(size)], _WORKED
        )
        lines = self._group, self._person, self._place, self._deviation
        groups, people, places, deviations = (as_range(str(table.columns[line])) for line in lines)

        def put(area: Area, row: int, work: str) -> None:
            formula = Formula(f'IF({means.cell(row, _SQUARES).local}="","",{work})', "")
            sheet.put(area.row, area.column, formula, _WORKED)

        def first(cells: Area, row: int, count: int) -> str:
            return as_range(replace(cells.cell(row), width=count).local)

        for row in range(size):
            members = f"1*({groups}=INDEX({groups},{starts.cell(row).local}))"
            for other in range(row):
                squares = "*".join(f"N({means.cell(it, _SQUARES).local})" for it in (row, other))
                theirs = f'SUMIF({places},{people}&" in "&{starts.cell(other).local},{deviations})'
                correlation = f"SUMPRODUCT({members},{deviations},{theirs})/SQRT({squares})"
                put(found := correlations.cell(row, other), row, f"IF(COUNT({deviations})*{squares}=0,0,{correlation})")
                # A group that the earlier ones settle wholly, or that has no draw, adds nothing.
                known = f"-SUMPRODUCT({first(factor, row, other)},{first(factor, other, other)})" if other else ""
                pivot = factor.cell(other, other).local
                put(factor.cell(row, other), row, f"IF(N({pivot})=0,0,({found.local}{known})/{pivot})")
            rest = f"SQRT(MAX(0,ROUND(1-SUMSQ({first(factor, row, row)}),12)))" if row else "1"
            put(factor.cell(row, row), row, rest)
            put(correlated.cell(row), row, f"SUMPRODUCT({first(factor, row, row + 1)},{first(across, 0, row + 1)})")
        return correlated
