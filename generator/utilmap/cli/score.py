"""`utilmap score`"""

from typing import Annotated

import typer

from utilmap.cli.row_results import StrictOption, account_for
from utilmap.cli.shared import DataArgument, Reading, TableOutput, deliver, reads_data, tell
from utilmap.files import refuse_overwriting
from utilmap.progress import working
from utilmap.rows.idle import refuse_idle_codes
from utilmap.rows.reading import beside, free_names, read_data
from utilmap.rows.report import reading_report
from utilmap.rows.scoring import score_columns, scoring_forms


@reads_data
def command(
    instrument: Annotated[str, typer.Argument(metavar="INSTRUMENT", help="An id from `utilmap list instruments`.")],
    data: DataArgument,
    reading: Reading,
    output: TableOutput = None,
    strict: StrictOption = False,
) -> None:
    """Add an instrument's scale scores, and a status, to every row of a table."""
    refuse_overwriting(output, data, *reading.options.files)
    with working("Scoring"):
        table, answers = read_data(data, scoring_forms(instrument), reading.options)
        refuse_idle_codes(answers.layout, answers.coding, reading.options)
        results = score_columns(answers, table.index)
    renamed = free_names(table, results)
    for name, free in renamed.items():
        tell(f"The table already has a column {name}, so the new one is {free}.")
    results = results.rename(columns=renamed)
    deliver(beside(table, results), output)
    tell(str(reading_report(table, answers, reading.options)))
    tell(f"Scores: {', '.join(results.columns[:-1])}")
    any_scored = bool(results.iloc[:, :-1].notna().any(axis=None))
    account_for(answers.statuses, results.columns[-1], any_scored=any_scored, strict=strict)
