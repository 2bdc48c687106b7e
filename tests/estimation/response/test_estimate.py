import numpy as np
import pandas as pd
import pytest
from statsmodels.discrete.discrete_model import MNLogit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import utilmap
from tests.support.dimensions import FORMULA, NAMES, TRUTH, simulated_dimensions
from tests.support.recalculation import IronCalc
from tests.support.simulated_surveys import case_by_r, simulated_knees, simulated_survey
from utilmap.errors import FitError
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.registry import MODELS
from utilmap.estimation.response import dimension
from utilmap.estimation.run import run

LEFT = "mo + sc + ua + pd + ad ~ "
EVERY_MODEL = pytest.mark.parametrize("model", [name for name, model in MODELS.items() if not model.direct])


def fit(frame, model, formula=FORMULA, value_set="eq5d-3l-uk", **options):
    return utilmap.fit(frame, formula, model=model, value_set=value_set, **options)


def notes_of(mapping):
    return " ".join(mapping.estimation.notes)


def errors_of(mapping, prefix):
    return [error for name, error in mapping.standard_errors.items() if name.startswith(prefix)]


@pytest.fixture
def people():
    return simulated_dimensions(800, seed=1)


@pytest.mark.parametrize(
    "name",
    [
        "knee-ordered-logit",
        "knee-multinomial-logit",
        "knee-generalized-probit",
        "survey-ordered-logit",
    ],
)
def test_each_dimension_reaches_the_log_likelihood_of_r(name):
    case, frame = case_by_r(name)
    fitted = fit(frame, case["model"], case["formula"], case["value_set"], merge=False)
    assert fitted.log_likelihood == pytest.approx(case["peer"]["log_likelihood"], abs=0.01)
    for each, expected in case["peer"]["by_dimension"].items():
        assert fitted.estimation.statistics[f"Log-likelihood, {each}"] == pytest.approx(expected, abs=0.01)


def test_ordered_probit_slopes_and_robust_errors_match_statsmodels(people):
    peer = OrderedModel(people["ua"], people[["score", "female"]]).fit(method="newton", disp=False, cov_type="HC0")
    fitted = fit(people, "ordered-probit")
    assert [fitted.parameters[f"ua/slopes/{it}"] for it in ("score", "female")] == pytest.approx(peer.params[:2], 1e-4)
    assert errors_of(fitted, "ua/slopes") == pytest.approx(peer.bse[:2], rel=0.005)


def test_the_prediction_is_the_tariffs_expectation_under_statsmodels_probabilities(people):
    terms = people[["score", "female"]].assign(constant=1.0)
    chances = [MNLogit(people[name], terms).fit(disp=False).predict(terms[:20]).to_numpy() for name in NAMES]
    states = np.indices([3] * 5).reshape(5, -1).T
    values = utilmap.load("eq5d-3l-uk").value_set.values(states + 1)
    expected = np.prod([chances[at][:, states[:, at]] for at in range(5)], axis=0) @ values
    np.testing.assert_allclose(
        fit(people, "multinomial-logit", correlated=False).predict(people[:20]).mapped_utility, expected, atol=1e-6
    )


def test_generalised_logit_recovers_known_parameters():
    fitted = fit(simulated_dimensions(20_000, seed=2), "generalized-logit")
    assert fitted.parameters.keys() == TRUTH.keys()
    for name, true in TRUTH.items():
        assert abs(fitted.parameters[name] - true) < 3.5 * fitted.standard_errors[name] < 0.25


def test_the_joint_covariance_gives_the_sampling_error_of_a_sum_across_dimensions():
    sums, joint, apart = [], [], []
    for seed in range(100):
        problem = prepare(simulated_dimensions(300, seed), FORMULA, value_set="eq5d-3l-uk")
        estimate = run(problem, "ordered-logit", {"correlated": False})
        picked = np.array([name.endswith("/score") for name in estimate.parameters])
        sums.append(picked @ np.array(list(estimate.parameters.values())))
        joint.append(picked @ estimate.covariance @ picked)
        apart.append(picked @ estimate.covariance.diagonal())
    assert np.sqrt(np.mean(joint)) == pytest.approx(np.std(sums), rel=0.15)
    assert np.sqrt(np.mean(apart)) < 0.8 * np.std(sums)


@EVERY_MODEL
def test_a_weight_counts_like_repeated_rows(people, model):
    people["weight"] = 1 + people.index % 3
    repeated = fit(people.loc[people.index.repeat(people["weight"])], model)
    assert fit(people, model, weights="weight").parameters == pytest.approx(repeated.parameters, abs=1e-4)


def test_copies_of_a_row_within_a_cluster_add_no_precision(people):
    people["person"] = people.index
    copied = fit(pd.concat([people] * 3), "generalized-probit", cluster="person")
    assert copied.standard_errors == pytest.approx(fit(people, "generalized-probit").standard_errors, rel=1e-3)


def test_five_formulas_give_each_dimension_its_own_terms(people):
    formulas = ["mo ~ score + female", "sc ~ score", "ua ~ I(score**2)", "pd ~ female", "ad ~ 1"]
    fitted = fit(people, "ordered-logit", formulas)
    slopes = {name.replace("/slopes/", " ") for name in fitted.parameters if "slopes" in name}
    assert slopes == {"mo score", "mo female", "sc score", "ua score^2", "pd female"}
    assert fitted.parameters["mo/slopes/score"] == pytest.approx(
        fit(people, "ordered-logit").parameters["mo/slopes/score"]
    )


@EVERY_MODEL
def test_an_unobserved_level_has_probability_zero(people, model):
    people = people.assign(
        mo=people["mo"].replace(2, 1), sc=1, ua=people["ua"].clip(lower=2), pd=people["pd"].clip(1, 2)
    )
    fitted = fit(people, model)
    assert [it.levels for it in fitted.model.children()] == [[1, 3], [1], [2, 3], [1, 2], [1, 2, 3]]
    assert "Mobility: no one is at level 2, so its probability is 0." in fitted.estimation.notes
    drawn = utilmap.simulate(fitted, people)["simulated_utility"]
    assert drawn.max() == pytest.approx(0.883)  # 11211: usual activities are never at level 1


@pytest.mark.parametrize(("above", "own"), [(19, []), (20, [1, 2])])
def test_a_threshold_has_its_own_slopes_from_ten_rows_a_slope(people, above, own):
    people.loc[people.index[people["mo"] == 3][above:], "mo"] = 2
    fitted = fit(people, "generalized-logit")
    assert fitted.model.mo.own_slopes == own
    assert ("Mobility: threshold 2 shares the slopes of threshold 1" in notes_of(fitted)) == (not own)


def test_crossing_curves_are_reported_and_caution_the_prediction(people):
    frame = people.assign(
        score=np.where((people[list(NAMES)] == 1).all(axis=1) & (people.score > 7.5), 30, people.score)
    )
    fitted = fit(frame, "generalized-logit")
    assert "the level curves cross" in notes_of(fitted)
    assert fitted.predict(frame)["mapping_status"].str.contains("curves cross").any()


@EVERY_MODEL
@pytest.mark.parametrize("rows", [600, 3000])
def test_sparse_items_and_levels_give_moderate_coefficients_and_errors(model, rows):
    frame = simulated_survey()
    fitted = fit(frame[:rows], model, LEFT + "C(pf1) + C(anx1) + C(dep1) + C(pain) + age", "eq5d-5l-uk")
    assert max(map(abs, fitted.parameters.values())) < 20
    assert max(fitted.standard_errors.values()) < 10
    assert np.sqrt(((fitted.predict(frame)["mapped_utility"] - frame["eq5d"]) ** 2).mean()) < 0.7 * frame["eq5d"].std()


def test_item_levels_that_separate_only_together_are_merged():
    frame = simulated_survey(200)
    fitted = fit(frame, "ordered-probit", LEFT + "C(pf1) + C(anx1) + C(dep1) + C(pain) + age", "eq5d-5l-uk")
    assert "counts as one level" in notes_of(fitted)
    assert max(fitted.standard_errors.values()) < 5


def test_a_separated_multinomial_level_shares_its_neighbours_slopes(people):
    people.loc[0:1, ["score", "female"]] = [[-1, 0], [-1, 1]]
    people["mo"] = np.where(people["score"] < 0, 3, people["mo"].clip(upper=2))
    fitted = fit(people, "multinomial-logit")
    assert fitted.model.mo.shifted == [3]
    # With shared slopes, the odds of level 3 against level 2 are the same for everyone.
    assert fitted.parameters["mo/level3/constant"] == pytest.approx(np.log(2 / (people["mo"] == 2).sum()), abs=1e-4)
    # Two rows carry it, whatever the sandwich says.
    assert fitted.standard_errors["mo/level3/constant"] == pytest.approx(np.sqrt(1 / 2), rel=0.02)
    drawn = utilmap.simulate(fitted, people, replicates=50)["simulated_utility"]
    assert drawn.mean() == pytest.approx(fitted.predict(people)["mapped_utility"].mean(), abs=0.005)
    with pytest.raises(FitError, match=r"mobility is not identified: score separates.*leave out merge=False"):
        fit(people, "multinomial-logit", merge=False)


@EVERY_MODEL
def test_a_score_that_separates_a_dimension_is_named_and_refused(people, model):
    people["sc"] = np.where(people["score"] < 3, 2, 1)
    with pytest.raises(FitError, match="self-care is not identified: score separates"):
        fit(people, model)


def test_more_parameters_than_rows_are_refused(people):
    with pytest.raises(FitError, match="Too few rows"):
        fit(people[:15], "ordered-logit", LEFT + "score")


@EVERY_MODEL
def test_a_warm_start_reaches_the_same_fit_in_fewer_steps(people, model, monkeypatch):
    problem = prepare(people, FORMULA, value_set="eq5d-3l-uk")
    full, fold, steps, maximise = run(problem, model), problem.take(np.arange(720)), [], dimension.maximise
    monkeypatch.setattr(dimension, "maximise", lambda *given: steps.append(maximise(*given)) or steps[-1])
    cold, warm = run(fold, model), run(fold, model, start=full)
    assert warm.parameters == pytest.approx(cold.parameters, abs=1e-4)
    run(fold, model, start=cold)
    assert sum(it.iterations for it in steps[10:]) == 0 < sum(it.iterations for it in steps[:5])


def test_shared_slopes_and_unobserved_levels_reach_the_calculator(people, tmp_path):
    people.loc[0:1, ["score", "female"]] = [[-1, 0], [-1, 1]]
    people = people.assign(mo=np.where(people["score"] < 0, 3, people["mo"].clip(upper=2)), sc=1)
    fitted = fit(people, "multinomial-logit")
    utilmap.write_calculator(fitted, tmp_path / "calculator.xlsx", data=people[:5], rows=5)
    recalculated = IronCalc(tmp_path / "calculator.xlsx").numbers("Utilities")[:5]
    np.testing.assert_allclose(recalculated, fitted.predict(people[:5])["mapped_utility"], atol=1e-9)


def test_a_multinomial_copes_with_almost_nobody_at_the_best_level():
    before = simulated_knees().query("visit == 'pre'").sample(150, random_state=151)
    assert 0 < (before.pd == 1).sum() < 5
    fitted = fit(before, "multinomial-logit", LEFT + "oks + age + female")
    peer = MNLogit(before.pd == 3, before[["oks", "age", "female"]].assign(constant=1)).fit(disp=False)
    assert fitted.parameters["pd/level3/oks"] == pytest.approx(peer.params.loc["oks", 0], abs=1e-4)
    assert "pd/level2/oks" not in fitted.parameters
    assert "its odds to the next are constant" in notes_of(fitted)
