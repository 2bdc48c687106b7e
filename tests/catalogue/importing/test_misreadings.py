"""Tables that look like something they are not. Each must be read rightly or refused. The numbers are made up."""

import openpyxl
import pytest

import utilmap
from tests.support.shared import shared_path
from utilmap import MappingError, PastedText
from utilmap.mapping.examples import predict_people


def imported(text, instrument="oks", family="linear", value_set="eq5d-3l-uk", **options):
    table = PastedText(text.replace("|", "\t"))
    return utilmap.import_mapping(table, family=family, instrument=instrument, value_set=value_set, **options)


@pytest.mark.parametrize(
    ("instrument", "printed", "term"),
    [
        ("oks", "√OKS", "sqrt(oks)"),
        ("oks", "Log (age) x OKS", "log(age):oks"),
        ("qlq-c30", "Emotional functioning (EF)", "ef"),
        ("fact-g", "Physical well-being", "pwb"),
        ("koos", "Sport/Rec", "sport"),
    ],
)
def test_a_term_keeps_all_that_it_says(instrument, printed, term):
    size = 0.1 if term == "sqrt(oks)" else 0.004
    assert f"mean/{term}" in imported(f"{printed} | {size}\nConstant | 0.55", instrument).mapping.parameters


def test_age_in_decades_is_not_taken_for_years():
    text = "OKS | 0.02\nAge | -0.012\nConstant | 0.1"
    with pytest.raises(MappingError, match=r"at age 40 and .* at 80, which is not credible"):
        imported(text)
    assert imported(text, meanings={"Age": "age/10"}).mapping.covariates[0].name == "age"


def test_a_table_that_never_nears_full_health_needs_a_result_from_its_source():
    text = "OKS | 0.002\nConstant | 0.1"
    with pytest.raises(MappingError, match=r"0\.196, which is not credible"):
        imported(text)
    assert imported(text, checks=["oks=30: 0.160"]).mapping.parameters["mean/oks"] == 0.002


@pytest.mark.parametrize(
    ("instrument", "printed"),
    [
        ("qlq-c30", "Q1_2"),  # not item 12
        ("qlq-c30", "Pain (VAS)"),  # not the questionnaire's scale
        ("qlq-c30", "Change in pain (PA)"),
        ("qlq-c30", "Pain level 2"),  # not a score of 2 out of 100
        ("koos", "Pain2"),  # a square, not the second pain item
        ("oks", "OKS-12"),  # not the total less 12
        ("oks", "Age (SD)"),
    ],
)
def test_a_term_that_only_resembles_a_known_one_is_asked_about(instrument, printed):
    with pytest.raises(MappingError, match="not clear what"):
        imported(f"{printed} | 0.002\nConstant | 0.1", instrument)


def test_a_factor_of_rs_is_not_taken_for_other_items():
    text = "(Intercept) | 1.25\nq12 | -0.1\nq13 | -0.2\nq14 | -0.3"
    with pytest.raises(MappingError, match="levels of the factor q1") as raised:
        imported(text, "qlq-c30")
    as_levels, as_items = (imported(text, "qlq-c30", meanings=it.value) for it in raised.value.settings)
    assert as_levels.mapping.parameters["mean/q1=3"] == as_items.mapping.parameters["mean/q13"] == -0.2
    assert "mean/q9=3" in imported(text.replace("q1", "q9"), "qlq-c30").mapping.parameters


@pytest.mark.parametrize(
    "rows",
    [
        "Item | Level | B\nQ9 | 2 | -0.1\n | 3 | -0.2\n | 4 | -0.3\nConstant | | 0.9",
        " | B\nQ9\nNot at all | ref\nA little | -0.1\nQuite a bit | -0.2\nVery much | -0.3\nConstant | 0.9",
        " | B\nQ9\nLevel\N{HYPHEN}2 | -0.1\nLevel\N{HYPHEN}3 | -0.2\nLevel\N{HYPHEN}4 | -0.3\nConstant | 0.9",
    ],
)
def test_levels_are_read_beside_or_beneath_their_item(rows):
    expected = {"mean/q9=2": -0.1, "mean/q9=3": -0.2, "mean/q9=4": -0.3, "mean/constant": 0.9}
    assert imported(rows, "qlq-c30").mapping.parameters == expected


@pytest.mark.parametrize(
    "text",
    [
        'OKS,0.02\nConstant,0.1\n"* p<0.05; ** p<0.01"',
        "OKS | 2 \N{MULTIPLICATION SIGN} 10⁻² ± 0.001\nConstant | 0.1ᵃ",
        " | Unstandardized | | Standardized\n | B | Std. Error | Beta\nOKS | .02 | .001 | .7\n(Constant) | .1 | .01",
        " | B | Exp(B)\nOKS | 0.02 | 1.02\nConstant | 0.1 | 1.11",
    ],
)
def test_the_coefficients_are_found_among_other_things(text):
    assert imported(text).mapping.parameters == {"mean/oks": 0.02, "mean/constant": 0.1}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Age | ?0.001\nOKS | 0.02\nConstant | 0.1", {}, "Row 1 .* save it as .xlsx"),
        ("Age | <0.001\nOKS | 0.02\nConstant | 0.1", {}, "Row 1 "),
        ("OKS | 0.02\nAge\n | -0.001\nConstant | 0.1", {}, "Row 3 has -0.001 with no name"),
        ("OKS | 0.02\nAge | 0.001", {}, "no constant"),
        ("Model 1 | Model 2\nOKS | 0.02 | 0.01\nConstant | 0.1 | 0.2", {"column": "Model 2"}, "column to the right"),
        (" | Standardised coefficient\nOKS | 0.02\nConstant | 0.1", {}, "standardised"),
        ("OKS 0.02\nConstant 0.1", {}, "Text to Columns"),
        ("oks_pain level 5 | 0.2\nConstant | 0.1", {"coding": "0-4"}, "not a level"),
        ("WHODAS | -0.02\nConstant | 1", {"instrument": "whodas-12"}, "codings 1-5, 0-4"),
        (" | Mobility level 3\nOKS | -0.1\nConstant | 1", {"family": "multinomial", "base": 3}, "cannot be right"),
        ("OKS | 0.02\nConstant | 0.1", {"covariance": PastedText("OKS,1,\nConstant,0.5,1")}, "correlations"),
        (
            "Component 1\nConstant | 0.8\nComponent 2\nConstant | 0.2\nProbability\nConstant | 0.5",
            {"family": "aldvmm"},
            "which equation",
        ),
    ],
)
def test_nothing_is_dropped_or_guessed(text, options, message):
    with pytest.raises(MappingError, match=message):
        imported(text, **options)


def test_a_cell_that_excel_made_an_error_is_not_a_term_left_out(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ["OKS", 0.02], ["Age", "#NAME?"], ["Constant", 0.1]):
        book.active.append(row)
    book.save(tmp_path / "table.xlsx")
    with pytest.raises(MappingError, match=r"B3 .* #NAME"):
        utilmap.import_mapping(tmp_path / "table.xlsx", family="linear", instrument="oks", value_set="eq5d-3l-uk")


def test_a_membership_heading_outranks_the_column_that_its_rows_stand_in():
    rows = " | Component one | Component two\nOKS | 0.01 | 0.02\nConstant | 0.1 | 0.2\nlnsigma | -1.5 | -2\n"
    parameters = imported(rows + "Probability, component 2\nConstant | 0.5", family="aldvmm").mapping.parameters
    # The base component goes last.
    assert (parameters["component1/oks"], parameters["membership1/constant"]) == (0.02, 0.5)


def test_a_check_is_in_the_papers_coding():
    result = imported("WHODAS | -0.02\nConstant | 1", "whodas-12", coding="0-4", checks=["whodas=10: 0.80"])
    assert result.mapping.checks[0].answers == {"whodas": 22}
    assert result.example_answers == "whodas=24"


def test_what_the_table_cannot_settle_is_shown():
    notes = " ".join(imported("OKS | 0.02\nOKS² | -0.000\nConstant | 0.1\nAge is in decades").notes)
    assert "from 0 (worst) to 48 (best): oks" in notes and "as 0: mean/oks^2" in notes and "in decades" in notes


def test_lamus_table_as_printed_is_the_catalogues_entry():
    paper = shared_path("papers/lamu-2020-macnew.txt").read_text(encoding="utf-8")
    table = paper[paper.index("Variables\tEnglish\tUS\n\tβ") : paper.index("In each model, EQ-5D-5L was")]
    mapping = imported(table, "macnew", "inflated-beta", "eq5d-5l-england", column="English", coding="0-1").mapping
    woman = {"emotional": 5.1, "physical": 4.5, "age": 60, "sex": "female"}
    ours, theirs = (predict_people(it, [woman]).utility for it in (mapping, utilmap.load("macnew-lamu2020-england")))
    assert ours == pytest.approx(theirs, abs=1e-12)


def test_a_heading_that_changes_its_terms_is_not_passed_over():
    text = "Constant | 0.1\nPF | 0.005\nSquared terms\nEF | 0.00001"
    with pytest.raises(MappingError) as raised:
        imported(text, "qlq-c30")
    assert "mean/ef^2" in imported(text, "qlq-c30", meanings=raised.value.settings[0].value).mapping.parameters


def test_a_scaling_is_not_left_off_another_spelling_of_its_score():
    text = "PF | 0.5\nPhysical functioning² | 0.00002\nConstant | 0.1"
    with pytest.raises(MappingError, match="not clear what 'Physical functioning²'"):
        imported(text, "qlq-c30", meanings=["PF=pf/100"])
    both = imported(text, "qlq-c30", meanings=["PF=pf/100", "Physical functioning=pf/100"])
    assert "mean/pf_scaled^2" in both.mapping.parameters


def test_a_band_and_a_reversed_score_can_be_given_as_meanings():
    text = "Score | -0.02\nAge\n>=75 | 0.01\nConstant | 0.99"
    mapping = imported(text, meanings=["Age >=75=age>=75", "Score=48 - oks"]).mapping
    assert predict_people(mapping, [{"oks": 38, "age": 80}]).utility == pytest.approx(0.8)
