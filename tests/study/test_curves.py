import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.studies import conducted, knee_patients
from utilmap.study.validation.curves import TOGETHER, curves_of, marginal_effects

PLAIN = {"instrument": None, "dimensions": None, "cluster": None, "severity": "score"}


def turning_patients(lowest):
    """Utility is a parabola in the score, with its bottom at 10."""
    random = np.random.default_rng(1)
    score = random.integers(lowest, 49, 400)
    return pd.DataFrame({"score": score, "utility": 0.1 + (score - 10) ** 2 / 2000 + random.normal(0, 0.01, 400)})


def test_the_most_accurate_candidate_is_passed_over_if_it_turns_beyond_the_sample(tmp_path):
    sets = {"line": "score", "parabola": "score + I(score**2)"}
    result = conducted(tmp_path, turning_patients(14), **PLAIN, predictors=sets, ranges={"score": [0, 48]})
    table = result.comparison.set_index("predictors")
    assert table.at["parabola", "rmse"] < table.at["line", "rmse"] / 2
    assert table.at["parabola", "largest_rise"] == pytest.approx(10**2 / 2000, abs=0.01)
    assert result.recommendation.candidate == "ols, line"
    within = conducted(tmp_path, turning_patients(14), **PLAIN, predictors=sets, ranges={"score": [10, 48]})
    assert within.recommendation.candidate == "ols, parabola"


def test_a_study_with_no_sensible_candidate_adds_one(tmp_path):
    result = conducted(tmp_path, turning_patients(0), **PLAIN, predictors={"parabola": "score + I(score**2)"})
    assert result.recommendation.candidate == "ols shrink, parabola, straight terms"
    utilities = result.recommendation.mapping.predict(pd.DataFrame({"score": range(49)}))["mapped_utility"]
    assert utilities.is_monotonic_increasing


def test_an_item_is_moved_with_the_total_that_holds_it():
    patients = knee_patients()
    patients["utility"] = 0.015 * patients.filter(like="oks_").sum(axis=1) - 0.01 * patients["oks_pain"] + 0.1
    patients["utility"] += np.random.default_rng(1).normal(0, 0.001, len(patients))
    mapping = utilmap.fit(patients, "utility ~ oks + oks_pain", instrument="oks", value_set="eq5d-3l-uk")
    curves = curves_of(mapping, {})
    assert curves.largest_rise == ("", 0)
    effects = marginal_effects(curves).set_index("input")["per_unit"]
    assert effects[["oks_pain", "oks_work"]].tolist() == pytest.approx([0.005, 0.015], abs=2e-4)
    together = curves.table.loc[curves.table["input"] == TOGETHER, "utility"]
    assert together.round(6).nunique() == 49, "the total passes through each of its values"


def test_one_reversed_input_is_found_and_named(tmp_path):
    patients = knee_patients()
    patients["utility"] = 0.3 + 0.1 * patients["oks_pain"] - 0.02 * patients["oks_work"]
    patients["utility"] += np.random.default_rng(1).normal(0, 0.001, len(patients))
    result = conducted(tmp_path, patients, dimensions=None, predictors={"two": "oks_pain + oks_work + age"})
    assert result.comparison.loc[0, ["largest_rise_in", "largest_rise"]].tolist() == [
        "oks_work",
        pytest.approx(0.08, abs=1e-3),
    ]
    assert result.recommendation.candidate != "ols, two"


def test_a_score_with_no_range_is_checked_beyond_the_sample_and_shown_within_it(tmp_path):
    patients = turning_patients(12)
    patients["score"] += np.random.default_rng(0).uniform(0, 1, 400).round(2)
    result = conducted(tmp_path, patients, **PLAIN, predictors={"parabola": "score + I(score**2)"})
    assert result.comparison.at[0, "largest_rise"] > 0.0005
    assert result.marginal_effects.loc[0, ["from", "to"]].tolist() == pytest.approx(
        patients.score.agg(["min", "max"]).tolist()
    )
