"""Which variables a model leans on."""

from dataclasses import replace

import numpy as np

from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.run import predict

_MOST_ROWS = 1000


def importance(problem: Problem, estimate: Estimate) -> dict[str, float]:
    """Each variable's share of the rise in squared error on these rows, when the variables are shuffled in turn."""
    sample = problem.at_most(_MOST_ROWS, problem.seed)

    def error(values: dict[str, np.ndarray]) -> float:
        predicted = predict(replace(sample, values=sample.values | values), estimate)
        return float(sample.weights @ (np.clip(predicted, sample.target.floor, sample.target.ceiling) - sample.y) ** 2)

    least, order = error({}), np.random.default_rng(problem.seed).permutation(sample.n)
    rises = {name: max(error({name: sample.values[name][order]}) - least, 0.0) for name in problem.variables("mean")}
    total = sum(rises.values()) or 1.0
    return {name: rise / total for name, rise in sorted(rises.items(), key=lambda pair: -pair[1])}
