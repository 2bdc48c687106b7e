"""A questionnaire: its items, scale scores, codings, and the signs that a file is not what it should be."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from utilmap.algebra.namespace import Namespace, Value
from utilmap.errors import DataError
from utilmap.instruments.inputs import Input
from utilmap.instruments.scores import MeanScore, Score
from utilmap.schema import Name, Number, Schema

# Less than this is a typing error, and invalid by row.
SMALLEST_SHARE = 0.01
# What evidence can be about, and so what a user can confirm.
Topic = Literal["coding", "version", "scale", "direction", "columns"]


class Coding(Schema):
    """standard answer = offset + factor x the answer as entered."""

    description: str = ""
    offset: Number = 0
    factor: Number = 1
    # Of the rows, that must hold an answer which only this coding allows before it is taken as a sign.
    share: Number = Field(SMALLEST_SHARE, gt=0, le=1)

    def entered(self, standard: float) -> float:
        return round((standard - self.offset) / self.factor, 12) + 0.0


class Signal(Schema):
    """Answers, as entered, from `low` to `high` that suggest another coding, version or instrument."""

    items: list[Name]
    low: Number
    high: Number
    # Of the rows. It is higher where the mistake, had it been made, would show in most of them.
    share: Number = Field(SMALLEST_SHARE, gt=0, le=1)
    message: str


class Answered(Schema):
    """An answer to any of the items, in the standard coding, within any of the spans."""

    items: list[Name]
    spans: list[tuple[Number, Number]]


class Gap(Schema):
    """Answers that all but never occur, though `fewest` rows have others that in honest data go with them."""

    never: Answered
    though: Answered
    fewest: int = Field(ge=1)
    # Those rows must also be this share of all.
    share: Number = Field(0, ge=0, le=1)
    # So few rows in the gap, for each of those, are still next to none.
    strays: Number = Field(0.02, ge=0)
    # A second kind of answer that `fewest_also` rows must have.
    also: Answered | None = None
    fewest_also: int = Field(1, ge=1)
    topic: Topic = "version"
    message: str


class Wording(Schema):
    """The key words of each level, from the lowest. `|` parts a level's alternatives, and a level may have none."""

    # All, if none is listed.
    items: list[Name] = []
    levels: list[str]


class Unread(Schema):
    """Headers that would change the scores, and so must not be passed over."""

    patterns: list[str]
    # Headers that count only over a column of ticks, such as 0 and 1 or no and yes.
    if_ticked: list[str] = []
    message: str


class Instrument(Schema):
    id: str
    title: str
    version: str = ""
    citation: str = ""
    notes: list[str] = []
    items: list[Input]
    scores: list[Score] = []
    # The first is the default, and the standard in which ranges, scores and terms are written.
    codings: dict[str, Coding] = {"standard": Coding()}
    # The items that the codings change; all, if none is listed.
    recoded: list[Name] = []
    # The codings overlap, so the answers must prove the default or the user must declare one.
    coding_needs_proof: bool = False
    # A coding reverses the recoded items within the same range, so a weaker correlation against the rest is a sign.
    check_direction: bool = False
    signals: list[Signal] = []
    gaps: list[Gap] = []
    # Gaps that honest tables have too, if they are small. The user is told, and nothing is stopped.
    doubts: list[Gap] = []
    # The youngest and oldest people that it can describe, for a table that gives their ages.
    ages: tuple[Number, Number] | None = None
    wordings: list[Wording] = []
    # By item, the key words that tell its question from the others. `|` parts alternatives, and `*` is any text.
    asks: dict[Name, str] = {}
    # Text that may stand before any item's or score's name or alias in a header.
    header_prefixes: list[str] = []
    # Headers may number the items in this order. Items that are named q1, q2 and so on need not say so.
    numbered: bool = False
    # The highest number that a header may rightly carry, as in a module that follows; by default one past the last.
    most_numbered: int | None = None
    # Other names for the items, in order and parted by spaces, that are taken all together or not at all.
    numberings: dict[str, str] = {}
    # Text that, in each header of a set of columns, shows it to be this version; or names what else it is.
    version_marks: list[str] = []
    other_versions: dict[str, str] = {}
    unread: list[Unread] = []
    # Orders of the items that look alike, so that numbered headers, or none, need `order`.
    orders: dict[str, list[Name]] = {}
    # One column may hold the items as digits, like an EQ-5D state.
    profile: Input | None = None

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        known = [item.name for item in self.items]
        listed = [*self.recoded, *(name for order in self.orders.values() for name in order)]
        for score in self.scores:
            if unknown := [source for source in score.sources if source not in known]:
                raise ValueError(f"score {score.name} uses {unknown[0]}, which is not defined before it")
            known.append(score.name)
        listed += [name for signal in self.signals for name in signal.items]
        gaps = [*self.gaps, *self.doubts]
        listed += self.asks
        listed += [name for gap in gaps for it in (gap.never, gap.though, gap.also) if it for name in it.items]
        listed += [name for wording in self.wordings for name in wording.items]
        if unknown := [name for name in listed if name not in known]:
            raise ValueError(f"{unknown[0]} is not an item or a score of {self.id}")
        if len(set(known)) < len(known):
            raise ValueError(f"{next(name for name in known if known.count(name) > 1)} is defined twice")
        for item in self.items:
            if (levels := self.levels_of(item.name)) and len(levels) != item.high - item.low + 1:
                raise ValueError(f"wordings: {item.name} has {item.high - item.low + 1:g} levels, not {len(levels)}")
        if not self.codings or any(coding.factor == 0 for coding in self.codings.values()):
            raise ValueError("codings: give at least one, and no factor of 0")
        return self

    @property
    def default_coding(self) -> str:
        return next(iter(self.codings))

    def levels_of(self, name: str) -> list[str]:
        """An item's levels in words, if it has any."""
        is_item = any(item.name == name for item in self.items)
        return next((it.levels for it in self.wordings if name in it.items or (is_item and not it.items)), [])

    @cached_property
    def recoded_items(self) -> dict[str, Input]:
        if len(self.codings) == 1:
            return {}
        return {item.name: item for item in self.items if item.name in self.recoded or not self.recoded}

    @cached_property
    def recoded_inputs(self) -> dict[str, int]:
        """The items that the codings change, and the plain sums of such items; each with the number that it sums."""
        items = dict.fromkeys(self.recoded_items, 1)
        sums = [it for it in self.scores if isinstance(it, MeanScore) and items.keys() >= set(it.of)]
        return items | {it.name: len(it.of) for it in sums if (it.zero, it.times, it.over) == (0, len(it.of), 1)}

    def coding_of(self, name: str, coding: str) -> Coding:
        """As it applies to one input."""
        if name not in self.recoded_inputs:
            return Coding()
        return self.codings[coding].model_copy(
            update={"offset": self.recoded_inputs[name] * self.codings[coding].offset}
        )

    def coding_named(self, name: str | None) -> str:
        """The coding's own spelling; the default for None."""
        if name is None:
            return self.default_coding
        for known in self.codings:
            if known.lower() == name.strip().lower():
                return known
        raise DataError(f"{self.title} has no coding {name!r}. Its codings: {', '.join(self.codings)}.")

    def standardised(self, xp: Namespace, name: str, number: Value, coding: str) -> Value:
        if name not in self.recoded_inputs:
            return number
        numbers = xp.choose("Coding", self._coding_numbers, coding)
        return self.recoded_inputs[name] * numbers["offset"] + numbers["factor"] * number

    @cached_property
    def _coding_numbers(self) -> dict[str, dict[str, float]]:
        return {name: {"offset": it.offset, "factor": it.factor} for name, it in self.codings.items()}

    def span(self, item: Input, coding: str) -> tuple[float, float]:
        """The lowest and highest answer as entered."""
        if item.name not in self.recoded_inputs:
            return item.low, item.high
        low, high = sorted(map(self.coding_of(item.name, coding).entered, (item.low, item.high)))
        return low, high
