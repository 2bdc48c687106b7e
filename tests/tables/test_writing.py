import datetime
import tempfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from utilmap.errors import OutputError
from utilmap.tables.marked import DeclaredMissing, Labelled, Percent
from utilmap.tables.origin import Origin
from utilmap.tables.reading import read_table
from utilmap.tables.writing import write_table

TEXTS = ["=1+1", "+44 20", "-x", "@a", "-0.5", "007", "1234567890123456", "3"]


def rows_of(path, sheet="Data"):
    return list(openpyxl.load_workbook(path)[sheet].values)


def test_text_that_looks_like_a_formula_gains_an_apostrophe_in_csv_and_numbers_do_not(capsys):
    write_table(pd.DataFrame({"=h": TEXTS}))
    assert capsys.readouterr().out.splitlines() == ["'=h", "'=1+1", "'+44 20", "'-x", "'@a", *TEXTS[4:]]


def test_in_a_workbook_text_stays_text(tmp_path):
    write_table(pd.DataFrame({"=h": TEXTS}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["=h", *TEXTS]
    assert "f" not in {cell.data_type for cell in cells}


def test_decimal_commas_and_dates_reach_a_workbook_as_numbers_and_dates(tmp_path):
    day = datetime.datetime(2020, 3, 4)
    frame = pd.DataFrame({"a": ["-0,5"], "day": [day], "gap": [np.nan]}, dtype=object)
    frame.attrs["decimal"] = ","
    write_table(frame, tmp_path / "a.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.values)[1] == (-0.5, day, None)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz"])
def test_numbers_keep_full_precision_and_missing_is_blank(tmp_path, name):
    write_table(pd.DataFrame({"id": ["é", "b"], "u": [0.1 + 0.2, np.nan]}), tmp_path / name)
    assert read_table(tmp_path / name).to_numpy().tolist() == [["é", "0.30000000000000004"], ["b", ""]]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "a.xlsx"
    path.write_bytes(b"earlier")
    with pytest.raises(OutputError, match="too long for Excel"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), path)
    with pytest.raises(OutputError, match="A sheet holds 1,048,575 rows"):
        write_table(pd.DataFrame({"a": np.zeros(1_048_576)}), path)
    with pytest.raises(OutputError, match=r"\.csv, \.tsv or \.xlsx"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "a.sav")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


@given(st.lists(st.text('aé1,;\t"\r\n <&', max_size=8), min_size=1, max_size=6), st.sampled_from(["csv", "tsv"]))
def test_any_text_comes_back_as_it_was_written(tmp_path_factory, notes, suffix):
    path = tmp_path_factory.mktemp("round") / f"a.{suffix}"
    frame = pd.DataFrame({"id": "1", "age": "50", "note": notes})
    write_table(frame, path)
    assert read_table(path)["note"].tolist() == notes


def test_a_workbook_alters_neither_an_id_nor_what_may_be_a_thousand(tmp_path):
    frame = pd.DataFrame({"Patient ID": ["1,10", "1,1"], "cost": ["1.234", "2,5"], "kg": ["NA", "2,5"]}, dtype=object)
    frame.attrs["decimal"] = ","
    write_table(frame, tmp_path / "out.xlsx")
    assert rows_of(tmp_path / "out.xlsx")[1:] == [("1,10", "1.234", "NA"), ("1,1", "2,5", 2.5)]


def test_true_and_one_stay_apart(capsys):
    write_table(pd.DataFrame({"a": [True, 1, 0, False]}))
    assert capsys.readouterr().out.split() == ["a", "true", "1", "0", "false"]


def test_a_gzipped_table_unpacks_under_its_own_name(tmp_path):
    write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.csv.gz")
    assert (tmp_path / "out.csv.gz").read_bytes()[10:18] == b"out.csv\0"


def test_a_column_becomes_numbers_only_if_excel_would_show_every_one_as_typed(tmp_path):
    codes = {"icd": ["250.00", "250.0"], "version": ["1.10", "1.1"], "long": ["0.12345678901234567890", "1"]}
    codes |= {"padded": [" 5 ", "5"], "zero": ["-0", "1"], "gene": ["1E5", "2"], "sign": ["-", "+"]}
    write_table(pd.DataFrame({**codes, "age": ["50.5", "-3"]}), tmp_path / "a.xlsx")
    assert [list(column[1:]) for column in zip(*rows_of(tmp_path / "a.xlsx"), strict=True)] == [
        *codes.values(),
        [50.5, -3],
    ]


def test_a_workbook_comes_back_cell_for_cell(tmp_path):
    cells = ["3", 3, 0.1 + 0.2, datetime.datetime(2024, 3, 5, 14, 30), datetime.datetime(1960, 1, 2)]
    cells += [datetime.timedelta(hours=30), " a <b> & c\r\n\x07", "_x000D_", Percent(0.25), "12345678901234567"]
    frame = pd.DataFrame([cells], columns=[f"c{at}" for at in range(len(cells))], dtype=object)
    frame.attrs["origin"] = Origin(typed=True)
    write_table(frame, tmp_path / "a.xlsx")
    [read] = read_table(tmp_path / "a.xlsx").to_numpy().tolist()
    assert read == cells and list(map(type, read)) == list(map(type, cells))


def test_marked_cells_are_written_as_their_file_had_them(tmp_path, capsys):
    smoker = [Labelled(1, {1: "Yes"}), DeclaredMissing.of(8), DeclaredMissing.of(9), ""]
    text = ["a", DeclaredMissing.of("-99"), "", "-"]
    frame = pd.DataFrame(
        {"smoker": smoker, "text": text, "share": [Percent(0.25), 0.25, Percent(-0.07), None]}, dtype=object
    )
    write_table(frame)
    assert capsys.readouterr().out.split()[1:] == ["1,a,25%", "8,-99,0.25", "9,,-7%", ",-,"]
    write_table(frame, tmp_path / "a.xlsx")
    assert [row[0] for row in rows_of(tmp_path / "a.xlsx")[1:]] == [1, 8, 9, None]


def test_a_failed_workbook_leaves_no_rows_in_any_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(OutputError, match="too long"):
        write_table(pd.DataFrame({"id": ["P1", "P2"], "note": ["", "x" * 40_000]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_facts_about_a_table_go_on_a_second_sheet_or_in_a_file_beside_it(tmp_path):
    frame = pd.DataFrame({"a": [0.5]})
    frame.attrs["about"] = {"Mapping": "=mine", "People": 40}
    write_table(frame, tmp_path / "draws.xlsx")
    assert rows_of(tmp_path / "draws.xlsx", "About") == [("Mapping", "=mine"), ("People", 40)]
    write_table(frame, tmp_path / "draws.csv.gz")
    assert (tmp_path / "draws.about.txt").read_text() == "Mapping: =mine\nPeople: 40\n"


def test_a_long_table_is_written_as_its_short_parts_are(tmp_path):
    """Only long tables have their columns run together, and are searched for cells that are one object."""
    random, rows = np.random.default_rng(0), 3000
    odd = np.array([1, True, 1.5, "1", "=1", "a,b", None, DeclaredMissing.of(-99), "", "\u00e9"], object)
    frame = pd.DataFrame({"id": pd.Series([f"P{it}" for it in range(rows)], dtype=object)})
    for name in "abc":
        frame[name] = pd.Series(odd[random.integers(len(odd) - 1, size=rows)], dtype=object)
    frame["number"] = random.normal(size=rows) * 10.0 ** random.integers(-20, 20, rows)
    frame.loc[rows - 1, "a"] = odd[-1]

    def lines(table):
        write_table(table, tmp_path / "a.csv")
        return (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()[1:]

    whole = lines(frame)
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfid,")
    assert whole == [line for start in range(0, rows, 100) for line in lines(frame[start : start + 100])]
    assert [line.rpartition(",")[2] for line in whole] == list(map(repr, frame["number"].tolist()))
