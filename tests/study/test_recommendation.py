import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.studies import conducted, knee_patients, small_study
from utilmap.study.validation.choice import Contest
from utilmap.study.validation.groups import severity_bands
from utilmap.study.validation.metrics import Observed
from utilmap.study.validation.recommendation import considered

COLUMNS = ["candidate", "rmse", "largest_rise", "bic", "likelihood_family"]
TABLE = [
    ("plain", 0.200, 0.0, 90, "a"),
    ("lower bic", 0.203, 0.03, 80, "a"),
    ("absurd", 0.100, 0.031, 10, "b"),
    ("median", 0.150, 0.0, None, ""),
    ("no covariance", 0.140, 0.0, None, ""),
    ("published", 0.100, 0.0, None, ""),
]


def pool(criterion, only=None):
    table = pd.DataFrame(TABLE, columns=COLUMNS)
    table["kind"] = table["candidate"].where(table["candidate"] == "published", "direct")
    ols, median = (small_study().mappings[f"{model}, total"] for model in ("ols", "median"))
    mappings = dict.fromkeys(table["candidate"], ols) | {
        "median": median,
        "no covariance": ols.replace(covariance=None),
    }
    kept, concessions = considered(table, {name: mappings[name] for name in only or mappings}, criterion)
    return list(kept.index), " ".join(concessions)


@pytest.mark.parametrize(
    ("criterion", "expected"),
    [
        ("bias", ["plain", "lower bic"]),
        ("mae", ["plain", "lower bic", "median", "no covariance"]),
        ("bic", ["lower bic"]),
    ],
)
def test_each_rule_has_its_own_conditions_and_none_takes_an_absurd_mapping(criterion, expected):
    assert pool(criterion) == (expected, "")


@pytest.mark.parametrize(
    ("only", "concession"),
    [(["median", "no covariance"], "no PSA"), (["median"], "No candidate estimates the mean")],
)
def test_a_condition_that_nothing_meets_is_dropped_openly(only, concession):
    kept, concessions = pool("bias", only)
    assert kept == only[-1:]
    assert concession in concessions


def contest(errors, criterion="bias", most_members=3, parameters=None, **places):
    count, n = np.shape(errors)
    observed, bands = Observed(np.zeros(n), np.ones(n), np.arange(n)), severity_bands(np.arange(n * 1.0), "low")
    parameters = np.array(parameters or [5] * count)
    return Contest(criterion, np.array(errors), parameters, observed, bands, most_members, **places)


def chosen(errors, **options):
    return contest(errors, **options).decide(np.ones(len(errors[0]))).members


def noise(rows, count=1, seed=0):
    return np.random.default_rng(seed).normal(0, 1, (count, rows))


def test_an_average_is_chosen_only_where_it_helps_and_no_larger_than_it_needs_to_be():
    shared, first, second = noise(2000, 3) * [[0.2], [0.05], [0.05]]
    assert chosen([shared + first, shared + first, shared - first, shared + second]) in ([0, 2], [1, 2])
    assert chosen([shared + first, shared, shared - first]) == [1]
    assert len(chosen([shared + first, shared - first], most_members=1)) == 1


def test_of_equally_accurate_candidates_the_one_with_fewer_parameters_is_chosen():
    [error] = noise(500) * 0.2
    assert chosen([error, error * 1.001, error * 1.01], parameters=[30, 10, 3]) == [1]


def test_of_equally_accurate_candidates_the_less_biased_in_poor_health_is_chosen():
    error = np.resize([0.2, -0.2], 500)
    biased = error + 0.02 * (np.arange(500) < 50)
    assert chosen([biased, error * 1.003], most_members=1, parameters=[3, 30]) == [1]


@pytest.mark.parametrize(("rows", "expected"), [(40_000, [1]), (400, [0])])
def test_a_small_bias_in_poor_health_counts_only_where_it_can_be_measured(rows, expected):
    error = np.resize([0.2, -0.2], rows)
    biased = error + 0.02 * (np.arange(rows) < rows / 10)
    assert chosen([biased, error * 1.01], most_members=1) == expected


@pytest.mark.parametrize(("ratio", "expected"), [(0.995, [0]), (0.98, [1])])
def test_items_must_beat_the_scores_by_more_than_a_hair(ratio, expected):
    [error] = noise(500) * 0.2
    assert chosen([error, error * ratio], on_items=[1]) == expected


@pytest.mark.parametrize(("rows", "expected"), [(100, [0, 1]), (10_000, [1])])
def test_a_lead_over_ols_that_may_be_luck_is_averaged_with_it(rows, expected):
    error = np.resize([0.2, -0.2], rows)
    errors = [error + np.resize([0.03, 0.03, -0.03, -0.03], rows), error]
    assert (chosen(errors), chosen(errors, lines=[0])) == ([1], expected)


def test_mae_and_rmse_each_choose_their_own():
    errors = [np.resize([0.1, -0.1], 100), np.resize([0, 0, 0, 0.3], 100)]
    assert (chosen(errors, criterion="rmse"), chosen(errors, criterion="mae")) == ([0], [1])


def test_the_expected_error_removes_the_winners_luck():
    # Every candidate's true RMSE is 0.2.
    winners, expected = [], []
    for seed in range(8):
        errors = noise(100, 40, seed) * 0.2
        winners.append(np.sqrt(np.mean(errors**2, axis=1)).min())
        expected.append(contest(errors, "rmse").expected_error(seed).rmse)
    assert np.mean(winners) < 0.175
    assert np.mean(expected) == pytest.approx(0.2, abs=0.008)


def test_a_recommended_average_is_the_mean_of_its_members_and_has_psa(tmp_path):
    sets = {"first": "oks_pain + oks_work + oks_washing", "second": "oks_stairs + oks_walking + oks_shopping"}
    result = conducted(tmp_path, predictors=sets)
    recommendation, patients = result.recommendation, knee_patients()
    assert recommendation.members == ["ols, first", "ols, second"]
    each = [result.mappings[name].predict(patients)["mapped_utility"] for name in recommendation.members]
    recommendation.mapping.save(tmp_path / "average.json")
    saved = utilmap.load(tmp_path / "average.json")
    assert saved.predict(patients)["mapped_utility"].tolist() == pytest.approx(np.mean(each, axis=0))
    assert saved.covariance
    table = result.comparison.set_index("candidate")
    assert table["rmse"].idxmin() == recommendation.candidate
    assert table["rmse"][recommendation.members].idxmin() == recommendation.best_single == table["best_single"].idxmax()
    assert conducted(tmp_path, predictors=sets, average=False).recommendation.candidate == recommendation.best_single
