"""The description of the estimation sample, and of how far its two questionnaires overlap."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from utilmap.errors import FitError
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.problem import Problem
from utilmap.study.description.correlations import correlations
from utilmap.study.description.factors import factor_analysis
from utilmap.study.result import Overlap, StudySample
from utilmap.study.setup.plan import OverlapPlan

_STATISTICS = {"count": "n", "std": "sd", "25%": "p25", "50%": "median", "75%": "p75"}


def describe_sample(problem: Problem, utility: str) -> StudySample:
    assert problem.reading
    columns = {utility: problem.y}
    for name, values in problem.values.items():
        if problem.glossary.is_category(name):
            labels = problem.glossary.inputs[name].labels
            columns |= {f"{name}={label}": 1.0 * (values == code) for code, label in enumerate(labels, 1)}
        else:
            columns[name] = values
    described = pd.DataFrame(columns).describe().T.rename(columns=_STATISTICS).astype({"n": int})
    levels = [
        (name, level, count, count / problem.n)
        for name, answers in _dimensions(problem).items()
        for level, count in enumerate(np.bincount(answers, minlength=(problem.target.levels or 0) + 1)[1:], 1)
    ]
    return StudySample(
        rows_read=problem.n + problem.dropped,
        observations=problem.n,
        people=problem.cluster_count,
        reading=problem.reading,
        at_floor=int(np.sum(problem.y == problem.target.floor)),
        at_gap=int(np.sum(problem.y == problem.target.gap)),
        at_ceiling=int(np.sum(problem.y == problem.target.ceiling)),
        missing=pd.DataFrame(list(problem.missing.items()), columns=["variable", "rows"]),
        descriptives=described.reset_index(names="variable"),
        levels=pd.DataFrame(levels, columns=["dimension", "level", "n", "share"]),
        utilities=problem.y,
    )


def _dimensions(problem: Problem) -> dict[str, np.ndarray]:
    return {} if problem.dimensions is None else dict(zip(DIMENSIONS, problem.dimensions.T, strict=True))


def overlap_of(problem: Problem, plan: OverlapPlan, utility: str, used: Iterable[str]) -> Overlap:
    """`used` are the variables of the candidates. All but age, sex and categories count as the source's."""

    def named(names: Sequence[str]) -> dict[str, np.ndarray]:
        return {name: problem.values[problem.glossary.variable(name)] for name in names}

    glossary = problem.glossary
    sources = named(plan.sources) or {
        name: problem.values[name] for name in used if not (glossary.is_personal(name) or glossary.is_category(name))
    }
    sources = sources or problem.values
    questions = _dimensions(problem) | named(plan.targets)
    table = correlations(sources, {utility: problem.y} | questions, problem.people, plan.bootstrap, problem.seed)
    if not questions:
        reason = "Factor analysis needs the target's own questions, and the study file names none."
        return Overlap(table, plan.bootstrap, None, reason)
    try:
        return Overlap(table, plan.bootstrap, factor_analysis(sources | questions, plan.extraction, plan.factors))
    except FitError as error:
        return Overlap(table, plan.bootstrap, None, str(error))
