"""A trial's rows as utilities, under the base case and each scenario, all on one value set."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from utilmap.catalogue.conversion import CONVERSIONS, conversion_between, convert_means
from utilmap.catalogue.loading import load
from utilmap.errors import DataError, MappingError
from utilmap.files import PathLike
from utilmap.instruments import built_in
from utilmap.instruments.form import Form, forms_for
from utilmap.instruments.inputs import SEX_HEADERS, Input
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import predict
from utilmap.messages import Setting
from utilmap.rows.answers import Answers, read_frame
from utilmap.rows.idle import refuse_idle_choices
from utilmap.rows.labels import numbers_in, people_in
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import Data, arrange
from utilmap.tables.cells import shown
from utilmap.tables.ids import id_column
from utilmap.tables.names import plain
from utilmap.trial.design import Design
from utilmap.trial.non_responders import with_non_responders
from utilmap.trial.parameters import parameter_changes
from utilmap.trial.times import cells_in

Named = Mapping | PathLike
Forms = dict[str, Form]

NO_COVARIANCE = "the mapping's own error is left out, as it has no covariance matrix"
# A column of utilities has been rounded, perhaps to two decimals.
_ROUNDING = 0.005
# Where people's own EQ-5D answers are to hand, the DSU maps each state, and keeps its rule for means for the rest.
_BY_STATE = {("eq5d-3l-uk", "eq5d-5l-uk"): "eq5d-3l-to-5l-dsu", ("eq5d-5l-uk", "eq5d-3l-uk"): "eq5d-5l-to-3l-dsu"}
PERSON_FORMS = forms_for(
    ["age", "female"], None, [Input.model_validate({"name": it, "kind": it}) for it in ("age", "sex")]
)


class AgeAndSex(NamedTuple):
    # By row; NaN where unknown.
    age: np.ndarray
    female: np.ndarray


@dataclass(frozen=True)
class Scored:
    mapping: Mapping
    # The one reported on.
    value_set: ValueSet
    # By row; NaN where it is not scored.
    utility: np.ndarray
    # None where the utilities came ready scored.
    answers: Answers | None = None
    cautions: dict[str, int] = field(default_factory=dict)
    # Held while the utilities are still to be converted to `value_set`.
    population: AgeAndSex | None = None
    # Once they have been: by what, a paragraph on it, and by row the new utility's slope in the old.
    converted_by: str = ""
    conversion: str = ""
    slope: np.ndarray | float = 1.0

    @property
    def left_out(self) -> str:
        # A value set is not a mapping estimate: by convention, its utilities are data.
        return "" if self.mapping.covariance or self.mapping.model.is_tariff else NO_COVARIANCE

    @property
    def on_invalid(self) -> str:
        """A sentence, if any row has an invalid answer. An undeclared code for no answer is the usual cause."""
        if not (self.answers and (invalid := np.flatnonzero(self.answers.statuses.are("invalid"))).size):
            return ""
        first = self.answers.statuses[invalid[0]].reason
        return f"{len(invalid):,} row(s) have an invalid answer and count as missed. First: {first}."

    def converted(self, cells: np.ndarray, compared: np.ndarray | None = None) -> Self:
        """On `value_set`, by the DSU's rule for each cell's mean. A row whose cell is negative loses its utility.

        The rule is for means alone, so a cell's rows are moved along one straight line, through its converted mean.
        `compared` labels the cells, and those with one label are kept clear of the rule's jump.
        """
        if self.population is None:
            return self
        used = (cells >= 0) & np.isfinite(self.utility)
        own, count = cells[used], cells.max() + 1 if compared is None else len(compared)
        moments = pd.Series(self.utility[used]).groupby(own).agg(["mean", "sem"]).reindex(range(count))
        means, (age, female) = moments["mean"].to_numpy(), (it[used] for it in self.population)
        source, target = self.mapping.value_set, self.value_set.id
        result = convert_means(means, source, target, age=age, female=female, group=own, compared=compared)
        utility, slope = np.full(len(cells), np.nan), np.zeros(len(cells))
        slope[used] = result.slopes(moments["sem"])[own]
        utility[used] = result.means[own] + slope[used] * (self.utility[used] - means[own])
        if np.isnan(utility[used]).any():
            raise DataError(f"Converting means to {target} needs age and sex, and a group has nobody with both.")
        name = result.mapping.id if result.mapping else ""
        return replace(self, utility=utility, population=None, converted_by=name, conversion=result.note, slope=slope)

    def own_shares(self, shares: Any) -> sparse.csr_array:
        """Weights on the reported utilities, as weights on the mapping's own."""
        return sparse.csr_array(sparse.csr_array(shares) * np.where(np.isfinite(self.utility), self.slope, 0))

    def parameter_changes(self, shares: Any, draws: int, seed: int, *, exact: bool = False) -> np.ndarray | None:
        """(draws, k): how the k sums of `shares` x utility change under each draw. None without a covariance."""
        if not (self.mapping.covariance and self.answers):
            return None
        return parameter_changes(self.mapping, self.answers, self.own_shares(shares), draws, seed, exact=exact)


def base_case(
    mapping: Named, value_set: str | None, report_on: str | None, ready_scored: bool = False
) -> tuple[Mapping, ValueSet]:
    """The mapping, and the value set to report on: its own, or one to which its means can be converted."""
    loaded = load(mapping, value_set)
    if not report_on:
        return loaded, tariff_of(loaded.value_set)
    target = built_in.value_set(report_on)
    if not (ready_scored or value_set):
        loaded = _moved(loaded, target) or loaded
    conversion_between(loaded.value_set, target)
    return loaded, target


def read_scenarios(
    mapping: Named,
    data: Data,
    reading: ReadOptions,
    *,
    scenarios: Sequence[Named] | Named = (),
    utility: str | None = None,
    value_set: str | None = None,
    report_on: str | None = None,
    mixed_value_sets: bool = False,
    design: Design | None = None,
) -> tuple[pd.DataFrame, list[Scored]]:
    """The arranged table, and its rows scored by the base case and then by each scenario.

    With `utility`, the base case's utilities are that column's, and `mapping` is their value set. With a `design`
    for QALYs, the table also has a row for each person who returned no questionnaire.
    """
    first, target = base_case(mapping, value_set, report_on, ready_scored=bool(utility))
    others = [scenarios] if isinstance(scenarios, str | os.PathLike | Mapping) else scenarios
    mappings = [first, *(_scenario(load(it), target, mixed_value_sets, bool(value_set or report_on)) for it in others)]
    to_convert = [(tariff_of(it.value_set).id, target.id) in CONVERSIONS for it in mappings]
    if mixed_value_sets and not report_on:
        to_convert = [False] * len(mappings)

    readers = [it.forms for it in (mappings[1:] if utility else mappings)]
    frame, population = _table(data, readers, reading), None
    if design:
        frame = with_non_responders(frame, design, reading)
    if any(to_convert):
        try:
            population = age_and_sex(frame, reading, design.cluster if design else None)
        except DataError as error:
            raise DataError(f"Converting means to {target.id} needs age and sex. ", *error.parts) from None
        readers.append(PERSON_FORMS)
    results = []
    for place, (each, converts) in enumerate(zip(mappings, to_convert, strict=True)):
        if utility and place == 0:
            scored = _from_column(each, frame, utility, reading)
        else:
            scored = _from_answers(each, frame, _options_for(each.forms, readers, reading))
        results.append(replace(scored, value_set=target, population=population) if converts else scored)
    _refuse_idle_options(results, reading)
    return frame, results


def _refuse_idle_options(scenarios: Sequence[Scored], reading: ReadOptions) -> None:
    """An option is idle only if it is so for every mapping."""
    layouts = [it.answers.layout for it in scenarios if it.answers]
    if layouts:
        idle = tuple(name for name in layouts[0].idle if all(name in it.idle for it in layouts))
        refuse_idle_choices(replace(layouts[0], idle=idle), reading)
    elif idle := tuple(name for name in ("coding", "order", "inputs", "prefer") if getattr(reading, name)):
        raise DataError(Setting(idle[0]), " would change nothing: no answers are read with ", Setting("utility"), ".")


def _table(data: Data, readers: Sequence[Forms], reading: ReadOptions) -> pd.DataFrame:
    # A file with a row an item must keep every scenario's questionnaire.
    forms = {f"{kind} {at}" if at else kind: form for at, own in enumerate(readers) for kind, form in own.items()}
    frame = arrange(data, reading, forms or None)
    if not len(frame):
        raise DataError("There are no rows.")
    return frame


def tariff_of(value_set: ValueSet) -> ValueSet:
    """A crosswalk's results are named crosswalk:value-set."""
    return built_in.value_set(value_set.id.rpartition(":")[2]) if ":" in value_set.id else value_set


def _moved(mapping: Mapping, target: ValueSet) -> Mapping | None:
    """The mapping on the target, or on a value set whose means can be converted to it. None if it cannot be."""
    own = tariff_of(mapping.value_set)
    if mapping.model.any_tariff:
        sources = [built_in.value_set(source) for source, result in CONVERSIONS if result == target.id]
        tariffs = [it for it in (target, *sources) if it.measure == own.measure]
        if tariffs and not mapping.model.is_tariff and (mapping.value_set_required or own.id != tariffs[0].id):
            return mapping.with_value_set(tariffs[0])
    if (mapping.id, target.id) in _BY_STATE:
        return load(_BY_STATE[mapping.id, target.id])
    return mapping if own.id == target.id or (own.id, target.id) in CONVERSIONS else None


def _scenario(mapping: Mapping, target: ValueSet, mixed: bool, chosen: bool) -> Mapping:
    """`chosen` is whether the user named the target, rather than it being the base case's own."""
    moved = _moved(mapping, target)
    if mixed:
        return moved if moved and (mapping.value_set_required or (chosen and mapping.model.any_tariff)) else mapping
    if moved is None:
        raise MappingError(
            f"The scenario {mapping.id} gives utilities on {mapping.value_set.id}, and the base case on {target.id}, "
            "so a difference between them would be partly one between value sets. Choose another mapping, or to "
            "compare value sets on purpose, give ",
            Setting("mixed_value_sets", True),
            ".",
        )
    return moved


def _from_answers(mapping: Mapping, frame: pd.DataFrame, reading: ReadOptions) -> Scored:
    answers = read_frame(mapping.forms, frame, reading)
    result = predict(mapping, answers)
    if np.isnan(result.utility).all():
        raise DataError(f"No row could be scored. The first: {result.statuses[0]}.")
    return Scored(mapping, mapping.value_set, result.utility, answers, result.cautions())


def _from_column(mapping: Mapping, frame: pd.DataFrame, header: str, reading: ReadOptions) -> Scored:
    limits = mapping.value_set
    if not mapping.model.is_tariff:
        advice = f" takes utilities that are already scored. Name their value set, such as {tariff_of(limits).id}"
        raise MappingError(Setting("utility"), f"{advice}, and not the mapping {mapping.id}.")
    low, high = limits.floor - _ROUNDING, limits.ceiling + _ROUNDING
    utility = numbers_in(frame, header, reading, lambda code: low <= code <= high)
    if (wrong := (utility < low) | (utility > high)).any():
        cell = cells_in(frame, header).iloc[wrong.argmax()]
        raise DataError(
            f"{header!r} in data row {wrong.argmax() + 1} is {shown(cell)}, and "
            f"utilities on {limits.id} run from {limits.floor:g} to {limits.ceiling:g}. Check the value set, or if it "
            "is a code for no answer, declare it with ",
            Setting("missing"),
            ".",
        )
    if np.isnan(utility).all():
        raise DataError(f"{header!r} holds no utility.")
    return Scored(mapping, limits, utility)


def options_for_age_and_sex(frame: pd.DataFrame, reading: ReadOptions) -> ReadOptions:
    columns = tuple(pair for pair in reading.columns if plain(pair[0]) in _vocabulary(PERSON_FORMS))
    known = {plain(name) for name in ["", "age", "sex", *frame.columns]}
    return ReadOptions(columns, tuple(pair for pair in reading.missing if plain(pair[0]) in known), sex=reading.sex)


def age_and_sex(frame: pd.DataFrame, reading: ReadOptions, cluster: str | None = None) -> AgeAndSex:
    variables = read_frame(PERSON_FORMS, frame, options_for_age_and_sex(frame, reading)).variables
    # Either may be written on only one of a person's rows.
    person = people_in(frame, cluster or id_column(frame), reading)
    by_row = (pd.Series(variables[name]) for name in ("age", "female"))
    return AgeAndSex(*(it.fillna(it.groupby(person).transform("first")).to_numpy() for it in by_row))


def _options_for(forms: Forms, all_forms: Sequence[Forms], options: ReadOptions) -> ReadOptions:
    """Without the columns, the coding and the codes for sex that were named for another of the mappings."""
    for_others = set().union(*map(_vocabulary, all_forms)) - _vocabulary(forms)
    return replace(
        options,
        columns=tuple(pair for pair in options.columns if plain(pair[0]) not in for_others),
        coding=None if plain(options.coding or "") in for_others else options.coding,
        sex=() if "sex" in for_others else options.sex,
    )


def _vocabulary(forms: Forms) -> set[str]:
    inputs = [entry for form in forms.values() for entry in form.inputs]
    names = [name for entry in inputs for name in (SEX_HEADERS if entry.kind == "sex" else [entry.name])]
    return {plain(word) for word in [*names, *forms["items"].instrument.codings]}
