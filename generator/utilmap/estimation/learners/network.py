"""A perceptron with one layer of tanh units. Cross-validation chooses its weight decay."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from utilmap.estimation.data.design import DesignMatrix
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.learners.sample import inner_folds, learner_design, library_seed, standardised
from utilmap.estimation.options import NetworkOptions
from utilmap.mapping.families.network import Network
from utilmap.mapping.families.network_levels import NetworkLevels

HIDDEN, HIDDEN_A_DIMENSION = 5, 3
# Tried from the strongest down, until one does worse.
DECAYS = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
STEPS, TUNING_STEPS = 200, 50
# The decay acts as a prior, so the one that suits a sample suits the whole.
MOST_TUNING_ROWS = 6000
# The check loss is approached by reweighted least squares, and is a parabola this near 0 (in deviations).
REWEIGHTINGS = 5
SMALLEST_RESIDUAL = 0.03


def estimate(
    problem: Problem, options: NetworkOptions, equation: str, outcome: np.ndarray, median: bool = False
) -> Estimate:
    design, direct = learner_design(problem, equation), equation == "mean"
    predictors, centres, scales = standardised(design)
    middle, spread = (outcome.mean(), outcome.std() or 1.0) if direct else (0, 1)
    target = (outcome - middle) / spread if direct else outcome
    hidden = options.hidden or (HIDDEN if direct else HIDDEN_A_DIMENSION)

    def trained(rows: np.ndarray, decay: float, steps: int) -> Any:
        network = (MLPRegressor if direct else MLPClassifier)(
            hidden_layer_sizes=(hidden,),
            activation="tanh",
            solver="lbfgs",
            alpha=decay,
            max_iter=steps,
            warm_start=median,
            random_state=library_seed(problem),
        )
        return _train(network, predictors[rows], target[rows], problem.weights[rows], median)

    tuning = np.random.default_rng(library_seed(problem)).permutation(problem.n) < MOST_TUNING_ROWS
    folds = [
        (tuning & ~held, tuning & held) for held in inner_folds(problem, options.inner_folds) if (tuning & held).any()
    ]

    def error(decay: float) -> float:
        return sum(
            problem.weights[held] @ _losses(trained(rest, decay, TUNING_STEPS), predictors[held], target[held], median)
            for rest, held in folds
        )

    decay = options.penalty or _best_decay(error)
    network = trained(np.arange(problem.n), decay, STEPS)
    levels = [] if direct else network.classes_.tolist()
    return Estimate(
        Network(hidden=hidden) if direct else NetworkLevels(hidden=hidden, levels=levels),
        _unit_parameters(network, design, centres, scales) | _output_parameters(network, levels, middle, spread),
        notes=design.notes,
        statistics={"Weight decay": decay},
        extras={"library": network},
    )


def _train(network: Any, predictors: np.ndarray, target: np.ndarray, weights: np.ndarray, median: bool) -> Any:
    with warnings.catch_warnings():
        # Stopping after a set number of steps is part of the method, and is cross-validated with it.
        warnings.simplefilter("ignore", ConvergenceWarning)
        if not median:
            return network.fit(predictors, target, sample_weight=weights)
        network.set_params(max_iter=network.max_iter // 3)
        pulls = np.ones(len(target))
        for _ in range(REWEIGHTINGS + 1):
            network.fit(predictors, target, sample_weight=weights * pulls)
            pulls = 1 / np.maximum(np.abs(target - network.predict(predictors)), SMALLEST_RESIDUAL)
    return network


def _losses(network: Any, predictors: np.ndarray, target: np.ndarray, median: bool) -> np.ndarray:
    if isinstance(network, MLPRegressor):
        return np.abs(network.predict(predictors) - target) ** (1 if median else 2)
    # The log loss, which unlike a squared error minds the rare, worst levels that weigh most in a utility.
    chances = network.predict_proba(predictors)[:, : len(network.classes_)]
    return -np.log((chances * (target[:, None] == network.classes_)).sum(axis=1) + 1e-6)


def _best_decay(error: Callable[[float], float]) -> float:
    best, least = DECAYS[0], error(DECAYS[0])
    for decay in DECAYS[1:]:
        # A decay strong enough to flatten the network gives much the same error as the next.
        if (found := error(decay)) > least * 1.002:
            break
        best, least = (decay, found) if found < least else (best, least)
    return best


def _unit_parameters(network: Any, design: DesignMatrix, centres: np.ndarray, scales: np.ndarray) -> dict[str, float]:
    """On the terms' own scales."""
    slopes = network.coefs_[0] / scales[:, None]
    units = np.vstack([network.intercepts_[0] - centres @ slopes, slopes]).T
    return {name: it for at, unit in enumerate(units, 1) for name, it in design.named(f"unit{at}", unit).items()}


def _output_parameters(network: Any, levels: list[int], middle: float, spread: float) -> dict[str, float]:
    outputs = np.vstack([middle + spread * network.intercepts_[1], spread * network.coefs_[1]]).T
    # Two levels have one output already; more have one each, and only differences from the first matter.
    outputs = outputs[1:] - outputs[0] if len(levels) > 2 else outputs
    paths = [f"level{level}" for level in levels[1:]] or ["output"]
    return {
        f"{path}/{f'unit{at}' if at else 'constant'}": float(weight)
        for path, weights in zip(paths, outputs, strict=True)
        for at, weight in enumerate(weights)
    }
