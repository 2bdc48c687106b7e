import pickle
import re
import tomllib

import pandas as pd
import pytest

import utilmap
from tests.support.trial_files import analysed, cancer_trial, trial_file
from utilmap.errors import DataError, MappingError, OutputError
from utilmap.report.trial_outputs import run_trial
from utilmap.trial.analysis.plan import read_trial_plan
from utilmap.trial.analysis.template import trial_text
from utilmap.trial.population.adjustment import shortfall


def test_qalys_are_those_of_summarise_adjusted_for_baseline(tmp_path):
    result = analysed(tmp_path, states=None, qalys={"discount": 0.015, "horizon": 18}, reference="placebo")
    options = {"by": "arm", "time": "month", "time_unit": "months", "death": "death_month", "adjust_baseline": True}
    options |= {"discount": 0.015, "horizon": 18, "reference": "placebo", "utility": "utility"}
    expected = utilmap.summarise("eq5d-3l-uk", cancer_trial(), **options)
    assert result.qalys.columns[0] == "mapping"
    pd.testing.assert_frame_equal(result.qalys, expected, check_like=True)
    assert result.states is None


def test_the_cohort_counts_each_person_once_and_can_be_overruled(tmp_path):
    people = cancer_trial().drop_duplicates("id")
    cohort = {"age": people["age"].mean(), "female": (people["sex"] == "F").mean(), "value_set": "eq5d-3l-uk"}
    population = analysed(tmp_path, population={"qalys_on_current_care": 1.5}).population
    assert population.shortfall == shortfall(**cohort, qalys=1.5)
    assert population.age == pytest.approx(cohort["age"])
    older = analysed(tmp_path, population={"age": 95, "cycle": 0.5})
    assert (older.population.age, older.population.female) == (95, cohort["female"])
    assert older.tables["ageing"]["age"][1] == 95.5
    assert "is above the general population's" in older.notes[-1]


def test_norms_on_another_value_set_are_refused_if_asked_for_and_otherwise_left_out(tmp_path):
    assert analysed(tmp_path, mapping="eq5d-3l-nl-2006").population is None
    with pytest.raises(MappingError, match="are on eq5d-3l-nl-2006, and NICE's population norms"):
        analysed(tmp_path, mapping="eq5d-3l-nl-2006", population={})
    without_age = cancer_trial().drop(columns="age")
    assert analysed(tmp_path, without_age).population is None
    with pytest.raises(DataError, match=r"\[population\] needs the patients' age"):
        analysed(tmp_path, without_age, population={})


def test_the_reading_options_are_keys_and_joins_are_found_beside_the_file(tmp_path):
    frame, fixed = cancer_trial(), ["arm", "age", "sex", "death_month"]
    expected = analysed(tmp_path, frame[frame["arm"] == "drug"]).states
    frame.drop_duplicates("id")[["id", *fixed]].to_csv(tmp_path / "people.csv", index=False)
    joined = analysed(tmp_path, frame.drop(columns=fixed), join="people.csv", where="arm=drug")
    pd.testing.assert_frame_equal(joined.states, expected)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"death": None, "qalys": {}}, "cannot tell death from dropout.*`death`.*death = false"),
        ({"qalys": {"horizon": 60}}, r"`horizon` under \[qalys\] is 60"),
        ({"qalys": {"discount": 3.5}}, "0.035 for 3.5%"),
        ({"population": {"female": 45}}, r"female = 45.0 under \[population\]"),
        ({"states": {"death": "death_month"}}, "death belongs at the top of the file"),
        ({"states": {"models": ["lmer"]}}, "random-intercept"),
        ({"states": {"death_bands": [6, 1]}}, "must be rising"),
        ({"scenario": "x"}, "scenario: is not a known field"),
        ({"reference": "control"}, "no group 'control'"),
        ({"mapping": "eq5d-3l-ukk"}, "Did you mean"),
        ({"time_unit": None}, "time_unit: is required"),
        ({"data": "absent.csv"}, "absent.csv"),
    ],
)
def test_a_mistake_is_worded_for_the_file_and_writes_nothing(keys, message, tmp_path):
    with pytest.raises(utilmap.UtilmapError, match=message) as caught:
        run_trial(trial_file(tmp_path, **keys), tmp_path / "out")
    assert "--" not in str(caught.value)
    assert not (tmp_path / "out").exists()


def test_a_result_can_be_sent_to_another_process(tmp_path):
    result = analysed(tmp_path, qalys={})
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(result)).states, result.states)


def test_an_input_is_never_overwritten(tmp_path):
    path = trial_file(tmp_path, data="states.csv")
    (tmp_path / "trial.csv").rename(tmp_path / "states.csv")
    with pytest.raises(OutputError, match="is an input"):
        run_trial(path, tmp_path)


def test_every_key_that_the_template_offers_is_known(tmp_path):
    text = re.sub(r"(?m)^# (?=\w+ = )", "", trial_text())
    (tmp_path / "trial.toml").write_text(text, encoding="utf-8")
    plan = read_trial_plan(tmp_path / "trial.toml")
    assert plan.qalys.shift == tomllib.loads(text)["qalys"]["shift"]
    assert plan.reading.join == (str(tmp_path / "adsl.xpt"),)


def test_a_trial_reports_its_steps_and_can_be_cancelled_at_the_last_with_nothing_written(tmp_path):
    stages = []

    def cancel(stage, done, total):
        stages.append(stage)
        if stage == "writing" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_trial(trial_file(tmp_path, qalys={}), tmp_path / "out", progress=cancel)
    assert list(dict.fromkeys(stages)) == ["reading", "mapping", "model", "writing"]
    assert not list(tmp_path.glob("out/*"))
