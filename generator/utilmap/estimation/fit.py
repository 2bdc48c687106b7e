"""`utilmap.fit`: a table and a formula in, a fitted mapping out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

from utilmap.catalogue.loading import load
from utilmap.errors import FitError
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.fitted import FittedMapping, as_mapping
from utilmap.estimation.options import AldvmmOptions, BetaMixtureOptions, ModelOptions, StepOptions
from utilmap.estimation.registry import find_model, resolve_options
from utilmap.estimation.run import run
from utilmap.estimation.solvers.threads import one_thread
from utilmap.files import PathLike
from utilmap.mapping.mapping import Mapping
from utilmap.messages import Setting
from utilmap.rows.options import KEYWORDS, ReadOptions
from utilmap.rows.reading import Data


def fit(
    frame: Data,
    formula: str | Sequence[str],
    model: str = "ols",
    *,
    value_set: Any = None,
    cluster: str | Literal[False] | None = None,
    weights: str | None = None,
    instrument: str | None = None,
    ranges: Any = None,
    seed: int = 1,
    start_from: Mapping | PathLike | dict[str, float] | None = None,
    id: str | None = None,
    title: str | None = None,
    **options: Any,
) -> FittedMapping:
    """Fit `model` to the complete rows of `frame`, a DataFrame or a file's path.

    `cluster` and `weights` name columns, and `ranges` gives columns' possible values, as in {"oks": (0, 48)}.
    An id that repeats is the cluster unless another is named; `cluster=False` takes each row for a person.
    `start_from` gives a mixture starting values: a mapping, its file, or parameters by name.
    Other keywords are the model's options, such as `components`, or those for reading a table, such as `missing`.
    """
    reading = ReadOptions.of(**{name: options.pop(name) for name in KEYWORDS if name in options})
    settings = resolve_options(find_model(model), options)
    problem = prepare(
        frame,
        formula,
        value_set=value_set,
        cluster=True if cluster is None else cluster,
        weights=weights,
        instrument=instrument,
        ranges=ranges,
        seed=seed,
        also=[f"`{settings.split}`"] if isinstance(settings, StepOptions) and settings.split else [],
        reading=reading,
    )
    if start_from is not None:
        problem = replace(problem, start_values=_start_values(start_from, settings))
    with one_thread():
        return as_mapping(problem, run(problem, model, options), id, title)


def _start_values(given: Mapping | PathLike | dict[str, float], options: ModelOptions) -> dict[str, float]:
    is_mixture = isinstance(options, AldvmmOptions | BetaMixtureOptions)
    if not is_mixture or options.model_dump(include={"shrink", "split", "select", "monotone"}, exclude_defaults=True):
        raise FitError(
            Setting("start_from"), " is for aldvmm and beta-mixture, without shrink, split, select or monotone."
        )
    if not isinstance(given, dict):
        return (given if isinstance(given, Mapping) else load(given)).parameters
    if wrong := [name for name, value in given.items() if not isinstance(value, Real) or not math.isfinite(value)]:
        raise FitError(Setting("start_from"), f" needs a number for {wrong[0]}, not {given[wrong[0]]!r}.")
    return given
