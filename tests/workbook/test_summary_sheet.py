import numpy as np
import pytest

import utilmap
from tests.support.families import family_mapping, simulated_people
from tests.support.recalculation import IronCalc, assert_stored_values_true
from tests.support.workbook_cases import calculator
from utilmap.mapping.applicability import applicability
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions

SAMPLE = {
    "ranges": {"age": [30, 90]},
    "means": {"age": 60.0, "female": 0.5, "utility": 0.6},
    "poor_health": "score<12",
    "poor_health_share": 0.1,
}
MAPPING = family_mapping("tobit").replace(sample=SAMPLE)


def by_label(values):
    return {row[0]: row[1:] for row in values.rows("Summary!A1:H70")}


@pytest.fixture(scope="module")
def people():
    people = simulated_people(40).astype(object).assign(arm=["ab", "a*", 1, "01", ">5", None, " AB ", "a?"] * 5)
    people.loc[[0, 9], "pain"] = [9, None]
    return people


@pytest.fixture(scope="module")
def summary(people, tmp_path_factory):
    edits = {"Answers": people.iloc[:, :4].to_numpy().tolist(), "Groups": people[["arm"]].to_numpy().tolist()}
    return by_label(IronCalc(calculator(tmp_path_factory.mktemp("summary"), MAPPING, rows=45), edits))


def test_pasted_groups_are_found_and_get_the_counts_means_and_deviations_of_pandas(people, summary):
    utility = MAPPING.predict(people)["mapped_utility"]
    groups = utility.groupby(people["arm"].map(lambda it: "(blank)" if it is None else str(it).strip().lower()))
    for name, members in [("All rows", utility), *groups]:
        expected = [members.count(), members.isna().sum(), members.mean(), members.std()]
        assert summary[name][:4] == pytest.approx(expected, abs=1e-9)
    assert [summary[label][0] for label in ("In use", "Not scored: missing", "Not scored: invalid")] == [40, 1, 1]


def test_a_groups_qalys_are_those_of_summarise_and_impossible_years_or_rates_give_none(tmp_path):
    people = simulated_people(6).astype(object).assign(arm=list("aaabbb"), years=[2.5] * 3 + [40] * 3)
    people.loc[0, "pain"] = 9
    values = IronCalc(calculator(tmp_path, MAPPING, people, rows=6), {"Group_Years": [[2.5], [40], [1]]})
    for rate in (0, 0.035, 0.2):
        table = utilmap.summarise(
            MAPPING, people, by="arm", duration="years", time_unit="years", discount=rate, draws=2
        )
        found = values.edit({"Discount_Rate": rate}).column("Group_QALYs")
        assert found[:3] == [*(pytest.approx(it, abs=1e-9) for it in table["mean"][:2]), ""]
    for rate, years in [(None, 1), (3.5, 1), (-0.01, 1), (0.03, -1), (0.03, 365), (0.03, "ten"), (0.03, True)]:
        assert values.edit({"Discount_Rate": rate, "Group_Years": years})["Group_QALYs"] == "#N/A"
        assert any(str(label).startswith("QALYs need") for label in by_label(values))


@pytest.mark.parametrize("sign", ["no questionnaire", "visits"])
def test_a_group_that_may_have_lost_people_gets_no_qalys_until_its_years_are_vouched_for(sign, tmp_path):
    people = simulated_people(6).astype(object).assign(arm=list("aaabbb"), id=[1, 2, 3, 4, 5, 1])
    if sign == "visits":
        people.loc[1, "id"] = 1
    else:
        people.loc[1, ["score", "pain"]] = ["dead", None]
    values = IronCalc(calculator(tmp_path, MAPPING, people, rows=6), {"Group_Years": [[2], [2]], "Discount_Rate": 0})
    assert values.column("Group_QALYs")[:2] == ["#N/A", pytest.approx(2 * values.column("Group_Means")[1])]
    assert any("died or dropped out" in str(label) for label in by_label(values))
    assert values.edit({"Years_Lived": "yes"})["Group_QALYs"] == pytest.approx(2 * values["Group_Means"])


def test_sorting_the_rows_leaves_each_group_beside_its_years_and_new_groups_are_still_found(tmp_path):
    people = simulated_people(8).astype(object).assign(arm=["b*", None, 1, "c"] * 2)
    values = IronCalc(
        calculator(tmp_path, MAPPING, people, rows=8), {"Group_Years": [[1], [2], [3], [4]], "Discount_Rate": 0}
    )
    before, backwards = values.numbers("Group_QALYs")[:4], people[::-1]
    values.edit(
        {"Answers": backwards.iloc[:, :4].to_numpy().tolist(), "Groups": backwards[["arm"]].to_numpy().tolist()}
    )
    assert values.numbers("Group_QALYs")[:4] == pytest.approx(before)
    assert values.edit({"Groups": [["c"], ["d"]] * 4}).column("Group_Names")[:3] == ["c", "d", ""]
    # A model that is linked to the first mean expects that of b*.
    assert values["Group_Means"] == "#N/A" and any("not that of the group" in str(it) for it in by_label(values))


def test_pasted_groups_get_no_qalys_until_they_are_fixed_beside_their_years(tmp_path):
    edits = {"Answers": simulated_people(4).to_numpy()[:, :4].tolist(), "Group_Years": [[1], [2]], "Discount_Rate": 0}
    values = IronCalc(calculator(tmp_path, MAPPING, rows=4), edits)
    assert values["Group_QALYs"] == pytest.approx(values["Mean_Utility"])
    assert values.edit({"Groups": [["a"], ["b"]] * 2}).column("Group_QALYs")[:2] == ["#N/A"] * 2
    assert any("type each group's name" in str(label) for label in by_label(values))
    values.edit({"Groups_Fixed": [["Fixed group"], ["B"], ["a"]]})
    assert values.column("Group_Names")[:2] == ["b", "a"]
    assert values.numbers("Group_QALYs")[:2] == pytest.approx(values.numbers("Group_Means")[:2] * [1, 2])


def test_the_applicability_report_is_pythons(people, summary):
    report = applicability(MAPPING, read_frame(MAPPING.forms, people, ReadOptions())).set_index("measure")
    measures = ["Mean age", "Lowest age", "Highest age", "Rows with age outside the sample's range"]
    assert summary["age"] == pytest.approx(report.loc[measures].to_numpy(float).ravel()[:-1])
    for label in ("Share female", "Share in poor health (score<12)"):
        assert summary[label][:2] == pytest.approx(list(report.loc[label]))
    assert summary["Scored with a caution"][0] == report.loc["Rows scored with a caution", "your_data"]


def test_the_histogram_counts_every_scored_row_once(people, summary):
    labels = list(summary)
    counts = [summary[label][0] for label in labels[labels.index("-0.5 or less") :] if label]
    expected, _ = np.histogram(MAPPING.predict(people)["mapped_utility"].dropna(), np.arange(-6, 11) / 10)
    assert counts == list(expected)


def test_there_is_room_for_the_datas_groups_and_a_warning_for_any_beyond(tmp_path):
    people = simulated_people(20).assign(arm=range(20))
    path = calculator(tmp_path, MAPPING, people.iloc[:12], rows=20)
    assert_stored_values_true(path, values := IronCalc(path))
    assert by_label(values)["11"][0] == 1
    values.edit({"Groups": people[["arm"]].to_numpy().tolist()})
    assert "Only the first 14 groups are listed." in by_label(values)
