"""How weighted sums of mapped utilities change under joint draws of the mapping's parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from utilmap.algebra.arrays import Arrays
from utilmap.algebra.namespace import Value
from utilmap.errors import DataError
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import BLOCK
from utilmap.mapping.scope import Variables
from utilmap.progress import announce
from utilmap.rows.answers import Answers
from utilmap.trial.draws import check_draws, covariance_of, first_iterations, parameter_draws

# Of a large file, about this many rows for each sum are evaluated under every draw, within these bounds in all.
ROWS_A_SUM, FEWEST_SAMPLED, MOST_SAMPLED = 50, 500, 2000
# In standard errors: near enough to give a slope, and far enough to be clear of rounding.
_NUDGE = 0.01


class _SeveralDraws(Arrays):
    """Each parameter is a column of draws, so each result has a row a draw. Python's overhead is then paid once."""

    def __init__(self, draws: Sequence[dict[str, float]]) -> None:
        super().__init__(draws[0])
        self.count, self._values = len(draws), np.array([list(draw.values()) for draw in draws])
        self._places = {name: place for place, name in enumerate(draws[0])}

    def parameter(self, name: str) -> Value:
        return self._values[:, self._places[name], None]

    def stack(self, values: Sequence[Value]) -> np.ndarray:
        """The terms of a network's outputs differ from draw to draw."""
        if all(np.ndim(value) < 2 for value in values):
            return super().stack(values)
        return np.stack(np.broadcast_arrays(*values), axis=1)

    def linear(self, label: str, names: tuple[str, ...], stacked: Any, topics: Sequence[str]) -> Value:
        slopes = self._values[:, [self._places[name] for name in names]]
        return slopes @ stacked if stacked.ndim == 2 else np.einsum("dt,dtr->dr", slopes, stacked)


def parameter_changes(
    mapping: Mapping, answers: Answers, shares: sparse.csr_array, draws: int, seed: int, *, exact: bool = False
) -> np.ndarray:
    """(draws, sums), for `shares` of (sums, rows). Each draw is shared by all rows.

    In a large file, unless it must be `exact`, every row gives its slopes in the parameters, and only the curvature
    that those miss is taken from a sample of rows. The error is a small part of what was already of second order.
    """
    check_draws(draws)
    uniforms = first_iterations(mapping, draws, seed)
    rows, shares = _distinct(mapping, answers, sparse.csc_array(shares))
    points = [mapping.parameters, *parameter_draws(mapping, uniforms)]
    size, sampled = uniforms.shape[1], min(max(ROWS_A_SUM * shares.shape[0], FEWEST_SAMPLED), MOST_SAMPLED)
    if exact or 2 * (size * len(rows) + draws * sampled) > draws * len(rows):
        return _changes(mapping, rows, shares, points)

    covariance = covariance_of(mapping)
    estimates = np.array([mapping.parameters[name] for name in covariance.names])
    nudged = [dict(zip(covariance.names, it, strict=True)) for it in estimates + _NUDGE * covariance.cholesky.T]
    nudges = [mapping.parameters, *(mapping.parameters | it for it in nudged)]
    sample, sample_shares = _sampled(mapping, rows, shares, sampled)
    missed = (_changes(mapping, rows, shares, nudges) - _changes(mapping, sample, sample_shares, nudges)) / _NUDGE
    return _changes(mapping, sample, sample_shares, points) + Arrays().normal_quantile(uniforms) @ missed


def _distinct(mapping: Mapping, answers: Answers, shares: sparse.csc_array) -> tuple[pd.DataFrame, sparse.csc_array]:
    """Rows that give the same answers are evaluated once."""
    used = np.flatnonzero(abs(shares).sum(axis=0))
    usage = mapping.form_usages.get(answers.form.kind, mapping.usage)
    rows = pd.DataFrame({name: answers.variables[name][used] for name in usage.variables}, range(len(used)))
    kinds = rows.groupby(list(rows), dropna=False).ngroup().to_numpy() if rows.size else np.zeros(len(used), int)
    return rows.iloc[np.unique(kinds, return_index=True)[1]], _pooled(shares[:, used], kinds)


def _pooled(shares: sparse.csc_array, kinds: np.ndarray) -> sparse.csc_array:
    members = (np.ones(len(kinds)), (np.arange(len(kinds)), kinds))
    return sparse.csc_array(shares @ sparse.csc_array(members, (len(kinds), kinds.max(initial=-1) + 1)))


def _sampled(
    mapping: Mapping, rows: pd.DataFrame, shares: sparse.csc_array, size: int
) -> tuple[pd.DataFrame, sparse.csc_array]:
    """The middle row of each run of like utilities in a group, with the whole run's shares."""
    with np.errstate(all="ignore"):
        utility = np.concatenate([mapping.utility(Arrays(mapping.parameters), it) for _, it in _blocks(rows)])
    entries = shares.tocoo()
    group, by_size = np.zeros(len(rows), int), np.argsort(abs(entries.data))
    # The sum in which each row weighs most.
    group[entries.col[by_size]] = entries.row[by_size]
    order = np.lexsort((utility, group))
    starts = (np.arange(len(rows)) % (len(rows) // size) == 0) | (np.diff(group[order], prepend=-1) != 0)
    edges = np.append(np.flatnonzero(starts), len(rows))
    return rows.iloc[order[(edges[:-1] + edges[1:]) // 2]], _pooled(shares[:, order], np.cumsum(starts) - 1)


def _blocks(rows: pd.DataFrame) -> list[tuple[slice, Variables]]:
    places = [slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)]
    return [(at, Variables({name: rows[name].to_numpy()[at] for name in rows})) for at in places]


def _changes(
    mapping: Mapping, rows: pd.DataFrame, shares: sparse.csc_array, points: Sequence[dict[str, float]]
) -> np.ndarray:
    """The sums at each later set of parameters, less those at the first."""
    sums = np.zeros((len(points), shares.shape[0]))
    for at, variables in _blocks(rows):
        own = sparse.csr_array(shares[:, at])
        step = max(BLOCK // own.shape[1], 1)
        for start in range(0, len(points), step):
            announce("draw", start, len(points))
            draws = _SeveralDraws(points[start : start + step])
            with np.errstate(all="ignore"):
                utility = np.broadcast_to(mapping.utility(draws, variables), (draws.count, own.shape[1]))
            sums[start : start + step] += utility @ own.T
    if not np.isfinite(sums).all():
        raise DataError(f"Some draws from the covariance matrix of {mapping.id} give no utility. Check that matrix.")
    return sums[1:] - sums[0]
