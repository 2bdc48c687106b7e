"""The LASSO beside R's glmnet; the other learners' fits and predictions; and their calculators in LibreOffice."""

import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import mmwrite

import utilmap
from benchmarks.learner_accuracy import DATA, formula_of, problem_of
from benchmarks.regressions import processor_seconds
from benchmarks.timing import RSCRIPT, SHARED, Row, run_r, seconds, shown
from tests.support.learners import library_prediction
from tests.support.recalculation import libreoffice, stored
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.fitted import as_mapping
from utilmap.estimation.learners.lasso import lasso_design
from utilmap.estimation.learners.lasso_path import EXACTLY
from utilmap.estimation.learners.lasso_tuning import Lasso, candidates_of
from utilmap.estimation.learners.sample import inner_folds
from utilmap.estimation.learners.stored_trees import tree_predictors
from utilmap.estimation.run import predict
from utilmap.estimation.run import run as fit

# glmnet is warmed up, and has the quicker of a sparse and a plain matrix, at its usual tolerance.
# It is given our folds, and only the penalties that we tried: its own path goes much further, and is slower.
_GLMNET = """
suppressMessages({library(glmnet); library(Matrix); library(jsonlite)})
setwd(commandArgs(TRUE)[1]); x <- as(readMM("x.mtx"), "CsparseMatrix") * 1; given <- fromJSON("given.json")
settings <- list(x = x, y = given$y, family = given$family, lambda = given$penalties)
tuned <- function(x) {
  tuning <- modifyList(settings, list(x = x, foldid = given$folds, thresh = 1e-7))
  sum(system.time(do.call(cv.glmnet, tuning))[1:2])
}
invisible(cv.glmnet(x[, 1:3], given$y, family = given$family, nfolds = 3))
took <- min(tuned(x), tuned(as.matrix(x)))
path <- do.call(glmnet, c(settings, list(thresh = 1e-12, maxit = 1e7)))
write_json(list(seconds = took, fitted = t(predict(path, x, type = "response"))), "found.json", digits = NA)
"""
# About as many as PROMIS Global has.
_TEN_ITEMS = ["pf1", "pf3", "anx1", "dep1", "fat1", "soc1", "soc3", "pi1", "slp1", "pain"]


def run() -> Iterator[Row]:
    promis, knee = problem_of("promis29"), problem_of("knee")
    levels = {name: problem_of(name, as_levels=True) for name in DATA}
    ten = levels["promis29"].with_terms(formula_of(_TEN_ITEMS, as_levels=True))
    yield from _lasso(levels["promis29"], "poisson", interactions=False)
    yield from _lasso(levels["knee"], "poisson", interactions=False)
    yield from _lasso(ten, "poisson", interactions=True)
    yield from _lasso(levels["promis29"], "binomial", interactions=False)
    for model in ("cart", "random-forest", "neural-net", "quantile-net", "boosting", "svr"):
        yield _beside_the_library(model, promis, knee)
    with tempfile.TemporaryDirectory() as folder:
        yield from _stored_forest(knee, Path(folder))
        yield from _calculators(Path(folder))


def _lasso(problem: Problem, family: str, interactions: bool) -> Iterator[Row]:
    columns = candidates_of(lasso_design(problem, "mean"), interactions).columns
    outcome = 1 - problem.y if family == "poisson" else 1.0 * (problem.y < 1)
    folds = inner_folds(problem, 10)

    def tuned() -> np.ndarray:
        lasso = Lasso(columns, outcome, problem.weights, family)
        tuning = lasso.tune(folds)
        lasso.fit(tuning.best, EXACTLY)
        return tuning.penalties

    ours, penalties = processor_seconds(tuned, 2), tuned()
    job = f"{family.title()} LASSO{' with interactions' * interactions}, {problem.n:,} x {columns.shape[1]:,}"
    target = "twice as fast"
    if not RSCRIPT:
        yield Row(f"{job}: 10-fold tuning", shown(ours), target=target)
        return
    given = {"y": outcome, "penalties": penalties, "folds": np.argmax(folds, axis=0) + 1}
    with tempfile.TemporaryDirectory() as folder:
        mmwrite(Path(folder, "x.mtx"), columns)
        fields = {name: values.tolist() for name, values in given.items()} | {"family": family}
        Path(folder, "given.json").write_text(json.dumps(fields), encoding="utf-8")
        Path(folder, "peer.R").write_text(_GLMNET, encoding="utf-8")
        run_r(Path(folder, "peer.R"), folder)
        found = json.loads(Path(folder, "found.json").read_text(encoding="utf-8"))
    (theirs,) = found["seconds"]
    beside = f"cv.glmnet, same folds and {len(penalties)} penalties, {shown(theirs)} ({theirs / ours:.1f} times)"
    yield Row(f"{job}: 10-fold tuning", shown(ours), beside, target, 2 * ours <= theirs)
    lasso = Lasso(columns, outcome, problem.weights, family)
    gap = np.abs([lasso.fit(it, EXACTLY).fitted for it in penalties] - np.array(found["fitted"])).max()
    yield Row(f"{job}: largest gap in prediction", f"{gap:.1e}", "glmnet, thresh=1e-12", "1e-3", bool(gap < 1e-3))


def _beside_the_library(model: str, *problems: Problem) -> Row:
    times, gap = [], 0.0
    for problem in problems:
        start = time.perf_counter()
        estimate = fit(problem, model)
        times.append(shown(time.perf_counter() - start))
        gap = max(gap, np.abs(predict(problem, estimate) - library_prediction(problem, estimate, problem.values)).max())
    job = f"Tune and fit {model}: {'; '.join(f'{it.n:,} rows' for it in problems)}"
    return Row(job, "; ".join(times), f"stored model within {gap:.0e} of scikit-learn's", "1e-9", bool(gap < 1e-9))


def _stored_forest(problem: Problem, folder: Path) -> Iterator[Row]:
    estimate, path = fit(problem, "random-forest"), folder / "forest.json"
    as_mapping(problem, estimate).save(path)
    size = f"{path.stat().st_size / 1e6:.1f} MB"
    yield Row(f"Load a 500-tree forest fitted to {problem.n:,} rows", shown(seconds(lambda: utilmap.load(path))), size)
    library, predictors = estimate.extras["library"], tree_predictors(problem, "mean")
    ours, theirs = map(processor_seconds, (lambda: predict(problem, estimate), lambda: library.predict(predictors)))
    yield Row(f"Predict {problem.n:,} rows from it", shown(ours), f"scikit-learn {shown(theirs)}")


def _calculators(folder: Path) -> Iterator[Row]:
    """The largest of each kind that is exported. The time includes starting LibreOffice, and saving."""
    for name, model, options, response, as_levels in [
        ("knee", "random-forest", {"preset": "workbook"}, False, False),
        ("promis29", "random-forest", {"preset": "workbook"}, True, False),
        ("promis29", "svr", {}, False, True),
        ("promis29", "neural-net", {"penalty": 10}, True, True),
    ]:
        people = pd.read_csv(SHARED / "data" / DATA[name].file, nrows=200)
        problem = replace(problem_of(name, as_levels), response=response)
        mapping, path = as_mapping(problem, fit(problem, model, options, covariance=False)), folder / "learner.xlsx"
        utilmap.write_calculator(mapping, path, people, rows=len(people), allow_patient_rows=True)
        took = seconds(lambda path=path: libreoffice([path], folder / "recalculated"), 1)
        found = stored(folder / "recalculated" / path.name).numbers("Utilities")
        gap = np.abs(found - mapping.predict(people)["mapped_utility"].to_numpy()).max()
        job = f"LibreOffice recalculates 200 rows of {model}{' (response)' * response}, {name}"
        yield Row(job, shown(took), f"largest gap from Python {gap:.0e}", "10 s, 1e-9", bool(took < 10 and gap < 1e-9))
