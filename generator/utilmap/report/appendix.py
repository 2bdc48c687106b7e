"""The shorter appendix: one mapping, and what it gave on a trial's data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from utilmap.catalogue.loading import load
from utilmap.errors import DataError, OutputError
from utilmap.files import PathLike, refuse_overwriting
from utilmap.instruments.form import Form
from utilmap.mapping.mapping import Mapping
from utilmap.messages import Setting
from utilmap.report import data_sections, mapping_sections
from utilmap.report.data_sections import counts_of, estimates_of, table_of
from utilmap.report.document import Document, ToComplete
from utilmap.report.wording import count, fixed
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data
from utilmap.rows.report import ReadingReport
from utilmap.trial.analysis.mapping_use import use_of
from utilmap.trial.basis import basis_of
from utilmap.trial.design import Design
from utilmap.trial.draws import DRAWS
from utilmap.trial.scored import NO_COVARIANCE, read_scenarios
from utilmap.trial.summary import summary_table


def write_appendix(
    mapping: Mapping | PathLike,
    path: PathLike,
    data: Data | None = None,
    *,
    value_set: str | None = None,
    by: str | Sequence[str] | None = None,
    reference: str | None = None,
    cluster: str | None = None,
    seed: int = 1,
    **reading: Unpack[ReadKeywords],
) -> ReadingReport | None:
    """A Word document that describes the mapping and, given `data`, its results. It holds no patient's row.

    `by`, `reference`, `cluster` and `seed` are as in `summarise`; other options are those of `Mapping.predict`.
    Returns how the data were read, if there are any.
    """
    if Path(path).suffix.lower() != ".docx":
        raise OutputError(f"An appendix is a Word document: name it {Path(path).stem or 'appendix'}.docx.")
    if data is None and (by or reference or cluster):
        raise DataError("Groups and people's ids describe the rows of a file. Give it with ", Setting("data"), ".")
    options = ReadOptions.of(**reading)
    refuse_overwriting(
        path, *options.files, *(it for it in (mapping, data) if not isinstance(it, Mapping | pd.DataFrame))
    )
    mapping = load(mapping, value_set)

    document, report = Document(f"Appendix: {mapping.title}"), None
    if data is None:
        form = mapping.form(options.inputs)
        _source(document, mapping, form)
    else:
        design = Design(by=by, cluster=cluster)
        frame, (scored,) = read_scenarios(mapping, data, options)
        summary = summary_table([scored], frame, design, options, reference=reference, seed=seed)
        use = use_of(scored, frame, options, design.person_header(frame))
        form, report = use.form or mapping.form(), use.reading
        _source(document, mapping, form)
        document.heading("data", "The data")
        document.paragraph(ToComplete("the trial, its patients, and when they answered."))
        data_sections.data_tables(document, use)
        data_sections.applicability_table(document, use)
        _results(document, mapping, summary, design, seed)
    mapping_sections.model_section(document, mapping, 1)
    mapping_sections.example_section(document, mapping, form, 1)
    if not mapping.model.is_tariff:
        mapping_sections.uncertainty_section(document, mapping, 1)
    data_sections.closing_lists(document, data_sections.limits_of(mapping), mapping_sections.references_of(mapping))
    document.save(path)
    return report


def _source(document: Document, mapping: Mapping, form: Form) -> None:
    document.heading("mapping", "The mapping")
    data_sections.source_table(document, "The mapping used", mapping, form)
    document.paragraph(ToComplete("why utilities were mapped, how mappings were searched for, and why this one."))
    mapping_sections.inputs_tables(document, form)


def _results(document: Document, mapping: Mapping, summary: pd.DataFrame, design: Design, seed: int) -> None:
    document.heading("results", "Mapped utilities")
    person = basis_of(summary)[0].person
    people = f"Rows with the same {person} are one person's." if person else "Each row is taken as a different person."
    if mapping.covariance:
        intervals = f"Intervals combine sampling error with {DRAWS:,} joint draws of the parameters (seed {seed})."
    elif mapping.model.is_tariff:
        intervals = "Intervals reflect sampling error alone."
    else:
        intervals = f"Intervals reflect sampling error alone: {NO_COVARIANCE}."
    document.paragraph(
        f"Each row was mapped, and the results then averaged. No utility was imputed. {people} {intervals}"
    )
    labels = summary.iloc[:, : len(design.by) or 1]
    groups = dict(zip(design.by or ["Group"], (column for _, column in labels.items()), strict=True))
    columns = groups | counts_of(summary) | {"Rows not scored": summary["n_unscored"].map(count)}
    columns |= estimates_of(summary, "Mean", "mean") | {"SD": summary["sd"].map(fixed)}
    table_of(document, "Mean mapped utility", columns, words=len(groups))
    if "difference" in summary:
        compared = labels.agg(" / ".join, axis=1) != summary["reference"]
        columns = {title: column[compared] for title, column in groups.items()}
        references = summary["reference"][compared]
        if references.nunique() > 1:
            columns["Compared with"] = references
        caption = "Difference in mean mapped utility" + (
            f" from {references.iloc[0]}" if references.nunique() == 1 else ""
        )
        differences = estimates_of(summary[compared], "Difference", "difference", "difference_")
        note = "Not adjusted for baseline or any other covariate."
        table_of(document, caption, columns | differences, words=len(columns), note=note)
