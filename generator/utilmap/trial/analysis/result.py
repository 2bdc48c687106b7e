"""What the analysis of a trial found. It holds counts, means and coefficients, and no patient's row."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.trial.analysis.mapping_use import MappingUse
from utilmap.trial.analysis.plan import TrialPlan
from utilmap.trial.intervals import interval
from utilmap.trial.population.adjustment import Shortfall, general_utility
from utilmap.trial.repeated.observations import FitSummary


@dataclass(frozen=True)
class StateEstimates:
    """One model of one mapping's utilities. The estimates are the states' means, and then the events' decrements."""

    mapping: str
    value_set: ValueSet
    fit: FitSummary
    coefficient_freedom: np.ndarray
    states: list[str]
    # By event: the share of the rows fitted that have it.
    events: dict[str, float]
    # By estimate.
    people: np.ndarray
    rows: np.ndarray
    estimates: np.ndarray
    covariance: np.ndarray
    # The sampling variance squared, over its degrees of freedom.
    noise: np.ndarray
    # By state: the plain `mean` and `std` of its rows. By coefficient of a term: the mean that it is held at.
    observed: pd.DataFrame
    held_at: dict[str, float]
    uncertainty: str
    conversion: str = ""

    @property
    def names(self) -> list[str]:
        return [*self.states, *self.events]

    @property
    def without_events(self) -> np.ndarray:
        """The states' means, had no row had an event."""
        means, decrements = np.split(self.estimates, [len(self.states)])
        return means - decrements @ np.array(list(self.events.values()))

    @property
    def means_without_events(self) -> pd.DataFrame:
        """`mean` and its interval, by state."""
        states = len(self.states)
        weights = np.hstack([np.eye(states), -np.tile(list(self.events.values()), (states, 1))])
        variances = (weights @ self.covariance @ weights.T).diagonal()
        # With the degrees of freedom of the state's own mean, which is most of it.
        noise = (self.noise / self.covariance.diagonal() ** 2)[:states] * variances**2
        return pd.DataFrame({"mean": self.without_events} | interval(self.without_events, variances, noise))

    def _table(self, header: str, estimate: str) -> pd.DataFrame:
        columns = {"mapping": self.mapping, "model": self.fit.model, header: self.names}
        counts = {"people": self.people, "rows": self.rows, estimate: self.estimates}
        return pd.DataFrame(columns | counts | interval(self.estimates, self.covariance.diagonal(), self.noise))

    @property
    def _basis(self) -> dict[str, str]:
        basis = {"value_set": self.value_set.id, "uncertainty": self.uncertainty}
        return basis | {"conversion": self.conversion} if self.conversion else basis

    @property
    def means(self) -> pd.DataFrame:
        table = self._table("state", "mean")[: len(self.states)]
        return (table.assign(mean_without_events=self.without_events) if self.events else table).assign(**self._basis)

    @property
    def decrements(self) -> pd.DataFrame:
        table = self._table("event", "decrement")[len(self.states) :]
        return table.assign(share_of_rows=list(self.events.values()), **self._basis)

    @property
    def covariances(self) -> pd.DataFrame:
        pairs = pd.MultiIndex.from_product([self.names, self.names], names=["first", "second"]).to_frame(index=False)
        columns = {"mapping": self.mapping, "model": self.fit.model, **pairs, "covariance": self.covariance.ravel()}
        return pd.DataFrame(columns | {"people": self.fit.people, "rows": self.fit.rows} | self._basis)

    @property
    def coefficients(self) -> pd.DataFrame:
        fit = self.fit
        variances, freedom = fit.covariance.diagonal(), self.coefficient_freedom
        columns = {"mapping": self.mapping, "model": fit.model, "term": fit.names, "estimate": fit.coefficients}
        spans = interval(fit.coefficients, variances, variances**2 / freedom)
        counts = {"df": freedom, "people": fit.people, "rows": fit.rows}
        return pd.DataFrame(columns | spans | counts | self._basis | {"uncertainty": "sampling"})


@dataclass(frozen=True)
class StateAnalysis:
    """One way of dividing time into states, under each mapping and model. The base case comes first."""

    # The column or columns that the states are values of, if any; and their rule, in sentences.
    subject: str
    definition: str
    # What utility is adjusted for, as the user wrote it.
    terms: str
    estimates: list[StateEstimates]
    # Of the base case's scored rows, how many were not fitted, by reason.
    left_out: dict[str, int]
    notes: list[str]

    def shown(self, states: list[str]) -> list[str]:
        """With their column's name, since a 0 or a Y does not say what it is."""
        return [f"{self.subject}: {state}" if self.subject else state for state in states]

    def table(self, name: str) -> pd.DataFrame:
        """`means`, `decrements`, `covariances` or `coefficients`."""
        return pd.concat([getattr(each, name) for each in self.estimates], ignore_index=True)


@dataclass(frozen=True)
class PopulationComparison:
    value_set: str
    age: float
    female: float
    # Where those two came from, in words.
    source: str
    discount: float
    cycle: float
    # `ageing`'s table.
    multipliers: pd.DataFrame
    shortfall: Shortfall | None
    notes: list[str] = field(default_factory=list)

    @property
    def utility(self) -> float:
        """The general population's, at the starting age."""
        return float(general_utility(self.age, self.female, self.value_set))


@dataclass(frozen=True)
class TrialResult:
    """A table is None where the trial file did not ask for it."""

    title: str
    plan: TrialPlan
    # The base case first; and the rules by which any of their means were moved to another value set.
    mappings: list[MappingUse]
    conversions: list[Mapping]
    health_states: StateAnalysis | None
    death_bands: StateAnalysis | None
    qalys: pd.DataFrame | None
    # What the base case's QALYs are and assume, in sentences.
    qaly_notes: list[str]
    completion: pd.DataFrame
    population: PopulationComparison | None
    notes: list[str] = field(default_factory=list)

    @property
    def states(self) -> pd.DataFrame | None:
        return self.tables.get("states")

    @property
    def decrements(self) -> pd.DataFrame | None:
        return self.tables.get("decrements")

    @property
    def time_to_death(self) -> pd.DataFrame | None:
        return self.tables.get("time_to_death")

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that there is, by the name of its file."""
        tables = {"qalys": self.qalys, "completion": self.completion}
        for name, analysis in {"states": self.health_states, "time_to_death": self.death_bands}.items():
            if analysis:
                tables[name] = analysis.table("means")
                tables[f"{name}_covariance"] = analysis.table("covariances")
                tables[f"{name}_coefficients"] = analysis.table("coefficients")
        if self.health_states and self.health_states.estimates[0].events:
            tables["decrements"] = self.health_states.table("decrements")
        if self.population:
            tables["ageing"] = self.population.multipliers
        return {name: table for name, table in tables.items() if table is not None}
