import numpy as np
import pandas as pd
import pytest

import utilmap
from tests.support.people import QLQ_BEST, SF12_BEST, WOMAN_OF_50, items, predicted, promis, scored
from tests.support.shared import shared_frame
from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap.instruments.form import forms_for
from utilmap.instruments.tariff import DIMENSIONS
from utilmap.rows.answers import Reader
from utilmap.rows.columns import match_layout
from utilmap.rows.options import ReadOptions


def answering(instrument, level):
    return dict.fromkeys((item.name for item in built_in.instrument(instrument).items), level)


def test_promis_sums_use_recoded_pain_and_need_all_four_answers():
    recoded = [scored("promis-gh10", promis(3, pain))["global07rc"] for pain in range(11)]
    assert recoded == [5, 4, 4, 4, 3, 3, 3, 2, 2, 2, 1]
    ends = [scored("promis-gh10", person) for person in (promis(1, 10), promis(3, 4), promis(5, 0))]
    assert [(it["physical_t"], it["mental_t"]) for it in ends] == [(16.2, 21.2), (39.8, 43.5), (67.7, 67.6)]
    short = scored("promis-gh10", promis(3, 4) | {"global03": ""})
    assert np.isnan(short["physical_t"]) and short["mental_t"] == 43.5


def test_promis_version_1_1_reverses_two_items():
    older = promis(5, 0) | {"global10r": 1, "global08r": 1}
    assert scored("promis-gh10", older, coding="v1.1")[["physical_sum", "mental_sum"]].tolist() == [20, 20]


@pytest.mark.parametrize(
    ("scale", "numbers"),
    {
        "pf": [1, 2, 3, 4, 5], "rf": [6, 7], "ef": [21, 22, 23, 24], "cf": [20, 25], "sf": [26, 27], "ql": [29, 30],
        "fa": [10, 12, 18], "nv": [14, 15], "pa": [9, 19], "dy": [8], "sl": [11], "ap": [13], "co": [16], "di": [17],
        "fi": [28],
    }.items(),
)  # fmt: skip
def test_a_qlq_c30_scale_spans_0_to_100_on_its_own_items_alone(scale, numbers):
    best = scored("qlq-c30", QLQ_BEST)
    worse = scored("qlq-c30", QLQ_BEST | {f"q{number}": 1 if number > 28 else 4 for number in numbers})
    assert best[scale] == (100 if scale in ("pf", "rf", "ef", "cf", "sf", "ql") else 0)
    assert worse[worse != best].drop("functioning", errors="ignore").to_dict() == {scale: 100 - best[scale]}


def test_qlq_c30_version_2_scores_physical_functioning_from_yes_and_no():
    assert scored("qlq-c30-v2", QLQ_BEST | {"q1": 2, "q2": 2})["pf"] == 60


def test_a_haq_category_is_its_highest_item_lifted_by_an_aid():
    person = items("haq", [0, 1, 3, 0] + [0] * 16)
    assert scored("haq", person)[["dressing", "arising", "haq_di"]].tolist() == [1, 3, 0.5]
    aided = scored("haq", person | {"dressing_aid": 1, "arising help": 1, "grip_aid": 0})
    assert aided[["dressing", "arising", "grip", "haq_di"]].tolist() == [2, 3, 0, 0.625]


def test_haq_di_needs_six_categories():
    assert scored("haq", items("q", [""] * 4 + [1] * 16))["haq_di"] == 1
    assert np.isnan(scored("haq", items("q", [""] * 7 + [1] * 13))["haq_di"])


def test_twenty_haq_answers_with_no_headers_need_no_aid_columns():
    reader = Reader(utilmap.load("haq-versteegh2010-nl").forms, None, ReadOptions(), 20)
    assert reader.read(lambda _: [1], 1).variables["haq_di"].tolist() == [1]


def test_the_whodas_sum_needs_all_twelve_on_either_coding():
    assert scored("whodas-12", items("s", [5] * 12))["whodas"] == 60
    assert scored("whodas-12", items("s", [0] * 12), coding="0-4")["whodas"] == 12
    assert np.isnan(scored("whodas-12", items("s", [5] * 11 + [""]))["whodas"])


def test_koos_subscales_need_half_their_items_and_koos4_leaves_out_daily_living():
    person = answering("koos", 0) | items("a", [4] * 17) | items("sp", [1, 2, 3, "", ""])
    found = scored("koos", person)
    assert found[["pain", "adl", "sport", "koos5", "koos4"]].tolist() == [100, 0, 50, 70, 87.5]
    assert np.isnan(scored("koos", person | {"sp3": ""})["sport"])


@pytest.mark.parametrize("id_", ["oks", "ohs"])
def test_an_oxford_score_fills_two_blanks_and_takes_the_older_coding(id_):
    assert scored(id_, items(id_, [0] + [3] * 9 + ["", ""]))[id_] == pytest.approx(32.4)
    assert np.isnan(scored(id_, items(id_, [0] + [3] * 8 + [""] * 3))[id_])
    assert scored(id_, items(id_, [1] * 11 + [5]), coding="1-5")[id_] == 44


def test_the_oxford_knee_score_is_the_recorded_total():
    knees = shared_frame("data/knee.csv.gz")
    assert (utilmap.score("oks", knees)["oks"] == knees["oks"]).all()


def test_sf12_summaries_are_a_constant_plus_each_answers_weight():
    assert scored("sf-12", SF12_BEST)[["pcs", "mcs"]].tolist() == [56.57706, 60.75781]
    weights = shared_frame("facts/tables/sf12_summary_weights.csv").dropna()
    people = pd.DataFrame([SF12_BEST | {f"q{row[1]}": row[2]} for row in weights.itertuples()])
    found = utilmap.score("sf-12", people)[["pcs", "mcs"]].to_numpy() - [56.57706, 60.75781]
    np.testing.assert_allclose(found, weights[["PCS", "MCS"]], atol=1e-12)


def test_an_aqol_4d_dimension_is_1_less_its_disutility():
    found = scored("aqol-4d", items("q", [2] + [1] * 11))
    assert found[["independent_living", "senses"]].tolist() == [pytest.approx(1 - 1.0989 * 0.6097 * 0.154), 1]


def test_an_invalid_answer_leaves_its_row_with_no_scores_rather_than_imputed_ones():
    found = scored("qlq-c30", QLQ_BEST | {"q21": 7})
    assert found.iloc[:-1].isna().all() and found["scoring_status"].startswith("invalid: q21 is 7")


@pytest.mark.parametrize(
    ("instrument", "header", "name"),
    [
        ("eq5d-5l", "mobility", "mo"),
        ("eq5d-5l", "Self-Care", "sc"),
        ("eq5d-5l", "eq5d_mb_5l_uk_eng", "mo"),
        ("promis-gh10", "Global01", "global01"),
        ("promis-gh10", "promis_global01_9f6d75", "global01"),
        ("qlq-c30", "c30_1", "q1"),
        ("qlq-c30", "EORTCQLQC30_Q01", "q1"),
        ("qlq-c30", "QLQPF", "pf"),
        ("qlq-c30", "PF2", "pf"),
        ("whodas-12", "whodas_s1", "s1"),
        ("koos", "koos_p1", "p1"),
        ("haq", "HAQ_07", "q7"),
        ("sf-12", "SF12_1", "q1"),
        ("ohs", "Hip Replacement Post-Op Q Sudden Pain", "ohs_sudden_pain"),
    ],
)
def test_a_header_in_common_use_matches_its_input(instrument, header, name):
    forms = forms_for([name], built_in.instrument(instrument))
    assert list(match_layout(forms, [header], ReadOptions()).columns) == [name]


@pytest.mark.parametrize("id_", built_in.paths("instruments"))
def test_no_two_inputs_of_an_instrument_share_a_header(id_):
    instrument = built_in.instrument(id_)
    headers = [
        header
        for entry in [*instrument.items, *instrument.scores]
        for header in {
            prefix + alias
            for prefix in ["", *instrument.header_prefixes]
            for alias in [entry.name.replace("_", ""), *entry.aliases]
        }
    ]
    assert len(headers) == len(set(headers))


@pytest.mark.parametrize("id_", ["whodas-12", "oks", "ohs", "koos"])
def test_answers_that_fit_two_codings_need_one_declared(id_):
    with pytest.raises(DataError, match="coded in more than one way"):
        scored(id_, answering(id_, 2))


SIGNS = [
    ("whodas12-ma2024", items("s", [5] * 12) | WOMAN_OF_50, {"s3": 0}, "coded 0-4", "1-5"),
    ("qlq-c30-v2-versteegh2010-uk", QLQ_BEST, {"q2": 3}, "version 3", "1-4"),
    ("eq5d-3l-uk", {"state": 11111}, {"state": 11411}, "EQ-5D-5L", "1-3"),
    ("haq-versteegh2010-nl", items("q", [1] * 20), {"q5": 4}, "from 0 to 3", "0-3"),
    ("macnew-lamu2020-us", {"emotional": 5, "physical": 5} | WOMAN_OF_50, {"physical": 0.7}, "coded 0-1", "1-7"),
    ("sf12-gray2006", SF12_BEST, {"q4": 5}, "version 2", "as-printed"),
]


@pytest.mark.parametrize(("id_", "person", "odd", "cause", "coding"), SIGNS)
def test_two_odd_rows_in_a_hundred_stop_the_file_and_fewer_are_typing_errors(id_, person, odd, cause, coding):
    def unscored(odd_rows, rows, **options):
        people = [person | odd] * odd_rows + [person] * (rows - odd_rows)
        return predicted(id_, *people, **options)["mapping_status"].str.startswith("invalid").sum()

    with pytest.raises(DataError, match=cause):
        unscored(2, 200)
    assert (unscored(1, 5), unscored(2, 201), unscored(2, 5, coding=coding)) == (1, 2, 2)


@pytest.mark.parametrize(
    ("id_", "person", "odd"),
    [("qlq-c30-mckenzie2009", QLQ_BEST, "q9"), ("eq5d-5l-uk", dict.fromkeys(DIMENSIONS, 1), "mo")],
)
def test_zeros_in_many_rows_mean_answers_counted_from_0_and_in_a_few_are_invalid_by_row(id_, person, odd):
    with pytest.raises(DataError, match="35 of 100 rows"):
        predicted(id_, *[person | {odd: 0}] * 35, *[person] * 65)
    # An answer at the top of the scale shows that the others are counted from 1.
    top = person | {odd: next(it.high for it in utilmap.load(id_).form().inputs if it.name == odd)}
    assert predicted(id_, *[person | {odd: 0}] * 34, *[person] * 65, top)["mapped_utility"].count() == 66


def test_promis_fatigue_that_runs_against_the_rest_stops_the_file():
    people = [promis(level, 10 - 2 * level) | {"global08r": 6 - level} for level in [1, 2, 3, 4, 5] * 6]
    with pytest.raises(DataError, match="global08r runs against"):
        predicted("promis-gh10-revicki2009", *people)
