"""Score a file: which column is which, the utilities, and their means."""

from pathlib import Path
from typing import Any

import pandas as pd
from shiny import ui

import utilmap
from utilmap.app import widgets
from utilmap.app.controls import READING, Control, select
from utilmap.app.data_page import DataPage
from utilmap.app.page import command_line, needed
from utilmap.app.workspace import Workspace
from utilmap.trial.patients import simulated_patients

_VALUES_SHOWN = 4
_ROWS_SHOWN = 10
_MEANS = {"n": "Rows scored", "mean": "Mean", "lower": "95% from", "upper": "to"}
_DIFFERENCES = {"difference": "Difference", "difference_lower": "Its 95% from", "difference_upper": "Its 95% to"}


class ScorePage(DataPage):
    name = "score"
    own_controls = {
        "mapping": Control("Mapping or value set", "choice"),
        "value_set": Control("Value set", "choice", unset="The mapping's own"),
        "by": Control("Group by", "choice", unset="No groups"),
    }

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.part("choice", self._choice)
        self.part("columns", self._columns)
        self.part("results", self._results)
        self.part("means", self._means)

    def layout(self) -> Any:
        return [
            ui.h1("Score a file"),
            ui.p("Add a utility to every row of a file of questionnaire answers.", class_="lead"),
            self.files_step("Answers", "Try it with simulated patients"),
            *map(self.place, ("choice", "columns", "results", "failure")),
        ]

    def controls(self) -> dict[str, Control]:
        controls = super().controls()
        choices: dict[str, Any] = {"mapping": self.fitting_mappings(), "by": self.stacked_headers()}
        choices["value_set"] = self._value_sets()
        return controls | {name: controls[name].offering(offered) for name, offered in choices.items()}

    def _value_sets(self) -> dict[str, str]:
        if "mapping" not in self.settings.get() or not (mapping := utilmap.load(self._source())).model.any_tariff:
            return {}
        return {it.id: it.title for it in utilmap.list_catalogue("value-sets", target=mapping.value_set.measure)}

    def update(self, **changes: Any) -> None:
        if "mapping" in changes:
            changes = self._outdated_by(changes["mapping"]) | changes
        super().update(**changes)

    def _outdated_by(self, name: str | None) -> dict[str, Any]:
        """What was said of one questionnaire holds for its other mappings, but not for another questionnaire."""
        names = [self.settings.get().get("mapping"), name]
        mappings = [utilmap.load(self.workspace.mapping_source(it)) for it in names if it]
        outdated: dict[str, Any] = dict.fromkeys(["value_set", "inputs", "sex"])
        if not name or len({it.form().instrument.id for it in mappings}) > 1:
            return outdated | dict.fromkeys(["columns", "coding", "order", "confirm", "prefer"])
        inputs = {entry.name for form in mappings[-1].forms.values() for entry in form.inputs}
        columns = [f"{it}={header}" for it, header in self.named_columns().items() if it in inputs]
        return outdated | {"columns": columns or None}

    def on_example(self) -> None:
        patients = simulated_patients("qlq-c30", 300).drop(columns=["visit", "mo", "sc", "ua", "pd", "ad", "utility"])
        patients.insert(1, "arm", ["Control", "Treatment"] * 150)
        path = self.workspace.new_folder() / "simulated_patients.csv"
        utilmap.write_table(patients, path)
        self.start_from(path, [], mapping="qlq-c30-hagiwara2020", value_set="eq5d-5l-uk", by="arm")

    def _source(self) -> str | Path:
        return self.workspace.mapping_source(needed(self.settings.get().get("mapping")))

    def _mapping(self) -> utilmap.Mapping:
        return utilmap.load(self._source(), self.settings.get().get("value_set"))

    def _scored(self) -> pd.DataFrame:
        mapping, reading = self._mapping(), self.reading()
        state = self.state(reading), self._source(), mapping.value_set.id, mapping.value_set_required
        return self.remembered("scored", state, lambda: mapping.predict(self.table(), keep_columns=True, **reading))

    def _scored_or_none(self) -> pd.DataFrame | None:
        try:
            return self._scored()
        except utilmap.UtilmapError:
            return None

    def _choice(self) -> Any:
        needed(self.data.get())
        try:
            titles = dict.fromkeys(it.title for it in self.inspection().questionnaires)
        except utilmap.UtilmapError as error:
            return widgets.step(2, "Read the file", self.refusal(error), self.reading_options())
        found = (
            ["Found in the file: ", ui.strong("; ".join(titles))]
            if titles
            else ["No questionnaire was recognised. Choose a mapping, and then say which column is which."]
        )
        names = ["mapping", "value_set"] if self._value_sets() else ["mapping"]
        warnings = self._mapping().warnings if "mapping" in self.settings.get() else []
        return widgets.step(
            2,
            "Choose a mapping",
            ui.p(*found),
            self.shown(*names),
            widgets.folded(f"Cautions ({len(warnings)})", widgets.cautions(warnings)) if warnings else None,
        )

    def _columns(self) -> Any:
        needed(self.headers())
        try:
            report = utilmap.ReadingReport(**self._scored().attrs["reading"])
        except utilmap.UtilmapError as error:
            return widgets.step(
                3, "Check the columns", self.refusal(error), self._column_table(None), self.reading_options()
            )
        lines = [(label, text) for label, text in report.lines() if label != "Columns"]
        return widgets.step(
            3, "Check the columns", self._column_table(report), widgets.labelled(lines), self.reading_options()
        )

    def _column_table(self, report: Any) -> ui.Tag:
        mapping, table = self._mapping(), self._scored() if report else self.arranged()
        headers = [str(header) for header in table.columns]
        taken = self.named_columns() | (report.columns if report else {})
        form = mapping.form(report.inputs if report else self.settings.get().get("inputs"))
        labels = {entry.name: entry.label for entry in form.inputs}
        rows = []
        # Five EQ-5D answers may be read from one column of states.
        for name in labels if taken.keys() <= labels.keys() else taken:
            header = taken.get(name, "")
            cells = table.iloc[:_VALUES_SHOWN, headers.index(header)] if header in headers else []
            unset = "Not in the file" if report else "Find it for me"
            choice = select(headers, header, unset, data_action=f"column {name}", aria_label=f"The column for {name}")
            values = ", ".join(str(cell)[:20] or "blank" for cell in cells)
            rows.append(ui.tags.tr(*map(ui.tags.td, (name, labels.get(name, ""), choice, values))))
        head = ui.tags.tr(*map(ui.tags.th, ("Input", "About", "Your column", "Its first values")))
        return ui.div(ui.tags.table(ui.tags.thead(head), ui.tags.tbody(*rows)), class_="scrolls short")

    def _results(self) -> Any:
        if (scored := self._scored_or_none()) is None:
            return None
        utilities, statuses = scored["mapped_utility"].dropna(), scored["mapping_status"]
        figures = {"Rows scored": f"{len(utilities):,}", "Rows refused": f"{len(scored) - len(utilities):,}"}
        figures |= {
            "Mean utility": f"{utilities.mean():.3f}" if len(utilities) else "none",
            "Value set": self._mapping().value_set.id,
        }
        reasons = statuses[statuses != "ok"].value_counts().rename_axis("Reason").reset_index(name="Rows")
        refused = scored["mapped_utility"].isna()
        return [
            widgets.step(
                4,
                "Results",
                widgets.headline(figures),
                widgets.histogram(utilities.to_numpy()) if len(utilities) else None,
                [ui.h3("Means"), self.shown("by"), self.place("means")] if len(utilities) else None,
                [ui.h3("Refusals and cautions"), widgets.table(reasons, most=_ROWS_SHOWN)] if len(reasons) else None,
                widgets.folded("The refused rows", _rows(scored, refused)) if refused.any() else None,
                widgets.folded("The scored rows", _rows(scored, ~refused)),
            ),
            widgets.step(5, "Download", self._downloads()),
        ]

    def _means(self) -> Any:
        needed(self._scored_or_none() is not None)
        mapping, keywords = self._mapping(), self.reading() | self.chosen(["by"])
        group = {name: name for name in self.chosen(["by"]).values()}
        return widgets.table(utilmap.summarise(mapping, self.table(), **keywords), group | _MEANS | _DIFFERENCES)

    def _downloads(self) -> Any:
        settings, data = self.settings.get(), needed(self.data.get()).name
        options = self.chosen(["value_set", *READING]) | {"join": [path.name for path in self.joined.get()]}
        mapping, by = settings["mapping"], settings.get("by")
        commands = [
            command_line("predict", mapping, data, **options, output="utilities.xlsx"),
            command_line("summarise", mapping, data, **options, by=by),
            command_line("calculator", mapping, data=data, **options, group=by, output="calculator.xlsx"),
            command_line("appendix", mapping, data=data, **options, by=by, output="appendix.docx"),
        ]
        return [
            widgets.buttons(
                widgets.button("Results (Excel)", "results xlsx", main=True),
                widgets.button("Results (CSV)", "results csv"),
                widgets.button("Filled calculator", "calculator"),
                widgets.button("Appendix (Word)", "appendix"),
            ),
            widgets.folded("The commands that reproduce these", widgets.code("\n".join(commands))),
        ]

    async def on_results(self, kind: str) -> None:
        name = "utilities.csv" if kind == "csv" else "utilities.xlsx"
        await self.deliver(name, lambda path: utilmap.write_table(self._scored(), path))

    async def on_calculator(self) -> None:
        keywords: dict[str, Any] = self.reading() | {"group": self.settings.get().get("by")}
        await self.deliver(
            "calculator.xlsx", lambda path: utilmap.write_calculator(self._mapping(), path, self.table(), **keywords)
        )

    async def on_appendix(self) -> None:
        keywords = self.reading() | self.chosen(["by"])
        await self.deliver(
            "appendix.docx", lambda path: utilmap.write_appendix(self._mapping(), path, self.table(), **keywords)
        )


def _rows(scored: pd.DataFrame, wanted: pd.Series) -> ui.Tag:
    """Their places, the file's first columns, and the results."""
    width = scored.shape[1]
    # As objects, the user's own numbers, such as ids, are shown as they were given.
    own = scored.iloc[:, : min(3, width - 3)].astype(object)
    shown = pd.concat([own, scored.iloc[:, [-3, -1]]], axis=1).reset_index(drop=True)
    shown.insert(0, "Row of the table", shown.index + 1, allow_duplicates=True)
    return widgets.table(shown[wanted.to_numpy()], most=_ROWS_SHOWN)
