"""A link to an empty cell gives 0, which may be an answer. It must not be scored as one."""

import pytest
from pyopenvba.apps.excel import ExcelApplication

import utilmap
from tests.support.recalculation import edited, libreoffice, stored
from tests.support.workbook_cases import calculator
from utilmap.mapping.examples import predict_people

MAPPING = utilmap.load("oks-dakin2013-total")
EMPTY, ZERO, THREE = "About!$H$1", "About!$H$2", "About!$H$3"
# The first answer, and what it means. The others are 3.
CASES = {
    f"={EMPTY}": "refused",
    f'=IFERROR(INDEX({EMPTY}:$H$2,1),"")': "refused",
    f'=IF({THREE}="","",{EMPTY})': "refused",
    f"={THREE}": 3,
    f'=IF({EMPTY}="","",{EMPTY})': None,
    f'=IF({ZERO}="","",{ZERO})': 0,
    f'=IF({ZERO} = "", "", {ZERO})': 0,
    f'={ZERO}&""': 0,
    0: 0,
}


def assert_right(utilities, statuses, cases=CASES):
    names = [entry.name for entry in MAPPING.form("items").inputs]
    for meant, utility, status in zip(cases.values(), utilities, statuses, strict=True):
        if meant == "refused":
            assert not isinstance(utility, float) and "oks_pain is a 0 from a formula" in status
        else:
            person = dict.fromkeys(names, 3) | {names[0]: meant}
            assert utility == pytest.approx(predict_people(MAPPING, [person]).utility[0])


def test_a_calculator_stops_at_zeros_that_may_be_blanks_until_they_are_confirmed(tmp_path):
    path = calculator(tmp_path, MAPPING, rows=len(CASES), inputs="items", cohort=True)
    safe = {first: meant for first, meant in CASES.items() if meant != "refused"}
    true_zero = {f"={ZERO}": 0, 3: 3}
    linked = {"Person_Answers": f"={ZERO}", "Cohort_Means": f"={ZERO}", "Coding": "0-4"}
    kinds = {"safe": (safe, {}), "bare": (true_zero, {}), "lone": ({}, linked)}
    kinds["confirmed"] = true_zero, linked | {"Zeros_Confirmed": "yes"}
    copies = [
        edited(path, {ZERO: [[0], [3]], "Answers": [[it, *[3] * 11] for it in cases]} | more, tmp_path / f"{kind}.xlsx")
        for kind, (cases, more) in kinds.items()
    ]
    found = dict(zip(kinds, map(stored, libreoffice(copies, tmp_path / "saved")), strict=True))
    for kind in ("safe", "confirmed"):
        cases = kinds[kind][0]
        assert_right(*(found[kind].column(name)[: len(cases)] for name in ("Utilities", "Statuses")), cases)
    # A mean of the other rows would leave out the sickest.
    assert found["bare"].column("Utilities")[:2] == ["#N/A"] * 2 and found["bare"]["Mean_Utility"] == "#N/A"
    assert "Zeros confirmed" in found["bare"]["Statuses"]
    for sheet in ("Person", "Cohort"):
        assert found["lone"][f"{sheet}_Utility"] == "#N/A" and "a 0 from a formula" in found["lone"][f"{sheet}_Status"]
        assert isinstance(found["confirmed"][f"{sheet}_Utility"], float)


def test_a_function_refuses_them_too_and_a_block_that_spills_them(tmp_path):
    """A row at a time: Excel's BYROW passes on cells, but that of our engines passes on only their values."""
    name = utilmap.write_drop_in(MAPPING, path := tmp_path / "sheet.xlsx", inputs="items", coding="0-4")
    excel = ExcelApplication.open(path, with_vba=False)

    def enter(cells, content):
        excel.application.vba_get("Range", [cells]).vba_set("Formula2", content, [], {}, by_ref=False)

    def called(function, cells, top):
        enter(f"{top}501", f"={function}({cells})")
        return [excel.sheet(1).value(f"{top}{row}") for row in (501, 502)]

    def row_by_row(explain):
        cells = {f"{'AB'[explain]}{row}": f"AA{row}:AL{row}" for row in range(501, 501 + len(CASES))}
        for cell, answers in cells.items():
            enter(cell, f"={name}_ROW({answers},SEQUENCE(12),{explain})")
        return list(map(excel.sheet(1).value, cells))

    for cells, content in {"Z2": "0", "Z3": "3", "AB501:AL509": "3", "BA501:BL502": "3", "BA502": ""}.items():
        enter(cells, content)
    for row, first in enumerate(CASES, 501):
        enter(f"AA{row}", str(first).replace("About!", "").replace("$H", "$Z"))
    assert_right(row_by_row(False), row_by_row(True))
    for case in (1, 2, 3):
        assert called(f"{name}_ROW", f"INDEX({name}_Example,{case},0),SEQUENCE(12),TRUE", "E")[0].startswith(
            ("ok", "caution")
        )

    enter("CA501", "=BA501:BL502")
    assert "an answer is a 0 from a formula" in called(f"{name}_STATUS", "CA501:CL502", "C")[0]
    enter("CA501", '=IF(BA501:BL502="","",BA501:BL502)')
    assert called(f"{name}_STATUS", "CA501:CL502", "D")[1].startswith(("ok", "caution"))
    enter(f"{name}_Zeros_Confirmed", "yes")
    assert called(f"{name}_ROW", "AA501:AL501,SEQUENCE(12),TRUE", "F")[0].startswith(("ok", "caution"))
