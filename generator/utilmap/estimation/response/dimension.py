"""One dimension's model: which levels occur, which slopes are free, and the fit itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import DesignMatrix, design_of
from utilmap.estimation.data.item_prior import ItemPrior
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.sparse_levels import separates
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.response.likelihood import LevelLikelihood
from utilmap.estimation.response.outcomes import LevelLaw
from utilmap.estimation.solvers.matrices import standardiser
from utilmap.estimation.solvers.newton import Ascent, maximise
from utilmap.estimation.solvers.shrinkage import ShrunkMaximum, shrunk_maximum
from utilmap.instruments.tariff import DIMENSIONS
from utilmap.instruments.terms import Levels
from utilmap.mapping.families.base import LevelModel
from utilmap.messages import Setting

# An index with a larger standard error says nothing about a probability. Separation gives thousands.
LOOSEST_INDEX = 50
_FIRM_INDEX = 1.5
# A large effect for one step of an item.
_UNITS = {"logit": 1.0, "probit": 0.6}


@dataclass
class DimensionFit:
    estimate: Estimate
    # The covariance of the summed weighted scores, were the model true and the rows independent.
    expected_spread: Callable[[], np.ndarray]


@dataclass
class Dimension(ABC):
    """With L observed levels there are L - 1 indices. `patterns` are one row of each kind, and each row's kind."""

    problem: Problem
    name: str
    answers: np.ndarray
    patterns: tuple[np.ndarray, np.ndarray]
    link: Literal["logit", "probit"]
    prior: Callable[[], ItemPrior]  # for a shrunk fit
    shared_design: Callable[[], DesignMatrix | None]  # for an equation with no categories
    notes: list[str] = field(default_factory=list)

    @property
    @abstractmethod
    def outcome(self) -> LevelLaw: ...

    @abstractmethod
    def own_slopes(self) -> list[int]:
        """The indices that start a run of shared slopes."""

    @abstractmethod
    def needs(self, run: slice) -> list[np.ndarray]:
        """Sets of rows in which every level of a category must occur, for the run's slopes to be finite."""

    @abstractmethod
    def model(self, runs: list[slice]) -> LevelModel: ...

    @abstractmethod
    def index_name(self, index: int) -> str: ...

    @abstractmethod
    def constant_name(self, index: int) -> str: ...

    @abstractmethod
    def slopes_name(self, run: slice, runs: int) -> str: ...

    @abstractmethod
    def adopt_convention(self, to_raw: np.ndarray, run: slice, place: slice) -> None:
        """Turn a run's rows, which give index = constant + slopes x terms, into the parameters of `model`."""

    @abstractmethod
    def start(self, likelihood: LevelLikelihood) -> np.ndarray: ...

    @classmethod
    def slope_sets(cls, answers: np.ndarray, slopes: int) -> int:
        """At most how many sets of slopes there will be."""
        return max(int(answers.max()) - 1, 1)

    def has_slopes(self, run: slice) -> bool:
        return True

    def too_loose_for_draws(self, likelihood: LevelLikelihood, ascent: Ascent) -> int | None:
        """One whose slopes are finite, but too loose for parameter draws to be of use."""
        return None

    def remarks(self, indices: np.ndarray) -> list[str]:
        return []

    @cached_property
    def levels(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.answers)).tolist()

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each row's place among the observed levels."""
        return np.searchsorted(self.levels, self.answers)

    def _counts(self, weights: np.ndarray) -> np.ndarray:
        first, kinds = self.patterns
        cells = np.bincount(self.ranks * len(first) + kinds, weights, len(self.levels) * len(first))
        return cells.reshape(len(self.levels), -1)

    def fit(self) -> DimensionFit:
        possible = range(1, (self.problem.target.levels or 0) + 1)
        self.notes += [f"no one is at level {k}, so its probability is 0." for k in possible if k not in self.levels]
        if len(self.levels) == 1:
            none = np.empty((0, 0))
            return DimensionFit(Estimate(self.model([]), {}, 0.0, none, notes=self._titled(self.notes)), lambda: none)
        if self.problem.shrink:
            return self._shrunk()
        starts = self.own_slopes()
        while True:
            runs = [slice(*pair) for pair in pairwise([*starts, len(self.levels) - 1])]
            designs = [self._design(run) for run in runs]
            # A run whose terms were all merged away does better with its neighbour's slopes than with none.
            bare = [at for at, design in enumerate(designs) if len(design.names) == 1 and self.has_slopes(runs[at])]
            if len(runs) > 1 and bare:
                self._share(starts, bare[-1])
                continue
            likelihood, names, to_raw = self._standardised(runs, designs)
            ascent = self._climb(likelihood, names, to_raw)
            looseness = likelihood.looseness(ascent.hessian)
            separated = looseness.max() >= LOOSEST_INDEX
            if ascent.converged and not separated:
                sharable = len(runs) > 1 and self.problem.merge and looseness.max() > _FIRM_INDEX
                if sharable and (run := self.too_loose_for_draws(likelihood, ascent)) is not None:
                    self._share(starts, run)
                    continue
                notes = [note[0].lower() + note[1:] for design in designs for note in design.notes]
                notes = [*self.notes, *notes, *self.remarks(likelihood.indices(ascent.parameters))]
                return self._result(likelihood, ascent, names, to_raw, self.model(runs), notes)
            if len(runs) > 1 and self.problem.merge:
                self._share(starts, int(looseness.argmax()))
            elif separated:
                loosest = int(looseness.argmax())
                place = likelihood.places[loosest]
                self._merge_separating(designs[loosest], (to_raw @ np.linalg.eigh(-ascent.hessian)[1][:, 0])[place])
            else:
                raise self._failure("did not converge. Try fewer terms, or ordered-logit.")

    def _shrunk(self) -> DimensionFit:
        """With one set of slopes, which the prior settles however sparse the levels."""
        prior, runs = self.prior(), [slice(0, len(self.levels) - 1)]
        likelihood, names, to_raw = self._standardised(runs, [prior.design], prior.change)
        maximum = shrunk_maximum(
            likelihood, likelihood.null_parameters(), [prior.placed(runs[0].stop, _UNITS[self.link])]
        )
        return self._result(likelihood, maximum, names, to_raw, self.model(runs), self.notes)

    def _design(self, run: slice) -> DesignMatrix:
        if not self.has_slopes(run):
            return design_of(self.problem.with_equation(self.name, ()), self.name)
        needs, shared = self.needs(run), self.shared_design()
        if shared and not shared.notes and not any(separates(column, needs) for column in shared.matrix.T[1:]):
            return shared
        return design_of(self.problem, self.name, needs=needs)

    def _share(self, starts: list[int], run: int) -> None:
        index = starts.pop(max(run, 1))
        self.notes.append(
            f"{self.index_name(index)} shares the slopes of {self.index_name(index - 1)}, "
            "because the data cannot settle separate ones."
        )

    def _merge_separating(self, design: DesignMatrix, drift: np.ndarray) -> None:
        """`drift` is the direction in which the slopes can grow without end. Join the levels that it parts most."""
        culprit = 1 + int(np.abs(drift * np.ptp(design.matrix[:, 1:], axis=0)).argmax())
        (variable, kind, _), *others = effect = design.effects[culprit]
        if others or kind != "levels" or not self.problem.merge:
            raise self._failure(
                f"is not identified: {design.names[culprit]} separates its levels, so a coefficient has no finite "
                "estimate. Leave that term out of this dimension's formula, or use a simpler model."
            )
        groups = list(design.levels[variable])
        moves = [move for move, its in zip(drift, design.effects[1:], strict=True) if its == effect]
        at = int(np.abs(np.diff(moves, prepend=0)).argmax())
        groups[at] += groups.pop(at + 1)
        self.problem = self.problem.with_levels(variable, tuple(groups))
        self.notes.append(f"{Levels(variable, groups[at])} counts as one level, as apart they separated the outcome.")

    def _failure(self, what: str) -> FitError:
        merging = () if self.problem.merge else (" Or leave out ", Setting("merge", False), ".")
        return FitError(f"The model of {DIMENSIONS[self.name].lower()} {what}", *merging)

    def _standardised(
        self, runs: list[slice], designs: list[DesignMatrix], change: np.ndarray | None = None
    ) -> tuple[LevelLikelihood, list[str], np.ndarray]:
        """The likelihood on uncorrelated terms, and the names of its parameters and their way to the raw scale."""
        counts = self._counts(self.problem.weights)
        bases: list[np.ndarray] = []
        terms: list[np.ndarray] = []
        for design, before in zip(designs, [None, *designs], strict=False):
            if design is not before:
                raw = design.matrix.T.take(self.patterns[0], axis=1)
                basis = standardiser(raw, counts.sum(axis=0)) if change is None else change
                standardised = basis[1:] @ raw
            bases.append(basis)
            terms.append(standardised)
        likelihood = LevelLikelihood(self.outcome, counts, runs, terms)
        to_raw = np.eye(likelihood.places[-1].stop)
        names = [self.constant_name(index) for index in range(len(self.levels) - 1)]
        for run, place, basis, design in zip(runs, likelihood.places, bases, designs, strict=True):
            to_raw[run, place] = basis[1:, 0]
            to_raw[place, place] = basis[1:, 1:].T
            self.adopt_convention(to_raw, run, place)
            names += [f"{self.slopes_name(run, len(runs))}/{term}" for term in design.names[1:]]
        return likelihood, [f"{self.name}/{name}" for name in names], to_raw

    def _climb(self, likelihood: LevelLikelihood, names: list[str], to_raw: np.ndarray) -> Ascent:
        earlier = self.problem.start.parameters if self.problem.start else {}
        if {name for name in earlier if name.startswith(f"{self.name}/")} == set(names):
            ascent = maximise(likelihood, np.linalg.solve(to_raw, [earlier[name] for name in names]))
            if ascent.converged:
                return ascent
        return maximise(likelihood, self.start(likelihood))

    def _result(
        self,
        likelihood: LevelLikelihood,
        ascent: Ascent | ShrunkMaximum,
        names: list[str],
        to_raw: np.ndarray,
        model: LevelModel,
        notes: list[str],
    ) -> DimensionFit:
        order = sorted(range(len(names)), key=lambda at: names[at].split("/")[1])
        from_raw = np.linalg.inv(to_raw[order])

        def expected_spread() -> np.ndarray:
            if not np.ptp(self.problem.weights) and isinstance(ascent, Ascent):
                return -from_raw.T @ ascent.hessian @ from_raw
            squared = replace(likelihood, counts=self._counts(self.problem.weights**2))
            with np.errstate(all="ignore"):
                return -from_raw.T @ squared(ascent.parameters)[1]()[1] @ from_raw

        estimate = Estimate(
            model,
            dict(zip([names[at] for at in order], (to_raw[order] @ ascent.parameters).tolist(), strict=True)),
            ascent.value,
            scores=lambda: likelihood.scores(ascent.parameters, self.patterns[1], self.ranks) @ from_raw,
            notes=self._titled(notes),
        )
        if isinstance(ascent, ShrunkMaximum):
            return DimensionFit(estimate.shrunk(ascent, from_raw), expected_spread)
        return DimensionFit(replace(estimate, hessian=from_raw.T @ ascent.hessian @ from_raw), expected_spread)

    def _titled(self, notes: list[str]) -> list[str]:
        return [f"{DIMENSIONS[self.name]}: {note}" for note in dict.fromkeys(notes)]
