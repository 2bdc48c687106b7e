import re

import numpy as np
import pandas as pd
import pytest
from openxml_audit import OpenXmlValidator

import utilmap
from tests.support.command_line import utilmap_command
from tests.support.documents import Written, assert_shows
from tests.support.recalculation import IronCalc
from tests.support.studies import conducted, knee_patients, write_study
from utilmap.estimation.registry import MODELS
from utilmap.mapping.examples import example_person
from utilmap.report.study_appendix import write_study_appendix
from utilmap.report.study_results import FURTHER, MAIN
from utilmap.report.study_sources import REFERENCES, SOURCES
from utilmap.trial.patients import simulated_patients


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    models = ["ols", "median", "aldvmm", "ordered-probit", {"model": "ols", "split": "oks", "cutoff": 99}]
    utilmap.run_study(write_study(home, models=models), home / "out", jobs=1)
    return home / "out"


@pytest.fixture(scope="module")
def document(folder):
    return Written(folder / "appendix.docx")


def where(document, checklist):
    return {int(number): row["Where"] for number, row in document.records(f"{checklist} checklist").items()}


def test_every_candidates_figures_are_those_of_the_comparison_file(folder, document):
    comparison = pd.read_csv(folder / "comparison.csv", index_col="candidate")
    assert list(document.records("Errors in validation")) == list(comparison["rmse"].dropna().sort_values().index)
    tables = {"Errors in validation": MAIN} | {caption: columns for caption, (columns, _) in FURTHER.items()}
    for caption, columns in tables.items():
        for candidate, row in document.records(caption).items():
            for name, (title, show) in columns.items():
                if show is not str:
                    assert_shows(row[title], comparison.at[candidate, name])
    failures = {name: f"failed: {row['Reason']}" for name, row in document.records("Candidates that failed").items()}
    assert failures == comparison["status"][comparison["status"] != "ok"].to_dict()
    best = comparison[comparison["recommended"]].iloc[0]
    assert f"In validation its mean absolute error was {best['mae']:.4f}" in document.text
    for candidate, row in document.records("Each candidate's error less the recommended mapping's").items():
        assert_shows(row["RMSE"], comparison.at[candidate, "rmse"] - best["rmse"])


def test_coefficients_and_errors_are_those_of_the_calculator(folder, document):
    sheet = pd.read_excel(folder / "calculator.xlsx", "Coefficients", header=None, index_col=0, engine="calamine")
    printed = document.records("Coefficients")
    assert list(printed) == list(utilmap.load(folder / "recommended.json").parameters)
    for name, row in printed.items():
        assert_shows(row["Estimate"], sheet.loc[name].iloc[0])
        assert_shows(row["Standard error"], sheet.loc[name].iloc[1])


def test_the_printed_covariance_is_the_files(folder, document):
    expected = np.tril(utilmap.load(folder / "recommended.json").covariance.matrix)
    printed = np.zeros_like(expected)
    for caption in filter(lambda caption: caption.startswith("Covariance matrix"), document.tables):
        for label, row in document.records(caption).items():
            for column, text in list(row.items())[1:]:
                printed[int(label.partition(".")[0]) - 1, int(column) - 1] = float(text or 0)
    np.testing.assert_allclose(printed, expected, rtol=1e-7)


def test_the_worked_example_ends_on_the_recalculated_calculators_utility(folder, document):
    mapping = utilmap.load(folder / "recommended.json")
    answers = list(example_person(mapping, mapping.form(), 0.5).values())
    utility = IronCalc(folder / "calculator.xlsx", {"Coding": "0-4", "Answers": [answers]}).column("Utilities")[0]
    assert_shows(document.records("From answers to utility")["Utility"]["Result"], utility)
    assert mapping.fingerprint in document.text


def test_each_figure_is_captioned_and_also_a_file(folder, document):
    files = {path.stem for path in (folder / "figures").glob("*.png")}
    assert files >= {
        "distribution",
        "observed-against-predicted",
        "means-by-severity",
        "cumulative-distribution",
        "scree",
        "whole-range",
    }
    assert len(files) == len(document.word.inline_shapes) == len(re.findall(r"^Figure \d", document.text, re.M))


def test_every_checklist_item_points_to_a_real_section_or_is_left_to_the_author(document):
    maps, ispor, headings = where(document, "MAPS"), where(document, "ISPOR"), document.headings()
    assert (list(maps), list(ispor)) == (list(range(1, 24)), list(range(1, 13)))
    for answer in [*maps.values(), *ispor.values()]:
        assert re.match(r"Section|\[Author to complete|Not done", answer)
        assert set(re.findall(r"\d+(?:\.\d+)?", answer)) <= set(headings)
    assert headings[ispor[9].split()[1].rstrip(".")] == "Worked example"
    assert maps[6].startswith("Not done")
    assert maps[20].startswith("[Author to complete")


def test_the_document_follows_the_word_schema(folder):
    assert [str(error) for error in OpenXmlValidator().validate(folder / "appendix.docx").errors] == []


def test_simulated_data_are_called_simulated_and_no_path_is_given(folder, document):
    assert "The data are simulated" in document.text
    assert folder.parent.name not in document.text
    assert not re.search(r"\bnan\b|\bNone\b|<NA>", document.text)


def test_a_study_that_did_less_claims_less(tmp_path):
    knee_patients(150, seed=9).to_csv(tmp_path / "other.csv", index=False)
    changes = {"dimensions": None, "cluster": None, "instrument": "oks", "simulated": None}
    result = conducted(tmp_path, models=["cart"], validation={"data": "other.csv"}, **changes)
    write_study_appendix(result, tmp_path)
    document = Written(tmp_path / "appendix.docx")
    for claim in ("cross-validation", "Scree", "Cholesky", "were simulated", "response mapping", "only within this"):
        assert claim not in document.text
    assert "No factor analysis is reported" in document.text
    assert "There is no covariance matrix" in where(document, "MAPS")[18]
    assert where(document, "MAPS")[6].startswith("Section")
    assert "Not done" in where(document, "ISPOR")[11]
    assert not (tmp_path / "figures" / "scree.png").exists()


def test_a_study_of_published_mappings_alone_claims_no_fitting(tmp_path):
    patients = simulated_patients("haq", 300, value_set="eq5d-3l-nl-2006")
    changes = {"instrument": "haq", "value_set": "eq5d-3l-nl-2006", "severity": "haq_di", "predictors": None}
    result = conducted(tmp_path, patients, models=[], published=["haq-versteegh2010-nl"], validation=None, **changes)
    write_study_appendix(result, tmp_path)
    document = Written(tmp_path / "appendix.docx")
    assert "as published" in document.text
    assert "1 published mapping scored" in where(document, "MAPS")[20]
    for claim in ("cross-validation", "How the mapping was fitted", "Predictor sets", "only within this sample"):
        assert claim not in document.text


def test_every_source_that_the_text_names_is_in_the_references_and_no_other(document):
    text, _, listed = document.text.rpartition("References")
    for name, reference in REFERENCES.items():
        assert (name in text) == (reference in listed), name
    assert "has not checked them against the papers" in listed


def test_every_model_but_ols_has_a_source():
    assert set(MODELS) - set(SOURCES) == {"ols"}
    assert set(SOURCES.values()) <= set(REFERENCES)


def test_the_summary_gives_the_bias_in_poor_health_even_where_the_healthy_band_has_more(tmp_path):
    patients = knee_patients()
    other = knee_patients(seed=2)
    other.loc[other.filter(like="oks_").sum(axis=1) >= 24, "utility"] = 0.3
    other.to_csv(tmp_path / "other.csv", index=False)
    result = conducted(tmp_path, patients, dimensions=None, bands=[24], validation={"data": "other.csv"})
    write_study_appendix(result, tmp_path)
    poorest, healthiest = result.bands.itertuples()
    assert abs(healthiest.me) > abs(poorest.me)
    summary = Written(tmp_path / "appendix.docx").text.partition("Data and measures")[0]
    assert (
        f"oks {poorest.band}, {poorest.n} rows), predicted less observed utility averaged {poorest.me:.4f}" in summary
    )
    assert f"{healthiest.me:.4f}" not in summary


def test_prorated_scores_are_counted_and_no_row_is_called_complete(tmp_path):
    patients = knee_patients()
    patients["oks_pain"] = patients["oks_pain"].where(patients.index >= 240)
    done = utilmap_command("study", write_study(tmp_path, patients), "-o", tmp_path / "out", "--jobs", 1)
    assert "600 of 600 rows were used, 240 with a score from fewer items" in done.out
    document = Written(tmp_path / "out" / "appendix.docx")
    assert document.records("How the data were read")["Scored from fewer items"]["Reading"] == "240 rows"
    assert "In 240 rows an item was blank" in document.text
    assert "imputed nothing" not in document.text


def test_a_correlated_response_mappings_example_is_whole_and_a_generalised_model_is_explained(tmp_path):
    result = conducted(tmp_path, knee_patients(), models=["generalized-logit"])
    assert result.recommendation.mapping.model.loadings
    write_study_appendix(result, tmp_path)
    text = Written(tmp_path / "appendix.docx").text
    assert "steps are shown" not in text
    assert "those of the plain ordered model" in text
