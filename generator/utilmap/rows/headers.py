"""The ways in which one header can be read: as an input's name, with some text before and after it."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

from utilmap.instruments.inputs import SEX_HEADERS, Input
from utilmap.instruments.instrument import Instrument
from utilmap.rows.questions import items_asked
from utilmap.tables.names import half_width, plain

AGE_HEADERS = ("age", "ageyears", "ageinyears", "ageyrs")
# A longer header is a sentence, and not a name with a prefix.
LONGEST_HEADER = 200
# The numbering of items whose headers are their questions.
QUESTIONS = "?"

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")
_VISIT_WORDS = (
    "baseline|base|bl|screening|pre|post|op|before|after|followup|fup|fu|first|second|third|last|final|end|eot|"
    "discharge|visit|time|wave|cycle|days?|weeks?|wks?|months?|mths?|mos?|years?|yrs?|at"
)
# The x and y are what R and pandas add to columns that two merged tables share.
_VISIT = re.compile(rf"(?:{_VISIT_WORDS}|[tvwmdyc](?=\d)|(?<=\d)[wmdy]|\d|_)+|[xy]")
# As in "Usual activities (e.g. work, study)", which would otherwise be taken for the header's visit.
_EXAMPLES = re.compile(r"\(e\.?g\b[^()]*\)", re.IGNORECASE)
_ONE_NUMBER = re.compile(r"(\D*)(\d{1,2})(\D*)")
# Such a name says nothing of which questionnaire it is from.
_GENERIC = re.compile(r"[a-z]{0,2}\d+[a-z]?")


class Spelled(NamedTuple):
    """A header without case or punctuation, except that `_` keeps two numbers apart: q1_1 is not q11."""

    text: str
    # For each character, its place in the header as written.
    places: tuple[int, ...]
    # Where words begin and end.
    bounds: frozenset[int]


@lru_cache(maxsize=4096)
def spelling(header: str) -> Spelled:
    text, places, bounds = "", [], {0}
    for word in _WORD.finditer(half_width(header[:LONGEST_HEADER])):
        if text[-1:].isdigit() and word[0].isdigit():
            text += "_"
            places.append(word.start() - 1)
        bounds.add(len(text))
        text += word[0].lower()[: len(word[0])]
        places += range(*word.span())
        bounds.add(len(text))
    return Spelled(text, (*places, len(header)), frozenset(bounds))


def is_visit(text: str) -> bool:
    """Whether it reads as an occasion, such as baseline, 6m or week12."""
    return len(text) <= 30 and bool(_VISIT.fullmatch(text))


class InputName(NamedTuple):
    input: str
    # "" for an input's own names; otherwise one of the instrument's numberings, which is taken whole.
    numbering: str = ""
    # It gives way to any other header for the input.
    loose: bool = False
    # It counts only beside the instrument's own name, as the 1 of eq5d_1 does.
    needs_prefix: bool = False


class Match(NamedTuple):
    position: int
    name: InputName
    # The text that names the input.
    core: str
    # What stands before and after it, less the instrument's own name and version; and the same as written.
    before: str
    after: str
    written: str
    # The header holds the instrument's name; the mark of its version; or the mark of this other questionnaire.
    prefixed: bool = False
    marked: bool = False
    foreign: str = ""
    # The core is made of whole words.
    whole_words: bool = True
    # It fits a pattern, and `before` is what stood for the pattern's `*`.
    by_pattern: bool = False
    # A number before the core was taken to be the item's own.
    less_number: bool = False

    @property
    def exact(self) -> bool:
        return self.by_pattern or not (self.before or self.after)

    @property
    def generic(self) -> bool:
        return bool(_GENERIC.fullmatch(self.core))


class Vocabulary(NamedTuple):
    """All the names of some inputs."""

    instrument: Instrument
    inputs: set[str]
    names: dict[str, list[InputName]]
    patterns: list[tuple[re.Pattern[str], InputName]]
    # Every beginning of a name, which ends a search early.
    beginnings: set[str]
    # Longest first.
    prefixes: list[str]

    def matches(self, headers: Sequence[str]) -> list[Match]:
        found = [match for position, header in enumerate(headers) for match in self._readings(position, header)]
        for position, item in items_asked(self.instrument, headers).items():
            marks = self._marks(spelling(headers[position]), 0)
            if item in self.inputs:
                found.append(Match(position, InputName(item, QUESTIONS), QUESTIONS, "", "", "", False, *marks))
        return found

    def _readings(self, position: int, header: str) -> Iterator[Match]:
        text, _, bounds = spelled = spelling(header := _EXAMPLES.sub("", header))
        for start in range(len(text)):
            for stop in range(start + 1, len(text) + 1):
                if text[start:stop] not in self.beginnings:
                    break
                if stop in bounds or not text[stop].isdigit():
                    for name in self.names.get(text[start:stop], ()):
                        if match := self._match(position, header, spelled, name, start, stop):
                            yield match
                            yield from self._without_own_number(match)
        for pattern, name in self.patterns:
            if found := pattern.fullmatch(text.replace("_", "")):
                free = "".join(found.groups())
                marks = self._marks(spelled, 0)
                yield Match(position, name, text, free, "", _as_written(header, free), True, *marks, by_pattern=True)

    def _match(
        self, position: int, header: str, spelled: Spelled, name: InputName, start: int, stop: int
    ) -> Match | None:
        text, places, bounds = spelled
        before, after = text[:start].rstrip("_"), text[stop:].lstrip("_")
        lead = next((it for it in self.prefixes if before.endswith(it) and len(before) - len(it) in bounds), "")
        if start not in bounds and text[start].isdigit() and not lead:
            return None
        # A short prefix, such as sf, counts only right before the name.
        elsewhere = [it for it in self.prefixes if len(it) > 3 and (it in before or it in after)]
        if name.needs_prefix and not (lead or elsewhere):
            return None
        written = f"{header[: places[len(before) - len(lead)]]} {header[places[stop] :]}"
        before = before.removesuffix(lead)
        for known in [*elsewhere, *self.instrument.version_marks]:
            before, after = before.replace(known, "").strip("_"), after.replace(known, "").strip("_")
        whole_words = (start in bounds or bool(lead)) and stop in bounds
        prefixed, marks = bool(lead or elsewhere), self._marks(spelled, start)
        # Behind the instrument's name, `pain` no longer means something else.
        name = name._replace(loose=False) if lead else name
        return Match(position, name, text[start:stop], before, after, written, prefixed, *marks, whole_words)

    def _without_own_number(self, match: Match) -> Iterator[Match]:
        """The 2 of "2. Self-care" is the item's number, which the other headers do not share."""
        if self.instrument.numbered and match.before and not match.generic:
            places = {item.name: place for place, item in enumerate(self.instrument.items, 1)}
            if number := re.search(rf"q?(?<!\d)0*{places.get(match.name.input)}$", match.before):
                yield match._replace(before=match.before[: number.start()].rstrip("_"), less_number=True)

    def _marks(self, spelled: Spelled, core_start: int) -> tuple[bool, str]:
        def holds(mark: str) -> bool:
            ends = (found.end() for found in re.finditer(re.escape(mark), spelled.text))
            return any(end in spelled.bounds or end == core_start for end in ends)

        others = (what for mark, what in self.instrument.other_versions.items() if holds(mark))
        return any(map(holds, self.instrument.version_marks)), next(others, "")


def _as_written(header: str, text: str) -> str:
    spelled = spelling(header)
    start = spelled.text.find(text)
    return header[spelled.places[start] : spelled.places[start + len(text) - 1] + 1] if text and start >= 0 else text


def vocabulary(
    inputs: Sequence[Input], instrument: Instrument, order: Sequence[str] = (), coding_declared: bool = False
) -> Vocabulary:
    """`order` has the items that q1, q2 and so on stand for, where the instrument could be numbered in two ways."""
    prefixes = sorted({*instrument.header_prefixes, plain(instrument.id)} - {""}, key=len, reverse=True)
    wanted = {entry.name for entry in inputs}
    names: dict[str, list[InputName]] = {}
    patterns = []
    for text, name in [*_own_names(inputs, coding_declared), *_numbers(instrument, order)]:
        if name.input not in wanted:
            continue
        if "*" in text or "?" in text or "[" in text:
            patterns.append((_pattern(text, prefixes), name))
            continue
        for padded in _paddings(text):
            known = names.setdefault(padded, [])
            known += [] if any(it[:2] == name[:2] for it in known) else [name]
    beginnings = {text[:length] for text in names for length in range(1, len(text) + 1)}
    return Vocabulary(instrument, wanted, names, patterns, beginnings, prefixes)


def _own_names(inputs: Sequence[Input], coding_declared: bool) -> Iterator[tuple[str, InputName]]:
    for entry in inputs:
        texts = [spelling(entry.name).text, *entry.aliases]
        if entry.kind == "sex":
            texts += SEX_HEADERS
        elif entry.kind == entry.name == "age":
            texts += AGE_HEADERS
        if coding_declared:
            texts += entry.aliases_needing_coding
        if entry.loose_aliases:
            texts += _abbreviations(entry.label)
        yield from ((text, InputName(entry.name)) for text in texts)
        yield from ((text, InputName(entry.name, loose=True)) for text in entry.loose_aliases)


def _abbreviations(label: str) -> list[str]:
    """Of a label with two words: anxdep, anxietydepress and the like, each closer than either word alone."""
    words = [word for word in label.lower().split() if word not in ("or", "and")]
    if len(words) != 2:
        return []
    first, second = ([word[:length] for length in range(3, len(word) + 1)] for word in words)
    return [one + joint + other for one in first for other in second for joint in ("", "or", "and")]


def _numbers(instrument: Instrument, order: Sequence[str]) -> Iterator[tuple[str, InputName]]:
    items = [item.name for item in instrument.items if not item.optional]
    by_name = all(re.fullmatch(rf"[a-z]*0*{number}", name) for number, name in enumerate(items, 1))
    for number, item in enumerate(items if by_name or instrument.numbered else [], 1):
        yield str(number), InputName(item, needs_prefix=not by_name)
        yield f"q{number}", InputName(item, needs_prefix=True)
    for number, item in enumerate(order, 1):
        yield f"q{number}", InputName(item)
        yield str(number), InputName(item, needs_prefix=True)
    for numbering, texts in instrument.numberings.items():
        yield from ((text, InputName(item, numbering)) for text, item in zip(texts.split(), items, strict=False))


def _paddings(text: str) -> list[str]:
    """The name, and the same with zeros before its one number."""
    if not (found := _ONE_NUMBER.fullmatch(text)):
        return [text]
    return [text, *(f"{found[1]}{int(found[2]):0{width}}{found[3]}" for width in (1, 2, 3))]


def _pattern(text: str, prefixes: Sequence[str]) -> re.Pattern[str]:
    pieces = [translate(piece).removesuffix(r"\Z").removesuffix(r"\z") for piece in text.split("*")]
    return re.compile(f"(?:{'|'.join(map(re.escape, prefixes))})??{'(.*)'.join(pieces)}")
