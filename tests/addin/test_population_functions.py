import pytest

from utilmap.trial.population.adjustment import age_factor


def test_the_shortfall_spills_across_four_cells(server):
    row = server.call("MAP_SHORTFALL", 60.0, 0.5, 1.2, "eq5d-3l-uk")
    assert list(row) == pytest.approx([12.7048, 11.5048, 0.90555, 1.2], abs=5e-5)
    assert server.call("MAP_SHORTFALL", 60.0, 0.5, 1.2, "eq5d-3l-uk", 0.0)[0] > 18


def test_age_factors_have_the_shape_of_the_years_and_a_blank_is_not_year_0(server):
    expected = age_factor(age=60, female=0.5, years=10, value_set="eq5d-5l-uk")
    factors = server.call("MAP_AGE_FACTOR", 60.0, 0.5, ((0.0,), (10.0,), (None,)), "eq5d-5l-uk")
    assert [list(row) for row in factors] == [[1], [expected], ["#N/A"]]


@pytest.mark.parametrize(
    "arguments",
    [(None, 0.5, 1.0, "eq5d-3l-uk"), (60.0, 50.0, 1.0, "eq5d-3l-uk"), (60.0, 0.5, 1.0, "eq5d-5l-england")],
)
def test_a_blank_a_percentage_or_another_value_set_is_an_error(server, arguments):
    assert server.call("MAP_AGE_FACTOR", *arguments).startswith("error: ")
    assert server.call("MAP_SHORTFALL", *arguments).startswith("error: ")
