"""State means under a chosen scenario, and one joint draw of them from the host model's uniform numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from utilmap.trial.analysis.result import StateAnalysis, StateEstimates
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, as_range, quoted
from utilmap.workbook.toolkit.psa_block import BAD_SWITCH, BAD_UNIFORM

BAD_SCENARIO = "choose a scenario from the list"
BAD_ORDER = "the switch for the states' order must be 0 or 1"
BAD_MATRIX = "the covariance matrix is not a valid one, so no draw can be made"
FOUR_DECIMALS: styles.Style = {"num_format": "0.0000"}
_NUMBER = styles.NUMBER | FOUR_DECIMALS
_MATRIX = styles.NUMBER | {"num_format": "0.000E+00"}
_LABEL = styles.TEXT | {"text_wrap": True}
_WIDTH = 10


@dataclass(frozen=True)
class _Stored:
    """Every scenario's numbers, one scenario under another."""

    labels: Area
    uncertainty: Area
    estimates: Area
    people: Area
    shares: Area
    covariances: Area


def scenario_label(estimates: StateEstimates) -> str:
    return f"{estimates.mapping}, {estimates.fit.model}"


class StatesSheet:
    """The settings and results come first, but refer to what is beneath them, so their cells are filled in last."""

    def __init__(self, book: Book, name: str, prefix: str, analysis: StateAnalysis, keep_order: bool) -> None:
        self.book, self.prefix, self.analysis, self.keep_order = book, prefix, analysis, keep_order
        self.base = base = analysis.estimates[0]
        # The sheet's limits and the norms beside it are those of one value set.
        self.scenarios = [
            it for it in analysis.estimates if it.value_set.id == base.value_set.id and it.names == base.names
        ]
        self.size, self.states = len(base.names), len(base.states)
        self.labels = [*analysis.shown(base.states), *(f"Decrement: {event}" for event in base.events)]
        self.sheet = book.add_sheet(name)
        self.blocks = Blocks(self.sheet, text_span=_WIDTH)

    def write(self, title: str, about: Sequence[str]) -> None:
        sheet, blocks = self.sheet, self.blocks
        sheet.set_widths(0, 46, *[14] * (_WIDTH + self.size))
        blocks.line(title, styles.TITLE)
        for line in about:
            blocks.line(line)
        if len(self.scenarios) < len(self.analysis.estimates):
            blocks.line("Scenarios on another value set, or with other states, are in the tables only.")
        self._settings()
        self._reserve_results()
        covariance = self._reserve_square("Covariance matrix", "Of the scenario chosen.")
        factor = self._reserve_square(
            "Cholesky factor", "Worked out from the matrix above. A shift is a row here times the normals beneath."
        )
        normals = self._normals()
        drawn, ordered = self._draws(covariance, factor, normals)
        stored = self._stored()

        self._chosen(stored, covariance)
        self._cholesky(covariance, factor)
        self._status(factor, normals)
        self._live(drawn, ordered)
        self._name(Covariance=covariance, Cholesky=factor)
        sheet.print_as()

    def _name(self, **areas: Area) -> None:
        self.book.names |= {f"{self.prefix}{name}": area for name, area in areas.items()}

    def _reserved(self, label: str) -> Area:
        self.sheet.put(self.blocks.row, 0, label, _LABEL)
        self.blocks.row += 1
        return self.sheet.area(self.blocks.row - 1, 1)

    def _settings(self) -> None:
        blocks = self.blocks
        blocks.heading("Settings", "The yellow cells are yours to change.")
        self.scenario = blocks.labelled("Scenario: mapping and model", scenario_label(self.base), styles.INPUT, span=4)
        self.psa = blocks.labelled("PSA: 0 for the estimates, 1 for a draw", 0, styles.INPUT)
        self.order = blocks.labelled("Keep the states' order in a draw: 0 or 1", int(self.keep_order), styles.INPUT)
        for switch in (self.psa, self.order):
            self.sheet.validate(switch, {"validate": "integer", "criteria": "between", "minimum": 0, "maximum": 1})
        self.status, self.includes = self._reserved("State of this sheet"), self._reserved("Uncertainty includes")
        self._name(Scenario=self.scenario, PSA=self.psa, KeepOrder=self.order, Status=self.status)

    def _table(self, height: int, *headers: str) -> list[Area]:
        """A row for each of the first labels. Returns the columns beside them."""
        blocks = self.blocks
        blocks.header(*headers)
        top = blocks.row
        for label in self.labels[:height]:
            self._reserved(label)
        return [self.sheet.area(top, column, height) for column in range(1, len(headers))]

    def _reserve_results(self) -> None:
        note = "Point your model at the live values. For PSA, point the uniform numbers at its random numbers."
        if self.base.events:
            note += (
                " A state's live value is its utility with no event, to which your model adds the decrements. If it "
                "has no events of its own, use the next column, which holds the trial's share of them, as the "
                "estimate does."
            )
        self.blocks.heading("Utilities for the model", note)
        second = "Live, with events" if self.base.events else "Rows"
        headers = ["State", "Live value", second, "Estimate", "Standard error", "People", "Uniform number"]
        self.live, self.second, self.means, self.errors, self.people, self.uniforms = self._table(self.size, *headers)
        self.sheet.put(self.live.row - 1, len(headers), "Names of the live cells", styles.HEADER, span=3)
        self.sheet.fill(self.uniforms, [0.5] * self.size, styles.INPUT)
        self._name(Means=self.means, Uniforms=self.uniforms, Utilities=self._of_states(self.live))

    def _of_states(self, column: Area) -> Area:
        return self.sheet.area(column.row, column.column, self.states)

    def _reserve_square(self, heading: str, note: str) -> Area:
        self.blocks.heading(heading, note)
        first, *_ = self._table(self.size, "", *self.labels)
        return self.sheet.area(first.row, first.column, self.size, self.size)

    def _put(self, cell: Area, formula: str, value: object, style: styles.Style = _NUMBER, span: int = 1) -> None:
        self.sheet.put(cell.row, cell.column, Formula(formula, value), style, span)

    def _row(self, square: Area, at: int, width: int) -> str:
        return as_range(self.sheet.area(square.row + at, square.column, 1, width).local)

    def _normals(self) -> Area:
        first = self._reserved("Standard normal, from the uniform number")
        for at in range(self.size):
            uniform = self.uniforms.cell(at).local
            normal = f'IF(ISNUMBER({uniform}),IFERROR(_xlfn.NORM.S.INV({uniform}),"invalid"),"invalid")'
            self._put(first.cell(0, at), normal, 0)
        return self.sheet.area(first.row, first.column, 1, self.size)

    def _cholesky(self, covariance: Area, factor: Area) -> None:
        matrix, values = self.base.covariance, np.zeros((self.size, self.size))
        for row, column in np.ndindex(values.shape):
            cell = factor.cell(row, column)
            if column > row:
                self.sheet.put(cell.row, cell.column, 0, styles.NUMBER | {"font_color": styles.GREY})
                continue
            left, number = covariance.cell(row, column).local, matrix[row, column] - values[row] @ values[column]
            if column:
                left += f"-SUMPRODUCT({self._row(factor, row, column)},{self._row(factor, column, column)})"
            if row == column:
                # Rounded, because a variance of exactly 0 can come out a hair below it.
                formula, values[row, row] = f"SQRT(ROUND({left},15))", round(number, 15) ** 0.5
            else:
                pivot = factor.cell(column, column).local
                formula = f"IF({pivot}=0,0,({left})/{pivot})"
                values[row, column] = number / values[column, column] if values[column, column] else 0
            self._put(cell, formula, values[row, column], _MATRIX)

    def _draws(self, covariance: Area, factor: Area, normals: Area) -> tuple[Area, Area]:
        """The plain draw, and the one that keeps the order. With every uniform at 0.5, each shift is 0."""
        self.blocks.heading(
            "The draw",
            "A plain draw is the estimate plus its shift. To keep the order, the best state has its plain draw, and "
            "each other lies below the next one up by a lognormal gap, with the mean and variance that the gap has.",
        )
        headers = ["Shift", "Plain draw", "Next state up", "Mean gap", "Gap's standard error", "Drawn gap"]
        shift, drawn, above, gap, error, drawn_gap, ordered = self._table(self.size, "", *headers, "Draw in order")
        estimates, matrix = self.base.estimates, self.base.covariance
        for at, estimate in enumerate(estimates):
            self._put(shift.cell(at), f"SUMPRODUCT({self._row(factor, at, self.size)},{as_range(normals.local)})", 0)
            self._put(drawn.cell(at), f"{self.means.cell(at).local}+{shift.cell(at).local}", estimate)

        values = estimates[: self.states]
        means, gaps = (as_range(self._of_states(column).local) for column in (self.means, drawn_gap))
        best = f"INDEX({as_range(drawn.local)},MATCH(MAX({means}),{means},0))"
        ups = [
            min(np.flatnonzero(values > it).tolist(), key=values.__getitem__, default=at)
            for at, it in enumerate(values)
        ]
        mean_gaps = values[ups] - values
        errors = np.array([max(matrix[at, at] + matrix[up, up] - 2 * matrix[at, up], 0) for at, up in enumerate(ups)])
        errors **= 0.5
        median_gaps = mean_gaps**2 / np.maximum(np.hypot(mean_gaps, errors), 1e-300)
        for at, value in enumerate(values):
            own, up, size, spread = (column.cell(at).local for column in (self.means, above, gap, error))
            no_better = f"SUMPRODUCT(1*({means}<={own}))"
            next_up = f"MATCH(SMALL({means},MIN({no_better}+1,{self.states})),{means},0)"
            self._put(above.cell(at), next_up, ups[at] + 1, styles.NUMBER)
            self._put(gap.cell(at), f"INDEX({means},{up})-{own}", mean_gaps[at])
            square = as_range(covariance.local)
            variance = f"{covariance.cell(at, at).local}+INDEX({square},{up},{up})-2*INDEX({square},{at + 1},{up})"
            self._put(error.cell(at), f"SQRT(MAX({variance},0))", errors[at])
            normal = f"(INDEX({as_range(shift.local)},{up})-{shift.cell(at).local})/{spread}"
            logged = f"LN(1+({spread}/{size})^2)"
            lognormal = f"IF({size}*{spread}=0,{size},{size}*EXP(SQRT({logged})*{normal}-{logged}/2))"
            self._put(drawn_gap.cell(at), lognormal, median_gaps[at])
            in_order = f"{best}-SUMPRODUCT(({means}>={own})*{gaps})"
            self._put(ordered.cell(at), in_order, values.max() - median_gaps[values >= value].sum())
        return drawn, ordered

    def _stored(self) -> _Stored:
        sheet, blocks, value_set = self.sheet, self.blocks, self.base.value_set
        blocks.heading(
            "Scenarios", "The blue numbers from here down are the trial's results, which all else follows from."
        )
        self.floor = blocks.labelled("Lowest utility of the value set", value_set.floor, styles.COEFFICIENT)
        self.ceiling = blocks.labelled("Highest utility of the value set", value_set.ceiling, styles.COEFFICIENT)
        self.number = self._reserved("Number of the scenario chosen")
        sheet.put(blocks.row, 0, "Scenario", styles.HEADER)
        sheet.put(blocks.row, 1, "Its uncertainty includes", styles.HEADER, span=_WIDTH - 1)
        blocks.row += 1
        lists = [sheet.area(blocks.row, column, len(self.scenarios)) for column in (0, 1)]
        for scenario in self.scenarios:
            text = ". ".join(filter(None, [scenario.uncertainty, scenario.conversion]))
            blocks.labelled(scenario_label(scenario), text, _LABEL, span=_WIDTH - 1)

        blocks.heading("Each scenario's estimates and covariance")
        second = "Share of rows" if self.base.events else "Rows"
        blocks.header("Scenario and state", "Estimate", "People", second, *self.labels)
        top, height = blocks.row, self.size * len(self.scenarios)
        for scenario in self.scenarios:
            seconds = scenario.rows / scenario.fit.rows if self.base.events else scenario.rows
            for at, label in enumerate(self.labels):
                row = self._reserved(f"{scenario_label(scenario)}: {label}").row
                sheet.put(row, 1, scenario.estimates[at], styles.COEFFICIENT | FOUR_DECIMALS)
                sheet.put(row, 2, scenario.people[at], styles.COEFFICIENT)
                sheet.put(row, 3, seconds[at], styles.COEFFICIENT | (FOUR_DECIMALS if self.base.events else {}))
                sheet.put_row(row, 4, scenario.covariance[at], styles.COEFFICIENT | _MATRIX)
        estimates, people, shares = (sheet.area(top, column, height) for column in (1, 2, 3))
        return _Stored(lists[0], lists[1], estimates, people, shares, sheet.area(top, 4, height, self.size))

    def _chosen(self, stored: _Stored, covariance: Area) -> None:
        base, number = self.base, self.number.local
        self.sheet.offer(self.scenario, stored.labels)
        self._put(self.number, f"MATCH({self.scenario.local},{as_range(stored.labels.local)},0)", 1, styles.NUMBER)
        includes = ". ".join(filter(None, [base.uncertainty, base.conversion]))
        self._put(self.includes, f"INDEX({as_range(stored.uncertainty.local)},{number})", includes, _LABEL, _WIDTH - 1)

        def chosen(area: Area, row: int, column: int = 0) -> str:
            return f"INDEX({as_range(area.local)},({number}-1)*{self.size}+{row + 1},{column + 1})"

        self.shares = [chosen(stored.shares, at) for at in range(self.size)]
        for at in range(self.size):
            self._put(self.means.cell(at), chosen(stored.estimates, at), base.estimates[at])
            self._put(self.errors.cell(at), f"SQRT({covariance.cell(at, at).local})", base.covariance[at, at] ** 0.5)
            self._put(self.people.cell(at), chosen(stored.people, at), base.people[at], styles.NUMBER)
            for other, value in enumerate(base.covariance[at]):
                self._put(covariance.cell(at, other), chosen(stored.covariances, at, other), value, _MATRIX)

    def _status(self, factor: Area, normals: Area) -> None:
        def is_switch(cell: Area) -> str:
            return f"IF(ISNUMBER({cell.local}),OR({cell.local}=0,{cell.local}=1),FALSE)"

        def while_drawing(condition: str) -> str:
            return f"OR({self.psa.local}=0,{condition})"

        demands = {
            BAD_SCENARIO: f"ISNUMBER({self.number.local})",
            BAD_SWITCH: is_switch(self.psa),
            BAD_ORDER: is_switch(self.order),
            BAD_UNIFORM: while_drawing(f"COUNT({normals.local})={self.size}"),
            BAD_MATRIX: while_drawing(f"ISNUMBER(SUM({factor.local}))"),
        }
        put_status(self.blocks, self.status, demands, _WIDTH - 1)

    def _live(self, drawn: Area, ordered: Area) -> None:
        base, names = self.base, _cell_names(self.base.names)
        limits = base.value_set.floor, base.value_set.ceiling
        result = styles.RESULT | FOUR_DECIMALS
        events = "".join(f"-{self.shares[at]}*{self.live.cell(at).local}" for at in range(self.states, self.size))

        def limited(utility: str) -> str:
            return f"MIN(MAX({utility},{self.floor.local}),{self.ceiling.local})"

        for at, name in enumerate(names):
            is_state, live, draw = at < self.states, self.live.cell(at), drawn.cell(at).local
            if is_state:
                draw = limited(f"IF({self.order.local}=1,{ordered.cell(at).local},{draw})")
            chosen = f"IF({self.psa.local}=1,{draw},{self.means.cell(at).local})"
            formula, value = f'IF({self.status.local}="ok",{chosen},NA())', base.estimates[at]
            named, second = {f"Utility_{name}" if is_state else f"Decrement_{name}": live}, self.second.cell(at)
            if not base.events:
                self._put(second, self.shares[at], base.rows[at], styles.NUMBER)
            elif is_state:
                # A model that takes the whole live column must count each event once.
                self._put(second, formula, value)
                named[f"WithEvents_{name}"] = second
                formula, value = limited(second.local + events), np.clip(base.without_events[at], *limits)
            self._put(live, formula, value, result)
            self._name(**named)
            listed = "\n".join(self.prefix + it for it in named)
            self.sheet.put(live.row, self.uniforms.column + 1, listed, styles.NOTE | {"font_size": 9}, span=3)


def put_status(blocks: Blocks, cell: Area, demands: dict[str, str], span: int) -> None:
    """ "ok", or the message of the first condition that fails."""
    formula = '"ok"'
    for message, condition in reversed(demands.items()):
        formula = f"IF({condition},{formula},{quoted(message)})"
    blocks.sheet.put(cell.row, cell.column, Formula(formula, "ok"), styles.TEXT, span)
    blocks.sheet.highlight(cell, f'{cell.local}<>"ok"', styles.BAD)


def _cell_names(labels: Sequence[str]) -> list[str]:
    """The labels as Excel allows them in a name, or numbers if that would make two alike."""
    names = [re.sub(r"[^A-Za-z0-9]+", "_", label).strip("_")[:60] for label in labels]
    distinct = len({name.lower() for name in names if name}) == len(names)
    return names if distinct else [str(number) for number in range(1, len(names) + 1)]
