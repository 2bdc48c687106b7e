"""Cells as typed, into numbers: NaN for a blank, and infinity for anything else that is not a number."""

import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from utilmap.tables.distinct import distinct_objects
from utilmap.tables.names import half_width

BLANK = math.nan
UNREADABLE = math.inf
BLANK_WORDS = ("", "na", "n/a", ".")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")


def parse_cell(cell: Any, decimal: str = ".") -> float:
    if isinstance(cell, str):
        text = half_width(cell).strip().lower()
        if text in BLANK_WORDS:
            return BLANK
        if decimal == ",":
            # Among decimal commas, 50.5 can only be a decimal but 1.234 may be a thousand.
            text = "" if _THOUSANDS.fullmatch(text) else text.replace(",", ".")
        return float(text) if _NUMBER.fullmatch(text) else UNREADABLE
    if type(cell) in (float, int) or (isinstance(cell, Real | Decimal) and not isinstance(cell, bool)):
        return UNREADABLE if isinstance(cell, int) and cell.bit_length() > 64 else float(cell)
    return BLANK if cell is None or cell is pd.NA or cell is pd.NaT else UNREADABLE


def parse_cells(cells: Any, decimal: str = ".") -> np.ndarray:
    """A Series, an array or a list of cells. The result may share its memory: do not write to it."""
    if _is_numeric(cells):
        values = cells.values if isinstance(cells, pd.Series) else cells
        return np.asarray(values, float) if isinstance(values, np.ndarray) else values.to_numpy(float, na_value=BLANK)
    return _each(cells, lambda cell: cell if type(cell) is float else parse_cell(cell, decimal))


def parse_codes(cells: Any, decimal: str, meanings: Mapping[str, float], or_numbers: bool) -> np.ndarray:
    """Each cell's meaning, where it has one: 9, 9.0 and "9" are one code, and so are F and f."""
    by_key = {_key(code, parse_cell(code)): meaning for code, meaning in meanings.items()}

    def meaning(cell: Any) -> float:
        number = parse_cell(cell, decimal)
        return by_key.get(_key(cell, number), number if or_numbers or math.isnan(number) else UNREADABLE)

    return _each(cells, meaning)


def _key(cell: Any, number: float) -> float | str:
    if math.isfinite(number):
        return number
    return half_width(cell).strip().lower() if isinstance(cell, str) else shown(cell).lower()


def _is_numeric(cells: Any) -> bool:
    return hasattr(cells, "dtype") and cells.dtype.kind in "fiu"


def _each(cells: Any, parse: Callable[[Any], float]) -> np.ndarray:
    places, cells = distinct_objects(cells)
    # Factorising mixed cells would take TRUE for 1.
    if _is_numeric(cells) or (hasattr(cells, "dtype") and pd.api.types.infer_dtype(cells) in ("string", "categorical")):
        codes, distinct = pd.factorize(cells)
        return np.array([*map(parse, distinct.tolist()), BLANK])[codes[places]]
    known: dict[str | int, float] = {}

    def once(cell: Any) -> float:
        if type(cell) is not str and type(cell) is not int:
            return parse(cell)
        if cell not in known:
            known[cell] = parse(cell)
        return known[cell]

    return np.fromiter(map(once, cells), float, len(cells))[places]


def shown(cell: Any) -> str:
    """A cell as a message quotes it."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    text = f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())
    return text if len(text) <= 40 else f"{text[:37]}..."
