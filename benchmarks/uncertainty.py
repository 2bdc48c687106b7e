"""PSA's cost, how the uncertainty commands scale, and whether the 95% interval covers."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import utilmap
from benchmarks.timing import EARLIER, SHARED, UTILMAP, Row, command, seconds, shown
from utilmap.algebra.arrays import Arrays
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.scope import Variables
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions

DRAWS = 5000
TRIALS = 1000
KNEE = SHARED / "data/knee.csv.gz"
MIXTURE = "eq5d ~ oks + age + female | oks"


def _patients(rows: int, seed: int) -> pd.DataFrame:
    """Simulated, with continuous scores, so that no two rows can be evaluated as one."""
    random = np.random.default_rng(seed)
    columns = {"oks": 48 * random.beta(3, 2, rows), "age": random.uniform(50, 85, rows)}
    return pd.DataFrame(columns | {"female": random.integers(2, size=rows), "arm": random.choice(["a", "b"], rows)})


def _fit(frame: pd.DataFrame, model: str, formula: str = "eq5d ~ oks + age + female") -> Mapping:
    return utilmap.fit(frame, formula, model=model, value_set="eq5d-3l-uk")


def _psa_cost(name: str, mapping: Mapping) -> Row:
    patients = _patients(10_000, 0)
    variables, xp = read_frame(mapping.forms, patients, ReadOptions()).variables, Arrays(mapping.parameters)
    plain = seconds(lambda: [mapping.utility(xp, Variables(variables)).mean() for _ in range(DRAWS // 10)]) * 10
    ours = seconds(lambda: utilmap.psa(mapping, patients, by="arm", draws=DRAWS, parameters_only=True), 2)
    beside = f"5,000 plain evaluations: {shown(plain)} ({ours / plain:.2f}x)"
    return Row(f"psa, 5,000 draws x 10,000 patients, {name}", shown(ours), beside, "1.5x at most", ours <= 1.5 * plain)


def _large_summary() -> Row:
    """The whole command. An earlier release fits the mapping, since both can then read it."""
    with tempfile.TemporaryDirectory() as folder:
        saved, data = Path(folder, "mapping.json"), Path(folder, "patients.csv")
        model = ["--model", "aldvmm", "--formula", MIXTURE, "--value-set", "eq5d-3l-uk", "--range", "oks=0:48"]
        command([EARLIER or UTILMAP, "fit", KNEE, *model, "-o", saved])
        _patients(100_000, 1).to_csv(data, index=False)
        summarise = ["summarise", saved, data, "--by", "arm"]
        ours, _ = command([UTILMAP, *summarise], repeats=3)
        row = Row("`summarise`, 100,000 distinct rows, aldvmm", shown(ours))
        if EARLIER:
            earlier, _ = command([EARLIER, *summarise])
            row.beside = f"the earlier release: {shown(earlier)} ({earlier / ours:.1f}x)"
            row.target, row.met = "4x", 4 * ours <= earlier
    return row


def _commands(mapping: Mapping) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        saved, out = Path(folder, "mapping.json"), Path(folder, "out.csv")
        mapping.save(saved)
        for rows in (10_000, 100_000):
            _patients(rows, 1).to_csv(Path(folder, f"{rows}.csv"), index=False)
        took, memory = command([UTILMAP, "psa", saved, Path(folder, "10000.csv"), "--draws", DRAWS, "-o", out])
        yield Row("`psa`, 5,000 draws x 10,000 patients", f"{shown(took)}, {memory:.0f} MB", "", "1 GB", memory < 1024)
        for name, *options in (("summarise", "--by", "arm"), ("simulate", "--replicates", 10)):
            (small, small_memory), (large, memory) = (
                command([UTILMAP, name, saved, Path(folder, f"{rows}.csv"), *options, "-o", out])
                for rows in (10_000, 100_000)
            )
            yield Row(
                f"`{name}`, 100,000 rows",
                f"{shown(large)}, {memory:.0f} MB",
                f"10,000 rows: {shown(small)}, {small_memory:.0f} MB",
                "12x at most",
                large <= 12 * small and memory <= 12 * small_memory,
            )


def _coverage(truth: Mapping, model: str, formula: str) -> Row:
    """Each trial has its own estimation sample of 1,000, and 150 people seen three times."""
    population_mean = truth.replace(cap=False).predict(_patients(1_000_000, 2))["mapped_utility"].mean()
    covered = {False: 0, True: 0}
    for trial in range(TRIALS):
        sample = _patients(1000, 10 + 2 * trial)
        sample["eq5d"] = utilmap.simulate(truth, sample, seed=trial)["simulated_utility"]
        refitted = _fit(sample, model, formula)
        visits = _patients(450, 11 + 2 * trial).assign(id=np.arange(450) // 3)
        # Two of a person's three visits share their answers.
        visits.iloc[1::3] = visits.iloc[::3].to_numpy()
        summarise = partial(utilmap.summarise, refitted, visits, draws=200, seed=trial)
        for sampling_only in covered:
            row = summarise(sampling_only=sampling_only).iloc[0]
            covered[sampling_only] += row["lower"] <= population_mean <= row["upper"]
    share = covered[False] / TRIALS
    job = f"95% interval's coverage, {model} refitted in {TRIALS:,} simulated trials"
    return Row(job, f"{share:.1%}", f"sampling alone: {covered[True] / TRIALS:.1%}", "93-97%", 0.93 <= share <= 0.97)


def run() -> Iterator[Row]:
    knee = pd.read_csv(KNEE).astype({"oks": float})
    mixture = _fit(knee, "aldvmm", MIXTURE)
    yield _psa_cost("ols", _fit(knee, "ols"))
    yield _psa_cost("aldvmm", mixture)
    yield _psa_cost("ordered-logit", _fit(knee, "ordered-logit", "mo + sc + ua + pd + ad ~ oks + age + female"))
    yield _large_summary()
    yield from _commands(mixture)
    yield _coverage(mixture, "aldvmm", MIXTURE)
