import io
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.support.command_line import utilmap_command
from tests.support.families import family_mapping, simulated_people


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    family_mapping("linear").save("fitted.json")
    family_mapping("tobit").replace(covariance=None).save("published.json")
    simulated_people(60).assign(arm=["a", "b"] * 30).to_csv("trial.csv", index=False)


def table(*arguments):
    run = utilmap_command(*arguments)
    assert run.code == 0, run.err
    return pd.read_csv(io.StringIO(run.out)), run.err


def test_summarise_gives_a_row_a_group_and_repeats_with_its_seed():
    result, _ = table("summarise", "fitted.json", "trial.csv", "--by", "arm", "--draws", 50)
    assert list(result.columns[:8]) == ["arm", "n", "n_unscored", "mean", "sd", "se", "lower", "upper"]
    assert result.equals(table("summarise", "fitted.json", "trial.csv", "--by", "arm", "--draws", 50)[0])


def test_results_name_their_basis_and_what_their_uncertainty_leaves_out():
    result, _ = table("summarise", "published.json", "trial.csv", "--by", "arm", "--by", "sex")
    assert (list(result.columns[:2]), result["people"].sum(), result["rows"].sum()) == (["arm", "sex"], 60, 60)
    assert result["uncertainty"].str.contains("no covariance").all()
    assert "no covariance" in table("psa", "published.json", "trial.csv")[1]


def test_qalys_ask_about_deaths_in_the_command_lines_words(tmp_path):
    (tmp_path / "visits.csv").write_text("id,year,u,died\n1,0,0.8,\n1,1,0.8,\n2,0,0.8,0.5\n3,0,0.8,\n")
    arguments = ["summarise", "eq5d-3l-uk", "visits.csv", "--utility", "u", "--time", "year", "--time-unit", "years"]
    assert "--death, or if nobody died, give --no-deaths" in utilmap_command(*arguments, "--discount", "0%").err
    result, said = table(*arguments, "--discount", 0, "--death", "died", "--shift", "-0.2", "--carry-to-death")
    assert result["mean"].item() == pytest.approx((0.8 + 0.4 + 0.7) / 3)
    assert "1 visit(s) missed while alive are imputed" in said


def test_cohort_mode_and_the_applicability_report_have_their_own_tables(tmp_path):
    (tmp_path / "papers.csv").write_text("trial,score,pain,age,female,score_sd,Pain (SD)\nA,20.5,2.4,61,42%,8,1\n")
    result, _ = table("summarise", "fitted.json", "papers.csv", "--cohort", "--draws", 20)
    assert result.loc[0, "trial"] == "A"
    assert result.loc[0, "accuracy"].startswith("approximate")
    assert table("summarise", "fitted.json", "trial.csv", "--applicability")[0].loc[0, "your_data"] == 60


def test_psa_and_simulate_write_their_tables():
    assert table("psa", "fitted.json", "trial.csv", "--by", "arm", "--draws", 5)[0].shape == (5, 3)
    result, said = table("simulate", "fitted.json", "trial.csv", "--replicates", 4)
    assert list(result.columns) == ["row", "replicate", "simulated_utility"]
    assert len(result) == 240
    assert "infeasible" in said


@pytest.mark.parametrize("command", ["summarise", "psa", "simulate"])
def test_no_output_replaces_an_input(command):
    run = utilmap_command(command, "fitted.json", "trial.csv", "-o", "trial.csv")
    assert (run.code, "is an input" in run.err) == (2, True)


def test_a_summary_passes_on_its_rows_cautions(tmp_path):
    (tmp_path / "haq.csv").write_text(",".join(f"haq{it}" for it in range(1, 21)) + ("\n" + ",".join("1" * 20)) * 2)
    result = utilmap_command("summarise", "haq-versteegh2010-nl", tmp_path / "haq.csv")
    assert "2 row(s) have a caution. The commonest: its authors advise against" in result.err


def test_a_converted_cohort_names_the_value_set_that_it_is_reported_on(tmp_path):
    (tmp_path / "papers.csv").write_text("oks,oks_sd,age,female\n20,8,68,58%\n")
    options = "--cohort", "--coding", "0-4", "--report-on", "eq5d-5l-uk", "--draws", 20
    result, said = table("summarise", "oks-nhs", "papers.csv", *options)
    assert result.loc[0, "value_set"] == "eq5d-5l-uk"
    assert "oks-nhs, on eq5d-5l-uk" in said


def test_a_terminal_gets_a_short_table_of_the_same_figures(tmp_path, monkeypatch):
    (tmp_path / "papers.csv").write_text("trial,oks,oks_sd,mean\nA,20.5,8,x\nB,999,8,x\n")
    arguments = "summarise", "fitted.json", "trial.csv", "--by", "arm", "--draws", 20
    second = table(*arguments)[0].iloc[1]
    monkeypatch.setattr("utilmap.cli.summarise.sys", SimpleNamespace(stdout=SimpleNamespace(isatty=lambda: True)))
    lines = utilmap_command(*arguments).out.splitlines()
    figures = [f"{second[name]:.3f}" for name in ("mean", "lower", "upper", "difference")]
    assert lines[3].replace(" to ", " ").split()[:6] == ["b", "30", *figures]
    assert max(map(len, lines)) < 80
    cohorts = utilmap_command("summarise", "oks-dakin2013-total", "papers.csv", "--cohort", "--coding", "0-4")
    assert "B: invalid" in cohorts.out
    assert "Rows scored" in utilmap_command("summarise", "fitted.json", "trial.csv", "--applicability").out


def test_a_mean_says_why_rows_with_an_undeclared_code_are_left_out(tmp_path):
    (tmp_path / "coded.csv").write_text("mo,sc,ua,pd,ad\n1,1,1,1,1\n2,2,9,4,1\n1,2,1,5,1\n")
    assert (
        "1 row(s) have an invalid answer and count as missed. First: ua is 9"
        in table("summarise", "eq5d-5l-uk", "coded.csv")[1]
    )
