"""A table with a row an item, as a table with a row a questionnaire."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Part, Setting
from utilmap.tables.cells import shown
from utilmap.tables.distinct import a_row_of_each, cells_at, combined, each_distinct, first_filled, numbered
from utilmap.tables.exports import Uses
from utilmap.tables.ids import id_positions
from utilmap.tables.names import find_header, label_text, plain
from utilmap.tables.origin import SetAside, called, noted

_VISIT = re.compile(r"visit|event|wave|timepoint|time$|period|cycle|week|month|year$|occasion|followup|phase|round$")
_DATE = re.compile(r"date|day$")
# A column tells questionnaires apart, rather than items, if its groups keep this share of a person's items.
_WHOLE = 0.75


class ItemRows:
    """The rows of such a table. Its columns are known by position."""

    def __init__(self, frame: pd.DataFrame, person: int) -> None:
        self.frame, self.person = frame, person
        self.numbers = cache(lambda at: numbered(cells_at(frame, at)))

    def groups(self, columns: Sequence[int]) -> np.ndarray:
        return combined(*map(self.numbers, [self.person, *columns]))

    def keeps_items_together(self, at: int, groups: np.ndarray, items: np.ndarray, rows: np.ndarray) -> bool:
        """Whether, among these rows, the column splits the groups into whole questionnaires."""
        groups, items, numbers = groups[rows], items[rows], self.numbers(at)[rows]
        return _items_each(combined(groups, numbers), items) >= _WHOLE * _items_each(combined(groups), items)

    def pivoted(
        self,
        *,
        items: np.ndarray,
        codes: np.ndarray,
        answers: np.ndarray,
        kept: np.ndarray,
        used: np.ndarray,
        visits: list[int],
        separators: list[int],
        carried: list[int],
        dates: list[int],
    ) -> pd.DataFrame:
        """A row for each person and visit among the rows that are `kept` and `used`, and a column for each item.

        `codes` number the items. Other rows that are kept give columns too, where they fit. A questionnaire filled
        in twice at a visit is told apart by one of `separators`. The `carried` columns come too if they have one
        value a questionnaire, and `dates` in any case.
        """
        main = kept & used & (codes > 0)
        if not main.any():
            raise DataError(f"No row left in {called(self.frame)} names an item.")
        if (nameless := main & (self.numbers(self.person) == 0)).any():
            raise DataError(
                f"{nameless.sum():,} rows of {called(self.frame)} have no {self.frame.columns[self.person]}, so their "
                "answers belong to no one. Fill it in, or remove the rows."
            )
        groups = self._told_apart(visits, codes, main, separators)
        if (repeats := _repeats(groups, codes, main)).any():
            raise self._repeated(groups, codes, items, main, int(repeats.argmax()), visits)
        rows = np.flatnonzero(main)
        row_of = np.full(groups.max() + 1, -1)
        row_of[groups[rows]] = combined(groups[rows])
        placed = kept & (codes > 0) & (row_of[groups] >= 0)
        if (placed & ~main).any():
            placed &= ~np.isin(codes, codes[_repeats(groups, codes, placed)])

        column_of = combined(codes[placed])
        names = [str(name).strip() for name in items[placed][first_filled(column_of, codes[placed])[0]]]
        cells = np.full((row_of.max() + 1, len(names)), "", object)
        cells[row_of[groups[placed]], column_of] = answers[placed]
        table = self._beside(cells, names, rows, row_of[groups[rows]], carried, dates)
        return noted(table, set_aside=SetAside(int((kept & ~placed).sum()), "of other questionnaires, or of no item"))

    def _told_apart(self, visits: list[int], codes: np.ndarray, main: np.ndarray, columns: list[int]) -> np.ndarray:
        groups = self.groups(visits)
        for at in columns:
            doubled = np.isin(groups, groups[_repeats(groups, codes, main)])
            if not doubled.any():
                break
            rows = doubled & main
            if self.numbers(at)[rows].all() and self.keeps_items_together(at, groups, codes, rows):
                # With no other visits it is the visit, for everyone: two half-filled forms are not one whole.
                groups = combined(groups, np.where(doubled, self.numbers(at), 0) if visits else self.numbers(at))
        return groups

    def _beside(
        self,
        cells: np.ndarray,
        names: list[str],
        rows: np.ndarray,
        places: np.ndarray,
        carried: list[int],
        dates: list[int],
    ) -> pd.DataFrame:
        """The items' columns, after the others. `places` gives the row of the result for each of `rows`."""
        columns, headers, left_out, uneven = [], [], [], []
        for at in carried:
            header = str(self.frame.columns[at])
            first, differs = first_filled(places, self.numbers(at)[rows])
            if differs and at not in dates:
                left_out.append(header)
                continue
            if differs:
                uneven.append(header)
            columns.append(cells_at(self.frame, at)[rows[first]])
            headers.append(header)
        # With its first row's label, a result joined to the rows that it came from lands on the right person.
        index = self.frame.index[rows[first_filled(places, np.ones_like(places))[0]]]
        table = pd.DataFrame(np.column_stack([*columns, cells]), index, [*headers, *names], dtype=object)
        table.attrs = self.frame.attrs
        change = f"{len(rows):,} rows of items became {len(table):,} rows, one for each questionnaire."
        if left_out:
            change += f" Left out, as they differ between its items: {', '.join(left_out)}."
        if uneven:
            change += f" Taken from its first item, as the items differ: {', '.join(uneven)}."
        return noted(table, change=change)

    def _repeated(
        self, groups: np.ndarray, codes: np.ndarray, items: np.ndarray, main: np.ndarray, row: int, visits: list[int]
    ) -> DataError:
        twins = self.frame.loc[main & (groups == groups[row]) & (codes == codes[row])]
        whose = ", ".join(f"{twins.columns[at]} {shown(twins.iloc[0, at])!r}" for at in [self.person, *visits])
        differing = [str(name) for name, cells in twins.items() if cells.nunique(dropna=False) > 1]
        advice: list[Part] = ["The rows are the same: remove the copies."]
        if differing:
            advice = [f"The rows differ in {', '.join(differing)}. Remove one, or choose with ", Setting("where"), "."]
        return DataError(
            f"{called(self.frame)}: the item {shown(items[row])} is repeated, with {len(twins)} rows for {whose}. ",
            *advice,
        )


def from_long(frame: pd.DataFrame, item: str, answer: str, uses: Uses | None) -> pd.DataFrame:
    """Any such table, given its two columns."""
    headers = list(frame.columns)
    item_at, answer_at = find_header(item, headers), find_header(answer, headers)
    others = [at for at in range(len(headers)) if at not in (item_at, answer_at)]
    if item_at == answer_at or not others:
        raise DataError(
            Setting("long"), " names two columns, of the items and of the answers, and needs a third: the id."
        )
    items = cells_at(frame, item_at)
    items = each_distinct(items, lambda cell: getattr(cell, "label", None) or label_text(cell))
    codes = numbered(items)
    used = used_rows(items, codes, uses)
    rows = ItemRows(frame, _person(frame, others))
    others.remove(rows.person)

    def dividing(pattern: re.Pattern[str], least: float) -> list[int]:
        """The columns so named, but for those that time each item rather than the questionnaire."""
        named = [at for at in others if pattern.search(plain(headers[at]))]
        return [at for at in named if _items_each(rows.groups([at])[used], codes[used]) >= least]

    least = _items_each(rows.groups([])[used], codes[used]) / 2
    dates = [at for at in others if _DATE.search(plain(headers[at]))]
    visits = [at for at in dividing(_VISIT, least) if at not in dates] or dividing(_DATE, least)
    answers = cells_at(frame, answer_at)
    # The text of an answer would part two copies of a questionnaire by what they say.
    replies = combined(codes, numbered(answers))
    separators = [at for at in others if at not in visits and first_filled(replies, rows.numbers(at))[1]]
    if not visits:
        separators += [at for at in others if at not in separators]
    table = rows.pivoted(
        items=items,
        codes=codes,
        answers=answers,
        kept=np.ones(len(frame), bool),
        used=used,
        visits=visits,
        separators=separators,
        carried=sorted([rows.person, *others]),
        dates=dates,
    )
    return noted(table, layout="a row an item")


def wanted_rows(cells: np.ndarray, numbers: np.ndarray, wanted: Uses | None) -> np.ndarray:
    """The rows whose text is wanted. `numbers` are the cells as `numbered` gives them."""
    verdicts = [wanted is not None and wanted(str(cell).strip()) for cell in cells[a_row_of_each(numbers)[1:]]]
    return np.array([False, *verdicts], bool)[numbers]


def used_rows(items: np.ndarray, codes: np.ndarray, uses: Uses | None) -> np.ndarray:
    """The rows of the items that the caller wants. If it knows none, all: it can then say which it lacks."""
    used = wanted_rows(items, codes, uses)
    return used if used.any() else ~used


def _person(frame: pd.DataFrame, others: list[int]) -> int:
    """The surest id that is not a row number; failing that, the first column that is not."""
    repeating = [at for at in others if len(frame) == 1 or not frame.iloc[:, at].is_unique]
    if not repeating:
        raise DataError(Setting("long"), f" needs a column that names the person, and {called(frame)} has none.")
    return next((at for at in id_positions(frame) if at in repeating), repeating[0])


def _items_each(groups: np.ndarray, items: np.ndarray) -> float:
    """How many different items a group has, on average."""
    return (combined(groups, items).max() + 1) / len(pd.unique(groups))


def _repeats(groups: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of these rows, those whose item has come before in their group."""
    repeats = np.zeros(len(rows), bool)
    repeats[rows] = pd.Series(groups[rows] * (codes.max() + 1) + codes[rows]).duplicated()
    return repeats
