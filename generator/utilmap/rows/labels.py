"""Columns that label rows rather than score them: a person's id, an arm, a health state.

A missing code that is declared for one column always counts there. One that is declared for every column counts only
where it cannot be a real value, and so never in an id or a group: site 9 is a site.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.rows.options import ReadOptions
from utilmap.rows.visit_names import time_named
from utilmap.tables.cells import BLANK, BLANK_WORDS, parse_cell, parse_codes
from utilmap.tables.distinct import column_at
from utilmap.tables.names import find_header, id_key, id_keys, label_text, plain

BLANK_LABEL = "(blank)"


class Groups(NamedTuple):
    # For each row, its label's place.
    codes: np.ndarray
    labels: list[str]


def missing_codes(header: str, options: ReadOptions) -> dict[str, float]:
    """Those declared for this very column, as `parse_codes` takes them."""
    return {code: BLANK for name, code in options.missing if name and plain(name) == plain(header)}


def numbers_in(
    frame: pd.DataFrame, header: str, options: ReadOptions, possible: Callable[[float], bool] = lambda _: False
) -> np.ndarray:
    """NaN where missing, and infinite where unreadable. A code for every column counts unless it is `possible`."""
    codes = {code: BLANK for name, code in options.missing if not name and not possible(parse_cell(code))}
    cells = _named(frame, header)
    return parse_codes(cells, frame.attrs.get("decimal", "."), codes | missing_codes(header, options), or_numbers=True)


def people_in(frame: pd.DataFrame, header: str | None, options: ReadOptions) -> np.ndarray:
    """A number from 0 for each row's person; -1 where the id is missing. With no id, each row is a person."""
    if header is None:
        return np.arange(len(frame))
    cells = _named(frame, header)
    if _are_plain_numbers(cells, header, options):
        return pd.factorize(cells)[0]
    codes, distinct = _distinct(cells)
    missing = np.isnan(parse_codes(distinct, ".", missing_codes(header, options), or_numbers=True))
    keys = np.array(id_keys(distinct), object)
    _refuse_padded_twins(header, keys[~missing])
    return pd.factorize(np.where(missing, np.array(None), keys))[0][codes]


def _are_plain_numbers(ids: pd.Series | np.ndarray, header: str, options: ReadOptions) -> bool:
    """Stored as numbers, ids have no spellings to compare."""
    return ids.dtype.kind in "iuf" and not missing_codes(header, options)


def _refuse_padded_twins(header: str, ids: np.ndarray) -> None:
    """007 and 7 are one person whose zeros a spreadsheet dropped, or two people. Only the user can tell."""
    padded = [it for it in ids if it.startswith("0") and it.isdigit()]
    spellings = {it: it for it in ids} if padded else {}
    for it in padded:
        if (other := spellings.setdefault(it.lstrip("0") or "0", it)) != it:
            raise DataError(
                f"{header!r} has the ids {it} and {other}, which differ only in leading zeros. Write each person's "
                "id in one way; or, if they are two people, give them ids that differ more."
            )


def count_people(frame: pd.DataFrame, header: str | None, options: ReadOptions) -> int:
    """A row with no id counts as a person."""
    if header is None:
        return len(frame)
    headers = [str(it) for it in frame.columns.tolist()]
    cells = column_at(frame, headers.index(header) if header in headers else find_header(header, headers)).to_numpy()
    ids = cells
    if not _are_plain_numbers(cells, header, options):
        # For a count, hashes of 64 bits serve as well as the ids, in a fraction of the time and memory.
        ids = np.fromiter(map(hash, id_keys(cells[pd.notna(cells)].tolist())), np.int64)
        ids = ids[~np.isin(ids, [hash(it.lower()) for it in [*BLANK_WORDS, *missing_codes(header, options)]])]
    ids = np.sort(ids)
    return len(cells) - int(np.count_nonzero(ids[1:] == ids[:-1]))


def groups_in(frame: pd.DataFrame, header: str, options: ReadOptions) -> Groups:
    """Numbers and visits named after their time sort first, and blanks last."""
    codes, distinct = _distinct(_named(frame, header))
    # NA may name a group, such as a region.
    meanings = {"na": 0.0} | missing_codes(header, options)
    missing = np.isnan(parse_codes(distinct, ".", meanings, or_numbers=True))
    texts = [BLANK_LABEL if gone else label_text(cell) for cell, gone in zip(distinct, missing, strict=True)]
    first_spelling = {_group_key(text): text for text in reversed(texts)}
    ordered = sorted(first_spelling, key=_in_order)
    places = {key: place for place, key in enumerate(ordered)}
    return Groups(
        np.array([places[_group_key(it)] for it in texts], int)[codes], [first_spelling[it] for it in ordered]
    )


def _group_key(label: str) -> str:
    """Padding, case, width and a closing full stop make no new group."""
    return id_key(label).removesuffix(".")


def _named(frame: pd.DataFrame, header: str) -> pd.Series:
    return column_at(frame, find_header(header, frame.columns.tolist()))


def _distinct(cells: pd.Series) -> tuple[np.ndarray, list[object]]:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return codes, distinct.tolist()


def _in_order(label: str) -> tuple[bool, float, str]:
    number = parse_cell(label)
    number = number if math.isfinite(number) else time_named(label).years
    return label == BLANK_LABEL, number if math.isfinite(number) else math.inf, label
