"""`utilmap summarise`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer

from utilmap.catalogue.loading import source_files
from utilmap.cli.grouping import Draws, groups_rows, tell_basis
from utilmap.cli.shared import (
    DataArgument,
    MappingArgument,
    Reading,
    SeedOption,
    ValueSetOption,
    deliver,
    reads_data,
    tell,
)
from utilmap.errors import DataError
from utilmap.files import refuse_overwriting
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.progress import working
from utilmap.report.trial_screen import readable
from utilmap.rows.reading import arrange
from utilmap.rows.report import ReadingReport
from utilmap.trial import summary
from utilmap.trial.cohort import reported_cohorts
from utilmap.trial.draws import DRAWS
from utilmap.trial.scored import base_case


@reads_data
@groups_rows
def command(
    mapping: MappingArgument,
    data: DataArgument,
    reading: Reading,
    design: dict[str, Any],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .xlsx file. Without it, a short table, or CSV if piped."),
    ] = None,
    reference: Annotated[str | None, typer.Option(metavar="GROUP", help="The group that differences are from.")] = None,
    scenario: Annotated[
        list[str] | None, typer.Option(metavar="MAPPING", help="Another mapping to show beside it. Repeatable.")
    ] = None,
    mixed_value_sets: Annotated[
        bool, typer.Option("--mixed-value-sets", help="Allow scenarios on other value sets than the base case's.")
    ] = False,
    sampling_only: Annotated[
        bool, typer.Option("--sampling-only", help="Leave out parameter uncertainty. The intervals are too narrow.")
    ] = False,
    residual: Annotated[
        bool, typer.Option("--residual", help="Add residual variance, for these people's own unobserved mean.")
    ] = False,
    cohort: Annotated[
        bool, typer.Option("--cohort", help="Each row holds a cohort's means, SDs and shares, not a person's answers.")
    ] = False,
    applicability: Annotated[
        bool, typer.Option("--applicability", help="Instead, compare the data with the estimation sample.")
    ] = False,
    draws: Draws = DRAWS,
    seed: SeedOption = 1,
    value_set: ValueSetOption = None,
) -> None:
    """Mean utility or QALYs by group, and their differences, with 95% intervals."""
    sources = [path for each in [mapping, *(scenario or ())] for path in source_files(each)]
    refuse_overwriting(output, data, *reading.options.files, *sources)
    of_people: dict[str, Any] = {"reference": reference, "sampling_only": sampling_only, "residual": residual}
    of_people |= {"scenarios": scenario or (), "mixed_value_sets": mixed_value_sets, **design}
    report_on = of_people.pop("report_on", None) if cohort else None
    if (cohort or applicability) and (any(of_people.values()) or cohort == applicability):
        raise DataError("--cohort and --applicability each stand alone: they take no groups, times or scenarios.")
    with working("Summarising"):
        loaded, target = base_case(mapping, value_set, report_on)
        if applicability:
            table = summary.applicability(loaded, data, **reading.keywords)
        elif cohort:
            table = _cohorts(loaded, target, data, reading, draws, seed)
        else:
            table = summary.summarise(
                loaded, data, value_set=value_set, draws=draws, seed=seed, **of_people, **reading.keywords
            )
    if output is None and sys.stdout.isatty():
        typer.echo(f"{readable(table)}\n")
        tell("For every column and every digit, add -o and a file's name.")
    else:
        deliver(table, output)
    if applicability:
        tell(str(ReadingReport(**table.attrs["reading"])))
    if cohort or applicability:
        reported_on = target if "conversion" in table else loaded.value_set
        tell(f"{loaded.id}, on {reported_on.id}: {reported_on.title}.")
        if "conversion" in table:
            tell(table["conversion"].iloc[0])
    else:
        tell_basis(table)


def _cohorts(mapping: Mapping, target: ValueSet, data: Path, reading: Reading, draws: int, seed: int) -> pd.DataFrame:
    frame = arrange(data, reading.options)
    results = reported_cohorts(mapping, target, frame, reading.options, draws, seed)
    if results["mean"].isna().all():
        raise DataError(f"No cohort could be scored. The first: {results['mapping_status'].iloc[0]}.")
    table = pd.concat([frame, results], axis=1)
    table.attrs = frame.attrs | results.attrs
    return table
