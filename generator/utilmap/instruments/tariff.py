"""The terms of EQ-5D value sets, as expectations over five independent dimensions.

With level indicators for the probabilities, the same arithmetic gives a state's own value.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from operator import add, mul

from utilmap.algebra.namespace import Namespace, Value

DIMENSIONS = {
    "mo": "Mobility",
    "sc": "Self-care",
    "ua": "Usual activities",
    "pd": "Pain",
    "ad": "Anxiety",
}

# For each dimension, the probability of each level.
Probabilities = Sequence[Sequence[Value]]


class _Count:
    """How many dimensions are at one of some levels."""

    def __init__(self, xp: Namespace, chances: list[Value], label: str) -> None:
        self.xp, self.chances, self.label = xp, chances, label

    @cached_property
    def none(self) -> Value:
        return self.xp.step(f"P(no dimension at {self.label})", math.prod(1 - p for p in self.chances))

    @cached_property
    def mean(self) -> Value:
        return self.xp.step(f"Expected dimensions at {self.label}", sum(self.chances))

    @cached_property
    def mean_square(self) -> Value:
        variance = sum(p * (1 - p) for p in self.chances)
        return self.xp.step(f"Expected square of dimensions at {self.label}", self.mean**2 + variance)

    @property
    def beyond_first(self) -> Value:
        return self.mean - 1 + self.none

    @property
    def beyond_first_squared(self) -> Value:
        return self.mean_square - 2 * self.mean + 1 - self.none


class _Dimensions:
    def __init__(self, xp: Namespace, probabilities: Probabilities) -> None:
        self.xp, self.probabilities = xp, probabilities
        self._counts: dict[tuple[int, ...], _Count] = {}

    def chance(self, dimension: int, levels: Sequence[int]) -> Value:
        return reduce(add, [self.probabilities[dimension][level - 1] for level in levels])

    def at(self, *levels: int) -> _Count:
        if levels not in self._counts:
            chances = [self.chance(dimension, levels) for dimension in range(5)]
            self._counts[levels] = _Count(self.xp, chances, "level " + " or ".join(map(str, levels)))
        return self._counts[levels]

    @cached_property
    def full_health(self) -> Value:
        return self.xp.step("P(11111)", math.prod(levels[0] for levels in self.probabilities))

    def severity(self, dimension: int) -> Value:
        return sum(steps * p for steps, p in enumerate(self.probabilities[dimension]))

    def twos_with_a_three(self) -> Value:
        twos, threes = self.at(2).chances, self.at(3).chances
        return self.xp.step(
            "Expected dimensions at level 2 beside a level 3",
            sum(
                two * (1 - math.prod(1 - three for other, three in enumerate(threes) if other != dimension))
                for dimension, two in enumerate(twos)
            ),
        )


_SUMMARY_TERMS: dict[str, Callable[[_Dimensions], Value]] = {
    "constant": lambda s: 1.0,
    "any_problem": lambda s: 1 - s.full_health,
    "N3": lambda s: 1 - s.at(3).none,
    "N4": lambda s: 1 - s.at(4, 5).none,
    "N5": lambda s: 1 - s.at(5).none,
    "D1": lambda s: 4 - s.at(1).mean + s.full_health,
    "I2": lambda s: s.at(2).beyond_first,
    "I3": lambda s: s.at(3).beyond_first,
    "I2square": lambda s: s.at(2).beyond_first_squared,
    "I3square": lambda s: s.at(3).beyond_first_squared,
    "Num45sq": lambda s: s.at(4, 5).beyond_first_squared,
    "C2square": lambda s: s.at(2).mean_square,
    "C3square": lambda s: s.at(3).mean_square,
    "O2": lambda s: s.at(3).none - s.full_health,
    "O3": lambda s: s.at(2).none - s.full_health,
    "Z2": lambda s: 1 - s.at(2).none - s.at(3).none + s.full_health,
    "Z3": _Dimensions.twos_with_a_three,
    "X5": lambda s: s.at(1).none,
    "MOAD": lambda s: s.severity(0) * s.severity(4),
    "PDAD": lambda s: s.severity(3) * s.severity(4),
}
_AT_LEVELS = "(MO|SC|UA|PD|AD)([1-5]+)"


@lru_cache(maxsize=1024)
def _term(name: str) -> Callable[[_Dimensions], Value]:
    if name in _SUMMARY_TERMS:
        return _SUMMARY_TERMS[name]
    if not re.fullmatch(f"({_AT_LEVELS})+", name):
        raise ValueError(f"{name!r} is not a tariff term such as MO2, MO45, MO3SC3, {', '.join(_SUMMARY_TERMS)}")
    order = list(DIMENSIONS)
    parts = [(order.index(at.lower()), [*map(int, levels)]) for at, levels in re.findall(_AT_LEVELS, name)]
    return lambda state: reduce(mul, [state.chance(*part) for part in parts])


def state_term(state: str) -> str:
    """The term that is 1 in one state alone."""
    return "".join(dimension.upper() + level for dimension, level in zip(DIMENSIONS, state, strict=True))


def indicators(xp: Namespace, levels: Sequence[Value], count: int) -> Probabilities:
    return [[xp.indicator(answer == level) for level in range(1, count + 1)] for answer in levels]


def term_values(xp: Namespace, names: Iterable[str], probabilities: Probabilities) -> list[Value]:
    state = _Dimensions(xp, probabilities)
    return [_term(name)(state) for name in names]


def expected_value(
    xp: Namespace, coefficients: Mapping[str, Value], probabilities: Probabilities, label: str = "Tariff"
) -> Value:
    groups: dict[str, list[Value]] = {}
    for (name, coefficient), term in zip(
        coefficients.items(), term_values(xp, coefficients, probabilities), strict=True
    ):
        one_dimension = name[2:].isdigit() and DIMENSIONS.get(name[:2].lower())
        topic = one_dimension or "constant and combined terms"
        groups.setdefault(topic, []).append(coefficient * term)
    return sum(xp.total(f"{label}: {topic}", values) for topic, values in groups.items())
