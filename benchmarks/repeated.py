"""The repeated-measures models beside lme4, mmrm and geepack, in CPU seconds, from a table to a covariance."""

import json
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.timing import RSCRIPT, SHARED, Row, run_r, shown
from tests.support.repeated import repeated_utilities, ten_top_tips, visit_model
from utilmap.trial.repeated.models import fit_repeated

# Each model's peer, and how many times faster it should be.
PEERS = {"random-intercept": ("lme4", 2), "mmrm": ("mmrm", 5), "gee": ("geepack", 2), "pooled": ("geepack", 2)}


def _peer_seconds(frame: pd.DataFrame) -> dict[str, float]:
    if not RSCRIPT:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        frame.dropna(subset="utility").to_csv(Path(folder, "trial.csv"), index=False)
        script = Path(__file__).with_suffix(".R")
        return json.loads(run_r(script, Path(folder, "trial.csv"), folder=script.parents[1]))


def _fit(model: str, frame: pd.DataFrame) -> None:
    arguments, gain = visit_model(frame)
    fit_repeated(model, *arguments).freedom(gain)


def run() -> Iterator[Row]:
    trials = {
        "537 people, 6 visits": ten_top_tips(pd.read_csv(SHARED / "data/ten_top_tips_synthetic_wide.csv")),
        "1,000 people, 12 visits, dropout": pd.read_csv(SHARED / "data/simulated_trial.csv"),
        "3,000 people, 8 visits, a fifth missed": repeated_utilities(3000, 8, seed=5),
    }
    for name, frame in trials.items():
        theirs = _peer_seconds(frame)
        for model, (peer, times) in PEERS.items():
            ours = min(timeit.repeat(partial(_fit, model, frame), timer=time.process_time, number=1, repeat=5))
            row = Row(f"{model}, {name}", shown(ours), target=f"{times}x faster")
            if theirs:
                row.beside = f"{peer}: {shown(theirs[model])} ({theirs[model] / ours:.1f}x)"
                row.met = theirs[model] >= times * ours
            yield row
