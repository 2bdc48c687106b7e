"""Draws of group means or QALYs, for a model's probabilistic sensitivity analysis."""

from typing import Unpack

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.catalogue.loading import load
from utilmap.errors import DataError, MappingError
from utilmap.messages import Setting
from utilmap.rows.reading import Data
from utilmap.trial.basis import with_basis
from utilmap.trial.design import DesignKeywords, split_options
from utilmap.trial.draws import DRAWS, check_draws, mean_draw, sampling_uniforms
from utilmap.trial.estimates import estimates
from utilmap.trial.scored import Named, read_scenarios


def psa(
    mapping: Named,
    data: Data,
    *,
    utility: str | None = None,
    draws: int = DRAWS,
    seed: int = 1,
    parameters_only: bool = False,
    value_set: str | None = None,
    report_on: str | None = None,
    **options: Unpack[DesignKeywords],
) -> pd.DataFrame:
    """A row a draw, and a column for each group's mean, to paste into a model. The options are those of `summarise`.

    The draws hold sampling error and, where it has a covariance matrix, the mapping's uncertainty, so their spread
    is `summarise`'s standard error. With `parameters_only` and seed 1, draw n is that of MAP_PSA's iteration n.
    """
    design, reading = split_options(options)
    loaded = load(mapping, value_set)
    check_draws(draws)
    if parameters_only and not loaded.covariance:
        found = f" leaves nothing to draw, as {loaded.id} has no covariance matrix."
        raise MappingError(Setting("parameters_only", True), found, " Without it, the draws hold sampling error.")
    frame, scenarios = read_scenarios(
        loaded, data, reading, utility=utility, value_set=value_set, report_on=report_on, design=design
    )
    [estimate] = estimates(scenarios, frame, design, reading)
    scored, means = estimate.scored, estimate.means

    changes = scored.parameter_changes(means.shares, draws, seed, exact=parameters_only)
    drawn, sources = (means.mean, []) if changes is None else (means.mean + changes, ["parameters"])
    if not parameters_only:
        if np.isnan(means.freedom).all():
            raise DataError("Sampling error needs two or more people in a group, and no group has them.")
        errors, normals = np.sqrt(np.diag(means.sampling)), _correlated_normals(means.sampling, draws, seed)
        if design.time or design.duration:
            drawn = drawn + errors * normals
        else:
            with np.errstate(all="ignore"):
                drawn = mean_draw(Arrays(), drawn, errors, normals, scored.value_set.floor, scored.value_set.ceiling)
        sources = [*means.sources, *sources]
    table = pd.DataFrame(drawn, columns=means.grouping.labels)
    table.insert(0, "draw", np.arange(1, draws + 1), allow_duplicates=True)
    table.attrs |= {"n": int(means.n.sum()), "n_unscored": int(means.n_unscored.sum())}
    return with_basis(table, [estimate.basis(sources)], about=True)


def _correlated_normals(covariance: np.ndarray, draws: int, seed: int) -> np.ndarray:
    """Groups that share people rise and fall together. The matrix may be singular, which Cholesky would refuse."""
    errors = np.sqrt(np.diag(covariance))
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(covariance / np.outer(errors, errors), posinf=0, neginf=0)
    values, vectors = np.linalg.eigh(correlation)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return Arrays().normal_quantile(sampling_uniforms(draws, len(errors), seed)) @ root
