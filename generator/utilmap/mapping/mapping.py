"""A published equation, a fitted model, a value set or a crosswalk: the one thing that all else makes or renders."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack

from pydantic import BeforeValidator, field_validator, model_validator

from utilmap.algebra.namespace import Namespace, Value
from utilmap.errors import MappingError
from utilmap.files import PathLike, written_whole
from utilmap.instruments import built_in
from utilmap.instruments.extending import extended
from utilmap.instruments.form import Flag, Form, forms_for
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.instruments.scores import Score
from utilmap.instruments.terms import Levels, parse_term
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.families.base import AnyFamily
from utilmap.mapping.fingerprint import fingerprint_of
from utilmap.mapping.outcome import Outcome
from utilmap.mapping.prediction import predict_frame
from utilmap.mapping.records import Caution, Check, Covariance, Estimation, Sample
from utilmap.mapping.scope import Equations, Scope, Variables
from utilmap.mapping.usage import Usage, usage_of
from utilmap.messages import Setting
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, with_warnings
from utilmap.rows.status import UNDEFINED
from utilmap.schema import Number, Schema, Sourcing, validated

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


def flattened(tables: Any, path: str = "") -> Any:
    """Nested tables as one table of paths."""
    if not isinstance(tables, dict):
        return tables
    flat: dict[str, Any] = {}
    for key, value in tables.items():
        flat |= flattened(value, f"{path}{key}/") if isinstance(value, dict) else {f"{path}{key}": value}
    return flat


ByParameter = Annotated[dict[str, Number], BeforeValidator(flattened)]


class Mapping(Schema):
    format: Literal[1] = 1
    id: str
    title: str
    citation: str = ""
    doi: str = ""
    provenance: str = ""
    sourcing: Sourcing | None = None
    # How well it predicted, as far as that is known.
    validation: str = ""
    # What a user should know before relying on the mapping.
    notes: list[str] = []
    instrument: Instrument | None = None
    # Items of the instrument that are left off this mapping's form.
    omit: list[str] = []
    # Inputs beyond the instrument's items, and variables worked out from either.
    covariates: list[Input] = []
    derived: list[Score] = []
    value_set: ValueSet
    # The mapping has no default tariff: `value_set` only gives the measure, until the user chooses.
    value_set_required: bool = False
    model: AnyFamily
    cap: bool = True
    parameters: ByParameter = {}
    standard_errors: ByParameter = {}
    covariance: Covariance | None = None
    sample: Sample = Sample.model_construct()
    estimation: Estimation | None = None
    cautions: list[Caution] = []
    checks: list[Check] = []

    @field_validator("instrument", "value_set", mode="before")
    @classmethod
    def _from_catalogue(cls, value: Any, info: Any) -> Any:
        try:
            if info.field_name == "instrument" and isinstance(value, dict):
                return extended(value, lambda base: built_in.fields("instruments", base))
            return getattr(built_in, info.field_name)(value) if isinstance(value, str) else value
        except MappingError as error:
            raise ValueError(error) from None

    @model_validator(mode="before")
    @classmethod
    def _ages_of_children(cls, fields: Any) -> Any:
        """An age with no range of its own is an adult's, unless the measure is for children."""
        if not isinstance(fields, dict) or not isinstance(fields.get("covariates"), list):
            return fields
        target = fields.get("value_set")
        if isinstance(target, str) and target.strip().lower() in built_in.paths("value_sets"):
            target = built_in.value_set(target)
        if not isinstance(target, ValueSet) or not target.ages:
            return fields
        ages = {"low": target.ages[0], "high": target.ages[1]}
        covariates = [
            ages | it if isinstance(it, dict) and it.get("kind") == "age" else it for it in fields["covariates"]
        ]
        return fields | {"covariates": covariates}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if absent := [name for name in self.usage.parameters if name not in self.parameters]:
            raise ValueError(f"parameters: the model needs {', '.join(absent)}")
        read = {*self.usage.parameters, *self._draw_usage.parameters}
        if unread := [name for name in self.parameters if name not in read]:
            raise ValueError(f"parameters: this model has no use for {', '.join(unread[:8])}")
        covered = self.covariance.names if self.covariance else []
        if unknown := [name for name in [*covered, *self.standard_errors] if name not in self.parameters]:
            raise ValueError(f"covariance or standard_errors: {unknown[0]} is not a parameter")
        if covered and (uncovered := sorted(set(self.usage.parameters) - set(covered))):
            raise ValueError(f"covariance: it has no row for {', '.join(uncovered[:8])}")
        self.model.check_parameters(self.parameters)
        self._check_variables()
        return self

    def _check_variables(self) -> None:
        inputs = self.forms["items"].inputs
        scores = [*(self.instrument.scores if self.instrument else []), *self.derived]
        names = [*(name for entry in inputs for name in entry.variables), *(score.name for score in scores)]
        if len(set(names)) < len(names):
            raise ValueError(f"{next(name for name in names if names.count(name) > 1)} is defined twice")
        ranges = {name: (entry.low, entry.high) for entry in inputs for name in entry.variables}
        for score in scores:
            for name, first in score.counted_from.items():
                if name in ranges and ranges[name][0] < first:
                    raise ValueError(f"{score.name} has values from {name} = {first}, but {name} starts lower")
        for factor in (factor for term in self.usage.terms for factor in term.factors):
            if isinstance(factor, Levels) and factor.variable in ranges:
                low, high = ranges[factor.variable]
                if not all(low <= level <= high for level in factor.levels):
                    raise ValueError(f"parameters: {factor} names a level outside {low:g} to {high:g}")

    @cached_property
    def equations(self) -> Equations:
        return Equations(self.parameters)

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        inputs = [*(self.instrument.items if self.instrument else []), *self.covariates]
        scores = [*(self.instrument.scores if self.instrument else []), *self.derived]
        inputs += [entry for score in scores if (entry := score.as_input())]
        return {name: (entry.low, entry.high) for entry in inputs for name in entry.variables}

    def _usage_by_form(self, run: Callable[[Namespace, Scope], Value]) -> dict[str, Usage]:
        return {
            kind: usage_of(run, self.parameters, self.equations, self.value_set, self._ranges, markers)
            for kind, markers in self.model.form_markers.items()
        }

    @cached_property
    def form_usages(self) -> dict[str, Usage]:
        """What the mean reads: under `items`, and under `scores` too if the model differs by form."""
        return self._usage_by_form(self.model.mean)

    @cached_property
    def usage(self) -> Usage:
        """What the mean reads, on any form."""
        return Usage.joined(list(self.form_usages.values()))

    @cached_property
    def _draw_usage(self) -> Usage:
        if not self.model.uniforms:
            return self.usage
        uniforms = [0.5] * self.model.uniforms
        return Usage.joined(list(self._usage_by_form(lambda xp, scope: self.model.draw(xp, scope, uniforms)).values()))

    @cached_property
    def forms(self) -> dict[str, Form]:
        conditions = [caution.when for caution in self.cautions] + [self.sample.poor_health or "constant"]
        in_conditions = [name for text in conditions for name in parse_term(text).variables if name != "utility"]

        def forms_of(usage: Usage) -> dict[str, Form]:
            wanted = list(dict.fromkeys([*usage.variables, *in_conditions]))
            return forms_for(wanted, self.instrument, self.covariates, self.derived, self.omit)

        if "scores" not in self.form_usages:
            return forms_of(self.usage)
        if "scores" not in (from_scores := forms_of(self.form_usages["scores"])):
            raise ValueError("model.scores must read scores that can be entered in place of their items")
        return {"items": forms_of(self.form_usages["items"])["items"], "scores": from_scores["scores"]}

    def form(self, kind: str | None = None) -> Form:
        if kind is not None and kind not in self.forms:
            raise MappingError(f"{self.id} takes {' or '.join(self.forms)} as its inputs, not {kind}.")
        return self.forms[kind or "items"]

    @cached_property
    def cautioned_ranges(self) -> dict[str, tuple[float, float]]:
        """The sample's ranges that a scored row can fall outside."""
        possible = {entry.name: entry for form in self.forms.values() for entry in form.inputs}
        return {
            name: (low, high)
            for name, (low, high) in self.sample.ranges.items()
            if all(name in form.required for form in self.forms.values())
            and not (name in possible and low <= possible[name].low and possible[name].high <= high)
        }

    def scope(self, xp: Namespace, variables: Variables, tariffs: Sequence[ValueSet] = ()) -> Scope:
        if self.value_set_required:
            raise MappingError(
                f"{self.id} has no default value set. Name an {self.value_set.measure} one, such as ",
                Setting("value_set", self.value_set.id),
                "; `utilmap list value-sets` shows them all.",
            )
        return Scope(xp, self.equations, variables, self.value_set, {it.id: it.terms for it in tariffs}, self._ranges)

    def _capped(self, scope: Scope, mean: Value) -> Value:
        return scope.xp.clip(mean, scope.floor, scope.ceiling) if self.cap and not self.model.bounded else mean

    def utility(self, xp: Namespace, variables: Variables) -> Value:
        """Without the cautions, for a loop over parameter draws."""
        scope = self.scope(xp, variables)
        return self._capped(scope, self.model.mean(xp, scope))

    def evaluate(self, xp: Namespace, variables: Variables, tariffs: Sequence[ValueSet] = ()) -> Outcome:
        """The utility of rows that passed their checks. `tariffs` are a workbook's other value sets."""
        scope = self.scope(xp, variables, tariffs)
        uncapped = xp.step("Model mean", self.model.mean(xp, scope))
        utility = self._capped(scope, uncapped)
        if not self.model.bounded:
            message = "capped to the value set's range" if self.cap else "outside the value set's range, and not capped"
            scope.caution(scope.outside(uncapped, scope.floor, scope.ceiling), message)
        for name, (low, high) in self.cautioned_ranges.items():
            lowest = xp.constant(f"Lowest {name} in the sample", low)
            highest = xp.constant(f"Highest {name} in the sample", high)
            message = f"{name} is outside the estimation sample's range, {low:g} to {high:g}"
            scope.caution(scope.outside(variables[name], lowest, highest), message)
        for caution in self.cautions:
            holds = parse_term(caution.when).holds(xp, {**variables, "utility": utility})
            scope.caution(holds, caution.message)
        merged: dict[str, list[Value]] = {}
        for condition, message in scope.cautions:
            merged.setdefault(message, []).append(condition)
        cautions = [Flag(xp.any(*conditions), message) for message, conditions in merged.items()]
        return Outcome(utility, uncapped, Flag(xp.negated(xp.is_number(uncapped)), str(UNDEFINED)), cautions)

    @property
    def why_no_simulation(self) -> str | None:
        if not self.model.uniforms:
            return f"{self.id} predicts a utility but has no distribution around it, so it cannot simulate patients."
        if absent := [name for name in self._draw_usage.parameters if name not in self.parameters]:
            return f"{self.id} cannot simulate patients without {', '.join(absent)}, which its file does not give."
        return None

    @property
    def why_no_psa(self) -> str | None:
        if self.covariance:
            return None
        if self.estimation:
            return f"PSA is unavailable: a {self.estimation.model} model has no covariance matrix."
        return (
            f"PSA is unavailable: {self.id} has no covariance matrix, and independent draws from standard errors "
            "would be wrong. If you hold the matrix, add it to a copy made by `utilmap new mapping`."
        )

    def draw(
        self, xp: Namespace, variables: Variables, uniforms: Sequence[Value], tariffs: Sequence[ValueSet] = ()
    ) -> Value:
        """One simulated utility a row, from `model.uniforms` numbers strictly between 0 and 1. Never capped."""
        if reason := self.why_no_simulation:
            raise MappingError(reason)
        return self.model.draw(xp, self.scope(xp, variables, tariffs), uniforms)

    def predict(
        self,
        frame: Data,
        *,
        value_set: str | None = None,
        keep_columns: bool | None = None,
        **options: Unpack[ReadKeywords],
    ) -> "pd.DataFrame":
        """`mapped_utility`, `mapped_value_set` and `mapping_status` for each row, on the frame's index.

        `frame` is a DataFrame or a file's path, and the options say how it is to be read. `keep_columns` puts the
        table's own columns first, as happens anyway for a file or where the rows are rearranged.
        `attrs["reading"]` has the reading report, and any doubt in it is also given as a warning.
        """
        mapping, reading = self.with_value_set(value_set), ReadOptions.of(**options)
        return with_warnings(predict_frame(mapping, frame, reading, keep_columns))

    def with_value_set(self, value_set: str | ValueSet | None) -> Self:
        if value_set is None:
            return self
        chosen = built_in.value_set(value_set) if isinstance(value_set, str) else value_set
        if chosen.id == self.value_set.id:
            return self.replace(value_set_required=False) if self.value_set_required else self
        if not self.model.any_tariff:
            raise MappingError(
                f"{self.id} gives utilities on {self.value_set.id} only. Only a response mapping or a van Hout "
                "crosswalk can change its value set."
            )
        if chosen.measure != self.value_set.measure:
            raise MappingError(f"{self.id} needs an {self.value_set.measure} value set, and {chosen.id} is not one.")
        checks = [it.model_copy(update={"value_set": it.value_set or self.value_set.id}) for it in self.checks]
        return self.replace(value_set=chosen, value_set_required=False, checks=checks)

    def replace(self, **changes: Any) -> Self:
        """A checked copy. (`model_copy` would keep what was cached from the old fields.)"""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return validated(type(self), fields | changes, f"The mapping {self.id}")

    @property
    def warnings(self) -> list[str]:
        """All that a user should be told before relying on the results."""
        messages = [caution.message[:1].upper() + caution.message[1:].rstrip(".") + "." for caution in self.cautions]
        return list(dict.fromkeys([*self.notes, *self.value_set.cautions, *messages]))

    def standard_error(self, name: str) -> float | None:
        return self._standard_errors.get(name)

    @cached_property
    def _standard_errors(self) -> dict[str, float]:
        names, matrix = (self.covariance.names, self.covariance.matrix) if self.covariance else ([], [])
        return self.standard_errors | {name: matrix[at][at] ** 0.5 for at, name in enumerate(names)}

    def as_fields(self) -> dict[str, Any]:
        """The whole file, defaults included, so that no later release can change its meaning."""
        return self.model_dump(mode="json", include=set(Mapping.model_fields), exclude_none=True)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self)

    def refuse_patient_rows(self, allow_patient_rows: bool) -> None:
        if self.model.holds_patient_rows and not allow_patient_rows:
            raise MappingError(
                "This model holds patients' own answers (as support vectors, or in leaves of under five people), "
                "so saving or exporting it would share them. Choose another model, or give ",
                Setting("allow_patient_rows", True),
                " if you may share those rows.",
            )

    def save(self, path: PathLike, *, allow_patient_rows: bool = False) -> None:
        self.refuse_patient_rows(allow_patient_rows)
        if Path(path).suffix.lower() != ".json":
            raise MappingError(f"A saved mapping is JSON: name it {Path(path).stem or 'mapping'}.json.")
        lines = [f" {json.dumps(key)}: {_json(key, value)}" for key, value in self.as_fields().items()]
        with written_whole(path) as scratch:
            scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _json(key: str, value: Any) -> str:
    # A number a line would make a forest or a covariance matrix several times larger.
    indent = None if key in ("model", "covariance", "instrument", "value_set") else 2
    return json.dumps(value, indent=indent, ensure_ascii=False)
