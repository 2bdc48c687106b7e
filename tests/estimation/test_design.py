import numpy as np
import pandas as pd
import pytest

import utilmap
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.run import predict, run

OWN = "index=-1:1"


@pytest.fixture
def frame():
    random = np.random.default_rng(1)
    pain, x = random.integers(1, 6, 300), random.uniform(0, 10, 300)
    utility = np.where(pain == 1, 1, 0.9 - 0.1 * pain + 0.02 * x + random.uniform(-0.05, 0.05, 300))
    return pd.DataFrame({"u": utility, "pain": pain, "x": x, "z": random.normal(size=300), "well": 1 * (pain == 1)})


def fit(frame, formula, model="ols", **keywords):
    return utilmap.fit(frame, formula, model, value_set=OWN, **keywords)


def test_a_level_chosen_only_in_full_health_is_merged_only_where_it_does_harm(frame):
    assert "mean/pain=2" in fit(frame, "u ~ C(pain)").parameters
    merged = fit(frame, "u ~ C(pain)", "glm")
    assert list(merged.parameters) == ["mean/constant", "mean/pain=3", "mean/pain=4", "mean/pain=5"]
    assert "levels of pain were merged (1 with 2)" in merged.summary()


@pytest.mark.parametrize("model", ["glm", "fractional"])
def test_without_merging_a_separated_fit_is_refused_rather_than_returned(frame, model):
    with pytest.raises(utilmap.FitError, match="did not converge"):
        fit(frame, "u ~ C(pain)", model, merge=False)


@pytest.mark.parametrize("model", ["ols", "glm", "median", "mm"])
def test_a_term_that_rests_on_one_person_does_not_spoil_a_robust_covariance(frame, model):
    frame = frame[frame.pain > 1].reset_index(drop=True)
    frame.loc[:1, "pain"] = 6
    frame = frame.assign(person=frame.index // 2, rare=1 * (frame.index == 9))
    fitted = fit(frame, "u ~ C(pain) + x + rare", model, cluster="person")
    assert list(fitted.parameters)[-2:] == ["mean/pain=5,6", "mean/x"]
    assert "mean/pain=6" in fit(frame, "u ~ C(pain) + x + rare", cluster=False).parameters


def test_two_rare_levels_that_differ_by_one_person_leave_a_usable_robust_covariance(frame):
    frame["stairs"] = np.random.default_rng(2).integers(1, 6, 300)
    frame.loc[:2, "pain"], frame.loc[:1, "stairs"] = 6, 6
    robust, classical = (fit(frame, "u ~ C(pain) + C(stairs)", covariance=it) for it in ("robust", "classical"))
    assert "rests on one person" in " ".join(robust.estimation.notes)
    assert robust.standard_errors["mean/pain=6"] == pytest.approx(classical.standard_errors["mean/pain=6"], rel=0.3)


def test_a_dummy_that_separates_is_left_out_with_a_note(frame):
    fitted = fit(frame, "u ~ x + well", "glm")
    assert list(fitted.parameters) == ["mean/constant", "mean/x"]
    assert "leaves out well" in fitted.summary()


def test_a_level_unseen_in_training_takes_its_neighbours_place(frame):
    problem = prepare(frame, "u ~ C(pain)", value_set=OWN)
    estimate = run(problem.take(problem.values["pain"] < 5), "ols", covariance=False)
    assert estimate.covariance is None
    assert predict(problem.take(problem.values["pain"] == 5), estimate) == pytest.approx(
        frame.u[frame.pain == 4].mean()
    )


def test_a_category_times_a_number_gives_every_level_a_slope(frame):
    alone, crossed = fit(frame, "u ~ C(pain):x"), fit(frame, "u ~ x + C(pain):x")
    assert "mean/pain=1:x" in alone.parameters
    assert alone.log_likelihood == pytest.approx(crossed.log_likelihood)


def test_collinear_terms_are_named_and_refused(frame):
    with pytest.raises(utilmap.FitError, match=r"total is collinear with x, pain\. Remove"):
        fit(frame.eval("total = 2 * x + pain + 3"), "u ~ x + z + pain + total")
    with pytest.raises(utilmap.FitError, match="one is the same in all its rows"):
        fit(frame.assign(one=1), "u ~ x + one")


@pytest.mark.parametrize("level", [0, 6], ids=["the base", "the last"])
def test_a_rare_level_that_two_items_share_is_merged_and_a_common_one_is_refused(frame, level):
    frame["stairs"] = np.random.default_rng(2).integers(1, 6, 300)
    frame.loc[:1, ["pain", "stairs"]] = level
    assert "another term has its rows" in " ".join(fit(frame, "u ~ C(pain) + C(stairs)").estimation.notes)
    with pytest.raises(utilmap.FitError, match="collinear"):
        fit(frame, "u ~ C(pain) + C(stairs)", merge=False)
    with pytest.raises(utilmap.FitError, match="collinear"):
        fit(frame, "u ~ pain + C(pain)")
    frame.loc[:30, ["pain", "stairs"]] = level
    with pytest.raises(utilmap.FitError, match="collinear"):
        fit(frame, "u ~ C(pain) + C(stairs)")


def test_too_few_rows_are_refused(frame):
    with pytest.raises(utilmap.FitError, match="too few rows: 4 for the 4 coefficients"):
        fit(frame[:4], "u ~ x + z + pain")
    with pytest.raises(utilmap.FitError, match="too few rows: MM"):
        fit(frame[:8], "u ~ x + z + pain", "mm")


def test_a_root_of_a_negative_number_is_refused(frame):
    with pytest.raises(utilmap.FitError, match=r"sqrt\(z\) has no value in \d+ row"):
        fit(frame, "u ~ sqrt(z)")


def test_over_two_thousand_parameters_are_refused(frame):
    with pytest.raises(utilmap.FitError, match="about 2,500 parameters, and the limit is 2,000"):
        fit(frame.assign(a=frame.index % 50, b=frame.index // 6), "u ~ C(a) * C(b)")


def test_fewer_clusters_than_parameters_are_refused(frame):
    with pytest.raises(utilmap.FitError, match="more clusters than parameters"):
        fit(frame, "u ~ x + z", cluster="well")
