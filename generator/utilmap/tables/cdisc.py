"""CDISC's data sets of questionnaires: ADaM's, such as ADQS, and SDTM's QS. Both have a row an item."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from utilmap.tables.cdisc_names import ANSWERS, ITEMS, PEOPLE, columns_named
from utilmap.tables.cells import parse_cell
from utilmap.tables.distinct import cells_at, combined, each_distinct, is_filled, numbered
from utilmap.tables.exports import Uses
from utilmap.tables.headers import is_word
from utilmap.tables.long import ItemRows, used_rows, wanted_rows
from utilmap.tables.marked import Labelled
from utilmap.tables.names import plain
from utilmap.tables.origin import SetAside, noted, without

# Patterns, as in `cdisc_names`.
_WORDS = ("avalc", "..orres", "..stresc")
_VISITS = (("avisitn?", "atptn?", "aperiod"), ("visit", "visitnum", "..tpt", "..tptnum"))
_DATES = ("ady", "adt", "adtm", "..dy", "..dtc")
_CATEGORIES = ("qscat", "parcat1")
_FLAGS = (r"anl\d\dfl",)
# These describe one item, even where every item of a questionnaire happens to agree.
_OF_AN_ITEM = (
    *ITEMS,
    *ANSWERS,
    *("..test", "..seq", "aseq", "..stat", "..reasnd", "..orresu", "..stresu", "..scat", "..drvfl"),
    *("paramn?", "paramtyp", r"parcat[2-9]n?", "avalu", r"avalcat?\dn?", "basec?", "p?chg", r"crit\d.*", "dtype"),
)


def from_cdisc(
    frame: pd.DataFrame, uses: Uses | None, chosen: Collection[str], named: tuple[int, int] | None = None
) -> pd.DataFrame:
    """`chosen` are the columns by which the user has picked rows, and `named` those of the items and answers."""
    rows = ItemRows(frame, columns_named(frame, PEOPLE)[0])
    items, codes = _items(rows, [named[0]] if named else columns_named(frame, ITEMS), uses)
    used = used_rows(items, codes, uses)
    dates = columns_named(frame, _DATES)
    visits = next((found for names in _VISITS if (found := columns_named(frame, names))), dates[:1])
    chosen = [plain(name) for name in chosen]
    imputed = np.zeros(len(frame), bool) if "dtype" in chosen else _imputed(rows, codes)
    flags = sorted(columns_named(frame, _FLAGS), key=lambda at: plain(frame.columns[at]))
    flags = [] if any(re.fullmatch(_FLAGS[0], name) for name in chosen) else flags
    unflagged = ~_for_analysis(rows, flags[0], codes, visits) if flags else np.zeros(len(frame), bool)
    reasons = {"derived or imputed (DTYPE)": imputed}
    if flags:
        reasons[f"not flagged for analysis ({frame.columns[flags[0]]})"] = unflagged & ~imputed
    kept = ~imputed & ~unflagged

    # One parameter, such as an index, already has a row a visit.
    if not named and (codes == codes[0]).all():
        left = np.ones(len(frame), bool)
        for reason, aside in reasons.items():
            frame, left = without(frame, aside[left], reason), left & ~aside
        return frame
    answers = cells_at(frame, named[1]) if named else _labelled(rows, codes, _answers(frame, codes), kept & used)
    of_an_item = {*columns_named(frame, _OF_AN_ITEM), *(named or ())}
    table = rows.pivoted(
        items=items,
        codes=codes,
        answers=answers,
        kept=kept,
        used=used | _not_done(rows, items, codes, used),
        visits=visits,
        # Once a sponsor has flagged one record for each visit, a second is a fault.
        separators=[] if flags else dates,
        carried=[at for at in range(frame.shape[1]) if at not in of_an_item],
        dates=dates,
    )
    for reason, aside in reasons.items():
        table = noted(table, set_aside=SetAside(int(aside.sum()), reason))
    categories = (str(it) for at in columns_named(table, _CATEGORIES) for it in pd.unique(cells_at(table, at)))
    return noted(table, layout="CDISC, a row an item", captions=tuple(categories))


def _items(rows: ItemRows, columns: list[int], uses: Uses | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's item, and its number: the standard's code, unless the caller knows more of the sponsor's."""

    def known(at: int) -> int:
        codes = rows.numbers(at)
        return len(pd.unique(codes[wanted_rows(cells_at(rows.frame, at), codes, uses)]))

    best, *others = sorted(columns, key=known, reverse=True)
    items, codes = cells_at(rows.frame, best), rows.numbers(best)
    # A derived parameter has only the sponsor's.
    if others and not codes.all():
        items = np.where(codes > 0, items, cells_at(rows.frame, others[0]))
        codes = numbered(items)
    return items, codes


def _answers(frame: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
    """Each item's answers come from the first column that has any of them."""
    first, *others = columns_named(frame, ANSWERS)
    answers = cells_at(frame, first)
    for at in others:
        answers = np.where(_anywhere_in(codes, is_filled(answers)), answers, cells_at(frame, at))
    return answers


def _labelled(rows: ItemRows, codes: np.ndarray, answers: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The words beside a code are its label, and show where a sponsor has counted from 0 or turned an item round."""
    texts = (cells_at(rows.frame, at) for at in columns_named(rows.frame, _WORDS))
    words = next((it for it in texts if each_distinct(it[wanted], is_word, bool).any()), None)
    if words is None:
        return answers
    at = np.flatnonzero(wanted & each_distinct(words, is_word, bool))
    kinds = combined(codes[at], numbered(answers[at]), numbered(words[at]))
    examples = at[np.unique(kinds, return_index=True)[1]]
    labels: dict[int, dict[int, str]] = {}
    cells = answers[examples]
    for place, row in enumerate(examples.tolist()):
        if (number := parse_cell(answers[row])).is_integer():
            own = labels.setdefault(codes[row], {})
            own.setdefault(int(number), words[row])
            cells[place] = Labelled(int(number), own)
    answers = answers.copy()
    answers[at] = cells[kinds]
    return answers


def _imputed(rows: ItemRows, codes: np.ndarray) -> np.ndarray:
    """Records such as LOCF that stand beside observed ones. A parameter that is always derived has none."""
    derived = np.zeros(len(codes), bool)
    for at in columns_named(rows.frame, ("dtype",)):
        derived = each_distinct(cells_at(rows.frame, at), _is_imputation, bool)
    return derived & _anywhere_in(codes, ~derived)


def _is_imputation(kind: object) -> bool:
    # A phantom record holds no answer: it marks a visit that was missed.
    return str(kind).strip().upper() not in ("", "PHANTOM")


def _for_analysis(rows: ItemRows, flag: int, codes: np.ndarray, visits: list[int]) -> np.ndarray:
    """The flagged rows; with them the baseline, and the items of a flagged visit, if the sponsor flags no such row."""
    flagged = _says_yes(rows, flag)
    if flagged.all() or not flagged.any():
        return np.ones_like(flagged)
    never_flagged = ~_anywhere_in(codes, flagged)
    occasions = rows.groups(visits)
    visit_flagged = _anywhere_in(occasions, flagged)
    for at in columns_named(rows.frame, ("ablfl",)):
        baseline = _says_yes(rows, at) & ~flagged
        if baseline.any():
            places = combined(occasions, codes)
            flagged = flagged | (baseline & ~_anywhere_in(places, flagged))
    return flagged | (never_flagged & visit_flagged)


def _says_yes(rows: ItemRows, at: int) -> np.ndarray:
    return wanted_rows(cells_at(rows.frame, at), rows.numbers(at), lambda flag: flag.upper() in ("Y", "YES", "1"))


def _not_done(rows: ItemRows, items: np.ndarray, codes: np.ndarray, used: np.ndarray) -> np.ndarray:
    """A questionnaire that was missed has one row, QSALL, which becomes a row of blanks."""
    missed = wanted_rows(items, codes, lambda item: plain(item) == "qsall")
    for at in columns_named(rows.frame, _CATEGORIES)[:1]:
        missed &= _anywhere_in(rows.numbers(at), used)
    return missed


def _anywhere_in(groups: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """For each row, whether any row of its group is marked."""
    return (np.bincount(groups, marked) > 0)[groups]
