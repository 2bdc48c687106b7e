"""How headers and people's ids are compared."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from utilmap.errors import DataError

# The surest first: beside patient_id, `id` often numbers the rows, and `subjid` restarts at each site.
_PEOPLE = ("usubj", "patient", "participant", "subject", "person", "respondent", "subj", "pat")
_NUMBERED = [word + end for word in (*_PEOPLE, "pt") for end in ("no", "nr", "num", "number", "code", "identifier")]
_RECORDS = ("ptid", "castorparticipantid", "castorrecordid", "recordid")
ID_HEADERS = (
    *(f"{word}id" for word in _PEOPLE),
    *_RECORDS,
    *(f"id{word}" for word in _PEOPLE),
    *_NUMBERED,
    *("id", *_PEOPLE, "record", "responseid", "pid", "mrn"),
)
# What R, pandas and people call a column that counts the rows.
ROW_NUMBERS = ("", "unnamed0", "x", "1", "index", "row", "obs")
_FULL_WIDTH = {ord(it) + 0xFEE0: it for it in map(chr, range(ord("!"), ord("~") + 1))}


def plain(header: object) -> str:
    """Without case or punctuation."""
    return _plain_text(str(header))


def half_width(text: str) -> str:
    """East Asian keyboards type letters and digits in full width. Unlike NFKC, this leaves a footnote's mark alone."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


@lru_cache(maxsize=4096)
def _plain_text(text: str) -> str:
    return re.sub(r"[\W_]+", "", half_width(text).casefold())


def bare_words(text: str) -> str:
    """Without case or punctuation, but with a space between words."""
    return " ".join(re.findall(r"[^\W_]+", half_width(text).casefold()))


def find_header(header: str, headers: Sequence[object]) -> int:
    """The position of a column that the user named."""
    found = [at for at, known in enumerate(headers) if str(known).strip() == header.strip()]
    found = found or [at for at, known in enumerate(headers) if plain(known) == plain(header)]
    if not found:
        raise DataError(f"There is no column {header!r}.{near_misses(header, headers)}")
    if len(found) > 1:
        raise DataError(f"{len(found)} columns are called {header!r}. Rename or remove all but one.")
    return found[0]


def near_misses(name: str, headers: Sequence[object]) -> str:
    by_plain = {plain(header): str(header) for header in headers}
    near = difflib.get_close_matches(plain(name), by_plain, 3)
    near += [known for known in by_plain if len(name) > 2 and plain(name) in known and known not in near]
    if near:
        return f" Nearest: {', '.join(repr(by_plain[known]) for known in near[:4])}."
    more = ", ..." if len(headers) > 8 else ""
    return f" The table has {', '.join(repr(str(it)) for it in headers[:8])}{more}."


def id_header(headers: Sequence[object]) -> str | None:
    """The header that most plainly names a person, such as USUBJID or id."""
    by_name = {plain(header): str(header) for header in reversed(headers)}
    return next((by_name[name] for name in ID_HEADERS if name in by_name), None)


def label_text(cell: object) -> str:
    """A cell that names something: 2.0 is 2, and padding is no part of it."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def id_key(cell: object) -> str:
    """Ids are text, so 007 is not 7. Neither padding nor case makes a new person."""
    return unicodedata.normalize("NFKC", label_text(cell)).strip().casefold()


def id_keys(cells: list[Any]) -> list[str]:
    """The `id_key` of each. Plain text, as most ids are, needs less work."""
    with suppress(TypeError):
        if (text := "".join(cells)).isascii():
            is_plain = text == text.lower() and text.split() == [text]
            return cells if is_plain else [cell.strip().lower() for cell in cells]
    return list(map(id_key, cells))
