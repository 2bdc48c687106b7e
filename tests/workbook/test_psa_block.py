import numpy as np
import pandas as pd
import pytest
from scipy import stats

import utilmap
from tests.support.families import FAMILIES, family_mapping
from tests.support.ranges import as_frame, declared_result, random_rows, spoilt_rows
from tests.support.recalculation import IronCalc
from tests.support.workbook_cases import assert_same_verdicts, calculator
from utilmap.trial.draws import iteration_uniforms

PERSON = [[30, 2, 50, "female"]]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_same_uniforms_give_pythons_draw_and_halves_or_the_switch_give_the_estimate(family, tmp_path):
    mapping = family_mapping(family)
    rows, uniforms = spoilt_rows(mapping.form(), 5, every=2), iteration_uniforms(mapping, 7)
    shifts = np.linalg.cholesky(mapping.covariance.matrix) @ stats.norm.ppf(uniforms)
    drawn = mapping.replace(
        parameters={name: it + by for (name, it), by in zip(mapping.parameters.items(), shifts.tolist(), strict=True)}
    )
    estimate, column = declared_result(mapping, mapping.form(), rows), uniforms[:, None].tolist()
    values = IronCalc(calculator(tmp_path, mapping, rows=5), {"Answers": rows, "PSA_Randoms": column})
    assert_same_verdicts(values, estimate)
    assert_same_verdicts(values.edit({"PSA_On": 1}), declared_result(drawn, drawn.form(), rows))
    assert values["Checks_Result"] == "PASS"
    assert "PSA is on" in values["Summary!A3"]
    assert_same_verdicts(values.edit({"PSA_Randoms": [[0.5]] * len(column)}), estimate)
    assert "still 0.5" in values["Summary!A3"]


@pytest.fixture
def values(tmp_path):
    return IronCalc(calculator(tmp_path, family_mapping("tobit"), rows=1), {"Answers": PERSON})


def test_a_bad_uniform_is_an_error_while_on_even_for_the_last_parameter_and_harmless_while_off(values):
    estimate, count = values["Utilities"], len(values.column("PSA_Randoms"))
    for bad in (None, 0, 1, 1.5, -0.2, True, "x", "#N/A"):
        values.edit({"PSA_On": 1, "PSA_Randoms": [["0.5"]] * (count - 1) + [[bad]]})
        assert {values["Utilities"], values["Person_Utility"], *values.column("PSA_Parameters")} == {"#N/A"}
        assert "above 0 and below 1" in values["Statuses"]
        assert values.edit({"PSA_On": 0})["Utilities"] == estimate


def test_a_switch_that_is_neither_0_nor_1_is_an_error(values):
    for bad in (None, 2, "on", "#N/A"):
        assert values.edit({"PSA_On": bad})["Statuses"] == "invalid: the PSA switch must be 0 or 1"


def test_editing_the_factor_without_the_covariance_stops_the_draw(values):
    labels = values.column("PSA!A1:A60")
    values.edit({"PSA_On": 1, f"PSA!B{labels.index('Cholesky factor') + 4}": 0.5})
    assert "no longer matches" in values["Statuses"]


def test_one_parameter_is_drawn_from_its_normal_distribution(tmp_path):
    covariance = {"names": ["mean/score"], "matrix": [[1e-6]]}
    mapping = family_mapping("linear").replace(parameters={"mean/score": 0.02}, covariance=covariance)
    values = IronCalc(calculator(tmp_path, mapping, rows=1), {"Answers": PERSON, "PSA_On": 1, "PSA_Randoms": 0.975})
    assert values["Utilities"] == pytest.approx(30 * (0.02 + 1.959963984540054 * 0.001), abs=1e-9)


def mean_draws(values, iterations):
    """The mean of all rows and the first two groups', from evenly spread uniforms in a random order."""
    count, random = len(values.column("PSA_Randoms")), np.random.default_rng(1)
    uniforms = np.array([(random.permutation(iterations) + 0.5) / iterations for _ in range(count)])
    draws = []
    for column in uniforms.T:
        values.edit({"PSA_On": 1, "PSA_Randoms": column[:, None].tolist()})
        draws.append([values["Mean_Utility"], *values.column("Group_Means")[:2]])
    return np.array(draws)


@pytest.mark.parametrize(("source", "visits"), [("eq5d-3l-uk", 1), ("eq5d-3l-uk", 3), ("tobit", 1)])
def test_the_means_spread_as_widely_as_summarises_standard_error(source, visits, tmp_path):
    mapping = family_mapping(source) if source in FAMILIES else utilmap.load(source)
    people = as_frame(mapping.form(), random_rows(mapping.form(), 30)).assign(id=range(30), arm=list("ab") * 15)
    people = pd.concat([people, *[people[:7]] * (visits - 1)], ignore_index=True)
    draws = mean_draws(IronCalc(calculator(tmp_path, mapping, people, rows=len(people))), 100)
    expected = pd.concat([utilmap.summarise(mapping, people), utilmap.summarise(mapping, people, by="arm")[:2]])
    np.testing.assert_allclose(draws.mean(axis=0), expected["mean"], atol=0.003)
    np.testing.assert_allclose(draws.std(axis=0), expected["se"], rtol=0.08 if mapping.covariance else 0.02)
    assert draws.max() < 1


def test_a_group_of_one_person_has_no_draw_and_a_mapping_with_no_covariance_says_what_is_left_out(tmp_path):
    mapping = utilmap.load("whodas12-ma2024")
    people = as_frame(mapping.form(), random_rows(mapping.form(), 4)).assign(id=[1, 2, 3, 3], arm=list("aabb"))
    values = IronCalc(calculator(tmp_path, mapping, people, rows=4, coding="1-5"), {"PSA_On": 1})
    assert [type(it) for it in values.column("Group_Means")[:2]] == [float, str]
    assert "has no covariance matrix" in values["PSA!A3"] and "PSA_Parameters" not in values.names


def test_groups_that_share_people_are_drawn_with_the_correlation_that_psa_gives_them(tmp_path):
    mapping = utilmap.load("eq5d-3l-uk")
    first = as_frame(mapping.form(), random_rows(mapping.form(), 24)).assign(id=range(24), visit="first")
    second = first[4:].assign(visit="second", mo=first["mo"][4:].to_numpy()[::-1])
    third = pd.concat([first[:15].assign(visit="third", pd=2), first[:3].assign(visit="third", ad=3)])
    others = [first[:1].assign(visit="lone"), first.assign(visit="same"), first.assign(visit="apart", id=range(30, 54))]
    people = pd.concat([first, second, others[0], third, *others[1:]], ignore_index=True)
    values = IronCalc(calculator(tmp_path, mapping, people, rows=len(people), group="visit"), {"PSA_On": 1})
    # A small step in each uniform in turn shows how each mean moves with it.
    centre, slopes = values.numbers("Group_Means")[:6], []
    for uniforms in 0.5 + 0.001 * np.eye(7)[1:]:
        slopes.append(values.edit({"PSA_Randoms": uniforms[:, None].tolist()}).numbers("Group_Means")[:6] - centre)
    drawn = pd.DataFrame(slopes, columns=values.column("Group_Names")[:6]).drop(columns="lone")
    found = drawn.T @ drawn / np.outer(*[np.linalg.norm(drawn, axis=0)] * 2)
    expected = utilmap.psa(mapping, people[people["visit"] != "lone"], by="visit", draws=40_000)[drawn.columns].corr()
    np.testing.assert_allclose(found, expected, atol=0.015)
    assert found.loc["first", "second"] > 0.5 and found.loc["first", "apart"] == 0
