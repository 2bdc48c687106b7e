"""The LASSO chooses whole items on half the people; ALDVMM is fitted on the others, so its errors are honest."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import column_count
from utilmap.estimation.data.equations import Effect, Equation, Factor
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.lasso import disutility, well_supported
from utilmap.estimation.learners.lasso_path import ROUGHLY
from utilmap.estimation.learners.lasso_tuning import Lasso, candidates_of
from utilmap.estimation.learners.sample import inner_folds, learner_design, random_groups
from utilmap.estimation.options import HybridOptions, MixtureOptions
from utilmap.estimation.run import run

# The selection stops before the mixture would have fewer rows than this for each coefficient of its means.
ROWS_A_COEFFICIENT = 15
# Where that leaves room for under this share of the formula's coefficients, the mixture is shrunk instead.
_LEAST_ROOM = 0.5


def estimate(problem: Problem, options: HybridOptions, equation: str, _: np.ndarray) -> Estimate:
    choosing = random_groups(problem, 2) == 0
    room = int(np.count_nonzero(~choosing)) // (ROWS_A_COEFFICIENT * options.components)
    # So little room would hold only an item or two, which cannot tell the ill from the very ill.
    shrink = room < _LEAST_ROOM * column_count(problem.equations[equation], problem.levels)
    if options.interactions:
        problem = problem.with_equation(equation, _with_products(problem))
    chosen = _chosen_effects(problem.take(choosing), options, None if shrink else room)
    fitting = problem.take(~choosing).with_equation(equation, chosen)
    if problem.formula.parts == 1:
        fitting = fitting.with_equation("membership", problem.glossary.severity(chosen))
    handed_on = options.model_dump(include=set(MixtureOptions.model_fields) - {"equate"}) | {"shrink": shrink}
    try:
        mixture = run(fitting, "aldvmm", handed_on, covariance=problem.wants_covariance)
    except FitError as error:
        raise FitError(f"The hybrid's ALDVMM, on {fitting.n:,} rows, failed. ", *error.parts) from None
    kept = fitting.variables(equation)
    dropped = ", ".join(name for name in problem.variables(equation) if name not in kept) or "no variable"
    halves = {"Rows for selection": problem.n - fitting.n, "Rows for ALDVMM": fitting.n}
    return replace(
        mixture,
        # It is of half the sample, and so comparable with no other model's.
        log_likelihood=None,
        hessian=None,
        statistics=halves | {"Log likelihood on those": f"{mixture.log_likelihood:.3f}"} | mixture.statistics,
        notes=[f"The LASSO left {dropped} out of the components' means.", *mixture.notes],
    )


def _with_products(problem: Problem) -> Equation:
    """Products of scores, each one coefficient: those of two items' levels would be more than a mixture can bear."""
    written = problem.equations["mean"]
    ordered = [name for name in problem.variables("mean") if name not in problem.glossary.unordered]
    products = [(Factor(first), Factor(second)) for first, second in combinations(ordered, 2)]
    pairs = {frozenset(factor.variable for factor in effect) for effect in written}
    return (*written, *(it for it in products if frozenset(factor.variable for factor in it) not in pairs))


def _chosen_effects(problem: Problem, options: HybridOptions, room: int | None) -> Equation:
    """With no limit of `room`, all that the best penalty keeps."""
    candidates = candidates_of(learner_design(problem, "mean"), interactions=False)
    offered = well_supported(candidates.columns, problem.people)
    lasso = Lasso(candidates.columns[:, offered], disutility(problem), problem.weights, "poisson")
    tuning = lasso.tune(inner_folds(problem, options.inner_folds))
    smallest = tuning.best if room is None else tuning.sparsest_as_good
    chosen: Equation = ()
    for penalty in lasso.penalties[lasso.penalties >= smallest]:
        kept = {candidates.effects[at] for at in offered[lasso.fit(penalty, ROUGHLY).coefficients != 0]}
        effects = tuple(it for it in problem.equations["mean"] if any(_is_part(it, whole) for whole in kept))
        if chosen and room is not None and column_count(effects, problem.levels) > room:
            break
        chosen = effects
    return chosen


def _is_part(effect: Effect, whole: Effect) -> bool:
    """A square or a product brings its variables' own terms with it."""
    if len(effect) > 1 or effect[0].kind in ("root", "log") or effect[0].power > 1:
        return effect == whole
    return effect[0].variable in (factor.variable for factor in whole)
