"""Operations down a block of rows. Each gives one number for the whole block, which a namespace can then compare."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from utilmap.algebra.namespace import Value


class AnswerBand(NamedTuple):
    """An answer to any of these inputs from `low` to `high`, both included."""

    inputs: tuple[str, ...]
    low: float
    high: float


class Correlation(NamedTuple):
    # Pearson's, or 0 where it has no value.
    value: Value
    # The rows in which both sides are numbers.
    pairs: Value


class Counted(Protocol):
    """Answers by input, in two states: as entered, and checked (in the standard coding, and missing unless valid).

    A label names the figure for a reviewer. The same arguments may come twice, and then need only one place.
    """

    @property
    def rows(self) -> Value:
        """How many are in use."""

    def count(self, label: str, bands: Sequence[AnswerBand], checked: bool = False) -> Value:
        """The rows with an answer in any of the bands."""


class Block(Counted, Protocol):
    def correlation(self, label: str, name: str, weights: Mapping[str, float]) -> Correlation:
        """Of one checked answer with the mean of weight x checked answer, over those of `weights` that a row has."""


@dataclass
class ArrayBlock:
    entered: Mapping[str, np.ndarray]
    checked: Mapping[str, np.ndarray]
    rows: int
    # A correlation is taken over every so many rows.
    stride: int = 1
    _means: dict[tuple[tuple[str, float], ...], np.ndarray] = field(default_factory=dict)
    _hits: dict[tuple[tuple[AnswerBand, ...], bool], np.ndarray] = field(default_factory=dict)
    _extremes: dict[tuple[str, bool], tuple[float, float]] = field(default_factory=dict)

    def hits(self, bands: Sequence[AnswerBand], checked: bool = False) -> np.ndarray:
        """Whether each row has an answer in any of the bands."""
        if (key := (tuple(bands), checked)) in self._hits:
            return self._hits[key]
        answers, found = self.checked if checked else self.entered, np.zeros(self.rows, bool)
        for inputs, low, high in bands:
            for name in inputs:
                # Most bands hold answers that should never occur, which a column's extremes rule out at once.
                lowest, highest = self._extremes_of(name, checked)
                if lowest <= high and highest >= low:
                    found |= answers[name] == low if low == high else (answers[name] >= low) & (answers[name] <= high)
        self._hits[key] = found
        return found

    def _extremes_of(self, name: str, checked: bool) -> tuple[float, float]:
        if (name, checked) not in self._extremes:
            answers = (self.checked if checked else self.entered)[name]
            lowest, highest = np.fmin.reduce(answers, initial=np.inf), np.fmax.reduce(answers, initial=-np.inf)
            self._extremes[name, checked] = lowest, highest
        return self._extremes[name, checked]

    def count(self, label: str, bands: Sequence[AnswerBand], checked: bool = False) -> int:
        if self.rows == 1:
            # As in a filled-down formula, where arrays would only be slow.
            answers = self.checked if checked else self.entered
            return int(any(low <= answers[name][0] <= high for inputs, low, high in bands for name in inputs))
        return int(np.count_nonzero(self.hits(bands, checked)))

    def mean(self, weights: Mapping[str, float]) -> np.ndarray:
        if (key := tuple(weights.items())) not in self._means:
            answers = np.array([self.checked[name][:: self.stride] for name in weights], float)
            given = np.isfinite(answers)
            total = (np.array([*weights.values()])[:, None] * np.where(given, answers, 0)).sum(axis=0)
            self._means[key] = total / np.where(given.any(axis=0), given.sum(axis=0), np.nan)
        return self._means[key]

    def correlation(self, label: str, name: str, weights: Mapping[str, float]) -> Correlation:
        return _correlation(self.checked[name][:: self.stride], self.mean(weights))


def _correlation(first: np.ndarray, second: np.ndarray) -> Correlation:
    if math.isnan(first.dot(second)):
        both = np.isfinite(first + second)
        first, second = first[both], second[both]
    if (pairs := len(first)) < 2:
        return Correlation(0.0, pairs)
    # Measured from its first value, a column that never varies has a spread of exactly 0.
    sides = np.array([first - first[0], second - second[0], np.ones(pairs)])
    (xx, xy, x), (_, yy, y), _ = sides.dot(sides.T).tolist()
    spread = (xx - x * x / pairs) * (yy - y * y / pairs)
    return Correlation((xy - x * y / pairs) / math.sqrt(spread) if spread > 0 else 0.0, pairs)


class GroupedBlock:
    """Each figure is an array, with an element for each group of a block's rows."""

    def __init__(self, block: ArrayBlock, groups: np.ndarray) -> None:
        self.block, self.groups, self.rows = block, groups, np.bincount(groups)

    def count(self, label: str, bands: Sequence[AnswerBand], checked: bool = False) -> np.ndarray:
        return np.bincount(self.groups[self.block.hits(bands, checked)], minlength=len(self.rows))
