"""The search of a table's headers for each way to give a mapping its inputs, and what the options leave of it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from utilmap.algebra.scalars import Scalars
from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap.instruments.form import Form, forms_for
from utilmap.instruments.inputs import SEX_HEADERS, Input
from utilmap.instruments.instrument import Instrument
from utilmap.messages import Setting, either
from utilmap.rows.column_sets import FEWEST_COLUMNS, ColumnSet, column_sets, exact_columns, preferred
from utilmap.rows.headers import QUESTIONS, Match, Vocabulary, is_visit, vocabulary
from utilmap.rows.options import ReadOptions
from utilmap.tables.names import find_header, plain

# With more of the items absent, it is another form of the questionnaire, and not one with a question left out.
MOST_ABSENT = 0.2


class Column(NamedTuple):
    position: int
    # What the column is taken to be called: it settles whether 0 and 1 are sexes.
    name: str


class Found(NamedTuple):
    """A set of columns, and the inputs that it would be read as."""

    search: "HeaderSearch"
    columns: ColumnSet

    @property
    def absent(self) -> list[Input]:
        given = self.columns.matches.keys() | self.search.named.keys()
        return [entry for entry in self.search.needed if entry.name not in given]

    @property
    def can_be_scored(self) -> bool:
        """Whether a row could be, with the absent inputs left blank."""
        search, form, absent = self.search, self.search.form, {entry.name for entry in self.absent}
        if not absent:
            return True
        # A question that was not recognised is more likely reworded than left out.
        if any(it.name.numbering == QUESTIONS for it in self.columns.all):
            return False
        if search.by_profile or absent & form.required or len(absent) > MOST_ABSENT * len(search.needed):
            return False
        answers = {it.name: np.float64(np.nan if it.name in absent else it.low) for it in form.inputs}
        with np.errstate(all="ignore"):
            variables = form.variables(Scalars(), answers)
        return all(np.isfinite(variables[name]) for name in form.required)


@dataclass(frozen=True, eq=False)
class HeaderSearch:
    """For one way to give a mapping its inputs: items, a profile or scores."""

    form: Form
    inputs: list[Input]
    headers: tuple[str, ...]
    options: ReadOptions

    @cached_property
    def named(self) -> dict[str, Column]:
        return {
            input_name: Column(find_header(header, self.headers), plain(name))
            for name, header in self.options.columns
            if (input_name := _named_input(name, self.inputs))
        }

    @cached_property
    def matches(self) -> list[Match]:
        """A column that the user named, or that has one input's very name, is no other input's."""
        # As in a fit on plain columns: there is nothing left to look for.
        if not self.form.instrument.id and len(self.named) == len(self.inputs):
            return []
        found = _vocabulary(self.form, self.by_profile, self.options.order, bool(self.options.coding)).matches(
            self.headers
        )
        owners = {it.position: name for name, it in self.named.items()}
        own_names = {it.position for it in found if it.core == plain(it.name.input) and it.exact and not it.prefixed}
        found = [it for it in found if it.exact or it.name.numbering or it.position not in own_names]
        return [it for it in found if owners.get(it.position, it.name.input) == it.name.input]

    @property
    def by_profile(self) -> bool:
        return self.inputs is not self.form.inputs

    @cached_property
    def members(self) -> list[Input]:
        """The inputs that come as a set, at each visit. The others, such as age, may be given once."""
        if self.form.instrument.id:
            return self.inputs[:1] if self.by_profile else self.form.questions
        exact = {it.position for it in self.matches if it.exact}
        # Beside a plain x, x1 and x2 are more often its items than its visits.
        repeated = {
            it.name.input
            for it in self.matches
            if it.position not in exact and it.whole_words and not it.after.isdigit() and is_visit(it.before + it.after)
        }
        return [it for it in self.inputs if it.name in repeated and it.kind not in ("age", "sex")]

    @cached_property
    def member_names(self) -> list[str]:
        return [entry.name for entry in self.members]

    def needs(self, entry: Input) -> bool:
        return not entry.optional and (entry.name in self.form.used or entry is self.form.instrument.profile)

    @cached_property
    def needed(self) -> list[Input]:
        return list(filter(self.needs, self.members))

    @cached_property
    def sets(self) -> list[ColumnSet]:
        members, needed = {it.name for it in self.members}, [it.name for it in self.needed]
        matches = [it for it in self.matches if it.name.input in members]
        if not members.issuperset(it.name for it in self.form.instrument.items if not it.optional):
            # oks_6 is an item where the other items stand beside it, and otherwise the total at six months.
            items = _item_columns(self.form, self.headers)
            matches = [it for it in matches if it.exact or items.get(it.position, it.name.input) == it.name.input]
        return column_sets(matches, needed, self.named)

    @cached_property
    def in_sets(self) -> set[int]:
        """The positions of columns that are the questionnaire's, at some visit."""
        return {at for each in self.sets if each.is_run for at in each.positions}

    def likely_sets(self) -> list[ColumnSet]:
        """Those that can be taken without being asked for."""
        sets = [it for it in self.sets if it.is_run or it.is_visit or all(match.exact for match in it.all)]
        sets = [it for it in sets if not it.foreign and not it.is_change]
        certainty = max([1, *(it.certainty for it in sets if it.covers([n.name for n in self.needed]) == 1)])
        # Beside headers that name the questionnaire, x_q1 is another's. Beside a bare q1, it may be a second visit.
        if not any(match.prefixed for it in sets for match in it.all):
            certainty = 1
        return [it for it in sets if it.certainty >= certainty]

    def outside_sets(self, name: str, chosen: ColumnSet) -> list[Match]:
        """For an input such as age: the column that shares the set's prefix and suffix, or else the plain one."""
        own = [it for it in self.matches if it.name.input == name]
        shared = [it for it in own if (it.before, it.after) == (chosen.before, chosen.after) and chosen.affix]
        return shared or exact_columns(own).get(name, [])


@lru_cache(maxsize=512)
def _vocabulary(form: Form, by_profile: bool, order: str | None, coding_declared: bool) -> Vocabulary:
    instrument = form.instrument
    numbered = order_of(instrument, order, "The headers") if instrument.orders and order else []
    return vocabulary(_with_profile(form) if by_profile else form.inputs, instrument, numbered, coding_declared)


@lru_cache(maxsize=128)
def _item_vocabulary(form: Form) -> Vocabulary:
    return vocabulary(form.instrument.items, form.instrument, coding_declared=True)


def _item_columns(form: Form, headers: Sequence[str]) -> dict[int, str]:
    needed = [it.name for it in form.instrument.items if not it.optional]
    sets = column_sets(_item_vocabulary(form).matches(headers), needed) if len(needed) >= FEWEST_COLUMNS else []
    return {match.position: match.name.input for each in sets for match in each.all}


def _with_profile(form: Form) -> list[Input]:
    assert form.instrument.profile
    return [form.instrument.profile, *(it for it in form.inputs if it not in form.questions)]


def candidates_of(forms: Sequence[Form], options: ReadOptions) -> list[tuple[Form, list[Input]]]:
    kinds = [form.kind for form in forms]
    if options.inputs is not None and options.inputs not in kinds:
        raise DataError(f"The inputs can be {' or '.join(kinds)}, not {options.inputs}.")
    candidates = []
    for form in forms:
        if options.inputs in (None, form.kind):
            candidates.append((form, form.inputs))
            if form.kind == "items" and form.instrument.profile:
                candidates.append((form, _with_profile(form)))
    return candidates


def searches_of(forms: Sequence[Form], headers: tuple[str, ...], options: ReadOptions) -> list[HeaderSearch]:
    candidates, given = candidates_of(forms, options), [name for name, _ in options.columns]
    suited = [it for it in candidates if all(_named_input(name, it[1]) for name in given)]
    if not suited:
        inputs = [entry for _, inputs in candidates for entry in inputs]
        unknown = ", ".join(name for name in given if not _named_input(name, inputs)) or "items with scores"
        names = ", ".join(dict.fromkeys(entry.name for entry in inputs))
        raise DataError(Setting("columns"), f" names {unknown}, but the inputs are {names}.")
    return [HeaderSearch(form, inputs, headers, options) for form, inputs in suited]


def contenders_of(searches: Sequence[HeaderSearch]) -> list[Found]:
    """The sets that the options leave, of the first way to give the inputs that the table has in full."""
    options, headers = searches[0].options, searches[0].headers
    found = [Found(search, each) for search in searches for each in search.likely_sets()]
    if options.prefer:
        possible = [Found(search, each) for search in searches for each in search.sets if not each.foreign]
        for among in (found, possible):
            if picked := preferred([it.columns for it in among], options.prefer, headers):
                found = [it for it in among if it.columns in picked]
                break
    # To name one column of a set is to choose the set.
    found = [it for it in found if _holds_named_column(it)] or found
    for search in searches:
        if all(entry.name in search.named for entry in search.needed):
            plain_names = exact_columns(it for it in search.matches if it.name.input in search.member_names)
            own = [it for it in found if it.search is search and _holds_named_column(it)]
            return own[:1] or [Found(search, ColumnSet("", "", plain_names))]
    if not found:
        return []
    first = min(found, key=lambda it: (bool(it.absent), not it.can_be_scored))
    own = [it for it in found if it.search is first.search]
    affixes = {it.columns.affix for it in own}
    others = [it for it in found if it.columns.is_visit and it.columns.affix not in affixes and not it.absent]
    marked = {it.columns.affix for it in own if it.columns.marked and not it.absent}
    return [it for it in own + others if it.columns.marked or it.columns.affix not in marked]


def _holds_named_column(found: Found) -> bool:
    positions = {it.position for it in found.search.named.values()}
    return any(it.position in positions for it in found.columns.all)


def visits_in(forms: Mapping[str, Form], headers: Sequence[object], options: ReadOptions) -> list[Found]:
    """Each set of columns that could be the questionnaire."""
    return contenders_of(searches_of(tuple(forms.values()), tuple(map(str, headers)), options))


@lru_cache(maxsize=128)
def item_forms(id_: str) -> dict[str, Form]:
    """For all of a built-in instrument's items."""
    instrument = built_in.instrument(id_)
    return {"items": forms_for([it.name for it in instrument.items if not it.optional], instrument)["items"]}


def could_be_input(forms: Mapping[str, Form], options: ReadOptions, header: str) -> bool:
    """Whether a column of this name is the questionnaire's or a covariate, or is a sign that something is amiss."""
    form = next(iter(forms.values()))
    if plain(header) in (plain(it) for _, it in options.columns):
        return True
    if any(fnmatchcase(plain(header), text) for rule in form.instrument.unread for text in rule.patterns):
        return True
    # An item past the last, such as whodas13, is found as the first would be.
    matches = _whole_vocabulary(form, options.order).matches([header, re.sub(r"(?<!\d)\d\d?$", "1", header)])
    return any(
        it.exact
        or (it.position == 0 and it.whole_words and (it.prefixed or not it.generic or is_visit(it.before + it.after)))
        for it in matches
        if not it.foreign
    )


@lru_cache(maxsize=128)
def _whole_vocabulary(form: Form, order: str | None) -> Vocabulary:
    instrument = form.instrument
    inputs = [*instrument.items, *(it.as_input() for it in instrument.scores), instrument.profile, *form.inputs]
    numbered = instrument.orders.get(order or "") or next(iter(instrument.orders.values()), [])
    return vocabulary([it for it in inputs if it], instrument, numbered, coding_declared=True)


def order_of(instrument: Instrument, order: str | None, subject: str) -> list[str]:
    if order not in instrument.orders:
        orders = "; ".join(f"{name} is {', '.join(items)}" for name, items in instrument.orders.items())
        raise DataError(
            f"{subject} could follow either numbering of {instrument.title} ({orders}). Say which: ",
            *either(Setting("order", name) for name in instrument.orders),
            ".",
        )
    return instrument.orders[order]


def _named_input(name: str, inputs: Sequence[Input]) -> str | None:
    for entry in inputs:
        if plain(name) == plain(entry.name) or (entry.kind == "sex" and plain(name) in SEX_HEADERS):
            return entry.name
    return None
