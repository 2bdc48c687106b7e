import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit

import utilmap
from tests.support.learners import learner_fit, learner_frame, learner_problem
from utilmap.errors import FitError
from utilmap.estimation.learners.lasso import lasso_design
from utilmap.estimation.learners.lasso_path import EXACTLY
from utilmap.estimation.learners.lasso_tuning import Lasso, candidates_of
from utilmap.estimation.run import predict, run

FAMILIES = {
    "gaussian": (lambda y: y, lambda eta: eta, sm.families.Gaussian),
    "poisson": (lambda y: 1 - y, np.exp, sm.families.Poisson),
    "binomial": (lambda y: 1.0 * (y < 1), expit, sm.families.Binomial),
}


def survey_columns(interactions):
    problem = learner_problem("survey")
    return problem, candidates_of(lasso_design(problem, "mean"), interactions).columns


@pytest.mark.parametrize("family", FAMILIES)
def test_the_path_meets_the_optimality_conditions(family):
    problem, columns = survey_columns(interactions=True)
    of_utility, mean, _ = FAMILIES[family]
    outcome, weights, matrix = of_utility(problem.y), problem.weights / problem.n, columns.toarray()
    deviations = np.sqrt(np.cov(matrix.T, aweights=weights, ddof=0).diagonal())
    lasso = Lasso(columns, outcome, problem.weights, family)
    for penalty in lasso.penalties[:36:5]:
        fitted = lasso.fit(penalty, EXACTLY)
        residuals = weights * (outcome - mean(fitted.intercept + matrix @ fitted.coefficients))
        pulls, signs = residuals @ matrix / (deviations * penalty), np.sign(fitted.coefficients)
        assert abs(residuals.sum()) < 1e-6
        assert np.abs(pulls).max() < 1 + 1e-5
        assert np.allclose(pulls[signs != 0], signs[signs != 0], atol=1e-5)
    assert 10 < np.count_nonzero(signs) < len(signs)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_agrees_with_statsmodels(family):
    problem, columns = survey_columns(interactions=False)
    outcome, matrix = FAMILIES[family][0](problem.y), columns.toarray()
    scaled = sm.add_constant((matrix - matrix.mean(axis=0)) / matrix.std(axis=0))
    model = sm.GLM(outcome, scaled, family=FAMILIES[family][2]())
    # It never revives a coefficient that has touched 0, so it must start near the answer.
    theirs = model.fit_regularized(
        start_params=model.fit_regularized(alpha=0.004, L1_wt=0).params,
        alpha=[0, *[0.004] * matrix.shape[1]],
        cnvrg_tol=1e-6,
        maxiter=300,
        zero_tol=1e-12,
    )
    ours = Lasso(columns, outcome, np.ones(problem.n), family).fit(0.004, EXACTLY)
    assert np.abs(ours.fitted - theirs.predict(scaled)).max() < 1e-3


def test_held_out_errors_are_those_of_fits_to_the_other_rows():
    problem, columns = survey_columns(interactions=False)
    held, outcome = np.arange(problem.n) % 3 == 0, 1 - problem.y
    tuning = Lasso(columns, outcome, problem.weights, "poisson").tune([held])
    alone = Lasso(columns[~held], outcome[~held], problem.weights[~held], "poisson").fit(tuning.best, EXACTLY)
    predicted = np.exp(alone.intercept + columns[held] @ alone.coefficients)
    expected = np.average((predicted - outcome[held]) ** 2, weights=problem.weights[held])
    assert tuning.errors.min() == pytest.approx(expected, rel=0.01)


def test_identical_and_constant_columns_do_no_harm():
    x = np.random.default_rng(0).normal(size=200)
    lasso = Lasso(sparse.csc_array(np.column_stack([x, x, np.ones(200)])), 2 * x, np.ones(200), "gaussian")
    assert np.allclose(lasso.fit(1e-6, EXACTLY).fitted, 2 * x, atol=1e-4)


def test_the_mapping_is_the_path_at_its_penalty():
    problem, columns = survey_columns(interactions=False)
    estimate = run(problem, "lasso", {"penalty": 0.004}, covariance=False)
    path = Lasso(columns, 1 - problem.y, problem.weights, "poisson").fit(0.004, EXACTLY)
    assert np.abs(predict(problem, estimate) - (1 - path.fitted)).max() < 1e-9


def test_the_adaptive_lasso_drops_noise_and_keeps_the_signal():
    frame = learner_frame("knee")
    noise = {f"noise{at}": it for at, it in enumerate(np.random.default_rng(0).normal(size=(12, len(frame))))}
    formula, settings = f"eq5d ~ oks + {' + '.join(noise)}", {"value_set": "eq5d-3l-uk", "family": "gaussian"}
    plain = utilmap.fit(frame.assign(**noise), formula, "lasso", **settings).parameters
    adaptive = utilmap.fit(frame.assign(**noise), formula, "lasso", adaptive=True, **settings).parameters
    slope = np.polyfit(frame["oks"], frame["eq5d"], 1)[0]
    assert set(adaptive) <= set(plain)
    assert abs(adaptive["mean/oks"] - slope) < abs(plain["mean/oks"] - slope)


def test_a_response_lasso_gives_each_level_its_share_of_the_sample():
    problem, (estimate, _) = learner_problem("knee", True), learner_fit("knee", "lasso", True)
    slopes = {name.removeprefix("mo/beyond1/"): it for name, it in estimate.parameters.items() if "mo/beyond1/" in name}
    candidates = candidates_of(lasso_design(problem, "mo"), interactions=True)
    log_odds = slopes["constant"] + candidates.columns @ np.array([slopes.get(it, 0) for it in candidates.names])
    assert expit(log_odds).mean() == pytest.approx((problem.dimensions[:, 0] > 1).mean(), abs=1e-6)
    assert predict(problem, estimate).mean() == pytest.approx(problem.y.mean(), abs=0.02)


def test_a_rare_level_joins_its_neighbour_rather_than_the_best_level():
    frame = learner_frame("survey")
    frame = frame.drop(frame.index[frame["pi1"] == 5][2:])
    fitted = utilmap.fit(frame, "eq5d ~ C(pi1)", "lasso", value_set="eq5d-5l-uk")
    third, fourth, fifth = fitted.predict(frame[:3].assign(pi1=[3, 4, 5])).mapped_utility
    assert third > fourth == fifth
    assert "4 with 5" in fitted.summary()


@pytest.mark.parametrize(("steps", "like"), [(True, 4), (False, 1)])
def test_a_dropped_level_is_scored_as_its_neighbour_and_not_as_the_first(steps, like):
    frame = learner_frame("survey")
    frame = frame.drop(frame.index[frame["pi1"] == 5][6:])
    frame.loc[frame["pi1"] == 5, "eq5d"] = frame["eq5d"].mean()
    settings = {"value_set": "eq5d-5l-uk", "family": "gaussian", "penalty": 0.03, "steps": steps}
    fitted = utilmap.fit(frame, "eq5d ~ C(pi1)", "lasso", **settings)
    best, fourth, fifth = fitted.predict(frame[:3].assign(pi1=[1, 4, 5])).mapped_utility
    assert best > fourth
    assert fifth == {1: best, 4: fourth}[like]


def test_a_response_lasso_takes_no_family():
    with pytest.raises(FitError, match="binomial"):
        run(learner_problem("knee", True), "lasso", {"family": "gaussian"})
