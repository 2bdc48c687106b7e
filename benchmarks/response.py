"""Response mapping beside R's, and whether the generalised logit recovers known parameters."""

from collections.abc import Iterator

import numpy as np

import utilmap
from benchmarks.regressions import beside_r, few_repeats, frame_of, ten_times
from benchmarks.timing import Row, reference_cases
from tests.support.dimensions import FORMULA, TRUTH, simulated_dimensions

SAMPLES = 500


def run() -> Iterator[Row]:
    cases = [case for case in reference_cases() if "by_dimension" in case["peer"]]
    yield from (beside_r(case, frame_of(case)) for case in cases)
    yield from few_repeats(["ordered-logit"], "mo + sc + ua + pd + ad")
    yield from ten_times([case for case in cases if case["name"].startswith("promis")])
    yield from _recovery()


def _recovery(rows: int = 1500) -> Iterator[Row]:
    truth, estimates, covariances = np.array(list(TRUTH.values())), [], []
    for seed in range(SAMPLES):
        fitted = utilmap.fit(simulated_dimensions(rows, seed), FORMULA, "generalized-logit", value_set="eq5d-3l-uk")
        assert fitted.covariance
        at = [fitted.covariance.names.index(name) for name in TRUTH]
        estimates.append([fitted.parameters[name] for name in TRUTH])
        covariances.append(np.array(fitted.covariance.matrix)[np.ix_(at, at)])
    errors, spread = np.array(estimates) - truth, np.array(covariances)
    covered = (np.abs(errors) <= 1.96 * np.sqrt(spread.diagonal(axis1=1, axis2=2))).mean(axis=0)
    bias = np.abs(errors.mean(axis=0) / errors.std(axis=0)).max()
    yield Row(
        f"generalized-logit: coverage of 95% intervals, {len(truth)} parameters, {SAMPLES} simulated samples",
        f"{covered.mean():.1%} (from {covered.min():.1%} to {covered.max():.1%}); largest bias {bias:.2f} SE",
        target="92% to 98% each",
        met=bool(covered.min() >= 0.92 and covered.max() <= 0.98),
    )
    summed = np.array([name.endswith("slopes1/score") for name in TRUTH], float)
    joint = (np.abs(errors @ summed) <= 1.96 * np.sqrt(spread @ summed @ summed)).mean()
    apart = (np.abs(errors @ summed) <= 1.96 * np.sqrt(spread.diagonal(axis1=1, axis2=2) @ summed)).mean()
    yield Row(
        "generalized-logit: the same, for a sum of slopes over the five dimensions",
        f"{joint:.1%}",
        f"dimensions taken apart: {apart:.1%}",
        "92% to 98%",
        bool(0.92 <= joint <= 0.98),
    )
