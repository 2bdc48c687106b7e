"""The sets of columns that could each be the questionnaire: those whose headers share a prefix and suffix."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from utilmap.instruments import built_in
from utilmap.rows.headers import Match, is_visit, spelling
from utilmap.tables.names import plain

# With fewer of the columns that are needed, headers that share some text are a coincidence.
SMALLEST_SHARE = 0.6
FEWEST_COLUMNS = 3
_FILLERS = re.compile("items?|questions?|q")
_CHANGE = re.compile(r"(^|(?<=\d))(change|p?chg|cfb|delta|diff(erence)?(?![a-z]))")


@dataclass(frozen=True)
class ColumnSet:
    # The text that its headers share; none for the plain names.
    before: str
    after: str
    # By input. More than one match is for the user to settle.
    matches: dict[str, list[Match]]

    @cached_property
    def all(self) -> list[Match]:
        return sorted((it for matches in self.matches.values() for it in matches), key=lambda it: it.position)

    @cached_property
    def positions(self) -> set[int]:
        return {it.position for it in self.all}

    @property
    def affix(self) -> str:
        return self.before + self.after

    @property
    def is_run(self) -> bool:
        """Whether it has too many columns to be a coincidence."""
        return len(self.matches) >= FEWEST_COLUMNS

    @property
    def is_visit(self) -> bool:
        return is_visit(_FILLERS.sub("", self.affix))

    @property
    def is_change(self) -> bool:
        """Whether it holds differences between visits, which are no one's answers."""
        return bool(_CHANGE.search(self.before) or _CHANGE.search(self.after))

    @property
    def marked(self) -> bool:
        return bool(self.all) and all(it.marked for it in self.all)

    @property
    def foreign(self) -> str:
        """The other questionnaire that its headers name, if they do."""
        if self.all and all(it.foreign for it in self.all):
            return self.all[0].foreign
        if self.affix and self._is_anyones:
            ids = built_in.paths("instruments")
            return next((it for it in ids if _stem(it) in self.affix), "")
        return ""

    @property
    def _is_anyones(self) -> bool:
        """Whether its headers, such as x_q1, have only numbers for names, and do not name the questionnaire."""
        return all(it.generic for it in self.all) and not all(it.prefixed for it in self.all)

    @property
    def certainty(self) -> int:
        """2 if its headers show it to be this questionnaire; 1 if they could be any, as in x_q1; 0 if they are only
        numbers behind unknown text, as in ghq1."""
        if not self._is_anyones or self.is_visit or not _FILLERS.sub("", self.affix):
            return 2
        return int(all(it.whole_words and it.core[0].isalpha() for it in self.all))

    def covers(self, needed: Collection[str], named: Collection[str] = ()) -> float:
        return sum(name in self.matches or name in named for name in needed) / len(needed) if needed else 1

    def without(self, taken: Collection[int]) -> "ColumnSet":
        kept = {name: [it for it in matches if it.position not in taken] for name, matches in self.matches.items()}
        return replace(self, matches={name: matches for name, matches in kept.items() if matches})

    def without_repeats(self, taken: Collection[int]) -> "ColumnSet":
        """Where an input has several columns, less those that are another set's."""
        return replace(self, matches=self.matches | self.without(taken).matches)


def _stem(id_: str) -> str:
    first = id_.partition("-")[0]
    return first if len(first) > 2 else plain(id_)


def column_sets(matches: Sequence[Match], needed: Collection[str], named: Collection[str] = ()) -> list[ColumnSet]:
    """Those that hold most of the needed inputs, in the table's order. No column is in two."""
    taken: set[int] = set()
    found: list[ColumnSet] = []

    def rank(each: ColumnSet) -> tuple[float, bool, int, int]:
        # With five visits, v1_mo, v2_sc and so on look like one set of numbered items.
        return -each.covers(needed), any(it.less_number for it in each.all), len(each.affix), -len(each.all)

    for each in sorted(_grouped(matches), key=rank):
        each = each.without(taken)
        is_new = all(each.positions != other.positions for other in found)
        if each.all and is_new and each.covers(needed, named) >= SMALLEST_SHARE:
            found.append(each)
            if each.is_run or not each.affix:
                taken |= {matches[0].position for matches in each.matches.values() if len(matches) == 1}
    # mo_b spells mob, and so is also a second mobility among the plain names.
    found = [each.without_repeats(taken) for each in found]
    return sorted(found, key=lambda it: it.all[0].position)


def exact_columns(matches: Iterable[Match]) -> dict[str, list[Match]]:
    return _by_input(it for it in matches if it.exact and not it.name.numbering)


def _grouped(matches: Sequence[Match]) -> list[ColumnSet]:
    # The free text of a pattern tells columns apart only where one input has several.
    exact = Counter(
        name for name, _ in {(it.name.input, it.position) for it in matches if it.exact and not it.name.loose}
    )
    repeated = 2 * sum(count > 1 for count in exact.values()) > len(exact)
    groups: dict[tuple[str, str, bool], list[Match]] = {}
    for match in matches:
        before = "" if match.by_pattern and not repeated else match.before
        groups.setdefault((before, match.after, match.marked or bool(match.foreign)), []).append(match)
    sets = []
    for (before, after, _), group in groups.items():
        numbered = {it.name.input for it in group if it.name.numbering}
        for numbering in dict.fromkeys(it.name.numbering for it in group):
            # A numbering stands in for the items' own names, but optional inputs, such as aids, keep theirs.
            chosen = [
                it
                for it in group
                if it.name.numbering == numbering or (it.by_pattern and it.name.input not in numbered)
            ]
            sets.append(ColumnSet(before, after, _by_input(chosen)))
    return sets


def _by_input(matches: Iterable[Match]) -> dict[str, list[Match]]:
    found: dict[str, dict[int, Match]] = {}
    for match in sorted(matches, key=lambda it: it.name.loose):
        known = found.setdefault(match.name.input, {})
        if all(it.name.loose == match.name.loose for it in known.values()):
            known.setdefault(match.position, match)
    return {name: list(known.values()) for name, known in found.items()}


def preferred(sets: Sequence[ColumnSet], text: str, headers: Sequence[str]) -> list[ColumnSet]:
    """Those that the text picks out, by the closest way in which it picks out any. Month 1 is not month 12."""
    wanted = spelling(text).text
    whole_number = re.compile(rf"(?<!\d){re.escape(wanted)}(?!\d)")
    ways = [
        lambda it: any(headers[match.position].strip() == text.strip() for match in it.all),
        lambda it: wanted in (it.affix, it.before, it.after),
        lambda it: bool(whole_number.search(it.affix)),
        lambda it: all(whole_number.search(spelling(headers[match.position]).text) for match in it.all),
        lambda it: any(spelling(headers[match.position]).text == wanted for match in it.all),
    ]
    return next((found for way in ways if wanted and (found := list(filter(way, sets)))), [])


def visit_labels(sets: Sequence[ColumnSet], headers: Sequence[str]) -> list[str]:
    """What tells each set from the others, as its headers have it; empty for the plain names."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text)

    shared = set.intersection(*(set(words(headers[it.all[0].position].lower())) for it in sets))
    labels = [words(each.all[0].written) for each in sets]
    # The "month" of "month 1" and "month 6" stays.
    return [" ".join(it for it in label if it.lower() not in shared or is_visit(it.lower())) for label in labels]


def choosing_texts(sets: Sequence[ColumnSet], headers: Sequence[str]) -> list[str]:
    """For each set, a text that `preferred` takes to mean it alone."""
    return [
        label if label and preferred(sets, label, headers) == [each] else headers[each.all[0].position]
        for each, label in zip(sets, visit_labels(sets, headers), strict=True)
    ]
