import datetime
import pickle
from types import SimpleNamespace

import pandas as pd
import pyreadstat
import pytest

import utilmap
from utilmap.errors import DataError
from utilmap.tables.reading import read_table
from utilmap.tables.writing import write_table

WRITERS = {".sav": pyreadstat.write_sav, ".dta": pyreadstat.write_dta, ".xpt": pyreadstat.write_xport}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_its_cells(tmp_path, suffix):
    path, day = tmp_path / f"données{suffix}", datetime.date(2024, 3, 5)
    frame = pd.DataFrame({"id": ["007", "008"], "pain": [3.0, None], "age": [50.5, 0.0], "seen": [day, day]})
    WRITERS[suffix](frame, str(path))
    assert read_table(path).to_numpy().tolist() == [["007", 3, 50.5, day], ["008", "", 0, day]]


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_a_code_keeps_its_label_wherever_it_goes(tmp_path, suffix):
    labels = {1: "A little", 2: "Not at all"}
    path = tmp_path / f"a{suffix}"
    WRITERS[suffix](pd.DataFrame({"q1": [2, 1, 3]}), str(path), variable_value_labels={"q1": labels})
    cells = pickle.loads(pickle.dumps(read_table(path))).rename(columns={"q1": "other"})["other"].tolist()
    assert [(cell, cell.label) for cell in cells] == [(2, "Not at all"), (1, "A little"), (3, None)]
    assert cells[2].labels == labels


def test_a_declared_missing_code_reads_as_blank_and_is_written_back(tmp_path, capsys):
    ranges = {"age": [{"lo": 990, "hi": 999}], "site": ["X"]}
    frame = pd.DataFrame({"age": [998.0, 999.0, 50.0], "site": ["A", "X", "B"]})
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), missing_ranges=ranges)
    table = read_table(tmp_path / "a.sav")
    assert table.to_dict("list") == {"age": ["", "", 50], "site": ["A", "", "B"]}
    write_table(table)
    assert capsys.readouterr().out.split() == ["age,site", "998,A", "999,X", "50,B"]


def test_statas_lettered_missing_values_are_blank(tmp_path):
    frame = pd.DataFrame({"age": ["a", 50.0]})
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), missing_user_values={"age": ["a"]})
    first, second = read_table(tmp_path / "a.dta")["age"]
    assert (first, first.code, second) == ("", ".a", 50)


def test_statas_single_precision_numbers_read_as_typed(tmp_path):
    pd.DataFrame({"bmi": [22.1, 30]}, dtype="float32").to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta")["bmi"].tolist() == [22.1, 30]


def test_a_transport_file_that_is_cut_short_or_holds_two_tables_is_refused(tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({"a": range(100)}), str(path), file_format_version=5)
    whole = path.read_bytes()
    for content, cause in [(whole[:-100], "cut short"), (whole + whole[240:], "several data sets")]:
        path.write_bytes(content)
        with pytest.raises(DataError, match=cause):
            read_table(path)


@pytest.fixture
def formatted(tmp_path):
    """EQ-5D-3L answers counted from the worst level, as their SAS format says."""
    frame = pd.DataFrame(dict.fromkeys(["mo", "sc", "ua", "pd", "ad"], (3, 2)) | {"arm": (1, 2), "kg": (70, 80)})
    formats = dict.fromkeys(frame.columns[:5], "EQF8.") | {"arm": "ARMF", "kg": "BEST12."}
    pyreadstat.write_xport(frame, str(tmp_path / "eq.xpt"), variable_format=formats)
    return tmp_path / "eq.xpt"


def test_codes_whose_sas_format_is_absent_need_the_users_word(formatted):
    with pytest.raises(DataError, match=r"mo has the SAS format EQF.*sas7bcat"):
        utilmap.load("eq5d-3l-uk").predict(formatted)
    assert utilmap.load("eq5d-3l-uk").predict(formatted, coding="1-3")["mapped_utility"].tolist() == [-0.594, 0.516]


def test_a_catalogue_beside_a_sas_file_gives_its_labels(formatted, monkeypatch):
    # No library writes a catalogue, so only its reading is stood in for.
    catalogue = SimpleNamespace(value_labels={"EQF.": {1.0: "Extreme", 2.0: "Some", 3.0: "None"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda path, encoding: (None, catalogue))
    formatted.with_name("formats.sas7bcat").touch()
    assert utilmap.load("eq5d-3l-uk").predict(formatted)["mapped_utility"].tolist() == [1, 0.516]
