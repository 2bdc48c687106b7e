import pandas as pd
import pytest

from tests.support.tables import file_of, lines_of, read, set_aside
from utilmap.errors import DataError
from utilmap.tables.arranging import arranged
from utilmap.tables.ids import id_column
from utilmap.tables.marked import Labelled
from utilmap.tables.origin import origin_of

VISITS = "id,arm,week,mo\nP1,A,0,1\np2 ,B,0,2\nP1,A,6.0,3\n"
EVENTS = "id,PARAMCD,mo,CNSR\nP1,OS,100,0\nP1,PFS,50,0\nP2,OS,200,1\nP2,PFS,200,1\n"


def test_a_join_adds_columns_by_id_and_says_who_has_no_rows(tmp_path):
    people = file_of(tmp_path, "ID;arm;age\nP3;A;1\nP2;B;70,5\nP1;a;60\n", "people.csv")
    frame = read(tmp_path, VISITS, join=[people])
    assert lines_of(frame) == ["id,arm,week,mo,age", "P1,A,0,1,60", "p2 ,B,0,2,70.5", "P1,A,6.0,3,60"]
    assert "1 of its 3 people have no row here" in origin_of(frame).changes[0]


def test_a_dataframe_keeps_its_repeated_index_and_is_not_changed():
    visits = pd.DataFrame({"id": [1.0, 2.0, 1.0, None], "mo": [1, 2, 3, 4]}, index=[0, 0, 1, 1])
    before = visits.copy()
    frame = arranged(visits, join=[pd.DataFrame({"id": [2, 1], "age": [70, 60]})], where=[("mo!", 2)])
    assert (list(frame.index), frame["age"].tolist()) == ([0, 1, 1], [60, 60, ""])
    assert visits.equals(before) and not visits.attrs


@pytest.mark.parametrize(
    ("people", "cause"),
    [
        (EVENTS, 'has 2 rows for id \'P1\'.*where={"PARAMCD": "OS"}'),
        ("id,age\nP1,60\n", "has no row for 1 of the people.*'p2'"),
        ("code,age\nP1,60\n", "needs an id in both tables"),
    ],
)
def test_a_join_that_would_multiply_or_lose_rows_is_refused(tmp_path, people, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, VISITS, join=[file_of(tmp_path, people, "people.csv")])


@pytest.mark.parametrize("column", ["PARAMCD", "adtte.PARAMCD"])
def test_a_filter_chooses_the_row_to_join_and_a_clash_is_renamed(tmp_path, column):
    frame = read(tmp_path, VISITS, join=[file_of(tmp_path, EVENTS, "adtte.csv")], where=[(column, "os")])
    assert lines_of(frame[["mo", "adtte.mo", "CNSR"]])[1:] == ["1,100,0", "2,200,1", "3,100,0"]


@pytest.mark.parametrize("column", ["ITTFL", "adsl.ITTFL"])
def test_a_filter_on_a_joined_column_chooses_people(tmp_path, column):
    frame = read(
        tmp_path, VISITS, join=[file_of(tmp_path, "id,ITTFL\nP1,Y\nP2,N\n", "adsl.csv")], where=[(column, "Y")]
    )
    assert (frame["id"].tolist(), set_aside(frame)) == (["P1", "P1"], [1])


def test_a_row_number_is_not_joined_to_a_persons_id(tmp_path):
    people = file_of(tmp_path, "id,age\n1,60\n2,70\n", "people.csv")
    assert read(tmp_path, "id,patient_id\n1,2\n2,2\n3,1\n", join=[people])["age"].tolist() == ["70", "70", "60"]
    with pytest.raises(DataError, match="could be joined by"):
        read(tmp_path, "id,patient_id\n1,2\n2,1\n", join=[people])


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ([("Week", "6")], ["3"]),
        ([("arm", "a"), ("week", "0")], ["1"]),
        ([("mo", "1"), ("mo", "2")], ["1", "2"]),
        ([("id!", "P2")], ["1", "3"]),
    ],
)
def test_where_keeps_the_rows_that_meet_every_condition(tmp_path, where, kept):
    assert read(tmp_path, VISITS, where=where)["mo"].tolist() == kept


def test_where_takes_a_label_and_tells_007_from_7():
    arms = [Labelled(code, {1: "Placebo", 2: "Active"}) for code in (1, 2)]
    frame = pd.DataFrame({"id": ["007", "7"], "arm": arms}, dtype=object)
    assert arranged(frame, where=[("arm", "placebo")])["id"].tolist() == ["007"]
    assert arranged(frame, where=[("id", "7")])["id"].tolist() == ["7"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ([("mo>", "2")], "mo>=2 cannot be used"),
        ([("arm", "C")], "names 'C'.*It has 'A', 'B'"),
        ([("arms", "A")], "no column 'arms'. Nearest: 'arm'"),
        ([("arm!", "A"), ("arm!", "B")], "leaves no row"),
    ],
)
def test_a_condition_that_cannot_be_met_is_refused(tmp_path, where, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, VISITS, where=where)


@pytest.mark.parametrize(("counter", "person"), [("id", "patient_no"), ("X", "ID_patient"), ("", "Hospital ref")])
def test_rows_are_joined_by_the_person_and_not_by_their_own_numbers(tmp_path, counter, person):
    people = file_of(tmp_path, f"{counter},{person},arm\n1,1,A\n2,2,B\n", "people.csv")
    assert list(read(tmp_path, f"{counter},{person},mo\n1,2,5\n2,1,4\n", join=[people])["arm"]) == ["B", "A"]


def test_a_study_id_names_the_person_only_where_each_has_few_rows():
    visits = pd.DataFrame({"id": range(40), "study_id": [f"S{row // 2}" for row in range(40)]})
    assert id_column(visits) == "study_id"
    assert id_column(visits.assign(study_id=["ONE", "TWO"] * 20)) == "id"
