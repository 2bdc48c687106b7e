"""On a few hundred real people: whether intervals from shrunk and averaged fits cover."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.timing import SHARED, Row
from utilmap.estimation.averaging import Member, average
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.run import predict
from utilmap.estimation.run import run as fit

PEOPLE = 300
SAMPLES = 150
DRAWS = 40


def run() -> Iterator[Row]:
    knee = pd.read_csv(SHARED / "data/knee.csv.gz")
    items = " + ".join(f"C({name})" for name in knee if name.startswith("oks_"))
    formula = f"mo + sc + ua + pd + ad ~ {items} + age + female"
    problem = prepare(knee, formula, value_set="eq5d-3l-uk", instrument="oks", cluster="id", also=["oks"])
    yield from _coverage(problem)


def _coverage(problem: Problem) -> Iterator[Row]:
    """For the mean utility of the worst quarter by total score, against what all 20,000 people show."""
    random = np.random.default_rng(1)
    worst = problem.take(problem.values["oks"] <= np.quantile(problem.values["oks"], 0.25))
    group = worst.take(random.permutation(worst.n)[:1000])
    truth = worst.y.mean()
    found: dict[str, list[tuple[float, float]]] = {"shrunk ols": [], "shrunk ordered-logit": [], "their average": []}
    for _ in range(SAMPLES):
        sample = problem.take(random.permutation(problem.cluster_count)[problem.people] < PEOPLE)
        members = [Member(sample, model, {"shrink": True}) for model in ("ols", "ordered-logit")]
        estimates = [*(fit(sample, member.model, member.options) for member in members), average(members)]
        for results, estimate in zip(found.values(), estimates, strict=True):
            results.append((predict(group, estimate).mean(), _error_of_draws(group, estimate, random)))
    for name, results in found.items():
        means, errors = np.array(results).T
        covered = np.mean(np.abs(means - truth) < 1.96 * errors)
        yield Row(
            f"{name}: the worst quarter's mean, from {SAMPLES} samples of {PEOPLE} people",
            f"PSA's deviation {errors.mean():.4f}; bias {means.mean() - truth:+.4f}; 95% intervals cover {covered:.0%}",
            f"deviation between samples {means.std(ddof=1):.4f}",
        )


def _error_of_draws(group: Problem, estimate: Estimate, random: np.random.Generator) -> float:
    assert estimate.covariance is not None
    draws = random.multivariate_normal([*estimate.parameters.values()], estimate.covariance, DRAWS, method="cholesky")
    drawn = (replace(estimate, parameters=dict(zip(estimate.parameters, draw, strict=True))) for draw in draws)
    return float(np.std([predict(group, each).mean() for each in drawn], ddof=1))
