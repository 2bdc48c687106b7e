import re

import numpy as np
import pytest
from scipy.stats import norm, qmc

from tests.support.recalculation import IronCalc, assert_stored_values_true, edited, libreoffice, stored
from tests.support.trial_files import analysed, cancer_trial
from tests.support.workbook_rules import assert_workbook_rules
from utilmap.trial.population.adjustment import age_factor, shortfall
from utilmap.workbook.toolkit.saving import save_book
from utilmap.workbook.trial.build import trial_book

DRAW = {"TRIAL_Scenario": "eq5d-3l-uk, pooled", "TRIAL_PSA": 1, "TRIAL_Uniforms": [[0.9], [0.2], [0.35]]}
COHORT = {"TRIAL_Age": 34.6, "TRIAL_Female": 0.2, "TRIAL_CycleYears": 0.25, "TRIAL_Discount": 0.015}


def saved(folder, frame=None, **keys):
    result = analysed(folder, frame, **keys)
    save_book(trial_book(result), folder / "utilities.xlsx")
    return result, folder / "utilities.xlsx"


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    keys = {"states": {"progression": "progression_month", "terms": "baseline + event"}, "qalys": {}}
    return saved(tmp_path_factory.mktemp("trial"), **keys, population={"qalys_on_current_care": 1.2})


def assert_follows_the_edits(values, result):
    pooled = result.health_states.estimates[1]
    drawn = pooled.estimates + np.linalg.cholesky(pooled.covariance) @ norm.ppf(np.ravel(DRAW["TRIAL_Uniforms"]))
    names = "WithEvents_progression_free", "WithEvents_progressed", "Decrement_event"
    assert [values[f"TRIAL_{name}"] for name in names] == pytest.approx(drawn, abs=1e-9)
    assert values["TRIAL_Utility_progressed"] == pytest.approx(drawn[1] - pooled.events["event"] * drawn[2], abs=1e-9)

    cohort = {"age": 34.6, "female": 0.2, "value_set": "eq5d-3l-uk"}
    multipliers = values.numbers("TRIAL_AgeMultipliers")
    assert multipliers == pytest.approx(age_factor(**cohort, years=0.25 * np.arange(len(multipliers))), abs=1e-9)
    expected = shortfall(**cohort, qalys=1.2, discount=0.015)
    found = [values[f"TRIAL_{name}"] for name in ("ExpectedQalys", "ProportionalShortfall", "SeverityWeight")]
    assert found == pytest.approx([expected.expected_qalys, expected.proportional, 1.7], abs=1e-9)


def test_stored_values_are_the_results_and_ironcalc_agrees(trial):
    result, path = trial
    assert_workbook_rules(path)
    assert_stored_values_true(path, IronCalc(path))
    assert stored(path).column("TRIAL_Utilities") == pytest.approx(result.states["mean_without_events"][:2].tolist())
    assert stored(path)["TRIAL_AbsoluteShortfall"] == pytest.approx(result.population.shortfall.absolute)
    assert_follows_the_edits(IronCalc(path, DRAW | COHORT), result)


def test_libreoffice_agrees(trial, tmp_path):
    result, path = trial
    in_order = {"TRIAL_TTD_PSA": 1, "TRIAL_TTD_KeepOrder": 1, "TRIAL_TTD_Uniforms": [[0.01], [0.99], [0.99], [0.5]]}
    changed = edited(path, DRAW | COHORT | in_order, tmp_path / "changed.xlsx")
    same, other = map(stored, libreoffice([path, changed], tmp_path / "out"))
    assert_stored_values_true(path, same)
    assert_follows_the_edits(other, result)
    assert other.column("TRIAL_TTD_Utilities") == pytest.approx(IronCalc(path, in_order).column("TRIAL_TTD_Utilities"))


def test_each_sheet_stands_alone_and_every_name_has_the_prefix(trial):
    book = trial_book(trial[0], "MINE_")
    assert all(name.startswith("MINE_") for name in book.names)
    rows = [row for sheet in book.sheets for run in sheet.runs() for row in sheet.cells_in(*run)]
    formulas = [cell.formula for row in rows for cell in row if cell.formula]
    assert len(formulas) > 500
    assert not [formula for formula in formulas if re.search("!|MINE_", formula)]


def test_keeping_the_order_never_crosses_two_states_and_keeps_their_means(tmp_path):
    frame = cancer_trial().assign(coin=lambda it: it.index % 3).drop(columns="age")
    result, path = saved(tmp_path, frame, states={"by": "coin", "death_bands": False, "keep_order": True})
    base, sheet = result.health_states.estimates[0], IronCalc(path, {"TRIAL_PSA": 1})
    uniforms = qmc.Sobol(3, seed=1).random(256)[:, :, None].tolist()
    ordered, plain = (
        np.array(
            [sheet.edit({"TRIAL_KeepOrder": on, "TRIAL_Uniforms": it}).numbers("TRIAL_Utilities") for it in uniforms]
        )
        for on in (1, 0)
    )
    assert (ordered.argsort() == base.estimates.argsort()).all()
    assert (plain.argsort() != base.estimates.argsort()).any()
    assert ordered.mean(axis=0) == pytest.approx(base.estimates, abs=0.002)


@pytest.mark.parametrize(
    ("edits", "status", "result"),
    [
        ({"TRIAL_Scenario": "another"}, "choose a scenario", "Utilities"),
        ({"TRIAL_PSA": None}, "PSA switch", "Utilities"),
        ({"TRIAL_KeepOrder": 2}, "states' order", "Utilities"),
        ({"TRIAL_PSA": 1, "TRIAL_Uniforms": None}, "uniform numbers", "Utilities"),
        ({"TRIAL_PSA": 1, "TRIAL_Uniforms": 1}, "uniform numbers", "Utilities"),
        ({"TRIAL_PSA": 1, "TRIAL_Covariance": [[1e-9]]}, "not a valid one", "Utilities"),
        ({"TRIAL_Age": None}, "an age in years", "AgeMultipliers"),
        ({"TRIAL_Female": 45}, "the share who are women", "SeverityWeight"),
        ({"TRIAL_QalysOnCurrentCare": "1,2"}, "discounted QALYs", "SeverityWeight"),
    ],
)
def test_a_bad_input_gives_no_number_and_says_why(trial, edits, status, result):
    values = IronCalc(trial[1], edits)
    assert status in values["TRIAL_Status" if result == "Utilities" else "TRIAL_PopulationStatus"]
    assert values[f"TRIAL_{result}"] == "#N/A"


def test_one_state_and_no_qalys_on_current_care_still_make_a_sound_workbook(tmp_path):
    _, path = saved(tmp_path, states={"models": "gee", "death_bands": False})
    assert_workbook_rules(path)
    assert_stored_values_true(path, values := IronCalc(path))
    assert values["TRIAL_SeverityWeight"] == ""
    values.edit({"TRIAL_PSA": 1, "TRIAL_KeepOrder": 1, "TRIAL_Uniforms": 0.975, "TRIAL_QalysOnCurrentCare": 0.1})
    assert values["TRIAL_Utility_all"] == pytest.approx(values["TRIAL_Means"] + 1.959964 * values["TRIAL_Cholesky"])
    assert values["TRIAL_SeverityWeight"] == 1.7


def test_states_named_like_formulas_or_like_each_other_stay_text_and_get_their_own_names(tmp_path):
    frame = cancer_trial().assign(state=lambda it: it["progressed"].map({0: "=a+b", 1: '=a-"b"'}))
    _, path = saved(tmp_path, frame, states={"by": "state", "death_bands": False})
    assert_workbook_rules(path)
    assert IronCalc(path)["TRIAL_Utility_1"] > IronCalc(path)["TRIAL_Utility_2"]
