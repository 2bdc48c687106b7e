"""Analyse a trial: state means, QALYs and scenarios, with the workbook and the appendix."""

from pathlib import Path
from typing import Any

from shiny import reactive, ui

import utilmap
from utilmap.app import widgets
from utilmap.app.controls import Control
from utilmap.app.run_page import AnalysisRun, RunPage
from utilmap.app.workspace import Workspace
from utilmap.catalogue.loading import source_files

_TOP = {
    "mapping": Control("Mapping or value set", "choice"),
    "utility": Control(
        "Column of utilities", "choice", "If they are scored already, on that value set.", unset="Score the answers"
    ),
    "value_set": Control("Value set", "choice", "For a mapping that takes any.", unset="The mapping's own"),
    "report_on": Control(
        "Convert the means to", "choice", "By the rule of NICE's DSU.", ["eq5d-5l-uk", "eq5d-3l-uk"], "No conversion"
    ),
    "scenarios": Control("Scenario mappings", "several"),
    "mixed_value_sets": Control("Scenarios may be on other value sets", "switch"),
    "id": Control("Patient's id", "choice", unset="Find it for me"),
    "arm": Control("Arm", "choice", unset="One group"),
    "reference": Control("Reference arm", "choice", unset="The first"),
    "time": Control("Time or date of the visit", "choice", "Or its name, such as 6 months."),
    "time_unit": Control("Unit of time", "choice", choices=["days", "weeks", "months", "years"]),
    "visit": Control("Scheduled visit", "choice", "Where the time is the actual one.", unset="Found from the times"),
    "death": Control("Time or date of death", "choice"),
    "last_alive": Control("Last known alive", "choice", "By default LSTALVDY or LSTALVDT, if there is one."),
    "death_censored": Control("Or: death is censored", "choice", "1 where it is, as in ADTTE.", unset="Not recorded"),
    "all_followed": Control("Or: dropouts were followed for death", "switch"),
    "censor_leavers": Control("Or: censor dropouts", "switch", "Where their deaths may not be recorded."),
    "non_responders": Control(
        "People with no questionnaire", "choice", "In a joined table.", ["count", "omit"], "Count them, if few"
    ),
    "start": Control("Date from which dates count", "choice", unset="Randomisation, or the baseline"),
    "title": Control("Title of the appendix"),
}
_SECTIONS = {
    "states": {
        "by": Control("Health state", "choice", unset="None"),
        "progression": Control("Or: time of progression", "choice", unset="None"),
        "progression_censored": Control(
            "Progression is censored", "choice", "1 where it is, as in ADTTE.", unset="Not recorded"
        ),
        "terms": Control("Adjust for", help="Such as baseline + AEFL. A flag for an adverse event gives a decrement."),
        "events_where": Control(
            "Adverse events that count", "list", "In the table of events, such as AETOXGR=3; AETOXGR=4. By default all."
        ),
        "models": Control(
            "Models",
            "several",
            "The first that is ticked is the base case. By default random-intercept and pooled.",
            ["random-intercept", "mmrm", "gee", "pooled"],
        ),
    },
    "qalys": {
        "discount": Control("Discount rate", "number", "A year. By default 0.035."),
        "horizon": Control("Horizon", "number", "In the unit of time. By default the last scheduled visit."),
        "shift": Control("Shift of imputed utilities", "number", "Such as -0.05. By default none."),
    },
    "population": {
        "age": Control("Mean age", "number", "By default the trial's."),
        "female": Control("Share of women", "number", "From 0 to 1. By default the trial's."),
        "qalys_on_current_care": Control("Lifetime QALYs on current care", "number", "From your model."),
    },
}
_COLUMNS = (
    "utility",
    "id",
    "arm",
    "time",
    "visit",
    "last_alive",
    "death_censored",
    "start",
    "by",
    "progression",
    "progression_censored",
)
_NO_DEATHS = "(nobody died)"
_INTERVAL = {"se": "SE", "lower": "95% from", "upper": "to"}
_STATES = {
    "mapping": "Mapping",
    "model": "Model",
    "state": "State",
    "people": "People",
    "mean": "Mean",
    **_INTERVAL,
    "mean_without_events": "Mean with no adverse event",
}
_COMPLETION = {
    "group": "Arm",
    "visit": "Visit",
    "people": "People",
    "dead": "Dead",
    "censored": "Censored",
    "alive": "Alive",
    "completed": "Answered",
    "share": "Share of those alive",
    "mean": "Mean utility",
    "se": "SE",
}
_ROWS_SHOWN = 100
_TABLES = {
    "states": ("Health states", _STATES),
    "decrements": (
        "Adverse events",
        {"mapping": "Mapping", "model": "Model", "event": "Event", "decrement": "Decrement"} | _INTERVAL,
    ),
    "qalys": (
        "QALYs by arm",
        {"mapping": "Mapping", "arm": "Arm", "n": "People", "mean": "QALYs", **_INTERVAL, "difference": "Difference"}
        | {"difference_lower": "Its 95% from", "difference_upper": "Its 95% to"},
    ),
}


class TrialPage(RunPage):
    name = "trial"
    stands_for = {"cluster": "id", "no_deaths": "death", "qalys": "qalys_on_current_care"}
    own_controls = (
        _TOP
        | {name: control for section in _SECTIONS.values() for name, control in section.items()}
        | {
            "population": Control(
                "Adjust for age, and give the shortfall", "switch", "For utilities on NICE's value sets."
            )
        }
    )

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.events: reactive.Value[Path | None] = reactive.Value(None)
        self.on_input("events", lambda uploads: self.events.set(workspace.keep(uploads)[0]))

    def start_from(self, data: Path, joined: list[Path], **settings: Any) -> None:
        # Like a joined table, the events go with an earlier file.
        if self.data.get() or settings:
            self.on_forget_events()
        super().start_from(data, joined, **settings)

    def on_forget_events(self) -> None:
        self.events.set(None)
        self.update(events_where=None)

    def files_in_use(self) -> Any:
        if not (events := self.events.get()):
            return super().files_in_use()
        forget = widgets.button("Do not use", "forget_events")
        return [super().files_in_use(), ui.p("Adverse events: ", ui.strong(events.name), " ", forget)]

    def layout(self) -> Any:
        return [
            ui.h1("Analyse a trial"),
            ui.p("From a trial's export to health-state utilities, QALYs, a workbook and an appendix.", class_="lead"),
            self.files_step(
                "Answers at each visit",
                "Try it with a simulated trial",
                self.upload("events", "Adverse events, a row each (optional)"),
            ),
            *map(self.place, ("form", "outcome", "failure")),
        ]

    def controls(self) -> dict[str, Control]:
        controls, headers, mappings = super().controls(), self.headers(), self.fitting_mappings()
        arm = self.settings.get().get("arm")
        arms = self.arranged().iloc[:, headers.index(arm)].astype(str).unique()[:50] if arm in headers else []
        choices: dict[str, Any] = dict.fromkeys(_COLUMNS, self.stacked_headers()) | {
            "mapping": mappings,
            "scenarios": [*mappings.get("Fit your file", ()), *mappings.get("Your own", ())],
            "value_set": self.mapping_choices()["Value sets"],
            "reference": sorted(filter(None, arms)),
            "death": [_NO_DEATHS, *self.stacked_headers()],
        }
        return controls | {name: controls[name].offering(offered) for name, offered in choices.items()}

    def on_example(self) -> None:
        from utilmap.trial.analysis.demo import write_demo_trial

        def flattened(fields: dict[str, Any]) -> dict[str, Any]:
            sections = [fields.pop(name) for name in _SECTIONS]
            return (
                fields | {key: value for section in sections for key, value in section.items()} | {"population": True}
            )

        self.run_example(write_demo_trial, flattened)

    def form(self) -> Any:
        population = (
            ["population", *_SECTIONS["population"]] if self.settings.get().get("population") else ["population"]
        )
        states = [name for name in _SECTIONS["states"] if name != "events_where" or self.events.get()]
        return [
            widgets.step(
                2,
                "Utilities",
                self.shown("mapping", "utility", "value_set", "report_on", "scenarios", "mixed_value_sets"),
                self.reading_options(),
            ),
            widgets.step(
                3,
                "Patients and visits",
                self.shown("id", "arm", "reference", "time", "time_unit", "visit", "start", "death"),
                self.shown("last_alive", "death_censored", "all_followed", "censor_leavers", "non_responders"),
            ),
            widgets.step(4, "Health states", self.shown(*states)),
            widgets.step(
                5, "QALYs and the general population", self.shown(*_SECTIONS["qalys"], "title"), self.shown(*population)
            ),
        ]

    def inputs(self) -> list[Path]:
        settings = self.settings.get()
        names = [*filter(None, [settings.get("mapping")]), *settings.get("scenarios", [])]
        files = [path for name in names for path in source_files(self.workspace.mapping_source(name))]
        return [*super().inputs(), *filter(None, [self.events.get()]), *dict.fromkeys(files)]

    def required(self) -> list[str]:
        return ["mapping", "time", "time_unit"]

    def fields(self) -> dict[str, Any]:
        settings, fields = self.settings.get(), self.chosen([*_TOP, "simulated"])
        if fields.get("death") == _NO_DEATHS:
            fields["death"] = False
        sections = {name: self.chosen(keys) for name, keys in _SECTIONS.items()}
        if events := self.events.get():
            sections["states"]["events"] = events.name
        wanted = {"states": bool(sections["states"]), "qalys": True, "population": "population" in settings}
        return fields | {name: keys for name, keys in sections.items() if wanted[name]}

    def conduct(self, path: Path, run: AnalysisRun) -> Any:
        return utilmap.run_trial(path, run.results, progress=run.report)

    def results(self, run: AnalysisRun) -> Any:
        result = run.result
        arm = {self.settings.get().get("arm"): "arm"}
        tables = result.tables | {"qalys": result.qalys.rename(columns=arm)}
        value_sets = list(dict.fromkeys(result.qalys["value_set"]))
        own_value_set = {"value_set": "Value set"} if len(value_sets) > 1 else {}
        shown = [
            [ui.h3(title), widgets.table(tables[name], headers | own_value_set, _ROWS_SHOWN)]
            for name, (title, headers) in _TABLES.items()
            if name in tables
        ]
        shown.append([widgets.note(" ".join(result.qaly_notes))])
        if result.population and (shortfall := result.population.shortfall):
            figures = {
                "Expected QALYs": f"{shortfall.expected_qalys:.2f}",
                "Absolute shortfall": f"{shortfall.absolute:.2f}",
            }
            figures |= {
                "Proportional shortfall": f"{shortfall.proportional:.1%}",
                "Severity weight": f"{shortfall.weight:g}",
            }
            shown.append([ui.h3("Severity"), widgets.headline(figures)])
        if "time_to_death" in tables:
            shown.append(
                [
                    widgets.folded(
                        "By time to death", widgets.table(tables["time_to_death"], _STATES | own_value_set, _ROWS_SHOWN)
                    )
                ]
            )
        completion = widgets.folded(
            "Completion by visit", widgets.table(tables["completion"], _COMPLETION, _ROWS_SHOWN)
        )
        files = {"utilities.xlsx": "Workbook for your model", "appendix.docx": "Appendix (Word)"}
        value_set = ui.p("Utilities are on ", ui.strong(" and ".join(value_sets)), ".")
        return [
            widgets.step(
                6,
                "Results",
                value_set,
                widgets.cautions(result.notes),
                *shown,
                completion,
                widgets.figures(run.results / "figures"),
            ),
            widgets.step(7, "Download", self.downloads(run, files)),
        ]
