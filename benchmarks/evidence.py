"""How often the evidence about a table stops honest samples of real data, and how often it stops a planted mistake."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import SHARED, Row
from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap.instruments.form import Form, forms_for
from utilmap.rows.answers import Reader
from utilmap.rows.options import ReadOptions
from utilmap.rows.search import item_forms

SIZES = (30, 60, 100, 300, 1000, 3000)
HONEST_SAMPLES, MISTAKEN_SAMPLES = 300, 100
TARGET = 0.01
VISITS = 6
DIMENSIONS = ["mo", "sc", "ua", "pd", "ad"]


def scores_form(instrument: str, *names: str) -> dict[str, Form]:
    return {"scores": forms_for(names, built_in.instrument(instrument))["scores"]}


def stopped(forms: dict[str, Form], people: pd.DataFrame, size: int, samples: int, **reading: Any) -> float:
    """The share of samples, drawn with replacement, that are refused. To be asked which of two overlapping codings
    was used, where no answer tells, is no alarm."""
    reader, random = Reader(forms, list(people.columns), ReadOptions.of(**reading)), np.random.default_rng(size)
    columns = [cells.to_numpy() for _, cells in people.items()]
    count = 0
    for _ in range(samples):
        rows = random.integers(len(people), size=size)
        try:
            reader.read(partial(_sampled, columns, rows), size)
        except DataError as error:
            asked = reader.instrument.coding_needs_proof and {it.name for it in error.settings} == {"coding"}
            count += not asked
    return count / samples


def _sampled(columns: list[np.ndarray], rows: np.ndarray, position: int) -> np.ndarray:
    return columns[position][rows]


def honest() -> Iterator[tuple[str, dict[str, Form], pd.DataFrame, dict[str, Any]]]:
    """Healthy groups are chosen by another measure than the one that is read."""
    survey = pd.read_csv(SHARED / "data/promis29.csv")
    groups = {
        "general population": survey,
        "under 35": survey[survey.age < 35],
        "best physical function": survey[survey.pf == 20],
        "no limits and little pain": survey[(survey.pf == 20) & (survey.pain <= 2) & (survey.dep <= 8)],
        "poor physical function": survey[survey.pf <= 12],
    }
    for name, people in groups.items():
        yield f"EQ-5D-5L, {name}", item_forms("eq5d-5l"), people, {}
    for name in ("general population", "under 35", "best physical function"):
        people = groups[name].assign(visit=np.arange(len(groups[name])) % VISITS)
        yield f"EQ-5D-5L, {name}, as {VISITS} visits", item_forms("eq5d-5l"), people, {}
    yield "EQ-5D-5L, worst physical function", item_forms("eq5d-5l"), survey[survey.pf <= 7], {}
    sums = scores_form("promis-29", "pf", "anx", "dep", "fat", "slp", "soc", "pi")
    for name, people in {"general population": survey, "EQ-5D of 1": survey[survey.eq5d == 1]}.items():
        yield f"PROMIS-29 items, {name}", item_forms("promis-29"), people, {"coding": "social-reversed"}
        yield f"PROMIS-29 sums, {name}", sums, people, {"coding": "social-reversed"}
    for joint, score in (("knee", "oks"), ("hip", "ohs")):
        patients = pd.read_csv(SHARED / f"data/{joint}.csv.gz")
        before, after = patients[patients.visit == "pre"], patients[patients.visit == "post"]
        for name, people in {"before": before, "after": after, "EQ-5D of 1": after[after.eq5d == 1]}.items():
            yield f"{score.upper()} items, {name}", item_forms(score), people, {}
            yield f"{score.upper()} total, {name}", scores_form(score, score), people, {}
        ends = {"best joints": after[after[score] >= 45], "worst joints": before[before[score] <= 5]}
        for name, people in ({"before": before, "after": after, "both visits": patients} | ends).items():
            yield f"EQ-5D-3L, {joint}, {name}", item_forms("eq5d-3l"), people, {}
    volunteers = pd.read_csv(SHARED / "data/whodas_volunteers.csv")
    yield "WHODAS, healthy volunteers", item_forms("whodas-12"), volunteers, {"coding": "0-4", "missing": -999}


def mistaken() -> Iterator[tuple[str, dict[str, Form], pd.DataFrame, dict[str, Any]]]:
    knees, survey = pd.read_csv(SHARED / "data/knee.csv.gz"), pd.read_csv(SHARED / "data/promis29.csv")
    yield "3L answers as 5L, knees before", item_forms("eq5d-5l"), knees[knees.visit == "pre"], {}
    yield "3L answers as 5L, knees after", item_forms("eq5d-5l"), knees[knees.visit == "post"], {}
    before = knees[knees.visit == "pre"].sample(len(survey), random_state=1)
    mixed = pd.concat([survey[DIMENSIONS].assign(visit=1), before[DIMENSIONS].assign(visit=2)])
    yield "One of two visits has 3L answers", item_forms("eq5d-5l"), mixed, {}
    yield "All 5L dimensions reversed", item_forms("eq5d-5l"), 6 - survey[DIMENSIONS], {}
    yield "All 3L dimensions reversed, knees before", item_forms("eq5d-3l"), 4 - before[DIMENSIONS], {}
    yield "3L counted from 0, knees before", item_forms("eq5d-3l"), before[DIMENSIONS] - 1, {}
    yield "One OKS item reversed", item_forms("oks"), knees.assign(oks_stairs=4 - knees.oks_stairs), {}
    yield "One 5L dimension reversed", item_forms("eq5d-5l"), survey.assign(pd=6 - survey["pd"]), {}
    yield "PROMIS-29 social roles reversed", item_forms("promis-29"), survey, {}
    yield "OKS totals in tenths", scores_form("oks", "oks"), knees.assign(oks=knees.oks / 10), {}


def run() -> Iterator[Row]:
    for name, forms, people, reading in honest():
        shares = [stopped(forms, people, size, HONEST_SAMPLES, **reading) for size in SIZES]
        worst = f"{max(shares):.1%} at {SIZES[np.argmax(shares)]} rows" if any(shares) else "none"
        yield Row(f"False alarms: {name}", worst, "", f"under {TARGET:.0%}", max(shares) < TARGET)
    for name, forms, people, reading in mistaken():
        shares = [stopped(forms, people, size, MISTAKEN_SAMPLES, **reading) for size in SIZES[:4]]
        yield Row(f"Stopped: {name}", ", ".join(f"{it:.0%} of {size}" for it, size in zip(shares, SIZES, strict=False)))
