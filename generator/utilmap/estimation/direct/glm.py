"""Generalised linear models and fractional regression, by quasi-likelihood with robust errors."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from utilmap.errors import FitError
from utilmap.estimation.data.design import design_of
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.direct.compact import Compact, cross_product
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import FractionalOptions, GlmOptions
from utilmap.estimation.solvers.covariance import covariance_of
from utilmap.estimation.solvers.newton import Derivatives, maximise
from utilmap.mapping.families.linear import Linear
from utilmap.messages import Setting

Curve = Callable[..., np.ndarray]
_TINY = 1e-15
# A coefficient on its way to infinity gains nothing by a further step, yet that step is longer than this.
_SETTLED = 0.01
_STALE = 0.1
# A first guess that spreads the linear predictor further than this overshoots a skewed outcome.
_LONGEST_START = 0.6


@dataclass(frozen=True)
class Link:
    forward: Callable[[float], float]
    mean: Curve
    slope: Curve  # of the linear predictor and the mean
    highest: float = 1 - _TINY


@dataclass(frozen=True)
class Variance:
    function: Curve
    quasi_likelihood: Curve  # of the outcome and the mean


LINKS = {
    "log": Link(math.log, np.exp, lambda _, mean: mean, math.inf),
    "logit": Link(logit, expit, lambda _, mean: mean * (1 - mean)),
    "probit": Link(ndtri, ndtr, lambda eta, _: np.exp(-eta * eta / 2) / math.sqrt(2 * math.pi)),
    "cloglog": Link(
        lambda mean: math.log(-math.log1p(-mean)),
        lambda eta: -np.expm1(-np.exp(eta)),
        lambda eta, mean: np.exp(eta) * (1 - mean),
    ),
}
VARIANCES = {
    "gaussian": Variance(np.ones_like, lambda y, mean: -((y - mean) ** 2) / 2),
    "poisson": Variance(lambda mean: mean, lambda y, mean: y * np.log(mean) - mean),
    "gamma": Variance(np.square, lambda y, mean: -y / mean - np.log(mean)),
    "binomial": Variance(lambda mean: mean * (1 - mean), lambda y, mean: y * np.log(mean) + (1 - y) * np.log(1 - mean)),
}
_PARK_FAMILIES = ("Gaussian", "Poisson", "gamma", "inverse Gaussian")


@dataclass(frozen=True)
class QuasiModel:
    link: Link
    variance: Variance

    def at(self, eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's mean, and its score and expected information for the linear predictor."""
        mean = np.clip(self.link.mean(eta), _TINY, self.link.highest)
        slope = self.link.slope(eta, mean)
        gain = slope / self.variance.function(mean)
        return mean, (y - mean) * gain, slope * gain

    def solve(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
        """By Fisher scoring, on standardised terms. None where there is no finite maximum."""

        known, hessian = np.zeros(len(y)), np.zeros(0)

        def objective(beta: np.ndarray) -> tuple[float, Derivatives]:
            mean, score, information = self.at(x @ beta, y)

            def derivatives() -> tuple[np.ndarray, np.ndarray]:
                nonlocal known, hessian
                # The gradient settles where the maximum is, so near it the last curvature will do.
                if not (np.abs(information - known) < _STALE * known).all():
                    known, hessian = information, -cross_product(x, weights * information)
                return (weights * score) @ x, hessian

            return weights @ self.variance.quasi_likelihood(y, mean), derivatives

        # The first step from a constant needs no matrix: it is least squares, over the link's slope.
        linear = (weights * y) @ x / weights.sum()
        constant = self.link.forward(linear[0])
        slopes = linear[1:] / self.link.slope(constant, linear[0])
        start = np.append(constant, slopes / max(1.0, float(np.linalg.norm(slopes)) / _LONGEST_START))
        ascent = maximise(objective, start, steps=500)
        if not ascent.converged or np.abs(x @ np.linalg.solve(ascent.hessian, ascent.gradient)).max() > _SETTLED:
            return None
        return ascent.parameters


def estimate(problem: Problem, options: GlmOptions) -> Estimate:
    family = options.family
    node = Linear(link="logit", scale="rescaled") if family == "gaussian" else Linear(link="log", scale="disutility")
    result, mean = _fit(problem, node, family)
    if problem.wants_covariance:
        floor, ceiling = problem.target.floor, problem.target.ceiling
        result.notes += _park_test(problem, (1 - mean) * (ceiling - floor) if family == "gaussian" else mean, result)
    return result


def estimate_fractional(problem: Problem, options: FractionalOptions) -> Estimate:
    return _fit(problem, Linear(link=options.link, scale="rescaled"), "binomial")[0]


def _fit(problem: Problem, node: Linear, family: str) -> tuple[Estimate, np.ndarray]:
    floor, ceiling = problem.target.floor, problem.target.ceiling
    rescaled = node.scale == "rescaled"

    def outcome(utility: np.ndarray) -> np.ndarray:
        return (utility - floor) / (ceiling - floor) if rescaled else ceiling - utility

    design = design_of(problem, needs=[problem.y < ceiling, *([problem.y > floor] if rescaled else [])])
    rows, model = Compact.of(problem, design), QuasiModel(LINKS[node.link], VARIANCES[family])
    solution = model.solve(rows.x, outcome(rows.y), rows.weights)
    if solution is None:
        raise FitError(
            f"The {problem.model} model did not converge: a coefficient grows without limit, as when a term picks "
            "out only people in full health. Use fewer terms, with ",
            Setting("merge", True),
            ", or try the Poisson family.",
        )
    mean, score, information = model.at(rows.x @ solution, outcome(rows.y))
    from_raw, score = np.linalg.inv(rows.to_raw), score[rows.places]
    result = Estimate(
        model=node,
        parameters=design.named("mean", rows.to_raw @ solution),
        hessian=-from_raw.T @ cross_product(rows.x, rows.weights * information) @ from_raw,
        scores=lambda: design.matrix * score[:, None],
        notes=design.notes,
        statistics={"Family and link": f"quasi-{family}, {node.link}"},
    )
    return result, mean[rows.places]


def _park_test(problem: Problem, disutility: np.ndarray, result: Estimate) -> list[str]:
    """Manning and Mullahy's modified Park test: a gamma-log model of squared residuals on the log mean."""
    squares = (problem.target.ceiling - problem.y - disutility) ** 2
    logs = np.log(disutility)
    spread = float(logs.std()) or 1.0
    x = np.stack([np.ones(problem.n), (logs - logs.mean()) / spread]).T
    model = QuasiModel(LINKS["log"], VARIANCES["gamma"])
    if (beta := model.solve(x, squares, problem.weights)) is None:
        return ["The modified Park test could not be computed."]
    _, score, information = model.at(x @ beta, squares)
    fitted = Estimate(
        None, {}, hessian=-cross_product(x, problem.weights * information), scores=lambda: x * score[:, None]
    )
    power, error = float(beta[1]) / spread, math.sqrt(covariance_of(problem, fitted)[0][1, 1]) / spread
    result.statistics |= {"Park test power": power, "Park test std. err.": error}
    chances = [math.erfc(abs(power - at) / error / math.sqrt(2)) for at in range(len(_PARK_FAMILIES))]
    tests = ", ".join(f"{name} ({at}) p = {chances[at]:.3f}" for at, name in enumerate(_PARK_FAMILIES))
    nearest = _PARK_FAMILIES[min(max(round(power), 0), len(_PARK_FAMILIES) - 1)]
    return [
        f"Modified Park test: the variance grows as the mean disutility to the power {power:.2f}, which is "
        f"nearest to the {nearest} family. Against each family's power: {tests}."
    ]
