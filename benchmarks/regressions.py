"""The single-equation regressions beside R's, and whether clad's intervals cover as they should."""

import json
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import utilmap
from benchmarks.timing import RSCRIPT, SHARED, Row, reference_cases, run_r, shown

MODELS = ("ols", "median", "glm", "fractional", "mm")
SAMPLES = 300


def run() -> Iterator[Row]:
    cases = [case for case in reference_cases() if case["model"] in MODELS]
    yield from (beside_r(case, frame_of(case)) for case in cases)
    yield from few_repeats(["median", "fractional", "mm"], "eq5d")
    yield from ten_times([case for case in cases if case["name"].startswith("knee")])
    yield _clad_coverage()


def processor_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of a few runs. A fit uses one thread."""
    return min(timeit.repeat(work, timer=time.thread_time, number=1, repeat=repeats))


def frame_of(case: dict[str, Any]) -> pd.DataFrame:
    return pd.read_csv(SHARED / "reference" / case["data"])


def beside_r(case: dict[str, Any], frame: pd.DataFrame) -> Row:
    """Ours is the whole of `fit`, with its checks on the table and the mapping that it builds."""
    ours = processor_seconds(partial(utilmap.fit, frame, case["formula"], case["model"], value_set=case["value_set"]))
    job = f"Fit {case['name']}, {len(frame):,} rows"
    if not RSCRIPT:
        return Row(job, shown(ours))
    with tempfile.TemporaryDirectory() as folder:
        data, given = Path(folder, "data.csv"), Path(folder, "case.json")
        frame.to_csv(data, index=False)
        given.write_text(json.dumps(case | {"data": str(data)}), encoding="utf-8")
        theirs = float(run_r(Path(__file__).with_suffix(".R"), given).split()[-1])
    return Row(job, shown(ours), f"R: {shown(theirs)} ({theirs / ours:.1f} times)", "2 times R", theirs >= 2 * ours)


def few_repeats(models: list[str], left: str) -> Iterator[Row]:
    """Hips before surgery, with their items as numbers, so that hardly two rows are the same."""
    frame = pd.read_csv(SHARED / "data/hip.csv.gz").query("visit == 'pre'").drop(columns="id").head(13_000)
    formula = f"{left} ~ {' + '.join(frame.filter(like='ohs_'))} + age + female"
    for model in models:
        case = {"name": f"hip-items-{model}", "model": model, "formula": formula}
        yield beside_r(case | {"value_set": "eq5d-3l-uk", "floor": -0.594}, frame)


def ten_times(cases: list[dict[str, Any]]) -> Iterator[Row]:
    """The sample resampled to ten times its size. Ages are jittered, so that more rows are distinct."""
    frame = frame_of(cases[0]).sample(frac=10, replace=True, random_state=1, ignore_index=True)
    frame["age"] += np.random.default_rng(1).integers(0, 10, len(frame))
    yield from (beside_r(case, frame) for case in cases)


def _clad_coverage(n: int = 600) -> Row:
    """Heavy-tailed errors that widen in poor health, and about a quarter of the rows at the ceiling."""
    truth, random = np.array([0.25, 0.9, 0.1]), np.random.default_rng(1)
    estimates, errors = [], []
    for sample in range(SAMPLES):
        score, treated = random.uniform(0, 1, n), random.integers(0, 2, n)
        noise = (0.15 - 0.08 * score) * random.standard_t(5, n)
        utility = np.minimum(1, truth[0] + truth[1] * score + truth[2] * treated + noise)
        frame = pd.DataFrame({"utility": utility, "score": score, "treated": treated})
        fitted = utilmap.fit(frame, "utility ~ score + treated", "clad", value_set="u=-9:1", bootstrap=50, seed=sample)
        estimates.append(list(fitted.parameters.values()))
        errors.append(list(fitted.standard_errors.values()))
    covered = (np.abs(estimates - truth) <= 1.96 * np.array(errors)).mean(axis=0)
    bias = np.abs(np.mean(estimates, axis=0) - truth).max()
    return Row(
        f"clad: coverage of 95% intervals, {SAMPLES} simulated samples of {n}",
        f"{', '.join(f'{share:.1%}' for share in covered)}; largest bias {bias:.4f}",
        target="92% to 98% each",
        met=bool(((covered >= 0.92) & (covered <= 0.98)).all()),
    )
