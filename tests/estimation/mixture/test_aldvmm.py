import numpy as np
import pytest
from scipy import stats

import utilmap
from tests.support import simulated_mixtures as simulated
from tests.support.shared import reference_case, shared_frame
from tests.support.simulated_surveys import KNEE_ITEMS, case_by_r, simulated_knees
from utilmap.errors import FitError
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.run import predict, run

UK = "eq5d-3l-uk"


def fit(frame, formula=simulated.FORMULA, value_set=UK, **options):
    return utilmap.fit(frame, formula, model="aldvmm", value_set=value_set, **options)


def errors_in_rs_order(estimate, peer, count):
    """R orders its components as it finds them, which also changes the base of the memberships."""
    names, theirs = list(estimate.parameters), np.array(list(peer["coefficients"].values()))
    scales = np.array([estimate.parameters[f"lnsigma{c + 1}"] for c in range(count)])
    order = [np.abs(scales - scale).argmin() + 1 for scale in theirs[-count:]]

    def picks(path):
        return np.eye(len(names))[[name.split("/")[0] == path for name in names]]

    membership = {c: picks(f"membership{c}") if c < count else 0 for c in order}
    change = np.vstack(
        [picks(f"component{c}") for c in order]
        + [membership[c] - membership[order[-1]] for c in order[:-1]]
        + [picks(f"lnsigma{c}") for c in order]
    )
    return np.sqrt(np.diag(change @ estimate.covariance @ change.T))


@pytest.mark.parametrize("name", ["knee-aldvmm", "knee-aldvmm-constant"])
def test_it_reaches_rs_maximum_with_its_predictions_and_errors(name):
    case, frame = case_by_r(name)
    peer, problem = case["peer"], prepare(frame, case["formula"], value_set=case["value_set"])
    estimate = run(problem, "aldvmm")
    predicted = predict(problem, estimate)
    assert estimate.log_likelihood == pytest.approx(peer["log_likelihood"], abs=0.01)
    np.testing.assert_allclose(predicted[:10], peer["first_predictions"], atol=1e-3)
    assert predicted.mean() == pytest.approx(peer["mean_prediction"], abs=1e-3)
    errors = errors_in_rs_order(estimate, peer, 2)
    np.testing.assert_allclose(errors, list(peer["standard_errors"].values()), rtol=0.01)


def test_on_real_data_the_search_finds_the_best_known_regular_maximum():
    for name in ["hip-aldvmm-4", "promis-aldvmm-items", "knee-aldvmm-3"]:
        case, frame = reference_case(name)
        formula = case["formula"] if "|" in case["formula"] else f"{case['formula']} | 1"
        fitted = fit(frame, formula, case["value_set"], components=case["components"])
        assert fitted.log_likelihood > case.get("better_log_likelihood", case["peer"]["log_likelihood"]) - 0.01
        assert min(value for name, value in fitted.parameters.items() if name.startswith("lnsigma")) > np.log(0.01)


def test_neither_the_seed_nor_the_order_of_rows_relabels_the_components():
    knees = simulated_knees(3000)
    one, other = (
        fit(rows, "eq5d ~ oks | oks", components=3, seed=seed) for seed, rows in enumerate([knees, knees[::-1]])
    )
    assert dict(one.parameters) == pytest.approx(dict(other.parameters), abs=1e-4)


def test_known_parameters_are_recovered_from_many_distinct_rows():
    fitted = fit(simulated.simulated_aldvmm(20_000, 1))
    for name, truth in simulated.ALDVMM.items():
        assert abs(fitted.parameters[name] - truth) < 3.5 * fitted.standard_errors[name] < 0.4


def test_a_weight_of_two_counts_a_row_twice():
    frame = simulated.simulated_aldvmm(600, 2).assign(weight=[1, 2] * 300)
    repeated = frame.loc[frame.index.repeat(frame.weight)]
    assert dict(fit(frame, weights="weight").parameters) == pytest.approx(dict(fit(repeated).parameters), abs=1e-4)


def test_robust_errors_are_near_classical_ones_and_clusters_undo_copied_rows():
    frame = simulated.simulated_aldvmm(4000, 3).reset_index(names="id")
    robust = fit(frame, covariance="robust").standard_errors
    assert robust == pytest.approx(fit(frame).standard_errors, rel=0.15)
    assert fit(frame.loc[frame.index.repeat(2)], cluster="id").standard_errors == pytest.approx(robust, rel=1e-3)


def test_a_fold_climbs_once_from_the_full_fit_to_the_maximum_of_a_fresh_search():
    problem = prepare(simulated_knees(3000), "eq5d ~ oks | oks", value_set=UK)
    fold, options = problem.take(np.arange(problem.n) % 10 > 0), {"components": 3}
    warm = run(fold, "aldvmm", options, start=run(problem, "aldvmm", options))
    assert warm.statistics["Starts"].startswith("1 tried")
    assert warm.log_likelihood == pytest.approx(run(fold, "aldvmm", options).log_likelihood, abs=1e-6)
    unlike = run(fold, "aldvmm", options, start=run(problem, "aldvmm", {"components": 2}))
    assert unlike.log_likelihood == pytest.approx(warm.log_likelihood, abs=1e-6)


def test_membership_follows_severity_unless_a_constant_is_asked_for_and_that_is_remarked_on():
    frame = simulated_knees().query("visit == 'pre'")
    formula = f"eq5d ~ {' + '.join(KNEE_ITEMS)} + age"
    following, constant = fit(frame, formula), fit(frame, f"{formula} | 1")
    terms = [name.partition("/")[2] for name in following.parameters if name.startswith("membership")]
    assert terms == ["constant", *KNEE_ITEMS]
    worst = frame.nsmallest(300, "oks")
    biases = [(it.predict(worst).mapped_utility - worst.eq5d).mean() for it in (following, constant)]
    assert abs(biases[0]) < 0.05 < 0.1 < biases[1]
    assert not following.warnings
    assert "clearly worse than linear regression" in constant.warnings[0]


def test_three_components_on_a_small_sample_reach_one_maximum_from_every_seed():
    found = [fit(simulated_knees(500), "eq5d ~ oks", components=3, seed=seed, check_draws=False) for seed in range(3)]
    assert all(it.parameters == found[0].parameters for it in found)
    longer = fit(simulated_knees(500), "eq5d ~ oks", components=3, starts=100, check_draws=False)
    assert found[0].log_likelihood > longer.log_likelihood - 0.1


def real_sample(joint, rows, draw):
    return shared_frame(f"data/{joint}.csv.gz").sample(rows, random_state=draw, ignore_index=True)


@pytest.mark.parametrize(("rows", "draw"), [(500, 111), (1500, 441)], ids=["false agreement", "ceiling collapses"])
def test_the_usual_search_matches_a_long_one_where_its_first_starts_mislead(rows, draw):
    hips, formula = real_sample("hip", rows, draw), "eq5d ~ ohs + age + female | ohs"
    usual, long = (fit(hips, formula, components=3, starts=starts, check_draws=False) for starts in (None, 150))
    assert usual.log_likelihood == pytest.approx(long.log_likelihood, abs=0.1)


def test_a_narrow_line_through_a_few_rows_is_discarded_though_it_is_higher(monkeypatch):
    knees, options = real_sample("knee", 500, 100), {"components": 3, "starts": 150, "check_draws": False}
    regular = fit(knees, "eq5d ~ oks + age + female | oks", **options)
    monkeypatch.setattr("utilmap.estimation.mixture.race._NARROW", 0)
    by_chance = fit(knees, "eq5d ~ oks + age + female | oks", **options)
    narrowest = [np.exp(min(it.parameters[f"lnsigma{c}"] for c in (1, 2, 3))) for it in (by_chance, regular)]
    assert by_chance.log_likelihood > regular.log_likelihood + 1
    assert narrowest[0] < 0.03 < 0.06 < narrowest[1]


def test_the_scale_of_a_predictor_changes_neither_the_maximum_nor_its_errors():
    knees, formula = simulated_knees(1000), "eq5d ~ oks + time + I(time**2) | oks"
    neat, year = (fit(knees.assign(time=time), formula) for time in ((knees.age - 70) / 10, 2020 - knees.age))
    assert year.log_likelihood == pytest.approx(neat.log_likelihood, abs=1e-6)
    assert year.standard_errors["component1/oks"] == pytest.approx(neat.standard_errors["component1/oks"], rel=1e-4)


def test_starts_are_counted_and_a_users_values_are_one_of_them(tmp_path):
    frame = simulated.simulated_aldvmm(600, 9)
    searched = fit(frame, starts=7)
    assert searched.estimation.statistics["Starts"].startswith("7 tried, 7 agreeing")
    searched.save(tmp_path / "earlier.json")
    for given in (simulated.ALDVMM, searched, tmp_path / "earlier.json"):
        started = fit(frame, start_from=given, starts=1)
        assert started.estimation.statistics["Starts"].startswith("1 tried")
        assert started.log_likelihood == pytest.approx(searched.log_likelihood)
    with pytest.raises(FitError, match="None of 1 starts reached a regular maximum"):
        fit(frame, start_from=simulated.ALDVMM | {"lnsigma2": -12.0}, starts=1)
    spike = fit(frame, start_from=simulated.ALDVMM | {"lnsigma2": -12.0}, starts=2)
    assert spike.estimation.statistics["Starts"] == "2 tried, 1 agreeing, 1 discarded"
    with pytest.raises(FitError, match="must have this model's parameters: component1/constant"):
        fit(frame, start_from=searched, components=3)
    with pytest.raises(FitError, match="is for aldvmm and beta-mixture"):
        utilmap.fit(frame, "eq5d ~ score", value_set=UK, start_from=searched)


def test_when_every_start_is_a_spike_the_fit_fails_and_says_so():
    frame = simulated.simulated_aldvmm(400, 4)
    frame["eq5d"] = np.where(frame.index % 2, 0.691, np.random.default_rng(0).normal(0.6, 0.08, 400).clip(max=0.88))
    with pytest.raises(FitError, match=r"shrank onto one utility.*fewer components"):
        fit(frame)
    with pytest.raises(FitError, match=r"None of \d\d+ starts"):
        fit(frame, starts=2)


def test_a_level_that_separates_the_components_is_merged_in_the_membership_only():
    frame = simulated.simulated_aldvmm(1500, 5).assign(pain=np.arange(1500) % 3 + 1)
    frame.loc[frame.index[(frame.eq5d < 0.2)][:25], "pain"] = 4
    fitted = fit(frame, "eq5d ~ score | C(pain)")
    assert "membership1/pain=3,4" in fitted.parameters
    assert max(fitted.standard_errors.values()) < 1
    assert "In the membership equation" in str(fitted.summary())
    with pytest.raises(FitError, match="no finite value"):
        fit(frame, "eq5d ~ score | C(pain)", merge=False)


def test_a_utility_in_the_gap_and_too_few_rows_are_refused():
    frame = simulated.simulated_aldvmm(200, 6)
    with pytest.raises(FitError, match="too few rows"):
        fit(frame.head(20))
    frame.loc[0, "eq5d"] = 0.95
    with pytest.raises(FitError, match="beta-mixture"):
        fit(frame)


@pytest.mark.parametrize("name", ["knee-tobit", "survey-tobit"])
def test_tobit_matches_rs_survreg(name):
    case, frame = case_by_r(name)
    peer, problem = case["peer"], prepare(frame, case["formula"], value_set=case["value_set"])
    estimate = run(problem, "tobit", {"merge": False})
    assert estimate.log_likelihood == pytest.approx(peer["log_likelihood"], abs=1e-4)
    np.testing.assert_allclose(predict(problem, estimate)[:10], peer["first_predictions"], atol=1e-6)
    np.testing.assert_allclose(np.sqrt(estimate.covariance.diagonal()), list(peer["standard_errors"].values()), 1e-4)


def test_tobit_with_nothing_censored_is_least_squares():
    frame = simulated.simulated_aldvmm(300, 7).query("eq5d < 1")
    fitted = utilmap.fit(frame, "eq5d ~ score", model="tobit", value_set=UK)
    assert fitted.parameters["mean/score"] == pytest.approx(stats.linregress(frame.score, frame.eq5d).slope)


def test_tobit_merges_a_level_chosen_only_in_full_health():
    frame = simulated.simulated_aldvmm(600, 8).assign(pain=np.arange(600) % 2 + 2)
    frame.loc[frame.index[frame.eq5d == 1][:10], "pain"] = 1
    options = {"model": "tobit", "value_set": UK}
    assert max(utilmap.fit(frame, "eq5d ~ C(pain)", **options).standard_errors.values()) < 0.1
    with pytest.raises(FitError, match="no finite value"):
        utilmap.fit(frame, "eq5d ~ C(pain)", merge=False, **options)
