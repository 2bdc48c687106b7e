"""What an estimator receives: complete, checked rows, the equations to fit, and how to fit them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.equations import DIMENSIONS, PARTS, Effect, Equation, Factor, Groups
from utilmap.estimation.data.formula import ModelFormula, read_formula
from utilmap.estimation.data.outcome import in_dimension_order
from utilmap.estimation.data.target import Target
from utilmap.estimation.data.variables import Glossary
from utilmap.estimation.estimate import Estimate
from utilmap.instruments.form import NO_INSTRUMENT
from utilmap.instruments.inputs import Input
from utilmap.instruments.scores import BaseScore
from utilmap.messages import Part, Setting
from utilmap.rows.report import ReadingReport


@dataclass(frozen=True, eq=False)
class Problem:
    # One entry a row. Utilities at the floor, gap or ceiling equal it exactly.
    y: np.ndarray
    dimensions: np.ndarray | None  # (n, 5) levels from 1
    values: dict[str, np.ndarray]
    weights: np.ndarray  # sampling weights with mean 1
    clusters: np.ndarray | None  # numbered from 0 with no gaps
    rows: np.ndarray  # positions in the table that was read

    target: Target
    glossary: Glossary
    levels: dict[str, Groups]
    formula: ModelFormula  # as typed
    equations: dict[str, Equation]  # "mean", "membership", "masses" and each dimension
    response: bool = False
    weighted: bool = False
    dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)  # the table's rows with no usable value, by variable
    notes: tuple[str, ...] = ()  # on the reading of the data
    reading: ReadingReport | None = None
    seed: int = 1
    start_values: dict[str, float] | None = None  # the user's, from which a mixture climbs as well

    # Set by `run`.
    model: str = ""  # for messages
    parts: int = 1  # how many of `mean | membership | masses` the model uses
    merge: bool = True
    shrink: bool = False
    classical: bool = False  # whether the model and its options allow classical errors
    start: Estimate | None = None
    wants_covariance: bool = True

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def cluster_count(self) -> int:
        return self.n if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def people(self) -> np.ndarray:
        """Each row's cluster, or without clusters its own number."""
        return np.arange(self.n) if self.clusters is None else self.clusters

    @property
    def robust(self) -> bool:
        """Classical errors need a true likelihood of independent, equally weighted rows."""
        return self.weighted or self.clusters is not None or not self.classical

    @property
    def inputs(self) -> dict[str, Input | BaseScore]:
        """What defines each variable."""
        instrument = self.glossary.instrument or NO_INSTRUMENT
        entries = [*instrument.items, *self.glossary.inputs.values()]
        known: dict[str, Input | BaseScore] = {name: entry for entry in entries for name in entry.variables}
        return known | {score.name: score for score in instrument.scores}

    @property
    def equations_in_use(self) -> tuple[str, ...]:
        return DIMENSIONS if self.response else PARTS[: self.parts]

    def factors(self, *equations: str) -> list[Factor]:
        return list(dict.fromkeys(factor for name in equations for effect in self.equations[name] for factor in effect))

    def variables(self, *equations: str) -> list[str]:
        return list(dict.fromkeys(factor.variable for factor in self.factors(*equations)))

    def take(self, rows: np.ndarray) -> Self:
        weights = self.weights[rows]
        if not len(weights):
            raise FitError("There are too few rows: a part of the sample has none.")
        return replace(
            self,
            y=self.y[rows],
            dimensions=None if self.dimensions is None else self.dimensions[rows],
            values={name: values[rows] for name, values in self.values.items()},
            weights=weights / weights.mean(),
            clusters=None if self.clusters is None else renumbered(self.clusters[rows]),
            rows=self.rows[rows],
        )

    def at_most(self, count: int, seed: int) -> Self:
        """A random sample of the rows, if there are more."""
        return self if self.n <= count else self.take(np.random.default_rng(seed).choice(self.n, count, replace=False))

    def with_equation(self, name: str, effects: Iterable[Effect]) -> Self:
        return replace(self, equations=self.equations | {name: tuple(effects)})

    def with_levels(self, variable: str, groups: Groups) -> Self:
        return replace(self, levels=self.levels | {variable: groups})

    def with_terms(self, terms: str | Sequence[str], response: bool = False) -> Self:
        """Another right-hand side, of columns that were named when the data were prepared."""
        formula = in_dimension_order(read_formula(terms))
        if not formula.outcomes:
            left = self.formula.text.partition("~")[0].strip()
            formula = replace(formula, text=f"{'mo + sc + ua + pd + ad' if response else left} ~ {formula.text}")
        return replace(self, formula=formula, equations=self.glossary.equations(formula), response=response)

    @property
    def inside_gap(self) -> np.ndarray:
        """The utilities that no state of the value set has, as they lie just below its ceiling."""
        gap, ceiling = self.target.gap, self.target.ceiling
        return self.y[(self.y > (ceiling if gap is None else gap)) & (self.y < ceiling)]

    def require_empty_gap(self, *way_out: Part) -> None:
        gap, ceiling = self.target.gap, self.target.ceiling
        if len(inside := self.inside_gap):
            raise FitError(
                f"{len(inside):,} utilities, such as {inside[0]:g}, lie between {gap:g} and {ceiling:g}, where "
                f"{self.target.id} has no value. Check ",
                Setting("value_set"),
                ". If they come from a crosswalk, name that as the value set, such as eq5d-5l-to-3l-dsu, which has no "
                "gap. Otherwise ",
                *way_out,
                ".",
            )


def renumbered(codes: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
