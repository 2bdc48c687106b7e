"""A long LET as a chain of named LAMBDAs, each within Excel's limits, that pass on the values still needed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from utilmap.algebra.tree import Node, Reference, call, node_of, references
from utilmap.errors import OutputError

LONGEST_DEFINITION = 7900
# What Name Manager's box is said to hold. A link is longer only where one step is.
LONGEST_EDITABLE = 2080
MOST_LETS, MOST_PARAMETERS = 120, 250


def variable(name: str) -> Reference:
    return Reference("variable", name)


def lambda_of(parameters: Sequence[Reference], body: Any) -> Node:
    return call("_xlfn.LAMBDA", *parameters, body)


def let(pairs: Sequence[tuple[Reference, Node]], result: Any) -> Node:
    return call("_xlfn.LET", *(part for pair in pairs for part in pair), result) if pairs else node_of(result)


def too_large(what: str) -> OutputError:
    return OutputError(
        f"This mapping is too large for a drop-in sheet: {what}. Use a calculator or the add-in's functions, or fit "
        "a smaller model."
    )


@dataclass
class Chain:
    parameters: Sequence[Reference]
    lets: Sequence[tuple[Reference, Node]]
    result: Node
    # By the number of lets before it: a condition, and the result if it holds. Nothing later is then worked out.
    exits: Mapping[int, tuple[Node, Node]]

    def definitions(self, name: str, length: Callable[[Node], int]) -> dict[str, Node]:
        """`name` takes the parameters, and calls `name_2`, which calls `name_3`, and so on."""
        needed, start, last = self._needed(), 0, len(self.lets)
        lengths = [length(formula) for _, formula in self.lets]
        found: dict[str, Node] = {}

        def next_link(following: str) -> tuple[int, Node] | None:
            """The longest that Name Manager can show; failing that, the shortest."""
            furthest = min(start + MOST_LETS, last, *(place for place in self.exits if place > start))
            stops = [stop for stop in range(start + 1, furthest + 1) if len(needed[stop]) <= MOST_PARAMETERS]
            for stop in reversed(stops):
                limit = LONGEST_DEFINITION if stop == stops[0] else LONGEST_EDITABLE
                if sum(lengths[start:stop]) > limit:
                    continue
                ending = self.result if stop == last else call(following, *needed[stop])
                ending = call("IF", *self.exits[stop], ending) if stop in self.exits else ending
                definition = lambda_of(needed[start], let(self.lets[start:stop], ending))
                if length(definition) <= limit:
                    return stop, definition
            return None

        while start < last:
            link = next_link(f"{name}_{len(found) + 2}")
            if link is None:
                raise too_large("one of its steps has more terms than a LAMBDA can hold")
            start, found[f"{name}_{len(found) + 1}" if found else name] = link
        return found

    def _needed(self) -> list[list[Reference]]:
        """For each place in the chain, the variables from before it that are used after it."""
        used, known, needed = set(references(self.result)), [*self.parameters, *(name for name, _ in self.lets)], []
        for place in range(len(self.lets), 0, -1):
            needed.append([name for name in known[: len(self.parameters) + place] if name in used])
            for formula in [*self.exits.get(place, ()), self.lets[place - 1][1]]:
                used.update(references(formula))
        return [list(self.parameters), *reversed(needed)]
