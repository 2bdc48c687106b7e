import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.families import family_mapping, simulated_people
from tests.support.shared import shared_path
from utilmap.algebra.arrays import Arrays
from utilmap.trial.cohort import APPROXIMATE, ASSUMED
from utilmap.trial.spread import places, stand_in

PEOPLE = simulated_people(200)
MEANS = {**PEOPLE[["score", "pain", "age"]].mean(), "female": (PEOPLE.sex == "female").mean()}
SDS = PEOPLE[["score", "pain", "age"]].std().add_suffix("_sd").to_dict()
SHARES = {f"pain={level}": (PEOPLE.pain == level).mean() for level in range(1, 6)}


def linear(**terms):
    parameters = {"mean": {"constant": 0.3, "score": 0.01, "age": -0.001, "male": 0.02, **terms}}
    return family_mapping("linear").replace(parameters=parameters, covariance=None)


def cohort(mapping, **cells):
    given = {name: cell for name, cell in (MEANS | cells).items() if cell is not ...}
    return utilmap.summarise_cohorts(mapping, pd.DataFrame([given]), draws=50).iloc[0]


@pytest.mark.parametrize(("terms", "cells"), [({"pain": -0.02}, {}), ({"pain=4,5": -0.1}, {"pain": ..., **SHARES})])
def test_a_mapping_linear_in_what_is_given_reproduces_the_peoples_mean(terms, cells):
    row = cohort(linear(**terms), **cells)
    assert row["mean"] == pytest.approx(linear(**terms).predict(PEOPLE)["mapped_utility"].mean(), abs=1e-10)
    assert row["accuracy"].startswith("exact")


@pytest.mark.parametrize(
    "mapping", [linear(**{"pain=4,5": -0.1}), linear(**{"age^2": 1e-6}), linear(**{"age:female": 1e-3})]
)
def test_a_term_that_the_means_do_not_settle_is_labelled_approximate(mapping):
    assert cohort(mapping, **SDS)["accuracy"].startswith("approximate")


def patients(seed=1):
    """Simulated, and ill enough for a mixture to bend."""
    random = np.random.default_rng(seed)
    score = 48 * random.beta(2, 2.5, 4000)
    pain = np.clip(np.round(5 - score / 12 + random.normal(0, 0.7, 4000)), 1, 5)
    return pd.DataFrame({"score": score, "pain": pain, "age": random.uniform(50, 80, 4000), "female": [0, 1] * 2000})


def recording(mapping, people):
    correlations = {"names": list(people), "matrix": people.corr().round(4).to_numpy().tolist()}
    sample = {"means": people.mean().to_dict(), "sds": people.std().to_dict(), "correlations": correlations}
    return mapping.replace(sample=sample)


@pytest.mark.parametrize("name", ["aldvmm", "gamma", "ordered", "beta-mixture", "linear"])
def test_a_mean_and_its_sd_give_the_patients_own_mean_utility(name):
    people, mapping = patients(), family_mapping(name)
    row = cohort(mapping, **people.mean(), **people.std().add_suffix("_sd"))
    assert row["mean"] == pytest.approx(mapping.predict(people)["mapped_utility"].mean(), abs=0.003)
    assert row["accuracy"] == APPROXIMATE


def test_without_an_sd_the_recorded_spread_is_used_with_a_wider_interval_and_with_neither_there_is_no_number():
    people, mapping = patients(), family_mapping("gamma").replace(covariance=None)
    truth = mapping.predict(people)["mapped_utility"].mean()
    assumed = cohort(recording(mapping, patients(2)), **people.mean(), n=4000)
    given = cohort(mapping, **people.mean(), score_sd=people.score.std(), n=4000)
    assert (assumed["mean"], assumed["accuracy"]) == (pytest.approx(truth, abs=0.005), ASSUMED)
    assert assumed["se"] > 2 * given["se"]
    neither = cohort(mapping, **people.mean())
    assert pd.isna(neither["mean"])
    assert "score_sd" in neither["mapping_status"]


def test_a_cohorts_size_adds_its_sampling_error():
    row = cohort(linear(), score_sd=5, age_sd=0, female=1, n=101)
    assert row["se"] == pytest.approx(0.01 * 5 / 10, rel=0.01)
    assert pd.isna(cohort(linear())["se"])


@pytest.mark.parametrize(("mean", "sd"), [(2.4, 0.9), (1.3, 0.6), (4.5, 0.8), (3, 0), (3, 1.9)])
def test_stand_ins_for_an_item_are_whole_numbers_with_its_mean_and_sd(mean, sd):
    mapping = linear(pain=-0.02)
    pain = next(it for it in mapping.form().inputs if it.name == "pain")
    answers = stand_in(Arrays(), pain, mean, sd, places(mapping, mapping.form())["pain"])
    assert set(answers) <= {1, 2, 3, 4, 5}
    assert (answers.mean(), answers.std()) == (pytest.approx(mean, abs=0.025), pytest.approx(sd, abs=0.07))


def test_the_dsus_rule_takes_a_mean_as_it_is_and_averages_the_sexes():
    rule = utilmap.load("eq5d-3l-to-5l-dsu-mean")
    each = rule.predict(pd.DataFrame({"mean_utility": 0.7, "age": 60, "sex": ["F", "M"]}))["mapped_utility"]
    table = utilmap.summarise_cohorts(rule, pd.DataFrame({"mean_utility": [0.7], "age": 60, "female": 0.25}))
    assert table["mean"].item() == pytest.approx(each @ [0.25, 0.75])


@pytest.mark.parametrize("visit", ["pre", "post"])
def test_published_means_of_real_knee_patients_are_within_a_hundredth(visit):
    knee = pd.read_csv(shared_path("data/knee.csv.gz"), usecols=["visit", "oks", "age", "female", "eq5d"])
    mapping = utilmap.fit(knee[:3000], "eq5d ~ oks + age + female | oks", model="aldvmm", value_set="eq5d-3l-uk")
    people = knee.loc[knee.visit == visit, ["oks", "age", "female"]]
    paper = pd.DataFrame([{**people.mean(), "oks_sd": people.oks.std()}])
    row = utilmap.summarise_cohorts(mapping, paper, draws=20)
    assert row["mean"].item() == pytest.approx(mapping.predict(people)["mapped_utility"].mean(), abs=0.01)


def test_a_mean_between_levels_and_a_percentage_are_allowed():
    row = cohort(linear(**{"pain=3": -0.1}), score=20, age=50, pain="2.4", pain_sd=0.49, female="42%")
    assert row["mean"] == pytest.approx(0.3 + 0.2 - 0.05 + 0.02 * 0.58 - 0.1 * 0.4, abs=1e-3)


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ({"female": 42}, "invalid: female is 42"),
        ({"pain": 5.5}, "invalid: pain is 5.5"),
        ({"score_sd": 40}, "invalid: the SD of score is 40"),
        ({"score": ""}, "missing: score"),
        ({"pain": ..., "pain=1": 0.5, "pain=2": 0.2}, "invalid: the shares of pain add to 70%"),
    ],
)
def test_an_impossible_cohort_gets_no_utility(cells, status):
    row = cohort(linear(pain=-0.02), **cells)
    assert pd.isna(row["mean"])
    assert row["mapping_status"].startswith(status)


def test_a_cohorts_mean_is_reported_on_the_other_uk_value_set_by_the_rule_for_means():
    papers = pd.DataFrame({"oks": [19, None, 36], "oks_sd": 8, "age": [69, 60, 50], "female": "57%", "n": 200})
    own, moved = (
        utilmap.summarise_cohorts("oks-nhs", papers, draws=20, coding="0-4", report_on=it)
        for it in (None, "eq5d-5l-uk")
    )
    rule = pd.DataFrame({"mean_utility": own["mean"], "age": papers.age, "female": 0.57})
    expected = utilmap.summarise_cohorts("eq5d-3l-to-5l-dsu-mean", rule)["mean"]
    assert moved["mean"].tolist() == pytest.approx(expected.tolist(), nan_ok=True)
    assert set(moved["value_set"]) == {"eq5d-5l-uk"}
    assert (moved["lower"] < moved["mean"]).tolist() == [True, False, True]


def test_a_mean_that_fits_both_oxford_codings_needs_its_coding():
    def mean(total, **options):
        return utilmap.summarise_cohorts("oks-dakin2013-total", pd.DataFrame({"oks": [total]}), **options)["mean"][0]

    for total in 40, 50:
        with pytest.raises(utilmap.DataError, match="could be in the coding 1-5"):
            mean(total)
    assert mean(40, coding="1-5") == pytest.approx(-0.0404485 + 0.0224412 * 20)
    assert mean(10) == pytest.approx(-0.0404485 + 0.0224412 * 10)
