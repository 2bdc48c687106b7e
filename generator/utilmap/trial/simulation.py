"""Simulated patients: utilities drawn from the model's own distribution for each row."""

from typing import Unpack

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.catalogue.loading import load
from utilmap.errors import DataError
from utilmap.files import PathLike
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import Prediction, blocks, predict
from utilmap.progress import report
from utilmap.rows.answers import Answers
from utilmap.rows.labels import people_in
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, read_data
from utilmap.rows.report import reading_report
from utilmap.trial.basis import Basis, with_basis
from utilmap.trial.draws import is_uniform, seeded_uniforms

MOST_VALUES = 50_000_000
# Keeps these numbers apart from the PSA draws of the same seed.
_STREAM = 1


def simulate_from(mapping: Mapping, answers: Answers, uniforms: np.ndarray) -> np.ndarray:
    """`uniforms` is (..., rows, model.uniforms), and the result (..., rows).

    It is NaN where the row is not scored, or a number of its own is not strictly between 0 and 1.
    """
    return _where_scored(predict(mapping, answers), _drawn(mapping, answers, uniforms))


def simulate_replicates(mapping: Mapping, answers: Answers, replicates: int, seed: int) -> np.ndarray:
    """(replicates, rows). A replicate does not depend on how many follow it."""
    return _where_scored(predict(mapping, answers), _replicates(mapping, answers, replicates, seed))


def _where_scored(prediction: Prediction, drawn: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(prediction.utility), drawn, np.nan)


def _drawn(mapping: Mapping, answers: Answers, uniforms: np.ndarray) -> np.ndarray:
    xp = Arrays(mapping.parameters)
    drawn = np.full(uniforms.shape[:-1], np.nan)
    with np.errstate(all="ignore"):
        for at, variables in blocks(answers):
            drawn[..., at] = mapping.draw(xp, variables, list(np.moveaxis(uniforms[..., at, :], -1, 0)))
    return np.where(is_uniform(xp, uniforms).all(axis=-1), drawn, np.nan)


def _replicates(mapping: Mapping, answers: Answers, replicates: int, seed: int) -> np.ndarray:
    rows = len(answers.complete)
    if not 1 <= replicates <= MOST_VALUES / max(rows, 1):
        raise DataError(f"Ask for 1 to {MOST_VALUES // max(rows, 1):,} replicates of these {rows:,} rows.")
    batch = max(1, 500_000 // max(rows, 1))
    drawn = []
    for start in range(0, replicates, batch):
        report("replicate", start + 1, replicates)
        shape = (min(batch, replicates - start), rows, mapping.model.uniforms)
        uniforms = seeded_uniforms(shape, seed, _STREAM, skip=start * rows * mapping.model.uniforms)
        drawn.append(_drawn(mapping, answers, uniforms))
    return np.concatenate(drawn)


def infeasible(mapping: Mapping, drawn: np.ndarray) -> int:
    """How many draws lie outside the value set's range, as a linear model's can."""
    rounded = Arrays().rounded(drawn)
    return int(np.count_nonzero((rounded < mapping.value_set.floor) | (rounded > mapping.value_set.ceiling)))


def simulate(
    mapping: Mapping | PathLike,
    data: Data,
    *,
    replicates: int = 1,
    seed: int = 1,
    value_set: str | None = None,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """`row`, `replicate` (both from 1) and `simulated_utility`, which is empty for a row that cannot be scored.

    Draws are never capped, since that would shift their mean: `attrs["infeasible"]` counts those outside
    the value set's range.
    """
    mapping, options = load(mapping, value_set), ReadOptions.of(**reading)
    frame, answers = read_data(data, mapping.forms, options)
    prediction = predict(mapping, answers)
    drawn = _where_scored(prediction, _replicates(mapping, answers, replicates, seed))
    rows, numbers = np.indices(drawn.T.shape).reshape(2, -1) + 1
    result = pd.DataFrame({"row": rows, "replicate": numbers, "simulated_utility": drawn.T.ravel()})
    result.attrs["infeasible"] = infeasible(mapping, drawn)
    account, used = reading_report(frame, answers, options), np.isfinite(drawn[0])
    basis = Basis(
        mapping=mapping.id,
        value_set=mapping.value_set.id,
        people=len(pd.unique(people_in(frame, account.id_column, options)[used])),
        rows=int(used.sum()),
        rows_left_out=int((~used).sum()),
        uncertainty="each person's scatter about their prediction, at the parameters' estimates",
        person=account.id_column,
        cautions=prediction.cautions(),
        reading=account,
    )
    return with_basis(result, [basis], about=True)
