"""Utilities and statuses for checked answers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from utilmap.algebra.arrays import Arrays
from utilmap.algebra.scalars import Scalars
from utilmap.mapping.outcome import Predictor
from utilmap.mapping.scope import Variables
from utilmap.rows.answers import Answers
from utilmap.rows.idle import refuse_idle_codes
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import Data, read_data, returned
from utilmap.rows.status import UNDEFINED, Statuses

# Rows evaluated at once: their terms stay in the processor's cache, and memory does not grow with the file.
BLOCK = 16_384
# As this version of pandas stores text.
_TEXT = pd.Index([""]).dtype


@dataclass(frozen=True)
class Prediction:
    # NaN where the row is not scored.
    utility: np.ndarray
    statuses: Statuses

    @cached_property
    def status(self) -> np.ndarray:
        """Each row's, in words."""
        return self.statuses.texts()

    def cautions(self) -> dict[str, int]:
        """How many rows have each status that is a caution, the commonest first."""
        return {status.reason: rows for status, rows in self.statuses.counts().items() if status.kind == "caution"}


def blocks(answers: Answers) -> Iterator[tuple[np.ndarray, Variables]]:
    """The positions and variables of the rows that can be scored, a block at a time; at least one."""
    rows = np.flatnonzero(answers.complete)
    if len(rows) == len(answers.complete) <= BLOCK:
        yield rows, Variables(answers.variables)
        return
    for start in range(0, max(len(rows), 1), BLOCK):
        at = rows[start : start + BLOCK]
        # Where no row is left out, a slice saves copying.
        taken = slice(start, start + BLOCK) if len(rows) == len(answers.complete) else at
        yield at, Variables({name: values[taken] for name, values in answers.variables.items()})


def predict(mapping: Predictor, answers: Answers, parameters: Mapping[str, float] | None = None) -> Prediction:
    """`parameters` replace the estimates, for a PSA draw."""
    alone = len(answers.complete) == 1 and answers.complete[0]
    xp = (Scalars if alone else Arrays)(parameters or mapping.parameters)
    utility, statuses = np.full(len(answers.complete), np.nan), answers.statuses.copy()
    for at, variables in blocks(answers):
        if alone:
            variables = Variables({name: values[0] for name, values in variables.items()})
        with np.errstate(all="ignore"):
            outcome = mapping.evaluate(xp, variables)
        utility[at] = outcome.utility
        for condition, message in outcome.cautions:
            if np.count_nonzero(condition):
                statuses.caution(at[np.broadcast_to(condition, at.shape)], message)
        if np.count_nonzero(outcome.undefined.condition):
            refused = at[np.broadcast_to(outcome.undefined.condition, at.shape)]
            utility[refused] = np.nan
            statuses.assign(refused, [UNDEFINED])
    return Prediction(utility, statuses)


def result_columns(mapping: Predictor, result: Prediction, index: pd.Index) -> pd.DataFrame:
    # pandas checks each cell of a column of text, so it is given only the distinct ones.
    texts = pd.array([mapping.value_set.id, *map(str, result.statuses.distinct)], _TEXT)
    codes = result.statuses.codes
    columns = {
        "mapped_utility": result.utility,
        "mapped_value_set": texts.take(np.zeros_like(codes)),
        "mapping_status": texts.take(codes + 1),
    }
    return pd.DataFrame(columns, index=index, copy=False)


def predict_frame(
    mapping: Predictor, data: Data, options: ReadOptions, keep_columns: bool | None = None
) -> pd.DataFrame:
    table, answers = read = read_data(data, mapping.forms, options)
    refuse_idle_codes(answers.layout, answers.coding, options)
    return returned(data, read, result_columns(mapping, predict(mapping, answers), table.index), options, keep_columns)
