import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import integrate
from statsmodels.duration.survfunc import SurvfuncRight

import utilmap
from tests.support.families import family_mapping, simulated_people
from tests.support.trials import MONTHS, QALYS, simulated_trial
from utilmap.rows.options import ReadOptions
from utilmap.trial.design import Design
from utilmap.trial.draws import drawn_parameters, iteration_uniforms
from utilmap.trial.follow_up import completion, follow_ups

_ = np.nan
COMPLETE = simulated_trial(15, 1, deaths=False, dropout=False).rows


def visits(*people, months=(0, 6, 12), **by_person):
    """A list of utilities a person, with a row for each visit, blank or not."""
    rows = {"id": np.arange(len(people)).repeat(len(months)), "month": np.tile(months, len(people)), "arm": "a"}
    others = {name: np.repeat(values, len(months)) for name, values in by_person.items()}
    return pd.DataFrame(rows | {"utility": np.concatenate(people)} | others)


def qalys(rows, **options):
    return utilmap.summarise("eq5d-3l-uk", rows, **QALYS | options)


def mean(rows, **options):
    return qalys(rows, **options)["mean"].item()


def test_complete_data_give_the_discounted_area_under_each_persons_curve():
    def area(rows):
        years = MONTHS / 12
        return integrate.quad(lambda t: np.interp(t, years, rows.utility) / 1.035**t, 0, 2, points=years)[0]

    areas = COMPLETE.groupby(["arm", "id"]).apply(area).groupby("arm")
    table = qalys(COMPLETE.sample(frac=1, random_state=1), discount="3.5%")
    assert table[["mean", "sd", "se"]].to_numpy() == pytest.approx(areas.agg(["mean", "std", "sem"]).to_numpy())
    assert table["uncertainty"].tolist() == ["sampling"] * 2


@pytest.mark.parametrize("blank_rows", [True, False])
def test_short_follow_up_stops_until_deaths_are_declared_and_then_equal_health_gives_equal_qalys(blank_rows):
    rows = visits(*[[0.8] * 3] * 6, [0.8, 0.8, _], [_, 0.8, _], arm=list("aaaabbbb"))
    rows = rows if blank_rows else rows.dropna()
    with pytest.raises(utilmap.DataError, match="2 of 8 people") as refusal:
        qalys(rows)
    assert [it.name for it in refusal.value.settings] == ["death", "no_deaths"]
    table = qalys(rows, no_deaths=True)
    assert table[["n", "mean", "imputed_visits"]].to_numpy() == pytest.approx(np.array([[4, 0.8, 0], [4, 0.8, 3]]))
    assert table.equals(qalys(rows, death=False))


@pytest.mark.parametrize(("options", "own"), [({}, 0.5 + 0.25 / 2), ({"carry_to_death": True}, 0.75)])
def test_death_is_0_from_then_on_by_a_line_or_a_step(options, own):
    rows = visits([1, 1, 1], [1, 1, _], died=[_, 9])
    assert mean(rows, death="died", **options) == pytest.approx((1 + own) / 2)
    assert mean(rows.fillna({"utility": 0}), death="died", **options) == pytest.approx((1 + own) / 2)


@pytest.mark.parametrize("words", [(0, 1), ("N", "Y"), (None, 1), (False, True), ("alive", "Dead")])
def test_a_flag_is_a_death_at_the_visit_where_it_first_appears(words):
    rows = visits([0.8] * 3, [0.8, _, _]).assign(dead=[words[it] for it in (0, 0, 0, 0, 1, 1)])
    assert mean(rows, death="dead") == pytest.approx((0.8 + 0.2) / 2)


def test_a_death_at_year_1_is_not_taken_for_a_flag():
    rows = visits([1, 1, 1], [1, _, _], months=(0, 1, 2), died=[_, 1])
    assert mean(rows, death="died", time_unit="years") == pytest.approx((2 + 0.5) / 2)


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d%b%Y"])
def test_dates_give_what_days_give(form):
    days = visits([0.9, 0.8, 0.7], [0.6, _, _], [0.5, 0.7, _], months=(0, 180, 360), died=[_, 250, _])
    start = pd.Timestamp("2024-01-20") + pd.to_timedelta(days.id * 45, "D")
    dates = {name: start + pd.to_timedelta(days[name], "D") for name in ("month", "died")} | {"randomised": start}
    dated = days.assign(**{name: it.dt.strftime(form) if form else it for name, it in dates.items()})
    expected = mean(days, death="died", time_unit="days")
    assert mean(dated, death="died", time_unit=None) == pytest.approx(expected)
    assert mean(
        days.assign(died=dated.died, on=dated.randomised), death="died", start="on", time_unit="days"
    ) == pytest.approx(expected)


def test_a_missed_visit_is_the_regression_on_the_last_one_and_a_shift_moves_only_that():
    rows = COMPLETE[COMPLETE.visit.isin([0, 4])].assign(arm="a")
    wide = rows.pivot(index="id", columns="visit", values="utility").set_axis(["before", "after"], axis=1)
    left = wide.before < wide.before.quantile(0.3)
    filled = wide.after.where(~left, smf.ols("after ~ before", wide[~left]).fit().predict(wide))
    rows = rows[~(rows.id.map(left) & (rows.visit == 4))]
    assert mean(rows, no_deaths=True) == pytest.approx((wide.before + filled).mean() / 2, abs=5e-4)
    moved = mean(rows, no_deaths=True, shift={"A": -0.1}) - mean(rows, no_deaths=True)
    assert moved == pytest.approx(-0.1 * 0.5 * left.mean())


def test_a_visit_between_two_others_is_imputed_from_both_sides():
    people = [[level, level, level] for level in np.linspace(0.2, 0.9, 12)]
    assert mean(visits(*people, [0.1, _, 0.1], [_, 0.1, 0.1])) == pytest.approx((0.55 * 12 + 0.2) / 14)


def test_censoring_in_full_health_gives_the_area_under_the_kaplan_meier_curve():
    random = np.random.default_rng(1)
    death, end = random.exponential(20, 200).round(2), random.integers(3, 40, 200) + 0.5
    followed = np.minimum(death, end)
    people = np.where(followed[:, None] > MONTHS, 1, _)
    rows = visits(*people, months=MONTHS, died=np.where(death <= end, death, _), end=end)
    curve = SurvfuncRight(followed, death <= end)
    area = np.diff(np.minimum([0, *curve.surv_times, 24], 24)) @ [1, *curve.surv_prob] / 12
    table = qalys(rows, death="died", last_alive="end", carry_to_death=True)
    assert table[["mean", "mean_years"]].iloc[0].tolist() == pytest.approx([area, area], abs=0.002)


def test_flags_that_stop_are_censoring_unless_deaths_are_still_flagged_after_people_leave():
    attending = [[1, 1, 1, 1]] * 4 + [[1, 1, _, _]] * 4
    rows = visits(*attending, *[[1, _, _, _]] * 8, months=(0, 4, 8, 12))
    rows["dead"] = np.where(rows.utility.notna(), 0, np.where(rows.id.between(4, 7), 1, _))
    assert qalys(rows, death="dead")[["censored", "mean"]].iloc[0].tolist() == pytest.approx([8, 0.75])
    rows.loc[(rows.id > 11) & (rows.month == 8), "dead"] = 1
    assert qalys(rows, death="dead")[["censored", "mean"]].iloc[0].tolist() == pytest.approx([0, 0.75])


@pytest.mark.parametrize("named", [None, "visit"])
def test_visits_off_their_day_a_screening_row_and_a_stray_late_one_keep_the_schedule(named):
    rows = simulated_trial(30, 2, deaths=False, dropout=False, days_off=20).rows.assign(utility=0.8)
    rows.loc[rows.visit == 0, "month"] = -0.1
    others = pd.DataFrame({"id": 0, "arm": "a", "month": [-1, 31], "visit": [-1, 99], "utility": [0.1, 0.8]})
    table = qalys(pd.concat([rows, others]), visit=named)
    assert table["horizon"][0] == pytest.approx(24, abs=0.2)
    assert table["mean"].tolist() == pytest.approx([0.8 * table["horizon"][0] / 12] * 2)
    assert table["imputed_visits"].sum() == 0


def test_a_horizon_between_visits_cuts_the_line_and_needs_no_later_visit():
    rows = visits([1, 0.6, 0.2, 0.2], [1, 0.6, 0.2, _], months=(0, 6, 12, 18))
    assert mean(rows, horizon=9) == pytest.approx(0.4 + 0.25 * 0.5)


def test_an_arm_written_once_an_id_in_another_case_and_a_blank_repeat_are_one_persons():
    rows = pd.DataFrame(
        {"id": ["P1", "p1", "P1"], "arm": ["a", "", ""], "month": [0, 12, 12], "utility": [0.6, 0.8, _]}
    )
    assert qalys(rows)[["arm", "n", "mean"]].to_numpy().tolist() == [["a", 1, pytest.approx(0.7)]]


def test_adjusting_for_baseline_is_the_analysis_of_covariance():
    people = COMPLETE.groupby("id").agg(arm=("arm", "first"), baseline=("utility", "first"))
    people["qalys"] = COMPLETE.groupby("id")["utility"].apply(np.trapezoid, MONTHS / 12)
    peer = smf.ols("qalys ~ arm + center(baseline)", people).fit(cov_type="HC1")
    table = qalys(COMPLETE, adjust_baseline=True)
    assert [table["mean"][0], table["difference"][1]] == pytest.approx(peer.params[:2].tolist())
    assert table["difference_se"][1] == pytest.approx(peer.bse.iloc[1], rel=0.03)


def test_a_mappings_uncertainty_reaches_imputed_visits_and_censored_time():
    rows = simulated_trial(40, 3, censoring=True).rows
    rows = rows.assign(**simulated_people(len(rows))).assign(score=20 + 10 * rows.utility)
    options = QALYS | {"utility": None, "death": "died", "last_alive": "last_alive"}
    covariance = {"names": ["mean/constant", "mean/score"], "matrix": [[1e-4, 0], [0, 1e-8]]}
    mapping = family_mapping("linear").replace(
        parameters={"mean": {"constant": 0.1, "score": 0.02}}, covariance=covariance
    )
    drawn = utilmap.psa(mapping, rows, draws=2, parameters_only=True, **options).iloc[0, 1:]
    redone = mapping.replace(parameters=drawn_parameters(mapping, iteration_uniforms(mapping, 1)))
    before, after = (utilmap.summarise(it, rows, draws=2, **options)["mean"].to_numpy() for it in (mapping, redone))
    assert drawn.to_numpy() - before == pytest.approx(after - before, rel=0.05)


def test_dropout_of_the_sickest_leaves_no_bias():
    trial = simulated_trial(4000, 4)
    assert qalys(trial.rows, death="died")["mean"].to_numpy() == pytest.approx(trial.full_qalys, abs=0.006)


def test_a_conversion_applies_to_the_living_and_leaves_death_at_0():
    rows = visits([0.7] * 3, [0.7, _, _], died=[_, 6], age=[50, 50], sex=["F", "F"])
    converted = utilmap.load("eq5d-3l-to-5l-dsu-mean").predict(
        rows[:1].assign(mean_utility=0.7).drop(columns="utility")
    )
    assert mean(rows, death="died", report_on="eq5d-5l-uk") == pytest.approx(converted["mapped_utility"][0] * 0.625)


def test_completion_is_among_those_alive():
    rows = visits([1, 0.8, 1], [1, 0.6, _], [1, _, _], died=[_, _, 3])
    design, utility = Design(time="month", time_unit="months", death="died"), rows.utility.to_numpy()
    table = completion(follow_ups(rows, design, ReadOptions(), [utility])[0], utility)
    expected = [[0, 0, 3, 1, 1], [6, 1, 2, 1, 0.7], [12, 1, 2, 0.5, 1]]
    assert table[["time", "dead", "alive", "share", "mean"]].to_numpy() == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"month": [0, 0, 0, 6], "utility": [1, 0.9, 1, 1]}, {}, "one person at one time"),
        ({"month": ["2020-01-01", 4, 0, 4]}, {}, "a column of times or dates"),
        ({"month": ["01/02/2020", "01/08/2020"] * 2}, {}, "day or month first"),
        ({"month": ["2020-02-01", "2020-08"] * 2}, {}, "not a whole date"),
        ({"id": [1, "", 2, 2]}, {}, "blank in data row 2"),
        ({"arm": list("abbb")}, {}, "more than one group"),
        ({"arm": list("aabb"), "utility": [1, 1, 1, _]}, {"no_deaths": True}, "group 'b' is followed beyond 0"),
        ({"died": [3, 3, _, _]}, {"death": "died"}, "from after that person's death"),
        ({"died": [7, 8, _, _]}, {"death": "died"}, "two values"),
        ({"died": list("YYNN")}, {"death": "died"}, "died, but not when"),
        ({"died": ["2020-01-01"] * 4}, {"death": "died"}, "`start`"),
        ({}, {"horizon": 12}, "not beyond the last, 6"),
        ({}, {"discount": 3.5}, "0.035 for 3.5%"),
        ({}, {"discount": "a lot"}, "takes a number"),
        ({}, {"discount": None}, "need `discount`"),
        ({}, {"time_unit": None}, "time_unit="),
        ({}, {"death": True}, "takes one name"),
        ({}, {"shift": {"c": 0.1}}, "no group 'c'"),
        ({}, {"carry_to_death": True}, "needs `death`"),
    ],
)
def test_visits_that_cannot_give_qalys_are_refused_with_the_cause(columns, options, cause):
    with pytest.raises(utilmap.DataError, match=cause):
        qalys(visits([1, 1], [1, 1], months=(0, 6)).assign(**columns), **options)


def test_where_flags_stop_a_lone_death_flagged_after_leaving_is_censored_with_the_survivors_who_left():
    rows = visits(*[[1, 1, 1, 1]] * 4, *[[1, 1, _, _]] * 4, *[[1, _, _, _]] * 8, months=(0, 4, 8, 12))
    rows["dead"] = np.where(rows.utility.notna(), 0, np.where(rows.id.between(4, 7), 1, _))
    rows.loc[(rows.id == 15) & (rows.month == 8), "dead"] = 1
    assert qalys(rows, death="dead")[["censored", "mean"]].iloc[0].tolist() == pytest.approx([8, 0.75])
    assert mean(rows, death="dead", carry_to_death=True) == pytest.approx(0.75)
