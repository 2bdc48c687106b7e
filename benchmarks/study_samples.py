"""The default study on samples of 200, 500 and 2,000 people, judged on all the people left out.

    uv run python -m benchmarks.run study_samples

Its 111 studies take about six minutes of one core for each release. In "hip 2012" and "vas" no candidate beats a
straight line by 1%, so the other populations cannot reach the target: they show what choosing costs.

Set UTILMAP_EARLIER to another release's `utilmap` command, such as 0.1.0's, to run it on the same samples. Set
UTILMAP_SAMPLES to a folder to keep the samples and their mappings: a later run makes only those that are not there.
"""

import os
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w

import utilmap
from benchmarks.study_populations import DIMENSIONS, population
from benchmarks.timing import EARLIER, Row

MAIN = ("knee", "hip", "promis")
OTHERS = ("knee before surgery", "hip 2012", "vas", "simulated haq", "simulated qlq")
# The usual candidates and the rule were chosen on other seeds.
FIRST_SEED = 50_001
# Run by each release's own Python. It leaves out the documents, which would take as long again.
_RECOMMEND = """
import sys
from pathlib import Path
from utilmap.report.study_outputs import conduct, read_plan
for path in map(Path, sys.argv[1:]):
    conduct(read_plan(path.with_name("study.toml")), 1).recommendation.mapping.save(path)
"""


@dataclass(frozen=True)
class Draw:
    """One study of one sample."""

    source: str
    people: int
    seed: int
    dimensions: bool = True

    @property
    def name(self) -> str:
        return f"{self.source} {self.people} {self.seed}{'' if self.dimensions else ' no dimensions'}"

    def split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The sample, and everyone else."""
        rows, random = population(self.source).rows, np.random.default_rng(zlib.crc32(self.name.encode()))
        chosen = rows["id"].isin(random.choice(rows["id"].unique(), self.people, replace=False))
        return rows[chosen], rows[~chosen]


def _draws(sources: Sequence[str], people: int, each: int, dimensions: bool = True) -> list[Draw]:
    return [Draw(source, people, FIRST_SEED + number, dimensions) for number in range(each) for source in sources]


GROUPS = {
    "Knee, hip and PROMIS, 500 people": _draws(MAIN, 500, 10),
    "Knee, hip and PROMIS, 200 people": _draws(MAIN, 200, 10),
    "Five other populations, 500 people": _draws(OTHERS, 500, 3),
    "Five other populations, 200 people": _draws(OTHERS, 200, 3),
    "Knee, hip and PROMIS with no dimensions, 500 people": _draws(MAIN, 500, 3, dimensions=False),
    "Knee, hip and PROMIS with no dimensions, 200 people": _draws(MAIN, 200, 3, dimensions=False),
    "Knee, hip and PROMIS, 2,000 people": _draws(MAIN, 2000, 1),
}


def _write_study(draw: Draw, folder: Path) -> None:
    source, (sample, _) = population(draw.source), draw.split()
    severity, with_dimensions = source.totals[0], draw.dimensions and source.has_dimensions
    study = {"data": "data.csv", "value_set": source.value_set, "utility": "eq5d", "severity": severity}
    study |= {"dimensions": DIMENSIONS} if with_dimensions else {}
    study |= {"predictors": {"total": f"{' + '.join(source.predictors)} | {severity}"}, "overlap": {"bootstrap": 100}}
    folder.mkdir(parents=True, exist_ok=True)
    sample.drop(columns=[] if with_dimensions else DIMENSIONS, errors="ignore").to_csv(folder / "data.csv", index=False)
    (folder / "study.toml").write_text(tomli_w.dumps(study), encoding="utf-8")


def recommended(draws: Sequence[Draw], folder: Path, release: str) -> list[Path]:
    """The file of each draw's mapping, by the "current" release or the "earlier"."""
    python = Path(str(EARLIER)).with_name("python") if release == "earlier" else sys.executable
    paths = {draw: folder / draw.name / f"{release}.json" for draw in draws}
    if lacking := {draw: path for draw, path in paths.items() if not path.exists()}:
        for draw, path in lacking.items():
            _write_study(draw, path.parent)
        subprocess.run([python, "-c", _RECOMMEND, *lacking.values()], check=True)
    return list(paths.values())


def measure(draw: Draw, path: Path) -> dict[str, float]:
    """RMSE is over that of OLS on the totals. Bias is the mean error in severity's worst tenth."""
    source, (sample, rest), mapping = population(draw.source), draw.split(), utilmap.load(path)

    def design(rows: pd.DataFrame) -> np.ndarray:
        return np.column_stack([np.ones(len(rows)), rows[source.predictors]])

    slopes = np.linalg.lstsq(design(sample), sample["eq5d"])[0]
    plain = (design(rest) @ slopes).clip(mapping.value_set.floor, mapping.value_set.ceiling)
    error = (mapping.predict(rest)["mapped_utility"] - rest["eq5d"]).dropna()
    return {
        "rmse": float(np.linalg.norm(error) / np.linalg.norm((plain - rest["eq5d"])[error.index])),
        "bias": error[source.in_worst_tenth].mean(),
        "unscored": 1 - len(error) / len(rest),
    }


def measured(draws: Sequence[Draw], folder: Path, release: str) -> pd.DataFrame:
    return pd.DataFrame(map(measure, draws, recommended(draws, folder, release)))


def _summary(found: pd.DataFrame) -> str:
    return (
        f"RMSE {found['rmse'].mean():.3f} of OLS's (worst {found['rmse'].max():.3f}); bias of size "
        f"{found['bias'].abs().mean():.4f}, mean {found['bias'].mean():+.4f}; {found['unscored'].mean():.2%} not scored"
    )


def _row(group: str, draws: Sequence[Draw], folder: Path) -> Row:
    found, beside = measured(draws, folder, "current"), ""
    met = found["rmse"].mean() <= 0.965 and found["rmse"].max() <= 1
    if EARLIER:
        earlier = measured(draws, folder, "earlier")
        more_bias = found["bias"].abs() - earlier["bias"].abs()
        beside = f"{_summary(earlier)}. Our bias less this: {more_bias.mean():+.4f} (SE {more_bias.sem():.4f})"
        met = met and more_bias.mean() <= 0
    target = "at most 0.965, none over 1, bias no higher than the earlier release's" if draws[0].people <= 500 else ""
    return Row(f"{group}: {len(draws)} samples", _summary(found), beside, target, bool(met) if target else None)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for group, draws in GROUPS.items():
            yield _row(group, draws, Path(os.environ.get("UTILMAP_SAMPLES", scratch)))
