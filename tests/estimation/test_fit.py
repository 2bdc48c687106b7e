"""From a table as people keep it to a mapping that stands alone."""

import pickle

import numpy as np
import pytest

import utilmap
from tests.support.shared import shared_frame
from tests.support.simulated_surveys import simulated_knees, simulated_survey
from utilmap import DataError, FitError
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.registry import MODELS, options_of
from utilmap.estimation.run import run

UK = "eq5d-3l-uk"


@pytest.fixture
def knee():
    return simulated_knees(1000)


def fit(frame, formula="eq5d ~ oks + age + female", model="ols", value_set=UK, **keywords):
    return utilmap.fit(frame, formula, model, value_set=value_set, **keywords)


def verdicts(mapping, frame, **changes):
    count = len(next(iter(changes.values())))
    return [status.partition(":")[0] for status in mapping.predict(frame[:count].assign(**changes)).mapping_status]


def same(first, second):
    return list(first.parameters.values()) == pytest.approx(list(second.parameters.values()))


def test_the_hip_utilities_stored_as_float32_give_the_same_fit_and_summary():
    hip = shared_frame("data/hip_2012.csv").astype({"eq5d": "float32"})
    fitted = fit(hip, "eq5d ~ hr | 1", "aldvmm", components=2)
    assert fitted.log_likelihood == pytest.approx(706.324, abs=1e-3)
    assert [fitted.estimation.statistics[f"Rows at the {it}"] for it in ("floor", "gap", "ceiling")] == [4, 392, 3875]
    assert "= -1398.65\n" in fitted.summary()
    assert "= -1347.80\n" in fitted.summary()


def test_utilities_stored_as_float32_still_find_the_gap(knee):
    problem = prepare(knee.astype({"eq5d": "float32"}), "eq5d ~ oks", value_set=UK)
    assert (problem.y == 0.883).sum() == (knee.eq5d == 0.883).sum() > 0


def test_utilities_rounded_to_two_decimals_still_find_the_gap(knee):
    problem = prepare(knee.round({"eq5d": 2}), "eq5d ~ oks", value_set=UK)
    assert (problem.y == 0.883).sum() == (knee.eq5d == 0.883).sum() > 0


@pytest.mark.parametrize("wrong", [1.01, -0.6, 99])
def test_a_utility_outside_the_value_set_is_refused(knee, wrong):
    knee.loc[3, "eq5d"] = wrong
    with pytest.raises(DataError, match=f"outside the range of {UK}.*such as {wrong}"):
        fit(knee)


def test_a_utility_in_the_gap_is_refused_only_by_a_model_that_uses_the_gap(knee):
    knee.loc[3, "eq5d"] = 0.95
    assert fit(knee).n == 1000
    with pytest.raises(FitError, match="crosswalk"):
        fit(knee, model="aldvmm")


def test_the_utility_can_come_from_the_dimensions_in_any_order(knee):
    expected = fit(knee, "eq5d ~ oks")
    assert same(fit(knee, "mo + sc + ua + pd + ad ~ oks"), expected)
    named = knee.rename(columns={"mo": "Mobility", "sc": "Self-Care", "ad": "ad_3L"})
    assert same(fit(named, "ad_3L + Mobility + `Self-Care` + ua + pd ~ oks"), expected)
    assert same(fit(knee.rename(columns={"mo": "Mobility"}), "mo + sc + ua + pd + ad ~ oks"), expected)


def test_five_level_answers_under_a_three_level_value_set_are_refused():
    with pytest.raises(DataError, match="from 1 to 3"):
        fit(simulated_survey(), "mo + sc + ua + pd + ad ~ pf")


def test_a_utility_that_disagrees_with_its_dimensions_is_refused(knee):
    with pytest.raises(DataError, match="not the value of the five dimensions"):
        prepare(knee.eval("eq5d = eq5d * 0.9"), "eq5d ~ oks", value_set=UK, dimensions=["mo", "sc", "ua", "pd", "ad"])


@pytest.mark.parametrize(("crosswalk", "tariff"), [("eq5d-5l-to-3l-dsu", None), ("eq5d-5l-to-3l-vanhout2012", UK)])
def test_a_crosswalk_is_a_target_with_no_gap(crosswalk, tariff):
    frame = simulated_survey().drop(columns="pain")
    frame["walked"] = utilmap.load(crosswalk, tariff).predict(frame).mapped_utility
    target = f"{crosswalk}:{tariff}" if tariff else crosswalk
    fitted = fit(frame, "mo + sc + ua + pd + ad ~ pf", value_set=target)
    assert same(fitted, fit(frame, "walked ~ pf", value_set=target))
    assert (fitted.value_set.floor, fitted.value_set.gap) == (-0.594, None)


def test_a_target_may_be_the_users_own(knee):
    for given in "HUI=-0.6:0.9:1", {"name": "HUI", "floor": -0.6, "gap": 0.9, "ceiling": 1}:
        scale = fit(knee, value_set=given).value_set
        assert (scale.id, scale.floor, scale.gap, scale.ceiling) == ("HUI", -0.6, 0.9, 1)
    for wrong in "HUI=1:0", "HUI=0", "HUI=0:1:2:3", f"{UK}=0:1", "uk", None:
        with pytest.raises(utilmap.UtilmapError):
            fit(knee, value_set=wrong)


def test_text_cells_and_other_headers_give_the_same_fit(knee):
    typed = knee.astype(str).rename(columns={"oks": "OKS total (0-48)", "eq5d": "EQ-5D", "age": "AGE"})
    typed["sex"] = np.where(typed.pop("female") == "1", " F", "male")
    fitted = fit(typed, "`EQ-5D` ~ `OKS total (0-48)` + age + C(sex)")
    assert same(fitted, fit(knee))
    assert fitted.predict(typed).mapped_utility.equals(fit(knee).predict(knee).mapped_utility)
    assert same(fit(typed, columns={"oks": "OKS total (0-48)", "eq5d": "EQ-5D"}), fitted)


def test_bare_numbers_for_sex_need_their_meaning(knee):
    coded = knee.assign(sex=knee.female + 1).drop(columns="female")
    with pytest.raises(DataError, match="sex"):
        fit(coded, "eq5d ~ oks + age + sex")
    assert same(fit(coded, "eq5d ~ oks + age + sex", sex="1=male,2=female"), fit(knee))


def test_missing_and_mistyped_rows_are_left_out_and_counted(knee):
    messy = knee.astype(object)
    messy.loc[0, "oks"], messy.loc[1, "eq5d"], messy.loc[2, "id"], messy.loc[3, "oks"] = "", "NA", None, "2o"
    fitted = fit(messy, cluster="id")
    assert same(fitted, fit(knee[4:]))
    assert "3 of 1,000 rows were left out for a missing value" in fitted.summary()
    assert "1 of 1,000 rows were left out for an invalid value of oks" in fitted.summary()


def test_many_invalid_rows_stop_the_fit(knee):
    knee.loc[:20, "age"] = 999
    with pytest.raises(DataError, match=r"21 of 1,000 rows are invalid.*age is 999"):
        fit(knee)


def test_a_code_for_all_columns_is_missing_only_where_it_is_no_answer(knee):
    clean = knee[30:].copy()
    knee.loc[:9, "oks"], knee.loc[10:19, "oks_pain"], knee.loc[20:29, "eq5d"] = 99, 9, 9
    assert (clean.oks == 9).any()
    formula = "eq5d ~ oks + C(oks_pain)"
    assert same(fit(knee, formula, missing=[9, 99]), fit(clean, formula))
    with pytest.raises(DataError, match="levels of oks_pain jump from 4 to 9"):
        fit(knee, formula)


def test_a_value_beyond_the_sample_by_over_a_tenth_of_its_width_is_invalid():
    hip = simulated_knees().eval("hr = oks / 10").query("hr >= 0.8")
    found = verdicts(fit(hip, "eq5d ~ hr"), hip, hr=[1.2, 0.5, 5.2, 5.21, 12])
    assert found == ["ok", "caution", "caution", "invalid", "invalid"]
    assert verdicts(fit(hip, "eq5d ~ hr", ranges={"hr": (0, 4.8)}), hip, hr=[0, 4.9]) == ["caution", "invalid"]
    with pytest.raises(FitError, match="`ranges` names ohs"):
        fit(hip, "eq5d ~ hr", ranges="ohs=0:48")


def test_more_is_accepted_beyond_an_end_that_few_rows_are_near(knee):
    knee["score"] = np.append([8, 12, 13], np.resize(np.arange(14, 25), 997))
    assert verdicts(fit(knee, "eq5d ~ score"), knee, score=[4, 3.9, 25.6, 25.7]) == ["caution", "invalid"] * 2


def test_a_fitted_category_takes_its_own_levels_only(knee):
    fitted = fit(knee, "eq5d ~ C(oks_pain) + visit + C(age)")
    assert verdicts(fitted, knee, oks_pain=[2, 2.5, 5]) == ["ok", "invalid", "invalid"]
    assert verdicts(fitted, knee, visit=["PRE ", "later", 1, ""]) == ["ok", "invalid", "invalid", "missing"]
    assert verdicts(fitted, knee, age=[65, "75.0", 70, 2]) == ["ok", "ok", "invalid", "invalid"]
    by_visit = fit(knee, "eq5d ~ visit").predict(knee).mapped_utility
    assert by_visit.to_numpy() == pytest.approx(knee.groupby("visit").eq5d.transform("mean").to_numpy())


def test_children_need_a_declared_range_of_ages(knee):
    knee["age"] = knee.age // 6
    with pytest.raises(DataError, match="ranges"):
        fit(knee)
    assert verdicts(fit(knee, ranges="age=5:17"), knee, age=[12, 40]) == ["ok", "invalid"]


def test_a_value_set_for_children_takes_their_ages(knee):
    fitted = fit(knee.assign(age=knee.age // 6), "mo + sc + ua + pd + ad ~ oks + age", value_set="eq5d-y-3l-es")
    assert verdicts(fitted, knee, age=[12, 40]) == ["ok", "invalid"]


def test_the_mapping_records_its_samples_spreads_and_correlations(knee):
    sample, columns = fit(knee).sample, knee[["oks", "age", "female"]]
    assert sample.sds == pytest.approx(columns.std().to_dict(), rel=1e-5)
    assert sample.correlations.names == list(columns)
    np.testing.assert_allclose(sample.correlations.matrix, columns.corr(), atol=1e-4)


def test_with_an_instrument_the_mapping_takes_items_or_scores_and_checks_them(knee):
    items = knee.drop(columns="oks")
    fitted = fit(items, instrument="oks")
    assert same(fitted, fit(knee))
    assert verdicts(fitted, items, oks_pain=[2, 9, 2, 2]) == ["ok", "invalid", "ok", "ok"]
    assert verdicts(fitted, knee[["oks", "age", "female"]], oks=[10, 49]) == ["ok", "invalid"]
    with pytest.raises(FitError, match="no item or score of haq"):
        fit(knee, instrument="haq")


def test_a_header_named_in_the_formula_is_read_though_another_visits_stands_beside_it(knee):
    both = knee[["eq5d", "oks", "age", "female"]].assign(oks_6m=48 - knee.oks)
    assert same(fit(both, instrument="oks"), fit(knee))


def test_the_saved_file_predicts_alike_and_holds_no_rows(knee, tmp_path):
    knee["id"] = "patient-" + knee.id.astype(str)
    fitted = fit(knee, cluster="id", instrument="oks")
    fitted.save(tmp_path / "knee.json")
    loaded, text = utilmap.load(tmp_path / "knee.json"), (tmp_path / "knee.json").read_text(encoding="utf-8")
    assert loaded.predict(knee).equals(fitted.predict(knee))
    assert len(loaded.checks) == 3
    assert loaded.sample.means["utility"] == pytest.approx(knee.eq5d.mean())
    assert "patient-" not in text
    assert len(text) < 12_000


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"model": "aldvm"}, "Did you mean aldvmm"),
        ({"components": 2}, "ols has no option 'components'. It belongs to"),
        ({"model": "glm", "family": "beta"}, "'poisson', 'gamma' or 'gaussian', not 'beta'"),
        ({"model": "clad", "bootstrap": 2.5}, "`bootstrap` should be a valid integer"),
        ({"model": "clad", "bootstrap": 20}, "greater than or equal to 50"),
        ({"alpha": 0.1}, "`alpha` does nothing without `select`"),
        ({"cluster": "id", "covariance": "classical"}, "wrong with clusters"),
        ({"model": "ordered-logit"}, "five dimensions"),
        ({"formula": "eq5d ~ eq5d + oks"}, "both sides"),
        ({"formula": "oks + age"}, "needs the utility's column"),
        ({"formula": "eq5d ~ oks_totl"}, "Nearest"),
        ({"formula": "eq5d ~ sqrt(visit)"}, "is a category"),
        ({"formula": "mo ~ oks; sc ~ age; ua ~ oks; pd ~ oks; ad ~ oks"}, "for response mapping"),
        ({"weights": "eq5d"}, "cannot be negative"),
    ],
)
def test_a_mistake_is_named(knee, keywords, message):
    with pytest.raises(utilmap.UtilmapError, match=message):
        fit(knee, **keywords)


def test_an_option_has_one_type_in_every_model():
    types = {(name, option.type) for model in MODELS.values() for name, option in options_of(model).items()}
    assert len(types) == len(dict(types))


def test_a_problem_and_its_estimate_can_go_to_another_process(knee):
    problem = prepare(knee, "eq5d ~ oks", value_set=UK, cluster="id", also=["C(oks_pain) + age"])
    candidate = problem.with_terms("C(oks_pain) + age")
    sent, estimate = pickle.loads(pickle.dumps((candidate, run(candidate, "ols"))))
    assert run(sent, "ols").parameters == estimate.parameters
    assert same(estimate, fit(knee, "eq5d ~ C(oks_pain) + age"))


@pytest.mark.parametrize("value_set", ["eq5d-5l-uk", "eq5d-5l-to-3l-vanhout2012:eq5d-3l-uk"])
def test_three_level_answers_are_not_valued_as_five_level_ones(value_set):
    knee = simulated_knees(500)
    with pytest.raises(utilmap.DataError, match="look like EQ-5D-3L"):
        utilmap.fit(knee, "mo + sc + ua + pd + ad ~ oks", value_set=value_set)


def test_a_small_well_sample_with_nobody_above_level_three_is_still_five_level():
    well = simulated_survey().query("mo < 4 and sc < 4 and ua < 4 and pd < 4 and ad < 4").head(60)
    assert utilmap.fit(well, "mo + sc + ua + pd + ad ~ pain", value_set="eq5d-5l-uk").n == 60


def test_utilities_inside_the_gap_are_pointed_out_by_a_model_that_ignores_it():
    promis = simulated_survey()
    right, wrong = (utilmap.fit(promis, "eq5d ~ pf", value_set=it) for it in ("eq5d-5l-uk", "eq5d-3l-uk"))
    assert "lie between 0.883 and 1" in " ".join(wrong.estimation.notes)
    assert "lie between" not in " ".join(right.estimation.notes)


def test_an_id_that_repeats_is_the_cluster_unless_that_is_refused():
    frame = simulated_knees(200).iloc[np.arange(400) // 2].assign(id=np.arange(400) // 2)
    unasked, asked, refused = (fit(frame, "eq5d ~ oks", cluster=it) for it in (None, "id", False))
    assert unasked.standard_errors == asked.standard_errors
    assert "Values of id repeat" in unasked.summary()
    assert refused.standard_errors == fit(frame.assign(id=range(400)), "eq5d ~ oks").standard_errors
    assert asked.standard_errors["mean/oks"] > 1.2 * refused.standard_errors["mean/oks"]
    assert "400 observations in 205 clusters" in fit(frame.assign(id=frame.id.where(frame.id > 4))).sample.description
    with pytest.raises(FitError, match="cluster=False"):
        fit(frame, covariance="classical")


def test_a_questionnaire_that_the_headers_show_gives_its_columns_their_ranges(knee):
    middling = knee.query("10 < oks < 40 and oks_pain < 4")
    fitted = fit(middling, "eq5d ~ oks + oks_pain")
    assert verdicts(fitted, middling, oks=[0, 48, 49, -1]) == ["caution", "caution", "invalid", "invalid"]
    assert verdicts(fitted, middling, oks_pain=[2, 4, 2.5, 5]) == ["ok", "caution", "invalid", "invalid"]
    assert "Oxford Knee Score was recognised" in fitted.summary()


@pytest.mark.parametrize("other", ["60 - oks", "48 - oks", "oks * 2"])
def test_a_score_on_another_scale_is_not_taken_for_the_questionnaires(knee, other):
    assert "recognised" not in fit(knee.eval(f"oks = {other}")).summary()


def test_an_unknown_item_takes_whole_numbers_and_an_unknown_score_no_code_below_zero(knee):
    own = knee.eval("q1 = oks_pain + 1").eval("total = oks * 2")[["eq5d", "q1", "total"]]
    fitted = fit(own, "eq5d ~ q1 + total")
    assert verdicts(fitted, own, q1=[1, 5, 2.5, 0, 6]) == ["ok", "ok", "invalid", "invalid", "invalid"]
    assert verdicts(fitted, own, total=[30.5, -1, -9]) == ["ok", "invalid", "invalid"]
    assert verdicts(fit(own, "eq5d ~ q1", ranges="q1=1:5"), own, q1=[2.5]) == ["ok"]


def test_default_membership_follows_health_and_not_a_centre(knee):
    centres = np.random.default_rng(0).integers(1, 5, len(knee))
    knee = knee.assign(centre=centres, town=np.array(list("-ABCD"))[centres[::-1]])
    knee["walking"] = np.array(["never", "rarely", "at times", "mostly", "always"])[knee.oks_walking]
    fitted = fit(knee, "eq5d ~ oks + walking + C(centre) + town + age", "aldvmm", starts=2)
    assert "membership follows oks, walking." in fitted.summary()
