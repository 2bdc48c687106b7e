"""From a problem to its fitted components: designs, the search, merging, and names on the raw scale."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from utilmap.errors import FitError
from utilmap.estimation.data.design import column_count, design_of, level_masks, require_few_parameters
from utilmap.estimation.data.item_prior import item_prior
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.mixture.likelihood import Family
from utilmap.estimation.mixture.products import RawTerms
from utilmap.estimation.mixture.race import SPIKE, unsettled_rows
from utilmap.estimation.mixture.rows import MixtureRows
from utilmap.estimation.mixture.search import Search
from utilmap.estimation.mixture.starts import from_posterior
from utilmap.estimation.solvers.matrices import standardiser
from utilmap.estimation.solvers.newton import Ascent
from utilmap.estimation.solvers.shrinkage import shrunk_maximum
from utilmap.messages import Setting

_FEW_STARTS = 3
_RARE_ROWS = 250
_RARE_SHARE = 0.15
_ROWS_A_PARAMETER = 3
_LARGE_STEP = 0.6  # in a component's own widths


@dataclass(frozen=True)
class Components:
    """What to fit. The names are patterns for a component's number; `outcome` and masks cover every row."""

    family: Family
    count: int
    outcome: np.ndarray
    rows: np.ndarray
    scale_name: str
    mean_name: str = "component{}"
    mean_needs: Sequence[np.ndarray] = ()
    membership_needs: Sequence[np.ndarray] = ()
    starts: int | None = None


def fit_components(problem: Problem, wanted: Components) -> Estimate:
    mean, membership = (column_count(problem.equations[name], problem.levels) for name in ("mean", "membership"))
    require_few_parameters(wanted.count * mean + (wanted.count - 1) * membership)
    part, search = _shrunk(problem, wanted) if problem.shrink else _most_likely(problem, wanted)
    if wanted.count > 1:
        part.statistics["Starts"] = search.summary
        if search.agreeing == 1 and search.tried > _FEW_STARTS and not search.scouted:
            part.notes.append(
                "No second, independent start reached this maximum, so a higher one may exist. Try more starts, "
                "or fewer components."
            )
        if problem.formula.parts == 1 and (followed := problem.variables("membership")):
            part.notes.append(
                f"The formula has no second part, so membership follows {', '.join(followed)}. End it with | 1 for "
                "constant shares."
            )
    elif min(problem.parts, problem.formula.parts) > 1 and problem.equations["membership"]:
        part.notes.append("The formula's second part, for membership, is not used: there is one component.")
    return part


def _most_likely(problem: Problem, wanted: Components) -> tuple[Estimate, Search]:
    sample = _DesignedRows(problem, wanted)
    first = search = sample.searched(tolerant=problem.merge and sample.has_levels)
    # Whether a level separates a component is only known once the components are.
    while (best := search.best) and search.tolerant and (merged := sample.merged(best)):
        if merged.names == sample.names:
            first = search = sample.searched(tolerant=False)
            break
        posterior = np.empty((wanted.count, len(merged.raw.weights)))
        posterior[:, merged.places] = sample.mixture.posterior(best.parameters)[:, sample.places]
        sample, search = merged, Search(wanted.family, merged.mixture, tolerant=True)
        if not search.climb([from_posterior(search.rough, 0.999 * posterior + 0.001 / wanted.count)]):
            first = search = sample.searched(tolerant=True)
    if not search.best:
        raise FitError(_failure(search))
    return sample.part(search.best), first


def _shrunk(problem: Problem, wanted: Components) -> tuple[Estimate, Search]:
    """The search is on the total, where it is quick and steady. From its maximum the items are let go."""
    sample = _DesignedRows(problem, wanted)
    mixture, rows, (of_mean, of_membership) = sample.mixture, sample.mixture.rows, sample.priors
    to_mean = standardiser(of_mean.totals @ rows.mean, rows.weights) @ of_mean.totals
    to_membership = standardiser(of_membership.totals @ rows.membership, rows.weights) @ of_membership.totals
    on_totals = replace(rows, mean=to_mean @ rows.mean, membership=to_membership @ rows.membership, raw_mean=None)
    search = Search(wanted.family, wanted.family(on_totals, wanted.count))
    search.run([], wanted.starts, problem.seed)
    if not search.best:
        raise FitError(_failure(search))
    slopes, scale, membership = search.mixture.split(search.best.parameters)
    slopes, priors = slopes @ to_mean, []
    slopes[:, 1:] = np.where(of_mean.is_step, np.maximum(slopes[:, 1:], 0), slopes[:, 1:])
    for component, unit in enumerate(mixture.unit(scale).ravel()):
        priors.append(of_mean.placed(component * mixture.width + 1, _LARGE_STEP * unit))
        if component < wanted.count - 1:
            priors.append(of_membership.placed(component * mixture.width + mixture.terms + 2, 1.0, ordered=False))
    maximum = shrunk_maximum(mixture, mixture.join(slopes, scale, membership @ to_membership), priors)
    if wanted.count > 1 and mixture.is_spike(maximum.parameters):
        raise FitError(f"Once the items were let go from their total, {SPIKE}. Try fewer components.")
    from_raw = np.linalg.inv(sample.to_raw(maximum.parameters)[sample.listed])
    return sample.part(Ascent.begin(mixture, maximum.parameters)).shrunk(maximum, from_raw), search


def _failure(search: Search) -> str:
    if search.mixture.components == 1:
        return (
            f"The model cannot be fitted: {next(iter(search.discarded))}. This happens when the terms "
            "predict some utilities exactly, such as who is in full health. Try fewer terms."
        )
    reasons = "; ".join(f"in {count}, {reason}" for reason, count in search.discarded.most_common())
    return (
        f"None of {search.tried} starts reached a regular maximum with {search.mixture.components} "
        f"components: {reasons}. Try fewer components, or fewer terms."
    )


class _DesignedRows:
    """The collapsed rows under one pair of designs, raw and standardised."""

    def __init__(self, problem: Problem, wanted: Components) -> None:
        self.problem, self.wanted = problem, wanted
        shares = problem if wanted.count > 1 else problem.with_equation("membership", ())
        self.priors = [item_prior(problem), item_prior(shares, "membership")] if problem.shrink else []
        self.mean, self.membership = [prior.design for prior in self.priors] or [
            design_of(problem, "mean", wanted.rows, wanted.mean_needs),
            design_of(shares, "membership", wanted.rows, wanted.membership_needs),
        ]
        self.names = self._names()
        everyone = MixtureRows(wanted.outcome, problem.weights, self.mean.matrix.T, self.membership.matrix.T)
        used = everyone if wanted.rows.all() else everyone.take(np.flatnonzero(wanted.rows))
        self._require_enough(used.outcome)
        self.raw, self.places = used.collapsed()
        self._changes = [prior.change for prior in self.priors] or [
            standardiser(terms, self.raw.weights) for terms in (self.raw.mean, self.raw.membership)
        ]
        standard = replace(
            self.raw,
            mean=self._changes[0] @ self.raw.mean,
            membership=self._changes[1] @ self.raw.membership,
            raw_mean=RawTerms(self._changes[0], self.raw.mean),
        )
        self.mixture = wanted.family(standard, wanted.count)

    def _names(self) -> list[str]:
        """In the order of the mixture's vector."""
        names, wanted = [], self.wanted
        for number in range(1, wanted.count + 1):
            names += [f"{wanted.mean_name.format(number)}/{term}" for term in self.mean.names]
            names.append(wanted.scale_name.format(number))
            names += [f"membership{number}/{term}" for term in self.membership.names]
        return names[: -len(self.membership.names)]

    def _require_enough(self, outcome: np.ndarray) -> None:
        count = self.wanted.count
        if count > 1 and not self.priors and len(outcome) < _ROWS_A_PARAMETER * len(self.names):
            raise FitError(
                f"There are too few rows: {len(outcome):,} for the {len(self.names)} parameters of {count} "
                f"components, and each needs at least {_ROWS_A_PARAMETER}. Try fewer components, or fewer terms."
            )
        if np.ptp(outcome) == 0:
            raise FitError("The utilities left to model are all the same. Check the utility column.")

    @property
    def has_levels(self) -> bool:
        effects = (*self.mean.effects, *self.membership.effects)
        return any(factor.kind == "levels" for effect in effects for factor in effect)

    def searched(self, tolerant: bool) -> Search:
        search = Search(self.wanted.family, self.mixture, tolerant)
        earlier = self._as_start(self.problem.start.parameters) if self.problem.start else None
        if earlier is not None and search.climb([earlier]):
            return search
        if self.problem.start_values is not None:
            if (given := self._as_start(self.problem.start_values)) is None:
                raise FitError(Setting("start_from"), f" must have this model's parameters: {', '.join(self.names)}.")
            search.climb([given], patient=True)
        search.run(self._rare_levels(), self.wanted.starts, self.problem.seed)
        return search

    def _rare_levels(self) -> list[np.ndarray]:
        weights = self.raw.weights
        return [
            np.flatnonzero(level)
            for level in level_masks(self.mean, self.raw.mean)
            if 1 < level.sum() <= _RARE_ROWS and weights[level].sum() <= _RARE_SHARE * weights.sum()
        ]

    def _as_start(self, parameters: Mapping[str, float]) -> np.ndarray | None:
        """These parameters, standardised, if they are of these effects. Their levels may be grouped otherwise."""
        earlier = {name: value for name, value in parameters.items() if not name.startswith("mass_")}
        if {re.sub("=[^:]*", "", name) for name in earlier} != {re.sub("=[^:]*", "", n) for n in self.names}:
            return None
        by_first_level = {name.split(",")[0]: value for name, value in earlier.items()}
        raw = [earlier.get(name, by_first_level.get(name.split(",")[0], 0.0)) for name in self.names]
        slopes, scale, membership = self.mixture.split(np.array(raw))
        mean_back, membership_back = map(np.linalg.inv, self._changes)
        return self.mixture.join(slopes @ mean_back, scale, membership @ membership_back)

    def merged(self, best: Ascent) -> "_DesignedRows | None":
        """This sample with the levels merged that the best maximum leaves unsettled; None if there are none."""
        wanted, unsettled = self.wanted, unsettled_rows(self.mixture, best)
        if not np.any(unsettled):
            return None
        settled = np.zeros((2, self.problem.n), dtype=bool)
        settled[:, wanted.rows] = ~np.array(unsettled)[:, self.places]
        # Where most rows are unsettled the fault is a whole component's, and no level's.
        if settled.sum(axis=1).min() < len(self.places) / 2:
            return self
        mean, membership = [*wanted.mean_needs, settled[0]], [*wanted.membership_needs, settled[1]]
        return _DesignedRows(self.problem, replace(wanted, mean_needs=mean, membership_needs=membership))

    def _order(self, standardised: np.ndarray) -> np.ndarray:
        """The components by their mean at the average of the terms, so that the start cannot relabel them."""
        return np.argsort(self.mixture.split(standardised)[0][:, 0])

    def to_raw(self, standardised: np.ndarray) -> np.ndarray:
        """The matrix that takes such a vector to the raw scale, with its components in order."""
        order = self._order(standardised)
        slopes, scale, membership = (part[order] for part in self.mixture.split(np.eye(len(standardised))))
        return self.mixture.join(slopes @ self._changes[0], scale, membership @ self._changes[1]).T

    @property
    def listed(self) -> np.ndarray:
        """The vector's places as a summary lists them: the means, the memberships, the scales."""
        mixture = self.mixture
        kinds = np.tile(np.repeat([0, 2, 1], [mixture.terms, 1, mixture.shares]), mixture.components)
        return np.argsort(kinds[: mixture.size], kind="stable")

    def part(self, maximum: Ascent) -> Estimate:
        to_raw, listed = self.to_raw(maximum.parameters), self.listed
        estimates, from_raw = to_raw @ maximum.parameters, np.linalg.inv(to_raw[listed])

        def scores() -> np.ndarray:
            raw = self.wanted.family(self.raw, self.wanted.count)
            table, collapsed = np.zeros((raw.size, self.problem.n)), raw.scores(estimates)
            for line, place in zip(table, listed, strict=True):
                line[self.wanted.rows] = collapsed[place, self.places]
            return table.T

        parameters = {self.names[place]: float(estimates[place]) for place in listed}
        notes = [*self.mean.notes, *self.membership.notes]
        part = Estimate(
            None, parameters, float(maximum.value), from_raw.T @ maximum.hessian @ from_raw, scores, notes=notes
        )
        if self.wanted.count > 1:
            shares = self.mixture.average_shares(maximum.parameters)[self._order(maximum.parameters)]
            part.statistics["Component shares"] = ", ".join(f"{share:.1%}" for share in shares)
        return part
