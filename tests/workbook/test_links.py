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
    f'={ZERO}&""': 0,
    0: 0,
}


def assert_right(utilities, statuses):
    names = [entry.name for entry in MAPPING.form("items").inputs]
    for meant, utility, status in zip(CASES.values(), utilities, statuses, strict=True):
        if meant == "refused":
            assert not isinstance(utility, float) and "oks_pain is a 0 from a formula" in status
        else:
            person = dict.fromkeys(names, 3) | {names[0]: meant}
            assert utility == pytest.approx(predict_people(MAPPING, [person]).utility[0])


def test_a_calculator_refuses_only_the_zeros_that_may_be_blanks(tmp_path):
    path = calculator(tmp_path, MAPPING, rows=len(CASES), inputs="items", coding="0-4", cohort=True)
    edits = {ZERO: [[0], [3]], "Answers": [[first, *[3] * 11] for first in CASES]}
    edits |= {"Person_Answers": f"={EMPTY}", "Cohort_Means": f"={EMPTY}"}
    values = stored(libreoffice([edited(path, edits, tmp_path / "linked.xlsx")], tmp_path / "saved")[0])
    assert_right(values.column("Utilities"), values.column("Statuses"))
    assert values["Person_Utility"] == values["Cohort_Utility"] == "#N/A"
    assert "a 0 from a formula" in values["Person_Status"] and "a 0 from a formula" in values["Cohort_Status"]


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

    for cells, content in {"Z2": "0", "Z3": "3", "AB501:AL508": "3", "BA501:BL502": "3", "BA502": ""}.items():
        enter(cells, content)
    for row, first in enumerate(CASES, 501):
        enter(f"AA{row}", str(first).replace("About!", "").replace("$H", "$Z"))
    assert_right(row_by_row(False), row_by_row(True))
    for case in (1, 2, 3):
        assert called(f"{name}_ROW", f"INDEX({name}_Example,{case},0),SEQUENCE(12),TRUE", "E")[0].startswith(
            ("ok", "caution")
        )

    enter("CA501", "=BA501:BL502")
    assert "one formula" in called(f"{name}_STATUS", "CA501:CL502", "C")[0]
    enter("CA501", '=IF(BA501:BL502="","",BA501:BL502)')
    assert called(f"{name}_STATUS", "CA501:CL502", "D")[1].startswith(("ok", "caution"))
