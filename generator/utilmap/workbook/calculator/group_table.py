"""The Summary's table of groups, which its formulas find in the Calculator's rows: counts, means and QALYs."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from utilmap.algebra.expression import Expression
from utilmap.algebra.tree import Node, call, render, written
from utilmap.rows.labels import BLANK_LABEL
from utilmap.trial.design import HIGHEST_DISCOUNT
from utilmap.trial.times import LONGEST_YEARS
from utilmap.workbook.calculator import sampling
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.entry_grid import GROUP, ID
from utilmap.workbook.calculator.lines import Line, cell
from utilmap.workbook.calculator.row_table import RowTable
from utilmap.workbook.calculator.sampling import PersonTotals, SharedPeople, idle
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import NOT_AVAILABLE, Area, Book, Formula, as_range, quoted

SECTION = "Summary"
HEADERS = ("Group", "Scored", "Not scored", "Mean", "SD", "Years", "QALYs", "Fixed group")
# To the right of those, and not printed.
WORKING_HEADERS = ("First row", "Signs of loss", "Is the fixed group", *sampling.HEADERS)
START, LOSSES, IS_FIXED, PLAIN_MEAN = range(len(HEADERS), len(HEADERS) + 4)
COUNT = styles.NUMBER | {"num_format": "#,##0"}
UTILITY = styles.NUMBER | styles.THREE_DECIMALS

_KEYS = "Group_Keys"
# SUMIF would take these in a label for wildcards. The key's prefix stops it from seeing a number or a test.
_WILDCARDS = {"*": "(star)", "?": "(query)", "~": "(tilde)"}
_LONGEST_KEY = 200
_NO_QALYS = f"QALYs need a discount rate from 0 to {HIGHEST_DISCOUNT:.0%}, and years from 0 to {LONGEST_YEARS}."
_UNFIXED = "For QALYs, type each group's name under Fixed group. Its years then stay with it when the rows are sorted."
_MISPLACED = (
    "A name under Fixed group is not that of the group in its row. Clear any name that the Calculator's rows do not "
    "have, and fix every group above it."
)
_LOSSES = (
    "A group has a row with no questionnaire, or several rows for one ID, so people may have died or dropped out. "
    "Mean x years would count them as alive and as well as the rest: use utilmap summarise, which allows for both."
)


def _key(label: str) -> str:
    for wildcard, word in _WILDCARDS.items():
        label = label.replace(wildcard, word)
    return "is " + label[:_LONGEST_KEY]


def _key_formula(label: Line | Node) -> Node:
    text = label
    for wildcard, word in _WILDCARDS.items():
        text = call("SUBSTITUTE", text, wildcard, word)
    return written('"is "&LEFT({},{})', text, _LONGEST_KEY)


class GroupTable:
    """Adds its lines to the working; `write` sums them up once they are placed."""

    def __init__(self, working: Working, utility: Line, square: Line) -> None:
        self.working, self.utility, self.square = working, utility, square
        self.labels = {
            ID: self._label("ID", ID, working.entries.ids),
            GROUP: self._label("Group", GROUP, working.entries.groups),
        }
        keys = np.array(list(map(_key, self.labels[GROUP].values)), object)
        self.key = working.lines.add(
            "Group's key", SECTION, Expression(_key_formula(self.labels[GROUP]), keys), working.in_use
        )
        seen: dict[str, int] = {}
        # For each row, the first row of its group, from 1.
        self._firsts = np.array([seen.setdefault(text.lower(), row) for row, text in enumerate(keys, 1)], int)

        # Looking for an id in every other row is slow, so it waits until PSA or QALYs need it.
        wanted = written('IF(IFERROR(OR(PSA_On=1,COUNT(Years_Entered)>0),FALSE),{},"")', _key_formula(self.labels[ID]))
        person = idle(working, "Person's key", wanted, self.labels[ID])
        repeats = idle(working, "Rows with this ID", call("COUNTIF", cell("column", person), person), person)
        self.overall = PersonTotals.of(working, utility, repeats, [person], "")
        self._in_group = PersonTotals.of(working, utility, repeats, [person, self.key], " in the group")
        self._shared = SharedPeople(working, utility, person, self.key, self.overall, self._in_group)
        self._lost = self._sign_of_loss(person, repeats)

    def _label(self, label: str, name: str, texts: list[str | None]) -> Line:
        tidied = np.array([re.sub(" +", " ", text or "") for text in texts], object)
        read = Expression(written('IFERROR(TRIM({}),"error")', cell("answer", name)), tidied)
        return self.working.lines.add(label, SECTION, read, self.working.in_use)

    def _sign_of_loss(self, person: Line, repeats: Line) -> Line:
        """A row with no valid answer about health may be a death or a dropout, and visits may end in one."""
        working, form = self.working, self.working.plan.form
        about_health = [entry for entry in form.inputs if entry.kind in ("level", "number")]
        asked = [it for it in about_health if it not in working.plan.mapping.covariates] or about_health or form.inputs
        answers = [working.checked[entry.name] for entry in asked]
        visits = call("COUNTIFS", cell("column", person), person, cell("column", self.key), self.key)
        lost = written("N(OR({}=0,IF(N({})>1,{}>1,FALSE)))", call("COUNT", *answers[:255]), repeats, visits)
        unanswered = ~np.isfinite([line.values for line in answers[:255]]).any(axis=0)
        return working.lines.add(
            "Sign of death or dropout", SECTION, Expression(lost, unanswered.astype(int)), working.in_use
        )

    def write(
        self, book: Book, blocks: Blocks, table: RowTable, numbers: Numbers, totals: Area, left_out: Area
    ) -> None:
        """Under `HEADERS`. `totals` are the counts of all rows, scored and not."""
        sheet, slots, top = blocks.sheet, self.working.plan.groups, blocks.row
        self._table, self._numbers, self._left_out = table, numbers, left_out
        book.names[_KEYS] = self._range(self.key)
        labels, _, _, means, _, years, qalys, fixed, starts, losses, is_fixed = (
            sheet.area(top, at, slots) for at in range(PLAIN_MEAN)
        )
        # Read by position, from a range whose ends are not yellow, since a reference follows a cell that is dragged.
        book.names["Years_Entered"] = sheet.area(top - 1, years.column, slots + 2)
        book.names["Groups_Fixed"] = sheet.area(top - 1, fixed.column, slots + 2)
        blocks.row += slots
        rate = blocks.labelled("Yearly discount rate, for QALYs", None, styles.INPUT | {"num_format": "0.0#%"})
        alive = blocks.labelled("Those years are all lived at this mean", "no", styles.INPUT)
        sheet.offer(alive, ["no", "yes"])
        independent = replace(numbers.normals.cell(1), height=slots)
        self._normals = self._shared.write(sheet, table, starts, sheet.area(top, PLAIN_MEAN, slots), independent)
        firsts = np.unique(self._firsts).tolist()
        for slot in range(slots):
            first = firsts[slot] if slot < len(firsts) else None
            self._statistics(blocks, top + slot, slot, first)
            sheet.put(top + slot, years.column, None, styles.INPUT)
            sheet.put(top + slot, fixed.column, self._name(first) or None, styles.INPUT | styles.AS_TEXT)
            # Sorting the rows would otherwise give a group another's years.
            stays = f'OR({is_fixed.cell(slot).local}="yes",{starts.cell(1).local}="")'
            trusted = f'{stays},OR({losses.cell(slot).local}=0,{alive.local}="yes")'
            formula = _qalys(means.cell(slot).local, f"INDEX(Years_Entered,{slot + 2})", rate.local, trusted)
            sheet.put(
                top + slot,
                qalys.column,
                Formula(f'IF({starts.cell(slot).local}="","",{formula})', ""),
                UTILITY | {"bottom": 0},
            )
            sheet.put(top + slot, START, Formula(self._start(starts, slot), first or ""), styles.WORKING)
        for area, highest in ((years, LONGEST_YEARS), (rate, HIGHEST_DISCOUNT)):
            rule = {"validate": "decimal", "criteria": "between", "minimum": 0, "maximum": highest}
            sheet.validate(area, rule | {"error_message": _NO_QALYS})
        book.names |= {"Group_Names": labels, "Group_Means": means, "Group_Years": years, "Group_QALYs": qalys}
        book.names |= {"Discount_Rate": rate, "Years_Lived": alive}

        beyond = f"SUM({totals.local})>SUM({sheet.area(top, 1, slots, 2).local})"
        warning = f"Only the first {slots} groups are listed."
        doubted = f'AND(SUMIF({losses.local},">0",{years.local})>0,{alive.local}<>"yes")'
        unfixed = f'AND({starts.cell(1).local}<>"",SUMIF({is_fixed.local},"none",{years.local})>0)'
        why = f"IF({doubted},{quoted(_LOSSES)},IF({unfixed},{quoted(_UNFIXED)},{quoted(_NO_QALYS)}))"
        refused = f'IF(COUNTIF({is_fixed.local},"no")>0,{quoted(_MISPLACED)},IF(ISERROR(SUM({qalys.local})),{why},""))'
        message = Formula(f'IF({beyond},"{warning}",{refused})', warning if len(firsts) > slots else "")
        sheet.heights[blocks.line(message, styles.BAD_TEXT | styles.WRAPPED).row] = 46

    def _range(self, line: Line) -> str:
        return as_range(str(self._table.columns[line]))

    def _start(self, starts: Area, slot: int) -> str:
        """The first row of the group that is fixed here, so that sorting the rows cannot give it another's years or
        links; failing that, of no group above. One pass a group, where a lookup a row is quadratic."""
        keys = self._table.columns[self.key]
        unlisted = "".join(f"*({_KEYS}<>INDEX({_KEYS},{starts.cell(above).local}))" for above in range(slot))
        place = f"(ROW({as_range(str(keys))})-ROW({keys.cell(-1)}))"
        found = f'IFERROR(ROUND(1/SUMPRODUCT(MAX(({_KEYS}<>""){unlisted}/{place})),0),"")'
        name = _fixed_name(slot)
        key = _key_formula(written(f'SUBSTITUTE({name},"{BLANK_LABEL}","")'))
        own = f"MATCH({render(key, str)},{_KEYS},0)"
        is_new = f"COUNTIF({starts.cell(-1).local}:{starts.cell(slot - 1).local},{own})=0"
        found = f'IF(IFERROR(AND({name}<>"",{own}>0,{is_new}),FALSE),{own},{found})'
        return f'IF({starts.cell(slot - 1).local}="","",{found})' if slot else found

    def _name(self, first: int | None) -> str:
        return (self.labels[GROUP].values[first - 1] or BLANK_LABEL) if first else ""

    def _statistics(self, blocks: Blocks, row: int, slot: int, first: int | None) -> None:
        sheet, working = blocks.sheet, self.working
        count, start, plain = (sheet.area(row, column) for column in (1, START, PLAIN_MEAN))
        key, n = f"INDEX({_KEYS},{start.local})", count.local

        def summed(*lines: Line) -> str:
            if len(lines) == 1:
                return f"SUMIF({_KEYS},{key},{self._range(lines[0])})"
            return f"SUMPRODUCT(1*({_KEYS}={key}),{','.join(map(self._range, lines))})"

        draw = partial(self._numbers.drawn_mean, self._normals.cell(slot))
        drawn = self._in_group.write(sheet, plain, count, summed, self.utility, draw)
        members = self._firsts == first
        values = self.utility.values[members & self.utility.shows]
        name = f"INDEX({self._range(self.labels[GROUP])},{start.local})"
        is_fixed = f'IF({_fixed_name(slot)}="","none",IF({_fixed_name(slot)}={sheet.area(row, 0).local},"yes","no"))'
        # Whatever is linked to this row expects the group that is fixed here.
        shown = f'IF({sheet.area(row, IS_FIXED).local}="no",NA(),{shown_mean(plain, drawn, self._left_out)})'
        variance = f"({summed(self.square)}-{n}*{plain.local}^2)/({n}-1)"
        mean, deviation = values.mean() if len(values) else NOT_AVAILABLE, values.std(ddof=1) if len(values) > 1 else ""
        cells = {
            0: (f'IF({name}="","{BLANK_LABEL}",{name})', self._name(first), styles.PLAIN),
            1: (summed(working.scored), len(values), COUNT),
            2: (f"{summed(working.in_use)}-{n}", members.sum() - len(values), COUNT),
            3: (shown, mean, UTILITY),
            4: (f'IF({n}<2,"",SQRT(MAX(0,ROUND({variance},14))))', deviation, UTILITY),
            LOSSES: (summed(self._lost), self._lost.values[members].sum(), styles.WORKING),
            IS_FIXED: (is_fixed, "yes", styles.WORKING),
            PLAIN_MEAN: (f"IF({n}=0,NA(),{summed(self.utility)}/{n})", mean, styles.WORKING | styles.SIX_DECIMALS),
        }
        for column, (formula, value, style) in cells.items():
            content = Formula(f'IF({start.local}="","",{formula})', value if first else "")
            sheet.put(row, column, content, style | {"bottom": 0})


def _fixed_name(slot: int) -> str:
    return f"TRIM(INDEX(Groups_Fixed,{slot + 2}))"


def shown_mean(plain: Area, drawn: Area, left_out: Area) -> str:
    """An error where there is none, since a model that links to it would take empty text for 0."""
    return f'IF({left_out},NA(),IF({drawn.local}="",{plain.local},{drawn.local}))'


def _qalys(mean: str, years: str, rate: str, trusted: str) -> str:
    """The closed form of `qalys.duration_weights`."""
    usable = (
        f"AND({trusted},ISNUMBER({years}),NOT(ISLOGICAL({years})),{years}>=0,{years}<={LONGEST_YEARS},"
        f"ISNUMBER({rate}),{rate}>=0,{rate}<={HIGHEST_DISCOUNT})"
    )
    discounted = f"IF({rate}=0,{years},(1-(1+{rate})^(-{years}))/LN(1+{rate}))"
    return f'IF({years}="","",IF({usable},{mean}*{discounted},NA()))'
