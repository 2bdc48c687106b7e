"""Each page's job from end to end, on simulated data, against the command line."""

import json
import re
import shlex
import zipfile

import openpyxl
import pandas as pd

import utilmap
from tests.support.command_line import utilmap_command
from utilmap.trial.analysis.demo import write_demo_trial
from utilmap.trial.patients import simulated_patients


def run(command):
    done = utilmap_command(*shlex.split(command)[1:])
    assert done.code == 0, done.err


def cells(path):
    """An array formula is an object, which has its text."""
    book = openpyxl.load_workbook(path)
    return {sheet.title: [[getattr(cell, "text", cell) for cell in row] for row in sheet.values] for sheet in book}


def refusal(tab):
    text = tab.shown.locator(".refusal").first.inner_text()
    assert not re.search(r"--[a-z]|/tmp|`utilmap|\.toml", text)
    return text


def test_an_untidy_file_is_settled_on_the_page_and_scored_as_the_command_line_scores_it(tab):
    patients = simulated_patients("whodas-12", 80).drop(columns=["visit", "utility"])
    items = [item.name for item in utilmap.load("whodas12-ma2024").instrument.items]
    patients[items] = patients[items].clip(1, 4).astype(object)
    patients.loc[3, items[0]] = "<b>oops</b>"
    patients["arm"] = ["<i>new</i>", "usual"] * 40
    patients.rename(columns={items[4]: "how upset"}).to_csv("my trial.csv", index=False)

    tab.upload("score_data", "my trial.csv")
    tab.choose(mapping="whodas12-ma2024")
    assert items[4] in refusal(tab)
    tab.shown.get_by_label(f"The column for {items[4]}", exact=True).select_option("how upset")
    tab.see("coded in more than one way")
    refusal(tab)
    tab.choose(coding="0-4", by="arm")
    tab.see("<b>oops</b>")
    tab.shown.get_by_role("cell", name="<i>new</i>").first.wait_for()

    predict, _, calculator, _ = tab.reproduction().splitlines()
    run(predict)
    run(calculator)
    assert cells(tab.download("Results (Excel)")) == cells("utilities.xlsx")
    assert cells(tab.download("Filled calculator"))["Calculator"] == cells("calculator.xlsx")["Calculator"]
    assert zipfile.is_zipfile(tab.download("Appendix"))

    tab.upload("score_data", "my trial.csv")
    tab.shown.get_by_role("button", name="Results (Excel)").wait_for(state="detached")


def test_the_examples_of_scoring_and_the_catalogue_take_one_click(tab):
    tab.press("Try it")
    tab.see("Rows scored")
    assert len(pd.read_csv(tab.download("Results (CSV)"))["mapped_utility"].dropna()) == 300
    tab.open("Catalogue")
    tab.press("Show me an example")
    tab.see("Status: ok")


def test_each_doubt_about_a_file_has_a_drop_down_and_nothing_carries_over_to_the_next_file(tab):
    answers = pd.DataFrame({"id": [1001, 1002], "mobility": [2, 5], "MO": 1, "sc": 1, "ua": 1, "pd": 1, "ad": 1})
    with pd.ExcelWriter("visits.xlsx") as workbook:
        answers.to_excel(workbook, sheet_name="Baseline", index=False)
        answers.to_excel(workbook, sheet_name="Month 6", index=False)
    people = pd.DataFrame({"id": [1001, 1002], "age": 60, "sex": [1, 2], "arm": "Traité"})
    people.to_csv("people.csv", index=False, encoding="cp1252")

    tab.upload("score_data", "visits.xlsx")
    tab.settle_doubt(sheet="Month 6")
    tab.upload("score_joined", "people.csv")
    tab.settle_doubt(encoding="cp1252")
    tab.choose(mapping="eq5d-5l-to-3l-dsu")
    tab.shown.get_by_label("which is mo?").select_option("mobility")
    tab.settle_doubt(sex="1=female,2=male")
    tab.see("Rows scored")
    run(tab.reproduction().splitlines()[0])
    assert cells(tab.download("Results (Excel)")) == cells("utilities.xlsx")
    assert "1001" in tab.shown.locator("td").all_text_contents()

    tab.choose(mapping="eq5d-5l-to-3l-vanhout2012")
    tab.see("has no default value set")
    refusal(tab)

    answers.to_csv("another trial.csv", index=False)
    tab.upload("score_data", "another trial.csv")
    tab.see("In use: another trial.csv")
    assert "people.csv" not in tab.shown.inner_text()


def test_a_mapping_is_found_tried_and_taken_into_a_model(tab):
    tab.open("Catalogue")
    tab.choose(instrument="eq5d-5l", country="Netherlands", mapping="eq5d-5l-nl")
    for field, answer in zip(tab.shown.locator('[data-action^="answer"]').all(), "21111", strict=True):
        field.fill(answer)
        field.blur()
    tab.see("0.918")
    openpyxl.Workbook().save("model.xlsx")
    tab.upload("catalogue_model", "model.xlsx")
    copy, calculator = tab.download("Download a copy of model.xlsx"), tab.download("Calculator")
    tab.see("Added MAPPED")
    for command in tab.reproduction().splitlines():
        run(command)
    assert cells(copy) == cells(copy.name) and cells(calculator) == cells(calculator.name)


def test_a_pasted_table_becomes_a_mapping(tab):
    tab.open("Catalogue")
    tab.shown.get_by_text("Make one from a paper's table").click()
    tab.choose(coefficients="Score\t0.2*** (0.01)\nConstant\t\N{MINUS SIGN}0.05", family="linear")
    tab.choose(instrument="oks", value_set="eq5d-3l-uk")
    tab.see("It is not clear what 'Score' stands for")
    refusal(tab)
    tab.choose(meanings="Score=oks/10")
    tab.press("Use this mapping")
    assert utilmap.load(tab.download("Mapping file")).parameters == {"mean/oks_scaled": 0.2, "mean/constant": -0.05}


def test_an_uploaded_mapping_cannot_read_another_file(tab, tmp_path):
    (tmp_path / "private.csv").write_text("name,secret\nsecret,1", encoding="utf-8")
    fields = utilmap.load("sf12-lawrence2004").as_fields() | {"covariance": str(tmp_path / "private.csv")}
    (tmp_path / "theirs.json").write_text(json.dumps(fields), encoding="utf-8")
    tab.open("Catalogue")
    tab.upload("catalogue_mapping_files", "theirs.json")
    assert "another folder" in refusal(tab)


def test_a_trial_is_analysed_from_its_columns_and_its_file_reproduces_it(tab, tmp_path):
    write_demo_trial(tmp_path).unlink()
    tab.open("Analyse a trial")
    tab.upload("trial_data", "adqs.csv")
    tab.upload("trial_joined", "adsl.csv")
    events = {"USUBJID": [f"SIM-{it:04}" for it in range(1, 41)], "ASTDY": 30, "AENDY": 200, "AETOXGR": [2, 3] * 20}
    pd.DataFrame(events).to_csv("adae.csv", index=False)
    tab.upload("trial_events", "adae.csv")
    tab.see("joined with adsl.csv")
    tab.see("Adverse events: adae.csv")
    tab.press("Run")
    assert "First choose" in refusal(tab)
    tab.choose(mapping="eq5d-5l-uk", id="USUBJID", arm="TRT01P", reference="Placebo", time="ADY", time_unit="days")
    tab.choose(visit="AVISIT", progression="PRGDY", events_where="AETOXGR=3")
    tab.press("Run")
    tab.see("if nobody died")
    assert "No deaths" not in refusal(tab)
    tab.choose(death="DTHDY", last_alive="LSTALVDY")
    tab.press("Run")
    everything = tab.download("Everything")
    (tmp_path / "trial.toml").write_text(tab.reproduction(), encoding="utf-8")
    run("utilmap trial trial.toml -o results")
    with zipfile.ZipFile(everything) as archive:
        for name in ("states.csv", "qalys.csv", "completion.csv", "decrements.csv"):
            assert archive.read(name) == (tmp_path / "results" / name).read_bytes()

    tab.choose(discount="0")
    tab.see("The choices have changed")
    assert tab.shown.get_by_role("button", name="Everything").count() == 0
    tab.choose(discount="3,5%")
    tab.press("Run")
    assert "Discount rate" in refusal(tab)
    tab.choose(discount="0")
    tab.control("population").check()
    tab.choose(female="45")
    tab.press("Run")
    assert "Share of women" in refusal(tab)


def test_the_trials_example_takes_one_key(tab):
    tab.open("Analyse a trial")
    tab.shown.get_by_role("button", name="Try it").press("Enter")
    tab.see("Severity weight")


def test_a_study_can_be_cancelled_and_another_gives_a_mapping_for_the_other_pages(tab, tmp_path):
    tab.open("Develop a mapping")
    tab.press("Try it")
    tab.press("Cancel")
    patients = simulated_patients("oks", 150)
    patients["oks"] = patients.filter(like="oks_").sum(axis=1)
    patients[["id", "age", "oks", "utility"]].to_csv("knees.csv", index=False)
    tab.upload("study_data", "knees.csv")
    tab.see("In use: knees.csv")
    tab.press("Run")
    assert "Observed utility" in refusal(tab)
    tab.choose(value_set="eq5d-3l-uk", utility="utility", severity="oks", folds="3")
    tab.press("Run")
    recommended = tab.download("Mapping file")
    (tmp_path / "study.toml").write_text(tab.reproduction(), encoding="utf-8")
    run("utilmap study study.toml -o results --jobs 1")
    assert utilmap.load(recommended).parameters == utilmap.load("results/recommended.json").parameters

    tab.press("Use it on the other pages")
    tab.open("Score a file")
    tab.upload("score_data", "knees.csv")
    tab.choose(mapping=f"recommended-{utilmap.load(recommended).fingerprint[:6]}.json")
    tab.see("Rows scored")
