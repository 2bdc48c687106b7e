"""A study's tables, read once: the estimation sample, then any external one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from utilmap.errors import DataError, UtilmapError
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.formula import read_formula
from utilmap.estimation.data.prepare import prepare
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.recognition import repeating_id, runs_the_right_way
from utilmap.estimation.registry import find_model, options_of
from utilmap.instruments import built_in
from utilmap.instruments.form import NO_INSTRUMENT, forms_for
from utilmap.mapping.mapping import Mapping
from utilmap.messages import in_toml
from utilmap.rows.labels import people_in
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import arrange
from utilmap.study.setup.external import check_independent, stacked
from utilmap.study.setup.items import plans_with_items
from utilmap.study.setup.plan import OwnTarget, StudyPlan
from utilmap.study.setup.terms import quoted
from utilmap.tables.ids import id_column
from utilmap.tables.names import plain

# A score allows for a blank item, and a model of the items does not. Adding them may cost this share of the rows.
MOST_LOST_TO_ITEMS = 0.05


@dataclass(frozen=True)
class StudyData:
    # With the cluster and the items that the data showed, if the file named none.
    plan: StudyPlan
    # The rows of both tables, so that a category has the same codes in each.
    frame: pd.DataFrame
    problem: Problem
    # The estimation table alone, and as it was read.
    own_frame: pd.DataFrame
    sample: Problem
    # The predictor sets of items that the study added.
    added_items: list[str]
    # The external table alone.
    external_sample: Problem | None
    notes: list[str]

    @property
    def external(self) -> np.ndarray:
        return self.problem.rows >= len(self.own_frame)


def read_data(written: StudyPlan, published: Sequence[Mapping]) -> StudyData:
    instrument = built_in.instrument(written.instrument) if written.instrument else None
    forms = forms_for([item.name for item in instrument.items], instrument) if instrument else None
    frame = arrange(written.data, written.reading, forms)
    path = written.validation.data
    other = arrange(path, written.external_reading, forms) if path else frame
    plan, notes = _with_cluster(written, frame, other), []
    if plan.cluster != written.cluster:
        notes.append(
            f"Values of {plan.cluster} repeat, so rows that share one were taken for one person. If they are not, set "
            "cluster = false in the study file."
        )
    sample = prepared(plan, frame, published, plan.data)
    severity = sample.glossary.variable(plan.severity_score)
    if sample.glossary.is_category(severity) or len(np.unique(sample.values[severity])) < 3:
        raise DataError(f"severity: {plan.severity_score} is not a score. Name the source's total, or another number.")
    # Checked alone first, since what shows a wrong coding in one table could be lost among both.
    samples = [(frame, sample), *([(other, prepared(plan, other, published, path))] if path else [])]
    plan, (sample, *external), about_items = _with_items(plan, samples, published)
    added, notes = [name for name in plan.predictors if name not in written.predictors], notes + about_items
    if not path:
        return StudyData(plan, frame, sample, frame, sample, added, None, notes)

    both = stacked(frame, other)
    problem = prepared(plan, both, published, f"{plan.data} with {path}")
    is_external = problem.rows >= len(frame)
    if is_external.sum() != external[0].n:
        raise DataError(f"validation.data: {path} must have the same headers and codes as {plan.data}.")
    header = plan.cluster or id_column(frame)
    ids = people_in(both, header, plan.reading)[problem.rows] if header else None
    notes += check_independent(problem, is_external, ids, Path(path).name)
    return StudyData(plan, both, problem, frame, sample, added, external[0], notes)


def _with_items(
    plan: StudyPlan, samples: Sequence[tuple[pd.DataFrame, Problem]], published: Sequence[Mapping]
) -> tuple[StudyPlan, list[Problem], list[str]]:
    """The plan and each table's problem, with the items if every table has them; and a note on that."""
    before, doubts = [problem for _, problem in samples], []
    headers = set(map(plain, samples[0][0].columns))
    for wider in plans_with_items(plan, *samples[0]):
        try:
            after = [prepared(wider, frame, published, plan.data) for frame, _ in samples]
        except UtilmapError as error:
            # The items may be absent, or another instrument's.
            if headers.issuperset(_variables(wider.predictors.values()) - _variables(plan.predictors.values())):
                doubts = [f"The questionnaire's items were not tried. {error.worded(in_toml)}"]
            continue
        if not all(map(_reads_alike, before, after)):
            continue
        title = built_in.instrument(wider.instrument).title if wider.instrument else "the questionnaire"
        lost = sum(old.n - new.n for old, new in zip(before, after, strict=True))
        if any(new.n < (1 - MOST_LOST_TO_ITEMS) * old.n for old, new in zip(before, after, strict=True)):
            note = f"The items of {title} were not tried, because {lost:,} rows have a score but lack an item."
            return plan, before, [note]
        cost = f", which left out {lost:,} row(s) that have a score but lack an item" if lost else ""
        note = f"The data hold the items of {title}, so they were tried as predictors too{cost}."
        return wider, after, [note]
    return plan, before, doubts


def _variables(formulas: Iterable[str]) -> set[str]:
    return {plain(name) for text in formulas for name in read_formula(text).variables}


def _reads_alike(old: Problem, new: Problem) -> bool:
    """Whether the items add up to the scores that were read without them, and run the way that they should."""
    names = map(new.glossary.variable, old.glossary.variables)
    if not (old.glossary.instrument or all(runs_the_right_way(new.inputs[it], new.values[it], new.y) for it in names)):
        return False
    _, in_old, in_new = np.intersect1d(old.rows, new.rows, return_indices=True)
    return all(
        np.allclose(old.values[variable][in_old], new.values[new.glossary.variables[key]][in_new], atol=1e-3)
        for key, variable in old.glossary.variables.items()
    )


def _with_cluster(plan: StudyPlan, frame: pd.DataFrame, other: pd.DataFrame) -> StudyPlan:
    """Unless the file says otherwise, an id that repeats is a person's: folds that split them would leak."""
    header = repeating_id(frame, plan.reading) if plan.cluster is None else None
    in_both = header and plain(header) in map(plain, other.columns)
    return plan.model_copy(update={"cluster": header}) if in_both else plan


def prepared(
    plan: StudyPlan, frame: pd.DataFrame, published: Sequence[Mapping], source: str, also: Sequence[str] = ()
) -> Problem:
    """The rows that have everything that any candidate uses, and the columns in `also`."""
    left = quoted(plan.utility) if plan.utility else " + ".join(map(quoted, plan.dimensions or ()))
    sides = [*plan.predictors.values(), *map(quoted, [*_named_by_options(plan), *also])]
    target = plan.value_set.model_dump() if isinstance(plan.value_set, OwnTarget) else plan.value_set
    formula = f"{left} ~ {quoted(plan.severity_score)}"
    used = _variables([formula, *sides])
    if leaked := [name for name in [plan.utility, *(plan.dimensions or ())] if name and plain(name) in used]:
        raise DataError(
            f"{leaked[0]} is what the study predicts, so it cannot be a predictor or the severity score. "
            "Under [overlap] it is a target already, and need not be named."
        )
    try:
        return prepare(
            frame,
            formula,
            value_set=target,
            cluster=plan.cluster or None,
            weights=plan.weights,
            instrument=plan.instrument,
            ranges=plan.ranges,
            seed=plan.seed,
            dimensions=plan.dimensions if plan.utility else None,
            also=sides,
            reading=_own_reading(plan, published, used),
        )
    except UtilmapError as error:
        raise type(error)(f"{Path(source).name}: ", *error.parts) from None


def _named_by_options(plan: StudyPlan) -> list[str]:
    return [
        value
        for entry in plan.models or ()
        for options in entry.combinations()
        for name, value in options.items()
        if options_of(find_model(entry.model))[name].column
    ]


def input_names(mapping: Mapping) -> set[str]:
    inputs = [entry for form in mapping.forms.values() for entry in form.inputs]
    names = {plain(name) for entry in inputs for name in (entry.name, *entry.variables)}
    return names | {"sex"} if "female" in names else names


def _own_reading(plan: StudyPlan, published: Sequence[Mapping], used: Collection[str]) -> ReadOptions:
    """Without what is there only for a published mapping, or has been done already in arranging the table."""
    instrument = built_in.instrument(plan.instrument) if plan.instrument else NO_INSTRUMENT
    ours = {*used, *DIMENSIONS, *(plain(part.name) for part in [*instrument.items, *instrument.scores])}
    ours |= {"sex", "female", "male"} if ours & {"sex", "gender", "female", "male"} else set()
    theirs = {name for mapping in published for name in input_names(mapping)} - ours
    reading = replace(plan.reading, columns=tuple(it for it in plan.reading.columns if plain(it[0]) not in theirs))
    reading = replace(reading, wide=False, long=None, join=(), where=(), sheet=None, encoding=None)
    return replace(reading, coding=None, inputs=None) if published and not plan.instrument else reading
