"""A table as CSV or .xlsx: numbers at full precision, and text that no spreadsheet will run."""

import datetime
import gzip
import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from utilmap.errors import OutputError
from utilmap.files import PathLike, written_whole
from utilmap.tables.distinct import Written, as_written
from utilmap.tables.headers import is_number
from utilmap.tables.marked import Percent

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_BLOCK_ROWS, _ROWS_A_COMBINATION = 50_000, 10


def write_table(frame: pd.DataFrame, path: PathLike | None = None) -> None:
    """Write .csv, .tsv (either may end .gz) or .xlsx, or CSV to standard output. The index is left out.

    Facts in `attrs["about"]` go on a second sheet, or beside a text file in NAME.about.txt.
    """
    if path is None:
        _write_standard_output(frame)
        return
    name = Path(path).name.lower()
    about = frame.attrs.get("about", {})
    if name.endswith(".xlsx"):
        from utilmap.tables.writing_xlsx import write_workbook

        with written_whole(path) as scratch:
            write_workbook(frame, scratch, about)
        return
    separator = _SEPARATORS.get(Path(name.removesuffix(".gz")).suffix or ".csv")
    if separator is None:
        raise OutputError(f"Cannot write a table as {path}. End its name with .csv, .tsv or .xlsx.")
    with written_whole(path) as scratch:
        try:
            _write_text(_delimited(frame, separator), scratch, Path(path).name, "ascii")
        except UnicodeEncodeError:
            # Without a byte-order mark, Excel garbles accents.
            _write_text(_delimited(frame, separator), scratch, Path(path).name, "utf-8-sig")
        # Written first, so that new results never stand beside the facts of earlier ones.
        if about:
            unpacked = Path(path).with_suffix("") if name.endswith(".gz") else Path(path)
            with written_whole(unpacked.with_suffix(".about.txt")) as beside:
                beside.write_text("".join(f"{label}: {value}\n" for label, value in about.items()), "utf-8")


def _write_text(blocks: Iterable[str], scratch: Path, name: str, encoding: str) -> None:
    with scratch.open("wb") as file:
        # A gzip file records its name, which an unpacker would otherwise take from the scratch file.
        packed: Any = gzip.GzipFile(name, "wb", fileobj=file, mtime=0) if name.lower().endswith(".gz") else file
        with io.TextIOWrapper(packed, encoding, newline="") as text:
            text.writelines(blocks)


def _write_standard_output(frame: pd.DataFrame) -> None:
    try:
        sys.stdout.flush()
        for block in _delimited(frame, ","):
            unwritten = block.encode("utf-8")
            while unwritten:  # unbuffered, a full disk takes a part without complaint
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader, such as `head`, has had enough; the command line ends quietly
    except OSError as error:
        raise OutputError(f"Cannot write to standard output: {error.strerror or error}.") from error


def _delimited(frame: pd.DataFrame, separator: str) -> Iterator[str]:
    needs_quotes = re.compile(f'[{separator}"\r\n]').search

    def field(cell: object) -> str:
        if isinstance(cell, bool):
            return str(cell).lower()
        text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.date) else str(cell)
        if isinstance(cell, Percent):
            text = f"{cell * 100:.15g}%"
        if text.startswith(("=", "+", "-", "@")) and len(text) > 1 and not is_number(text.removesuffix("%")):
            text = "'" + text
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    def fields(cells: list[Any]) -> list[str]:
        with suppress(TypeError):  # most columns are all text, with nothing to change
            text = "".join(cells)
            if not any(mark in text for mark in f'{separator}"\r\n=+-@'):
                return cells
        return list(map(field, cells))

    yield separator.join(map(field, frame.columns)) + "\n"
    columns = [np.asarray(it) if it.dtype in (object, float, "str") else it.array for _, it in frame.items()]
    for start in range(0, len(frame), _BLOCK_ROWS):
        block = (it[start : start + _BLOCK_ROWS] for it in columns)
        pieces = _run_together((as_written(it, _numerals if it.dtype == float else fields) for it in block), separator)
        cells = [np.array(texts, object)[places].tolist() for places, texts in pieces]
        yield "\n".join(map(separator.join, zip(*cells, strict=True))) + "\n"


def _numerals(numbers: list[float]) -> list[str]:
    """As `repr` gives them. JSON's are the same but for exponents and infinity, and take a fifth of the time."""
    texts = to_json(numbers).decode()[1:-1].split(",")
    return [text if 1e-4 <= abs(it) < 1e15 else repr(it) for it, text in zip(numbers, texts, strict=False)]


def _run_together(columns: Iterable[Written], separator: str) -> list[Written]:
    """Neighbouring columns with few different cells, as items have, become one, which saves joining each row's."""
    runs: list[Written] = []
    for places, texts in columns:
        if runs and len(runs[-1][1]) * len(texts) <= len(places) / _ROWS_A_COMBINATION:
            earlier_places, earlier = runs.pop()
            places = earlier_places * len(texts) + places
            texts = [first + separator + second for first in earlier for second in texts]
        runs.append((places, texts))
    return runs
