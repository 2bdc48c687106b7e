"""The LASSO: Poisson on the disutility, Gaussian on the utility, or binomial on each step of a dimension."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from utilmap.errors import FitError
from utilmap.estimation.data.design import DesignMatrix
from utilmap.estimation.data.equations import Factor
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.lasso_path import EXACTLY
from utilmap.estimation.learners.lasso_tuning import Candidates, Lasso, candidates_of
from utilmap.estimation.learners.sample import inner_folds, learner_design
from utilmap.estimation.options import LassoOptions
from utilmap.instruments.terms import Levels
from utilmap.mapping.families.linear import Linear
from utilmap.mapping.families.sequential import Sequential
from utilmap.mapping.families.shared.forest import FEWEST_PEOPLE
from utilmap.messages import Setting

# A response mapping tunes up to twenty equations.
FOLDS, FOLDS_A_STEP = 10, 5


class _PenalisedEquation(NamedTuple):
    parameters: dict[str, float]
    penalty: float


def estimate(problem: Problem, options: LassoOptions, equation: str, outcome: np.ndarray) -> Estimate:
    if problem.response and options.family:
        raise FitError("As a response mapping the LASSO is binomial. Leave out ", Setting("family"), ".")
    return (_of_levels if problem.response else _of_utility)(problem, options, equation, outcome)


def disutility(problem: Problem) -> np.ndarray:
    if not (problem.y < problem.target.ceiling).any():
        raise FitError("Everyone is in full health, so there is nothing to learn.")
    return problem.target.ceiling - problem.y


def lasso_design(problem: Problem, equation: str, steps: bool = True) -> DesignMatrix:
    """With ordered levels as steps outward from the middle one, so that a dropped level is scored as its neighbour."""
    design = learner_design(problem, equation)
    names, terms = list(design.names), design.matrix.T.copy()
    for effect in dict.fromkeys(design.effects[1:] if steps else ()):
        variable = effect[0].variable
        if effect != (Factor(variable, "levels"),) or variable in problem.glossary.unordered:
            continue
        groups, values = design.levels[variable], problem.values[variable]
        for cut, at in enumerate([at for at, own in enumerate(design.effects) if own == effect], 1):
            upper = np.isin(values, above := sum(groups[cut:], ()))
            levels, terms[at] = (above, upper) if upper.mean() <= 0.5 else (sum(groups[:cut], ()), ~upper)
            names[at] = str(Levels(variable, levels))
    return replace(design, names=tuple(names), matrix=terms.T)


def _of_utility(problem: Problem, options: LassoOptions, equation: str, utility: np.ndarray) -> Estimate:
    design, family = lasso_design(problem, equation, options.steps), options.family or "poisson"
    candidates = candidates_of(design, options.interactions)
    outcome = disutility(problem) if family == "poisson" else utility
    fitted = _penalised(problem, options, candidates, np.arange(problem.n), outcome, family, "mean")
    return Estimate(
        Linear(link="log", scale="disutility") if family == "poisson" else Linear(),
        fitted.parameters,
        notes=design.notes,
        statistics={"Penalty": fitted.penalty, "Terms offered": len(candidates.names)},
    )


def _of_levels(problem: Problem, options: LassoOptions, equation: str, levels: np.ndarray) -> Estimate:
    design, seen = lasso_design(problem, equation, options.steps), np.unique(levels).tolist()
    candidates = candidates_of(design, options.interactions)
    steps = [
        _penalised(
            problem, options, candidates, np.flatnonzero(levels >= it), 1.0 * (levels > it), "binomial", f"beyond{it}"
        )
        for it in seen[:-1]
    ]
    return Estimate(
        Sequential(levels=seen),
        {name: value for step in steps for name, value in step.parameters.items()},
        notes=design.notes,
        statistics={"Penalties": ", ".join(f"{step.penalty:.3g}" for step in steps)},
    )


def _penalised(
    problem: Problem,
    options: LassoOptions,
    candidates: Candidates,
    rows: np.ndarray,
    outcome: np.ndarray,
    family: str,
    path: str,
) -> _PenalisedEquation:
    count = options.inner_folds or (FOLDS_A_STEP if problem.response else FOLDS)
    columns, folds = candidates.columns[rows], [held[rows] for held in inner_folds(problem, count)]
    offered = well_supported(columns, problem.people[rows])
    outcome, weights = outcome[rows], problem.weights[rows]
    lasso = Lasso(columns[:, offered], outcome, weights, family)
    if options.adaptive:
        first = lasso.fit(lasso.tune(folds).best, EXACTLY)
        sizes = np.abs(first.coefficients) * first.deviations
        offered, factors = offered[sizes > 0], sizes.max(initial=0) / sizes[sizes > 0]
        lasso = Lasso(columns[:, offered], outcome, weights, family, factors)
    penalty = options.penalty or lasso.tune(folds).best
    fitted = lasso.fit(penalty, EXACTLY)
    slopes = {candidates.names[at]: it for at, it in zip(offered, fitted.coefficients, strict=True) if it}
    terms = {"constant": fitted.intercept, **slopes}
    return _PenalisedEquation({f"{path}/{name}": float(value) for name, value in terms.items()}, penalty)


def well_supported(columns: sparse.csc_array, people: np.ndarray) -> np.ndarray:
    """The places of the columns that several people have: another's coefficient would describe one person."""
    membership = sparse.csr_array((np.ones(len(people)), (people, np.arange(len(people)))))
    return np.flatnonzero(np.diff((membership @ abs(columns)).tocsc().indptr) >= FEWEST_PEOPLE)
