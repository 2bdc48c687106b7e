import datetime
import re
import struct
import time
import zipfile

import openpyxl
import pytest
import xlsxwriter

from tests.support.recalculation import libreoffice
from utilmap.errors import DataError
from utilmap.tables.marked import UNCALCULATED, Percent
from utilmap.tables.origin import origin_of
from utilmap.tables.reading import read_table

DAY = datetime.datetime(2020, 3, 4)


def workbook(path, rows, edit=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    book.save(path)
    return path


@pytest.fixture(scope="module")
def saved_as(tmp_path_factory):
    """One sheet of everything that calamine alone would lose, saved by LibreOffice in each format."""

    def edit(sheet):
        sheet["B4"].number_format, sheet["D4"].number_format, sheet["D5"].number_format = "000", "0.0%", '0" %"'
        sheet.merge_cells("B4:B5")

    folder = tmp_path_factory.mktemp("formats")
    rows = [
        ["Knee trial"],
        [],
        [None, "id", "mo", "pf", "seen"],
        [None, 7, "=1+1", 0.25, DAY],
        [None, None, "=NA()", 40],
    ]
    source = workbook(folder / "a.xlsx", rows, edit)
    for suffix in ("xlsx", "xls", "ods"):
        libreoffice([source], folder / "saved", suffix)
    return folder / "saved"


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_each_format_gives_what_the_user_sees(saved_as, suffix):
    frame = read_table(saved_as / f"a.{suffix}")
    assert frame.to_dict("list") == {"id": ["007", "007"], "mo": [2, "#N/A"], "pf": [0.25, 40], "seen": [DAY, ""]}
    assert list(map(type, frame["pf"])) == [Percent, int]
    assert origin_of(frame)[1:3] == ("Sheet", 3)


def binary_workbook(path, header, cells, kind=5, automatic=1, flags=0x6A):
    """The least that makes an .xlsb file. Each of `cells` is a number and its style: plain, 0%, or 000.

    With a `kind` of 9 they are the results of formulas, and `flags` are those of the calculation.
    """

    def record(kind, body=b""):
        start = bytes([kind]) if kind < 128 else bytes([kind % 128 + 128, kind // 128])
        return start + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    def links(**targets):
        kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        each = (f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    styles = [record(615, struct.pack("<I", 1)), record(44, struct.pack("<H", 164) + text("000")), record(616)]
    styles += [record(617, struct.pack("<I", 3)), *(record(47, struct.pack("<HH12x", 0, it)) for it in (0, 9, 164))]
    sheet = [record(129), record(148, struct.pack("<4I", 0, 1, 0, len(header) - 1)), record(145), record(0, bytes(25))]
    sheet += [record(6, struct.pack("<II", at, 0) + text(name)) for at, name in enumerate(header)]
    sheet += [record(0, struct.pack("<I21x", 1))]
    sheet += [record(kind, struct.pack("<IId", at, style, value)) for at, (value, style) in enumerate(cells)]
    book = [record(131), record(143), record(156, bytes(8) + text("worksheet") + text("Data")), record(144)]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", links(officeDocument="xl/workbook.bin"))
        archive.writestr("xl/_rels/workbook.bin.rels", links(worksheet="worksheets/sheet1.bin", styles="styles.bin"))
        archive.writestr(
            "xl/workbook.bin", b"".join([*book, record(157, struct.pack("<4xI16xH", automatic, flags)), record(132)])
        )
        archive.writestr("xl/styles.bin", b"".join([*styles, record(618)]))
        archive.writestr("xl/worksheets/sheet1.bin", b"".join([*sheet, record(146), record(130)]))
    return path


def test_a_binary_workbook_gives_what_the_user_sees(tmp_path):
    path = binary_workbook(tmp_path / "a.xlsb", ["id", "mo", "pf"], [(7, 2), (3, 0), (0.25, 1)])
    [row] = read_table(path).to_numpy().tolist()
    assert row == ["007", 3, 0.25] and isinstance(row[2], Percent)


@pytest.mark.parametrize(
    ("automatic", "flags", "expected"),
    [(1, 0x6A, [0, 2]), (1, 0x6B, [UNCALCULATED, 2]), (0, 0x6A, [0, 2]), (0, 0x4A, [UNCALCULATED] * 2)],
)
def test_a_binary_workbook_says_whether_its_formulas_were_calculated(tmp_path, automatic, flags, expected):
    path = binary_workbook(tmp_path / "a.xlsb", ["mo", "sc"], [(0, 0), (2, 0)], 9, automatic, flags)
    assert read_table(path).to_numpy().tolist() == [expected]


@pytest.mark.parametrize("placeholder", [bytes(8), b"\3\0\0\0\0\0\xff\xff"], ids=["zero", "empty text"])
def test_an_old_workbook_whose_formulas_all_hold_a_placeholder_was_never_calculated(saved_as, tmp_path, placeholder):
    def formula(found):
        return found[1] + placeholder + b"\2\0"

    # Each formula's record: its kind, length, row, column C and style; then its result and flags.
    content = re.sub(b"(\x06\0.\0[\3\4]\0\2\0.\0).{10}", formula, (saved_as / "a.xls").read_bytes(), flags=re.DOTALL)
    (tmp_path / "a.xls").write_bytes(content)
    assert read_table(tmp_path / "a.xls")["mo"].tolist() == [UNCALCULATED] * 2


def test_true_is_not_one_and_a_column_may_lack_a_header(tmp_path):
    rows = [[None, "id", "a"], [None, "007", True], [], [None, 8, 1, "note"]]
    frame = read_table(workbook(tmp_path / "a.xlsx", rows))
    assert (list(frame), frame.to_numpy().tolist()) == (["id", "a", ""], [["007", "TRUE", ""], [8, 1, "note"]])


def test_a_formula_with_no_value_is_never_blank_even_in_the_last_row(tmp_path):
    frame = read_table(workbook(tmp_path / "a.xlsx", [["a", "b"], [1, "=A2+1"], ["=A2", "=A2"]]))
    assert frame.to_numpy().tolist() == [[1, UNCALCULATED], [UNCALCULATED, UNCALCULATED]]


def test_the_zero_that_a_program_stores_for_a_formula_is_not_its_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["typed", "placeholder", "worked out"])
        for row in (1, 2):
            sheet.write_row(row, 0, [0, "=50+1"])
            sheet.write_formula(row, 2, f"={row}-1", None, row - 1)
    assert read_table(tmp_path / "a.xlsx").to_numpy().tolist() == [[0, UNCALCULATED, 0], [0, UNCALCULATED, 1]]


def test_a_far_coloured_cell_costs_nothing(tmp_path):
    def edit(sheet):
        sheet["XFD1048576"].number_format = "0%"
        sheet["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")

    path, start = workbook(tmp_path / "a.xlsx", [["mo"], [1]], edit), time.process_time()
    assert read_table(path).to_dict("list") == {"mo": [1]}
    assert time.process_time() - start < 2


def test_a_second_sheet_of_answers_in_words_needs_a_choice_too(tmp_path):
    def edit(sheet):
        other = sheet.parent.create_sheet("Later")
        other.append(["mo", "sc", "ua", "pd", "ad"])
        other.append(["Slight"] * 5)

    with pytest.raises(DataError, match="several sheets"):
        read_table(workbook(tmp_path / "a.xlsx", [["mo"], [1]], edit))


def test_merged_headers_name_the_columns_beneath_them(tmp_path):
    def edit(sheet):
        for cells in ("A1:A2", "B1:B2", "C1:D1", "E1:F1"):
            sheet.merge_cells(cells)

    rows = [["id", "arm", "Baseline", None, "Month 6"], [None, None, "mo", "sc", "mo", "sc"], [1, "A", 3, 3, 1, 2]]
    frame = read_table(workbook(tmp_path / "a.xlsx", rows, edit))
    assert list(frame) == ["id", "arm", "Baseline mo", "Baseline sc", "Month 6 mo", "Month 6 sc"]
    assert frame.to_numpy().tolist() == rows[2:]
