"""Synthetic respondents: the mapping's own check cases, and best, middling and worst health."""

import math
from collections.abc import Mapping as ByName
from collections.abc import Sequence

from utilmap.errors import DataError, MappingError
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import Prediction, predict
from utilmap.mapping.records import Check
from utilmap.rows.answers import Answers, Reader
from utilmap.rows.options import ReadOptions

Person = ByName[str, float | str | None]
HEALTH = {"Best answers": 1.0, "Middling answers": 0.5, "Worst answers": 0.0}


def example_person(mapping: Mapping, form: Form, health: float) -> dict[str, float | str]:
    """Answers in the standard coding, from worst (0) to best (1). An input with no direction stays midway,
    unless none has one: then all run from low to high."""
    directed = any(entry.best for entry in form.inputs)
    return {entry.name: _answer(mapping, entry, health, directed) for entry in form.inputs}


def _answer(mapping: Mapping, entry: Input, health: float, directed: bool) -> float | str:
    if entry.kind in ("sex", "category"):
        return entry.labels[0] if entry.labels else "female"
    low, high = (
        (entry.low, entry.high) if entry.best else mapping.sample.ranges.get(entry.name, (entry.low, entry.high))
    )
    if entry.kind == "age" and low <= 50 <= high:
        return 50.0
    along = 1 - health if entry.best == "low" else health if entry.best or not directed else 0.5
    value = low + along * (high - low)
    return float(math.floor(value + 0.5)) if entry.whole else min(max(round(value, 4), low), high)


def read_people(mapping: Mapping, people: Sequence[Person], coding: str | None, inputs: str | None) -> Answers:
    """For people who answer the same inputs. Each is judged alone: no evidence about the block stops them."""
    headers = list(people[0])
    options = ReadOptions(coding=coding or mapping.form().instrument.default_coding, inputs=inputs)
    return Reader(mapping.forms, headers, options).read(
        lambda position: [person[headers[position]] for person in people], len(people), weigh=False
    )


def predict_people(
    mapping: Mapping,
    people: Sequence[Person],
    coding: str | None = None,
    inputs: str | None = None,
    parameters: ByName[str, float] | None = None,
) -> Prediction:
    return predict(mapping, read_people(mapping, people, coding, inputs), parameters)


def own_checks(mapping: Mapping) -> list[Check]:
    return [check for check in mapping.checks if check.value_set in (None, mapping.value_set.id)]


def example_checks(mapping: Mapping, form: Form) -> list[Check]:
    """Best, middling and worst answers, with the utilities that the mapping gives them now."""
    people = [example_person(mapping, form, health) for health in HEALTH.values()]
    labels = list(HEALTH) if any(it.best for it in form.inputs) else ["High answers", "Middling answers", "Low answers"]
    results = zip(labels, people, predict_people(mapping, people).utility.tolist(), strict=True)
    return [Check(label=label, answers=person, utility=u) for label, person, u in results if math.isfinite(u)]


def checks_for(mapping: Mapping, form: Form) -> list[Check]:
    """The file's check cases that can be entered in this form; failing those, the examples."""
    names = {entry.name for entry in form.inputs}
    return [check for check in own_checks(mapping) if names >= check.answers.keys()] or example_checks(mapping, form)


def verify_checks(mapping: Mapping, source: str) -> None:
    """Catch a mistyped coefficient or sign before it gives anyone a utility."""
    mapping = mapping.with_value_set(mapping.value_set)
    for number, check in enumerate(own_checks(mapping), 1):
        name = f"{source}: check case {number}" + (f" ({check.label})" if check.label else "")
        try:
            result = predict_people(mapping, [check.answers])
        except DataError as error:
            raise MappingError(f"{name} cannot be scored. {error}") from None
        if not abs(result.utility[0] - check.utility) <= check.tolerance:
            found = f"{result.utility[0]:.10g}" if math.isfinite(result.utility[0]) else f"'{result.status[0]}'"
            raise MappingError(
                f"{name} should give {check.utility:.10g}, within {check.tolerance:g}, but gives {found}. "
                "Compare the parameters with their source."
            )
    if mapping.estimation is None and any(entry.best for entry in mapping.form().inputs):
        best, worst = predict_people(mapping, [example_person(mapping, mapping.form(), h) for h in (1, 0)]).utility
        if best <= worst:
            raise MappingError(
                f"{source}: the best answers give {best:.3f} and the worst {worst:.3f}. Check the model's sign "
                "or base category, and which end of each input is best."
            )
