"""Monotone items (Ma 2024): levels are merged, or a term dropped, until no worse answer raises utility."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.health import End, best_ends
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.options import StepOptions
from utilmap.estimation.run import predict
from utilmap.estimation.wrappers.terms import effect_text, effects_of, is_supporting, require_terms, without
from utilmap.instruments.terms import Levels
from utilmap.messages import Setting

# Each step is tried on this many of the people who gave either answer.
PEOPLE_A_STEP = 200
MOST_STEPS = 100
_ROUNDING = 1e-9


@dataclass(frozen=True)
class AnswerStep:
    """From one answer to the next worse one."""

    variable: str
    better: float
    worse: float
    rows: np.ndarray


def wrap(problem: Problem, options: StepOptions, inner: Callable[[Problem], Estimate]) -> Estimate:
    ends, notes = best_ends(problem, problem.variables(*problem.equations_in_use))
    if not ends:
        raise FitError(
            Setting("monotone"), " needs a term that measures health, such as C(item). The formula has none."
        )
    steps = [step for variable, best in ends.items() for step in _steps(problem, variable, best)]
    current = replace(problem, wants_covariance=False)
    while True:
        estimate = inner(current)
        rises = _rises(current, estimate, steps)
        if max(rises) > _ROUNDING:
            current = _mended(current, steps[int(np.argmax(rises))])
            require_terms(current, "every item had a worse answer that raised utility")
        elif problem.wants_covariance and not current.wants_covariance:
            current = replace(current, wants_covariance=True)
        else:
            break
    return replace(estimate, notes=[*notes, *_changes(problem, current, ends), *estimate.notes])


def _steps(problem: Problem, variable: str, best: str) -> list[AnswerStep]:
    values = problem.values[variable]
    answers = _spaced(np.unique(values), MOST_STEPS + 1)
    return [
        AnswerStep(
            variable, *pair, _spaced(np.flatnonzero((values >= min(pair)) & (values <= max(pair))), PEOPLE_A_STEP)
        )
        for pair in pairwise(answers if best == "low" else answers[::-1])
    ]


def _spaced(items: np.ndarray, most: int) -> np.ndarray:
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def _rises(problem: Problem, estimate: Estimate, steps: list[AnswerStep]) -> list[float]:
    """For each step, the most that it raises anyone's utility, with their other answers unchanged."""
    people = problem.take(np.concatenate([step.rows for step in steps]))
    ends = np.cumsum([0, *(len(step.rows) for step in steps)])
    utilities = []
    for side in ("better", "worse"):
        for step, (start, stop) in zip(steps, pairwise(ends), strict=True):
            people.values[step.variable][start:stop] = getattr(step, side)
        utilities.append(predict(people, estimate))
    return np.maximum.reduceat(utilities[1] - utilities[0], ends[:-1]).tolist()


def _mended(problem: Problem, step: AnswerStep) -> Problem:
    effects = effects_of(problem, step.variable)
    if any(it.variable == step.variable and it.kind == "levels" for effect in effects for it in effect):
        groups = problem.levels[step.variable]
        first, last = sorted(at for at, group in enumerate(groups) for it in (step.better, step.worse) if it in group)
        joined = tuple(level for group in groups[first : last + 1] for level in group)
        if first < last and not np.isin(problem.values[step.variable], joined).all():
            return problem.with_levels(step.variable, (*groups[:first], joined, *groups[last + 1 :]))
    # Nothing is left to merge. A product, square or root goes before the term that it is built on.
    outermost = [effect for effect in effects if not is_supporting(effect, tuple(effects))]
    return without(problem, outermost[-1], problem.equations_in_use)


def _changes(before: Problem, after: Problem, ends: dict[str, End]) -> list[str]:
    changes = []
    for variable in ends:
        kept = effects_of(after, variable)
        changes += [f"dropped {effect_text(it)}" for it in effects_of(before, variable) if it not in kept]
        merged = [it for it in after.levels.get(variable, ()) if kept and it not in before.levels[variable]]
        changes += [f"merged {Levels(variable, group)}" for group in merged]
    if not changes:
        return ["No worse answer raised utility, so monotone changed nothing."]
    return [
        f"So that no worse answer raises utility, monotone {'; '.join(dict.fromkeys(changes))}. The standard errors "
        "take these choices as given."
    ]
