"""The populations from which study_samples draws: six of real people, and two simulated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

import utilmap
from benchmarks.timing import SHARED
from utilmap.instruments import built_in

DIMENSIONS = ["mo", "sc", "ua", "pd", "ad"]
SIMULATED_PEOPLE = 20_000


@dataclass(frozen=True)
class Population:
    # With id, eq5d, and any items and dimensions.
    rows: pd.DataFrame
    value_set: str
    # The first defines severity.
    totals: list[str]
    others: tuple[str, ...] = ("age", "female")

    @property
    def predictors(self) -> list[str]:
        return [*self.totals, *self.others]

    @property
    def has_dimensions(self) -> bool:
        return DIMENSIONS[0] in self.rows

    @property
    def in_worst_tenth(self) -> pd.Series:
        severity = self.rows[self.totals[0]]
        health = severity * np.sign(severity.corr(self.rows["eq5d"]))
        return health <= health.quantile(0.1)


def _read(name: str) -> pd.DataFrame:
    frame = pd.read_csv(SHARED / "data" / name, low_memory=False)
    return frame if "id" in frame else frame.reset_index(names="id")


def _hip_2012() -> Population:
    """After surgery, with neither items nor dimensions."""
    frame = _read("hip_2012.csv").query("sex != 9")
    frame = frame.assign(female=(frame["sex"] == 2).astype(int))
    return Population(frame[["id", "ohs", "female", "eq5d"]].dropna(), "eq5d-3l-uk", ["ohs"], ("female",))


def _vas() -> Population:
    """A bare score that follows utility loosely: the EQ VAS after knee surgery."""
    headers = ["Mobility", "Self-Care", "Activity", "Discomfort", "Anxiety", "EQ VAS", "EQ5D Index"]
    names = dict(zip((f"Post-Op Q {it}" for it in headers), [*DIMENSIONS, "rating", "eq5d"], strict=True))
    frame = _read("nhs_knee_2018_19_as_published.csv.gz").rename(columns=names).query("Gender in ['1', '2']")
    frame = frame.assign(female=(frame["Gender"] == "2").astype(int)).query("rating <= 100")
    return Population(frame[["id", *names.values(), "female"]].dropna(), "eq5d-3l-uk", ["rating"], ("female",))


def _answers(random: np.random.Generator, illness: np.ndarray, noise: float, shares: list[float]) -> np.ndarray:
    """From 0, with these shares of people at or below each level but the last."""
    felt = illness + noise * random.standard_t(7, len(illness))
    return np.searchsorted(np.quantile(felt, shares), felt)


def _simulated(random: np.random.Generator, columns: dict[str, np.ndarray], value_set: str) -> pd.DataFrame:
    frame = pd.DataFrame(columns).reset_index(names="id")
    frame["age"] = random.normal(60, 12, len(frame)).clip(20, 90).round()
    frame["female"] = random.integers(2, size=len(frame))
    return frame.assign(eq5d=built_in.value_set(value_set).values(frame[DIMENSIONS].to_numpy()).round(3))


def _haq() -> Population:
    """Simulated arthritis: the HAQ and a pain scale, to the 3L."""
    random = np.random.default_rng(1)
    disease, *own = random.normal(size=(5, SIMULATED_PEOPLE))
    legs, hands, pain, mood = (
        it * disease + (1 - it**2) ** 0.5 * own[at] for at, it in enumerate([0.9, 0.85, 0.7, 0.4])
    )
    columns = {"pain": (45 + 22 * pain + random.normal(0, 10, len(pain))).clip(0, 100).round()}
    for item in range(1, 21):
        limb = hands if item in (1, 5, 6, 7, 13, 15, 16, 17) else legs
        easy = random.uniform(0.35, 0.65)
        columns[f"q{item}"] = _answers(random, limb, 0.55, [easy, 0.7 + easy / 4, 0.92 + easy / 12])
    causes = {
        "mo": (legs + 0.3 * pain, [0.3, 0.995]),
        "sc": (np.maximum(legs, hands), [0.55, 0.97]),
        "ua": (0.5 * legs + 0.3 * hands + 0.3 * pain, [0.25, 0.9]),
        "pd": (pain + 0.2 * disease, [0.1, 0.8]),
        "ad": (mood + 0.3 * pain.clip(min=0), [0.55, 0.95]),
    }
    columns |= {name: 1 + _answers(random, cause, 0.55, shares) for name, (cause, shares) in causes.items()}
    frame = _simulated(random, columns, "eq5d-3l-uk")
    frame["haq_di"] = utilmap.score("haq", frame.filter(regex=r"^q\d"))["haq_di"]
    return Population(frame, "eq5d-3l-uk", ["haq_di", "pain"])


def _qlq() -> Population:
    """Simulated cancer: seven scales of the QLQ-C30, to the 5L."""
    random, instrument = np.random.default_rng(2), built_in.instrument("qlq-c30")
    disease, columns, scales = random.gamma(8, 8**-0.5, SIMULATED_PEOPLE), {}, {}
    for score in instrument.scores:
        if all(source.startswith("q") and source[1:].isdigit() for source in score.sources):
            loading = {"ef": 0.55, "pa": 0.7}.get(score.name, 0.8)
            scales[score.name] = loading * disease + (1 - loading**2) ** 0.5 * random.normal(size=len(disease))
            for item in score.sources:
                none = random.uniform(0.3, 0.6)
                shares = [0.1, 0.3, 0.55, 0.75, 0.9, 0.97] if score.name == "ql" else [none, 0.6 + none / 2.5, 0.94]
                answers = _answers(random, scales[score.name], 0.5, shares)
                columns[item] = 7 - answers if score.name == "ql" else 1 + answers
    causes = {
        "mo": (scales["pf"], [0.5, 0.75, 0.91, 0.985]),
        "sc": (scales["pf"], [0.75, 0.89, 0.96, 0.99]),
        "ua": (0.6 * scales["rf"] + 0.4 * scales["fa"], [0.35, 0.65, 0.86, 0.96]),
        "pd": (scales["pa"], [0.3, 0.65, 0.89, 0.98]),
        "ad": (scales["ef"], [0.45, 0.77, 0.94, 0.99]),
    }
    columns |= {name: 1 + _answers(random, cause, 0.6, shares) for name, (cause, shares) in causes.items()}
    frame, totals = _simulated(random, columns, "eq5d-5l-uk"), ["pf", "rf", "ef", "sf", "fa", "pa", "ql"]
    frame[totals] = utilmap.score("qlq-c30", frame.filter(regex=r"^q\d"))[totals]
    return Population(frame, "eq5d-5l-uk", totals)


POPULATIONS: dict[str, Callable[[], Population]] = {
    "knee": lambda: Population(_read("knee.csv.gz"), "eq5d-3l-uk", ["oks"]),
    "hip": lambda: Population(_read("hip.csv.gz"), "eq5d-3l-uk", ["ohs"]),
    "promis": lambda: Population(
        _read("promis29.csv"), "eq5d-5l-uk", ["pf", "anx", "dep", "fat", "soc", "pi", "slp", "pain"]
    ),
    "knee before surgery": lambda: Population(_read("knee.csv.gz").query("visit == 'pre'"), "eq5d-3l-uk", ["oks"]),
    "hip 2012": _hip_2012,
    "vas": _vas,
    "simulated haq": _haq,
    "simulated qlq": _qlq,
}


@cache
def population(name: str) -> Population:
    return POPULATIONS[name]()
