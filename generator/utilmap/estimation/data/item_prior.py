"""What is believed of an equation before the data: items count alike, and each worse answer costs about as much.

The equation is rewritten in steps, each the cost of one answer over the next better one. Steps share a common mean,
which alone would make the model one of the total score. They may stray from it together within a scale, within an
item and at the same distance from the best answer, and each by itself. The data say how far.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from utilmap.estimation.data.design import DesignMatrix, whole_design
from utilmap.estimation.data.equations import Effect, Equation
from utilmap.estimation.data.health import End, best_ends, measures_of_health
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.solvers.shrinkage import Prior

# Every item is scaled to have this many steps' worth from its best answer to its worst.
_STEPS_AN_ITEM = 4
# The deviation, in a prior's units, of what is all but free: the common step, and a score's curve.
_WIDE = 10


class _HealthStep(NamedTuple):
    column: int
    scale: str
    item: str
    number: int  # from the best answer; 0 for an item that enters as a number


@dataclass(frozen=True)
class ItemPrior:
    """`change` times the design's terms gives the constant and the centred steps. A step's term rises with health."""

    design: DesignMatrix
    change: np.ndarray
    # The rest are of the slopes, without the constant.
    is_step: np.ndarray
    fixed: np.ndarray
    kernels: list[np.ndarray]

    def placed(self, first: int, unit: float, ordered: bool = True) -> Prior:
        """For slopes that start at this place among a model's parameters. `unit` is a large effect for one step."""
        places = first + np.arange(len(self.is_step))
        scaled = [unit**2 * kernel for kernel in self.kernels]
        return Prior(places, unit**2 * self.fixed, scaled, self.is_step & ordered)

    @property
    def totals(self) -> np.ndarray:
        """Times the constant and the steps, gives the terms of the model on the total: steps summed, and curves."""
        curves = np.eye(len(self.is_step))[(self.fixed.diagonal() > 0) & ~self.is_step]
        slopes = np.vstack([self.is_step, curves]) if self.is_step.any() else curves
        return np.block([[1, np.zeros(len(self.is_step))], [np.zeros((len(slopes), 1)), slopes]])


def item_prior(problem: Problem, name: str = "mean") -> ItemPrior:
    design, equation = whole_design(problem, name), problem.equations[name]
    ends, notes = best_ends(problem, measures_of_health(problem, problem.variables(name)))
    slopes, size = design.matrix[:, 1:], len(design.names) - 1
    change, is_curve, steps = np.zeros((size, size)), np.zeros(size, dtype=bool), []
    for effect in equation:
        columns = np.flatnonzero([own == effect for own in design.effects[1:]])
        variable, block = effect[0].variable, np.ix_(columns, columns)
        of_health = len(effect) == 1 and variable in ends
        if of_health and _has_steps(effect, equation):
            change[block], numbers = _steps(effect, slopes[:, columns], ends[variable])
            scale = _scale_of(problem, variable)
            steps += [
                _HealthStep(int(at), scale, variable, number) for at, number in zip(columns, numbers, strict=True)
            ]
        else:
            change[block] = np.diag([1 / _spread(column) for column in slopes[:, columns].T])
            is_curve[columns] = of_health

    def alike(keys: Sequence[Hashable]) -> np.ndarray:
        kernel, at, codes = np.zeros((size, size)), [step.column for step in steps], np.array([*map(keys.index, keys)])
        kernel[np.ix_(at, at)] = codes[:, None] == codes
        return kernel

    common = alike([0] * len(steps))
    is_step = common.diagonal() > 0
    groupings = [alike(keys) for keys in zip(*steps, strict=True)]
    kernels = _distinct_from(common, [*groupings, np.diag(1.0 * ~(is_step | is_curve))])
    centres = np.average(slopes, axis=0, weights=problem.weights)
    change = np.block([[1, np.zeros(size)], [-(change @ centres)[:, None], change]])
    return ItemPrior(replace(design, notes=notes), change, is_step, _WIDE**2 * (common + np.diag(is_curve)), kernels)


def _has_steps(effect: Effect, equation: Equation) -> bool:
    """Beside its square or root, a score's slope has no sign of its own."""
    (factor,) = effect
    alone = sum(len(other) == 1 and other[0].variable == factor.variable for other in equation) == 1
    return factor.kind == "levels" or alone


def _steps(effect: Effect, terms: np.ndarray, best: End) -> tuple[np.ndarray, Sequence[int]]:
    """The matrix that turns an item's terms into its steps, and each step's number."""
    count, towards_health = terms.shape[1], 1 if best == "high" else -1
    if effect[0].kind != "levels":
        return np.array([[towards_health * _STEPS_AN_ITEM / (np.ptp(terms) or 1)]]), [0]
    numbers = range(count, 0, -1) if best == "high" else range(1, count + 1)
    return np.triu(np.ones((count, count))) * towards_health * _STEPS_AN_ITEM / max(count, 1), numbers


def _spread(term: np.ndarray) -> float:
    """An indicator is not stretched for being rare."""
    return 1.0 if np.ptp(term) == 0 or ((term == 0) | (term == 1)).all() else float(term.std())


def _scale_of(problem: Problem, item: str) -> str:
    """The instrument's shortest score that has the item, or else the stem of a header such as pf3."""
    instrument = problem.glossary.instrument
    scores = [score for score in instrument.scores if item in score.sources] if instrument else []
    return min(scores, key=lambda score: len(score.sources)).name if scores else item.rstrip("0123456789")


def _distinct_from(common: np.ndarray, kernels: Sequence[np.ndarray]) -> list[np.ndarray]:
    kept = [common, np.zeros_like(common)]
    for kernel in kernels:
        if not any(np.array_equal(kernel, other) for other in kept):
            kept.append(kernel)
    return kept[2:]
