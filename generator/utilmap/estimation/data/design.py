"""An equation's terms as a matrix, with sparse levels merged and collinear terms refused."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf

from utilmap.algebra.arrays import Arrays
from utilmap.errors import FitError
from utilmap.estimation.data.equations import MOST_PARAMETERS, Effect, Equation, Factor, Groups
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.sparse_levels import marks_one_person, merged_levels, separates
from utilmap.instruments import terms
from utilmap.instruments.terms import CONSTANT, Term
from utilmap.messages import Setting

# The share of a term's variance that the terms before it must leave unexplained.
_LEAST_OWN_VARIANCE = 1e-11
_FEW_ROWS = 10


@dataclass(frozen=True)
class DesignMatrix:
    """The constant comes first. `matrix` has every row of the problem, and a column for each name."""

    names: tuple[str, ...]
    matrix: np.ndarray
    effects: tuple[Effect, ...]
    levels: dict[str, Groups]
    notes: list[str]

    def named(self, path: str, coefficients: Iterable[float]) -> dict[str, float]:
        return {f"{path}/{name}": float(value) for name, value in zip(self.names, coefficients, strict=True)}


def design_of(
    problem: Problem,
    name: str = "mean",
    rows: np.ndarray | None = None,
    needs: Sequence[np.ndarray] = (),
    check: bool = True,
) -> DesignMatrix:
    """`rows` masks those that the equation is estimated on. A level needs a row in each mask of `needs`."""
    equation, merging = problem.equations[name], problem.merge
    if check:
        require_few_parameters(column_count(equation, problem.levels))
    people = problem.people if merging and check and problem.robust else None
    needs = [need if rows is None else need & rows for need in needs]
    needs = [need for need in needs if merging and need.any()]
    levels, notes = {}, []
    for variable in (factor.variable for factor in problem.factors(name) if factor.kind == "levels"):
        levels[variable], note = merged_levels(problem, variable, rows, needs, people)
        notes += [f"In the {name} equation, {note}."] if note else []

    columns = _columns(equation, levels)
    table = _evaluated([term for _, term in columns], problem.values, problem.n)
    # A plain category has been merged already; a 0/1 column or a product has no neighbour to join.
    lost = [
        at
        for at, (effect, _) in enumerate(columns)
        if effect
        and [factor.kind for factor in effect] != ["levels"]
        and (separates(table[at], needs) or marks_one_person(table[at], people))
    ]
    if lost:
        listed = ", ".join(str(columns[at][1]) for at in lost)
        notes.append(
            f"The {name} equation leaves out {listed}, which would separate the outcome or rest on one person."
        )
        columns, table = [it for at, it in enumerate(columns) if at not in lost], np.delete(table, lost, axis=0)
    names = tuple(str(term) for _, term in columns)
    design = DesignMatrix(names, table.T, tuple(effect for effect, _ in columns), levels, notes)
    idle = _idle_combination(name, names, table if rows is None else table[:, rows]) if check else None
    if idle is None:
        return design
    if not merging or not (rare := _rare_collinear_level(problem, design, idle, rows)):
        *partners, last = (names[at] for at in np.flatnonzero(idle).tolist())
        raise FitError(
            f"The {name} equation is not identified: {last} is collinear with {', '.join(partners[:12])}"
            f"{', ...' if len(partners) > 12 else ''}. Remove one of them from the formula."
        )
    variable, group = rare
    others = ~np.isin(problem.values[variable], group)
    groups, _ = merged_levels(
        problem.with_levels(variable, levels[variable]), variable, rows, [others if rows is None else others & rows]
    )
    design = design_of(problem.with_levels(variable, groups), name, rows, needs)
    note = f"In the {name} equation, {terms.Levels(variable, group)} joined its neighbour: another term has its rows."
    return replace(design, notes=[note, *design.notes])


def _rare_collinear_level(
    problem: Problem, design: DesignMatrix, idle: np.ndarray, rows: np.ndarray | None
) -> tuple[str, tuple[float, ...]] | None:
    """A variable and a group of its levels; None unless a few rows are all that the collinear terms share."""
    counts, used = {}, np.s_[:] if rows is None else rows
    for effect in dict.fromkeys(effect for effect, pull in zip(design.effects, idle, strict=True) if pull):
        own = np.array([other == effect for other in design.effects])
        moved = (design.matrix[used][:, own] @ idle[own]).round(6)
        apart = moved != np.median(moved)
        if apart.sum() > _FEW_ROWS:
            return None
        if [factor.kind for factor in effect] == ["levels"]:
            variable = effect[0].variable
            for group in design.levels[variable]:
                if count := np.isin(problem.values[variable][used][apart], group).sum():
                    counts[variable, group] = count
    return min(counts, key=counts.__getitem__, default=None)


def whole_design(problem: Problem, name: str) -> DesignMatrix:
    """Every term and level, whether or not the rows can settle it: for a fit that has a prior."""
    require_few_parameters(column_count(problem.equations[name], problem.levels))
    effects, wanted = zip(*_columns(problem.equations[name], problem.levels), strict=True)
    table = _evaluated(wanted, problem.values, problem.n)
    return DesignMatrix(tuple(map(str, wanted)), table.T, effects, problem.levels, [])


def _columns(equation: Equation, levels: Mapping[str, Groups]) -> list[tuple[Effect, Term]]:
    return [((), CONSTANT), *((effect, term) for effect in equation for term in _terms(effect, equation, levels))]


def column_count(equation: Equation, levels: Mapping[str, Groups]) -> int:
    """With the constant, and before any merging."""
    return 1 + sum(math.prod(len(_spread(it, effect, equation, levels)) for it in effect) for effect in equation)


def require_few_parameters(count: int) -> None:
    if count > MOST_PARAMETERS:
        raise FitError(
            f"This model would have about {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use fewer "
            "terms, and look for an id or a score that is being read as a category."
        )


def level_masks(design: DesignMatrix, terms: np.ndarray) -> Iterator[np.ndarray]:
    """For some of a design's rows (terms by rows), who is at each level of each category, the base included."""
    for effect in dict.fromkeys(design.effects[1:]):
        if all(factor.kind == "levels" for factor in effect):
            indicators = terms[[own == effect for own in design.effects]] != 0
            yield from indicators
            if len(effect) == 1:
                yield ~indicators.any(axis=0)


def _terms(effect: Effect, equation: Equation, levels: Mapping[str, Groups]) -> list[Term]:
    return [Term(factors) for factors in itertools.product(*(_spread(it, effect, equation, levels) for it in effect))]


def _spread(factor: Factor, effect: Effect, equation: Equation, levels: Mapping[str, Groups]) -> list[terms.Factor]:
    if factor.kind == "log":
        return [terms.Log(factor.variable)]
    if factor.kind != "levels":
        return [terms.Power(factor.variable, 0.5 if factor.kind == "root" else factor.power)]
    # As in R and Stata, C(a):x gives every level a slope unless x is there to carry the base level's.
    rest = set(effect) - {factor}
    has_base = not rest or any(set(other) == rest for other in equation)
    return [terms.Levels(factor.variable, group) for group in levels[factor.variable][1 if has_base else 0 :]]


def _evaluated(wanted: Sequence[Term], values: Mapping[str, np.ndarray], n: int) -> np.ndarray:
    table, xp = np.empty((len(wanted), n)), Arrays()
    with np.errstate(all="ignore"):
        for row, term in zip(table, wanted, strict=True):
            row[:] = term.value(xp, values)
            if not np.isfinite(row).all():
                at = np.flatnonzero(~np.isfinite(row))
                found = " and ".join(f"{name} is {values[name][at[0]]:g}" for name in term.variables)
                raise FitError(
                    f"{term} has no value in {len(at):,} row(s), such as where {found}. Choose another term, "
                    "or declare a code for no answer with ",
                    Setting("missing"),
                    ".",
                )
    return table


def _idle_combination(equation: str, names: Sequence[str], table: np.ndarray) -> np.ndarray | None:
    """Coefficients that give every row the same sum, if there are any. Other faults are refused."""
    count, n = table.shape
    if n < count + 2:
        raise FitError(
            f"There are too few rows: {n:,} for the {count:,} coefficients of the {equation} equation. "
            "Use fewer terms or more data."
        )
    if count == 1:
        return None
    names, table = names[1:], table[1:]
    # Measured from its first row, a term that never varies is exactly 0.
    centred = table - table[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    products = centred @ centred.T
    spreads = np.sqrt(products.diagonal())
    if len(fixed := np.flatnonzero(spreads == 0)):
        raise FitError(
            f"The {equation} equation is not identified: {names[int(fixed[0])]} is the same in all its rows, and so "
            "is collinear with the constant. Remove it from the formula."
        )
    correlation = products / np.outer(spreads, spreads)
    # Each pivot of Cholesky's factor is what the terms before leave unexplained. It stops at one that is not positive.
    root, stopped = dpotrf(correlation)
    own_variances = np.where(np.arange(1, count) == stopped, 0, root.diagonal() ** 2)
    if own_variances.min() >= _LEAST_OWN_VARIANCE:
        return None
    at = int(np.argmax(own_variances < _LEAST_OWN_VARIANCE))
    pulls = np.linalg.solve(correlation[:at, :at], correlation[:at, at])
    standardised = np.concatenate([pulls * (np.abs(pulls) > 1e-5), [-1], np.zeros(len(names) - at - 1)])
    return np.concatenate([[0], standardised * spreads[at] / spreads])
