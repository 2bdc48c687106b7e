from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from tests.support.derivatives import assert_derivatives_match
from utilmap.estimation.mixture.beta import MixtureOfBetas, StirlingError
from utilmap.estimation.mixture.masses import MassLikelihood
from utilmap.estimation.mixture.normal import MixtureOfNormals
from utilmap.estimation.mixture.products import RawTerms, dense_products
from utilmap.estimation.mixture.rows import MixtureRows
from utilmap.estimation.solvers.matrices import distinct, standardiser

FLOOR, TOP = 0.2, 0.8


def normal_density(y, centre, scale):
    law = stats.norm(centre, np.exp(scale))
    return np.where(y > TOP, law.sf(TOP), np.where(y <= FLOOR, law.cdf(FLOOR), law.pdf(y)))


def beta_density(y, centre, scale):
    return stats.beta.pdf(y, special.expit(centre) * np.exp(scale), special.expit(-centre) * np.exp(scale))


FAMILIES = {
    "normal": (partial(MixtureOfNormals, floor=FLOOR, top=TOP), normal_density),
    "beta": (partial(MixtureOfBetas, span=1), beta_density),
}


def repetitive_rows(count=300):
    random = np.random.default_rng(0)
    terms = np.vstack([np.ones(count), random.integers(-1, 2, (2, count))])
    return MixtureRows(random.integers(1, 10, count) / 10, random.uniform(0.5, 2, count), terms, terms[:2])


@pytest.fixture(params=[(name, count) for name in FAMILIES for count in (1, 2, 4)], ids=str)
def case(request):
    name, count = request.param
    family, density = FAMILIES[name]
    mixture = family(repetitive_rows().collapsed()[0], count)
    return mixture, np.random.default_rng(1).normal(0, 0.5, mixture.size), density


def test_the_likelihood_of_collapsed_rows_is_scipys_on_every_row(case):
    mixture, parameters, density = case
    rows = repetitive_rows()
    slopes, scale, membership = mixture.split(parameters)
    each = special.softmax(membership @ rows.membership, axis=0) * density(rows.outcome, slopes @ rows.mean, scale)
    assert len(mixture.rows.weights) < 82
    assert mixture(parameters)[0] == pytest.approx(np.log(each.sum(axis=0)) @ rows.weights, rel=1e-12)


def test_derivatives_match_finite_differences(case):
    assert_derivatives_match(*case[:2])


def family_of(case):
    return next(family for family, own in FAMILIES.values() if own is case[2])


def test_several_vectors_at_once_in_single_precision_give_what_each_gives_exactly(case):
    mixture, parameters, _ = case
    vectors = np.array([parameters, parameters[::-1], -parameters])
    values, derivatives = family_of(case)(mixture.rows.rough, mixture.components)(vectors)
    for vector, value, *roughs in zip(vectors, values, *derivatives(), strict=True):
        assert value == pytest.approx(mixture(vector)[0], rel=1e-5)
        for rough, exact in zip(roughs, mixture(vector)[1](), strict=True):
            np.testing.assert_allclose(rough, exact, atol=1e-5 * np.abs(exact).max())


@pytest.mark.parametrize("rows", [300, 9000])
def test_products_of_terms_are_the_same_from_a_table_afresh_and_from_sparse_levels(rows):
    random = np.random.default_rng(3)
    levels = (random.integers(6, size=(5, 1, rows)) == np.arange(1, 6)[:, None]).reshape(-1, rows)
    raw = RawTerms(random.normal(size=(27, 27)), np.vstack([np.ones(rows), levels, random.normal(size=rows)]))
    terms, weights, factors = raw.change @ raw.terms, random.random(rows), random.normal(size=(2, 3, rows))
    expected = ((factors[..., None, :] * weights * terms) @ terms.T).reshape(6, -1)
    for products in (dense_products(terms, terms, weights), raw.products(weights)):
        np.testing.assert_allclose(products(factors), expected, atol=1e-8)


def test_sparse_products_of_single_precision_factors_survive_a_year_squared():
    random, weights = np.random.default_rng(4), np.ones(300)
    levels = (random.integers(6, size=(5, 1, 300)) == np.arange(1, 6)[:, None]).reshape(-1, 300)
    terms = np.vstack([random.integers(1930, 1990, 300) ** np.arange(3.0)[:, None], levels])
    products = RawTerms(standardiser(terms, weights), terms).products(weights)
    np.testing.assert_allclose(products(np.ones(300, np.float32)).reshape(28, 28) / 300, np.eye(28), atol=1e-4)


def test_a_rows_score_is_the_gradient_of_that_row_alone(case):
    mixture, parameters, _ = case
    family = family_of(case)
    scores = mixture.scores(parameters)
    for row in (0, 40, -1):
        alone = family(replace(mixture.rows.take([row]), weights=np.ones(1)), mixture.components)
        np.testing.assert_allclose(scores[:, row], alone(parameters)[1]()[0], atol=1e-12)


def test_a_row_far_in_every_tail_keeps_finite_derivatives():
    mixture = MixtureOfNormals(repetitive_rows().collapsed()[0], 2, FLOOR, TOP)
    value, derivatives = mixture(mixture.join(np.full((2, 3), -5.0), np.full((2, 1), -4.0), np.zeros((2, 2))))
    assert value < -1e6
    assert np.isfinite(derivatives()[1]).all()


def test_masses_with_their_own_terms_have_matching_derivatives():
    random, terms = np.random.default_rng(2), repetitive_rows(40).mean
    likelihood = MassLikelihood([terms, terms[:2]], random.uniform(0, 3, (3, 40)))
    assert_derivatives_match(likelihood, random.normal(size=5))


def test_the_gamma_functions_are_scipys():
    x = np.logspace(-6, 7, 500)
    error = StirlingError(x)
    first, second = error.polygammas()
    found = [
        error.value + (x - 0.5) * np.log(x) - x + np.log(2 * np.pi) / 2,
        first / x + np.log(x),
        (second + x) / x**2,
    ]
    np.testing.assert_allclose(found, [special.gammaln(x), special.digamma(x), special.polygamma(1, x)], 1e-9, 1e-10)


def test_rows_whose_sort_keys_round_to_the_same_number_stay_distinct():
    table = np.array([[1e20, 1e20, 1e20], [1, 2, 1]])
    first, kinds = distinct(table)
    np.testing.assert_array_equal(table[:, first[kinds]], table)
