"""Which of a table's columns holds each input. Where the headers leave a doubt, the table is refused."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from utilmap.errors import DataError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.messages import Setting, either
from utilmap.rows.bystanders import Bystanders, bystanders_among
from utilmap.rows.column_sets import exact_columns
from utilmap.rows.headers import Match, spelling, vocabulary
from utilmap.rows.options import ReadOptions
from utilmap.rows.refusals import absence, nearest, refuse_unread, rivalry
from utilmap.rows.search import Column, Found, HeaderSearch, candidates_of, contenders_of, order_of, searches_of
from utilmap.tables.names import plain


@dataclass(frozen=True)
class Layout:
    form: Form
    # The form's inputs, or with the instrument's profile in place of its items.
    inputs: list[Input]
    columns: dict[str, Column]
    # Items that the table does not have, and that the scoring rule can do without.
    absent: tuple[str, ...] = ()
    # The first header of each other set of columns, which was not read.
    passed_over: tuple[str, ...] = ()
    # Of `prefer` and `order`, those that were given and chose nothing.
    idle: tuple[str, ...] = ()
    # The headers of the columns, where there are any.
    headers: tuple[str, ...] = ()
    bystanders: Bystanders = field(default_factory=Bystanders)

    @property
    def names(self) -> set[str]:
        """All that an option may call an input or its column by, without case or punctuation."""
        return set(map(plain, [*self.headers, *(entry.name for entry in self.inputs)]))


def match_layout(forms: Mapping[str, Form], headers: Sequence[object], options: ReadOptions) -> Layout:
    """By header. Of items, a profile and scores, the first that the table has in full."""
    matching = ReadOptions(
        options.columns, (), options.coding, (), options.order, options.inputs, options.prefer, options.confirm
    )
    return _matched(tuple(forms.values()), tuple(map(str, headers)), matching)


@lru_cache(maxsize=64)
def _matched(forms: tuple[Form, ...], headers: tuple[str, ...], options: ReadOptions) -> Layout:
    if layout := _of_own_names(forms[0], headers, options):
        return layout
    searches = searches_of(forms, headers, options)
    contenders = contenders_of(searches)
    if len(contenders) > 1:
        raise rivalry(contenders)
    found = contenders[0] if contenders else nearest(searches)
    search, chosen = found
    if not found.can_be_scored:
        raise DataError(*absence(found, found.absent, searches))
    matches = {it.name: search.outside_sets(it.name, chosen) for it in search.inputs if it not in search.members}
    matches = {name: it for name, it in (matches | chosen.matches).items() if it and name not in search.named}
    given = matches.keys() | search.named.keys()
    if lacking := [it for it in search.inputs if search.needs(it) and it.name not in given and it not in found.absent]:
        raise DataError(*absence(found, lacking, searches))
    columns = _one_each(search, matches)
    used = {it.position for it in columns.values()}
    unused = {at: header for at, header in enumerate(headers) if at not in used and at not in search.in_sets}
    if "columns" not in options.confirm:
        refuse_unread(found, columns, unused)
    others = [it for it in search.sets if it.is_run or it.is_visit or not it.affix]
    return Layout(
        search.form,
        search.inputs,
        columns,
        absent=tuple(it.name for it in found.absent),
        passed_over=tuple(headers[it.all[0].position] for it in others if used.isdisjoint(it.positions)),
        idle=_idle(found, columns),
        headers=tuple(headers[at] for at in used),
        bystanders=bystanders_among(search.form, unused),
    )


def _of_own_names(form: Form, headers: tuple[str, ...], options: ReadOptions) -> Layout | None:
    """Headers that are the inputs' names and nothing else, as a mapping's check cases have, need no search."""
    chooses = options.columns or options.prefer or options.order or options.inputs not in (None, form.kind)
    if chooses or headers != tuple(entry.name for entry in form.inputs):
        return None
    return Layout(form, form.inputs, {it: Column(at, plain(it)) for at, it in enumerate(headers)}, headers=headers)


def _idle(found: Found, columns: Mapping[str, Column]) -> tuple[str, ...]:
    options, headers = found.search.options, found.search.headers
    idle = []
    if options.prefer and not any(_contains(headers[it.position], options.prefer) for it in columns.values()):
        idle.append("prefer")
    numbered = found.search.form.instrument.orders and any(it.generic for it in found.columns.all)
    return (*idle, "order") if options.order and not numbered else tuple(idle)


def _contains(header: str, text: str) -> bool:
    wanted = spelling(text).text
    return bool(wanted and re.search(rf"{re.escape(wanted)}(?!(?<=\d)\d)", spelling(header).text))


def _one_each(search: HeaderSearch, matches: Mapping[str, list[Match]]) -> dict[str, Column]:
    headers, prefer = search.headers, search.options.prefer
    columns, owners = dict(search.named), {it.position: name for name, it in search.named.items()}
    if len(owners) < len(columns):
        twice = next(name for name, it in columns.items() if owners[it.position] != name)
        raise _shared_column(headers[columns[twice].position], twice, owners[columns[twice].position])
    for name, found in matches.items():
        # pandas and R rename a second column `mo` to `mo.1`.
        repeats = {f"{headers[it.position]}.1": it.core for it in found}
        rivals = {it.position: it.core for it in found}
        rivals |= {at: repeats[it] for at, it in enumerate(headers) if it in repeats and at not in search.in_sets}
        positions = [at for at in rivals if prefer and _contains(headers[at], prefer)] or list(rivals)
        listed = [repr(headers[at]) for at in positions]
        if len(positions) > 1:
            choices = either([Setting("columns", {name: "HEADER"}), Setting("prefer", "TEXT")])
            advice = ["Choose one with ", *choices, "."] if len(set(listed)) > 1 else ["Rename or remove one."]
            raise DataError(f"The columns {' and '.join(listed)} each match the input {name}. ", *advice)
        if owners.setdefault(positions[0], name) != name:
            raise _shared_column(headers[positions[0]], owners[positions[0]], name)
        columns[name] = Column(positions[0], rivals[positions[0]])
    return {entry.name: columns[entry.name] for entry in search.inputs if entry.name in columns}


def _shared_column(header: str, one: str, other: str) -> DataError:
    advice = Setting("columns", {other: "HEADER"})
    return DataError(f"The column {header!r} matches both {one} and {other}. Give each its own with ", advice, ".")


def inputs_called(header: str, inputs: Sequence[Input], instrument: Instrument, options: ReadOptions) -> list[str]:
    """The names of the inputs that a column with this header would match."""
    order = order_of(instrument, options.order, "The headers") if instrument.orders and options.order else []
    matches = vocabulary(inputs, instrument, order, bool(options.coding)).matches([header])
    return list(exact_columns(it for it in matches if not it.foreign))


def positional_layout(forms: Mapping[str, Form], width: int, options: ReadOptions) -> Layout:
    """For a range with no headers, whose columns are in entry order."""
    candidates = candidates_of(tuple(forms.values()), options)
    shortened = [(form, [entry for entry in inputs if not entry.optional]) for form, inputs in candidates]
    for form, inputs in candidates + shortened:
        if len(inputs) == width:
            names = [entry.name for entry in inputs]
            idle = [name for name in ("prefer", "columns", "order") if getattr(options, name)]
            if form.kind == "items" and form.instrument.orders:
                order = order_of(form.instrument, options.order, "A range with no headers")
                names[: len(order)] = order
                idle.remove("order")
            return Layout(form, inputs, {name: Column(at, name) for at, name in enumerate(names)}, idle=tuple(idle))
    choices = "; or ".join(f"{len(inputs)}: {', '.join(it.name for it in inputs)}" for _, inputs in candidates)
    raise DataError(f"The range has {width} column(s) and no headers. It needs {choices}.")
