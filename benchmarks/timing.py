"""What every benchmark shares: a result row, a clock, peak memory, and R run beside us."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHARED = Path(os.environ.get("UTILMAP_SHARED", Path(__file__).parents[2] / "shared"))
RSCRIPT = os.environ.get("UTILMAP_RSCRIPT") or shutil.which("Rscript")
UTILMAP = str(Path(sys.executable).with_name("utilmap"))
# Another release's command, to time beside this one's.
EARLIER = os.environ.get("UTILMAP_EARLIER")


@dataclass
class Row:
    """One line of the table. `met` is None where there is no target, or the peer could not be run."""

    job: str
    ours: str
    beside: str = ""
    target: str = ""
    met: bool | None = None


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def shown(duration: float) -> str:
    return f"{duration * 1000:.3g} ms" if duration < 1 else f"{duration:.3g} s"


# A child inherits its parent's peak memory, so a small go-between starts the command and measures it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def command(arguments: Sequence[object], repeats: int = 1) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole process (Linux)."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run([sys.executable, "-c", _MEASURE, *map(str, arguments)], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        duration, megabytes = map(float, done.stdout.split())
        runs.append((duration, megabytes))
    return min(runs)


def reference_cases() -> list[dict[str, Any]]:
    return json.loads((SHARED / "reference/fits.json").read_text(encoding="utf-8"))


def run_r(*arguments: object, folder: Path | None = None) -> str:
    """What a script prints. R has one thread, as a fit of ours has: idle ones would add to its processor time."""
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    words = [str(it) for it in (RSCRIPT, *arguments)]
    return subprocess.run(words, check=True, capture_output=True, text=True, cwd=folder, env=one_thread).stdout


_peer_fits: dict[str, dict[str, Any]] = {}


def r_fit(name: str) -> dict[str, Any] | None:
    """A reference case fitted by R now, once a run: `peer` and `peer_seconds`. None without R."""
    if RSCRIPT and name not in _peer_fits:
        with tempfile.TemporaryDirectory() as folder:
            out, reference = Path(folder, "out.json"), SHARED / "reference"
            run_r(reference / "peers.R", reference / "fits.json", out, name)
            _peer_fits[name] = json.loads(out.read_text(encoding="utf-8"))[0]
    return _peer_fits.get(name)
