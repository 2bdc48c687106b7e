"""Fit one model to a prepared problem, through whichever wrappers its options ask for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.errors import FitError
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.health import measures_of_health
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.outcomes import learned
from utilmap.estimation.models import Model
from utilmap.estimation.options import (
    EquationOptions,
    ErrorOptions,
    ModelOptions,
    ResponseOptions,
    ShrinkOptions,
    StepOptions,
)
from utilmap.estimation.registry import find_model, resolve_options
from utilmap.estimation.solvers.covariance import covariance_of
from utilmap.mapping.scope import Equations, Scope, Variables
from utilmap.messages import Part, Setting

_SHRUNK = (
    "Items and scores were shrunk toward equal weights, and other terms, such as age, toward 0, as far as these rows "
    "support. No worse answer was allowed a better coefficient, except in a mixture's shares or a curve. The count of "
    "parameters is the effective one. The standard errors take the strength of the shrinkage as known."
)


def run(
    problem: Problem,
    model: str,
    options: Mapping[str, Any] | None = None,
    *,
    start: Estimate | None = None,
    covariance: bool = True,
) -> Estimate:
    """`start` is an earlier estimate of the same candidate, from which the search may begin."""
    estimate = run_with_scores(problem, model, options, start=start, covariance=covariance)
    # The scores hold on to every row, and cannot be sent to another process.
    return replace(estimate, scores=None)


def run_with_scores(
    problem: Problem, model: str, options: Mapping[str, Any] | None, *, start: Estimate | None, covariance: bool
) -> Estimate:
    chosen = find_model(model)
    settings = resolve_options(chosen, options or {})
    if isinstance(settings, StepOptions) and settings.split:
        settings = settings.model_copy(update={"split": problem.glossary.variable(settings.split)})
    problem = replace(
        problem,
        model=model,
        parts=chosen.parts,
        merge=not isinstance(settings, EquationOptions) or settings.merge,
        classical=isinstance(settings, ErrorOptions) and settings.covariance != "robust",
        shrink=isinstance(settings, ShrinkOptions) and settings.shrink,
        start=start,
        wants_covariance=covariance,
        response=chosen.response and (problem.response or not chosen.direct),
    )
    _require_suitable(problem, settings)
    if chosen.parts > 1 and problem.formula.parts == 1:
        followed = measures_of_health(problem, problem.variables("membership"))
        problem = problem.with_equation(
            "membership", (it for it in problem.equations["membership"] if it[0].variable in followed)
        )
    fit: Callable[[Problem], Estimate] = partial(_estimated, chosen, settings)
    for wrapper in _wrappers(settings):
        fit = partial(resolve_name(f"{__package__}.wrappers.{wrapper}:wrap"), options=settings, inner=fit)
    estimate = fit(problem)
    notes = list(dict.fromkeys([*estimate.notes, _SHRUNK] if problem.shrink else estimate.notes))
    return replace(estimate, notes=notes, model_name=model, options=settings)


def scope_for(problem: Problem, estimate: Estimate) -> Scope:
    parameters = estimate.parameters
    return Scope(Arrays(parameters), Equations(parameters), Variables(problem.values), problem.target.value_set)


def predict(problem: Problem, estimate: Estimate) -> np.ndarray:
    """The model's mean for each row, not capped."""
    scope = scope_for(problem, estimate)
    with np.errstate(all="ignore"):
        return np.full(problem.n, estimate.model.mean(scope.xp, scope), float)


def _wrappers(options: ModelOptions) -> list[str]:
    """The modules of the steps that the options ask for, innermost first."""
    asked = {}
    if isinstance(options, StepOptions):
        asked = {"monotone": options.monotone, "selection": options.select}
        asked |= {
            "correlating": isinstance(options, ResponseOptions) and options.correlated,
            "splitting": bool(options.split),
        }
    return [wrapper for wrapper, wanted in (asked | {"equating": options.equate}).items() if wanted]


def _estimated(model: Model, options: ModelOptions, problem: Problem) -> Estimate:
    estimator: Callable[..., Estimate] = partial(resolve_name(f"{__package__}.{model.estimator}"), **model.variant)
    try:
        estimate = learned(estimator, problem, options) if model.learner else estimator(problem, options)
    except np.linalg.LinAlgError as error:
        raise FitError(
            f"The {model.name} model is not identified: its terms are too close to collinear. Try fewer terms."
        ) from error
    if not all(map(math.isfinite, estimate.parameters.values())):
        raise FitError(f"The {model.name} model did not converge: a parameter is infinite. Try fewer terms.")
    if problem.wants_covariance and estimate.covariance is None and estimate.hessian is not None:
        estimate.covariance, estimate.statistics["Standard errors"] = covariance_of(problem, estimate)
    return estimate


def _require_suitable(problem: Problem, options: ModelOptions) -> None:
    if problem.response and problem.dimensions is None:
        raise FitError(
            f"{problem.model} is a response mapping, which models the five dimensions. Put their columns on the "
            "left of the formula: mo + sc + ua + pd + ad ~ ..."
        )
    if problem.response and problem.target.levels is None:
        raise FitError(
            f"Response mapping needs an EQ-5D value set, and {problem.target.id} has no tariff of its own. Give the "
            "value set of the dimensions as they were answered, or use a direct model such as aldvmm."
        )
    if not problem.response and len({problem.formula.equations[name] for name in DIMENSIONS}) > 1:
        raise FitError(f"{problem.model} has one equation for the utility. Five formulas are for response mapping.")
    if problem.robust and isinstance(options, ErrorOptions) and options.covariance == "classical":
        alone: list[Part] = [", or if each row is a different person give ", Setting("cluster", False)]
        raise FitError(
            "Classical errors are wrong with clusters or weights. Leave out ",
            Setting("covariance"),
            *([] if problem.weighted else alone),
            ".",
        )
