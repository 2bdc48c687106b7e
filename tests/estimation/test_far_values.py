import numpy as np
import pytest

import utilmap
from tests.support.simulated_surveys import simulated_knees
from utilmap.estimation.data.far_values import refuse_far_values

HONEST = {
    "lognormal costs": lambda random, n: random.lognormal(6, 2, n).round(2),
    "mostly no cost": lambda random, n: random.lognormal(6, 1.5, n).round() * (random.random(n) < 0.1),
    "pareto": lambda random, n: random.pareto(1.2, n),
    "days in hospital": lambda random, n: random.negative_binomial(0.3, 0.05, n),
    "comorbidities": lambda random, n: random.poisson(random.exponential(0.6, n)),
    "months of follow-up": lambda random, n: random.choice([0, 1, 3, 6, 24], n),
    "a change in a score": lambda random, n: random.normal(8, 6, n).round(),
    "heavy on both sides": lambda random, n: random.standard_t(2, n),
    "a scale with few in poor health": lambda random, n: 100 - random.exponential(6, n).round().clip(max=100),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_skewed_variables_raise_next_to_no_false_alarm(kind):
    alarms = 0
    for seed in range(300):
        try:
            refuse_far_values("x", HONEST[kind](np.random.default_rng(seed), [60, 200, 2000][seed % 3]).astype(float))
        except utilmap.DataError:
            alarms += 1
    assert alarms <= 2


@pytest.mark.parametrize(
    ("far", "rows"), [(999, 1), (999, 90), (99, 1), (-99, 3), (-9, 12), (888, 20), (480, 1), (3327, 2)]
)
def test_a_code_or_a_slip_stops_the_fit_until_it_is_declared(far, rows):
    knees = simulated_knees(400)
    knees.loc[: rows - 1, "oks"] = far
    with pytest.raises(utilmap.DataError, match=rf"oks is {far} in {rows} row") as refusal:
        utilmap.fit(knees, "eq5d ~ oks", value_set="eq5d-3l-uk")
    missing, _ = refusal.value.settings
    assert utilmap.fit(knees, "eq5d ~ oks", value_set="eq5d-3l-uk", missing=missing.value).n == 400 - rows
    assert utilmap.fit(knees, "eq5d ~ oks", value_set="eq5d-3l-uk", ranges={"oks": (-99, 9999)}).n == 400


def test_a_nine_among_an_items_answers_stops_the_fit():
    knees = simulated_knees(400)
    knees.loc[:29, "oks_pain"] = 9
    with pytest.raises(utilmap.DataError, match="oks_pain is 9 in 30 row"):
        utilmap.fit(knees, "eq5d ~ oks_pain", value_set="eq5d-3l-uk")


@pytest.mark.parametrize(
    ("levels", "is_code"),
    [
        ([55, 65, 75, 99], True),
        ([65, 75, 85, 95, 99], True),
        ([-9, 0, 2, 4], True),
        ([0, 0.5, 1, 1.5, 9], True),
        ([1, 2, 3, 4, 5, 6, 7, 9], True),
        ([0, 33, 66, 99], False),
        ([0, 2, 6, 9], False),
        ([0, 3, 6, 24], False),
    ],
)
def test_a_code_is_not_taken_for_a_level(levels, is_code):
    knees = simulated_knees(400).assign(x=np.resize(levels, 400))
    if not is_code:
        assert utilmap.fit(knees, "eq5d ~ C(x)", value_set="eq5d-3l-uk").n == 400
        return
    with pytest.raises(utilmap.DataError, match="levels of x jump"):
        utilmap.fit(knees, "eq5d ~ C(x)", value_set="eq5d-3l-uk")
    code = max(levels, key=abs)
    assert utilmap.fit(knees, "eq5d ~ C(x)", value_set="eq5d-3l-uk", missing=code).n == (knees.x != code).sum()
