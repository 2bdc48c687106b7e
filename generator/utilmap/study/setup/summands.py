"""The items of a questionnaire that is not built in, found by arithmetic: the columns that add up to its scores."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from utilmap.estimation.data.health import measures_of_health
from utilmap.estimation.data.problem import Problem
from utilmap.rows.labels import numbers_in
from utilmap.rows.options import ReadOptions
from utilmap.tables.names import plain

_ROWS_READ = 2000
# An item is a whole number, spans no more than this, and is seldom blank.
_WIDEST_ITEM = 10
_MOST_BLANK = 0.1
# With this many more rows than columns, an exact fit is no accident.
_SPARE_ROWS = 30
# Shares of a score's deviation: what its rounding may leave unexplained, and the least that an item adds.
_ROUNDING = 0.03
_LEAST_PART = 0.01


def summands_in(
    frame: pd.DataFrame, sample: Problem, options: ReadOptions
) -> tuple[list[str], dict[str, tuple[float, float]]]:
    """The sample's scores that are weighted sums of the table's columns, and the range of each such column."""
    answers, scores = _possible_items(frame.iloc[sample.rows[:_ROWS_READ]], options), []
    ranges: dict[str, tuple[float, float]] = {}
    for score in measures_of_health(sample, sample.values):
        values = pd.Series(sample.values[score][:_ROWS_READ])
        # An item is no sum of its own total and the other items.
        coarser = answers.loc[:, answers.nunique() < values.nunique()].dropna()
        if len(items := _parts(values[coarser.index], coarser)) > 1:
            scores.append(score)
            lows, highs = answers[items].min(), answers[items].max()
            # A small sample may lack an item's last answer, which its fellows show to be possible.
            ranges |= {it: (max(lows[it] - 1, lows.min()), min(highs[it] + 1, highs.max())) for it in items}
    return scores, ranges


def _possible_items(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    names = [plain(header) for header in frame.columns]
    headers = [
        str(header) for header, name in zip(frame.columns, names, strict=True) if name and names.count(name) == 1
    ]
    table = pd.DataFrame({header: numbers_in(frame, header, options) for header in headers})
    table = table.where(np.isfinite(table))
    is_whole, spans = ~(table % 1 > 0).any(), table.max() - table.min()
    return table.loc[:, is_whole & spans.between(1, _WIDEST_ITEM) & (table.isna().mean() <= _MOST_BLANK)]


def _parts(score: pd.Series, answers: pd.DataFrame) -> list[str]:
    if answers.empty or len(answers) < answers.shape[1] + _SPARE_ROWS:
        return []
    # A subtotal, or a copy of an item, would take a share of its weight.
    centred = (answers - answers.mean())[independent({str(it): answers[it].to_numpy() for it in answers})]
    weights = np.linalg.lstsq(centred, score - score.mean())[0]
    if (score - centred @ weights).std() > _ROUNDING * score.std():
        return []
    return list(centred.columns[abs(weights) * centred.std() > _LEAST_PART * score.std()])


def independent(variables: Mapping[str, np.ndarray]) -> list[str]:
    """Without constants, or totals of other variables. Of a total and its items, the items have fewer values."""
    kept: list[str] = []
    basis = np.empty((0, len(next(iter(variables.values())))))
    for name in sorted(variables, key=lambda name: len(np.unique(variables[name]))):
        centred = variables[name] - variables[name].mean()
        rest = centred - basis @ centred @ basis
        if np.ptp(centred) > 0 and rest @ rest > 1e-3 * (centred @ centred):
            kept.append(name)
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return [name for name in variables if name in kept]
