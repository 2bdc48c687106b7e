"""Whole studies, documents included: the knee study beside one of R's fits, Aghdaee's list, and the demo."""

import os
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from benchmarks.timing import SHARED, UTILMAP, Row, command, r_fit, shown
from utilmap.study.setup.protocols import study_text

JOBS = 2
DIMENSIONS = ["mo", "sc", "ua", "pd", "ad"]
KNEE = {
    "data": str(SHARED / "data/knee.csv.gz"),
    "value_set": "eq5d-3l-uk",
    "utility": "eq5d",
    "dimensions": DIMENSIONS,
    "cluster": "id",
    "severity": "oks",
    "predictors": {"total": "oks + age + female | oks"},
}


def aghdaee_study(folder: Path) -> dict[str, Any]:
    """The shipped protocol, with PROMIS-29's scales and items in place of PROMIS Global's."""
    frame = pd.read_csv(SHARED / "data/promis29.csv")
    frame["age_group"] = pd.cut(frame["age"], [0, 24, 34, 44, 54, 64, 74, 120], labels=False)
    frame.to_csv(folder / "promis29.csv", index=False)
    scales = ["pf", "anx", "dep", "fat", "soc", "pi", "slp"]
    items = [*(f"{scale}{number}" for scale in scales for number in range(1, 5)), "pain"]
    numbers, levels = " + ".join(items), " + ".join(f"C({item})" for item in items)
    protocol = tomllib.loads(study_text("aghdaee2022"))
    return {key: protocol[key] for key in ("dimensions", "criterion", "models", "validation")} | {
        "data": "promis29.csv",
        "value_set": "eq5d-5l-uk",
        "severity": "pf",
        "predictors": {
            "set1": f"{' + '.join(scales)} + pain + female + age + I(age**2) | 1",
            "set2": f"{numbers} + female + age + I(age**2) | 1",
            "set3": f"{levels} + female + age + I(age**2) | 1",
            "set4": f"{levels} + female + C(age_group) | 1",
            "levels": f"{levels} + female + age",
            "items": f"{numbers} + female + age",
        },
    }


def _study(folder: Path, fields: dict[str, Any]) -> tuple[float, float, pd.DataFrame]:
    """Seconds, the largest process's peak megabytes, and the comparison."""
    (folder / "study.toml").write_text(tomli_w.dumps(fields), encoding="utf-8")
    duration, megabytes = command([UTILMAP, "study", folder / "study.toml", "-o", folder / "out", "--jobs", JOBS])
    return duration, megabytes, pd.read_csv(folder / "out/comparison.csv")


def _knee(folder: Path) -> Iterator[Row]:
    duration, megabytes, comparison = _study(folder, KNEE)
    peer = r_fit("knee-aldvmm-3")
    yield Row(
        f"Knee study: 40,000 rows, {len(comparison)} candidates, 10 folds",
        shown(duration),
        f"R's aldvmm, one fit: {shown(peer['peer_seconds'])}" if peer else "",
        "half of R's one fit",
        duration <= peer["peer_seconds"] / 2 if peer else None,
    )
    bound = megabytes * (JOBS + 1)
    yield Row(
        "Knee study: memory",
        f"{megabytes:.0f} MB in the largest of {JOBS + 1} processes",
        "",
        "1 GB in all",
        bound < 1024,
    )
    best = comparison[comparison["recommended"]].iloc[0]
    plain = comparison[comparison["candidate"] == "ols, total"].iloc[0]
    for name, limit in (("worst_band_bias", 0.01), ("rmse", 0.190)):
        job, beside = f"Knee study: {name} of {best['candidate']}", f"OLS: {plain[name]:.4f}"
        yield Row(job, f"{best[name]:.4f}", beside, f"at most {limit}", bool(best[name] <= limit))


def _ten_times_the_knee(folder: Path) -> Row:
    frame = pd.read_csv(str(KNEE["data"]), usecols=["id", "oks", "age", "female", "eq5d", *DIMENSIONS])
    copies = [frame.assign(id=frame["id"] * 10 + copy) for copy in range(10)]
    pd.concat(copies).to_csv(folder / "large.csv", index=False)
    duration, megabytes, _ = _study(folder, KNEE | {"data": "large.csv"})
    return Row(
        "Knee study on ten copies: 400,000 rows", f"{shown(duration)}, {megabytes:.0f} MB in the largest process"
    )


def _aghdaee(folder: Path) -> Row:
    before = os.times()
    duration, _, comparison = _study(folder, aghdaee_study(folder))
    after, fitted = os.times(), (comparison["status"] == "ok").sum()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return Row(
        "Aghdaee's models and predictor sets on promis29.csv, 10 folds",
        f"{shown(duration)} ({shown(processor)} of processor time); {fitted} of {len(comparison)} candidates fitted",
        target="under 200 s",
        met=duration < 200,
    )


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        duration, _ = command([UTILMAP, "demo", folder / "demo"])
        yield Row("utilmap demo", shown(duration), "", "under 30 s", duration < 30)
        yield from _knee(folder)
        yield _ten_times_the_knee(folder)
        yield _aghdaee(folder)
