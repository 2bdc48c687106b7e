"""Mean utility or QALYs by group, the differences between groups, and several mappings side by side."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from utilmap.catalogue.loading import load
from utilmap.errors import MappingError
from utilmap.mapping import applicability as comparison
from utilmap.messages import Setting
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, read_data
from utilmap.rows.report import reading_report
from utilmap.trial.basis import with_basis
from utilmap.trial.design import Design, DesignKeywords, split_options
from utilmap.trial.draws import DRAWS
from utilmap.trial.estimates import GroupEstimate, estimates
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.intervals import interval, of_differences
from utilmap.trial.means import Means
from utilmap.trial.scored import Named, Scored, read_scenarios
from utilmap.trial.simulation import simulate_replicates

RESIDUAL_VALUES = 2_000_000


def summarise(
    mapping: Named,
    data: Data,
    *,
    utility: str | None = None,
    scenarios: Sequence[Named] | Named = (),
    mixed_value_sets: bool = False,
    reference: str | None = None,
    draws: int = DRAWS,
    seed: int = 1,
    sampling_only: bool = False,
    residual: bool = False,
    value_set: str | None = None,
    report_on: str | None = None,
    **options: Unpack[DesignKeywords],
) -> pd.DataFrame:
    """A row a group: `n`, `n_unscored`, `mean`, `sd`, `se`, and a 95% interval `lower` to `upper`.

    With several groups, `difference` and its own interval compare each with `reference` (by default the first).
    `scenarios` are other mappings, whose rows follow, on the same value set. `utility` is a column that is already
    scored, on the value set `mapping`. With `time` or `duration` the figures are QALYs. `basis_of` the result gives
    its counts, cautions and assumptions.
    """
    design, reading = split_options(options)
    frame, scored = read_scenarios(
        mapping,
        data,
        reading,
        value_set=value_set,
        scenarios=scenarios,
        utility=utility,
        report_on=report_on,
        mixed_value_sets=mixed_value_sets,
        design=design,
    )
    return summary_table(
        scored,
        frame,
        design,
        reading,
        reference=reference,
        draws=draws,
        seed=seed,
        sampling_only=sampling_only,
        residual=residual,
    )


def summary_table(
    scenarios: Sequence[Scored],
    frame: pd.DataFrame,
    design: Design,
    reading: ReadOptions,
    followed: Sequence[FollowUp] = (),
    *,
    reference: str | None = None,
    draws: int = DRAWS,
    seed: int = 1,
    sampling_only: bool = False,
    residual: bool = False,
) -> pd.DataFrame:
    """The table of `summarise`, from rows that are already scored."""
    tables, bases = [], []
    for estimate in estimates(scenarios, frame, design, reading, followed):
        scored, means, others = estimate.scored, estimate.means, {}
        changes = None if sampling_only else scored.parameter_changes(means.shares, draws, seed)
        if changes is not None:
            others["parameters"] = np.atleast_2d(np.cov(changes, rowvar=False))
        if residual:
            others["residual"] = _residual_covariance(estimate, seed)
        basis = estimate.basis([*means.sources, *others])
        columns = _columns(means, sum(others.values(), means.sampling), means.grouping.references(reference))
        columns |= {"mapping": basis.mapping, "value_set": basis.value_set, "uncertainty": basis.uncertainty}
        columns |= {"people": means.people, "rows": means.rows}
        if scored.conversion:
            columns["conversion"] = scored.conversion
        tables.append(pd.DataFrame(_group_columns(means, columns) | columns))
        bases.append(basis)
    return with_basis(pd.concat(tables, ignore_index=True), bases)


def applicability(
    mapping: Named, data: Data, *, value_set: str | None = None, **reading: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """The data against the mapping's estimation sample: ranges, share in poor health, rows cautioned."""
    mapping = load(mapping, value_set)
    options = ReadOptions.of(**reading)
    frame, answers = read_data(data, mapping.forms, options)
    table = comparison.applicability(mapping, answers)
    table.attrs["reading"] = reading_report(frame, answers, options).as_dict()
    table.attrs["about"] = {"Mapping": mapping.id, "Value set": mapping.value_set.id}
    return table


def _residual_covariance(estimate: GroupEstimate, seed: int) -> np.ndarray:
    """What real utilities would add by scattering about their predictions, independently from row to row."""
    mapping, answers = estimate.scored.mapping, estimate.scored.answers
    if mapping.why_no_simulation or answers is None:
        raise MappingError(Setting("residual", True), f" needs simulated patients. {mapping.why_no_simulation}")
    replicates = max(20, RESIDUAL_VALUES // len(answers.complete))
    variances = np.nan_to_num(simulate_replicates(mapping, answers, replicates, seed).var(axis=0, ddof=1))
    shares = estimate.scored.own_shares(estimate.means.shares)
    return ((shares * variances) @ shares.T).toarray()


def _group_columns(means: Means, results: dict[str, Any]) -> dict[str, list[str]]:
    """Under their own headers, unless a result has the same one."""
    columns = means.grouping.columns
    other_name = "group" if len(columns) == 1 else "group_{}"
    return {other_name.format(name) if name in results else name: labels for name, labels in columns.items()}


def _columns(means: Means, covariance: np.ndarray, references: np.ndarray) -> dict[str, Any]:
    sampling, freedom = means.sampling, means.freedom
    noise = np.diag(sampling) ** 2 / freedom
    columns: dict[str, Any] = {"n": means.n, "n_unscored": means.n_unscored, "mean": means.mean, "sd": means.sd}
    columns |= interval(means.mean, np.diag(covariance), noise) | means.details
    if len(references) > 1:
        compared = references != np.arange(len(references))
        differences = np.where(compared, means.mean - means.mean[references], np.nan)
        variances = np.where(compared, of_differences(covariance, references), np.nan)
        # The same people in two groups can make a difference far surer than either mean.
        paired = of_differences(sampling, references) ** 2 / np.minimum(freedom, freedom[references])
        spans = interval(differences, variances, np.minimum(noise + noise[references], paired))
        columns |= {"reference": np.array(means.grouping.labels, object)[references], "difference": differences}
        columns |= {f"difference_{name}": values for name, values in spans.items()}
    return columns
