"""`utilmap predict`"""

from utilmap.catalogue.loading import load, source_files
from utilmap.cli.row_results import StrictOption, account_for
from utilmap.cli.shared import (
    DataArgument,
    MappingArgument,
    Reading,
    TableOutput,
    ValueSetOption,
    deliver,
    reads_data,
    tell,
)
from utilmap.files import refuse_overwriting
from utilmap.mapping.prediction import predict, result_columns
from utilmap.progress import working
from utilmap.rows.idle import refuse_idle_codes
from utilmap.rows.reading import beside, read_data
from utilmap.rows.report import reading_report


@reads_data
def command(
    mapping: MappingArgument,
    data: DataArgument,
    reading: Reading,
    output: TableOutput = None,
    value_set: ValueSetOption = None,
    strict: StrictOption = False,
) -> None:
    """Add a utility, its value set and a status to every row of a table."""
    refuse_overwriting(output, data, *reading.options.files, *source_files(mapping))
    loaded = load(mapping, value_set)
    with working("Predicting"):
        table, answers = read_data(data, loaded.forms, reading.options)
        refuse_idle_codes(answers.layout, answers.coding, reading.options)
        report, result = reading_report(table, answers, reading.options), predict(loaded, answers)
        del answers  # as large as the table, and writing needs the room
        results = result_columns(loaded, result, table.index)
    deliver(beside(table, results), output)
    tell(str(report))
    tell(f"Mapping: {loaded.id} ({loaded.title})")
    tell(f"Value set: {loaded.value_set.id} ({loaded.value_set.title})")
    account_for(
        result.statuses, "mapping_status", any_scored=bool(results["mapped_utility"].notna().any()), strict=strict
    )
