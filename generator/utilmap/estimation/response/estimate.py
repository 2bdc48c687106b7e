"""The five dimensions' models, fitted one by one and joined by their stacked scores."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Literal

import numpy as np
from scipy.linalg import eigh

from utilmap.errors import FitError
from utilmap.estimation.data.design import DesignMatrix, column_count, design_of, require_few_parameters
from utilmap.estimation.data.equations import DIMENSIONS, Equation
from utilmap.estimation.data.item_prior import ItemPrior, item_prior
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate, joined
from utilmap.estimation.options import ResponseOptions
from utilmap.estimation.response.dimension import Dimension, DimensionFit
from utilmap.estimation.response.kinds import GeneralisedDimension, MultinomialDimension, OrderedDimension
from utilmap.estimation.solvers.covariance import covariance_of, inverse_information
from utilmap.estimation.solvers.matrices import distinct
from utilmap.mapping.families.response import Response

# A sandwich variance under this share of the model's own rests on a handful of rows.
_LEAST_SHARE = 0.5

KINDS: dict[str, type[Dimension]] = {
    "ordered": OrderedDimension,
    "generalised": GeneralisedDimension,
    "multinomial": MultinomialDimension,
}


def estimate(problem: Problem, options: ResponseOptions, kind: str, link: Literal["logit", "probit"]) -> Estimate:
    assert problem.dimensions is not None

    @cache
    def patterns(variables: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
        return distinct(np.array([problem.values[name] for name in sorted(variables)] or [np.zeros(problem.n)]))

    priors: dict[Equation, ItemPrior] = {}

    def prior(name: str) -> ItemPrior:
        if problem.equations[name] not in priors:
            priors[problem.equations[name]] = item_prior(problem, name)
        return priors[problem.equations[name]]

    @cache
    def shared_design(equation: Equation) -> DesignMatrix | None:
        """With no categories to merge, one design serves every dimension and run that none of its terms separates."""
        name = next(name for name in DIMENSIONS if problem.equations[name] == equation)
        return None if any(factor.kind == "levels" for factor in problem.factors(name)) else design_of(problem, name)

    answers = dict(zip(DIMENSIONS, problem.dimensions.T, strict=True))
    columns = {name: column_count(problem.equations[name], problem.levels) for name in DIMENSIONS}
    require_few_parameters(
        sum(size * KINDS[kind].slope_sets(answers[name], size - 1) for name, size in columns.items())
    )
    fits = {
        name: KINDS[kind](
            problem,
            name,
            answers[name],
            patterns(frozenset(problem.variables(name))),
            link,
            partial(prior, name),
            partial(shared_design, problem.equations[name]),
        ).fit()
        for name in DIMENSIONS
    }
    parts = {name: fit.estimate for name, fit in fits.items()}
    result = joined(Response(**{name: part.model for name, part in parts.items()}), list(parts.values()))
    if problem.n <= result.size and not problem.shrink:
        raise FitError(
            f"Too few rows: the five dimensions have {result.size} parameters between them, and there are "
            f"{problem.n} rows. Try fewer terms, ordered-logit or a direct model."
        )
    result.notes += [note for it in priors.values() for note in it.design.notes]
    result.statistics = {f"Log-likelihood, {name}": part.log_likelihood or 0.0 for name, part in parts.items()}
    if problem.wants_covariance:
        sandwich, kind_of_errors = covariance_of(problem, result)
        shortfall = _shortfall(sandwich, inverse_information(result), fits.values())
        result.covariance = sandwich + shortfall
        result.statistics["Standard errors"] = f"{kind_of_errors}, joint across dimensions"
        if shortfall.any():
            result.notes.append(
                "Some levels are too sparse for robust errors alone: where those give under half the model-based "
                "variance, the model-based one is used."
            )
    return result


def _shortfall(sandwich: np.ndarray, bread: np.ndarray, fits: Iterable[DimensionFit]) -> np.ndarray:
    """The sandwich of a level that few people chose is too small, or singular. This makes it up."""
    shortfall, stop = np.zeros_like(sandwich), 0
    for fit in filter(lambda fit: fit.estimate.parameters, fits):
        start, stop = stop, stop + len(fit.estimate.parameters)
        block = np.s_[start:stop, start:stop]
        spread = fit.expected_spread() if fit.estimate.prior is None else fit.expected_spread() + fit.estimate.prior
        modelled = bread[block] @ spread @ bread[block]
        shares, directions = eigh(sandwich[block], modelled)
        thin = shares < _LEAST_SHARE
        lacking = modelled @ directions[:, thin] * np.sqrt(1 - shares[thin])
        shortfall[block] = lacking @ lacking.T
    return shortfall
