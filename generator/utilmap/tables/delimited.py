"""CSV and TSV files, plain or gzipped."""

import gzip
import io
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Part, Setting
from utilmap.tables.headers import HEAD_ROWS, filled, header_position, words
from utilmap.tables.layout import table_in
from utilmap.tables.limits import check_size

_SEPARATORS = ";\t|,"
_LONGEST_LINE = 4 * 1024**2
# Beyond this many columns, it pays to look for those that hold nothing.
_WIDE = 100
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 500_000, 2000
_SMALL_TABLE, _MOST_CELLS_A_BYTE = 10_000_000, 10
_ENCODING_ADVICE: list[Part] = [
    "Save it as CSV UTF-8 or .xlsx, or name its encoding: ",
    Setting("encoding", "cp1252"),
    " for Excel's plain CSV in Western Europe and the Americas, ",
    Setting("encoding", "utf-16"),
    " for its Unicode Text.",
]
_QUOTED = r'(?:[^"]++|"")*+"'


def read_delimited(path: Path, encoding: str | None) -> pd.DataFrame:
    text = _text(path, encoding)
    head = _head(text)
    if declared := re.match(rf'"?sep=([{_SEPARATORS}])"? *(?=[\r\n])', text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(head, candidate))
    # Padding is kept as typed, unless it stands before quotes, where it would hide them.
    padded = bool(re.search(f'(^|[{separator}]) +"', "\n".join(head), re.MULTILINE))
    # Among commas that separate, a decimal comma must be in quotes.
    commas = "," in text if separator != "," else '"' in text and bool(re.search(r'" *[+-]?\d*,\d', text))
    # Each copy of a large file is let go as soon as it has served.
    content = text.encode()
    del text
    widths, width = _widths(path, content, separator, padded)
    check_size(path, rows=len(widths) - HEAD_ROWS, columns=width)
    # Every row is filled out to the longest, so one stray row could make a small file huge.
    if len(widths) * width > max(_SMALL_TABLE, _MOST_CELLS_A_BYTE * len(content)):
        raise DataError(
            f"{path}: row {widths.argmax() + 1} has {widths.max():,} cells, far more than others. Mend or remove it."
        )
    columns = _cells(content, separator, padded, width, len(widths))
    del content
    return table_in(path, columns, separator=separator, widths=widths, has_commas=commas)


def _cells(content: bytes, separator: str, padded: bool, width: int, most_rows: int) -> np.ndarray:
    """As `columns[c, r]`. They are read a block at a time, so that the table is never in memory twice."""
    columns, rows = np.empty((width, most_rows), object), 0
    with pd.read_csv(
        io.BytesIO((separator.join(map(str, range(width))) + "\n").encode() + content),
        sep=separator,
        usecols=range(width),
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=padded,
        low_memory=False,
        chunksize=max(_BLOCK_CELLS // width, _FEWEST_BLOCK_ROWS),
    ) as blocks:
        for block in blocks:
            for at, (_, cells) in enumerate(block.items()):
                columns[at, rows : rows + len(block)] = cells.to_numpy()
            rows += len(block)
    return columns[:, :rows]


def _text(path: Path, encoding: str | None) -> str:
    """A file over the limits is refused before it is all in memory."""
    content, lines = bytearray(), 0
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while block := stream.read(_LONGEST_LINE):
                ends = block.count(b"\n") or block.count(b"\r")
                if len(block) == _LONGEST_LINE and not ends:
                    raise DataError(f"{path} has a line of over 4 MB, the limit, so it is not a table of answers.")
                content += block
                lines += ends
                check_size(path, size=len(content), rows=lines - HEAD_ROWS)
        text = content.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        raise DataError(f"{path} is not {encoding or 'UTF-8'} text. ", *_ENCODING_ADVICE) from error
    except LookupError as error:
        raise DataError(f"{encoding!r} is not a text encoding. Try utf-8, cp1252 or utf-16.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DataError(f"{path} is not a whole gzip file ({error}). Get a fresh copy.") from error
    if "\0" in text:
        raise DataError(f"{path} does not read as text. ", *_ENCODING_ADVICE)
    return text


def _head(text: str) -> list[str]:
    """The first lines, with no separator or line end left inside quotes."""
    start = "\n".join(re.split("\r\n?|\n", text[:_LONGEST_LINE], maxsplit=2 * HEAD_ROWS)[: 2 * HEAD_ROWS])
    return re.sub(f'"{_QUOTED}', lambda cell: re.sub(f"[{_SEPARATORS}\n]", ".", cell[0]), start).split("\n")


def _widths(path: Path, content: bytes, separator: str, padded: bool) -> tuple[np.ndarray, int]:
    """How many cells each row has, and how many columns to read. pandas would cut a long row short unasked."""
    gap = separator.encode()
    bare = _without_quotes(path, content, separator, padded) if b'"' in content else content
    if b"\r" in bare:
        bare = bare.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    marks = np.frombuffer(bare.translate(None, bytes(set(range(256)) - {*gap, *b"\n"})) + b"\n", np.uint8)
    widths = np.diff(np.flatnonzero(marks == ord("\n")), prepend=-1)
    if widths.max() > _WIDE:
        return widths, max(line.rstrip(gap).count(gap) for line in bare.splitlines()) + 1
    return widths, widths.max()


def _without_quotes(path: Path, content: bytes, separator: str, padded: bool) -> bytes:
    """Each quoted cell as one letter. At a stray quotation mark, pandas would run two rows together."""
    edge = rf"[^{separator}\r\n]"
    opening = rf'(?<!{edge}) *+"' if padded else rf'"(?<!{edge}")'
    bare = re.sub(rf"{opening}{_QUOTED} *+(?!{edge})".encode(), b"x", content)
    if stray := re.search(opening.encode(), bare):
        raise DataError(
            f"{path}, row {len(bare[: stray.end()].splitlines())}: a quotation mark is not closed at the end of its "
            "cell. Mend the cell, or save the file again from a spreadsheet."
        )
    return bare


def _fit(head: list[str], separator: str) -> int:
    """How well a separator explains the first lines: the header's names, times the rows as wide as it."""
    if not any(separator in line for line in head):
        return 0
    rows = list(filter(filled, (line.replace('"', "").split(separator) for line in head)))
    if not rows:
        return 0
    header, *body = rows[header_position(rows[:HEAD_ROWS]) :]
    if len(header) == 1 or (body and all(len(row) == 1 for row in body)):
        return 0
    return max(len(words(header)), 1) * (1 + sum(len(row) == len(header) for row in body))
