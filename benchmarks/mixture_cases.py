"""Samples and formulas on which mixtures are timed, and R's aldvmm on the same."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from benchmarks.timing import SHARED, run_r

_FILES = {"knee": "knee.csv.gz", "hip": "hip.csv.gz", "hip 2012": "hip_2012.csv", "PROMIS": "promis29.csv"}
_GAP_AND_FLOOR = {"eq5d-3l-uk": ["0.883", "-0.594"], "eq5d-5l-uk": ["0.968", "-0.567"]}


@cache
def _table(data: str) -> pd.DataFrame:
    return pd.read_csv(SHARED / "data" / _FILES[data])


@dataclass(frozen=True)
class Case:
    """`draw` seeds the sample of rows. Without `rows`, all are used."""

    data: str
    rows: int | None
    components: int
    terms: str
    draw: int = 0

    @property
    def name(self) -> str:
        return f"{self.data}, {len(self.frame()):,} rows, {self.components} components, {self.terms}"

    @property
    def value_set(self) -> str:
        return "eq5d-5l-uk" if self.data == "PROMIS" else "eq5d-3l-uk"

    @property
    def formula(self) -> str:
        items = [name for name in _table(self.data) if name.startswith(("oks_", "ohs_"))]
        levels = " + ".join(f"C({item})" for item in items)
        return "eq5d ~ " + self.terms.replace("items", " + ".join(items)).replace("levels", levels)

    def frame(self) -> pd.DataFrame:
        table = _table(self.data)
        return table.sample(self.rows, random_state=self.draw, ignore_index=True) if self.rows else table


STANDING = [
    Case("hip 2012", None, 2, "hr | 1"),
    Case("hip 2012", None, 2, "hr | hr"),
    Case("hip 2012", None, 3, "hr | hr"),
    Case("hip 2012", None, 4, "hr | hr"),
    Case("PROMIS", None, 2, "pf + anx + dep + fat + soc + pain + age + female | pf + pain"),
    Case("PROMIS", None, 2, "C(pf2) + C(anx3) + C(dep3) + C(fat1) + C(soc2) + C(pain) + age + female | 1"),
    Case("knee", None, 3, "oks + age + female | oks"),
]
TUNED = [
    Case("knee", 500, 2, "oks + age + female | oks", 1),
    Case("knee", 500, 3, "oks + age + female | oks", 2),
    Case("hip", 1000, 3, "ohs + age | ohs", 3),
    Case("PROMIS", 1000, 2, "pf + dep + pain + age | pf + pain", 4),
    Case("PROMIS", None, 3, "pf + anx + dep + pain | pf + dep + pain"),
    Case("knee", 2000, 2, "items + age | oks", 5),
    Case("hip", 5000, 3, "ohs + I(ohs**2) + female | ohs", 6),
    Case("knee", 2000, 4, "oks | oks", 7),
    Case("hip", 20_000, 2, "ohs + age + female | ohs", 8),
    Case("knee", 8000, 3, "items | oks", 9),
]
# Kept apart: change nothing in the search for the sake of these, or of SMALL.
UNTUNED = [
    Case("hip", 500, 2, "ohs + age + female | ohs", 11),
    Case("PROMIS", 600, 3, "pf + dep + pain | pf + pain", 12),
    Case("knee", 1500, 3, "oks + I(oks**2) + age | oks", 13),
    Case("PROMIS", 2000, 2, "pf + anx + dep + fat + soc + pi + slp + pain | pf + dep + pain", 14),
    Case("hip", 3000, 2, "items + age + female | ohs", 15),
    Case("hip 2012", 4000, 3, "ohs + I(ohs**2) | ohs", 16),
    Case("hip", 6000, 4, "ohs + age | ohs", 17),
    Case("knee", 10_000, 2, "oks + age + female | oks + age", 18),
    Case("hip", 12_000, 3, "ohs + age + female | ohs", 19),
    Case("knee", 20_000, 2, "oks + I(oks**2) + female | oks", 20),
]
SMALL = [
    Case(data, 500, 3, terms, draw)
    for data, terms in [
        ("knee", "oks + age + female | oks"),
        ("hip", "ohs + age + female | ohs"),
        ("PROMIS", "pf + dep + pain + age | pf + pain"),
    ]
    for draw in range(21, 41)
]
BETAS_ON_ITEMS = [
    Case("knee", None, 2, "levels + age + female | oks"),
    Case("knee", None, 4, "levels + age + female | oks"),
    Case("knee", None, 4, "levels + age + female | 1"),
    Case("hip", None, 2, "levels + age + female | ohs"),
    Case("hip", None, 3, "levels + age + female | ohs"),
]


def by_r(case: Case) -> tuple[float, float]:
    """Processor seconds, once warmed up, and the log-likelihood of its one start."""
    with tempfile.TemporaryDirectory() as folder:
        case.frame().to_csv(data := Path(folder, "rows.csv"), index=False)
        formula = case.formula.replace("C(", "factor(").replace("**", "^")
        arguments = [data, formula, case.components, *_GAP_AND_FLOOR[case.value_set]]
        took, height = run_r(Path(__file__).with_name("aldvmm.R"), *arguments).split()
    return float(took), float(height)
