"""A table and a formula become a Problem: read and checked once, however many models are then fitted."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from utilmap.errors import DataError, FitError
from utilmap.estimation.data.equations import DIMENSIONS
from utilmap.estimation.data.far_values import refuse_far_values
from utilmap.estimation.data.formula import ModelFormula, read_formula
from utilmap.estimation.data.outcome import LeftSide, add_outcome, in_dimension_order
from utilmap.estimation.data.problem import Problem, renumbered
from utilmap.estimation.data.recognition import repeating_id
from utilmap.estimation.data.target import find_target
from utilmap.estimation.data.variables import UNKNOWN, GlossaryBuilder, read_ranges
from utilmap.instruments import built_in
from utilmap.instruments.form import forms_for
from utilmap.instruments.instrument import Instrument
from utilmap.messages import Setting
from utilmap.rows.answers import Answers, read_frame
from utilmap.rows.evidence import is_evidence
from utilmap.rows.labels import people_in
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import Data, arrange
from utilmap.rows.report import reading_report
from utilmap.tables.names import plain


def prepare(
    data: Data,
    formula: str | Sequence[str],
    *,
    value_set: Any,
    cluster: str | bool | None = None,
    weights: str | None = None,
    instrument: str | Instrument | None = None,
    ranges: Any = None,
    seed: int = 1,
    dimensions: Sequence[str] | None = None,
    also: Sequence[str] = (),
    reading: ReadOptions | None = None,
) -> Problem:
    """`also` lists further right-hand sides, whose columns are read too; `dimensions`, those beside a utility.

    A `cluster` of True stands for the table's id, if that repeats.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise FitError(f"The seed must be a whole number from 0, not {seed!r}.")
    target, typed = find_target(value_set), in_dimension_order(read_formula(formula))
    instrument = built_in.instrument(instrument) if isinstance(instrument, str) else instrument
    reading = reading or ReadOptions()
    frame = arrange(
        data, reading, forms_for([it.name for it in instrument.items], instrument, []) if instrument else None
    )
    builder = GlossaryBuilder(frame, instrument, reading, read_ranges(ranges), target.value_set.ages)
    categories = _add_predictors(builder, [typed, *map(read_formula, also)])
    glossary = replace(
        builder.glossary, variables=dict(builder.glossary.variables), inputs=dict(builder.glossary.inputs)
    )
    outcome = add_outcome(builder, typed, dimensions, target)
    if weights and plain(weights) not in builder.glossary.variables:
        builder.add_number(weights)

    wanted = list(dict.fromkeys(builder.glossary.variables.values()))
    answers = read_frame(forms_for(wanted, instrument, list(builder.glossary.inputs.values())), frame, builder.options)
    weight = _weights(answers, builder.glossary.variable(weights)) if weights else np.ones(len(frame))
    cluster, people, about_people = _people(frame, cluster, builder.options)
    utility = outcome.utilities(answers)
    usable = answers.complete & (weight > 0) & np.isfinite(utility) & (people >= 0)
    notes = _account_for(answers, usable, builder.options)
    rows = np.flatnonzero(usable)

    values = {name: answers.variables[name][rows] for name in glossary.variables.values()}
    for name, entry in glossary.inputs.items():
        if entry.kind == "number" and entry.high == UNKNOWN:
            refuse_far_values(entry.label or name, values[name])
    missing = {name: int(np.isnan(answers.variables[name]).sum()) for name in wanted}
    as_levels = [name for name in values if name in categories or glossary.is_category(name)]
    return Problem(
        y=outcome.checked(utility, answers, rows),
        dimensions=outcome.levels(answers, rows),
        values=values,
        weights=weight[rows] / weight[rows].mean(),
        clusters=renumbered(people[rows]) if cluster else None,
        rows=rows,
        target=target,
        glossary=glossary,
        levels={name: glossary.levels(name, values[name]) for name in as_levels},
        formula=typed,
        equations=glossary.equations(typed),
        response=len(typed.outcomes) == len(DIMENSIONS),
        weighted=bool(weights),
        dropped=len(frame) - len(rows),
        missing=missing | ({cluster: int((people < 0).sum())} if cluster else {}),
        notes=(*notes, *about_people, *_settings(outcome, weights)),
        reading=reading_report(frame, answers, builder.options, cluster),
        seed=int(seed),
    )


def _add_predictors(builder: GlossaryBuilder, formulas: Sequence[ModelFormula]) -> set[str]:
    """Returns the variables that stand inside C()."""
    factors = dict.fromkeys(factor for formula in formulas for factor in formula.factors)
    inside_c = {plain(factor.variable) for factor in factors if factor.kind == "levels"}
    seen: dict[str, str] = {}
    for name in dict.fromkeys(factor.variable for factor in factors):
        if (first := seen.setdefault(plain(name), name)) == name:
            builder.add(name, as_levels=plain(name) in inside_c)
        elif {first, name} <= set(builder.headers):
            raise FitError(f"The columns {first!r} and {name!r} differ only in case or punctuation. Rename one.")
    glossary = builder.glossary
    if builder.unused_ranges:
        raise FitError(
            Setting("ranges"),
            f" names {', '.join(builder.unused_ranges.values())}. It is for the formula's numeric columns, "
            "other than an instrument's, whose ranges are known.",
        )
    if glossary.instrument and set(glossary.variables.values()) <= {*glossary.inputs, "female", "male"}:
        known = ", ".join(part.name for part in [*glossary.instrument.scores, *glossary.instrument.items])
        raise FitError(f"The formula uses no item or score of {glossary.instrument.id}. They are: {known}.")
    return {glossary.variables[key] for key in inside_c} - {"female", "male"}


def _people(
    frame: pd.DataFrame, cluster: str | bool | None, options: ReadOptions
) -> tuple[str | None, np.ndarray, list[str]]:
    """The column that was taken, each row's person (-1 leaves the row out), and a note."""
    header = repeating_id(frame, options) if cluster is True else cluster or None
    people = people_in(frame, header, options)
    if header is None or cluster is not True:
        return header, people, [f"Rows are clustered by {header}."] if header else []
    # An id that nobody asked for costs no row: one without it is a person.
    people = np.where(people < 0, people.max() + np.cumsum(people < 0), people)
    return header, people, [f"Values of {header} repeat, so rows that share one are clustered as one person's."]


def _weights(answers: Answers, name: str) -> np.ndarray:
    weights = answers.variables[name]
    if (weights < 0).any():
        raise DataError(f"{name} has a weight of {weights[weights < 0][0]:g}. Weights cannot be negative.")
    return weights


def _account_for(answers: Answers, usable: np.ndarray, options: ReadOptions) -> list[str]:
    """Says why rows were left out. Many invalid rows are no typing error, and stop the fit."""
    total, refused = len(usable), [answers.statuses[row] for row in np.flatnonzero(~answers.complete).tolist()]
    invalid = [status for status in refused if status.kind == "invalid"]
    if is_evidence(len(invalid), total) and options.coding is None:
        first, entry = invalid[0], {it.name: it for it in answers.form.inputs}.get(invalid[0].input)
        if entry and entry.high == UNKNOWN:
            first = first._replace(reasons=("a whole number" if entry.whole else "a number",))
        raise DataError(
            f"{len(invalid):,} of {total:,} rows are invalid. In the first, {first.reason}. Correct them, declare a "
            "code for no answer with ",
            Setting("missing"),
            ", or give a column's possible values with ",
            Setting("ranges"),
            ".",
        )
    if not usable.any():
        example = f" The first is {refused[0]}." if refused else ""
        raise DataError(f"There are too few rows: none of {total:,} has all that the formula needs.{example}")
    notes = []
    if missing := total - int(usable.sum()) - len(invalid):
        notes.append(f"{missing:,} of {total:,} rows were left out for a missing value or a weight of 0.")
    if invalid:
        # The cells themselves stay out of the notes, which are saved with the mapping.
        names = ", ".join(dict.fromkeys(status.input for status in invalid))
        notes.append(f"{len(invalid):,} of {total:,} rows were left out for an invalid value of {names}.")
    return notes


def _settings(outcome: LeftSide, weights: str | None) -> list[str]:
    notes = [] if outcome.utility else ["Utilities were computed from the five dimensions."]
    return [*notes, f"Rows carry the sampling weights in {weights}."] if weights else notes
