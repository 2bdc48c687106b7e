"""The one input layer: a table's cells become checked variables, and each refused row gets its reason."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.algebra.block import ArrayBlock
from utilmap.algebra.scalars import Scalars
from utilmap.errors import DataError
from utilmap.instruments.form import Form, forms_for
from utilmap.instruments.inputs import Input
from utilmap.messages import Setting
from utilmap.rows.bystanders import refuse_adults, refuse_ticks
from utilmap.rows.checks import RowCheck, checked_answer, row_checks
from utilmap.rows.columns import Layout, match_layout, positional_layout
from utilmap.rows.evidence import check_sex_codes
from utilmap.rows.options import ReadOptions
from utilmap.rows.refusals import refuse_other_caption
from utilmap.rows.status import Status, Statuses
from utilmap.rows.weighing import Weighing, groupings_of
from utilmap.rows.words import Worded, key_words, marks_in, read_percentages, refuse_lost_labels, refuse_unknown_words
from utilmap.tables.cells import BLANK, UNREADABLE, parse_cell, parse_cells, parse_codes, shown
from utilmap.tables.distinct import column_at, distinct_objects
from utilmap.tables.marked import Labelled, Unlabelled
from utilmap.tables.names import plain
from utilmap.tables.origin import origin_of

_XP = Arrays()
# Of answers that were made, and not read.
_NO_TABLE = Layout(forms_for([], None)["items"], [], {})
# More rows would change a correlation by about 0.01.
ROWS_CORRELATED = 10_000


@dataclass(frozen=True)
class Answers:
    form: Form
    coding: str
    # By input: the cells as typed, of the columns found; and the numbers in `coding`
    # (NaN where blank or declared missing, infinite where unreadable).
    cells: dict[str, Any]
    entered: dict[str, np.ndarray]
    # Inputs in the standard coding, and scores; NaN where blank or invalid.
    variables: dict[str, np.ndarray]
    # Ok where a row can be scored, and otherwise missing or invalid.
    statuses: Statuses
    layout: Layout = _NO_TABLE
    # By the user, or by answers in words.
    coding_declared: bool = True
    # The inputs that were read from words or labels.
    in_words: tuple[str, ...] = ()
    # The evidence that was weighed; and the people's ages, if the table has them and they are no input.
    weighing: Weighing | None = None
    ages: np.ndarray | None = None

    @cached_property
    def complete(self) -> np.ndarray:
        """Whether each row can be scored."""
        return self.statuses.codes == 0


class Reader:
    """Matches the columns once; `read` may then be called on any rows. Without headers, give `width`."""

    def __init__(
        self,
        forms: Mapping[str, Form],
        headers: Sequence[object] | None,
        options: ReadOptions,
        width: int = 0,
    ) -> None:
        self.options = options
        self.layout: Layout = (
            positional_layout(forms, width, options) if headers is None else match_layout(forms, headers, options)
        )
        self.form = self.layout.form
        self.instrument = self.form.instrument
        self.coding = self.instrument.coding_named(options.coding)
        if self.coding not in self.form.codings:
            raise DataError(f"The coding {self.coding} is of items, and this table holds scale scores. Leave it out.")
        self._missing = {entry.name: self._missing_codes(entry, headers) for entry in self.layout.inputs}
        known = {plain(name) for name in [*(headers or ()), *(entry.name for entry in self.layout.inputs)]}
        if unknown := [name for name, _ in options.missing if name and plain(name) not in known]:
            raise DataError(Setting("missing"), f" names {unknown[0]!r}, which is neither a column nor an input.")

    def _missing_codes(self, entry: Input, headers: Sequence[object] | None) -> list[tuple[str, bool]]:
        """Each code, and whether it was declared for this very column."""
        names = {plain(entry.name)}
        if headers is not None and entry.name in self.layout.columns:
            names.add(plain(headers[self.layout.columns[entry.name].position]))
        return [(code, bool(name)) for name, code in self.options.missing if not name or plain(name) in names]

    def read(self, column_at: Callable[[int], Any], rows: int, decimal: str = ".", weigh: bool = True) -> Answers:
        """Without `weigh`, each row is checked but evidence about the whole block is not."""
        cells: dict[str, Any] = {}
        entered: dict[str, np.ndarray] = {}
        worded: dict[str, Worded] = {}
        with np.errstate(all="ignore"):
            for entry in self.layout.inputs:
                if column := self.layout.columns.get(entry.name):
                    typed = column_at(column.position)
                    numbers = self._numbers(entry, column.name, typed, decimal, worded)
                    if entry is self.instrument.profile:
                        digits = self._digits(entry, numbers)
                        entered |= digits
                        cells |= dict.fromkeys(digits, typed)
                    else:
                        cells[entry.name], entered[entry.name] = typed, numbers
            in_words = tuple(name for name, it in worded.items() if it.understood)
            declared = bool(self.options.coding or (in_words and self._words_settle_coding(in_words)))
            entered |= {it.name: np.full(rows, BLANK) for it in self.form.inputs if it.name not in entered}
            variables, statuses = self._checked(cells, entered, rows)
            weighing = ages = None
            if weigh:
                ages = self._checked_ages(column_at, decimal)
                if worded and "coding" not in self.options.confirm:
                    refuse_unknown_words(self.form, worded, rows)
                block = ArrayBlock(entered, variables, rows, stride=max(1, rows // ROWS_CORRELATED))
                weighing = self._weighed(block, column_at, declared)
        return Answers(
            self.form, self.coding, cells, entered, variables, statuses, self.layout, declared, in_words, weighing, ages
        )

    def _weighed(self, block: ArrayBlock, column_at: Callable[[int], Any], declared: bool) -> Weighing:
        bystanders, confirmed = self.layout.bystanders, self.options.confirm
        for column, reason in bystanders.tick_boxes if "columns" not in confirmed else ():
            refuse_ticks(column.header, column_at(column.position), reason)
        groups = {it.header: column_at(it.position) for it in bystanders.groupings if block.rows > 1}
        place = self.form.codings.index(self.coding) + 1 if declared else 0
        weighing = Weighing(self.form, block, place, groupings_of(block, groups))
        weighing.refuse(confirmed)
        return weighing

    def _checked_ages(self, column_at: Callable[[int], Any], decimal: str) -> np.ndarray | None:
        column = self.layout.bystanders.age
        if not column or "version" in self.options.confirm:
            return None
        codes = {code: BLANK for name, code in self.options.missing if plain(name) in ("", plain(column.header))}
        cells = column_at(column.position)
        ages = parse_codes(cells, decimal, codes, or_numbers=True) if codes else parse_cells(cells, decimal)
        refuse_adults(self.form, column.header, ages)
        return ages

    def _words_settle_coding(self, in_words: Sequence[str]) -> bool:
        given = [it.name for it in self.form.recoded if it.name in self.layout.columns]
        return bool(given) and set(given) <= set(in_words)

    def _numbers(self, entry: Input, called: str, cells: Any, decimal: str, worded: dict[str, Worded]) -> np.ndarray:
        """What was found in a column of words is added to `worded`."""
        if type(cells) is np.ndarray and cells.dtype == float and not (entry.words or self._missing[entry.name]):
            return cells
        places, distinct = distinct_objects(cells)
        numbers, marks = self._codes(entry, called, distinct, decimal)[places], marks_in(distinct)
        if not marks and not (math.isinf(numbers[0]) if len(numbers) == 1 else np.isinf(numbers).any()):
            return numbers
        if Unlabelled in marks and not self.options.coding and "coding" not in self.options.confirm:
            refuse_lost_labels(entry, distinct, self.coding)
        if entry.share:
            shares = read_percentages(cells, parse_cells(cells, decimal), decimal, 1)
            is_share = np.isinf(numbers) & (shares > 0) & (shares < 1)
            numbers = np.where(is_share, 1 - shares if called == "male" else shares, numbers)
        elif (entry.low, entry.high) == (0, 100):
            numbers = read_percentages(cells, numbers, decimal, 100)
        if entry.whole or Labelled in marks:
            keys, span = key_words(self.instrument, entry, self.coding), self.instrument.span(entry, self.coding)
            found = Worded(entry, keys, span, lambda code: self._codes(entry, called, [code], ".")[0])
            numbers = found.read(cells, numbers)
            if not entry.words:
                worded[entry.name] = found
        if entry.kind == "sex" and not self.options.sex:
            check_sex_codes(parse_cells(cells, decimal), numbers, called)
        return numbers

    def _codes(self, entry: Input, called: str, cells: Any, decimal: str) -> np.ndarray:
        codes = self._missing[entry.name]
        answers = entry.words
        if entry.kind == "sex" and self.options.sex:
            answers = answers | dict(self.options.sex)
        elif entry.kind == "sex" and called in ("female", "male"):
            answers = answers | {"1": float(called == "female"), "0": float(called == "male")}
        if not answers and not codes:
            return parse_cells(cells, decimal)
        meanings = {code: BLANK for code, _ in codes if answers or self._is_no_answer(entry, code)}
        meanings |= answers | {code: BLANK for code, for_column in codes if for_column}
        return parse_codes(cells, decimal, meanings, or_numbers=not answers)

    def _is_no_answer(self, entry: Input, code: str) -> bool:
        return not checked_answer(_XP, self.form, entry, parse_cell(code), self.coding)[1]

    def _digits(self, profile: Input, numbers: np.ndarray) -> dict[str, np.ndarray]:
        items = self.instrument.items
        # Counted from 0, a state loses its leading zeros when it is stored as a number.
        lowest = 10 ** (len(items) - 1) if self.instrument.span(items[0], self.coding)[0] else 0
        readable = (numbers == np.floor(numbers)) & (numbers >= lowest) & (numbers < 10 ** len(items))
        otherwise = np.where(np.isnan(numbers), BLANK, UNREADABLE)
        digits = {}
        for place, item in enumerate(items, 1):
            digit = np.where(readable, numbers // 10 ** (len(items) - place) % 10, otherwise)
            codes = [parse_cell(code) for code, _ in self._missing[profile.name] if self._is_no_answer(item, code)]
            digits[item.name] = np.where(np.isin(digit, codes) & readable, BLANK, digit) if codes else digit
        return digits

    def _checked(
        self, cells: dict[str, Any], entered: dict[str, np.ndarray], rows: int
    ) -> tuple[dict[str, np.ndarray], Statuses]:
        form, (xp, each) = self.form, (Scalars(), 0) if rows == 1 else (_XP, slice(None))
        # The inputs and scores that some row lacks: the checks on the others need not be run.
        checked, blank = {}, {}
        for entry in form.inputs:
            standard, valid = checked_answer(xp, form, entry, entered[entry.name][each], self.coding)
            if valid is np.True_ or valid.all():
                checked[entry.name] = standard
            else:
                checked[entry.name], blank[entry.name] = np.where(valid, standard, BLANK), np.isnan(standard)
        variables, statuses = form.variables(xp, checked), Statuses(rows)
        for check in row_checks(form, self.coding) if blank else []:
            if check.asks == "scored" or check.status.input in blank:
                self._refuse(statuses, check, check.fails(xp, blank, variables), cells)
        if rows == 1:
            variables = dict(zip(variables, np.array([*variables.values()], float)[:, None], strict=True))
        return variables, statuses

    def _refuse(self, statuses: Statuses, check: RowCheck, fails: np.ndarray, cells: dict[str, Any]) -> None:
        status, at = check.status, np.flatnonzero(fails & (statuses.codes == 0))
        if not len(at):
            return
        if check.asks != "valid":
            return statuses.assign(at, [status])
        typed = cells[status.input]
        if status.input not in self.layout.columns and (profile := self.instrument.profile):
            status = Status(
                "invalid", profile.name, (f"{len(self.instrument.items)} digits, each {status.reasons[0]}",)
            )
        texts = [shown(it) for it in (typed.iloc[at] if isinstance(typed, pd.Series) else map(typed.__getitem__, at))]
        places, found = pd.factorize(np.array(texts, object))
        statuses.assign(at, [status._replace(found=text) for text in found], places)


def read_frame(forms: Mapping[str, Form], frame: pd.DataFrame, options: ReadOptions) -> Answers:
    reader = Reader(forms, frame.columns.tolist(), options)
    origin = origin_of(frame)
    if (origin.captions or origin.sheet) and "version" not in options.confirm:
        refuse_other_caption(reader.instrument, [*origin.captions, origin.sheet or ""], reader.layout.headers)
    return reader.read(partial(column_at, frame), len(frame), frame.attrs.get("decimal", "."))
