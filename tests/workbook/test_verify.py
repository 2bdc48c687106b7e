import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.formatting.rule import Rule
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import NumberFormat
from openpyxl.workbook.defined_name import DefinedName

import utilmap
from tests.support.families import family_mapping, simulated_people
from tests.support.recalculation import edited, stored
from tests.support.workbook_cases import calculator, cell_beside
from utilmap.errors import DataError

MAPPING = family_mapping("tobit").replace(title="A _x0041_ title,\twith  spaces")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return calculator(tmp_path_factory.mktemp("verify"), MAPPING, simulated_people(2), rows=3, simulate=True)


def test_an_untouched_calculator_passes_and_says_that_it_vouches_only_for_itself(original):
    result = utilmap.verify(original)
    assert result
    assert "only with its own record" in " ".join(result.notes)
    assert MAPPING.fingerprint == result.mapping.fingerprint
    assert "its 2 stored utilities" in " ".join(utilmap.verify(original, MAPPING).notes)


def test_typed_answers_linked_uniforms_and_a_reviewers_notes_are_not_differences(original, tmp_path):
    edits = {"Answers": [[1, "x", None, True]], "PSA_On": 1, "PSA_Randoms": "=RAND()", "About!D1": "Seen"}
    edits["Zeros_Confirmed"] = "Yes"
    result = utilmap.verify(edited(original, edits, tmp_path / "used.xlsx"), MAPPING)
    assert result.differences == []
    assert [note.rpartition(": ")[2] for note in result.notes if "not checked" in note] == ["PSA!B10.", "About!D1."]
    assert "overruled some checks on the answers: Zeros_Confirmed." in " ".join(result.notes)


def test_every_kind_of_edited_cell_is_reported_where_it_is(original, tmp_path):
    values = stored(original)
    edits = {
        cell_beside(values, "Coefficients", "mean/score"): 0.015000001,
        cell_beside(values, "Coefficients", "lnsigma"): "=-1.5",
        cell_beside(values, "Coefficients", "Lowest utility (floor)"): "-0.594",
        cell_beside(values, "About", "Checks"): "PASS",
        "PSA!F10": None,
        "Calculator!C4": "pain",
        "Calculator!H7": 0.9,
        "Calculator!H9": openpyxl.load_workbook(original)["Calculator"]["H9"].value + "+0.01",
    }
    differences = utilmap.verify(edited(original, edits, tmp_path / "edited.xlsx")).differences
    assert {it.where.split()[0] for it in differences} == set(edits)
    assert any(str(it).endswith("(mean/score) is 0.015000001, and should be 0.015") for it in differences)


@pytest.mark.parametrize(
    ("change", "where"),
    [
        (lambda book: setattr(book.defined_names["Utilities"], "attr_text", "Calculator!$C$7:$C$9"), "name Utilities"),
        (lambda book: book["Summary"].defined_names.add(DefinedName("utilities", attr_text="1")), "name Utilities"),
        (lambda book: setattr(book["Calculator"]["H7"], "number_format", '"0.900"'), "Calculator!H7"),
        (lambda book: setattr(book.calculation, "calcMode", "manual"), "Calculation"),
        (lambda book: book.remove(book["Checks"]), "sheet Checks"),
    ],
)
def test_changes_around_the_cells_are_reported(change, where, original, tmp_path):
    change(book := openpyxl.load_workbook(original))
    book.save(path := tmp_path / "changed.xlsx")
    assert any(where in it.where for it in utilmap.verify(path).differences)


def test_an_ordinary_number_format_is_no_difference(original, tmp_path):
    book = openpyxl.load_workbook(original)
    book["Calculator"]["H7"].number_format = "#,##0.00_);[Red]\\(#,##0.00\\)"
    book.save(path := tmp_path / "formatted.xlsx")
    assert utilmap.verify(path)


def test_a_false_stored_utility_under_a_true_formula_is_reported(original, tmp_path):
    true = repr(stored(original)["Utilities"]).encode()
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(path := tmp_path / "forged.xlsx", "w") as forged:
        for name in source.namelist():
            forged.writestr(name, source.read(name).replace(true, b"0.99"))
    [difference] = utilmap.verify(path).differences
    assert difference[:2] == ("The stored value of Calculator!H7", "0.99")


def test_a_false_stored_figure_of_the_summary_is_reported(tmp_path):
    path = calculator(tmp_path, MAPPING, simulated_people(6).assign(arm=list("aaabbb")), rows=6)
    true = f"{stored(path).column('Group_Means')[1]:.16G}".encode()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(path := tmp_path / "forged.xlsx", "w") as forged:
        for name in source.namelist():
            forged.writestr(name, source.read(name).replace(true, b"0.99"))
    [difference] = utilmap.verify(path).differences
    assert difference[:2] == ("The stored value of Summary!D15", "0.99")


def test_a_consistent_forgery_is_caught_by_the_mapping_given_or_by_the_catalogue(tmp_path):
    forged = MAPPING.replace(parameters=MAPPING.parameters | {"mean/score": 0.02})
    path = calculator(tmp_path, forged, rows=1)
    assert utilmap.verify(path)
    assert [it.where for it in utilmap.verify(path, MAPPING).differences] == ["The recorded parameter mean/score"]

    published = utilmap.load("sf12-lawrence2004")
    assert utilmap.verify(calculator(tmp_path, published, rows=1))
    [difference] = utilmap.verify(calculator(tmp_path, published.replace(cap=not published.cap), rows=1)).differences
    assert difference.where == "The recorded cap"


def test_another_value_set_is_no_difference_but_a_doctored_tariff_is(tmp_path):
    chosen = utilmap.load("eq5d-3l-to-5l-vanhout2021", "eq5d-5l-us")
    assert utilmap.verify(calculator(tmp_path, chosen, rows=10))
    doctored = chosen.value_set.model_dump() | {"coefficients": chosen.value_set.coefficients | {"MO2": -0.5}}
    result = utilmap.verify(calculator(tmp_path, chosen.replace(value_set=doctored), rows=10))
    assert [it.where for it in result.differences] == ["The recorded value_set"]


def test_what_is_not_a_whole_calculator_is_refused_with_the_reason(original, tmp_path):
    (text := tmp_path / "text.xlsx").write_text("a,b", encoding="utf-8")
    openpyxl.Workbook().save(other := tmp_path / "other.xlsx")
    altered = edited(original, {"Record!A4": "|{|"}, tmp_path / "altered.xlsx")
    reasons = {
        text: "cannot be read",
        other: "lacks the Record",
        altered: "altered",
        tmp_path / "no.xlsx": "Cannot read",
    }
    for path, reason in reasons.items():
        with pytest.raises(DataError, match=reason):
            utilmap.verify(path)


def test_a_formula_that_was_wrong_when_it_was_recorded_is_caught_by_recalculating(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        true_mean = type(MAPPING.model).mean
        patch.setattr(type(MAPPING.model), "mean", lambda model, xp, scope: true_mean(model, xp, scope) - 0.01)
        path = calculator(tmp_path, MAPPING, rows=2)
    [difference] = utilmap.verify(path).differences
    assert difference.where.startswith("Utilities, for the answers")


def test_a_long_calculator_is_compared_to_its_last_row(tmp_path):
    path = calculator(tmp_path, MAPPING, simulated_people(40), rows=60)
    assert "its 40 stored utilities" in " ".join((result := utilmap.verify(path)).notes)
    assert result
    last = stored(path).names["Utilities"].replace("$", "").rpartition(":")[2]
    [difference] = utilmap.verify(edited(path, {f"Calculator!{last}": 0.9}, tmp_path / "edited.xlsx")).differences
    assert difference.where == f"Calculator!{last}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb'(<c r="[A-Z]+36" s="\d+"[^>]*><f t="shared" si=")20"', rb'\g<1>21"'),
        (rb'(<c r="R36"[^>]*>)<f t="shared" si="\d+"/>', rb"\1<f>1</f>"),
        (rb'(<c r="R36"[^>]*>)<f t="shared" (si="\d+")/>', rb'\1<f t="shared" ref="R36:R45" \2>1</f>'),
        (rb'<c r="R36".*?</c>', rb""),
        (rb'<c r="J36".*?(?=</row>)', rb"<!--\g<0>-->"),
        (rb'(<c r="H36"[^>]*><f[^>]*><v>)[^<]*', rb"\g<1>0.99"),
    ],
)
def test_an_edit_deep_in_a_run_of_shared_formulas_is_found(old, new, tmp_path, monkeypatch):
    monkeypatch.setattr("utilmap.workbook.toolkit.saving._LONGEST_SHORT_RUN", 0)
    path = calculator(tmp_path, family_mapping("linear"), simulated_people(40), rows=40)
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "edited.xlsx", "w") as target:
        for name in source.namelist():
            text = source.read(name)
            target.writestr(name, re.sub(old, new, text) if name.endswith("sheet3.xml") else text)
    assert re.search("Calculator![A-Z]+36$", utilmap.verify(tmp_path / "edited.xlsx").differences[0].where)


def _disguise_conditionally(cell):
    style = DifferentialStyle(numFmt=NumberFormat(200, '"0.9"'))
    cell.parent.conditional_formatting.add(cell.coordinate, Rule("expression", formula=["TRUE"], dxf=style))


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (_disguise_conditionally, "A conditional format"),
        (lambda cell: setattr(cell, "number_format", '"0.9"'), "shown as"),
        (lambda cell: setattr(cell, "value", f"{cell.value}*IF(YEAR(TODAY())>2090,1.1,1)"), "volatile"),
    ],
)
def test_a_disguised_mean_is_found_in_a_calculator_that_lists_no_cells(change, found, tmp_path):
    book = openpyxl.load_workbook(min((Path(__file__).parents[1] / "released" / "0.1.0").rglob("whodas*.xlsx")))
    [(sheet, address)] = book.defined_names["Mean_Utility"].destinations
    change(book[sheet][address.replace("$", "")])
    book.save(tmp_path / "edited.xlsx")
    assert any(found in str(it) for it in utilmap.verify(tmp_path / "edited.xlsx").differences)
