"""ALDVMM, beta mixtures and tobit: speed beside R and an earlier release, maxima, memory, and coverage.

python -m benchmarks.mixtures [PART ...] prints some parts alone: see PARTS.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import utilmap
from benchmarks.mixture_cases import BETAS_ON_ITEMS, SMALL, STANDING, TUNED, UNTUNED, Case, by_r
from benchmarks.timing import EARLIER, RSCRIPT, SHARED, UTILMAP, Row, command, r_fit, reference_cases, seconds, shown
from tests.support import simulated_mixtures as simulated

SEEDS = range(1, 21)
LONG_SEARCH = 300
KNEE = SHARED / "data/knee.csv.gz"
# One program times both releases, after a small fit has loaded their libraries.
_TIME_BETAS = """
import sys, time, pandas, utilmap
_, data, formula, components = sys.argv
rows, options = pandas.read_csv(data), {"model": "beta-mixture", "value_set": "eq5d-3l-uk"}
utilmap.fit(rows.head(500), "eq5d ~ age", components=1, **options)
start = time.process_time()
fitted = utilmap.fit(rows, formula, components=int(components), **options)
print(time.process_time() - start, fitted.log_likelihood)
"""


def run() -> Iterator[Row]:
    for part in PARTS.values():
        yield from part()


def _fitter(case: Case) -> partial:
    return partial(
        utilmap.fit, case.frame(), case.formula, "aldvmm", value_set=case.value_set, components=case.components
    )


def _beside_r(label: str, cases: list[Case]) -> Iterator[Row]:
    """Processor time: the median of five whole fits of ours, and one of R's from its one start."""
    ratios = []
    for case in cases:
        fit, times = _fitter(case), []
        height = fit().log_likelihood
        for _ in range(5):
            start = time.process_time()
            fit()
            times.append(time.process_time() - start)
        took = float(np.median(times))
        row = Row(case.name, f"{shown(took)}; log-likelihood {height:.2f}")
        if RSCRIPT:
            theirs, their_height = by_r(case)
            ratios.append(theirs / took)
            row.beside = f"R aldvmm: {shown(theirs)} ({ratios[-1]:.0f} times); {their_height:.2f}"
            row.target, row.met = "no lower than R", not their_height > height + 0.01
        yield row
    if ratios:
        mean = np.exp(np.mean(np.log(ratios)))
        yield Row(f"ALDVMM, {label}: geometric mean", f"{mean:.0f} times R", "", "200 times", bool(mean >= 200))


def _seeds() -> Iterator[Row]:
    spread = max(np.ptp([fit(seed=seed).log_likelihood for seed in SEEDS]) for fit in map(_fitter, UNTUNED))
    job = f"The {len(UNTUNED)} untuned cases on {len(SEEDS)} seeds"
    yield Row(job, f"log-likelihoods differ by at most {spread:.2g}", "", "the same", bool(spread < 0.01))


def _shortfalls() -> Iterator[Row]:
    for model in ("aldvmm", "beta-mixture"):
        short, agreed, moved = np.array([_shortfall(case, model) for case in SMALL]).T
        missed = short > 0.5
        yield Row(
            f"{model}: three components on {len(SMALL)} samples of 500 rows, beside {LONG_SEARCH} starts",
            f"{missed.sum()} fall short by over 0.5, at worst by {short.max():.1f}; {agreed[missed].sum():.0f} of them "
            f"among the {agreed.sum():.0f} where starts agreed; shuffled rows differ by at most {moved.max():.2g}",
        )


def _shortfall(case: Case, model: str) -> tuple[float, bool, float]:
    """How far the usual search falls short, whether several starts agreed, and the effect of the rows' order."""
    fit = partial(
        utilmap.fit, formula=case.formula, model=model, value_set=case.value_set, components=3, check_draws=False
    )
    rows = case.frame()
    usual, long, shuffled = fit(rows), fit(rows, starts=LONG_SEARCH), fit(rows.sample(frac=1, random_state=0))
    agreed = ", 1 agreeing" not in usual.estimation.statistics["Starts"]
    return long.log_likelihood - usual.log_likelihood, agreed, abs(shuffled.log_likelihood - usual.log_likelihood)


def _betas() -> Iterator[Row]:
    for case in BETAS_ON_ITEMS:
        took, height = _timed_betas(sys.executable, case)
        row = Row(f"Betas: {case.name}", f"{shown(took)}; log-likelihood {height:.1f}")
        if EARLIER:
            before, old_height = _timed_betas(str(Path(EARLIER).with_name("python")), case)
            row.beside = f"Earlier release: {shown(before)} ({before / took:.1f} times); {old_height:.1f}"
            row.target, row.met = "twice as fast, and no lower", before >= 2 * took and height > old_height - 0.1
        yield row


def _timed_betas(python: str, case: Case) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        # Without the ids, neither release clusters.
        case.frame().drop(columns="id").to_csv(data := Path(folder, "rows.csv"), index=False)
        arguments = [python, "-I", "-c", _TIME_BETAS, str(data), case.formula, str(case.components)]
        took, height = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout.split()
    return float(took), float(height)


def _others() -> Iterator[Row]:
    yield from (_single(case) for case in reference_cases() if case["model"] in ("tobit", "inflated-beta"))
    yield _memory()
    yield from _large()
    yield _coverage("aldvmm", simulated.simulated_aldvmm, simulated.ALDVMM)
    yield _coverage("beta-mixture", simulated.simulated_beta_mixture, simulated.BETA_MIXTURE)


def _single(case: dict[str, Any]) -> Row:
    frame = pd.read_csv(SHARED / "reference" / case["data"])
    took = seconds(
        partial(utilmap.fit, frame, case["formula"], case["model"], value_set=case["value_set"], merge=False)
    )
    if not (peer := r_fit(case["name"])):
        return Row(case["name"], shown(took))
    theirs = peer["peer_seconds"]
    limit = theirs / 5 if theirs > 0.5 else theirs / 2 if theirs > 0.1 else 0.1
    beside = f"R: {shown(theirs)} ({theirs / took:.1f} times)"
    return Row(case["name"], shown(took), beside, f"under {shown(limit)}", took <= limit)


def _memory() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        model = ["--model", "aldvmm", "--components", 3, "--formula", "eq5d ~ oks + age + female | oks"]
        took, megabytes = command(
            [UTILMAP, "fit", KNEE, *model, "--value-set", "eq5d-3l-uk", "-o", Path(folder, "knee.json")]
        )
    return Row(
        "knee-aldvmm-3, whole command", f"{shown(took)}, {megabytes:.0f} MB", "", "under 500 MB", megabytes < 500
    )


def _large() -> Iterator[Row]:
    knee = pd.read_csv(KNEE)
    total = "eq5d ~ oks + age + female | oks"
    for job, frame, formula, model, components in [
        ("four betas with a gap", knee, total, "beta-mixture", 4),
        (
            "three-component ALDVMM, rows resampled",
            knee.sample(400_000, replace=True, random_state=1),
            total,
            "aldvmm",
            3,
        ),
        (
            "two-component ALDVMM, simulated, no two alike",
            simulated.simulated_aldvmm(400_000, 1),
            simulated.FORMULA,
            "aldvmm",
            2,
        ),
    ]:
        fit = partial(utilmap.fit, frame, formula, model=model, components=components, value_set="eq5d-3l-uk")
        took = seconds(fit, repeats=1)
        yield Row(f"{len(frame):,} rows: {job}", shown(took), "", "a regular maximum in under 30 s", took < 30)


def _coverage(model: str, simulate: Any, truth: dict[str, float], samples: int = 300) -> Row:
    errors = []
    for seed in range(samples):
        fitted = utilmap.fit(simulate(2000, seed), simulated.FORMULA, model=model, value_set="eq5d-3l-uk")
        errors.append([(fitted.parameters[name] - truth[name]) / fitted.standard_errors[name] for name in truth])
    covered = (np.abs(errors) < 1.96).mean(axis=0)
    return Row(
        f"{model}: 95% intervals in {samples} simulated samples of 2,000",
        f"cover {covered.mean():.1%} ({covered.min():.1%} to {covered.max():.1%} by parameter); "
        f"bias at most {np.abs(np.mean(errors, axis=0)).max():.2f} standard errors",
        target="93% to 97%",
        met=bool(0.93 <= covered.mean() <= 0.97),
    )


PARTS: dict[str, Callable[[], Iterator[Row]]] = {
    "untuned": partial(_beside_r, "cases not tuned to", UNTUNED),
    "seeds": _seeds,
    "betas": _betas,
    "shortfalls": _shortfalls,
    "standing": partial(_beside_r, "the reference cases", STANDING),
    "tuned": partial(_beside_r, "cases tuned to", TUNED),
    "others": _others,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        for line in PARTS[name]():
            print(
                *filter(None, [line.job, line.ours, line.beside, line.met is False and "MISSED"]), sep=" | ", flush=True
            )
