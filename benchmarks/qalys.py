"""Bias and coverage of QALYs in simulated trials with deaths, and with dropout that depends on the last utility."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import utilmap
from benchmarks.timing import Row
from tests.support.trials import QALYS, SimulatedTrial, progressing_trial, simulated_trial

TRIALS = 1000
_PART_CUT, _CUT = partial(simulated_trial, censoring=True), partial(progressing_trial, cut=(8, 30))
_STOPPING = partial(progressing_trial, stop_share=0.9)
# People an arm, how the trial is simulated, and further options of its analysis.
CASES: dict[str, tuple[int, Callable[[int, int], SimulatedTrial], dict[str, Any]]] = {
    "20 an arm": (20, simulated_trial, {}),
    "50 an arm": (50, simulated_trial, {}),
    "300 an arm": (300, simulated_trial, {}),
    "25 an arm, no deaths": (25, partial(simulated_trial, deaths=False), {}),
    "50 an arm, adjusted for baseline": (50, simulated_trial, {"adjust_baseline": True}),
    "100 an arm, censored, visits up to 21 days off": (
        100,
        partial(_PART_CUT, days_off=21),
        {"last_alive": "last_alive", "horizon": 24},
    ),
    "50 an arm, cancer": (50, progressing_trial, {}),
    "100 an arm, most stop answering after progression": (100, _STOPPING, {"progression": "progression"}),
    # With no column of when follow-up ended. A refusal is then a right answer.
    "30 an arm, unmarked cut of 4 in 10": (30, _PART_CUT, {}),
    "100 an arm, unmarked cut of 4 in 10": (100, _PART_CUT, {}),
    "30 an arm, unmarked cut of 7 in 10": (30, _CUT, {}),
    "100 an arm, unmarked cut of 7 in 10": (100, _CUT, {}),
}


def measured(name: str, trials: int = TRIALS) -> Row:
    each_arm, simulated, options = CASES[name]
    truth = simulated(200_000, 0).full_qalys
    errors, covered = [], []
    for seed in range(1, trials + 1):
        trial = simulated(each_arm, seed)
        try:
            table = utilmap.summarise("eq5d-3l-uk", trial.rows, death="died", **QALYS, **options)
        except utilmap.DataError:
            continue
        # Where too few have reached two years, the QALYs are of a shorter time.
        if table["horizon"][0] < 23:
            continue
        # Against the same people's complete data, which takes most of the chance out of the bias.
        errors.append(table["mean"] - trial.full_qalys)
        difference = table["difference_lower"][1] <= truth[1] - truth[0] <= table["difference_upper"][1]
        covered.append([*(table["lower"] <= truth) & (truth <= table["upper"]), difference])
    job, target = (
        f"QALYs over 2 years, {name}, {trials:,} trials ({trials - len(errors)} refused or shorter)",
        "under 0.01; 93-97%",
    )
    if not errors:
        return Row(job, "no result", target=target)
    bias, coverage = np.mean(errors, axis=0), np.mean(covered, axis=0)
    return Row(
        job,
        f"bias {bias[0]:+.4f} and {bias[1]:+.4f}; coverage {coverage[0]:.1%} and {coverage[1]:.1%}",
        f"coverage of the difference {coverage[2]:.1%}",
        target,
        bool((abs(bias) < 0.01).all() and (coverage >= 0.93).all() and (coverage <= 0.97).all()),
    )


def run() -> Iterator[Row]:
    return map(measured, CASES)


if __name__ == "__main__":
    for case in CASES:
        print(measured(case, *map(int, sys.argv[1:])), flush=True)
