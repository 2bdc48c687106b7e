import pandas as pd
import pytest

import utilmap
from tests.support.trials import QALYS, simulated_trial

ROWS = simulated_trial(40, 1).rows.assign(site=lambda it: it.id % 3)
PEOPLE = ROWS.drop_duplicates("id")[["id", "arm", "died", "site"]]
SCREEN_FAILURE = pd.DataFrame({"id": [999], "arm": ["Screen Failure"]})
ANSWERS = ROWS.loc[ROWS.id >= 8, ["id", "month", "utility"]]
BLANKED = ROWS.assign(utility=ROWS.utility.where(ROWS.id >= 8))


def qalys(rows, **options):
    table = utilmap.summarise("eq5d-3l-uk", rows, **QALYS | {"death": "died"} | options)
    return table[["n", "deaths", "mean", "se"]].to_numpy()


def test_people_with_no_row_count_as_those_with_blank_rows_do_and_screen_failures_do_not():
    assert qalys(ANSWERS, join=[pd.concat([PEOPLE, SCREEN_FAILURE])]) == pytest.approx(qalys(BLANKED))
    assert qalys(ANSWERS, join=[PEOPLE], non_responders="omit") == pytest.approx(qalys(ROWS[ROWS.id >= 8]))


def test_the_joined_table_may_have_its_ids_in_an_index_or_under_the_second_name(tmp_path):
    expected = qalys(BLANKED)
    assert qalys(ANSWERS, join=[PEOPLE.set_index("id")]) == pytest.approx(expected)
    PEOPLE.rename(columns={"id": "SUBJID"}).to_csv(tmp_path / "adsl.csv", index=False)
    answers = ANSWERS.rename(columns={"id": "SUBJID"}).assign(USUBJID=lambda it: "S-" + it.SUBJID.astype(str))
    assert qalys(answers, join=[tmp_path / "adsl.csv"], cluster="SUBJID") == pytest.approx(expected)


@pytest.mark.parametrize("where", ["site=1", "id!=20"])
def test_those_whom_a_condition_leaves_out_stay_out(where):
    answers = ANSWERS.assign(site=ANSWERS.id % 3)
    assert qalys(answers, join=[PEOPLE], where=[where]) == pytest.approx(qalys(BLANKED, where=[where]))


def test_their_deaths_are_read_from_a_second_table_whose_column_was_renamed(tmp_path):
    times = PEOPLE[["id"]].assign(PARAMCD="OS", AVAL=PEOPLE.died.fillna(60), CNSR=1 * PEOPLE.died.isna())
    pd.concat([times, times.assign(PARAMCD="PFS", AVAL=1)]).to_csv(tmp_path / "adtte.csv", index=False)
    options = {"join": [PEOPLE[["id", "arm"]], tmp_path / "adtte.csv"], "where": ["adtte.PARAMCD=OS"]}
    options |= {"utility": "AVAL", "death": "adtte.AVAL", "death_censored": "CNSR"}
    expected = qalys(BLANKED, all_followed=True)
    assert qalys(ANSWERS.rename(columns={"utility": "AVAL"}), **options) == pytest.approx(expected)


def test_they_stay_out_where_the_joined_table_cannot_place_them():
    staged = ANSWERS.assign(stage=ANSWERS.id % 10)
    expected = qalys(ROWS[(ROWS.id >= 8) & (ROWS.id % 10 > 0)])
    assert qalys(staged, join=[PEOPLE], where=["stage!=0"]) == pytest.approx(expected)
    assert qalys(ROWS[ROWS.id >= 8], join=[PEOPLE[["id", "arm"]]]) == pytest.approx(qalys(ROWS[ROWS.id >= 8]))


def test_so_many_that_the_answers_may_be_a_subgroups_stop_the_run():
    with pytest.raises(utilmap.DataError, match="subgroup"):
        qalys(ANSWERS[ANSWERS.id > 40], join=[PEOPLE])
    assert qalys(ANSWERS[ANSWERS.id > 40], join=[PEOPLE], non_responders="count")[:, 0].tolist() == [40, 40]
