"""Backward selection: by sign, then by p-value, with likelihood-ratio tests for squares and roots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from utilmap.errors import FitError
from utilmap.estimation.data.equations import DIMENSIONS, Effect, Factor
from utilmap.estimation.data.health import End, best_ends
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import StepOptions
from utilmap.estimation.run import predict, scope_for
from utilmap.estimation.wrappers.terms import effect_text, is_supporting, require_terms, without
from utilmap.instruments import terms

Fit = Callable[[Problem], Estimate]
AFTER_SELECTION = (
    "The standard errors take the selected terms as given, so they understate the uncertainty somewhat, and "
    "p-values after selection are too small."
)


@dataclass(frozen=True)
class Drop:
    equations: tuple[str, ...]
    effect: Effect
    reason: str


def wrap(problem: Problem, options: StepOptions, inner: Fit) -> Estimate:
    ends, notes = best_ends(problem, problem.variables(*problem.equations_in_use))
    current, dropped = replace(problem, wants_covariance=True), []
    # The dimensions are fitted apart, so each can lose a term in the same round.
    models = [(name,) for name in DIMENSIONS] if problem.response else [problem.equations_in_use]
    while True:
        estimate = inner(current)
        drops = [
            _wrong_sign(current, estimate, names, ends)
            or _least_significant(current, estimate, names, inner, options.alpha)
            for names in models
        ]
        if not (found := [drop for drop in drops if drop]):
            break
        for drop in found:
            current = without(current, drop.effect, drop.equations)
        dropped += found
        require_terms(current, f"none has the right sign and a p-value under {options.alpha:g}")
    return replace(estimate, notes=[*notes, *_account(problem, dropped, options.alpha), *estimate.notes])


def _wrong_sign(problem: Problem, estimate: Estimate, names: tuple[str, ...], ends: dict[str, End]) -> Drop | None:
    """Of the scores entered as plain numbers, the one whose better end most lowers the mean prediction."""
    harms = {}
    for variable, best in ends.items():
        effect = (Factor(variable),)
        holding = tuple(name for name in names if effect in problem.equations[name])
        if holding and not any(is_supporting(effect, problem.equations[name]) for name in names):
            values = problem.values[variable]
            nudge = 0.01 * values.std() * (1 if best == "high" else -1)
            better = replace(problem, values=problem.values | {variable: values + nudge})
            harm = _mean_health(problem, estimate, names[0]) - _mean_health(better, estimate, names[0])
            harms[Drop(holding, effect, "wrong sign")] = harm
    return max((drop for drop in harms if harms[drop] > 1e-12), key=harms.__getitem__, default=None)


def _mean_health(problem: Problem, estimate: Estimate, equation: str) -> float:
    """The mean utility; or for a dimension, minus its mean level."""
    if equation not in DIMENSIONS:
        return float(np.mean(problem.weights * predict(problem, estimate)))
    scope = scope_for(problem, estimate).within(equation, "")
    chances = getattr(estimate.model, equation).probabilities(scope.xp, scope)
    return -float(np.mean(problem.weights * sum(level * chance for level, chance in chances.items())))


def _least_significant(
    problem: Problem, estimate: Estimate, names: tuple[str, ...], inner: Fit, alpha: float
) -> Drop | None:
    tests = list(_tests(problem, estimate, names, inner))
    p, drop = max(tests, key=lambda test: test[0], default=(0, None))
    return drop if p >= alpha else None


def _tests(problem: Problem, estimate: Estimate, names: tuple[str, ...], inner: Fit) -> Iterator[tuple[float, Drop]]:
    assert estimate.covariance is not None
    values, places = np.array(list(estimate.parameters.values())), _places(estimate)
    for name in names:
        for effect in problem.equations[name]:
            if is_supporting(effect, problem.equations[name]):
                continue
            if not (at := places.get((name, frozenset(effect)))):
                yield 1.0, Drop((name,), effect, "no coefficient left")
                continue
            statistic, test = _likelihood_ratio(problem, estimate, name, effect, inner), "likelihood ratio, "
            if statistic is None:
                statistic, test = values[at] @ np.linalg.solve(estimate.covariance[np.ix_(at, at)], values[at]), ""
            p = float(chdtrc(len(at), statistic))
            yield p, Drop((name,), effect, f"{test}p = {p:.3g}")


def _likelihood_ratio(problem: Problem, full: Estimate, name: str, effect: Effect, inner: Fit) -> float | None:
    """For a square or a root. The test needs a true likelihood of independent, equally weighted rows."""
    curved = any(factor.kind == "root" or factor.power > 1 for factor in effect)
    if not curved or full.log_likelihood is None or problem.weighted or problem.clusters is not None:
        return None
    try:
        reduced = inner(replace(without(problem, effect, [name]), wants_covariance=False, start=full))
    except FitError:
        return None
    assert reduced.log_likelihood is not None
    return max(2 * (full.log_likelihood - reduced.log_likelihood), 0)


def _places(estimate: Estimate) -> dict[tuple[str, frozenset[Factor]], list[int]]:
    """Where each effect's coefficients lie, across components, masses or thresholds."""
    places: dict[tuple[str, frozenset[Factor]], list[int]] = {}
    for at, name in enumerate(estimate.parameters):
        head, *_, term = name.split("/") if "/" in name else (name, "constant")
        equation = "membership" if head.startswith("membership") else "masses" if head.startswith("mass") else "mean"
        effect = frozenset(map(_as_factor, terms.parse_term(term).factors))
        if head not in DIMENSIONS or name.count("/") > 1:
            places.setdefault((head if head in DIMENSIONS else equation, effect), []).append(at)
    return places


def _as_factor(factor: terms.Factor) -> Factor:
    if not isinstance(factor, terms.Power):
        return Factor(factor.variable, "log" if isinstance(factor, terms.Log) else "levels")
    if factor.exponent == 0.5:
        return Factor(factor.variable, "root")
    return Factor(factor.variable, "number", int(factor.exponent))


def _account(problem: Problem, dropped: list[Drop], alpha: float) -> list[str]:
    opening = f"Backward selection at p < {alpha:g}"
    if not dropped:
        return [f"{opening} kept every term."]
    listed = []
    for drop in dropped:
        source = f" from {' and '.join(drop.equations)}" if len(problem.equations_in_use) > 1 else ""
        listed.append(f"{effect_text(drop.effect)}{source} ({drop.reason})")
    return [f"{opening} dropped, in order: {'; '.join(listed)}.", AFTER_SELECTION]
