"""Simulated trials with deaths and dropout, and each one's QALYs had nothing been missed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

MONTHS = np.array([0, 3, 6, 9, 12, 18, 24])
QALYS = {"utility": "utility", "by": "arm", "time": "month", "time_unit": "months", "discount": 0}


class SimulatedTrial(NamedTuple):
    rows: pd.DataFrame
    # By arm.
    full_qalys: np.ndarray


def simulated_trial(each_arm, seed, *, deaths=True, dropout=True, censoring=False, days_off=0):
    """The sicker die sooner, utility falls before death, and people leave more often after a low utility.

    `died` is a time. With `censoring`, vital status ends at `last_alive`, independently of health.
    """
    random, people, visits = np.random.default_rng(seed), 2 * each_arm, len(MONTHS)
    arm, frailty = np.arange(people) % 2, random.normal(0, 0.15, people)
    death = random.exponential(55 * np.exp(0.4 * arm + 3 * frailty)) if deaths else np.full(people, np.inf)
    serial = np.linalg.cholesky(0.1**2 * 0.5 ** abs(np.subtract.outer(range(visits), range(visits))))
    months = MONTHS + random.uniform(-1, 1, (people, visits)) * days_off / 30.4375 * (MONTHS > 0)
    utility = 0.68 + frailty[:, None] + random.normal(size=(people, visits)) @ serial.T - 0.003 * months
    utility += 0.05 * np.outer(arm, MONTHS > 0) - 0.2 * np.exp(-np.maximum(death[:, None] - months, 0) / 4)
    utility, alive = np.clip(utility, -0.5, 1), months < death[:, None]

    # The trapezium rule on the visits lived, then a triangle to death.
    ends = np.minimum(months[:, 1:], death[:, None])
    ends[:, -1] = np.minimum(MONTHS[-1], death)
    areas = np.maximum(ends - months[:, :-1], 0) * (utility[:, :-1] + (utility * alive)[:, 1:]) / 2 / 12

    seen = alive.copy()
    if dropout:
        left, last = np.zeros(people, bool), utility[:, 0]
        for visit in range(1, visits):
            left |= random.random(people) < expit(-0.3 - 3.5 * last)
            seen[:, visit] &= ~left & (random.random(people) > 0.05)
            last = np.where(seen[:, visit], utility[:, visit], last)
    last_alive = random.uniform(6, 48, people) if censoring else np.full(people, 60.0)
    seen &= months <= last_alive[:, None]
    by_person = {"id": np.arange(people), "arm": np.array(["a", "b"])[arm], "last_alive": last_alive}
    by_person["died"] = np.where(death <= np.minimum(last_alive, 25), death, np.nan)
    rows = pd.DataFrame({name: values.repeat(visits) for name, values in by_person.items()})
    rows = rows.assign(visit=np.tile(range(visits), people), month=months.ravel(), utility=utility.ravel())
    return SimulatedTrial(rows[seen.ravel()].reset_index(drop=True), np.bincount(arm, areas.sum(axis=1)) / each_arm)


def progressing_trial(each_arm, seed, *, cut=(60, 60), stop_share=0.0, answers_after=1):
    """Visits every three months for two years. Utility falls by 0.12 on progression, which death follows.

    The data are cut at a time drawn from the range `cut`. A share of people stop answering soon after progression.
    """
    random, people, months = np.random.default_rng(seed), 2 * each_arm, np.arange(0, 25, 3)
    arm, frailty = np.arange(people) % 2, random.standard_normal((people, 1))
    progression = 0.5 + random.exponential(np.where(arm, 20, 12.5)[:, None] * np.exp(-0.25 * frailty))
    death, last_alive = progression + 0.5 + random.gamma(2, 5.6, (people, 1)), random.uniform(*cut, (people, 1))
    alive, progressed = months < death, months >= progression
    utility = 0.78 - 0.1 * frailty + random.normal(0, 0.08, alive.shape) - 0.12 * progressed
    utility = np.minimum(utility - 0.2 * np.exp(-np.maximum(death - months, 0) / 4), 1)
    areas = (
        np.maximum(np.minimum(months[1:], death) - months[:-1], 0) * (utility[:, :-1] + (utility * alive)[:, 1:]) / 24
    )

    leaves = random.random(alive.shape) < expit(-0.2 - 4 * utility)
    seen = alive & (months <= last_alive) & (leaves.cumsum(axis=1) == leaves)
    seen &= (random.random(alive.shape) > 0.05) | (months == 0)
    seen &= (progressed.cumsum(axis=1) <= answers_after) | (random.random((people, 1)) >= stop_share)
    person, visit = np.nonzero(seen)
    rows = {"id": person, "arm": np.array(["a", "b"])[arm[person]], "month": months[visit], "utility": utility[seen]}
    for name, time in {"died": death, "progression": progression, "last_alive": last_alive}.items():
        rows[name] = np.where(time <= last_alive, time, np.nan)[person, 0]
    return SimulatedTrial(pd.DataFrame(rows), np.bincount(arm, areas.sum(axis=1)) / each_arm)
