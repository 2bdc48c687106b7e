"""What was read, and how: the same short report on every route. It quotes no answer or id, and so can be shared."""

from copy import copy
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from utilmap.rows.answers import Answers
from utilmap.rows.bystanders import doubt_about_ages
from utilmap.rows.labels import count_people
from utilmap.rows.options import ReadOptions
from utilmap.rows.refusals import names_version
from utilmap.tables.ids import id_column
from utilmap.tables.origin import Origin, origin_of

# More columns than this are shown as a run, if their headers are the inputs' own names.
COLUMNS_SHOWN = 12


@dataclass(frozen=True)
class ReadingReport:
    file: str | None
    sheet: str | None
    # Counted from 1, as in the file.
    header_row: int | None
    layout: str | None
    changes: list[str]
    # How many rows, by reason.
    set_aside: dict[str, int]
    rows: int
    id_column: str | None
    people: int
    confirmed: list[str]
    # "items" or "scores"
    inputs: str | None = None
    # The header that was taken for each input.
    columns: dict[str, str] = field(default_factory=dict)
    # Items that the table does not have, and that were read as blank.
    absent: list[str] = field(default_factory=list)
    # The first header of each other set of columns.
    passed_over: list[str] = field(default_factory=list)
    # The inputs whose answers were read from words or labels.
    in_words: list[str] = field(default_factory=list)
    coding: str | None = None
    why_coding: str = ""
    # Rows that can be scored although an item is blank.
    prorated: int = 0
    # Signs of a misreading that were too weak to stop the table.
    doubts: list[str] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return {name: copy(value) for name, value in vars(self).items()}

    def lines(self) -> list[tuple[str, str]]:
        """A label and a text, for each thing on which there is something to say."""
        place = [
            self.file,
            self.sheet and f"sheet {self.sheet}",
            self.header_row and f"header in row {self.header_row}",
        ]
        by_id = f", by {self.id_column}" if self.id_column else ", taking a row as a person"
        lines = [
            ("Table", ", ".join(str(it) for it in [*place, self.layout] if it)),
            *(("Arranged", change) for change in self.changes),
            ("Columns", self._columns()),
            ("Not in the table", self.absent and f"{', '.join(self.absent)}, read as blank"),
            ("Not read", self.passed_over and f"the columns that go with {' and '.join(self.passed_over)}"),
            ("Read from words", _run(self.in_words)),
            ("Coding", self.coding and f"{self.coding}, {self.why_coding}"),
            ("Confirmed by the user", ", ".join(self.confirmed)),
            *(("Set aside", f"{_counted(rows, 'row')}: {reason}") for reason, rows in self.set_aside.items()),
            ("Scored from fewer items", self.prorated and _counted(self.prorated, "row")),
            ("People", f"{self.people:,} in {_counted(self.rows, 'row')}{by_id}"),
            *(("Check", doubt) for doubt in self.doubts),
        ]
        return [(label, str(text)) for label, text in lines if text]

    def _columns(self) -> str:
        same = [name for name, header in self.columns.items() if name == header]
        others = [f"{name} = {header}" for name, header in self.columns.items() if name != header]
        return ", ".join([_run(same), *others] if same else others)

    def __str__(self) -> str:
        return "\n".join(f"{label}: {text}" for label, text in self.lines())


def _run(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= COLUMNS_SHOWN else f"{names[0]}, {names[1]} ... {names[-1]} ({len(names)})"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def reading_report(
    table: pd.DataFrame, answers: Answers | None, options: ReadOptions, id_header: str | None = None
) -> ReadingReport:
    """There are no answers where the table holds utilities. `id_header` is the column of ids, if the user named one."""
    origin = origin_of(table)
    set_aside: dict[str, int] = {}
    for rows, reason in origin.set_aside:
        set_aside[reason] = set_aside.get(reason, 0) + rows
    id_header = id_header or id_column(table)
    report_of = partial(
        ReadingReport,
        file=origin.file and PurePath(origin.file).name,
        sheet=origin.sheet,
        header_row=origin.header_row,
        layout=origin.layout,
        changes=list(origin.changes),
        set_aside=set_aside,
        rows=len(table),
        id_column=id_header,
        people=count_people(table, id_header, options),
        confirmed=list(options.confirm),
    )
    if answers is None:
        return report_of()
    layout, form, headers = answers.layout, answers.form, table.columns.tolist()
    return report_of(
        inputs=form.kind,
        columns={name: str(headers[column.position]) for name, column in layout.columns.items()},
        absent=list(layout.absent),
        passed_over=list(layout.passed_over),
        in_words=list(answers.in_words),
        coding=answers.coding if form.recoded or (form.kind == "items" and form.questions) else None,
        why_coding=_why_coding(answers, options),
        prorated=_prorated(answers),
        doubts=_doubts(answers, origin, options),
    )


def _doubts(answers: Answers, origin: Origin, options: ReadOptions) -> list[str]:
    form, age, settled = answers.form, answers.layout.bystanders.age, list(options.confirm)
    titles = [*origin.captions, origin.sheet or "", *answers.layout.headers]
    if answers.in_words or (form.instrument.doubts and names_version(form.instrument, titles)):
        settled.append("version")
    if answers.in_words:
        settled.append("direction")
    doubts = list(answers.weighing.doubts(settled)) if answers.weighing else []
    return doubts + doubt_about_ages(form, age.header, answers.ages) if age and answers.ages is not None else doubts


def _why_coding(answers: Answers, options: ReadOptions) -> str:
    if options.coding:
        return "as declared"
    if answers.coding_declared:
        return "since the answers are in words"
    if len(answers.form.codings) == 1:
        return "the only one"
    if answers.form.instrument.coding_needs_proof:
        return "since some answers are possible in no other"
    return "the usual one, with no sign of another"


def _prorated(answers: Answers) -> int:
    form, lacking = answers.form, np.zeros(len(answers.complete), bool)
    for entry in form.questions:
        if entry.name in form.used - form.required and not entry.optional:
            lacking |= np.isnan(answers.variables[entry.name])
    return int(np.count_nonzero(lacking & answers.complete))
