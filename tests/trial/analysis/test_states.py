import json

import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.shared import shared_frame, shared_path
from tests.support.trial_files import analysed, cancer_trial
from utilmap.catalogue.conversion import convert_means
from utilmap.errors import DataError, FitError


def base_means(result):
    table = result.states
    return table[(table["mapping"] == table["mapping"][0]) & (table["model"] == table["model"][0])].set_index("state")


def with_baseline(frame):
    baseline = frame[frame["month"] == 0].set_index("id")["utility"]
    return frame.assign(baseline=frame["id"].map(baseline))[frame["month"] > 0]


def test_state_means_and_their_covariance_are_those_of_emmeans(tmp_path):
    reference = json.loads(shared_path("reference/longitudinal.json").read_text(encoding="utf-8"))
    peer = reference["simulated_trial_states"]
    states = {"by": "progressed", "terms": "baseline", "models": ["random-intercept", "gee"]}
    mixed, gee = analysed(tmp_path, shared_frame("data/simulated_trial.csv"), states=states).health_states.estimates
    assert mixed.fit.rows == peer["rows"]
    assert mixed.estimates == pytest.approx(peer["random_intercept_reml"]["state_means"], abs=1e-7)
    np.testing.assert_allclose(mixed.covariance, peer["random_intercept_reml"]["state_means_covariance"], rtol=1e-5)
    assert gee.fit.coefficients[[0, 2, 1]] == pytest.approx(peer["gee_exchangeable"]["coefficients"], abs=1e-7)


def test_marginal_means_and_decrements_are_those_of_a_regression_by_statsmodels(tmp_path):
    from statsmodels.formula.api import ols

    states = {"by": "progressed", "terms": "baseline + event + state * sex + I(age**2)", "models": "pooled"}
    result, rows = analysed(tmp_path, states=states), with_baseline(cancer_trial())
    model = ols("utility ~ baseline + event + progressed * sex + I(age**2)", rows)
    peer = model.fit(cov_type="cluster", cov_kwds={"groups": rows["id"], "use_correction": False})
    means = base_means(result)
    for state in (0, 1):
        assert means["mean"][str(state)] == pytest.approx(peer.predict(rows.assign(progressed=state)).mean())
        free = peer.predict(rows.assign(progressed=state, event=0)).mean()
        assert means["mean_without_events"][str(state)] == pytest.approx(free)
    assert means["people"].tolist() == rows.groupby("progressed")["id"].nunique().tolist()
    assert means["rows"].tolist() == rows.groupby("progressed").size().tolist()
    (decrement,) = result.decrements.itertuples()
    assert (decrement.decrement, decrement.se) == pytest.approx((peer.params["event"], peer.bse["event"]))


def test_the_default_shows_two_models_and_every_model_finds_the_truth(tmp_path):
    assert analysed(tmp_path).states["model"].tolist() == ["random-intercept"] * 2 + ["pooled"] * 2
    states = {"by": "progressed", "terms": "event", "models": ["mmrm", "gee", "pooled", "random-intercept"]}
    result = analysed(tmp_path, states=states)
    assert result.states["model"].unique().tolist() == states["models"]
    assert result.states["mean_without_events"].tolist() == pytest.approx([0.7, 0.55] * 4, abs=0.025)
    assert ((result.decrements["lower"] < -0.08) & (result.decrements["upper"] > -0.08)).all()


@pytest.mark.parametrize(("yes", "no"), [("Y", "N"), ("Y", ""), (True, False), ("yes", "No")])
def test_an_event_may_be_flagged_in_words(yes, no, tmp_path):
    states, frame = {"by": "progressed", "terms": "event", "death_bands": False}, cancer_trial()
    worded = analysed(tmp_path, frame.assign(event=frame["event"].map({1: yes, 0: no})), states=states)
    pd.testing.assert_frame_equal(worded.decrements, analysed(tmp_path, states=states).decrements)


def test_a_flag_that_is_fixed_for_a_person_is_no_event(tmp_path):
    frame = cancer_trial().assign(smoker=lambda it: (it["id"] % 3 == 0).astype(int))
    assert analysed(tmp_path, frame, states={"by": "progressed", "terms": "smoker + sex"}).decrements is None


def test_progression_follows_from_its_time_or_its_date(tmp_path):
    frame, expected = cancer_trial(), base_means(analysed(tmp_path))["mean"].tolist()
    means = base_means(analysed(tmp_path, states={"progression": "progression_month"}))
    assert means.index.tolist() == ["progression-free", "progressed"]
    assert means["mean"].tolist() == pytest.approx(expected)

    start = pd.Timestamp("2021-03-01") + pd.to_timedelta(frame["id"], "D")
    for name in ("month", "progression_month", "death_month"):
        frame[name] = start + pd.to_timedelta((frame[name] * 30).round(), "D")
    dated = analysed(tmp_path, frame, time_unit="days", states={"progression": "progression_month"})
    assert base_means(dated)["mean"].tolist() == pytest.approx(expected)


def test_a_censored_time_is_no_progression(tmp_path):
    frame = cancer_trial()
    frame = frame.assign(CNSR=frame["progression_month"].isna().astype(int), pfs=frame["progression_month"].fillna(12))
    with pytest.raises(DataError, match=r'progression_censored = "CNSR" under \[states\]'):
        analysed(tmp_path, frame, states={"progression": "pfs"})
    result = analysed(tmp_path, frame, states={"progression": "pfs", "progression_censored": "CNSR"})
    unknown = ((frame["CNSR"] == 1) & (frame["month"] > 12)).sum()
    assert result.health_states.left_out["No state: follow-up for progression had ended"] == unknown
    assert base_means(result)["rows"]["progressed"] == frame["progressed"].sum()


def test_a_survivor_counts_only_where_follow_up_proves_the_band(tmp_path):
    frame = cancer_trial().assign(contact=26)
    rows = frame[frame["month"] > 0]
    left = rows["death_month"] - rows["month"]
    dying = [left.between(3, 9, "left").sum(), (left < 3).sum()]
    last_answer = rows.groupby("id")["month"].transform("max")
    states = {"by": "time-to-death", "death_bands": [3, 9]}
    for last_alive, alive_until in ((None, last_answer), ("contact", rows["contact"])):
        means = base_means(analysed(tmp_path, frame, states=states, last_alive=last_alive))
        assert means.index.tolist() == ["9 months or more", "3 to under 9 months", "under 3 months"]
        assert means["rows"].tolist() == [(left.fillna(alive_until - rows["month"]) >= 9).sum(), *dying]


def test_bands_come_unasked_where_deaths_have_times(tmp_path):
    assert analysed(tmp_path).time_to_death["state"][0] == "12 months or more"
    assert analysed(tmp_path, death=None).time_to_death is None
    assert analysed(tmp_path, states={"by": "progressed", "death_bands": False}).time_to_death is None
    with pytest.raises(DataError, match="need the time or date of each death"):
        analysed(tmp_path, death=None, states={"by": "time_to_death"})


def test_several_columns_cross_and_rows_without_a_state_or_a_baseline_are_counted(tmp_path):
    frame = cancer_trial().astype({"progressed": object})
    frame.loc[frame.index[(frame["month"] == 3) & (frame["id"] > 9)][:5], "progressed"] = ""
    frame = frame[(frame["id"] > 0) | (frame["month"] > 0)]
    result = analysed(tmp_path, frame, states={"by": ["progressed", "arm"], "terms": "baseline"})
    assert base_means(result).index.tolist() == ["0 / drug", "0 / placebo", "1 / drug", "1 / placebo"]
    left_out = result.health_states.left_out
    assert list(left_out.values()) == [149, 5, (frame["id"] == 0).sum()]
    assert sum(left_out.values()) + base_means(result)["rows"].sum() == len(frame)


def test_a_chosen_base_case_is_never_replaced_but_the_default_falls_back_and_says_so(tmp_path):
    frame = cancer_trial().query("month <= 3")
    result = analysed(tmp_path, frame, death=None)
    assert set(result.states["model"]) == {"pooled"}
    assert "random-intercept model could not be fitted. Nobody has more than one row" in result.notes[0]
    with pytest.raises(FitError, match=r'gee model cannot be fitted.*models = \["pooled"\] under \[states\]'):
        analysed(tmp_path, frame, death=None, states={"by": "progressed", "models": ["gee", "pooled"]})


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ({"by": "id"}, "states, and the limit is 40"),
        ({"by": "progresed"}, "no column 'progresed'.*'progressed'"),
        ({"by": "rare"}, "Only one person has 'True'"),
        ({"by": "progressed", "terms": "progressed"}, "progressed is constant, or follows from"),
        ({"terms": "utility ~ age"}, "only what utility is adjusted for"),
        ({"terms": "age:sex"}, r"Write age \* sex"),
        ({"terms": "log(event)"}, "no value where event is 0"),
        ({"terms": "weight"}, "'weight' has numbers, but text in data row 1"),
        ({"progression": "weight"}, "'weight' in data row 1 is heavy.*must hold times"),
        ({"progression": "progressed"}, "a flag and not a time"),
    ],
)
def test_a_mistake_in_the_states_is_named(states, message, tmp_path):
    frame = cancer_trial().assign(rare=lambda it: it["id"] == 0, weight=lambda it: it["age"].astype(object))
    frame.loc[0, "weight"] = "heavy"
    with pytest.raises(utilmap.UtilmapError, match=message):
        analysed(tmp_path, frame, states=states)


def test_the_mappings_uncertainty_is_that_of_refitting_under_its_draws(tmp_path):
    frame = cancer_trial().assign(score=lambda it: 40 * it["utility"])
    covariance = {"names": ["mean/constant", "mean/score"], "matrix": [[4e-4, -1e-5], [-1e-5, 4e-7]]}
    fields = {"id": "line", "title": "A line", "value_set": "eq5d-3l-uk", "model": {"family": "linear"}}
    fields |= {"covariates": [{"name": "score", "low": 0, "high": 40, "kind": "number"}]}
    line = utilmap.Mapping.model_validate(fields | {"parameters": {"mean": {"constant": 0.1, "score": 0.02}}})
    line.save(tmp_path / "plain.json")
    line.replace(id="drawn", covariance=covariance).save(tmp_path / "drawn.json")
    states = {"by": "progressed", "terms": "baseline", "models": "random-intercept"}
    keys = {"mapping": "plain.json", "scenarios": ["drawn.json"], "utility": None, "draws": 4000}
    plain, drawn = analysed(tmp_path, frame, states=states, **keys).health_states.estimates
    # Under any line, a refitted state's mean is that line at the state's mean score.
    at = np.column_stack([np.ones(2), (plain.estimates - 0.1) / 0.02])
    np.testing.assert_allclose(drawn.covariance - plain.covariance, at @ covariance["matrix"] @ at.T, rtol=0.08)
    assert "left out" in plain.uncertainty
    assert drawn.uncertainty == "sampling + parameters"


def test_reporting_on_another_value_set_applies_the_dsus_rule_to_each_mean(tmp_path):
    states, rows = {"by": "progressed", "terms": "event"}, with_baseline(cancer_trial())
    own, moved = (analysed(tmp_path, states=states, report_on=it) for it in (None, "eq5d-5l-uk"))
    cohort = {"age": rows["age"], "female": rows["sex"] == "F"}
    expected = convert_means(base_means(own)["mean"], "eq5d-3l-uk", "eq5d-5l-uk", **cohort)
    assert base_means(moved)["mean"].tolist() == pytest.approx(expected.means)
    assert set(moved.states["value_set"]) == {moved.population.value_set} == {"eq5d-5l-uk"}
    assert "eq5d-3l-to-5l-dsu-mean" in moved.states["conversion"][0]
    assert -0.15 < moved.decrements["decrement"][0] < 0


@pytest.mark.parametrize("headers", [("ASTDY", "AENDY"), ("ASTDT", "AENDT")])
def test_a_table_of_events_gives_the_decrement_that_a_flag_gives(tmp_path, headers):
    rows = cancer_trial().assign(day=lambda it: 1 + 30 * it.month, RANDDT="2024-01-01")
    keys = {"time": "day", "time_unit": "days", "death": None}
    expected = analysed(tmp_path, rows, **keys, states={"by": "progressed", "terms": "event"}).decrements

    during = rows[rows.event == 1]
    spans = {"id": during.id, "start": during.day - 9, "end": during.day.where(during.month < 24), "AETOXGR": 3}
    events = pd.concat([pd.DataFrame(spans), pd.DataFrame({"id": range(50), "start": -20, "end": 400, "AETOXGR": 1})])
    for header, name in zip(headers, ("start", "end"), strict=True):
        days = events.pop(name)
        events[header] = days if "DY" in header else pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    events.to_csv(tmp_path / "adae.csv", index=False)
    states = {"by": "progressed", "events": "adae.csv", "events_where": "AETOXGR=3"}
    found = analysed(tmp_path, rows.drop(columns="event"), **keys, states=states).decrements
    assert found["decrement"].tolist() == pytest.approx(expected["decrement"].tolist())
