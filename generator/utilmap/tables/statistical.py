"""SPSS, Stata and SAS files: their codes, each with its label."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.tables.distinct import each_distinct
from utilmap.tables.limits import MAX_ROWS, check_size
from utilmap.tables.marked import DeclaredMissing, Labelled, Unlabelled
from utilmap.tables.origin import noted

_READERS: dict[str, tuple[str, Any]] = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS transport", pyreadstat.read_xport),
}
_TRANSPORT_RECORD = 80
# Those that show a plain number or text. Dates have been read as dates.
_SAS_FORMAT = re.compile(r"\$?(|BEST[DX]?|CHAR|COMMAX?|D|DOLLARX?|E|EUROX?|F|NL\w+|NUMX|PERCENTN?|UPCASE|Z)")


def read_statistical(path: Path, encoding: str | None) -> pd.DataFrame:
    program, read = _READERS[path.suffix.lower()]
    options = {} if read is pyreadstat.read_xport else {"user_missing": True}
    try:
        if read is pyreadstat.read_xport:
            _check_transport(path)
        _, about = read(str(path), metadataonly=True, encoding=encoding)
        check_size(path, rows=about.number_rows or 0, columns=about.number_columns or 0)
        frame, about = read(str(path), encoding=encoding, row_limit=0 if about.number_rows else MAX_ROWS + 1, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise DataError(
            f"{path} cannot be read as {program} data ({error}). Save it again, or export it as CSV; "
            "if its text is in an old encoding, name it, as in ",
            Setting("encoding", "cp1252"),
            ".",
        ) from error
    check_size(path, rows=len(frame))
    if frame.empty:
        raise DataError(f"{path} has no rows.")
    formats = _own_formats(about) if program.startswith("SAS") else {}
    catalogued = _catalogued(path, set(formats.values()), encoding)
    labels = about.variable_value_labels | {name: catalogued[it] for name, it in formats.items() if it in catalogued}
    columns = {name: _typed(it, about, labels.get(name), formats.get(name)) for name, it in frame.items()}
    return noted(pd.DataFrame(columns, dtype=object), file=str(path), typed=True)


def _own_formats(about: Any) -> dict[str, str]:
    """By column, the formats that are not SAS's own, and so may be value labels."""
    names = {column: _format_name(it or "") for column, it in about.original_variable_types.items()}
    return {column: name for column, name in names.items() if not _SAS_FORMAT.fullmatch(name)}


def _format_name(written: str) -> str:
    """Without its width."""
    return written.upper().rstrip("0123456789.")


def _catalogued(path: Path, wanted: set[str], encoding: str | None) -> dict[str, dict[Any, str]]:
    """The labels of those formats that a catalogue in the file's folder holds. One with the file's name wins."""
    catalogues = sorted(it for it in path.parent.iterdir() if it.suffix.lower() == ".sas7bcat") if wanted else []
    found: dict[str, dict[Any, str]] = {}
    for catalogue in [it for it in catalogues if it.stem.lower() == path.stem.lower()] or catalogues:
        try:
            formats = pyreadstat.read_sas7bcat(str(catalogue), encoding=encoding)[1].value_labels
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError):
            continue  # a catalogue may hold other things, and a format that an input needs is asked for later
        for name, labels in zip(map(_format_name, formats), formats.values(), strict=True):
            if name in wanted and found.setdefault(name, labels) != labels:
                raise DataError(f"The .sas7bcat files beside {path} disagree on the format {name}. Leave only its own.")
    return found


def _check_transport(path: Path) -> None:
    """The format records no number of rows, so its reader cannot tell where a table should end."""
    content = path.read_bytes()
    if content.startswith(b"**COMPRESSED**"):
        raise DataError(f"{path} was made by PROC CPORT, which only SAS reads. Export it with the XPORT engine.")
    if content.count(b"HEADER RECORD*******MEMB") > 1:
        raise DataError(f"{path} holds several data sets. Export each to a file of its own.")
    if content.startswith(b"HEADER RECORD") and len(content) % _TRANSPORT_RECORD:
        raise DataError(f"{path} is cut short. Get a fresh copy.")


def _typed(column: pd.Series, about: Any, given: dict[Any, str] | None, format_name: str | None) -> np.ndarray:
    """These programs store the answer 3 as 3.0, and Stata's `float` holds 22.1 as 22.100000381."""
    single_precision = about.readstat_variable_types[column.name] == "float"
    labels = {code: label for written, label in (given or {}).items() if (code := _code(written)) is not None}
    ranges = about.missing_ranges.get(column.name, [])
    letters = about.missing_user_values.get(column.name, [])

    def typed(cell: Any) -> object:
        if cell in letters:
            return DeclaredMissing.of(f".{cell}")
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        elif isinstance(cell, float) and single_precision:
            cell = float(str(np.float32(cell)))
        if isinstance(cell, int | float | str) and cell != "" and any(it["lo"] <= cell <= it["hi"] for it in ranges):
            return DeclaredMissing.of(cell)
        if labels and (code := _code(cell)) is not None:
            return Labelled(code, labels)
        if format_name and given is None and (code := _code(cell)) is not None:
            return Unlabelled(code, format_name)
        return cell

    return each_distinct(column, typed)


def _code(cell: object) -> int | None:
    """A text variable may have labelled codes too. 007 is no code, since it would lose its zeros."""
    text = str(cell).removesuffix(".0")
    return int(text) if text.removeprefix("-").isdecimal() and str(int(text)) == text else None
