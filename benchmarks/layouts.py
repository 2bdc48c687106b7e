"""Reading a row-an-item file, and a workbook to a workbook, beside pandas. The times are CPU times."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.predicting import MIXTURE, people
from benchmarks.timing import Row, shown
from utilmap.cli.main import build_app
from utilmap.tables.arranging import arranged


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield _long(Path(folder, "adqs.csv"))
        yield _workbooks(Path(folder, "data.xlsx"), Path(folder, "output.xlsx"))


def _cpu(job: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def _long(path: Path) -> Row:
    keys = ["USUBJID", "AVISITN", "QSTESTCD"]
    levels = [
        [f"STUDY-01-{number:04}" for number in range(667)],
        range(5),
        [f"EOR01{item:02}" for item in range(1, 31)],
    ]
    table = pd.MultiIndex.from_product(levels, names=keys).to_frame(index=False)
    table = table.assign(
        STUDYID="STUDY",
        QSCAT="EORTC QLQ-C30 V3.0",
        PARAMCD=table["QSTESTCD"].str.replace("EOR01", "QS028"),
        AVISIT="CYCLE " + table["AVISITN"].astype(str),
        ADY=1 + 21 * table["AVISITN"],
        AVAL=np.random.default_rng(1).integers(1, 5, len(table)),
        ANL01FL="Y",
    )
    table.to_csv(path, index=False)
    ours = _cpu(lambda: arranged(path, uses=lambda name: name.startswith("EOR")), 5)
    pandas = _cpu(lambda: pd.read_csv(path).pivot(index=keys[:2], columns="QSTESTCD", values="AVAL"), 5)
    beside = f"pandas reads and pivots it: {shown(pandas)}"
    return Row("read 100,000 rows of ADQS", shown(ours), beside, "at most 2x", ours <= 2 * pandas)


def _workbooks(data: Path, output: Path) -> Row:
    people(MIXTURE, 40_000).to_excel(data, index=False)
    ours = _cpu(
        lambda: build_app(["predict"])(["predict", MIXTURE, str(data), "-o", str(output)], standalone_mode=False)
    )
    # With the fastest reader and writer that it offers, which are also ours.
    pandas = _cpu(lambda: pd.read_excel(data, engine="calamine").to_excel(output, index=False, engine="xlsxwriter"))
    beside = f"pandas reads and writes it: {shown(pandas)}"
    return Row("predict, .xlsx to .xlsx, 40,000 rows", shown(ours), beside, "2.5x as fast", 2.5 * ours <= pandas)
