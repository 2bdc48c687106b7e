"""Answers that a table gives in words: "Quite a bit", "2 - Slight problems", or a code with a value label."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.messages import Setting
from utilmap.rows.evidence import is_evidence
from utilmap.tables.cells import UNREADABLE, parse_cell, shown
from utilmap.tables.marked import Labelled, Percent, Unlabelled
from utilmap.tables.names import bare_words

LONGEST_ANSWER = 200
# With more, an input is a total, and its labels are no answers.
MOST_LABELLED_LEVELS = 11
_NUMBER_FIRST = re.compile(r"\(?(?P<code>-?\d+)(?P<mark>\s*[-\u2013=:.)]|\s)\s*(?P<text>[^\W\d]\D*)")
_NUMBER_LAST = re.compile(r"(?P<text>[^\W\d]\D*?)\s*(?P<mark>\()(?P<code>-?\d+)\)")
_MORE_SEX_WORDS = {"woman": 1.0, "man": 0.0}


def key_words(instrument: Instrument, entry: Input, coding: str) -> dict[str, float]:
    """Each with the number that stands for it in this coding."""
    if entry.words:
        return entry.words | _MORE_SEX_WORDS if entry.kind == "sex" else entry.words
    entered = instrument.coding_of(entry.name, coding).entered
    levels = enumerate(instrument.levels_of(entry.name))
    return {bare_words(key): entered(entry.low + place) for place, level in levels for key in level.split("|") if key}


def meaning_of(text: str, keys: Mapping[str, float]) -> float | None:
    """A key of one word must be the whole answer, since "no" is also in "no answer". A phrase may be part of it."""
    words = bare_words(text[:LONGEST_ANSWER])
    if words in keys:
        return keys[words]
    phrases = [key for key in keys if " " in key and re.search(rf"(?<!not )(?<!no )\b{re.escape(key)}", words)]
    meanings = {keys[key] for key in phrases if not any(key != other and key in other for other in phrases)}
    # "Moderate or severe problems" is neither.
    others = {keys[word] for word in words.split() if word in keys and not any(word in key for key in phrases)}
    in_doubt = re.search(r"\b(or|to)\b", words) and others - meanings
    return meanings.pop() if len(meanings) == 1 and not in_doubt else None


@dataclass
class Worded:
    """Reads one column's words, and keeps what they show. A label that contradicts its code wins."""

    entry: Input
    keys: Mapping[str, float]
    # The lowest and highest code of an answer, and how a code is read by itself.
    span: tuple[float, float]
    read_code: Callable[[str], float]
    # Some of its words or labels are the levels' own.
    understood: bool = False
    # A label stands for another answer than its code does.
    contradicts: bool = False
    # The rows that hold each other text: by itself, or as the label of a possible code.
    unknown_words: Counter[str] = field(default_factory=Counter)
    unknown_labels: Counter[str] = field(default_factory=Counter)

    def read(self, cells: Any, numbers: np.ndarray) -> np.ndarray:
        """`numbers` are the cells read as codes."""
        cells, numbers = np.asarray(cells, object), numbers.copy()
        labelled = np.array([isinstance(it, Labelled) for it in cells], bool)
        # Labels tell of the coding even where no row has their code.
        for code, label in cells[labelled.argmax()].labels.items() if labelled.any() else ():
            self._meaning(label, code)
        at = np.flatnonzero(np.isinf(numbers) | (labelled & ~np.isnan(numbers)))
        at = at[np.array([isinstance(it, str | Labelled) for it in cells[at]], bool)]
        places, distinct = pd.factorize(cells[at])
        rows = np.bincount(places, minlength=len(distinct)).tolist()
        numbers[at] = np.array([*map(self._value, distinct, rows)], float)[places]
        return numbers

    def _value(self, cell: str | Labelled, rows: int) -> float:
        code, text, is_label = (int(cell), cell.label or "", True) if isinstance(cell, Labelled) else _parted(cell)
        if (meaning := self._meaning(text, code)) is not None:
            return meaning
        if not is_label:
            self.unknown_words[str(cell)] += rows
            return UNREADABLE
        number = self.read_code(str(code))
        if self.span[0] <= number <= self.span[1]:
            self.unknown_labels[text or str(code)] += rows
        return number

    def _meaning(self, text: str, code: int | None) -> float | None:
        meaning: float | None
        if self.entry.words:
            # A category is known by its whole name: "stage ii" is part of "stage iii".
            meaning = self.keys.get(text.strip().lower(), self.keys.get(_parted(text)[1].strip().lower()))
        elif math.isfinite(parse_cell(text)):
            # Stata's `encode` makes labels of numbers that were held as text.
            meaning = parse_cell(text)
        else:
            meaning = meaning_of(_parted(text)[1], self.keys)
            self.understood |= meaning is not None
        self.contradicts |= None not in (meaning, code) and meaning != code
        return meaning


def _parted(text: str) -> tuple[int | None, str, bool]:
    """The code and the words of "2 - Slight"; and whether a mark makes them a label, as "2 days" has none."""
    text = text.strip()
    parts = len(text) <= LONGEST_ANSWER and (_NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text))
    return (int(parts["code"]), parts["text"], bool(parts["mark"].strip())) if parts else (None, text, False)


def refuse_unknown_words(form: Form, worded: Mapping[str, Worded], rows: int) -> None:
    """Beside words that are the levels' own, others suggest another version of the questionnaire. And once one
    label has contradicted its code, no code can be trusted whose label is unknown."""
    contradicts = any(it.contradicts for it in worded.values())
    for name, found in worded.items():
        unknown = found.unknown_words if is_evidence(found.unknown_words.total(), rows) else Counter()
        if found.understood and (unknown or (contradicts and found.unknown_labels)):
            levels = ", ".join(level.partition("|")[0] for level in form.instrument.levels_of(name) if level)
            example = shown((unknown or found.unknown_labels).most_common(1)[0][0])
            raise DataError(
                f"{name} is given in words, and {example!r} is none of the levels of {form.instrument.title} "
                f"({levels}). Check the questionnaire's version and coding. If it stands for no answer, give ",
                Setting("missing", example) if unknown else Setting("missing", {name: "CODE"}),
                ".",
            )


def refuse_lost_labels(entry: Input, cells: Any, coding: str) -> None:
    """A label would win over its code, so codes whose labels are lost can only be taken on the user's word."""
    if entry.kind == "level" and entry.high - entry.low < MOST_LABELLED_LEVELS:
        name = next(it.format for it in cells if isinstance(it, Unlabelled))
        raise DataError(
            f"{entry.name} has the SAS format {name}, which says what its codes mean, and no catalogue of formats "
            "beside the file holds it. Put the .sas7bcat file (often formats.sas7bcat) in the same folder; or, if you "
            "have checked that the codes are the questionnaire's own, give ",
            Setting("coding", coding),
            ".",
        )


def marks_in(cells: Any) -> set[type]:
    """Which of the kinds of cell that say more than their number are among these."""
    if hasattr(cells, "dtype") and (cells.dtype.kind != "O" or pd.api.types.infer_dtype(cells) == "string"):
        return set()
    return set(map(type, cells)) & {Labelled, Percent, Unlabelled}


def read_percentages(cells: Any, numbers: np.ndarray, decimal: str, whole: float) -> np.ndarray:
    """For a score on which 100% is `whole`. On 0 to 100, a lone 50% is a slip, and stays unreadable."""
    cells, numbers = np.asarray(cells, object), numbers.copy()
    formatted = np.array([isinstance(it, Percent) for it in cells], bool)
    numbers[formatted] *= whole
    typed = [at for at in np.flatnonzero(np.isinf(numbers)) if str(cells[at]).strip().endswith("%")]
    if whole == 1 or len(typed) > max(1, np.isfinite(numbers).sum()):
        numbers[typed] = [parse_cell(cells[at].strip()[:-1] or "%", decimal) * whole / 100 for at in typed]
    return numbers
