"""Everything that a study found. Errors are always predicted minus observed, on rows held out of the fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.rows.report import ReadingReport

_LEAST_UNIQUENESS = 0.005
_HEYWOOD = "The factor analysis left a variable no variance of its own (a Heywood case): its loadings are unreliable."


@dataclass(frozen=True)
class StudySample:
    rows_read: int
    # Rows with a value for all that any candidate uses, and the people behind them.
    observations: int
    people: int
    reading: ReadingReport
    at_floor: int
    at_gap: int
    at_ceiling: int
    # variable, rows (read, but with no usable value)
    missing: pd.DataFrame
    # variable, n, mean, sd, min, p25, median, p75, max; the utility is first
    descriptives: pd.DataFrame
    # dimension, level, n, share; empty without dimensions
    levels: pd.DataFrame
    utilities: np.ndarray


@dataclass(frozen=True)
class Factors:
    """An exploratory factor analysis, with promax rotation, of the source's and the target's variables."""

    method: str
    kmo: float
    bartlett_chi2: float
    bartlett_df: int
    bartlett_p: float
    # Of the correlation matrix, largest first: the scree.
    eigenvalues: np.ndarray
    minimum_average_partial: int
    retained: int
    # How `retained` was chosen, as a phrase.
    retained_by: str
    # variable, factor1, ..., uniqueness
    loadings: pd.DataFrame

    @property
    def caution(self) -> str:
        return _HEYWOOD if self.loadings["uniqueness"].min() < _LEAST_UNIQUENESS else ""


@dataclass(frozen=True)
class Overlap:
    # source, target, spearman, spearman_lower, spearman_upper, pearson, pearson_lower, pearson_upper
    correlations: pd.DataFrame
    bootstrap_samples: int
    factors: Factors | None
    why_no_factors: str = ""


@dataclass(frozen=True)
class Validation:
    # "k-fold", "leave-one-out", "holdout" or "external"
    scheme: str
    folds: int
    # The rows on which every candidate is scored.
    rows: int
    # Whole sentences for a report's methods.
    description: str


@dataclass(frozen=True)
class ExpectedError:
    """For new people, allowing for the mapping's having been chosen on the rows that measured it."""

    rmse: float
    rmse_lower: float
    rmse_upper: float
    mae: float
    resamples: int


@dataclass(frozen=True)
class Recommendation:
    # A value of the tables' `candidate` column.
    candidate: str
    # Fitted to the whole sample.
    mapping: Mapping
    rule: str
    # How the rule led to this candidate, with its figures.
    reason: str
    # For each validation row; capped to the value set's range.
    predicted: np.ndarray
    # The candidates that it averages, if it is an average.
    members: list[str]
    # The rule's choice among single models.
    best_single: str
    # None where there was nothing to choose.
    expected_error: ExpectedError | None


@dataclass(frozen=True)
class StudyResult:
    title: str
    # The data file's name, with no folder.
    data_name: str
    simulated: bool
    seed: int
    value_set: ValueSet
    # The source instrument's title, or "" where none was named.
    instrument: str
    utility: str
    cluster: str | None
    weights: str | None
    # The score that defines the bands, and which end of it is poor health: "low" or "high".
    severity: str
    worst_end: str
    # Each predictor set's right-hand side, by the name in the comparison's `predictors`.
    predictors: dict[str, str]
    sample: StudySample
    external_sample: StudySample | None
    overlap: Overlap
    validation: Validation
    # A row a candidate. The columns are those of `comparison.COLUMNS`.
    comparison: pd.DataFrame
    # candidate, band, low, high, n, observed, predicted, me, se, mae, rmse; the worst band is first
    bands: pd.DataFrame
    # The same columns, by band of the observed utility, lowest first.
    by_observed: pd.DataFrame
    # candidate, variable, group, n, observed, predicted, me, se, mae, rmse
    subgroups: pd.DataFrame
    # candidate, variable, group, reference, observed, predicted, error, se: a group's mean less the reference's
    differences: pd.DataFrame
    # candidate, people, observed, predicted, me, se, mae, rmse: the change from a person's poorest visit to their best
    change: pd.DataFrame
    # candidate, input, measures_health, others, value, utility: made-up respondents, over each input's whole range
    curves: pd.DataFrame
    # input, from, to, a column for each setting of the others, per_unit, largest_rise: of the recommended mapping
    marginal_effects: pd.DataFrame
    # band, low, high, n, share: those with a worst-level EQ-5D answer; empty without dimensions
    worst_level: pd.DataFrame
    # candidate, utility, observed, simulated: the shares at or under each utility, for those that can simulate
    distribution: pd.DataFrame
    simulations: int
    # For each validation row.
    observed: np.ndarray
    severity_scores: np.ndarray
    # The candidates that were fitted, by `candidate`.
    mappings: dict[str, Mapping]
    # The options in each candidate's name.
    options: dict[str, dict[str, Any]]
    # Why each of the others failed.
    failures: dict[str, str]
    recommendation: Recommendation
    # Whole sentences on this run: candidates left out, small bands, levels unseen in a fold.
    notes: list[str]
