"""From the candidates' held-out predictions to their comparison, and to the mapping that is recommended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from utilmap.estimation.data.problem import Problem
from utilmap.study.result import Recommendation
from utilmap.study.setup.plan import StudyPlan
from utilmap.study.validation.choice import MOST_MEMBERS, Contest
from utilmap.study.validation.comparison import comparison_table
from utilmap.study.validation.curves import CLEAR_RISE, Direction
from utilmap.study.validation.groups import Group, band_table
from utilmap.study.validation.metrics import Observed
from utilmap.study.validation.paired import difference_intervals
from utilmap.study.validation.recommendation import considered, rule_text
from utilmap.study.validation.trials import EXPECTED, Trial, averaged, guarded


@dataclass(frozen=True)
class Verdict:
    # With the average, if one is recommended.
    trials: list[Trial]
    # By candidate, for each validation row; capped.
    predictions: dict[str, np.ndarray]
    bands: pd.DataFrame
    comparison: pd.DataFrame
    recommendation: Recommendation


@dataclass(frozen=True)
class Judge:
    plan: StudyPlan
    sample: Problem
    directions: dict[str, Direction]
    # Those of the validation problem that are scored.
    rows: np.ndarray
    observed: Observed
    bands: list[Group]
    added_items: list[str]

    def may_hand_on(self, trial: Trial) -> bool:
        if trial.failure or trial.mapping is None:
            return False
        return self.plan.allow_patient_rows or not trial.mapping.model.holds_patient_rows

    def finds_none_sensible(self, trials: Sequence[Trial]) -> bool:
        rises = [it.curves.largest_rise[1] for it in trials if it.curves and self.may_hand_on(it)]
        return min(rises, default=0) > CLEAR_RISE

    def verdict(self, trials: list[Trial]) -> Verdict:
        predictions, _, comparison = self._tables(trials)
        shareable = {it.candidate.label: it.mapping for it in trials if it.mapping and self.may_hand_on(it)}
        pool, concessions = considered(comparison, shareable, self.plan.criterion)
        errors = np.array([predictions[name] for name in pool.index]) - self.observed.utility
        parameters = pool["parameters"].to_numpy(float, na_value=np.finfo(np.float32).max)
        is_line = (pool["model"] == "ols") & (pool["predictors"] == next(iter(self.plan.predictors), None))
        on_items, lines = (np.flatnonzero(it).tolist() for it in (pool["predictors"].isin(self.added_items), is_line))
        singles = Contest(self.plan.criterion, errors, parameters, self.observed, self.bands, 1, on_items, lines)
        single = singles.decide(self.observed.weights)
        best_single = name = pool.index[single.members[0]]

        contest, decision, members = singles, single, []
        if self.plan.average and self.plan.criterion == "bias" and not concessions and len(pool) > 1:
            contest = replace(singles, most_members=MOST_MEMBERS)
            decision = contest.decide(self.observed.weights)
            name = pool.index[decision.members[0]]
        if len(decision.members) > 1:
            members = list(pool.index[decision.members])
            found = guarded(
                averaged, self.sample, [it for it in trials if it.candidate.label in members], self.directions
            )
            if isinstance(found, str):
                concessions.append(
                    f"The rule chose an average that could not be fitted, so averages were left out ({found})"
                )
                contest, decision, members, name = singles, single, [], best_single
            else:
                trials, name = [*trials, found], found.candidate.label
        if not members:
            best_single = name

        predictions, bands, comparison = self._tables(trials)
        marked = {
            "recommended": [name],
            "eligible": [name, *pool.index[decision.eligible]],
            "best_single": [best_single],
            "in_average": members,
        }
        for column, names in marked.items():
            comparison[column] = comparison["candidate"].isin(names)
        for column, values in difference_intervals(self.observed, predictions, name).items():
            comparison[column] = comparison["candidate"].map(values).astype(float)
        recommendation = Recommendation(
            candidate=name,
            mapping=next(it.mapping for it in trials if it.mapping and it.candidate.label == name),
            rule=rule_text(contest),
            reason=" ".join([*concessions, decision.reason]),
            predicted=predictions[name],
            members=members,
            best_single=best_single,
            expected_error=contest.expected_error(self.plan.seed),
        )
        return Verdict(trials, predictions, bands, comparison, recommendation)

    def _tables(self, trials: Sequence[Trial]) -> tuple[dict[str, np.ndarray], pd.DataFrame, pd.DataFrame]:
        value_set = self.sample.target.value_set
        predictions = {
            trial.candidate.label: trial.predictions[EXPECTED][self.rows].clip(value_set.floor, value_set.ceiling)
            for trial in trials
            if not trial.failure
        }
        bands = band_table(self.observed, predictions, self.bands)
        return predictions, bands, comparison_table(trials, self.rows, self.observed, value_set, bands)
