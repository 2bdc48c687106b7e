"""The namespace that computes: a value is a NumPy array with one element a respondent, NaN if missing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from utilmap.algebra.functions import FUNCTIONS
from utilmap.algebra.namespace import Namespace, Operation, Table, Value


class Arrays(Namespace):
    missing = np.nan

    def __init__(self, parameters: Mapping[str, float] | None = None) -> None:
        self.parameters = parameters or {}
        self._vectors: dict[tuple[str, ...], np.ndarray] = {}

    def step(self, label: str, value: Value) -> Value:
        return value

    def parameter(self, name: str) -> Value:
        return self.parameters[name]

    def constant(self, label: str, number: float) -> Value:
        return number

    def choose(self, label: str, options: Mapping[str, Mapping[str, float]], chosen: str) -> Mapping[str, Value]:
        return options[chosen]

    def lookup(self, table: Table, row: Value, column: Value = 1) -> Value:
        height, width = table.values.shape
        inside = (row >= 1) & (row <= height) & (column >= 1) & (column <= width)
        position = np.where(inside, (row - 1) * width + column - 1, 0).astype(np.intp)
        return np.where(inside, table.values.take(position), np.nan)

    def stack(self, values: Sequence[Value]) -> np.ndarray:
        """A row a term."""
        stacked = np.empty((len(values), max((len(value) for value in values if getattr(value, "ndim", 0)), default=1)))
        for row, value in enumerate(values):
            stacked[row] = value
        return stacked

    def linear(self, label: str, names: tuple[str, ...], stacked: Any, topics: Sequence[str]) -> Value:
        if names not in self._vectors:
            self._vectors[names] = np.array([self.parameter(name) for name in names])
        return self._vectors[names] @ stacked

    def total(self, label: str, values: Sequence[Value]) -> Value:
        return sum(values)

    def apply(self, operation: Operation, *values: Value) -> Value:
        return operation.on_arrays(self, *values)

    def call(self, function: str, *values: Value) -> Value:
        return FUNCTIONS[function].compute(*values)
