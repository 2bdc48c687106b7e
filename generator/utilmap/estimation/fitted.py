"""An estimate as a Mapping that stands alone. It describes its sample, and holds none of its rows."""

import math
import re
from collections.abc import Sequence

import numpy as np

from utilmap.algebra.namespace import DECIMALS
from utilmap.errors import FitError
from utilmap.estimation.against_ols import remarks_against_ols
from utilmap.estimation.data.accepted import accepted
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.draw_drift import require_steady_draws
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.importance import importance
from utilmap.estimation.models import AVERAGE
from utilmap.estimation.registry import find_model
from utilmap.estimation.summary import summary_of
from utilmap.instruments.inputs import Input
from utilmap.instruments.terms import Levels
from utilmap.mapping.examples import example_checks
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.scope import Equations
from utilmap.mapping.usage import usage_of
from utilmap.messages import Setting
from utilmap.rows.report import ReadingReport
from utilmap.schema import validated


class FittedMapping(Mapping):
    _reading: ReadingReport | None = None

    @property
    def reading(self) -> ReadingReport | None:
        """How the data were read. It is not saved with the mapping."""
        return self._reading

    @property
    def n(self) -> int | None:
        return self.sample.n

    @property
    def log_likelihood(self) -> float | None:
        return self.estimation.log_likelihood if self.estimation else None

    @property
    def aic(self) -> float | None:
        return self._statistic("AIC")

    @property
    def bic(self) -> float | None:
        return self._statistic("BIC")

    def _statistic(self, label: str) -> float | None:
        found = self.estimation.statistics.get(label) if self.estimation else None
        return None if found is None else float(found)

    def summary(self) -> str:
        return summary_of(self)


def as_mapping(problem: Problem, estimate: Estimate, id: str | None = None, title: str | None = None) -> FittedMapping:
    model = AVERAGE if estimate.model_name == AVERAGE.name else find_model(estimate.model_name)
    instrument, parameters = problem.glossary.instrument, estimate.parameters
    usage = usage_of(estimate.model.mean, parameters, Equations(parameters), problem.target.value_set)
    as_levels = {factor.variable for term in usage.terms for factor in term.factors if isinstance(factor, Levels)}
    as_levels |= {factor.variable for factor in problem.factors(*problem.equations) if factor.kind == "levels"}
    used = [name for name in problem.values if name in usage.variables]
    if not used:
        # A mapping needs an input to have rows at all.
        used = list(problem.values)[:1]
    inputs = [entry for entry in problem.glossary.inputs.values() if set(entry.variables) & set(used)]
    source = instrument.title if instrument else _listed([entry.label or entry.name for entry in inputs])
    notes = [*problem.notes, *estimate.notes, *(_legend(entry) for entry in inputs if entry.kind == "category")]
    covariates = [accepted(entry, problem, entry.name in as_levels) for entry in inputs]
    for questionnaire in dict.fromkeys(it for _, it in covariates if it):
        names = _listed([entry.name for entry, it in covariates if it == questionnaire])
        notes.append(f"{questionnaire} was recognised, so the mapping accepts only its possible values of {names}.")
    if problem.formula.parts > model.parts:
        notes.append(f"{model.name} uses only the first {model.parts} of the formula's {problem.formula.parts} parts.")
    if inside := len(problem.inside_gap):
        notes.append(
            f"{inside:,} utilities lie between {problem.target.gap:g} and {problem.target.ceiling:g}, where "
            f"{problem.target.id} has no value. Check that it is their value set, and that they are not crosswalked."
        )
    if model.learner:
        notes.append(
            "Importance is measured on the rows that the model was fitted to, so it overstates any variable that the "
            "model overfits."
        )
    fields = {
        "id": id or re.sub(r"[^\w-]+", "-", f"{model.name}-{problem.target.id}".lower()),
        "title": title or f"{model.title}: {source} to {problem.target.value_set.title}",
        "provenance": "Fitted with utilmap.",
        "notes": [*estimate.cautions, *remarks_against_ols(problem, estimate, used)],
        "instrument": instrument,
        "covariates": [entry for entry, _ in covariates],
        "value_set": problem.target.value_set,
        "model": estimate.model,
        "parameters": parameters,
        "sample": _sample(problem, used),
        "estimation": {
            "model": model.name,
            "formula": estimate.formula or problem.formula.text,
            "n": problem.n,
            "log_likelihood": estimate.log_likelihood,
            "options": estimate.options.model_dump(exclude_none=True) | {"seed": problem.seed},
            "statistics": _statistics(problem, estimate),
            "importance": importance(problem, estimate) if model.learner else {},
            "notes": notes,
        },
        **_uncertainty(problem, estimate),
    }
    mapping = validated(FittedMapping, fields, "The fitted model")
    # Check cases change nothing that a mapping works out from its fields, so a plain copy is safe.
    mapping = mapping.model_copy(update={"checks": example_checks(mapping, mapping.form()) if used else []})
    mapping._reading = problem.reading
    return mapping


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:4])} and others" if len(names) > 4 else ", ".join(names) or "a constant"


def _legend(entry: Input) -> str:
    return f"The levels of {entry.name} are: {'; '.join(f'{at} = {it}' for at, it in enumerate(entry.labels, 1))}."


def _uncertainty(problem: Problem, estimate: Estimate) -> dict:
    if estimate.covariance is None:
        return {}
    names, matrix = list(estimate.parameters), (estimate.covariance + estimate.covariance.T) / 2
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise FitError(
            "There are too few rows for a covariance matrix: some combination of the terms rests on a single "
            "person. Use fewer terms or levels, with ",
            Setting("merge", True),
            ".",
        ) from None
    require_steady_draws(problem, estimate, root)
    errors = dict(zip(names, np.sqrt(matrix.diagonal()).tolist(), strict=True))
    return {"covariance": {"names": names, "matrix": matrix.tolist()}, "standard_errors": errors}


def _sample(problem: Problem, used: Sequence[str]) -> dict:
    numeric = {name: problem.values[name] for name in used if not problem.glossary.is_category(name)}
    if "male" in numeric:
        numeric["female"] = 1 - numeric["male"]
    names, table = [*numeric, "utility"], np.array([*numeric.values(), problem.y])
    lows, highs, means = table.min(axis=1).tolist(), table.max(axis=1).tolist(), table.mean(axis=1)
    table -= means[:, None]
    covariance = table @ table.T / (problem.n - 1)
    varying = [at for at, name in enumerate(numeric) if lows[at] < highs[at] and name != "male"]
    people = "" if problem.clusters is None else f" in {problem.cluster_count:,} clusters"
    return {
        "description": f"{problem.n:,} observations{people}, with utilities from {lows[-1]:.3f} to "
        f"{highs[-1]:.3f} (mean {means[-1]:.3f}, standard deviation {math.sqrt(covariance[-1, -1]):.3f}).",
        "n": problem.n,
        # Rounded as a prediction rounds what it compares with them.
        "ranges": {
            name: (round(lows[at], DECIMALS), round(highs[at], DECIMALS))
            for at, name in enumerate(numeric)
            if name not in ("female", "male")
        },
        "means": dict(zip(names, means.tolist(), strict=True)),
        **_spreads([names[at] for at in varying], covariance[np.ix_(varying, varying)]),
    }


def _spreads(names: list[str], covariance: np.ndarray) -> dict:
    """What a cohort known only by its means is taken to share with this sample."""
    deviations = np.sqrt(covariance.diagonal())
    spreads: dict = {"sds": {name: float(f"{it:.6g}") for name, it in zip(names, deviations, strict=True)}}
    if len(names) > 1:
        matrix = covariance / np.outer(deviations, deviations)
        spreads["correlations"] = {"names": names, "matrix": ((matrix + matrix.T) / 2).round(4).tolist()}
    return spreads


def _statistics(problem: Problem, estimate: Estimate) -> dict:
    statistics: dict = {"Parameters": estimate.size} if estimate.size else {}
    if estimate.log_likelihood is not None:
        deviance = -2 * float(estimate.log_likelihood)
        statistics |= {"AIC": deviance + 2 * estimate.size, "BIC": deviance + math.log(problem.n) * estimate.size}
    statistics |= {"Rows left out": problem.dropped} if problem.dropped else {}
    target = problem.target
    for name, limit in {"floor": target.floor, "gap": target.gap, "ceiling": target.ceiling}.items():
        if limit is not None:
            statistics[f"Rows at the {name}"] = int(np.count_nonzero(problem.y == limit))
    own = {label: it.item() if isinstance(it, np.generic) else it for label, it in estimate.statistics.items()}
    return statistics | own
