"""The reading report, `inspect`, people's ids, and results paired with their rows."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.command_line import utilmap_command
from tests.support.people import items
from utilmap import DataError
from utilmap.catalogue.inspection import inspect
from utilmap.rows.labels import groups_in, people_in
from utilmap.rows.options import ReadOptions
from utilmap.tables.ids import id_column
from utilmap_addin.functions import MAP_INFO, MAP_MEAN, MAP_UTILITY

FIVE_LEVEL = utilmap.load("eq5d-5l-uk")
HEADERS = ["patient", "arm", "Mobility", "sc", "ua", "pd", "ad"]
ROWS = [["P1", "a", 1, 1, 1, 1, 1], ["p1 ", "a", 5, 5, 5, 5, 5], ["P2", "b", 2, 1, 1, 1, 1]]
PEOPLE = pd.DataFrame(ROWS, columns=HEADERS)


def test_every_route_gives_the_same_report(tmp_path):
    path = tmp_path / "trial.csv"
    path.write_text("Trial of 2026\n" + PEOPLE.to_csv(index=False))
    report = FIVE_LEVEL.predict(path, where="arm=a").attrs["reading"]
    assert (report["file"], report["header_row"], report["columns"]["mo"]) == ("trial.csv", 2, "Mobility")
    assert (report["coding"], list(report["set_aside"].values()), report["people"]) == ("1-5", [1, 1], 1)

    printed = utilmap_command("predict", "eq5d-5l-uk", path, "--where", "arm=a").err.splitlines()
    in_excel = [": ".join(line) for line in MAP_INFO("eq5d-5l-uk", "where=arm=a", [HEADERS, *ROWS])]
    assert printed[0] == "Table: trial.csv, header in row 2"
    assert set(in_excel[:4]) <= set(printed) and in_excel[3] == "People: 1 in 2 rows, by patient"


def test_results_are_paired_with_their_rows_whatever_the_index():
    found = FIVE_LEVEL.predict(PEOPLE.set_axis([7, 7, 7]), keep_columns=True)
    assert found[["Mobility", "mapped_utility"]].to_numpy()[:2].tolist() == [[1, 1], [5, -0.567]]
    assert list(found.index) == [7, 7, 7] and list(found.columns[:7]) == HEADERS
    with pytest.raises(DataError, match="already has a column mapped_utility"):
        FIVE_LEVEL.predict(found, keep_columns=True)


def test_an_id_that_is_held_in_the_index_is_found_and_stays_there():
    found = FIVE_LEVEL.predict(PEOPLE.set_index("patient"), keep_columns=True)
    assert (found.attrs["reading"]["people"], found.index.name, "patient" in found) == (2, "patient", False)


def test_ids_that_differ_in_case_are_one_person_and_in_leading_zeros_stop_the_table():
    assert people_in(PEOPLE, "patient", ReadOptions()).tolist() == [0, 0, 1]
    with pytest.raises(DataError, match="007 and 7"):
        people_in(pd.DataFrame({"id": ["007", "7"]}), "id", ReadOptions())


def test_a_row_number_is_not_the_id_where_another_column_is():
    assert id_column(PEOPLE.assign(id=[1, 2, 3])) == "patient"
    assert id_column(PEOPLE.assign(id=[1, 1, 2])) == "id"


def test_excels_results_stay_beside_their_rows_when_options_rearrange_them():
    assert MAP_UTILITY([HEADERS, *ROWS], "eq5d-5l-uk", None, "where=arm!=b")[1:] == [[1], [-0.567], [""]]
    wide = [[*HEADERS[2:], *(f"{it}_6m" for it in HEADERS[2:])], [1] * 5 + [5] * 5]
    heading, results = MAP_UTILITY(wide, "eq5d-5l-uk", None, "wide=yes")
    assert (heading[1], results) == ("Utility (eq5d-5l-uk), 6m", [1, -0.567])
    with_totals = [HEADERS, *ROWS[:2], ["Mean", "", 3, 3, 3, 3, 3]]
    assert MAP_MEAN(with_totals, "eq5d-5l-uk") == [[pytest.approx((1 - 0.567) / 2)]]


def test_inspect_lists_each_set_of_columns_with_commands_that_run(tmp_path):
    later = PEOPLE[HEADERS[2:]].add_suffix("_6m")
    people = pd.concat([PEOPLE, later], axis=1).assign(**items("whodas", [2] * 12))
    people.to_csv(path := tmp_path / "my trial.csv", index=False)
    found = inspect(path).questionnaires
    assert [(it.instrument, it.options) for it in found] == [
        *(("eq5d-5l", {"prefer": "Mobility"}), ("eq5d-5l", {"prefer": "6m"}), ("whodas-12", {}))
    ]
    assert found[0].reading.people == 2 and "coded in more than one way" in found[2].problem[0]

    fits = json.loads(utilmap_command("inspect", path, "--json").out)["questionnaires"][1]["mappings"]
    assert "age" in next(it["problem"] for it in fits if it["mapping"] == "eq5d-5l-to-3l-dsu")
    for fit in fits:
        assert (utilmap_command(*shlex.split(fit["command"])[1:-2]).code == 0) == (fit["problem"] is None)
    printed = utilmap_command("inspect", path).out
    assert "--prefer 6m" in printed and "give --wide" in printed


def test_stacked_visits_with_no_id_still_belong_to_their_person():
    visits = PEOPLE[HEADERS[2:]].join(PEOPLE[HEADERS[2:]].add_suffix("_6m"))
    found = FIVE_LEVEL.predict(visits, wide=True)
    assert (list(found["person_id"]), found.attrs["reading"]["people"]) == ([1, 1, 2, 2, 3, 3], 3)


def test_full_width_headers_and_answers_are_read():
    def widened(cell):
        return "".join(chr(ord(it) + 0xFEE0) for it in str(cell))

    typed = PEOPLE[HEADERS[2:]].map(widened).rename(columns=widened)
    assert FIVE_LEVEL.predict(typed).equals(FIVE_LEVEL.predict(PEOPLE))
    assert FIVE_LEVEL.predict(PEOPLE.assign(sc="\u00b2"))["mapped_utility"].isna().all()


@pytest.mark.parametrize(
    ("title", "refused"),
    [(",,EQ-5D-3L,,,,", True), ("EQ5D 3L, week 6", True), ("3L therapy", False), ("EQ-5D-5L, for EQ-5D-3L", False)],
)
def test_a_title_that_names_only_another_version_stops_the_file(tmp_path, title, refused):
    (path := tmp_path / "trial.csv").write_text(f"{title}\n{PEOPLE.to_csv(index=False)}")
    run = utilmap_command("predict", "eq5d-5l-uk", path)
    assert (run.code, "--confirm version" in run.err) == (2 * refused, refused)
    assert len(FIVE_LEVEL.predict(path, confirm=["version"])) == 3


def test_cdiscs_category_names_the_version_too():
    codes = ["MO", "SC", "UA", "PD", "AD"]
    with pytest.raises(DataError, match="EQ-5D-3L"):
        FIVE_LEVEL.predict(pd.DataFrame({"USUBJID": "A", "QSCAT": "EQ-5D-3L", "QSTESTCD": codes, "QSSTRESN": 2}))


def test_changes_between_visits_are_not_a_second_set_of_answers():
    people = PEOPLE.join(PEOPLE[HEADERS[2:]].add_suffix("_change"))
    assert FIVE_LEVEL.predict(people).equals(FIVE_LEVEL.predict(PEOPLE))
    with pytest.raises(DataError, match="No column was found"):
        FIVE_LEVEL.predict(PEOPLE[HEADERS[2:]].add_prefix("chg_"))


def test_the_numbers_on_the_sf12s_form_need_no_prefix():
    answers = [[2, 3, 3, 2, 2, 1, 2, 4, 3, 3, 5, 5]]
    on_form = pd.DataFrame(
        answers, columns=["Q1", "Q2a", "Q2b", "Q3a", "Q3b", "Q4a", "Q4b", "Q5", "Q6a", "Q6b", "Q6c", "Q7"]
    )
    in_order = pd.DataFrame(answers, columns=[f"q{number}" for number in range(1, 13)])
    assert utilmap.score("sf-12", on_form).equals(utilmap.score("sf-12", in_order))


def test_the_sf36s_summary_scores_are_not_taken_for_the_sf12s():
    with pytest.raises(DataError):
        utilmap.load("sf12-franks2004").predict(pd.DataFrame({"pcs36": [40], "mcs36": [50]}))


def test_a_group_is_the_same_however_it_is_typed():
    arms = pd.DataFrame({"arm": ["Placebo", "placebo.", "\uff30lacebo ", "Drug"]})
    assert groups_in(arms, "arm", ReadOptions()).labels == ["Drug", "Placebo"]


def test_a_subscale_that_was_never_asked_has_a_step_that_gives_the_others():
    counts = {"p": 9, "s": 7, "a": 17, "q": 4}
    koos = pd.DataFrame({f"{scale}{it + 1}": [0] for scale, count in counts.items() for it in range(count)})
    with pytest.raises(DataError, match="add an empty column"):
        utilmap.score("koos", koos)
    assert utilmap.score("koos", koos.assign(**{f"sp{it}": "" for it in range(1, 6)}))["adl"].item() == 100


def test_inspect_spares_a_mapping_the_problem_of_items_that_it_does_not_use():
    random = np.random.default_rng(1)
    ill = np.clip(np.round(random.normal(3, 1, (60, 1)) + random.normal(0, 0.5, (60, 28))), 1, 5)
    names = [f"{scale}{it}" for scale in ("pf", "anx", "dep", "fat", "soc", "pi", "slp") for it in range(1, 5)]
    people = pd.DataFrame(ill, columns=names).assign(pain=2 * ill[:, 0], age=50)
    people[names[:4]] = 6 - people[names[:4]]
    [found] = inspect(people).questionnaires
    assert "soc1 runs against" in found.problem[0]
    assert [it.problem for it in found.mappings if it.mapping == "promis29-survey"] == [()]


def test_a_mapping_with_a_value_set_of_its_own_is_listed_under_its_questionnaire():
    answers = pd.DataFrame({"oks": [3, 40], "mo": [1, 2], "sc": [1, 2], "ua": [1, 2], "pd": [1, 2], "ad": [1, 2]})
    found = inspect(answers).questionnaires
    assert [it.instrument for it in found if "oks-dakin2013-total" in [fit.mapping for fit in it.mappings]] == ["oks"]
