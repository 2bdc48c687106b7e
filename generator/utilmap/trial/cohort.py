"""Cohort mode: mean utility from published means, SDs and shares, where there are no patient rows."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from utilmap.algebra.arrays import Arrays
from utilmap.catalogue.conversion import conversion_between, convert_means
from utilmap.errors import DataError
from utilmap.instruments.inputs import Input
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import Prediction, predict
from utilmap.rows.answers import Answers
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, arrange
from utilmap.rows.status import Status, Statuses
from utilmap.trial import spread
from utilmap.trial.draws import DRAWS
from utilmap.trial.intervals import interval
from utilmap.trial.parameters import parameter_changes
from utilmap.trial.published import Cohort, CohortTable, Refused
from utilmap.trial.scored import NO_COVARIANCE, PERSON_FORMS, Named, base_case, options_for_age_and_sex

EXACT = "exact: the mapping is linear in what is given"
APPROXIMATE = "approximate: averaged over the cohort's spread"
ASSUMED = "approximate: averaged over a spread taken from the mapping's estimation sample"
COLUMNS = ["mean", "se", "lower", "upper", "accuracy", "mapping_status", "mapping", "value_set", "uncertainty"]

# What the 95% interval allows for. Real answers follow no beta distribution, which on NHS hip and knee records moves
# the mean by up to 0.008. An SD that is assumed may be out by half, and a correlation that is assumed by 0.3.
SHAPE_DOUBT = 0.01
ASSUMED_SD_DOUBT = 0.5
CORRELATION_DOUBT = 0.3


class _ScoredStandIns(NamedTuple):
    answers: Answers
    weights: np.ndarray
    result: Prediction

    @classmethod
    def scored(cls, mapping: Mapping, answers: Answers, weights: np.ndarray) -> "_ScoredStandIns":
        result = predict(mapping, answers)
        if (refused := np.isnan(result.utility)).any():
            raise Refused(str(result.statuses[int(refused.argmax())]))
        return cls(answers, weights, result)

    @property
    def mean(self) -> float:
        return self.weights @ self.result.utility

    def at_a_limit(self, mapping: Mapping) -> bool:
        limits = mapping.value_set.floor, mapping.value_set.ceiling
        return mapping.cap and bool(np.isin(self.result.utility, limits).any())

    def status(self, least_share: float) -> str:
        shares: dict[str, float] = {}
        for row, weight in enumerate(self.weights):
            for reason in self.result.statuses[row].reasons:
                shares[reason] = shares.get(reason, 0) + weight
        reasons = tuple(reason for reason, share in shares.items() if round(share, 9) >= least_share)
        return str(Status("caution" if reasons else "ok", "", reasons))


def summarise_cohorts(
    mapping: Named,
    data: Data,
    *,
    draws: int = DRAWS,
    seed: int = 1,
    value_set: str | None = None,
    report_on: str | None = None,
    **reading: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """For a table with a row a cohort: `mean`, its interval, its `accuracy` and what its `uncertainty` includes.

    A column such as `oks` holds an input's mean, and `oks_sd` its SD; `female` or `male` holds a share, such as 0.42
    or 42%; `pain=1`, `pain=2` and so on hold the share at each level; and `n`, the cohort's size, adds sampling error.
    """
    options = ReadOptions.of(**reading)
    return reported_cohorts(*base_case(mapping, value_set, report_on), arrange(data, options), options, draws, seed)


def reported_cohorts(
    mapping: Mapping, target: ValueSet, frame: pd.DataFrame, options: ReadOptions, draws: int, seed: int
) -> pd.DataFrame:
    """On `target`, by the DSU's rule for means if that is not the mapping's own value set."""
    results = cohort_results(mapping, frame, options, draws, seed)
    scored = results["mean"].notna().to_numpy()
    if conversion_between(mapping.value_set, target) is None or not scored.any():
        return results
    try:
        table = CohortTable(PERSON_FORMS, frame, options_for_age_and_sex(frame, options))
        cohorts = [table.cohort(row) for _, row in frame[scored].iterrows()]
    except (DataError, Refused) as error:
        raise DataError(
            f"Converting means to {target.id} needs each cohort's age and share of women: {error}"
        ) from None
    age, female = ([it.weights @ it.answers.variables[name] for it in cohorts] for name in ("age", "female"))
    own = results[scored]
    converted = convert_means(own["mean"], mapping.value_set, target.id, age=age, female=female, group=range(len(own)))
    spans = interval(converted.means, (own["se"].to_numpy() * converted.slopes(own["se"])) ** 2, np.array(0))
    results.loc[scored, ["mean", *spans]] = np.column_stack([converted.means, *spans.values()])
    return results.assign(value_set=target.id, conversion=converted.note)


def cohort_results(mapping: Mapping, frame: pd.DataFrame, options: ReadOptions, draws: int, seed: int) -> pd.DataFrame:
    table, results = CohortTable(mapping.forms, frame, options), []
    for _, row in frame.iterrows():
        try:
            results.append(_summary(mapping, table.cohort(row), draws, seed))
        except Refused as refusal:
            results.append({"mapping_status": str(refusal)})
    summary = pd.DataFrame(results, frame.index, COLUMNS).astype({"accuracy": object, "uncertainty": object})
    return summary.assign(mapping=mapping.id, value_set=mapping.value_set.id)


def _summary(mapping: Mapping, cohort: Cohort, draws: int, seed: int) -> dict[str, Any]:
    form, people = cohort.answers.form, _ScoredStandIns.scored(mapping, cohort.answers, cohort.weights)
    open_inputs = [it for it in form.inputs if it.name not in cohort.in_full and math.isfinite(cohort.mean(it))]
    recorded = {it.name: spread.assumed_sd(Arrays(), mapping, it, cohort.mean(it)) for it in open_inputs}
    sds = {name: sd for name, sd in recorded.items() if sd is not None} | cohort.sds
    bent = spread.unsettled(mapping, form, cohort.in_full)
    needed = [it for it in open_inputs if it.name in bent and it.kind != "age"]
    if lacking := [it for it in needed if it.name not in sds]:
        raise Refused(spread.no_spread(lacking[0]))

    accuracy, variances = APPROXIMATE if people.at_a_limit(mapping) else EXACT, {}
    status, spread_out = people.status(0), people if mapping.model.takes_means else _spread_out(mapping, cohort, sds)
    # A linear mapping bends where it is capped.
    if bent or (cohort.sds and spread_out.at_a_limit(mapping)):
        people, status = spread_out, spread_out.status(0.5)
        accuracy = APPROXIMATE if all(it.name in cohort.sds for it in needed) else ASSUMED
        variances["the spread of answers"] = _doubt(mapping, cohort, sds, SHAPE_DOUBT if needed else 0)
    scatter_known = all(it.name in sds for it in open_inputs if it.name in form.used and it.kind != "age")
    if math.isfinite(cohort.people) and scatter_known and not mapping.model.takes_means:
        variances["sampling"] = spread_out.result.utility.var() / (cohort.people - 1)
    if mapping.covariance:
        shares = sparse.csr_array(people.weights[None])
        variances["parameters"] = parameter_changes(mapping, people.answers, shares, draws, seed).var(ddof=1)

    left_out = [] if "sampling" in variances else ["sampling error is left out, as it needs n and the SDs"]
    if not (mapping.covariance or mapping.model.is_tariff):
        left_out.append(NO_COVARIANCE)
    # Doubt about the spread is never the whole of the error.
    has_interval = "sampling" in variances or "parameters" in variances or accuracy == ASSUMED
    spans = interval(np.array(people.mean), np.array(sum(variances.values()) if has_interval else np.nan), np.array(0))
    uncertainty = "; ".join([" + ".join(variances) if has_interval else "none", *left_out])
    results = {name: float(value) for name, value in spans.items()} | {"mean": people.mean, "accuracy": accuracy}
    return results | {"mapping_status": status, "uncertainty": uncertainty}


def _spread_out(
    mapping: Mapping, cohort: Cohort, sds: dict[str, float], correlation: float = spread.USUAL_CORRELATION
) -> _ScoredStandIns:
    form = cohort.answers.form
    places = spread.places(mapping, form, correlation)
    with np.errstate(all="ignore"):
        entered = {it.name: _answers(cohort, it, sds.get(it.name, 0.0), places[it.name]) for it in form.inputs}
        variables = form.variables(Arrays(), entered)
    answers = Answers(form, form.instrument.default_coding, {}, entered, variables, Statuses(spread.STAND_INS))
    return _ScoredStandIns.scored(mapping, answers, np.full(spread.STAND_INS, 1 / spread.STAND_INS))


def _answers(cohort: Cohort, entry: Input, sd: float, places: np.ndarray) -> np.ndarray:
    if entry.name not in cohort.in_full:
        return spread.stand_in(Arrays(), entry, cohort.mean(entry), sd, places)
    values = cohort.answers.variables[entry.variables[0]]
    order = np.argsort(values)
    return values[order][np.searchsorted(np.cumsum(cohort.weights[order]), places)]


def _doubt(mapping: Mapping, cohort: Cohort, sds: dict[str, float], of_shape: float) -> float:
    """The variance whose 95% interval spans what other plausible spreads and correlations would give."""
    doubts = {name: 0 if name in cohort.sds else ASSUMED_SD_DOUBT for name in sds}
    by_spread, by_correlation = [], []
    for sign in (-1, 1):
        others = {name: sd * (1 + sign * doubts[name]) for name, sd in sds.items()}
        by_spread.append(_spread_out(mapping, cohort, others).mean)
        by_correlation.append(
            _spread_out(mapping, cohort, sds, spread.USUAL_CORRELATION + sign * CORRELATION_DOUBT).mean
        )
    return float((of_shape**2 + (np.ptp(by_spread) / 2) ** 2 + (np.ptp(by_correlation) / 2) ** 2) / 1.96**2)
