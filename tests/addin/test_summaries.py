import pytest

import utilmap
from tests.support.trials import QALYS, simulated_trial
from utilmap_addin.summaries import MAP_COHORT, MAP_SUMMARY

TRIAL = simulated_trial(12, 1).rows
CELLS = [list(TRIAL), *TRIAL.astype(object).where(TRIAL.notna(), None).to_numpy().tolist()]
OPTIONS = "utility=utility; by=arm; time=month; time_unit=months; discount=3,5%"


def test_a_summary_asks_about_deaths_and_then_gives_pythons_qalys():
    assert "no_deaths=yes" in MAP_SUMMARY(CELLS, "eq5d-3l-uk", None, OPTIONS)[0][0]
    heading, *rows = MAP_SUMMARY(CELLS, "eq5d-3l-uk", None, f"{OPTIONS}; death=died; shift=b=-0,1; horizon=18")
    options = QALYS | {"discount": 0.035, "death": "died", "shift": {"b": -0.1}, "horizon": 18}
    expected = utilmap.summarise("eq5d-3l-uk", TRIAL, **options)
    assert [row[heading.index("mean")] for row in rows] == pytest.approx(expected["mean"].tolist())


def test_by_may_be_given_twice():
    assert MAP_SUMMARY(CELLS, "eq5d-3l-uk", None, "utility=utility; by=arm; by=visit")[0][:2] == ["arm", "visit"]


def test_a_cohort_has_no_utility_without_the_sd_that_its_mapping_needs():
    cells = [["mo", "sc", "ua", "pd", "ad"], [1.4, 1.2, 1.5, 1.9, 1.3]]
    utility, _, status = MAP_COHORT(cells, "eq5d-3l-uk")[1]
    assert (utility, "mo_sd" in status) == ("#N/A", True)
    with_sds = [cells[0] + [f"{name}_sd" for name in cells[0]], cells[1] + [0.55] * 5]
    assert 0.5 < MAP_COHORT(with_sds, "eq5d-3l-uk")[1][0] < 0.8


def test_a_table_to_join_is_found_beside_the_workbook(tmp_path):
    TRIAL[["id", "arm"]].drop_duplicates().to_csv(tmp_path / "arms.csv", index=False)
    cells = [["id", "utility"], *TRIAL[["id", "utility"]].to_numpy().tolist()]
    options, workbook = "utility=utility; by=arm; join=arms.csv", str(tmp_path / "model.xlsx")
    assert [row[0] for row in MAP_SUMMARY(cells, "eq5d-3l-uk", None, options, workbook)] == ["arm", "a", "b"]
