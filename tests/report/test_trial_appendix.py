import json
import re

import docx
import pandas as pd
import pytest
from openxml_audit import OpenXmlValidator

from tests.support.command_line import utilmap_command
from tests.support.documents import Written, assert_shows
from tests.support.trial_files import cancer_trial, trial_file
from utilmap.report.trial_outputs import run_trial


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run = utilmap_command("demo", "--trial", folder)
    assert "Utility, progressed" in run.out, run.err
    return folder


def rows_of(document, caption):
    header, *rows = document.tables[caption]
    return [dict(zip(header, row, strict=True)) for row in rows]


def assert_table_shows(document, caption, table, estimate, column, prefix=""):
    for row, it in zip(rows_of(document, caption), table.to_dict("records"), strict=True):
        shown = [row[estimate], row["SE"], *row["95% interval"].split(" to ")]
        for text, name in zip(shown, [column, f"{prefix}se", f"{prefix}lower", f"{prefix}upper"], strict=True):
            assert_shows(text, it[name])


def test_the_demo_reads_a_cdisc_export_and_writes_every_file(demo):
    assert {"USUBJID", "PARAMCD", "AVAL"} <= set(pd.read_csv(demo / "adqs.csv", nrows=1))
    states, qalys = pd.read_csv(demo / "states.csv"), pd.read_csv(demo / "qalys.csv")
    assert list(states)[:9] == ["mapping", "model", "state", "people", "rows", "mean", "se", "lower", "upper"]
    assert (
        states["mapping"].unique().tolist()
        == qalys["mapping"].unique().tolist()
        == ["eq5d-5l-uk", "qlq-c30-hagiwara2020"]
    )
    assert set(states["value_set"]) == set(qalys["value_set"]) == {"eq5d-5l-uk"}
    assert (demo / "utilities.xlsx").exists()
    figures = {path.stem for path in (demo / "figures").iterdir()}
    assert figures == {"distribution", "completion", "means-over-time", "states", "time-to-death", "scenarios"}


def test_the_appendix_shows_the_numbers_of_the_tables(demo):
    document, base = Written(demo / "appendix.docx"), "mapping == 'eq5d-5l-uk'"
    states, qalys = pd.read_csv(demo / "states.csv"), pd.read_csv(demo / "qalys.csv")
    assert_table_shows(document, "Mean utility by health state", states.query(base).iloc[[0, 2, 1, 3]], "Mean", "mean")
    scenarios = states.query("model == 'random-intercept'").iloc[[0, 2, 1, 3]]
    assert_table_shows(document, "Mean utility by health state, under each mapping", scenarios, "Mean", "mean")
    decrements = pd.read_csv(demo / "decrements.csv").query(base)
    assert_table_shows(document, "Decrements with an event", decrements, "Change", "decrement")
    assert_table_shows(document, "Mean QALYs under each mapping", qalys, "QALYs", "mean")
    gain = qalys.query(base).dropna(subset="difference")
    assert_table_shows(
        document, "Difference in mean QALYs from Placebo", gain, "Difference", "difference", "difference_"
    )
    answered = [int(row["Answered"]) for row in rows_of(document, "Completion and mean utility, by visit")]
    assert answered == pd.read_csv(demo / "completion.csv")["completed"].tolist()


def test_the_appendix_names_its_sources_and_no_patient(demo):
    document = Written(demo / "appendix.docx")
    assert "The patients are simulated" in document.text
    assert "utilmap's own statements" in document.text
    assert "How the data were read" in document.tables
    references = document.text.rpartition("References")[2]
    cited = re.findall(r"\((Satterthwaite|Liang|Hernandez Alava)[^)]*\d{4}\)", document.text)
    assert len(set(cited)) == 3
    assert all(author in references for author in [*cited, "Rowen", "Hagiwara", "McNamara"])
    assert [str(error) for error in OpenXmlValidator().validate(demo / "appendix.docx").errors] == []
    assert "SIM-0" not in document.text
    assert str(demo) not in document.text


def test_qalys_alone_with_one_arm_and_a_conversion_make_an_appendix(tmp_path):
    frame = cancer_trial().drop(columns="arm")
    run_trial(trial_file(tmp_path, frame, arm=None, states=None, qalys={}, report_on="eq5d-5l-uk"), tmp_path / "out")
    document = Written(tmp_path / "out" / "appendix.docx")
    assert "Health states" not in document.headings().values()
    assert "converted from eq5d-3l-uk to eq5d-5l-uk" in document.text
    assert not (tmp_path / "out" / "states.csv").exists()


def test_the_commands_for_shortfall_and_ageing(tmp_path):
    cohort = ["--age", "60", "--female", "0.5", "--value-set", "eq5d-5l-uk"]
    result = json.loads(utilmap_command("shortfall", *cohort, "--qalys", "1.2", "--json").out)
    found = [result[name] for name in ("expected_qalys", "absolute", "proportional", "weight")]
    assert found == pytest.approx([13.4886, 12.2886, 0.911, 1.2], abs=1e-4)
    utilmap_command("ageing", *cohort, "--years", "2", "-o", str(tmp_path / "ageing.csv"))
    assert pd.read_csv(tmp_path / "ageing.csv")["age"].tolist() == [60, 61, 62]


def test_the_appendix_says_which_events_count(tmp_path):
    events = pd.DataFrame({"id": range(40), "ASTDY": 80, "AENDY": 200, "AETOXGR": [2, 3] * 20})
    events.to_csv(tmp_path / "adae.csv", index=False)
    states = {"events": "adae.csv", "events_where": "AETOXGR=3", "models": ["pooled"]}
    run_trial(trial_file(tmp_path, cancer_trial(40), death=None, states=states), tmp_path / "out")
    paragraphs = docx.Document(tmp_path / "out" / "appendix.docx").paragraphs
    assert any("any event in adae.csv for which AETOXGR is '3'" in it.text for it in paragraphs)
