"""Headers that are the questions themselves, as in "Q7. Were you tired?".

The number may be the survey's own, so only the words can say which item it is.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from utilmap.instruments.instrument import Instrument
from utilmap.tables.names import bare_words

_NUMBERED = re.compile(r"\s*(?P<number>(?:q|question|item) ?\d[\w.]*|\d+[a-z]?(?=[.):]))[\s.):-]+(?P<text>\D.*)", re.I)
_LONGEST_QUESTION = 1000


class Question(NamedTuple):
    item: str
    # Its number; or, with none, its text.
    known_by: str


def items_asked(instrument: Instrument, headers: Sequence[str]) -> dict[int, str]:
    """By position. One that stands apart from the instrument's other questions is from another part of the survey."""
    found = {at: it for at, header in enumerate(headers) if (it := _question(instrument, header))}

    def follow(one: Question, other: Question | None) -> bool:
        # In "Q1 Mobility" and "Q1 Self-care", Q1 is the occasion.
        return other is not None and other.item != one.item and other.known_by != one.known_by

    return {at: it.item for at, it in found.items() if follow(it, found.get(at - 1)) or follow(it, found.get(at + 1))}


def _question(instrument: Instrument, header: str) -> Question | None:
    header = " ".join(header[:_LONGEST_QUESTION].split())
    numbered = _NUMBERED.fullmatch(header)
    if not numbered and "?" not in header:
        return None
    words = bare_words(numbered["text"] if numbered else header)
    items = [it.name for it in instrument.items if words == bare_words(it.label) and not it.optional]
    items = items or [name for name, keys in instrument.asks.items() if _holds(words, keys)]
    return Question(items[0], numbered["number"] if numbered else words) if len(items) == 1 else None


def _holds(words: str, keys: str) -> bool:
    patterns = (r"\b" + r".*\b".join(map(re.escape, key.split("*"))) for key in keys.split("|"))
    return bool(re.search("|".join(patterns), words))
