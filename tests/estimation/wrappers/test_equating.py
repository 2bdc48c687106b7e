import numpy as np
import pytest

import utilmap
from tests.support.simulated_surveys import simulated_knees
from utilmap.errors import FitError
from utilmap.estimation.data.design import design_of
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.run import predict, run

DIMENSIONS = "mo + sc + ua + pd + ad"


@pytest.fixture
def knees():
    return simulated_knees(1500)


@pytest.mark.parametrize(
    ("model", "left"), [("ols", "eq5d"), ("inflated-beta", "eq5d"), ("lasso", "eq5d"), ("ordered-logit", DIMENSIONS)]
)
def test_predictions_are_stretched_to_the_observed_moments_and_capped(knees, model, left, tmp_path):
    formula, observed = f"{left} ~ oks + age", knees["eq5d"]
    plain = predict(problem := prepare(knees, formula, value_set="eq5d-3l-uk", cluster="id"), run(problem, model))
    expected = observed.mean() + observed.std() / plain.std(ddof=1) * (plain - plain.mean())
    utilmap.fit(knees, formula, model=model, value_set="eq5d-3l-uk", equate=True).save(tmp_path / "equated.json")
    equated = utilmap.load(tmp_path / "equated.json")
    np.testing.assert_allclose(equated.predict(knees)["mapped_utility"], expected.clip(observed.min(), 1), atol=1e-9)
    assert any("groups" in warning for warning in equated.warnings)


def test_a_parameter_draw_is_no_narrower_than_refitting_and_equating_again(knees):
    problem, random = prepare(knees, "eq5d ~ oks", value_set="eq5d-3l-uk"), np.random.default_rng(0)
    people = problem.take(np.flatnonzero(np.isin(problem.values["oks"], (10, 27, 38)))[:30])
    refits = [run(problem.take(random.integers(0, 1500, 1500)), "ols", {"equate": True}) for _ in range(200)]
    resampled = np.std([predict(people, refit) for refit in refits], axis=0)
    full = run(problem, "ols", {"equate": True, "covariance": "robust"})
    terms = design_of(people, check=False).matrix * full.model.observed_sd / full.model.predicted_sd
    ratio = np.sqrt(np.einsum("ij,jk,ik->i", terms, full.covariance, terms)) / resampled
    assert ratio.min() > 0.95
    assert ratio.max() < 1.6


def test_a_constant_prediction_cannot_be_equated(knees):
    with pytest.raises(FitError, match="nothing to equate"):
        utilmap.fit(knees, "eq5d ~ 1", value_set="eq5d-3l-uk", equate=True)
