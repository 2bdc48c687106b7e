"""Simulated respondents through a calculator's own formulas, against what its recorded mapping gives them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.instruments import built_in
from utilmap.instruments.inputs import Input
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.examples import predict_people
from utilmap.trial.draws import drawn_parameters
from utilmap.workbook.verify.difference import Difference
from utilmap.workbook.verify.engine import LiveCalculator
from utilmap.workbook.verify.file import KEPT_ROWS, CalculatorFile

TOLERANCE = 1e-7
_PEOPLE_FIRST, _PEOPLE_A_SETTING = 120, 10
# Each filling recalculates the whole workbook, so a table of fewer rows than this gets fewer people.
_FEWEST_ROWS = 5
_MOST_EMPTY_FILLINGS = 10
_NO_ANSWER_ANYWHERE = 977


@dataclass(frozen=True)
class CalculatorSettings:
    coding: str
    value_set: ValueSet
    psa: bool = False

    def __str__(self) -> str:
        return f"coding {self.coding}, {self.value_set.id}, PSA {'on' if self.psa else 'off'}"


class Recalculation:
    """Make it when the file's cells have been read."""

    def __init__(self, file: CalculatorFile, rows: int = KEPT_ROWS) -> None:
        self.file, self.mapping = file, file.record.mapping
        self.form = self.mapping.form(file.record.inputs)
        self.live = LiveCalculator(file, rows)
        self.random = np.random.default_rng(1)
        self.people = 0

    def differences(self) -> Iterator[Difference]:
        """The first under each setting that has one."""
        for place, settings in enumerate(self._settings()):
            wanted = _PEOPLE_A_SETTING if place else _PEOPLE_FIRST
            if difference := next(self._try(settings, wanted), None):
                yield difference
                if not place:
                    return

    def _settings(self) -> Iterator[CalculatorSettings]:
        """The standard ones, then each other choice that the calculator offers."""
        own, standard = self.mapping.value_set, self.form.instrument.default_coding
        yield CalculatorSettings(standard, own)
        if self.live.area("Coding"):
            codings = self.file.record.fields["instrument"]["codings"]
            yield from (CalculatorSettings(coding, own) for coding in codings if coding != standard)
        if self.mapping.covariance:
            yield CalculatorSettings(standard, own, psa=True)
        if self.live.area("Value_Set"):
            listed = {cell.stored for cell in self.file.kept["Coefficients"].values()} - {own.id}
            others = [built_in.value_set(id_) for id_ in built_in.paths("value_sets") if id_ in listed]
            yield from (CalculatorSettings(standard, other) for other in others)

    def _try(self, settings: CalculatorSettings, wanted: int) -> Iterator[Difference]:
        for _ in range(math.ceil(wanted / max(self.live.rows, _FEWEST_ROWS))):
            # Simulated answers can all be spoilt, or look miscoded, by chance. The calculator then rightly scores none.
            for _ in range(_MOST_EMPTY_FILLINGS):
                people, expected = self.fill(settings)
                if any(type(cell) is float for cell in self.live.column("Utilities")):
                    break
            else:
                yield Difference(f"Utilities, with {settings},", "empty for valid answers", "worked out")
                return
            self.people += len(people)
            yield from self.wrong_results(settings, people, expected)

    def fill(self, settings: CalculatorSettings) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Enters the settings and new people, and calculates. Returns the people, and their true utilities."""
        live, mapping = self.live, self.mapping.with_value_set(settings.value_set)
        uniforms = self.random.uniform(0.2, 0.8, len(mapping.covariance.names) if mapping.covariance else 0).tolist()
        parameters = drawn_parameters(mapping, uniforms) if settings.psa else None
        chosen = {"Coding": settings.coding, "Coding_Confirmed": "yes", "Value_Set": settings.value_set.id}
        for name, value in (chosen | {"PSA_On": int(settings.psa)}).items():
            live.enter(name, [[value]])
        live.enter("PSA_Randoms", [[uniform] for uniform in uniforms])
        people = [self._person(settings.coding) for _ in range(live.rows)]
        live.enter("Answers", [[*person.values()] for person in people])
        live.enter("Person_Answers", [[answer] for answer in people[0].values()])
        live.calculate()
        expected = predict_people(mapping, people, coding=settings.coding, inputs=self.form.kind, parameters=parameters)
        return people, expected.utility

    def wrong_results(self, settings: CalculatorSettings, people: list[Any], expected: Any) -> Iterator[Difference]:
        for name in ("Utilities", "Person_Utility"):
            for found, utility, person in zip(self.live.column(name), expected, people, strict=False):
                if not is_utility(found, utility):
                    answers = ", ".join("blank" if it is None else str(it) for it in person.values())
                    yield Difference(f"{name}, for the answers {answers} ({settings}),", str(found), shown(utility))
        # A mean under PSA may add sampling error.
        means = [] if settings.psa or np.isnan(expected).all() else [np.nanmean(expected)]
        for found, mean in zip(self.live.column("Mean_Utility"), means, strict=False):
            if not is_utility(found, mean):
                yield Difference(f"Mean_Utility, for simulated respondents ({settings}),", str(found), shown(mean))
        if (verdict := self.live.column("Checks_Result")) != ["PASS"]:
            yield Difference("Checks_Result, when recalculated,", str(*verdict), "PASS")

    def _person(self, coding: str) -> dict[str, Any]:
        """Answers that agree with one another, as real ones do. A few people have a blank or an impossible one."""
        health = self.random.uniform()
        person: dict[str, Any] = {entry.name: self._answer(entry, health, coding) for entry in self.form.inputs}
        if self.random.uniform() < 0.15:
            spoiled = self.form.inputs[self.random.integers(len(person))]
            person[spoiled.name] = None if spoiled.words or self.random.uniform() < 0.5 else _NO_ANSWER_ANYWHERE
        return person

    def _answer(self, entry: Input, health: float, coding: str) -> float | str:
        if entry.kind in ("sex", "category"):
            return str(self.random.choice(entry.labels or ["female", "male"]))
        instrument = self.form.instrument
        along = float(np.clip(self.random.normal(health, 0.2), 0, 1)) if entry.best else self.random.uniform()
        # The ends as they are entered in this coding, from the best answer to the worst or the reverse.
        ends = sorted(
            instrument.span(entry, coding), key=lambda end: instrument.standardised(Arrays(), entry.name, end, coding)
        )
        start, stop = ends[::-1] if entry.best == "low" else ends
        answer = start + along * (stop - start)
        return float(round(answer)) if entry.whole else float(np.clip(round(answer, 3), min(ends), max(ends)))


def is_utility(cell: Any, utility: float) -> bool:
    """Whether a cell shows this utility, or no number where there is none."""
    return abs(cell - utility) <= TOLERANCE if type(cell) is float else not math.isfinite(utility)


def shown(utility: float) -> str:
    return repr(float(utility)) if math.isfinite(utility) else "#N/A"
