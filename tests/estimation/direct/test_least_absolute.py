import numpy as np
import pytest

from utilmap.estimation.direct.least_absolute import least_absolute, median_fit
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
