from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

import utilmap
from tests.support.dimensions import FORMULA, NAMES, simulated_dimensions
from utilmap.estimation.wrappers.correlating import StateLikelihood


def fit(frame, **options):
    return utilmap.fit(frame, FORMULA, "generalized-logit", value_set="eq5d-3l-uk", **options)


def test_known_loadings_are_recovered_and_mend_the_mean_and_the_share_in_full_health():
    people = simulated_dimensions(6000, seed=3)
    observed = utilmap.load("eq5d-3l-uk").predict(people).mapped_utility
    joined, apart = fit(people), fit(people, correlated=False)
    assert joined.model.loadings == pytest.approx([0.7] * 5, abs=0.05)
    assert joined.parameters == apart.parameters
    biases = [abs((fitted.predict(people).mapped_utility - observed).mean()) for fitted in (joined, apart)]
    assert biases[0] < 0.004 < 0.02 < biases[1]
    full = [(utilmap.simulate(it, people, replicates=5).simulated_utility == 1).mean() for it in (joined, apart)]
    assert abs(full[0] - (observed == 1).mean()) < 0.01 < abs(full[1] - (observed == 1).mean())


@pytest.mark.parametrize("value_set", ["eq5d-3l-uk", "eq5d-3l-us"])
def test_the_mean_is_that_of_states_drawn_from_the_multivariate_normal(value_set):
    people = simulated_dimensions(800, seed=4)
    fitted, person = fit(people).with_value_set(value_set), people[:1].assign(score=3.0, female=0)
    loadings = np.array(fitted.model.loadings)
    covariance = np.outer(loadings, loadings) + np.diag(1 - loadings**2)
    latent = stats.qmc.MultivariateNormalQMC(np.zeros(5), covariance, rng=0).random(2**16)
    states = np.ones(latent.shape, int)
    for (at, name), k in product(enumerate(NAMES), (1, 2)):
        index = fitted.parameters[f"{name}/cut{k}"] - 3 * fitted.parameters[f"{name}/slopes{k}/score"]
        states[:, at] += special.ndtr(latent[:, at]) > special.expit(index)
    assert fitted.predict(person).mapped_utility[0] == pytest.approx(fitted.value_set.values(states).mean(), abs=7e-4)


def test_the_loadings_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    likelihood = StateLikelihood.of(np.sort(random.normal(size=(2, 5, 50)), axis=0), random.uniform(0.5, 2, 50))
    slopes = random.uniform(0, 1, 5)
    numeric = optimize.approx_fprime(slopes, lambda it: likelihood(it)[0], 1e-6)
    np.testing.assert_allclose(likelihood(slopes)[1]()[0], numeric, rtol=1e-3, atol=1e-3)


def test_a_calculator_goes_below_its_own_value_sets_floor_when_another_is_chosen(tmp_path):
    fitted = fit(simulated_dimensions(800, seed=4), ranges={"score": (-30, 30)}, check_draws=False)
    extremes = simulated_dimensions(2, seed=4).assign(score=[-30.0, 30.0])
    assert fitted.with_value_set("eq5d-3l-sg").predict(extremes).mapped_utility.min() < fitted.value_set.floor - 0.1
    utilmap.write_calculator(fitted, tmp_path / "calculator.xlsx", rows=1)
    assert utilmap.verify(tmp_path / "calculator.xlsx").differences == []
