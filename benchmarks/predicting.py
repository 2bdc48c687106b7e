"""Whole commands on simulated files, beside what pandas takes to start, or to read and write the same file."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import utilmap
from benchmarks.timing import UTILMAP, Row, command, seconds, shown

MIXTURE = "promis-gh10-aghdaee2022"
LARGE = (MIXTURE, "qlq-c30-hagiwara2020", "eq5d-5l-to-3l-dsu")
SMALL = (*LARGE, "whodas12-ma2024", "eq5d-5l-uk")
ROUND_TRIP = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"
MILLION = 1_000_000


def people(mapping: str, rows: int) -> pd.DataFrame:
    """Each answer is uniform and independent, so that few rows repeat."""
    random = np.random.default_rng(1)
    columns = {"id": np.arange(rows)}
    for entry in utilmap.load(mapping).form().inputs:
        if entry.kind == "sex":
            columns[entry.name] = random.choice(["female", "male"], rows)
        else:
            columns[entry.name] = random.integers(entry.low, min(entry.high, 85) + 1, rows)
    return pd.DataFrame(columns)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        data, output = Path(folder, "data.csv"), Path(folder, "output.csv")
        yield from _small_jobs(data, output)
        yield from _large_files(data, output)
        yield from _other_formats(Path(folder))


def _small_jobs(data: Path, output: Path) -> Iterator[Row]:
    start, _ = command([sys.executable, "-c", "import pandas"], repeats=5)
    beside = f"import pandas: {shown(start)}"
    for mapping in SMALL:
        people(mapping, 10).to_csv(data, index=False)
        ours, _ = command([UTILMAP, "predict", mapping, data, "-o", output], repeats=5)
        yield Row(f"predict, 10 rows, {mapping}", shown(ours), beside, "at most 2x", ours <= 2 * start)
    for arguments in (["list"], ["show", MIXTURE], ["new", "mapping"]):
        yield Row(" ".join(arguments), shown(command([UTILMAP, *arguments], repeats=2)[0]), beside)


def _large_files(data: Path, output: Path) -> Iterator[Row]:
    for mapping in LARGE:
        table = people(mapping, MILLION)
        table.to_csv(data, index=False)
        pandas, _ = command([sys.executable, "-c", ROUND_TRIP, data, output])
        beside = f"pandas reads and writes it: {shown(pandas)}"
        ours, memory = command([UTILMAP, "predict", mapping, data, "-o", output])
        job, met = f"predict, 1,000,000 rows, {mapping}", ours <= 2 * pandas and memory < 2048
        yield Row(job, f"{shown(ours)}, {memory:.0f} MB", beside, "at most 2x, under 2 GB", met)
        if mapping == MIXTURE:
            yield Row("score, the same rows", shown(command([UTILMAP, "score", "promis-gh10", data])[0]), beside)
            in_memory = seconds(partial(utilmap.load(mapping).predict, table), 1)
            yield Row("Mapping.predict, the same rows in memory", shown(in_memory))
            table[: MILLION // 10].to_csv(data, index=False)
            tenth, tenth_memory = command([UTILMAP, "predict", mapping, data, "-o", output])
            met = ours <= 12 * tenth and memory <= 12 * tenth_memory
            yield Row("predict, 100,000 of them", f"{shown(tenth)}, {tenth_memory:.0f} MB", "", "10x rows: 12x", met)


def _other_formats(folder: Path) -> Iterator[Row]:
    table, path = people(MIXTURE, 10_000), folder / "data.xlsx"
    ours, pandas = seconds(lambda: utilmap.write_table(table, path), 1), seconds(lambda: table.to_excel(path), 1)
    yield Row("write 10,000 rows as .xlsx", shown(ours), f"pandas: {shown(pandas)}")
    ours = seconds(lambda: utilmap.read_table(path), 1)
    pandas = seconds(lambda: pd.read_excel(path, engine="calamine"), 1)
    yield Row("read them", shown(ours), f"pandas: {shown(pandas)}")
