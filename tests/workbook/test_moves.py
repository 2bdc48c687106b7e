"""Real cuts, insertions and deletions, made by LibreOffice. Any number that is left must be that of what is seen."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.support.families import family_mapping
from tests.support.recalculation import edited, moved_in_libreoffice, stored
from tests.support.workbook_cases import calculator
from utilmap.trial.cohort import summarise_cohorts
from utilmap.workbook.verify.verification import verify

# Every answer is allowed for every question, so that only its place tells them apart.
NAMES = ["a", "b", "c"]
MAPPING = family_mapping("linear").replace(
    covariates=[{"name": name, "kind": "number", "low": 0, "high": 40} for name in NAMES],
    parameters={"mean": {"a": 0.001, "b": 0.004, "c": 0.015}},
    covariance=None,
    sample={},
)
ROWS = pd.DataFrame(np.arange(1, 13).reshape(4, 3), columns=NAMES).assign(arm=list("xxyy"))
# The answers are in C7:E12, under three rows of headers, and the utilities in G. Each has its rows still scored.
ON_CALCULATOR = {
    "cut C7:C12 C30; cut D7:D12 C7; cut C30:C35 D7": 4,
    "cut E7:E12 C30; cut C7:C12 E7; cut C30:C35 C7": 4,
    "insert C1 columns; cut F1:F1048576 C1; delete F1 columns": 4,
    "cut C7 C30; cut E8 C7; cut C30 E8": 4,
    "cut C7 C8": 3,
    "cut A7:E7 A12": 4,
    "cut A7:E10 A8": 4,
    "cut A7:E10 A10": 3,
    "cut A8:H8 A12": 3,
    "cut A8:AMJ8 A12": 4,
    "cut C4 C30; cut D4 C4; cut C30 D4": 0,
    "insert D7 down": 3,
    "insert A8:E8 down": 4,
    "insert A8:H8 down": 1,
    "delete D7 up": 3,
    "delete A7:E7 up": 3,
    "insert C8 right": 0,
    "insert C8:E8 right": 0,
    "delete C8 left": 0,
    "delete C8:E8 left": 0,
    "insert D1 columns": 4,
    "delete D1 columns": 0,
    "delete A8 rows": 3,
    "insert A8 rows; cut A7:E7 A8": 3,
    "insert A7 rows; cut A8:E8 A7": 3,
}


def down_a_page(first):
    """For answers in column B from that row: whether there is still a utility."""
    a, b, c = (f"B{row}" for row in range(first, first + 3))
    return {
        f"cut {a} K1; cut {c} {a}; cut K1 {c}": True,
        f"cut {a}:{b} {b}": False,
        f"cut A{first}:{a} K1; cut A{first + 1}:{b} A{first}; cut K1:L1 A{first + 1}": False,
        f"insert {a} down": False,
        f"delete {a} up": False,
        f"delete {a}:{c} up": False,
        f"insert {b} right": False,
        f"delete {b} left": False,
        f"insert {b} rows": False,
    }


FIRST_ROWS = {"Person": 8, "Cohort": 10}
MOVES = [("Calculator", *it) for it in ON_CALCULATOR.items()]
MOVES += [("Person", *it) for it in down_a_page(FIRST_ROWS["Person"]).items()]
# The Cohort sheet reads its cells in the same way, and is slow to recalculate.
MOVES += [("Cohort", *it) for it in [*down_a_page(FIRST_ROWS["Cohort"]).items()][:4:3]]


def filled(folder, sheet):
    book = openpyxl.load_workbook(calculator(folder, MAPPING, ROWS, 6, sheet, cohort=sheet == "Cohort"))
    assert book.defined_names["Answers"].attr_text == "Calculator!$C$7:$E$12"
    if sheet in FIRST_ROWS:
        for row, answer in enumerate([3, 5, 11], FIRST_ROWS[sheet]):
            assert not book[sheet].cell(row, 2, answer).protection.locked
        # LibreOffice will not shift part of a merged cell. Excel offers to unmerge it.
        for merged in list(book[sheet].merged_cells):
            book[sheet].unmerge_cells(str(merged))
    book.save(path := folder / f"{sheet}.xlsx")
    return path


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moves")
    paths = {sheet: filled(folder, sheet) for sheet in ("Calculator", *FIRST_ROWS)}
    targets = {(sheet, moves): folder / f"{at}.xlsx" for at, (sheet, moves, _) in enumerate(MOVES)}
    moved_in_libreoffice([(paths[sheet], sheet, target, moves) for (sheet, moves), target in targets.items()])
    return targets


def is_number(cell):
    return type(cell) in (int, float)


@pytest.mark.parametrize(("moves", "scored"), ON_CALCULATOR.items())
def test_the_calculator_scores_what_is_seen_or_nothing(moves, scored, moved):
    values = stored(moved["Calculator", moves])
    labels, names, _, *rows = values.rows("Calculator!A4:J16")
    seen = pd.DataFrame({name: [row[names.index(name)] if name in names else "" for row in rows] for name in NAMES})
    expected = MAPPING.predict(seen)["mapped_utility"]
    # A cell that was pushed into the column is an answer, and no utility.
    shown = {at: row[labels.index("Utility")] for at, row in enumerate(rows) if row[labels.index("Status")] == "ok"}
    assert shown == pytest.approx({at: expected[at] for at in shown})
    assert len(shown) == scored
    if is_number(values["Mean_Utility"]):
        assert values["Mean_Utility"] == pytest.approx(expected.mean())
    for name, mean in zip(values.column("Group_Names"), values.column("Group_Means"), strict=True):
        if is_number(mean):
            members = [(row[names.index("(group)")] or "(blank)") == name for row in rows]
            assert mean == pytest.approx(expected[members].mean())


def test_a_calculator_with_a_row_deleted_is_still_compared_cell_by_cell(moved, tmp_path):
    shorter = moved["Calculator", "delete A8 rows"]
    assert verify(shorter).differences == []
    [difference] = verify(edited(shorter, {"Summary!B2": "Another value set"}, tmp_path / "edited.xlsx")).differences
    assert difference.where == "Summary!B2 (Value set)"


@pytest.mark.parametrize(("sheet", "moves", "scored"), MOVES[len(ON_CALCULATOR) :])
def test_a_page_of_answers_scores_what_is_seen_or_nothing(sheet, moves, scored, moved):
    values = stored(moved[sheet, moves])
    assert is_number(values[f"{sheet}_Utility"]) == scored
    if scored:
        seen = pd.DataFrame([values.column(f"{sheet}!B{FIRST_ROWS[sheet]}:B{FIRST_ROWS[sheet] + 2}")], columns=NAMES)
        assert list(seen.iloc[0]) == [11, 5, 3]
        assert values[f"{sheet}_Utility"] == pytest.approx(summarise_cohorts(MAPPING, seen)["mean"][0])
