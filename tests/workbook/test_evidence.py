import pytest

from tests.support.ranges import as_frame, declared_result, random_rows
from tests.support.recalculation import IronCalc, assert_stored_values_true, stored
from tests.support.workbook_cases import assert_same_verdicts, calculator
from utilmap.catalogue.loading import load
from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap_addin.functions import MAP_STATUS

WHODAS = load("whodas12-ma2024")


def rows_of(mapping, count, inputs=None):
    return random_rows(mapping.form(inputs), count)


@pytest.mark.parametrize(
    ("entry", "inputs", "answer"),
    [
        ("whodas12-ma2024", "items", 0),
        ("eq5d-3l-uk", "items", 4),
        ("haq-versteegh2010-nl", "items", 4),
        ("qlq-c30-v2-versteegh2010-uk", "items", 3),
        ("macnew-lamu2020-us", "items", 0.4),
    ],
)
def test_one_odd_row_is_a_typing_error_and_two_stop_the_block_as_in_python(entry, inputs, answer, tmp_path):
    mapping = load(entry)
    form, rows = mapping.form(inputs), rows_of(mapping, 8, inputs)
    rows[0][0] = answer
    values = IronCalc(calculator(tmp_path, mapping, rows=8, inputs=inputs), {"Answers": rows})
    assert_same_verdicts(values, declared_result(mapping, form, rows, coding=None))

    rows[1][0] = str(answer)
    with pytest.raises(DataError) as refusal:
        declared_result(mapping, form, rows, coding=None)
    assert set(values.edit({"Answers": rows}).column("Utilities")) == {"#N/A"}
    [status] = set(values.column("Statuses"))
    assert status.startswith(f"invalid: {refusal.value.parts[0]}")
    assert values["Summary!A3"].startswith("No row is scored")
    settled = {"Coding": form.codings[0]} if len(form.codings) > 1 else {"Coding_Confirmed": "yes"}
    assert_same_verdicts(values.edit(settled), declared_result(mapping, form, rows))
    assert isinstance(values["Person_Utility"], float)


def test_a_sign_too_weak_to_stop_the_rows_is_shown_as_python_warns_of_it(tmp_path):
    mapping = load("eq5d-5l-uk")
    frame = as_frame(mapping.form(), rows := [[1, 1, 2, 2, 1], [2, 1, 2, 3, 1], [1] * 5])
    with pytest.warns(UserWarning, match="could be EQ-5D-3L") as warned:
        mapping.predict(frame)
    doubt, path = str(warned[0].message), calculator(tmp_path, mapping, frame, rows=3)
    assert_stored_values_true(path, values := IronCalc(path))
    assert values["Summary!A3"].startswith(doubt) and values["Statuses"] == "ok"
    assert MAP_STATUS([list(frame), *rows], mapping.id)[0][0].endswith(doubt)
    assert values.edit({"Version_Confirmed": "yes"})["Summary!A3"] == ""
    assert values.edit({"Version_Confirmed": "no", "Answers": 4})["Summary!A3"] == ""


def test_two_odd_rows_in_over_two_hundred_are_typing_errors(tmp_path):
    rows = [[4, 1, 1, 1, 1]] * 2 + [[1] * 5] * 199
    values = IronCalc(calculator(tmp_path, "eq5d-3l-uk", rows=201), {"Answers": rows})
    assert values.column("Utilities")[1:3] == ["#N/A", 1]


def test_the_coding_cell_recodes_the_answers_relabels_the_columns_and_turns_the_evidence_round(tmp_path):
    form, rows = WHODAS.form(), rows_of(WHODAS, 8)
    from_zero = [[float(cell) - 1 for cell in row[:12]] + row[12:] for row in rows]
    values = IronCalc(calculator(tmp_path, WHODAS, rows=8), {"Coding": "0-4", "Answers": from_zero})
    assert_same_verdicts(values, declared_result(WHODAS, form, rows))
    assert values.column("Calculator!C6:C8") == ["Standing (0\u00a0is\u00a0best)", "s1", "a whole number from 0 to 4"]
    assert values["Checks_Result"] == "PASS"
    assert "coded 1-5, not 0-4" in values.edit({"Answers": rows})["Statuses"]
    assert "choose a coding" in values.edit({"Coding": "2-6"})["Statuses"]


def test_answers_that_fit_either_coding_get_no_utility_until_one_is_chosen_or_proven(tmp_path):
    either, proving = ([level] * 12 + rows_of(WHODAS, 1)[0][12:] for level in (3, 5))
    assert_stored_values_true(path := calculator(tmp_path, WHODAS, rows=2), values := IronCalc(path))
    values.edit({"Answers": [either], "Person_Answers": [[it] for it in either]})
    for confirmed in ("yes", "no"):
        assert values.edit({"Coding_Confirmed": confirmed})["Utilities"] == values["Person_Utility"] == "#N/A"
        assert "Choose the coding" in values["Statuses"] and "Choose the coding" in values["Person_Status"]
    for coding in ("0-4", "1-5"):
        expected = declared_result(WHODAS, WHODAS.form(), [either], coding=coding)
        assert_same_verdicts(values.edit({"Coding": coding}), expected)
        assert values["Person_Utility"] == values["Utilities"]
    values.edit({"Coding": None, "Answers": [proving, either], "Person_Answers": [[it] for it in proving]})
    assert_same_verdicts(values, declared_result(WHODAS, WHODAS.form(), [proving, either]))
    assert values["Person_Utility"] == values["Utilities"]


def test_a_declared_coding_is_confirmed_only_where_the_data_would_otherwise_be_stopped(tmp_path):
    mapping = load("haq-versteegh2010-nl")
    form, rows = mapping.form(), rows_of(mapping, 8)
    assert stored(calculator(tmp_path, mapping, as_frame(form, rows), coding="0-3"))["Coding_Confirmed"] == "no"
    rows[0][0] = rows[1][0] = 4
    with pytest.raises(DataError, match="from 0 to 3"):
        calculator(tmp_path, mapping, as_frame(form, rows))
    path = calculator(tmp_path, mapping, as_frame(form, rows), coding="0-3")
    assert_stored_values_true(path, values := IronCalc(path))
    assert values["Coding_Confirmed"] == "yes"
    assert_same_verdicts(values, declared_result(mapping, form, rows))


def test_reversed_promis_items_stop_thirty_rows_until_the_older_coding_is_chosen(tmp_path):
    mapping = load("promis-gh10-revicki2009")
    rows = rows_of(mapping, 30)
    older = [[6 - float(cell) if at in (7, 8) else cell for at, cell in enumerate(row)] for row in rows]
    values = IronCalc(calculator(tmp_path, mapping, rows=30), {"Answers": older[:29]})
    assert values["Utilities"] != "#N/A"
    assert "global10r runs against the other answers" in values.edit({"Answers": older})["Statuses"]
    assert_same_verdicts(values.edit({"Coding": "v1.1"}), declared_result(mapping, mapping.form(), rows))


def test_the_person_sheet_refuses_scale_scores_that_are_shares_as_python_does_a_lone_row(tmp_path):
    mapping = next(
        it
        for it in map(load, built_in.paths("mappings"))
        if "qlq-c30" in it.id and len(it.forms) > 1 and len(it.form("scores").inputs) > 9
    )
    form = mapping.form("scores")
    [row] = rows_of(mapping, 1, "scores")
    shares = [0.5 if entry in form.questions else cell for entry, cell in zip(form.inputs, row, strict=True)]
    with pytest.raises(DataError) as refusal:
        declared_result(mapping, form, [shares], coding=None, confirm=[])
    values = IronCalc(
        calculator(tmp_path, mapping, rows=1, inputs="scores"), {"Person_Answers": [[it] for it in shares]}
    )
    assert values["Person_Utility"] == "#N/A" and refusal.value.parts[0] in values["Person_Status"]
    assert isinstance(values.edit({"Scale_Confirmed": "yes"})["Person_Utility"], float)
