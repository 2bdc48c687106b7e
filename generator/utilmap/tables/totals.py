"""Rows that sum up or annotate other rows, and are not people."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from utilmap.tables.cells import parse_cells
from utilmap.tables.distinct import as_texts, cells_at, column_at, rows_of, with_blanks
from utilmap.tables.headers import filled, is_number, is_word
from utilmap.tables.ids import id_positions
from utilmap.tables.origin import without

# These name nobody. The others may be a person's name or initials, or a category, so they need more proof.
_PLAIN = ("mean", "average", "avg", "median", "total", "subtotal", "sum", "summary", "overall", "stdev", "deviation")
_DOUBTFUL = r"n|count|all|sd|s\.d\.|se|sem|std|std\.? ?\w+\.?|min|max|minimum|maximum|range|iqr|variance|missing|\d\d%"
_SUMMARY = re.compile(rf"(?<!\S)({'|'.join(_PLAIN)})s?(?![\w-])", re.IGNORECASE)
_STATISTIC = re.compile(rf"({_DOUBTFUL}|(grand |standard )?({'|'.join(_PLAIN)}|error)s?)( ?\(.*\))?[ :=]*", re.I)
_LABEL_COLUMNS = 3
_FIRST_ROWS, _FOOT_ROWS, _UNMARKED_ROWS = 20, 12, 3
# With more rows that have no id, they are people whose id was not recorded.
_MOST_WORKED_OUT = 50

Statistic = Callable[[np.ndarray], Any]


def without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """A row is a summary if it is labelled so in place of an id, or if it is the mean or sum of rows above it."""
    if len(frame) < 2:
        return frame
    id_at = next(iter(id_positions(frame)), None)
    if id_at is not None and _all_have_ids(column_at(frame, id_at).to_numpy()):
        return frame
    frame = _without_footnotes(frame)
    found = _SummaryRows(frame, id_at).found
    if not found or len(found) == len(frame):
        return frame
    named = ", ".join(map(repr, list(dict.fromkeys(filter(None, found.values())))[:5]))
    reason = f"totals or means, not people ({named})" if named else "totals or means of the rows above"
    return without(frame, np.isin(np.arange(len(frame)), list(found)), reason)


def _all_have_ids(ids: np.ndarray) -> bool:
    """Whether they are stored as numbers, and so leave no room for a label or a note."""
    return ids.dtype.kind in "iu" or (ids.dtype.kind == "f" and not np.isnan(ids).any())


def _without_footnotes(frame: pd.DataFrame) -> pd.DataFrame:
    """Last rows with only a first cell, which is a sentence or a rule and so unlike the ids above it."""
    if frame.shape[1] < 3 or column_at(frame, 0).dtype.kind != "O":
        return frame
    # A note has only its first cell.
    if filled(with_blanks(column_at(frame, 1).to_numpy()[-1:])):
        return frame
    count, longest = 0, len(str(frame.iloc[0, 0]).split())
    for first, *others in rows_of(frame.iloc[max(len(frame) - _FOOT_ROWS, 1) :])[::-1]:
        is_note = is_word(first) and (len(first.split()) > longest + 1 or not any(map(str.isalnum, first)))
        if filled(others) or not is_note:
            break
        count += 1
    return without(frame, np.arange(len(frame)) >= len(frame) - count, "notes under the table")


class _SummaryRows:
    """`found` has their labels, by position."""

    def __init__(self, frame: pd.DataFrame, id_at: int | None) -> None:
        self.frame, self.decimal = frame, frame.attrs.get("decimal", ".")
        self.id_at = id_at
        self.label_columns = range(min(_LABEL_COLUMNS, frame.shape[1]))
        # Whether the ids, or with none the first column, are numbers; or at least hold one, as P01 does.
        first = filled(with_blanks(column_at(frame, id_at or 0).to_numpy()[:_FIRST_ROWS]))
        self.numbered = 2 * sum(map(is_number, first)) >= len(first)
        self.coded = self.numbered or 2 * sum(map(_has_digit, first)) > len(first)
        self.numbers = cache(lambda at: parse_cells(column_at(frame, at), self.decimal))
        self.found: dict[int, str] = {}
        unnamed = self._without_id()
        self._work_out(self._take_labelled(unnamed), unnamed)

    def _without_id(self) -> np.ndarray:
        return np.flatnonzero([] if self.id_at is None else with_blanks(cells_at(self.frame, self.id_at)) == "")

    def _take_labelled(self, unnamed: np.ndarray) -> dict[int, str]:
        """Takes the rows whose label leaves no doubt, and gives those whose label may be a name or a category."""
        doubtful = {}
        if (cells := np.asarray(self.frame.iloc[:, self.id_at or 0])).dtype == object:
            labels = _summaries(cells, np.arange(len(cells)))
            # A word that most ids have is part of them.
            for row, label in labels.items() if self.numbered or 2 * len(labels) <= len(cells) else ():
                for_an_id = self.id_at is not None and (self.coded or bool(_STATISTIC.fullmatch(label)))
                if for_an_id or self.numbered or _is_subtotal(label, cells[row - 1]):
                    self.found[row] = label
                elif self.id_at is not None:
                    doubtful[row] = label
        for at in self.label_columns if len(unnamed) else ():
            cells = cells_at(self.frame, at)
            labels = _summaries(cells[unnamed], unnamed)
            # Where people with ids have it too, it is a category, as a total knee replacement is.
            categories = set(as_texts(np.delete(cells, unnamed).tolist())) if labels else set()
            for row, label in labels.items():
                if label not in categories and (_STATISTIC.fullmatch(label) or _is_subtotal(label, cells[row - 1])):
                    self.found[row] = label
        return doubtful

    def _work_out(self, doubtful: dict[int, str], unnamed: np.ndarray) -> None:
        """Takes the rows that have no id of their own, and work out as a summary or stand next to one at the foot."""
        found, foot = self.found, max(len(self.frame) - _FOOT_ROWS, 1)
        suspects = [*doubtful, *unnamed.tolist()]
        rows = sorted({*(suspects if len(suspects) <= _MOST_WORKED_OUT else []), *range(foot, len(self.frame))})
        # Usually they are only the foot, and a slice is far quicker to take.
        taken, labels = self.frame.iloc[foot:] if rows[0] == foot else self.frame.iloc[rows], {}
        for row, cells in zip(rows, rows_of(taken), strict=True):
            if row in found or (self.id_at is not None and row not in doubtful and self._is_an_id(cells[self.id_at])):
                continue
            label = next(filter(_STATISTIC.fullmatch, filled(cells[:_LABEL_COLUMNS])), "")
            if row >= foot:
                labels[row] = label
            follows = row >= foot and row - 1 in found and self._continues(row, cells, label)
            if follows or self._names_a_mean(cells, label) or self._works_out(row, cells, label):
                found[row] = label
        for row in reversed(labels):
            if labels[row] and row + 1 in found:
                found.setdefault(row, labels[row])

    def _is_an_id(self, cell: object) -> bool:
        text = str(cell).strip()
        is_unlike = (self.numbered and is_word(text)) or (self.coded and not _has_digit(text))
        return bool(text) and not _STATISTIC.fullmatch(text) and not is_unlike

    def _has_no_id(self, cells: np.ndarray) -> bool:
        return self.id_at is not None and not _has_digit(str(cells[self.id_at]))

    def _continues(self, row: int, cells: np.ndarray, label: str) -> bool:
        """Whether a row under a summary is another: it has a label or no id, or holds the standard deviations."""
        if label or self._has_no_id(cells):
            return True
        own = parse_cells(cells.tolist(), self.decimal)
        return self._agrees(self._people_above(row), own, lambda above: pd.Series(above).std(), least=3)

    def _names_a_mean(self, cells: np.ndarray, label: str) -> bool:
        """Whether the row starts with such a label, and no other does, as an answer such as "Average" would."""
        if str(cells[0]).strip() != label or not re.match("(grand )?(mean|average|avg|median)", label, re.IGNORECASE):
            return False
        return self.frame.iloc[:, 0].eq(cells[0]).sum() == 1

    def _works_out(self, row: int, cells: np.ndarray, label: str) -> bool:
        is_marked = bool(label) or self._has_no_id(cells)
        if not is_marked and (self.id_at is not None or row < max(len(self.frame) - _UNMARKED_ROWS, 3)):
            return False
        own = parse_cells(["" if at == self.id_at else cell for at, cell in enumerate(cells)], self.decimal)
        above = self._people_above(row)
        if self.id_at is not None:
            statistics: list[Statistic] = [np.sum, np.mean, np.median]
            return any(self._agrees(rows, own, it, least=2) for rows in self._groups(above, cells) for it in statistics)
        if is_marked:
            # In a table of cohorts, which has no ids, one called Total that holds means is a cohort too.
            return self._agrees(above, own, np.sum, least=2)
        # A person's answers could agree with a few others' by chance, so a row with no mark needs more.
        has_fractions = (own[np.isfinite(own)] % 1 > 0).sum() >= 3
        if has_fractions and self._agrees(above, own, np.mean, least=3):
            return True
        return row >= 5 and self._is_large(own, min(row, _FIRST_ROWS)) and self._agrees(above, own, np.sum, least=3)

    def _is_large(self, own: np.ndarray, rows: int) -> bool:
        """Whether three of a row's numbers are larger than any in so many first rows."""
        return bool((own > np.fmax.reduce(self._first_numbers[:rows])).sum() >= 3)

    @cached_property
    def _first_numbers(self) -> np.ndarray:
        head = rows_of(self.frame.iloc[:_FIRST_ROWS])
        return parse_cells(head.ravel().tolist(), self.decimal).reshape(head.shape)

    def _people_above(self, row: int) -> np.ndarray:
        return np.delete(np.arange(row), [it for it in self.found if it < row])

    def _groups(self, above: np.ndarray, cells: np.ndarray) -> Iterator[np.ndarray]:
        """The rows that one may sum up: all above it, those since the last summary, or those of the arm it names."""
        yield above
        if earlier := [it for it in self.found if len(above) and it < above[-1]]:
            yield above[above > max(earlier)]
        for at in self.label_columns:
            if is_word(cells[at]):
                yield above[cells_at(self.frame, at)[above] == cells[at]]

    def _agrees(self, rows: np.ndarray, own: np.ndarray, statistic: Statistic, least: int) -> bool:
        """Whether most of a row's numbers are this statistic of those rows, and `least` of them not trivially."""
        columns = np.flatnonzero(np.isfinite(own)).tolist()
        telling = wrong = 0
        for at in columns:
            above = self.numbers(at)[rows]
            above = above[np.isfinite(above)]
            places = max(len(f"{own[at]:.6f}".rstrip("0").partition(".")[2]), 1)
            if len(above) and abs(statistic(above) - own[at]) <= 0.51 * 10.0**-places:
                # A fraction under whole numbers, such as the mean of a total score, counts twice.
                is_fraction = own[at] % 1 > 0 and not (above % 1).any()
                telling += 2 if is_fraction and self.id_at is not None else own[at] not in above
            else:
                wrong += 1
            if wrong > len(columns) / 4:
                return False
        return telling >= least


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_subtotal(label: str, above: object) -> bool:
    """Excel's Subtotal writes "Placebo Average" under the rows of Placebo."""
    group, _, statistic = label.rpartition(" ")
    return group == str(above).strip() and bool(_STATISTIC.fullmatch(statistic))


def _summaries(cells: np.ndarray, rows: np.ndarray) -> dict[int, str]:
    texts = as_texts(cells.tolist())
    # One search of the whole column is far quicker than one a cell.
    everything = "\n".join(texts).lower()
    if not any(word in everything for word in _PLAIN):
        return {}
    labels = set(filter(_SUMMARY.search, set(texts)))
    return {row: text.strip() for row, text in zip(rows.tolist(), texts, strict=True) if text in labels}
