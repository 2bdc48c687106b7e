"""A study from start to finish. Nothing is written here."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from utilmap.catalogue.loading import load
from utilmap.errors import DataError, FitError, errors_spelled
from utilmap.estimation.data.health import correlation_with_utility
from utilmap.estimation.data.problem import Problem
from utilmap.mapping.mapping import Mapping
from utilmap.messages import in_toml
from utilmap.progress import announce
from utilmap.study.description.sample import describe_sample, overlap_of
from utilmap.study.description.wording import describe_validation, note_on_items, notes_on_data, notes_on_results
from utilmap.study.result import Overlap, StudyResult
from utilmap.study.setup.candidates import candidates_of
from utilmap.study.setup.data import StudyData, prepared, read_data
from utilmap.study.setup.external import in_codes_of
from utilmap.study.setup.plan import StudyPlan
from utilmap.study.setup.subgroups import subgroups_of
from utilmap.study.setup.usual import safe_candidate, usual_candidates
from utilmap.study.validation import groups
from utilmap.study.validation.comparison import by_rule
from utilmap.study.validation.curves import directions_in, marginal_effects
from utilmap.study.validation.distribution import distribution_table, worth_simulating
from utilmap.study.validation.folds import NEVER, assign_folds
from utilmap.study.validation.judging import Judge
from utilmap.study.validation.metrics import Observed
from utilmap.study.validation.paired import change_table
from utilmap.study.validation.published import score_published
from utilmap.study.validation.simulation import SIMULATIONS
from utilmap.study.validation.trials import EXPECTED, Trial, fit_all, validate_all
from utilmap.study.validation.workers import workers

_MOST_REASONS_SHOWN = 8


def conduct(plan: StudyPlan, jobs: int | None = None, scheduler: str | None = None) -> StudyResult:
    announce("reading", 0, 1)
    existing = [load(name) for name in plan.published]
    # Whatever the study file could have wrong is settled before the slow part.
    with errors_spelled(in_toml):
        data = read_data(plan, existing)
        plan, problem, sample, value_set = data.plan, data.problem, data.sample, data.problem.target.value_set
        folds = assign_folds(plan.validation, problem.people, data.external, plan.seed)
        published = score_published(plan, existing, data, folds != NEVER)
        scorable = [np.isfinite(trial.predictions[EXPECTED]) for trial in published if not trial.failure]
        rows = np.flatnonzero(np.all([folds != NEVER, *scorable], axis=0))
        scored = problem.take(rows)
        if np.ptp(scored.y) == 0:
            raise DataError(
                f"validation: the utility is the same in all {scored.n:,} row(s), so nothing can be compared."
            )
        subgroups = subgroups_of(plan, data.frame, scored)
        utility = plan.utility or "utility"
        overlap = _overlap(plan, data, existing, utility)
        candidates = usual_candidates(data) if plan.models is None else candidates_of(plan.models, plan.predictors)
    observed = Observed(scored.y, scored.weights, scored.people)
    severity = sample.glossary.variable(plan.severity_score)
    scores, worst_end = scored.values[severity], "low" if correlation_with_utility(sample, severity) >= 0 else "high"
    bands = groups.severity_bands(scores, worst_end, plan.bands)
    directions = directions_in(sample, severity)
    judge = Judge(plan, sample, directions, rows, observed, bands, data.added_items)

    with workers(jobs, scheduler):
        fitted = fit_all(sample, candidates, directions)
        validate_all(problem, fitted, folds)
        if judge.finds_none_sensible(fitted):
            fitted += fit_all(sample, [safe_candidate(plan)], directions)
            validate_all(problem, fitted[-1:], folds)
        trials = list(by_rule([*fitted, *published]))
        _require_a_success(trials)
        announce("choice", 0, 1)
        verdict = judge.verdict(trials)
        predictions, comparison, trials = verdict.predictions, verdict.comparison, verdict.trials
        simulated, values = worth_simulating(trials, comparison), in_codes_of(sample, problem)
        distribution = distribution_table(simulated, values, rows, observed, value_set, plan.seed)

    gaps = (distribution["simulated"] - distribution["observed"]).abs().groupby(distribution["candidate"]).max()
    change = change_table(observed, predictions, scores if worst_end == "low" else -scores)
    by_candidate = change.set_index("candidate")
    for column, found in {
        "distribution_gap": gaps,
        "change_me": by_candidate["me"],
        "change_rmse": by_candidate["rmse"],
    }.items():
        comparison[column] = comparison["candidate"].map(found).astype(float)
    curves = {it.candidate.label: it.curves for it in trials if it.curves and not it.failure}
    instrument, unscored = problem.glossary.instrument, int(np.sum(folds != NEVER)) - len(rows)
    return StudyResult(
        title=plan.title or f"{instrument.title if instrument else 'Mapping'} to {value_set.title}",
        data_name=Path(plan.data).name,
        simulated=plan.simulated,
        seed=plan.seed,
        value_set=value_set,
        instrument=instrument.title if instrument else "",
        utility=utility,
        cluster=plan.cluster or None,
        weights=plan.weights,
        severity=plan.severity_score,
        worst_end=worst_end,
        predictors={trial.candidate.predictors: trial.candidate.terms for trial in fitted},
        sample=describe_sample(sample, utility),
        external_sample=describe_sample(data.external_sample, utility) if data.external_sample else None,
        overlap=overlap,
        validation=describe_validation(plan, folds, len(rows), candidates),
        comparison=comparison,
        bands=verdict.bands,
        by_observed=groups.band_table(observed, predictions, groups.utility_bands(scored.y, value_set.ceiling)),
        subgroups=groups.subgroup_table(observed, predictions, subgroups),
        differences=groups.difference_table(observed, predictions, {f"{plan.severity_score} band": bands} | subgroups),
        change=change,
        curves=pd.concat({name: it.table for name, it in curves.items()}, names=["candidate"])
        .reset_index(level=0)
        .reset_index(drop=True),
        marginal_effects=marginal_effects(curves[verdict.recommendation.candidate]),
        worst_level=groups.share_table(observed, _has_worst_level(scored), bands),
        distribution=distribution,
        simulations=SIMULATIONS,
        observed=scored.y,
        severity_scores=scores,
        mappings={it.candidate.label: it.mapping for it in trials if it.mapping and not it.failure},
        options={trial.candidate.label: trial.candidate.options for trial in trials},
        failures={trial.candidate.label: trial.failure for trial in trials if trial.failure},
        recommendation=verdict.recommendation,
        notes=[
            *data.notes,
            *notes_on_data(unscored, overlap.factors),
            *notes_on_results(comparison, verdict.bands),
            *note_on_items(comparison, verdict.recommendation, data.added_items),
        ],
    )


def _has_worst_level(problem: Problem) -> np.ndarray | None:
    if problem.dimensions is None or problem.target.levels is None:
        return None
    return (problem.dimensions == problem.target.levels).any(axis=1)


def _overlap(plan: StudyPlan, data: StudyData, published: Sequence[Mapping], utility: str) -> Overlap:
    # Read apart, so that a blank in a column that no candidate uses costs the candidates no row.
    named = [*plan.overlap.sources, *plan.overlap.targets]
    problem = prepared(plan, data.own_frame, published, plan.data, named) if named else data.sample
    return overlap_of(problem, plan.overlap, utility, data.sample.values)


def _require_a_success(trials: Sequence[Trial]) -> None:
    if all(trial.failure for trial in trials):
        reasons = [f"{trial.candidate.label}: {trial.failure}" for trial in trials[:_MOST_REASONS_SHOWN]]
        raise FitError("\n  ".join(["Every candidate failed.", *reasons]))
