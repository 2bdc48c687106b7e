import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.families import FAMILIES, family_mapping, simulated_people
from tests.support.trials import QALYS, simulated_trial
from utilmap.mapping.prediction import predict
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions
from utilmap.trial.draws import drawn_parameters, iteration_uniforms
from utilmap.trial.parameters import parameter_changes

MAPPING = family_mapping("aldvmm")
TRIAL = simulated_people(120).assign(arm=["a", "b"] * 60, id=np.arange(120) // 2)
UTILITIES = simulated_trial(40, 1).rows


@pytest.mark.parametrize(
    ("mapping", "data", "options"),
    [
        (family_mapping("tobit"), TRIAL, {"by": "arm"}),
        (MAPPING.replace(covariance=None), TRIAL, {"by": "arm"}),
        (family_mapping("tobit"), TRIAL, {"by": "arm", "report_on": "eq5d-5l-uk"}),
        ("eq5d-3l-uk", UTILITIES, {"utility": "utility", "by": "arm"}),
        ("eq5d-3l-uk", UTILITIES, QALYS | {"death": "died", "adjust_baseline": True}),
    ],
)
def test_the_draws_have_the_summarys_means_and_standard_errors(mapping, data, options):
    summary = utilmap.summarise(mapping, data, draws=3000, **options)
    drawn = utilmap.psa(mapping, data, draws=3000, **options).set_index("draw")
    assert drawn.std().tolist() == pytest.approx(summary["se"].tolist(), rel=0.05)
    assert (drawn["b"] - drawn["a"]).std() == pytest.approx(summary["difference_se"][1], rel=0.05)
    assert (abs(drawn.mean().to_numpy() - summary["mean"]) < 0.1 * summary["se"]).all()
    assert drawn.attrs["about"]["Uncertainty"] == summary["uncertainty"][0]


def test_a_mean_near_full_health_is_never_drawn_above_it():
    drawn = utilmap.psa("eq5d-3l-uk", pd.DataFrame({"u": [1] * 9 + [0.7]}), utility="u")["all"]
    assert drawn.max() < 1
    assert drawn.mean() == pytest.approx(0.97, abs=0.003)


def test_with_parameters_only_a_row_is_the_groups_mean_under_that_iterations_draw():
    repeated = pd.concat([TRIAL, TRIAL[:9]])
    table = utilmap.psa(MAPPING, repeated, by="arm", draws=7, parameters_only=True)
    answers = read_frame(MAPPING.forms, repeated, ReadOptions())
    seventh = predict(MAPPING, answers, drawn_parameters(MAPPING, iteration_uniforms(MAPPING, 7))).utility
    assert table.iloc[6].tolist() == pytest.approx([7, seventh[::2].mean(), seventh[1::2].mean()], abs=1e-12)
    with pytest.raises(utilmap.MappingError, match="nothing to draw"):
        utilmap.psa(MAPPING.replace(covariance=None), TRIAL, parameters_only=True)


def _network():
    units = {f"unit{at}": {"constant": 0.1 * at, "score": 0.02} for at in (1, 2)}
    parameters = units | {"output": {"constant": 0.1, "unit1": 0.4, "unit2": 0.3}}
    mapping = family_mapping("linear").replace(
        model={"family": "network", "hidden": 2}, parameters=parameters, covariance=None
    )
    return mapping.replace(covariance={"names": list(mapping.parameters), "matrix": (1e-5 * np.eye(7)).tolist()})


@pytest.mark.parametrize("name", [*FAMILIES, "network"])
def test_draws_taken_together_are_those_taken_one_by_one_in_every_family(name):
    mapping = _network() if name == "network" else family_mapping(name)
    # As many rows as draws, so that a wrong broadcast would raise no error.
    answers = read_frame(mapping.forms, TRIAL[:4], ReadOptions())
    each = [predict(mapping, answers, drawn_parameters(mapping, iteration_uniforms(mapping, it))) for it in (1, 2, 3)]
    expected = np.array([it.utility for it in each]) - predict(mapping, answers).utility
    assert parameter_changes(mapping, answers, np.eye(4), 3, 1) == pytest.approx(expected, abs=1e-12)


def test_a_large_files_draws_are_those_of_evaluating_every_row():
    people = simulated_people(12_000).assign(score=np.linspace(0, 48, 12_000))
    answers, shares = read_frame(MAPPING.forms, people, ReadOptions()), np.tile(np.eye(2), 6000) / 6000
    quick, exact = (parameter_changes(MAPPING, answers, shares, 100, 1, exact=it) for it in (False, True))
    assert 0 < abs(quick - exact).max() < 0.01 * exact.std()
