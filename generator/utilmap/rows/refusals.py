"""Why a table's headers cannot be taken as they are, and what would settle it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.messages import Part, Setting, either
from utilmap.rows.bystanders import unread_column
from utilmap.rows.column_sets import ColumnSet, choosing_texts, exact_columns
from utilmap.rows.headers import Match, spelling
from utilmap.rows.options import ReadOptions
from utilmap.rows.search import Column, Found, HeaderSearch, item_forms, order_of, visits_in
from utilmap.tables.cells import shown
from utilmap.tables.names import near_misses, plain

SETS_SHOWN = 6


def refuse_unread(found: Found, columns: Mapping[str, Column], unused: Mapping[int, str]) -> None:
    """Headers that belong to the instrument, and were not used."""
    search, instrument = found.search, found.search.form.instrument
    overrule: list[Part] = [" If it is something else, give ", Setting("confirm", "columns"), "."]
    for entry in found.absent:
        if (header := _stand_in(found, entry, columns, unused)) is not None:
            advice = Setting("columns", {entry.name: header})
            raise DataError(f"No column was found for {entry.name}. If it is {header!r}, give ", advice, ".", *overrule)
    if search.form.kind != "items":
        return
    if beyond := _numbered_beyond(found, list(unused.values())):
        raise DataError(
            f"The headers go on to {beyond[-1]!r}, and {instrument.title} has no such item. In another form of a "
            "questionnaire the same numbers are other questions. Name each item's column with ",
            Setting("columns"),
            ".",
            *overrule,
        )
    for rule in instrument.unread:
        if unread := [it for it in unused.values() if any(fnmatchcase(plain(it), text) for text in rule.patterns)]:
            raise unread_column(unread[0], rule.message)


def refuse_other_caption(instrument: Instrument, captions: Sequence[str], headers: Sequence[str]) -> None:
    """Plain headers under a title such as "EQ-5D-3L" are that version's, unless something names this one too."""

    def names(text: str, mark: str) -> bool:
        # By itself, 3L may be a third line of treatment.
        in_full = [mark if mark.startswith(it) else it + mark for it in instrument.header_prefixes]
        spelled = spelling(text)
        return any(found.end() in spelled.bounds for it in in_full for found in re.finditer(it, spelled.text))

    others = {it: what for it in captions for mark, what in instrument.other_versions.items() if names(it, mark)}
    if not others:
        return
    if not names_version(instrument, [*captions, *headers]):
        caption, what = next(iter(others.items()))
        raise DataError(
            f"The table is marked {shown(caption)!r}, and {what} needs its own mapping. If these columns are "
            f"{instrument.title}, give ",
            Setting("confirm", "version"),
            ".",
        )


def names_version(instrument: Instrument, texts: Sequence[str]) -> bool:
    """Whether any of these headers or titles names this very version."""
    beside = [plain(it) for it in texts]
    for mark in instrument.other_versions:
        beside = [it.replace(mark, " ") for it in beside]
    return any(mark in text for mark in [plain(instrument.id), *instrument.version_marks] for text in beside)


def _stand_in(found: Found, entry: Input, columns: Mapping[str, Column], unused: Mapping[int, str]) -> str | None:
    """An unused column that may hold an absent item: one with much the same name, or one in its place."""
    for match in found.search.matches:
        if match.name.input == entry.name and match.position in unused and not match.core.isdigit():
            return unused[match.position]
    names = found.search.member_names
    place = names.index(entry.name)
    neighbours = [columns[it].position for it in names[max(place - 1, 0) : place + 2] if it in columns]
    if len(neighbours) == 2 and neighbours[1] - neighbours[0] == 2:
        return unused.get(neighbours[0] + 1)
    # At either end of the run there is one neighbour, and only a header that begins like it counts.
    for at in neighbours if len(neighbours) == 1 else []:
        beginning = re.sub(r"\d+\D*$", "", found.search.headers[at].lower())
        for header in (unused.get(at - 1, ""), unused.get(at + 1, "")):
            if beginning and header.lower().startswith(beginning) and re.search(r"\d", header[len(beginning) :]):
                return header
    return None


def _numbered_beyond(found: Found, unused: Sequence[str]) -> list[str]:
    """Headers that carry on the items' numbering, in order."""
    instrument = found.search.form.instrument
    count = sum(not item.optional for item in instrument.items)
    for match in found.columns.all:
        if (core := re.fullmatch(rf"([a-z]*)0*{count}", match.core)) and not match.name.numbering:
            before, _, after = spelling(found.search.headers[match.position]).text.rpartition(match.core)
            pattern = re.compile(rf"{re.escape(before + core[1])}(\d{{1,3}}){re.escape(after)}")
            numbers = {int(it[1]): header for header in unused if (it := pattern.fullmatch(spelling(header).text))}
            if count + 1 in numbers:
                return [numbers[it] for it in sorted(numbers) if it > (instrument.most_numbered or count + 1)]
    return []


def rivalry(contenders: Sequence[Found]) -> DataError:
    search, sets = contenders[0].search, [it.columns for it in contenders]
    firsts = [search.headers[it.all[0].position] for it in sets]
    listed = " and ".join(map(repr, firsts[:SETS_SHOWN]))
    more = f" and {len(sets) - SETS_SHOWN} more" if len(sets) > SETS_SHOWN else ""
    texts = choosing_texts(sets, search.headers)
    subject = search.form.instrument.title if search.form.instrument.id else "the inputs"
    prefer = search.options.prefer
    unsettled: list[Part] = [Setting("prefer", prefer), " picks out no one set. "] if prefer else []
    return DataError(
        *unsettled,
        f"{len(sets)} sets of columns could each be {subject}: those that begin with {listed}{more}. Take one with ",
        *either(Setting("prefer", text) for text in texts[:SETS_SHOWN]),
        ", or, if they are visits, all of them with ",
        Setting("wide", True),
        ".",
    )


def nearest(searches: Sequence[HeaderSearch]) -> Found:
    """Where no set will do: the plain names, of the way to give the inputs that has most of them."""
    attempts = []
    for search in searches:
        own = (it for it in search.matches if it.name.input in search.member_names and not it.foreign)
        attempts.append(Found(search, ColumnSet("", "", exact_columns(own))))
    return min(attempts, key=lambda it: len(it.absent) / max(len(it.search.needed), 1))


def absence(found: Found, absent: Sequence[Input], searches: Sequence[HeaderSearch]) -> list[Part]:
    search, first = found.search, absent[0]
    instrument, headers, options = search.form.instrument, search.headers, search.options

    def is_found_with(**changes: str) -> list[Match]:
        trial = replace(search, options=replace(options, **changes))  # type: ignore[arg-type]
        return next((it.matches[first.name] for it in trial.likely_sets() if first.name in it.matches), [])

    if first in search.members:
        if first.aliases_needing_coding and (unsure := is_found_with(coding=instrument.default_coding)):
            codings = "; ".join(f"{name}: {coding.description}" for name, coding in instrument.codings.items())
            either_way = f"The column {headers[unsure[0].position]!r} may hold {first.name} in either of its codings."
            return [f"{either_way} Say which with ", Setting("coding"), f" ({codings})."]
        if instrument.orders and not options.order and is_found_with(order=next(iter(instrument.orders))):
            order_of(instrument, None, "The headers q1, q2, ...")
    listed = ", ".join(f"{it.name} ({it.label})" if it.label and len(absent) < 4 else it.name for it in absent)
    parts: list[Part] = [f"No column was found for {listed}."]
    if len(absent) == len(search.needed) and first in search.members and (hint := _other_columns(searches)):
        return parts + hint
    others = [it.inputs for it in searches if first not in it.inputs and len(it.inputs) < 16]
    instead = "".join(f" Or give {', '.join(entry.name for entry in inputs)} instead." for inputs in others)
    if first in search.members and first.name not in search.form.required and len(absent) < len(search.needed) / 2:
        instead += " For an item that was never asked, add an empty column."
    like = next(iter(found.columns.all), None)
    expected = headers[like.position] if like and first in search.members else ""
    near = near_misses(found.columns.before + first.name + found.columns.after, headers)
    if expected and found.columns.affix:
        near = f" The others are named like {expected!r}.{near}"
    return [*parts, f"{near} Name one with ", Setting("columns", {first.name: "HEADER"}), f".{instead}"]


def _other_columns(searches: Sequence[HeaderSearch]) -> list[Part]:
    """What the table has in place of the questionnaire, if that can be told."""
    headers, own = searches[0].headers, searches[0].form.instrument
    for each in (it for search in searches for it in search.sets if it.is_run):
        if not each.foreign:
            parts: list[Part] = [f" If {headers[each.all[0].position]!r} and those like it are {own.title}, give "]
            return [*parts, Setting("prefer", each.affix), "."]
        return [
            f" {headers[each.all[0].position]!r} and those like it are {each.foreign}, which needs its own mapping."
        ]
    present = [id_ for id_ in built_in.paths("instruments") if id_ != own.id and _is_named_in(id_, headers)]
    return [f" The table seems to hold {' or '.join(present)}, which needs its own mapping."] if present else []


def _is_named_in(id_: str, headers: tuple[str, ...]) -> bool:
    sets = visits_in(item_forms(id_), headers, ReadOptions())
    return any(not it.absent and all(match.prefixed for match in it.columns.all) for it in sets)
