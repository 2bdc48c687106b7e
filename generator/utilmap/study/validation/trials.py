"""Fitting each candidate to the whole sample, and again without each fold to predict that fold.

Nothing that has seen a fold's held-out rows reaches its fit: no starting values, and nothing tuned or selected.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from utilmap.errors import FitError, UtilmapError
from utilmap.estimation.averaging import Member, average
from utilmap.estimation.data.equations import DIMENSIONS, PARTS
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.fitted import as_mapping
from utilmap.estimation.registry import find_model, options_of
from utilmap.estimation.run import predict, run, scope_for
from utilmap.mapping.families.response import Response
from utilmap.mapping.mapping import Mapping
from utilmap.messages import in_toml
from utilmap.study.setup.candidates import Candidate
from utilmap.study.validation.curves import Curves, Direction, curves_of
from utilmap.study.validation.simulation import simulated_blocks
from utilmap.study.validation.workers import run_all

EXPECTED = "expected"
_MOST_TASKS_A_CANDIDATE = 10
# A mixture's full search would take most of a study's time.
STARTS_IN_FOLDS = 6
_LARGE_SAMPLE = 10_000


@dataclass
class Trial:
    """One candidate's part in a study. Arrays have an entry for each row of the problem, NaN if never held out."""

    candidate: Candidate
    failure: str = ""
    mapping: Mapping | None = None
    # Of the whole sample. It never reaches a fold.
    estimate: Estimate | None = None
    curves: Curves | None = None
    # Not capped. By rule: EXPECTED, and any others that the candidate asks for.
    predictions: dict[str, np.ndarray] = field(default_factory=dict)
    levels_right: np.ndarray | None = None
    unseen_levels: int = 0
    # What a published mapping reads, for simulation.
    values: dict[str, np.ndarray] | None = None


@dataclass(frozen=True)
class _HeldOut:
    rows: np.ndarray
    predictions: dict[str, np.ndarray]
    levels_right: np.ndarray | None
    unseen_levels: int


def guarded(work: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the reason as text: no candidate's fault may cost the study the others."""
    try:
        return work(*arguments)
    except UtilmapError as error:
        return " ".join(error.worded(in_toml).split())
    except Exception as error:
        return f"an unexpected {type(error).__name__}: {error}"


def fit_all(sample: Problem, candidates: Sequence[Candidate], directions: dict[str, Direction]) -> list[Trial]:
    # The last listed tend to be the slowest, and should not be left to run alone at the end.
    fits = run_all("candidate", [partial(guarded, _fit, sample, it, directions) for it in reversed(candidates)])[::-1]
    return [Trial(it, failure=fit) if isinstance(fit, str) else fit for it, fit in zip(candidates, fits, strict=True)]


def _with_terms(problem: Problem, candidate: Candidate) -> Problem:
    return problem.with_terms(candidate.terms, response=candidate.kind == "response")


def _fit(sample: Problem, candidate: Candidate, directions: dict[str, Direction]) -> Trial:
    problem = _with_terms(sample, candidate)
    estimate = run(problem, candidate.model, candidate.options)
    mapping = as_mapping(problem, estimate, id=candidate.id)
    kept = replace(estimate, hessian=None, covariance=None)
    return Trial(candidate, mapping=mapping, estimate=kept, curves=curves_of(mapping, directions))


def averaged(sample: Problem, members: Sequence[Trial], directions: dict[str, Direction]) -> Trial:
    """Its held-out predictions are the mean of its members', each capped as the saved mapping caps them."""
    candidate = Candidate("average", f"{len(members)} models", kind="average", id="average")
    parts = [
        Member(_with_terms(sample, it.candidate), it.candidate.model, it.candidate.options, 1, start=it.estimate)
        for it in members
    ]
    mapping = as_mapping(parts[0].problem, average(parts), id=candidate.id)
    capped = [it.predictions[EXPECTED].clip(sample.target.floor, sample.target.ceiling) for it in members]
    return Trial(
        candidate,
        mapping=mapping,
        curves=curves_of(mapping, directions),
        predictions={EXPECTED: np.mean(capped, axis=0)},
        unseen_levels=max(it.unseen_levels for it in members),
    )


def validate_all(problem: Problem, trials: Sequence[Trial], folds: np.ndarray) -> None:
    """Fills in each trial's predictions, or its failure."""
    count = int(folds.max()) + 1

    def shares(candidate: Candidate) -> list[np.ndarray]:
        """The folds of each task. Half of a large sample is enough to start the other half's folds from."""
        halves = is_searched(candidate) and problem.n >= _LARGE_SAMPLE
        return np.array_split(np.arange(count), min(count, 2 if halves else _MOST_TASKS_A_CANDIDATE))

    work = [(trial, numbers) for trial in reversed(trials) if not trial.failure for numbers in shares(trial.candidate)]
    tasks = [partial(guarded, _hold_out, problem, it.candidate, folds, numbers) for it, numbers in work]
    for (trial, _), found in zip(work, run_all("fold", tasks), strict=True):
        if isinstance(found, str):
            trial.failure = trial.failure or f"in validation: {found}"
        else:
            for held in found:
                _record(trial, held, problem.n)


def is_searched(candidate: Candidate) -> bool:
    """Whether it is a mixture, whose maximum is found from many starts."""
    model = find_model(candidate.model)
    return not model.learner and "starts" in options_of(model) and candidate.options.get("components") != 1


def _record(trial: Trial, held: _HeldOut, n: int) -> None:
    for rule, predicted in held.predictions.items():
        if rule not in trial.predictions:
            trial.predictions[rule] = np.full(n, np.nan)
        trial.predictions[rule][held.rows] = predicted
    if held.levels_right is not None:
        trial.levels_right = np.full(n, np.nan) if trial.levels_right is None else trial.levels_right
        trial.levels_right[held.rows] = held.levels_right
    trial.unseen_levels += held.unseen_levels


def _hold_out(problem: Problem, candidate: Candidate, folds: np.ndarray, numbers: np.ndarray) -> list[_HeldOut]:
    problem, options, found, start = _with_terms(problem, candidate), candidate.options, [], None
    if is_searched(candidate):
        options = {"starts": STARTS_IN_FOLDS} | options
    if len(numbers) > 1 and is_searched(candidate):
        # One search serves all these folds, since it sees the rows of none of them.
        with suppress(FitError):
            start = run(problem.take(~np.isin(folds, numbers)), candidate.model, options, covariance=False)
    for number in numbers:
        rows = np.flatnonzero(folds == number)
        train, test = problem.take(folds != number), problem.take(rows)
        estimate = run(train, candidate.model, options, start=start, covariance=False)
        predictions, right = {EXPECTED: predict(test, estimate)}, None
        if not np.isfinite(predictions[EXPECTED]).all():
            raise FitError("the model has no value for some held-out rows.")
        if isinstance(estimate.model, Response):
            likeliest = _likeliest_levels(test, estimate)
            right = (likeliest == test.dimensions).mean(axis=1)
            predictions |= {rule: _by_rule(rule, test, estimate, likeliest, int(number)) for rule in candidate.rules}
        found.append(_HeldOut(rows, predictions, right, _unseen_levels(candidate, train, test)))
    return found


def _likeliest_levels(problem: Problem, estimate: Estimate) -> np.ndarray:
    scope = scope_for(problem, estimate)
    with np.errstate(all="ignore"):
        dimensions = estimate.model.probabilities(scope.xp, scope)
    best = [np.argmax([np.broadcast_to(it, problem.n) for it in chances.values()], axis=0) for chances in dimensions]
    return np.column_stack([np.array(list(chances))[at] for chances, at in zip(dimensions, best, strict=True)])


def _by_rule(rule: str, test: Problem, estimate: Estimate, likeliest: np.ndarray, fold: int) -> np.ndarray:
    value_set = test.target.value_set
    if rule == "most-likely":
        return value_set.values(likeliest)
    blocks = simulated_blocks(estimate.model, estimate.parameters, test.values, value_set, test.seed + fold)
    return np.concatenate([drawn.mean(axis=0) for _, drawn in blocks])


def _unseen_levels(candidate: Candidate, train: Problem, test: Problem) -> int:
    """How many held-out rows have a level that no training row has."""
    equations = DIMENSIONS if candidate.kind == "response" else PARTS[: find_model(candidate.model).parts]
    factors = {factor for name in equations for effect in train.equations[name] for factor in effect}
    unseen = [~np.isin(test.values[it.variable], train.values[it.variable]) for it in factors if it.kind == "levels"]
    return int(np.any(unseen, axis=0).sum())
