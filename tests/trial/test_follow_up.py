"""Exports as trials really make them: a data cut, ADTTE's times, screening rows and unscheduled visits."""

import docx
import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.trial_files import analysed, cancer_trial, trial_file
from tests.support.trials import QALYS, progressing_trial, simulated_trial
from utilmap.report.trial_outputs import run_trial

DAYS_A_MONTH = 30.4375


def qalys(rows, **options):
    return utilmap.summarise("eq5d-3l-uk", rows, **QALYS | {"time": "day", "time_unit": "days"} | options)


def means(rows, **options):
    return qalys(rows, **options)["mean"].tolist()


def in_days(each_arm, **simulation):
    """Baseline is day 1. `last_alive` is the data cut, so those with less of it entered later."""
    rows = simulated_trial(each_arm, 1, **simulation).rows
    days = {name: (rows[name] * DAYS_A_MONTH).round() + 1 for name in ("month", "died", "last_alive")}
    return rows.assign(**days).rename(columns={"month": "day"})


def dates(rows, name):
    return pd.Timestamp("2025-06-30") + pd.to_timedelta(rows[name] - rows["last_alive"], "D")


CUT = in_days(500, censoring=True)
CENSORED = means(CUT, death="died", last_alive="last_alive")


def test_a_plain_data_cut_stops_a_small_trial_until_the_end_of_follow_up_is_given():
    rows, options = progressing_trial(30, 1, cut=(8, 30)).rows, QALYS | {"death": "died"}
    with pytest.raises(utilmap.DataError, match="rises with time") as refusal:
        qalys(rows, **options)
    assert [it.name for it in refusal.value.settings] == ["last_alive", "all_followed", "censor_leavers"]
    assert sum(means(rows, **options, all_followed=True)) > sum(means(rows, **options, last_alive="last_alive")) + 0.03


def test_censoring_leavers_on_request_gets_past_a_plain_cut(tmp_path):
    trial = progressing_trial(600, 1, cut=(8, 30))
    keys = {"death": "died", "censor_leavers": True, "qalys": {"discount": 0, "adjust_baseline": False}}
    result = analysed(tmp_path, trial.rows, states=None, **keys)
    assert np.mean(result.qalys["mean"] - trial.full_qalys) == pytest.approx(0, abs=0.025)
    assert any("when a person stops attending" in note for note in result.qaly_notes)
    assert not any("taken to be alive" in note for note in (*result.notes, *result.qaly_notes))


def test_a_file_in_order_of_entry_shows_a_cut_of_only_some():
    rows = in_days(40, censoring=True).sort_values("last_alive", ascending=False, kind="stable")
    with pytest.raises(utilmap.DataError, match="later in the file"):
        qalys(rows, death="died")


def test_leavers_are_censored_where_their_deaths_go_unrecorded_and_only_there(tmp_path):
    trial, options = simulated_trial(1000, 2), QALYS | {"death": "died"}
    assert not qalys(trial.rows, **options)["censored"].any()
    next_due = trial.rows.groupby("id")["month"].transform("max").map(lambda it: it + (3 if it < 12 else 6))
    rows = trial.rows.assign(died=trial.rows.died.where(trial.rows.died <= next_due))
    assert np.mean(means(rows, **options, all_followed=True) - trial.full_qalys) > 0.03
    result = analysed(tmp_path, rows, death="died", states=None, qalys={"discount": 0, "adjust_baseline": False})
    assert result.qalys["mean"].to_numpy() == pytest.approx(trial.full_qalys, abs=0.012)
    assert any("censored when they stop attending" in note for note in result.notes)


def test_at_a_cut_the_horizon_is_the_last_visit_that_every_arm_reached():
    rows = CUT[(CUT.id < 80) & ((CUT.arm == "a") | (CUT.visit < 6))]
    assert qalys(rows, death="died", last_alive="last_alive")["horizon"][0] == 549
    with pytest.raises(utilmap.DataError, match="Nobody in group 'b'"):
        qalys(rows, death="died", last_alive="last_alive", horizon=731)


def test_visits_missed_after_progression_take_its_fall_in_utility():
    trial, options = progressing_trial(1500, 1, stop_share=0.9), QALYS | {"death": "died"}
    assert np.mean(means(trial.rows, **options) - trial.full_qalys) > 0.006
    assert means(trial.rows, **options, progression="progression") == pytest.approx(trial.full_qalys, abs=0.003)


def test_with_no_answer_after_progression_its_fall_must_be_given(tmp_path):
    rows = progressing_trial(50, 1, stop_share=1, answers_after=0).rows
    keys = {"death": "died", "states": {"progression": "progression"}}
    with pytest.raises(utilmap.DataError, match=r"shift = -0.1 under \[qalys\]"):
        analysed(tmp_path, rows, **keys, qalys={})
    assert analysed(tmp_path, rows, **keys, qalys={"shift": -0.12}).qalys["mean"].notna().all()


@pytest.mark.parametrize(("last", "sign"), [(6, "fit the schedule only if"), (4, "one visit short")])
def test_dates_alone_stop_where_first_rows_are_shown_not_to_be_baselines(last, sign):
    rows = in_days(60, deaths=False, dropout=False).query("visit <= @last")
    dated, options = rows.assign(on=dates(rows, "day")).drop(columns="visit"), {"time": "on", "no_deaths": True}
    assert means(dated, **options) == pytest.approx(means(rows))
    with pytest.raises(utilmap.DataError, match=sign) as refusal:
        qalys(dated[(rows.visit > 0) | (rows.id % 7 > 0)], **options)
    assert [it.name for it in refusal.value.settings] == ["start", "visit"]


def test_cycles_that_drift_are_counted_and_none_is_taken_to_be_missed():
    random = np.random.default_rng(1)
    days = 1 + np.cumsum((21 + 7 * (random.random((60, 35)) < 0.15)) * (np.arange(35) > 0), axis=1)
    table = qalys(pd.DataFrame({"id": np.arange(60).repeat(35), "arm": "a", "day": days.ravel(), "utility": 0.8}))
    assert table[["horizon", "imputed_visits"]].iloc[0].tolist() == pytest.approx([np.median(days[:, -1]), 0], abs=0.1)


def test_a_row_given_twice_counts_once():
    rows = in_days(30)
    assert means(pd.concat([rows, rows[::5]]), death="died") == means(rows, death="died")


def test_people_who_are_only_assumed_to_be_alive_are_counted(tmp_path):
    rows = cancer_trial()
    survivors = rows[rows.death_month.isna()].groupby("id")["month"].max()
    result = analysed(tmp_path, rows, states=None, qalys={})
    assert result.qalys["assumed_alive"].sum() == (survivors < 24).sum() > 0
    assert any("taken to be alive" in note for note in result.notes)


@pytest.mark.parametrize("time", ["day", "ADT"])
def test_dates_show_the_data_cut(time):
    rows = CUT.assign(ADT=dates(CUT, "day"), died=dates(CUT, "died"))
    assert means(rows, death="died", time=time) == pytest.approx(CENSORED, abs=0.002)


def test_cdiscs_last_day_alive_is_used_unasked():
    assert means(CUT.rename(columns={"last_alive": "LSTALVDY"}), death="died") == CENSORED


def test_a_time_to_death_with_its_censoring_flag_is_read_as_one_and_never_as_deaths_for_all():
    rows = CUT.assign(AVAL=CUT.died.fillna(CUT.last_alive), CNSR=2 * CUT.died.isna(), event=1 * CUT.died.notna())
    assert means(rows, death="AVAL", death_censored="CNSR") == CENSORED
    with pytest.raises(utilmap.DataError, match='death_censored="CNSR"'):
        qalys(rows, death="AVAL")
    with pytest.raises(utilmap.DataError, match="the other way round"):
        qalys(rows, death="AVAL", death_censored="event")


def test_a_day_of_death_is_not_read_in_the_visits_weeks():
    rows = in_days(30)
    weekly, options = rows.assign(week=rows.day / 7, DTHDY=rows.died, death_day=rows.died), {"time_unit": "weeks"}
    assert means(weekly, time="week", death="DTHDY", **options) == pytest.approx(means(rows, death="died"))
    with pytest.raises(utilmap.DataError, match="'death_day' is in days"):
        qalys(weekly, time="week", death="death_day", **options)


def test_a_persons_death_flag_on_day_1_is_not_a_death_on_day_1():
    rows = in_days(30)
    rows = rows[rows.died.isna() | (rows.visit == 0)]
    with pytest.raises(utilmap.DataError, match="died, but not when"):
        qalys(rows.assign(DTHFL=np.where(rows.died.notna(), "Y", "")), death="DTHFL")


@pytest.mark.parametrize("time", ["day", "on"])
def test_screening_is_no_visit_and_no_origin_though_some_lack_a_baseline(time):
    clean = in_days(60, deaths=False, dropout=False)
    screening = clean[clean.visit == 0].assign(visit="Screening", day=-20)
    rows = pd.concat([screening, clean[(clean.visit > 0) | (clean.id % 8 > 0)]])
    table = qalys(rows.assign(on=dates(rows, "day")), time=time, visit="visit")
    assert table["mean"].tolist() == pytest.approx(means(clean))
    assert table["imputed_visits"].sum() == 0


@pytest.mark.parametrize("kept", ["visit", "RANDDT"])
def test_dates_count_from_baseline_though_its_row_is_absent(kept):
    rows = in_days(60, deaths=False, dropout=False)
    rows = rows.assign(on=dates(rows, "day"), RANDDT=dates(rows.assign(day=1), "day"))
    rows = rows[(rows.visit > 0) | (rows.id % 5 > 0)]
    assert means(rows[["id", "arm", "utility", "on", kept]], time="on") == pytest.approx(means(rows))


def test_unscheduled_visits_with_no_label_do_not_join_the_schedule_or_move_the_horizon():
    rows = in_days(200, deaths=False, dropout=False, days_off=5)
    extra = rows.sample(frac=0.25, random_state=1)
    table = qalys(pd.concat([rows, extra.assign(day=extra.day + np.resize(np.arange(20, 70), len(extra)))]))
    assert table["horizon"][0] == pytest.approx(731, abs=2)
    assert table["imputed_visits"].sum() == 0


def test_a_time_to_death_is_not_paired_with_the_flag_of_progression():
    of_death = {"os.AVAL": CUT.died.fillna(CUT.last_alive), "os.CNSR": 1 * CUT.died.isna()}
    rows = CUT.assign(AVAL=CUT.day, CNSR=CUT.id % 2, **of_death)
    for options, cause in [
        ({"death": "AVAL"}, "did you mean 'os.AVAL'"),
        ({"death": "os.AVAL"}, 'death_censored="os.CNSR"'),
        ({"death": "os.AVAL", "death_censored": "CNSR"}, "different tables"),
    ]:
        with pytest.raises(utilmap.DataError, match=cause):
            qalys(rows, **options)


def test_progression_in_months_beside_visits_in_days_takes_its_own_unit_or_is_refused(tmp_path):
    rows = cancer_trial().assign(day=lambda it: it.month * DAYS_A_MONTH, AVAL=lambda it: it.progression_month)
    keys = {"time": "day", "time_unit": "days", "death": None}
    expected = analysed(tmp_path, rows, **keys).states["mean"].tolist()
    keys["states"] = {"progression": "AVAL"}
    assert analysed(tmp_path, rows.assign(AVALU="MONTHS"), **keys).states["mean"].tolist() == pytest.approx(expected)
    with pytest.raises(utilmap.DataError, match="one unit"):
        analysed(tmp_path, rows, **keys)


def test_the_appendix_does_not_invite_comparing_likelihoods_of_different_rows(tmp_path):
    rows = cancer_trial(60)
    extra = rows[rows.month == 3][:2].assign(month=3.1, death_month=np.nan)
    states = {"models": ["random-intercept", "mmrm"]}
    path = trial_file(tmp_path, pd.concat([rows, extra]), death=None, states=states)
    run_trial(path, tmp_path / "out")
    text = " ".join(it.text for it in docx.Document(tmp_path / "out" / "appendix.docx").paragraphs)
    assert "cannot be compared by likelihood" in text


def test_a_date_that_is_not_the_visits_is_no_origin():
    rows = in_days(40)
    assert qalys(rows.assign(ADT=dates(rows.assign(day=rows.id), "day")), death="died").equals(
        qalys(rows, death="died")
    )


def test_dates_show_the_data_cut_where_deaths_are_flags():
    deaths = (
        CUT.dropna(subset="died").drop_duplicates("id").assign(day=lambda it: it.died.clip(3), utility=np.nan, dead=1)
    )
    rows = pd.concat([CUT.assign(dead=0), deaths], ignore_index=True)
    assert means(rows.assign(on=dates(rows, "day")), time="on", death="dead") == pytest.approx(CENSORED, abs=0.002)


@pytest.mark.parametrize("time", ["QSDY", "QSDTC"])
@pytest.mark.parametrize("progression", ["PRGDY", "PRGDT", "AVAL"])
def test_a_questionnaire_on_the_day_of_progression_is_progressed_however_each_is_timed(tmp_path, time, progression):
    person, day = np.arange(40).repeat(4), np.tile([1, 43, 85, 127], 40)
    # Half progress on the day of their third visit, and half on the day after it.
    rows = pd.DataFrame({"id": person, "QSDY": day, "PRGDY": 85 + person % 2, "RANDDT": pd.Timestamp("2024-01-10")})
    rows["utility"] = 0.8 - 0.2 * (rows.QSDY >= rows.PRGDY) + np.random.default_rng(1).normal(0, 0.01, len(rows))
    for date, days in ("QSDTC", rows.QSDY), ("PRGDT", rows.PRGDY):
        rows[date] = rows.RANDDT + pd.to_timedelta(days - 1, "D")
    rows = rows.assign(AVAL=(rows.PRGDY / DAYS_A_MONTH + 0.004).round(2), AVALU="MONTHS")
    states = {"progression": progression, "models": ["pooled"]}
    result = analysed(tmp_path, rows, arm=None, death=None, time=time, time_unit="days", states=states)
    assert result.states["rows"].tolist() == [60, 60]


def test_overall_survival_is_not_taken_for_progression(tmp_path):
    with pytest.raises(utilmap.DataError, match="overall survival"):
        analysed(tmp_path, states={"progression": "death_month"})


@pytest.mark.parametrize(
    "names",
    [("Baseline", "6 months", "12 months"), ("BL", "m6", "1y"), ("baseline_arm_1", "6_months_arm_1", "year_1_arm_1")],
)
def test_visits_named_after_their_times_give_qalys_and_come_in_order(names):
    rows = pd.DataFrame({"id": [1, 1, 1, 2, 2, 2], "arm": "a", "visit": names * 2, "utility": [0.2, 0.6, 0.8] * 2})
    assert means(rows, time="visit", time_unit="months") == pytest.approx([(0.4 + 0.7) / 2])
    assert tuple(utilmap.summarise("eq5d-3l-uk", rows, utility="utility", by="visit")["visit"]) == names


@pytest.mark.parametrize("name", ["T2", "Cycle 3 Day 1", "Follow-up day 300", "End of treatment"])
def test_a_visits_name_that_does_not_count_from_baseline_is_no_time(name):
    rows = pd.DataFrame({"id": 1, "arm": "a", "visit": ["Day -7", "Week 6", name], "utility": 0.8})
    with pytest.raises(utilmap.DataError, match=f"is {name}, which does not say how long"):
        qalys(rows, time="visit")


@pytest.mark.parametrize("name", ["day", "died", "last_alive"])
def test_a_date_stored_as_sas_stores_it_is_not_taken_for_a_time(name):
    with pytest.raises(utilmap.DataError, match=f"'{name}'.* 2024-03-01"):
        qalys(CUT.assign(**{name: CUT[name] + 23_000}), death="died", last_alive="last_alive")


def test_a_code_for_alive_is_no_time_of_death():
    rows, options = CUT.fillna({"died": 9999}), {"death": "died", "last_alive": "last_alive"}
    with pytest.raises(utilmap.DataError, match="is 9999"):
        qalys(rows, **options)
    assert means(rows, **options, missing=9999) == CENSORED
