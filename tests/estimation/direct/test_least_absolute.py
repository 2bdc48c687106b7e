import numpy as np
import pytest

from utilmap.estimation.direct.least_absolute import least_absolute, least_absolute_near, median_fit
from utilmap.estimation.solvers.matrices import standardiser


@pytest.mark.parametrize("seed", range(12))
def test_screening_the_rows_loses_nothing_with_ties_rare_levels_or_weights(seed):
    random, n = np.random.default_rng(seed), 2000
    score = random.integers(0, 49, n)
    terms = np.array([np.ones(n), score, np.arange(n) < 2 + 4 * seed, random.lognormal(size=n)])
    y = np.minimum(0.025 * score + 0.2 * random.standard_t(3, n), 1).round(seed % 3 + 1)
    weights = random.exponential(size=n) if seed % 2 else np.ones(n)
    x = (standardiser(terms, weights) @ terms).T
    screened, whole = median_fit(x, y, weights), least_absolute(x, y, weights, weights)
    assert weights @ np.abs(y - x @ screened) == pytest.approx(weights @ np.abs(y - x @ whole), rel=1e-8)


@pytest.mark.parametrize("miss", [0.02, 2])
def test_the_rows_near_a_rough_fit_give_the_minimum_of_all_for_unequal_costs(miss):
    random = np.random.default_rng(5)
    x = np.column_stack([np.ones(2000), random.normal(size=(2000, 2))])
    programme = x, x @ [1, 2, 3] + random.normal(size=2000), *random.exponential(size=(2, 2000))
    whole = least_absolute(*programme)
    assert least_absolute_near(*programme, whole + miss, np.zeros(2000, bool), 100) == pytest.approx(whole, abs=1e-6)
