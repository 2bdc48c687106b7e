"""Files whose readable rows would be scored wrongly."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.ranges import as_frame, random_rows
from utilmap import DataError
from utilmap.instruments import built_in
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions
from utilmap.rows.search import item_forms

DIMENSIONS = ["mo", "sc", "ua", "pd", "ad"]


def predict(mapping, table, **options):
    return utilmap.load(mapping).predict(pd.DataFrame(table), **options)["mapped_utility"]


@pytest.mark.parametrize("value_set", ["eq5d-3l-uk", "eq5d-5l-uk"])
def test_eq5d_answers_counted_from_zero_stop_the_file(value_set):
    answers = dict.fromkeys(DIMENSIONS, (0, 0, 1, 2))
    with pytest.raises(DataError, match=r"look coded 0-[24]"):
        predict(value_set, answers)
    assert predict(value_set, answers, missing=0)[2] == 1


def test_nhs_headers_are_three_level_answers_and_fit_no_five_level_set():
    headers = [f"Post-Op Q {it}" for it in ("Mobility", "Self-Care", "Activity", "Discomfort", "Anxiety")]
    assert predict("eq5d-3l-uk", dict.fromkeys(headers, (3,)))[0] == -0.594
    with pytest.raises(DataError, match="No column"):
        predict("eq5d-5l-uk", dict.fromkeys(headers, (3,)))


@pytest.mark.parametrize("score", ["oks", "ohs"])
def test_oxford_totals_in_the_older_coding_stop_the_file(score):
    sample = pd.DataFrame({score: [5, 15, 25, 35, 45], "u": [0.1, 0.35, 0.5, 0.75, 0.9]})
    mapping = utilmap.fit(sample, f"u ~ {score}", model="ols", value_set="eq5d-3l-uk", instrument=score)
    with pytest.raises(DataError, match="look coded 1-5"):
        predict(mapping, {score: [12, 30, 52, 57]})


def test_a_column_called_female_and_coded_one_and_two_needs_its_codes():
    people = {"age": 60, "female": [1, 2, 1, 2]}
    with pytest.raises(DataError, match="sex="):
        predict("age-norm-ara2010", people)
    assert predict("age-norm-ara2010", people, sex="1=male,2=female")[0] == pytest.approx(0.83703, abs=1e-5)
    assert predict("age-norm-ara2010", {"age": 60, "female": [0, 1, 2, 2]}).count() == 2


def test_recoded_promis_pain_cannot_stand_in_for_raw_pain():
    health = np.tile([1, 2, 3, 4, 5], 8)
    items = [it.name for it in utilmap.load("promis-gh10-aghdaee2022").form().instrument.items]
    people = dict.fromkeys(items, health) | {"age": 50, "sex": "F"}
    with pytest.raises(DataError, match=r"global07r .* looks recoded"):
        predict("promis-gh10-aghdaee2022", people)
    assert predict("promis-gh10-aghdaee2022", people | {"global07r": 6 - health}).count() == 40


def test_before_and_after_are_an_error_even_once_pandas_has_renamed_the_second():
    both = dict.fromkeys(DIMENSIONS, (1,)) | {f"{name}.1": (3,) for name in DIMENSIONS}
    with pytest.raises(DataError, match=r"'mo' and 'mo\.1'"):
        predict("eq5d-3l-uk", both)
    assert predict("eq5d-3l-uk", both, prefer=".1")[0] == -0.594
    assert predict("eq5d-3l-uk", both, columns={name: name for name in DIMENSIONS})[0] == 1


def simulated(instrument, count=80):
    form = item_forms(instrument)["items"]
    return as_frame(form, random_rows(form, count)).astype(float)


def test_three_level_answers_stop_a_five_level_set_until_the_version_is_confirmed():
    people = simulated("eq5d-3l")
    for options in ({}, {"coding": "1-5"}, {"confirm": "direction"}):
        with pytest.raises(DataError, match="look like EQ-5D-3L"):
            predict("eq5d-5l-uk", people, **options)
    with pytest.raises(DataError, match="look like EQ-5D-3L"):
        predict("eq5d-5l-uk", people - 1, coding="0-4")
    assert predict("eq5d-5l-uk", people, confirm="version").count() == 80


def test_eq5d_counted_from_zero_is_scored_once_declared_even_as_a_state():
    assert predict("eq5d-5l-uk", {"state": [0, 44444]}, coding="0-4").tolist() == [1, -0.567]


def test_version_2_answers_and_their_scores_stop_a_version_3_mapping():
    people = simulated("qlq-c30-v2")
    for table in (people, utilmap.score("qlq-c30-v2", people)):
        with pytest.raises(DataError, match="version 2"):
            predict("qlq-c30-mckenzie2009", table)


@pytest.mark.parametrize(("over", "rows"), [(100, 1), (100, 40), (100 / 3, 40)])
def test_scale_scores_kept_as_shares_or_raw_means_stop_the_file(over, rows):
    scores = utilmap.score("qlq-c30", simulated("qlq-c30")).iloc[:rows, :15]
    with pytest.raises(DataError, match="from 0 to 100"):
        predict("qlq-c30-mckenzie2009", scores / over)


@pytest.mark.parametrize("id_", built_in.paths("instruments"))
def test_an_item_stored_reversed_stops_any_instrument_and_honest_or_unrelated_answers_do_not(id_):
    forms, people = item_forms(id_), simulated(id_, 150)
    instrument, options = forms["items"].instrument, ReadOptions(coding=forms["items"].codings[0])
    read_frame(forms, people, options)
    shuffled = people.apply(np.random.default_rng(0).permutation)
    read_frame(forms, shuffled, options)
    if len(instrument.items) >= 4:
        item = instrument.items[2]
        with pytest.raises(DataError, match=f"{item.name} runs against"):
            read_frame(forms, people.assign(**{item.name: item.low + item.high - people[item.name]}), options)


def test_a_total_needs_proof_of_its_coding_and_is_converted_as_its_items_are():
    people = {"oks": [20, 30, 40], "age": 70, "sex": "F"}
    with pytest.raises(DataError, match="coded in more than one way"):
        predict("oks-dakin2013-total", people)
    assert (
        predict("oks-dakin2013-total", people, coding="1-5").tolist()
        == predict("oks-dakin2013-total", people, coding="0-4").tolist()[::-1]
    )
    assert predict("oks-dakin2013-total", people | {"oks": [20, 30, 11]}).count() == 3


def test_a_declared_coding_that_no_answer_bears_out_and_many_contradict_is_refused():
    people = simulated("whodas-12") - 1
    with pytest.raises(DataError, match="look coded 0-4, not 1-5"):
        utilmap.score("whodas-12", people, coding="1-5")


def test_an_instrument_saved_by_an_earlier_release_is_read_by_todays_rules():
    saved = utilmap.load(Path(__file__).parents[1] / "released/format-1/aldvmm.json")
    rest = {entry.name: "F" if entry.kind == "sex" else 70 for entry in saved.covariates}
    assert predict(saved, {"oks_6m": [5, 30]} | rest).count() == 2
    with pytest.raises(DataError, match="coded in more than one way"):
        predict(saved, {"oks": [20, 30]} | rest)


def test_problems_in_self_care_with_nothing_severe_show_3l_answers_in_a_small_table():
    def states(*counted):
        return pd.DataFrame({"state": [state for state, count in counted for _ in range(count)]})

    five_level = utilmap.load("eq5d-5l-uk")
    with pytest.raises(DataError, match="self-care"):
        five_level.predict(states((22221, 4), (22231, 4), (21221, 12)))
    for honest in (states((22221, 30)), states((22221, 4), (22231, 4), (32341, 1))):
        assert five_level.predict(honest)["mapped_utility"].notna().all()


def eq5d(rows, levels=5, seed=0, illness=1.0):
    """Simulated answers, in which self-care is the last dimension to suffer."""
    random = np.random.default_rng(seed)
    latent = random.normal(illness, 1, (rows, 1)) + random.normal(0, 0.6, (rows, 5)) + [0, -1, 0, 0.4, -0.4]
    return pd.DataFrame(np.clip(np.ceil(latent * levels / 4), 1, levels).astype(int), columns=DIMENSIONS)


def doubts(mapping, table, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        told = utilmap.load(mapping).predict(pd.DataFrame(table), **options).attrs["reading"]["doubts"]
    assert [str(it.message) for it in caught] == told
    return " ".join(told)


@pytest.mark.parametrize(("value_set", "levels"), [("eq5d-3l-uk", 3), ("eq5d-5l-uk", 5), ("eq5d-y-3l-de", 3)])
def test_eq5d_with_every_dimension_reversed_stops_and_the_very_ill_do_not(value_set, levels):
    reversed_ = levels + 1 - eq5d(20, levels)
    with pytest.raises(DataError, match="dimensions look stored reversed"):
        predict(value_set, reversed_)
    assert predict(value_set, reversed_, confirm=["direction"]).notna().all()
    care_home = eq5d(200, levels).assign(mo=levels, sc=levels, ua=levels)
    assert predict(value_set, care_home, confirm=["version"]).notna().all()


def test_reversed_eq5d_stops_where_everyone_is_depressed():
    with pytest.raises(DataError, match="not for their usual activities"):
        predict("eq5d-5l-uk", 6 - eq5d(40).assign(ad=[3, 4, 5, 5] * 10, ua=[2, 3] * 20))


@pytest.mark.parametrize("wide", [False, True])
def test_one_visit_of_three_level_answers_stops_a_five_level_table(wide):
    first, second = eq5d(100, 5, 1, 1.5), eq5d(100, 3, 2, 1.8)
    table = pd.concat([first.assign(visit="baseline"), second.assign(visit="6m")])
    table = first.join(second.add_suffix("_6m")) if wide else table
    with pytest.raises(DataError, match=r"visit is '6m' are unlike the others.*look like EQ-5D-3L"):
        predict("eq5d-5l-uk", table, wide=wide)
    assert predict("eq5d-5l-uk", table, wide=wide, confirm=["version"]).count() == 200


def test_a_visit_too_small_to_stop_the_table_is_named():
    table = pd.concat([eq5d(100, illness=2).assign(visit=1), eq5d(30, 3, illness=1.2).assign(visit=2, sc=1)])
    assert "visit is '2': No answer is above the third level" in doubts("eq5d-5l-uk", table)


def test_a_small_table_that_could_be_three_level_answers_is_scored_and_says_so():
    answers = dict.fromkeys(DIMENSIONS, (1, 2, 2))
    assert "could be EQ-5D-3L" in doubts("eq5d-5l-uk", answers)
    assert not doubts("eq5d-5l-uk", answers, confirm=["version"])
    assert not doubts("eq5d-5l-uk", dict.fromkeys(DIMENSIONS, (2,)))
    assert not doubts("eq5d-5l-uk", answers | {"pd": (1, 2, 4)})
    assert not doubts("eq5d-5l-uk", {f"{name}_5L": it for name, it in answers.items()})
    assert not doubts("eq5d-5l-uk", dict.fromkeys(DIMENSIONS, ("slight", "none")))


def test_a_lone_five_level_answer_under_a_three_level_set_casts_doubt_on_the_others():
    answers = dict.fromkeys(DIMENSIONS, (1, 2, 2)) | {"pd": (1, 2, 4)}
    assert "look like EQ-5D-5L" in doubts("eq5d-3l-uk", answers)
    assert not doubts("eq5d-3l-uk", answers, coding="1-3")


@pytest.mark.parametrize("id_", ["eq5d-5l", "qlq-c30", "promis-gh10"])
def test_one_zero_stops_a_table_in_which_no_answer_reaches_the_top(id_):
    forms, items = item_forms(id_), built_in.instrument(id_).items
    table = pd.DataFrame({it.name: [1, 2, 1, 2, 1] for it in items})
    table.iloc[0, 1] = 0
    with pytest.raises(DataError, match=r"1 of 5 rows has an answer such as 0"):
        read_frame(forms, table, ReadOptions())
    assert read_frame(forms, table, ReadOptions.of(missing=0)).complete[1:].all()
    table.iloc[1, 1] = int(items[1].high)
    assert read_frame(forms, table, ReadOptions()).complete.tolist() == [False, True, True, True, True]


@pytest.mark.parametrize("aid", ["walking_stick", "haq21", "Uses zimmer frame", "help_with_errands"])
def test_a_ticked_haq_aid_under_any_name_stops_the_table(aid):
    table = pd.DataFrame({f"haq{number}": [0, 1, 2] for number in range(1, 21)})
    for ticks in ([0, 1, 0], ["No", "Yes", ""]):
        with pytest.raises(DataError, match=f"{aid}' matches no input"):
            utilmap.score("haq", table.assign(**{aid: ticks}))
    others = {"haq21": [0, 35, 1], "grip_strength": [21, 1, 30], "dipstick": [0, 1, 0], "paid": [1, 1, 0]}
    assert utilmap.score("haq", table.assign(**others))["haq_di"].tolist() == [0, 1, 2]


def test_a_youth_value_set_scores_no_adult():
    people = pd.DataFrame(dict.fromkeys(DIMENSIONS, 1) | {"Age": [9, 19.5, 45, "8-11", 999]})
    with pytest.raises(DataError, match="Age is over 19 in 1 of 5 rows"):
        predict("eq5d-y-3l-de", people)
    assert predict("eq5d-y-3l-de", people.drop(2)).count() == 4
    assert predict("eq5d-y-3l-de", people, confirm=["version"]).count() == 5
    assert "Age is under 12 in 1 of 5 rows" in doubts("eq5d-3l-uk", people)
    assert {it.ages for it in built_in.tariffs("EQ-5D-Y-3L")} == {built_in.instrument("eq5d-y-3l").ages}


def test_signs_with_too_few_rows_to_stop_a_table_are_told():
    people = eq5d(25, illness=2)
    assert not doubts("eq5d-5l-uk", people)
    assert "pd runs against the other answers" in doubts("eq5d-5l-uk", people.assign(pd=6 - people["pd"]))
    assert "look like shares" in doubts("oks-dakin2013-total", {"oks": [0.5, 3]})
