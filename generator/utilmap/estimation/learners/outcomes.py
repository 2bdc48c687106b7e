"""One learner for the utility, or one for each dimension."""

from collections.abc import Callable
from typing import Any

import numpy as np

from utilmap import progress
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import require_learnable
from utilmap.estimation.options import ModelOptions
from utilmap.mapping.families.multinomial import Multinomial
from utilmap.mapping.families.response import Response

# After the options come an equation's name and its outcome: utilities for "mean", otherwise a dimension's levels.
Learner = Callable[[Problem, ModelOptions, str, np.ndarray], Estimate]


def learned(learner: Learner, problem: Problem, options: ModelOptions) -> Estimate:
    require_learnable(problem, DIMENSIONS if problem.response else ["mean"])
    if not problem.response:
        return learner(problem, options, "mean", problem.y)
    assert problem.dimensions is not None
    parts = {}
    for at, (name, levels) in enumerate(zip(DIMENSIONS, problem.dimensions.T, strict=True)):
        progress.report("dimension", at + 1, len(DIMENSIONS))
        seen = np.unique(levels).tolist()
        only = Multinomial(base=seen[0], levels=seen)
        parts[name] = (
            learner(problem, options, name, levels) if len(seen) > 1 else Estimate(only, {}, parameter_count=0)
        )
        if unseen := sorted(set(range(1, (problem.target.levels or 0) + 1)) - set(seen)):
            parts[name].notes.append(f"Nobody has {name} at level {', '.join(map(str, unseen))}: its probability is 0.")

    def gathered(field: str, key: str) -> dict[str, Any]:
        return {key.format(name, at): it for name, part in parts.items() for at, it in getattr(part, field).items()}

    return Estimate(
        Response(**{name: part.model for name, part in parts.items()}),
        gathered("parameters", "{}/{}"),
        parameter_count=sum(part.size for part in parts.values()),
        notes=[note for part in parts.values() for note in part.notes],
        statistics=gathered("statistics", "{1} ({0})"),
        extras=gathered("extras", "{}/{}"),
    )
