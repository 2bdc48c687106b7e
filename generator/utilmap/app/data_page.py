"""A page that starts from a user's data: its files, and what is found in them."""

from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook
from shiny import reactive, ui

import utilmap
from utilmap.app import widgets
from utilmap.app.controls import JOINED, READING, Control, select
from utilmap.app.page import Page, needed
from utilmap.app.workspace import Workspace
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import arrange

_OPENING = ("sheet", "encoding")
_ARRANGING = ("long", "where")


class DataPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.data: reactive.Value[Path | None] = reactive.Value(None)
        self.joined: reactive.Value[list[Path]] = reactive.Value([])
        self.on_input("data", self._add_data)
        self.on_input("joined", self._add_joined)
        self.part("files", self.files_in_use)
        self._last: dict[str, tuple[Any, Any]] = {}

    def _add_data(self, uploads: list[Any]) -> None:
        # Another trial's patients may have the same ids, so tables that were joined to an earlier file go with it.
        self.start_from(self.workspace.keep(uploads)[0], [] if self.data.get() else self.joined.get())

    def _add_joined(self, uploads: list[Any]) -> None:
        by_name = {path.name: path for path in [*self.joined.get(), *self.workspace.keep(uploads)]}
        self.joined.set(list(by_name.values()))

    def start_from(self, data: Path, joined: list[Path], **settings: Any) -> None:
        """What was said of one file, such as its coding, must not carry over to the next."""
        self.data.set(data)
        self.joined.set(joined)
        self.settings.set(settings)

    def controls(self) -> dict[str, Control]:
        controls, sheets = super().controls(), self._sheets()
        return controls | {"sheet": controls["sheet"].offering(sheets)} if sheets else controls

    def _sheets(self) -> list[str]:
        """A file that the library has refused, as it does one that is too large, is not opened here either."""
        if not (path := self.data.get()):
            return []
        try:
            self.table()
        except utilmap.UtilmapError as error:
            if "sheet" not in [*self.settings.get(), *(it.name for it in error.settings)]:
                return []
        return self.remembered("sheets", path, lambda: _sheets_of(path))

    def named_columns(self) -> dict[str, str]:
        return dict(entry.partition("=")[::2] for entry in self.settings.get().get("columns", []))

    def on_column(self, input_name: str, header: str) -> None:
        named = self.named_columns() | {input_name: header}
        self.update(columns=[f"{name}={column}" for name, column in named.items() if column] or None)

    def settling(self, name: str, suggested: list[Any]) -> Any:
        """Where it is unclear which column holds an input, the file's columns are offered."""
        inputs = [input_name for it in suggested if isinstance(it, dict) for input_name in it]
        if name != "columns" or not inputs or not self.headers():
            return super().settling(name, suggested)
        return [
            ui.tags.label(
                ui.span(f"Columns: which is {it}?", class_="label"),
                select(self.headers(), self.named_columns().get(it, ""), "Choose", data_action=f"column {it}"),
                class_="control",
            )
            for it in dict.fromkeys(inputs)
        ]

    def on_forget_joined(self) -> None:
        self.joined.set([])

    def files_step(self, label: str, example: str, *others: ui.Tag) -> ui.Tag:
        joined = self.upload("joined", f"{JOINED} (optional)", multiple=True)
        uploads = widgets.grid(self.upload("data", label), joined, *others)
        formats = "CSV, Excel, SPSS, Stata, SAS and CDISC transport files can be read."
        return widgets.step(
            1,
            "Add your data",
            uploads,
            widgets.note(formats),
            widgets.buttons(widgets.button(example, "example")),
            self.place("files"),
        )

    def files_in_use(self) -> Any:
        data, joined = self.data.get(), [path.name for path in self.joined.get()]
        if not (data or joined):
            return None
        names = ui.strong(data.name if data else "No data yet")
        if not joined:
            return ui.p("In use: ", names)
        return ui.p(
            "In use: ", names, f", joined with {', '.join(joined)} ", widgets.button("Do not join", "forget_joined")
        )

    def remembered(self, name: str, depends_on: Any, work: Any) -> Any:
        """Reading a large file again for a change that does not concern it would make every control slow."""
        if name not in self._last or self._last[name][0] != depends_on:
            try:
                self._last[name] = depends_on, work()
            except utilmap.UtilmapError as error:
                self._last[name] = depends_on, error
        if isinstance(result := self._last[name][1], Exception):
            raise result
        return result

    def table(self) -> pd.DataFrame:
        path, opening = needed(self.data.get()), self.chosen(_OPENING)
        return self.remembered("table", (path, opening), lambda: utilmap.read_table(path, **opening))

    def reading(self) -> dict[str, Any]:
        """The keywords that go with `table()`."""
        paths, encoding = self.joined.get(), self.chosen(["encoding"])
        tables = self.remembered(
            "joined", (paths, encoding), lambda: [utilmap.read_table(it, **encoding) for it in paths]
        )
        return self.chosen(READING.keys() - set(_OPENING)) | ({"join": tables} if tables else {})

    def state(self, keywords: dict[str, Any]) -> Any:
        """All that a result from `table()` and these keywords depends on."""
        return self.data.get(), self.chosen(_OPENING), keywords | {"join": self.joined.get()}

    def arranged(self) -> pd.DataFrame:
        """With a row a person and visit, and the joined columns."""
        keywords = {name: value for name, value in self.reading().items() if name in (*_ARRANGING, "join")}
        return self.remembered(
            "arranged", self.state(keywords), lambda: arrange(self.table(), ReadOptions.of(**keywords))
        )

    def headers(self) -> list[str]:
        """Empty while the file cannot be read: the page shows why."""
        try:
            return [str(header) for header in self.arranged().columns] if self.data.get() else []
        except utilmap.UtilmapError:
            return []

    def stacked_headers(self) -> list[str]:
        """Those that an analysis sees. They differ from `headers` where visits are side by side."""
        if not (self.headers() and self.settings.get().get("wide") and (name := self.settings.get().get("mapping"))):
            return self.headers()
        reading, source = self.reading(), self.workspace.mapping_source(name)

        def stacked() -> pd.DataFrame:
            return arrange(self.table(), ReadOptions.of(**reading), utilmap.load(source).forms)

        try:
            return [str(it) for it in self.remembered("stacked", (self.state(reading), source), stacked).columns]
        except utilmap.UtilmapError:
            return self.headers()

    def inspection(self) -> Any:
        unsettled = ("wide", "prefer", "columns", "inputs")
        keywords = {name: value for name, value in self.reading().items() if name not in unsettled}
        return self.remembered("inspection", self.state(keywords), lambda: utilmap.inspect(self.table(), **keywords))

    def fitting_mappings(self) -> dict[str, Any]:
        """The choices of mapping, with those that fit the file first."""
        try:
            found = self.inspection().questionnaires if self.data.get() else []
        except utilmap.UtilmapError:
            found = []
        fitting = {it.mapping: f"{it.mapping}: {it.title}" for each in found for it in each.mappings}
        others = {
            title: {name: text for name, text in choices.items() if name not in fitting}
            for title, choices in self.mapping_choices().items()
        }
        return ({"Fit your file": fitting} if fitting else {}) | others


def _sheets_of(path: Path) -> list[str]:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            return workbook.sheet_names
    except (CalamineError, OSError):
        return []
