"""Calculators as each release issued them pass `verify` in this one, and fail it once they are tampered with."""

from pathlib import Path

import openpyxl
import pytest

import utilmap

ISSUED = sorted(Path(__file__).parent.glob("*/calculators/*.xlsx"))
FIRST = Path(__file__).parent / "0.1.0/calculators"


@pytest.mark.parametrize("path", ISSUED, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_an_issued_calculator_passes(path):
    assert utilmap.verify(path).differences == []


def test_an_issued_calculator_passes_against_its_own_file_and_shows_the_fingerprint_that_it_printed():
    result = utilmap.verify(FIRST / "aldvmm.xlsx", FIRST.parents[1] / "format-1/aldvmm.json")
    about = dict(openpyxl.load_workbook(FIRST / "aldvmm.xlsx")["About"].values)
    assert result
    assert about["Fingerprint"] in " ".join(result.notes)


def in_every_row(sheet, cells, change):
    for (cell,) in sheet[cells]:
        cell.value = change(cell.value)


def replaced(cell, old, new):
    assert old in cell.value
    cell.value = cell.value.replace(old, new)


def cleared(sheet, label):
    next(text for name, text in sheet.rows if name.value == label).value = "None."


TAMPERINGS = {
    "a coefficient": ("aldvmm", lambda book: book["Coefficients"].cell(8, 2, 0.02), "Coefficients!B8 (component1/oks)"),
    "a limit": ("aldvmm", lambda book: book["Coefficients"].cell(22, 2, 0.9), "Coefficients!B22"),
    "a standard error": ("aldvmm", lambda book: book["Coefficients"].cell(8, 3, 0.001), "Coefficients!C8"),
    "one row": ("aldvmm", lambda book: book["Calculator"].cell(12, 17, 0.9), "Calculator!Q12"),
    "every row": (
        "aldvmm",
        lambda book: in_every_row(book["Calculator"], "Q9:Q13", lambda formula: f"{formula}+0.001"),
        "Calculator!Q9",
    ),
    "later rows only": (
        "aldvmm",
        lambda book: in_every_row(book["Calculator"], "CF9:CF13", lambda formula: f"{formula}+(ROW()>900)"),
        "Calculator!CF9",
    ),
    "rare answers only": (
        "aldvmm",
        lambda book: in_every_row(book["Calculator"], "BV9:BV13", lambda it: it.replace(",BT", ",($O$9=47.5)+BT", 1)),
        "Calculator!BV9",
    ),
    "a mean of some rows": ("aldvmm", lambda book: replaced(book["Summary"]["D13"], "$13", "$12"), "Summary!D13"),
    "a group's mean": ("aldvmm", lambda book: replaced(book["Summary"]["D14"], "/$B$14", "/$B$14*1.01"), "Summary!D14"),
    "the last group's mean": ("aldvmm", lambda book: book["Summary"].cell(18, 4, 0.7), "Summary!D18"),
    "a group's QALYs": ("aldvmm", lambda book: replaced(book["Summary"]["G14"], "LN(", "("), "Summary!G14"),
    "a name": (
        "aldvmm",
        lambda book: setattr(book.defined_names["Group_Means"], "value", "Summary!$E$14:$E$21"),
        "Group",
    ),
    "the value set's name": ("aldvmm", lambda book: book["Summary"].cell(2, 2, "EQ-5D-5L, England"), "Summary!B2"),
    "the best answer": (
        "aldvmm",
        lambda book: replaced(book["Calculator"]["C6"], "Pain (4", "Pain (0"),
        "Calculator!C6",
    ),
    "a caution": ("promis-gh10-aghdaee2022", lambda book: cleared(book["About"], "Caution 1"), "About"),
    "a header": ("aldvmm", lambda book: book["Calculator"].cell(7, 3, "oks_work"), "Calculator!C7"),
    "a typed PASS": ("aldvmm", lambda book: book["About"].cell(3, 2, "PASS"), "Checks_Result"),
    "the person": ("aldvmm", lambda book: book["Person"].cell(3, 2, "=B46*1.01"), "Person!B3"),
    "the mean": ("aldvmm", lambda book: book["Summary"].cell(13, 4, "=0.7"), "Mean_Utility"),
    "the Cholesky factor": ("aldvmm", lambda book: book["PSA"].cell(22, 2, 0.001), "PSA on"),
    "another country's tariff": (
        "generalized-probit",
        lambda book: book["Coefficients"].cell(48, 4, -0.2),
        "Coefficients!D48",
    ),
}


@pytest.mark.parametrize("kind", TAMPERINGS)
def test_a_tampered_calculator_of_the_first_release_fails(kind, tmp_path):
    name, tamper, where = TAMPERINGS[kind]
    book = openpyxl.load_workbook(FIRST / f"{name}.xlsx")
    tamper(book)
    book.save(tmp_path / "tampered.xlsx")
    assert where in " ".join(map(str, utilmap.verify(tmp_path / "tampered.xlsx").differences))
