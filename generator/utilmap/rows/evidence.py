"""Evidence about a whole block of answers, which stops it: were its other rows scored, they would be scored wrongly.

`objections` is the one list, in order, for a file, a calculator, a drop-in sheet and the add-in. `doubts` are the
signs that are too weak to stop it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from utilmap.algebra.block import AnswerBand, Block, Correlation, Counted
from utilmap.algebra.namespace import Namespace, Value
from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import SMALLEST_SHARE, Answered, Gap, Topic
from utilmap.messages import Setting

FEWEST_ROWS = 2
# Against a coding that the user declared, and that no answer bears out.
FEWEST_CONTRADICTIONS, CONTRADICTING_SHARE = 3, 0.1

# Shares, and the means of raw answers, go no higher. A scale of this width or more soon does.
LOW_SCALE, WIDE_SCALE, FEWEST_LOW_SCORES = 7, 40, 10

FEWEST_ROWS_FOR_DIRECTION, FEWEST_ITEMS_FOR_DIRECTION = 30, 4
# For an item that one of the instrument's codings reverses.
REVERSED_CORRELATION = -0.3
# For any other, the correlation must be this far from 0. Of k unrelated items, the furthest is about sqrt(2 ln k)
# standard errors from 0 by chance, and it must pass that by this many.
CLEAR_CORRELATION, CLEAR_ERRORS = 0.3, 0.6
# Among unrelated answers one item often runs against the rest by chance, so one of a few must clearly run with them.
# The second figure is enough for a doubt.
ANCHORS, ANCHOR_ERRORS = 4, (2.8, 2)


class Objection(NamedTuple):
    # It stands if this holds, unless the user has confirmed its topic.
    holds: Value
    topic: Topic
    message: str
    # Choosing a coding would settle it.
    asks_for_coding: bool = False
    # The answers that show it, for a front end that can quote one.
    bands: Sequence[AnswerBand] = ()
    # No coding allows them, so to declare one is only to call them typing errors.
    impossible: bool = False
    # A weaker sign of the same, which is only told.
    doubted: Value = False


def objections(
    xp: Namespace, form: Form, block: Block, declared: Value, most_rows: float = math.inf
) -> Iterator[Objection]:
    """`declared` is the place, from 1, of the user's coding among `form.codings`; or 0, when the first is used."""
    counts = CountedSigns(xp, form, block, declared)
    yield from counts.signals()
    yield from counts.other_codings()
    yield from counts.gaps("gaps")
    yield from counts.low_scales()
    if most_rows >= FEWEST_ROWS_FOR_DIRECTION:
        directions = _Directions(xp, form, block, declared)
        yield from directions.recoded_directions()
        yield from directions.directions()


def doubts(
    xp: Namespace, form: Form, block: Block, declared: Value, raised: Iterable[Objection] | None = None
) -> Iterator[Objection]:
    """Signs that honest tables show too, which are told and stop nothing. `raised` saves finding the objections."""
    for gap in CountedSigns(xp, form, block, declared).gaps("doubts"):
        # One person's answers have no pattern.
        yield gap._replace(holds=xp.all(gap.holds, block.rows > 1))
    for sign in objections(xp, form, block, declared) if raised is None else raised:
        if sign.doubted is not False:
            lone = "One row has an impossible answer. Check that it is only a typing error. " if sign.bands else ""
            yield Objection(sign.doubted, sign.topic, lone + sign.message)


class CountedSigns(NamedTuple):
    xp: Namespace
    form: Form
    block: Counted
    declared: Value
    # A gap needs this many times its usual rows, where it is looked for in many groups.
    stricter: float = 1

    def _is_common(self, count: Value, share: float = SMALLEST_SHARE, fewest: int = FEWEST_ROWS) -> Value:
        return self.xp.all(count >= fewest, count >= share * self.block.rows)

    def _is_unopposed(self, zeros: Value, highest: Value) -> Value:
        """A few zeros may be a code for no answer, but only an answer at the top of the scale shows that they are."""
        return self.xp.all(self._is_common(zeros, fewest=1), highest == 0, self.block.rows > 1)

    def signals(self) -> Iterator[Objection]:
        """Impossible answers that the instrument lists. To declare the default coding is to call them typing errors."""
        form = self.form
        for signal in form.instrument.signals:
            inputs = [entry for entry in form.inputs if entry.name in signal.items]
            for place, coding in enumerate(form.codings if inputs else [], 1):
                bands = _entered_bands(form, coding, tuple((it.name, signal.low, signal.high) for it in inputs))
                count = self.block.count(_has(bands), bands)
                common = self._is_common(count, signal.share)
                if signal.high == 0 and place == 1:
                    tops = _entered_bands(form, coding, tuple((it.name, it.high, it.high) for it in inputs))
                    highest = self.block.count("Has an answer at the top of its scale", tops)
                    common = self.xp.any(common, self._is_unopposed(count, highest))
                in_use = self.declared == (0 if place == 1 else place)
                # One such answer in a small table may be all that shows of another version.
                is_one = [count == 1, self._is_common(count, fewest=1), self.block.rows > 1]
                lone = place == 1 and self.xp.all(in_use, *is_one)
                yield Objection(self.xp.all(in_use, common), "coding", signal.message, place == 1, bands, True, lone)

    def other_codings(self) -> Iterator[Objection]:
        """Answers that only another coding allows; and where codings overlap, the lack of any that only one does."""
        xp, form, undeclared = self.xp, self.form, self.declared == 0
        bands = {coding: _only_in(form, coding) for coding in form.codings}
        if not any(bands.values()):
            return
        proofs = {it: self.block.count(f"Has an answer that only {it} allows", bands[it]) for it in form.codings}
        for place, coding in enumerate(form.codings, 1):
            for other in (it for it in form.codings if it != coding):
                message = f"The answers look coded {other}, not {coding}."
                if place == 1:
                    common = self._is_common(proofs[other], share := form.instrument.codings[other].share)
                    if share > SMALLEST_SHARE:
                        common = xp.any(common, self._is_unopposed(proofs[other], proofs[coding]))
                    yield Objection(xp.all(undeclared, common), "coding", message, True, bands[other])
                common = self._is_common(proofs[other], CONTRADICTING_SHARE, FEWEST_CONTRADICTIONS)
                contradicted = xp.all(self.declared == place, proofs[coding] == 0, common)
                yield Objection(contradicted, "coding", message, False, bands[other])
        if form.instrument.coding_needs_proof:
            answered = self.block.count("Has an answer", _bands((it.name, it.low, it.high) for it in form.recoded))
            ways = "; ".join(f"{name}: {it.description}" for name, it in form.instrument.codings.items())
            message = f"{form.instrument.title} is coded in more than one way ({ways}), and these answers fit each."
            yield Objection(xp.all(undeclared, proofs[form.codings[0]] == 0, answered > 0), "coding", message, True)

    def gaps(self, kind: Literal["gaps", "doubts"]) -> Iterator[Objection]:
        for gap, tallies in _gaps_in(self.form, kind):
            never, though, *also = (self.block.count(label, bands, checked=True) for label, bands in tallies)
            conditions = [though >= gap.fewest * self.stricter, never <= gap.strays * though]
            conditions += [count >= gap.fewest_also * self.stricter for count in also]
            if gap.share:
                conditions.append(though >= gap.share * self.block.rows)
            if gap.topic == "coding":
                conditions.append(self.declared == 0)
            yield Objection(self.xp.all(*conditions), gap.topic, gap.message, gap.topic == "coding")

    def low_scales(self) -> Iterator[Objection]:
        """Scale scores that were stored as shares, or as the means of raw answers."""
        scales = _wide_scales(self.form)
        if not scales:
            return
        # Healthy people may well score next to nothing where low is best, but not by fractions of a point.
        top = LOW_SCALE if any(it.best == "high" for it in scales) else 1
        names, highest = tuple(it.name for it in scales), max(it.high for it in scales)
        above = self.block.count(f"Has a score above {top}", [AnswerBand(names, top + 1e-9, highest)])
        low = self.block.count(f"Has a score between 0 and {top}", [AnswerBand(names, 1e-9, top - 1e-9)])
        fewest = 1 if scales_run_both_ways(self.form) else max(FEWEST_ROWS, FEWEST_LOW_SCORES / len(scales))
        kinds = "shares (0 to 1) or raw means" if top > 1 else "shares (0 to 1)"
        message = f"No scale score is above {top}, so they look like {kinds}. Scores from 0 to {highest:g} are needed."
        holds, doubted = (self.xp.all(above == 0, low >= count) for count in (fewest, 1))
        yield Objection(holds, "scale", message, doubted=doubted)


class _Directions(NamedTuple):
    xp: Namespace
    form: Form
    block: Block
    declared: Value

    def recoded_directions(self) -> Iterator[Objection]:
        """Where the instrument is known to be stored with some items turned round."""
        xp, form = self.xp, self.form
        items = _directed(form) if form.instrument.check_direction else []
        others = [item for item in items if item.name not in form.instrument.recoded_inputs]
        for item in form.recoded if others else []:
            holds = xp.all(self.declared == 0, self._runs_against(item, others))
            message = f"{item.name} runs against the other answers, so it looks coded the other way round."
            yield Objection(holds, "coding", message, True)
        # An item on a longer scale, as PROMIS pain is, is often stored recoded to the others' scale and direction.
        for item in others:
            if item.high > (top := min(it.high for it in others)) and item.low < 1:
                beyond = [AnswerBand((item.name,), item.low, 0), AnswerBand((item.name,), top + 1, item.high)]
                within = self.block.count(f"Has {item.name} outside 1 to {top:g}", beyond) == 0
                holds = xp.all(within, self._runs_against(item, [it for it in others if it is not item]))
                message = (
                    f"{item.name} ({item.label.lower()}) runs from 1 to {top:g} and against the other answers, so it "
                    f"looks recoded. The raw answer, {item.low:g} to {item.high:g}, is needed."
                )
                yield Objection(holds, "direction", message)

    def _runs_against(self, item: Input, others: Sequence[Input]) -> Value:
        correlation, pairs = self._agreement(item, _weights(others))
        return self.xp.all(pairs >= FEWEST_ROWS_FOR_DIRECTION, correlation < REVERSED_CORRELATION)

    def directions(self) -> Iterator[Objection]:
        """Each item against the half of the items that it is not in: a sheet then needs two means, not one an item."""
        xp, items = self.xp, _directed(self.form)
        if len(items) < FEWEST_ITEMS_FOR_DIRECTION:
            return
        halves = _weights(items[1::2]), _weights(items[::2])
        agreements = [self._agreement(item, halves[place % 2]) for place, item in enumerate(items)]
        errors = [value * xp.sqrt(pairs) for value, pairs in agreements]
        anchors = [errors[place * len(items) // ANCHORS] for place in range(ANCHORS)]
        related, likely_related = (xp.any(*(it > least for it in anchors)) for least in ANCHOR_ERRORS)
        furthest = round(math.sqrt(2 * math.log(len(items))) + CLEAR_ERRORS, 1)
        recoded = self.form.instrument.recoded_inputs
        for item, (value, pairs), error in zip(items, agreements, errors, strict=True):
            coding = f" in the coding {self.form.codings[0]}" if item.name in recoded else ""
            message = (
                f"{item.name} runs against the other answers, so it looks stored reversed. "
                f"Its {item.best}est value should be the best{coding}."
            )
            against = error < -furthest
            holds = xp.all(pairs >= FEWEST_ROWS_FOR_DIRECTION, value < -CLEAR_CORRELATION, against, related)
            yield Objection(holds, "direction", message, doubted=xp.all(against, likely_related))

    def _agreement(self, item: Input, weights: Mapping[str, float]) -> Correlation:
        """Positive where better answers to the item go with better answers to the others."""
        value, pairs = self.block.correlation(f"{item.name} with health on other items", item.name, weights)
        return Correlation(value if item.best == "high" else -value, pairs)


def _weights(items: Sequence[Input]) -> dict[str, float]:
    """So that each item runs as far as any other, and upwards with health."""
    return {it.name: (-1 if it.best == "low" else 1) / (it.high - it.low) for it in items}


@lru_cache(maxsize=256)
def _directed(form: Form) -> list[Input]:
    """The instrument's items or scores that have a better end."""
    return [it for it in form.questions if it.best and not it.optional and it.low < it.high]


@lru_cache(maxsize=256)
def _wide_scales(form: Form) -> list[Input]:
    return [it for it in _directed(form) if it.low <= 1 and it.high - it.low >= WIDE_SCALE]


def scales_run_both_ways(form: Form) -> bool:
    """Then no one can be near 0 on all of them: it would be the best of some and the worst of others."""
    ends = [it.best for it in _wide_scales(form)]
    return min(ends.count("low"), ends.count("high")) >= 3


@lru_cache(maxsize=256)
def _entered_bands(form: Form, coding: str, spans: tuple[tuple[str, float, float], ...]) -> list[AnswerBand]:
    """From spans in the standard coding."""
    entered = []
    for name, lowest, highest in spans:
        low, high = sorted(map(form.instrument.coding_of(name, coding).entered, (lowest, highest)))
        entered.append((name, low, high))
    return _bands(entered)


@lru_cache(maxsize=256)
def _gaps_in(form: Form, kind: Literal["gaps", "doubts"]) -> list[tuple[Gap, list[tuple[str, list[AnswerBand]]]]]:
    """Those that the form's inputs can show, each with a label and bands for the kinds of answer that it counts."""
    given = {entry.name for entry in form.inputs}

    def tally(answered: Answered) -> tuple[str, list[AnswerBand]]:
        names = tuple(name for name in answered.items if name in given)
        bands = [AnswerBand(names, low, high) for low, high in answered.spans]
        subject = " or ".join(names) if len(names) <= 2 else f"one of {names[0]} to {names[-1]}"
        return f"Has {subject} at {_spans(bands)}", bands

    return [
        (gap, [tally(it) for it in (gap.never, gap.though, gap.also) if it])
        for gap in getattr(form.instrument, kind)
        if given.issuperset(gap.never.items) and given.intersection(gap.though.items)
    ]


def _has(bands: Sequence[AnswerBand]) -> str:
    return f"Has an answer of {_spans(bands)}"


def _spans(bands: Sequence[AnswerBand]) -> str:
    return " or ".join(f"{low:g}" if low == high else f"{low:g} to {high:g}" for _, low, high in bands)


@lru_cache(maxsize=256)
def _only_in(form: Form, coding: str) -> list[AnswerBand]:
    spans = []
    for item in form.recoded:
        low, high = form.instrument.span(item, coding)
        lows, highs = zip(*(form.instrument.span(item, it) for it in form.codings if it != coding), strict=True)
        step = 1 if item.whole else 1e-9
        spans += [(item.name, low, min(lows) - step), (item.name, max(highs) + step, high)]
    return _bands(spans)


def _bands(spans: Iterable[tuple[str, float, float]]) -> list[AnswerBand]:
    """Inputs with the same span share a band, and an empty span has none."""
    names: dict[tuple[float, float], list[str]] = {}
    for name, low, high in spans:
        names.setdefault((low, high), []).append(name)
    return [AnswerBand(tuple(among), low, high) for (low, high), among in names.items() if low <= high]


def is_evidence(count: int, rows: int, share: float = SMALLEST_SHARE) -> bool:
    return count >= max(FEWEST_ROWS, share * rows)


def check_sex_codes(typed: np.ndarray, sexes: np.ndarray, called: str) -> None:
    """For undeclared codes. `typed` has each cell as a number, and `sexes` is infinite where it was not understood."""
    unread = typed[np.isinf(sexes) & np.isfinite(typed)]
    if called in ("female", "male"):
        # Coded 1 and 2, the column's name no longer says what 1 means.
        unread = unread[unread == 2]
        unclear = is_evidence(len(unread), len(typed)) and not (typed == 0).any()
    else:
        unclear = len(unread) > 0 and not np.isfinite(sexes).any()
    if unclear:
        raise DataError(
            f"Sex is given as numbers, such as {unread[0]:g}, and sources code it in different ways. "
            "Say what they mean, such as ",
            Setting("sex", {"1": "male", "2": "female"}),
            ".",
        )
