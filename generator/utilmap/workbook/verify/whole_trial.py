"""A calculator of release 0.1.0 filled to its last row, and all that it then shows against its record."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.mapping.examples import read_people
from utilmap.mapping.fingerprint import fingerprint_of_fields
from utilmap.mapping.scope import Variables
from utilmap.workbook.calculator.row_table import HEADER_ROWS
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.verify import summary
from utilmap.workbook.verify.difference import Difference, address
from utilmap.workbook.verify.file import CalculatorFile
from utilmap.workbook.verify.recalculation import CalculatorSettings, Recalculation, is_utility, shown

_DISCOUNT_RATE = 0.035


class WholeTrial(Recalculation):
    def __init__(self, file: CalculatorFile) -> None:
        super().__init__(file, file.kept_rows)
        self.settings = CalculatorSettings(self.form.instrument.default_coding, self.mapping.value_set)

    def differences(self) -> Iterator[Difference]:
        live, listed = self.live, self.live.area("Group_Names")
        count = min(listed.height if listed else 1, live.rows)
        groups, years = [f"arm {row % count}" for row in range(live.rows)], 2.5 + np.arange(count)
        uniforms = self.random.uniform(0.01, 0.99, (live.rows, self.mapping.model.uniforms))
        live.enter("Groups", [[group] for group in groups])
        live.enter("Group_Years", years[:, None].tolist())
        live.enter("Discount_Rate", [[_DISCOUNT_RATE]])
        live.enter("Patient_Randoms", uniforms.tolist())
        people, utilities = self.fill(self.settings)
        if wrong := next(self.wrong_results(self.settings, people, utilities), None):
            yield wrong
            return
        scored = np.isfinite(utilities)
        answers = read_people(self.mapping, people, self.settings.coding, self.form.kind)
        variables = {name: values[scored] for name, values in answers.variables.items()}
        kinds = [str(status).partition(":")[0] for status in live.column("Statuses")]
        if [kind in ("ok", "caution") for kind in kinds] != scored.tolist():
            yield Difference("Statuses, for simulated respondents,", "at odds with the utilities", "in step with them")
        cells = summary.SummaryCells(self.file, partial(live.value, summary.SUMMARY))
        figures = [*cells.of_utilities(utilities[scored]), *summary.of_statuses(kinds)]
        if scored.any():
            figures += summary.beside_sample(self.mapping.sample, variables | {"utility": utilities[scored]})
        yield from self._wrong_figures(cells.rows, figures)
        yield from self._groups(cells, np.array(groups), utilities, years)
        if self.file.record.settings.get("simulate"):
            drawn = self.mapping.draw(Arrays(self.mapping.parameters), Variables(variables), list(uniforms[scored].T))
            yield from self._wrong_column("Simulated", np.broadcast_to(drawn, scored.sum()), scored)
        if self.mapping.covariance:
            yield from self._wrong_column(
                "PSA_Parameters", [*map(self.mapping.parameters.get, self.mapping.covariance.names)]
            )
        yield from self._wording()
        if self.file.record.settings.get("cohort") and scored.any():
            yield from self._cohort(people[scored.argmax()], utilities[scored][0])

    def _wrong_figures(self, rows: dict[str, int], figures: Any) -> Iterator[Difference]:
        for label, expected in figures:
            if label not in rows:
                yield Difference(f"The Summary's row for {label}", "absent", "present")
                continue
            for column, figure in expected.items():
                if not is_utility(found := self.live.value(summary.SUMMARY, rows[label], column), figure):
                    where = f"{address(summary.SUMMARY, rows[label], column)} ({label}), for simulated respondents,"
                    yield Difference(where, str(found), shown(figure))

    def _wrong_column(self, name: str, expected: Any, among: Any = slice(None)) -> Iterator[Difference]:
        if not (cells := self.live.column(name)):
            yield Difference(f"The name {name}", "absent", "present")
            return
        for found, figure in zip(np.array(cells, object)[among], expected, strict=False):
            if not is_utility(found, figure):
                yield Difference(f"{name}, for simulated respondents,", str(found), shown(figure))
                return

    def _groups(
        self, cells: summary.SummaryCells, groups: np.ndarray, utilities: np.ndarray, years: np.ndarray
    ) -> Iterator[Difference]:
        figures = {}
        for label, lived in zip(dict.fromkeys(groups.tolist()), years, strict=True):
            own = utilities[groups == label]
            found = figures[label] = summary.statistics(own[np.isfinite(own)]) | {2: np.isnan(own).sum()}
            found[6] = found[3] * (1 - (1 + _DISCOUNT_RATE) ** -lived) / math.log(1 + _DISCOUNT_RATE)
        yield from self._wrong_figures(cells.groups, figures.items())
        for name, column in (("Group_Means", 3), ("Group_QALYs", 6)):
            yield from self._wrong_column(name, [it[column] for it in figures.values()])

    def _cohort(self, person: dict[str, Any], utility: float) -> Iterator[Difference]:
        """People who all answer alike have one person's utility."""
        means = [float(person[it.name] == "female") if it.kind == "sex" else person[it.name] for it in self.form.inputs]
        self.live.enter("Cohort_Means", [[mean] for mean in means])
        self.live.calculate()
        yield from self._wrong_column("Cohort_Utility", [utility])

    def _wording(self) -> Iterator[Difference]:
        """What says which mapping this is, on which value set, and what each column asks."""
        record, table, fields = self.file.record, self.file.table, self.file.record.fields
        value_set, plan = fields["value_set"], Plan(self.mapping, self.form.kind, self.settings.coding)
        beside = {"Value set": value_set["title"], "Utilities are on": value_set["title"]}
        beside |= {"To": f"{value_set['measure']} utility", "Fingerprint": fingerprint_of_fields(fields)}
        texts = {(sheet, 0, 0): fields["title"] for sheet in ("About", table.sheet)}
        texts[table.sheet, table.row - 1, self.file.utility_column] = value_set["id"]
        person = self.file.area("Person_Answers")
        for at, entry in enumerate(self.form.inputs):
            question = texts[table.sheet, table.row - HEADER_ROWS, table.column + at] = plan.question(
                entry, plan.coding
            )
            texts |= {(person.sheet, person.row + at, 0): question} if person else {}
        for sheet, cells in self.file.kept.items():
            rows = {row: cell.stored for (row, column), cell in cells.items() if column == 0 and (row, 1) in cells}
            texts |= {(sheet, row, 1): beside[label] for row, label in rows.items() if label in beside}
        for place, text in texts.items():
            if _spaced(found := self.live.value(*place)) != _spaced(text):
                yield Difference(address(*place), repr(found), repr(text))

        about = _spaced(" ".join(str(self.live.value("About", *place)) for place in self.file.kept["About"]))
        said = [fields["id"], value_set["title"], fields["citation"], fields["provenance"], *fields["notes"]]
        for text in [*said, fields["sample"]["description"], *value_set["cautions"], f"utilmap {record.version}"]:
            if _spaced(text) not in about:
                yield Difference("The About sheet", "without what its record says", repr(text))


def _spaced(text: Any) -> str:
    return " ".join(str(text).split())
