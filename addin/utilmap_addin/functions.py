"""The worksheet functions. A range arrives as a list of rows, and a result for each row goes back as a column."""

from typing import Annotated, Any

import numpy as np

from utilmap.algebra.arrays import Arrays
from utilmap.catalogue.loading import in_catalogue
from utilmap.errors import DataError
from utilmap.instruments import built_in
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import predict
from utilmap.rows.report import reading_report
from utilmap.rows.scoring import scale_scores, scoring_forms
from utilmap.tables.cells import parse_cell, parse_cells
from utilmap.trial.draws import drawn_parameters, is_uniform, iteration_uniforms
from utilmap.trial.simulation import simulate_from
from utilmap_addin.declaring import (
    FUNCTIONS,
    NAMING,
    WRONG_CALL,
    Cells,
    Headers,
    MappingName,
    OptionText,
    People,
    argument,
    mapping_of,
    numbers_shown,
    options_of,
    reading_of,
    worksheet_function,
)
from utilmap_addin.descriptions import LONGEST_TEXT, catalogue_rows, instrument_rows, mapping_rows, wrapped
from utilmap_addin.population import MAP_AGE_FACTOR, MAP_SHORTFALL
from utilmap_addin.ranges import (
    ReadRange,
    cells_of,
    left_out,
    read_people,
    read_range,
    rows_of,
    text_of,
)
from utilmap_addin.summaries import MAP_COHORT, MAP_SUMMARY

__all__ = ["FUNCTIONS", "MAP_AGE_FACTOR", "MAP_COHORT", "MAP_SHORTFALL", "MAP_SUMMARY"]

DEFAULT_EQ5D5L = "promis-gh10-aghdaee2022"
DEFAULT_AQOL4D = "whodas12-ma2024"

NameOr5L = Annotated[Any, argument(f"{NAMING} If left out: {DEFAULT_EQ5D5L} (PROMIS Global-10, Australian values).")]
NameOrAqol = Annotated[Any, argument(f"{NAMING} If left out: {DEFAULT_AQOL4D} (WHODAS 2.0, 12 items).")]
InstrumentName = Annotated[Any, argument('A questionnaire from MAP_LIST(), such as "qlq-c30".')]
Shown = Annotated[Any, argument("Answers, as you give them to the other functions, to see how they are read.")]
ParameterRandoms = Annotated[
    Any, argument("A range with one number between 0 and 1 for each parameter, or an iteration number from 1.")
]
PersonRandoms = Annotated[Any, argument("Numbers between 0 and 1: for each person, a row of as many as MAP_INFO says.")]


def _instrument_named(name: Any) -> str | None:
    text = text_of(name, "mapping").lower()
    return text if text in built_in.paths("instruments") and not in_catalogue(text) else None


def _read(mapping: Mapping, cells: Any, headers: Any, options: Any, workbook: Any) -> ReadRange:
    return read_range(mapping.forms, cells, headers, reading_of(options, workbook))


def _utilities(
    mapping: Mapping, cells: Any, headers: Any, options: Any, workbook: Any, drawn: dict[str, float] | None = None
) -> Cells:
    block = _read(mapping, cells, headers, options, workbook)
    utilities = numbers_shown(predict(mapping, block.answers, drawn).utility)
    return block.aligned([f"Utility ({mapping.value_set.id})"], [[utility] for utility in utilities])


@worksheet_function()
def MAP_EQ5D5L(
    range: People, mapping: NameOr5L = None, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """EQ-5D-5L utility for each row. Unless you name a mapping, it maps PROMIS Global-10, age and sex to
    Australian values (Aghdaee 2022). MAP_STATUS explains an error."""
    return _utilities(
        mapping_of(mapping, options, workbook, DEFAULT_EQ5D5L, "EQ-5D-5L"), range, headers, options, workbook
    )


@worksheet_function()
def MAP_EQ5D3L(
    range: People, mapping: MappingName, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """EQ-5D-3L utility for each row. It refuses a mapping to another measure. MAP_STATUS explains an error."""
    return _utilities(mapping_of(mapping, options, workbook, measure="EQ-5D-3L"), range, headers, options, workbook)


@worksheet_function()
def MAP_AQOL4D(
    range: People, mapping: NameOrAqol = None, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """AQoL-4D utility for each row. Unless you name a mapping, it maps the 12 items of WHODAS 2.0 (Ma 2024).
    MAP_STATUS explains an error."""
    return _utilities(
        mapping_of(mapping, options, workbook, DEFAULT_AQOL4D, "AQoL-4D"), range, headers, options, workbook
    )


@worksheet_function()
def MAP_UTILITY(
    range: People, mapping: MappingName, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """Utility for each row, by any mapping, value set or crosswalk. MAP_STATUS explains an error."""
    return _utilities(mapping_of(mapping, options, workbook), range, headers, options, workbook)


@worksheet_function(explains=True)
def MAP_STATUS(
    range: People, mapping: NameOr5L = None, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """Why a row has no utility, or its value set and any caution. Give it the arguments of the formula that you
    are asking about."""
    if instrument := _instrument_named(mapping):
        block = read_range(scoring_forms(instrument), range, headers, reading_of(options, workbook))
        return block.aligned(["Status"], [[text[:LONGEST_TEXT]] for text in block.answers.statuses.texts()])
    found = mapping_of(mapping, options, workbook, DEFAULT_EQ5D5L)
    block = _read(found, range, headers, options, workbook)
    result, value_set = predict(found, block.answers), f" ({found.value_set.id})"
    endings = np.where(np.isnan(result.utility), "", value_set).tolist()
    statuses = [[status[: LONGEST_TEXT - len(end)] + end] for status, end in zip(result.status, endings, strict=True)]
    weighing = block.answers.weighing
    doubt = next(weighing.doubts(options_of(options).reading.confirm), "") if weighing and block.above else ""
    heading = f"Status{value_set}. {doubt}" if doubt else f"Status{value_set}"
    return block.aligned([heading[:LONGEST_TEXT]], statuses)


@worksheet_function()
def MAP_SCORE(
    range: People, instrument: InstrumentName, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """A questionnaire's scale scores for each row, a column a scale. MAP_INFO lists the scales, and MAP_STATUS
    explains an error."""
    forms = scoring_forms(text_of(instrument, "instrument"))
    block = read_range(forms, range, headers, reading_of(options, workbook))
    scores = scale_scores(block.answers)
    return block.aligned(list(scores), [list(row) for row in zip(*map(numbers_shown, scores.values()), strict=True)])


@worksheet_function()
def MAP_MEAN(
    range: People, mapping: MappingName, headers: Headers = None, options: OptionText = None, workbook: Any = None
) -> Cells:
    """The mean of the rows' utilities. It is #N/A if a row cannot be scored, unless the options say
    unscored=skip."""
    found = mapping_of(mapping, options, workbook)
    utilities = predict(found, read_people(found.forms, range, headers, reading_of(options, workbook)).answers).utility
    if options_of(options).skip_unscored and np.isfinite(utilities).any():
        utilities = utilities[np.isfinite(utilities)]
    return [numbers_shown(utilities.mean(keepdims=True))]


@worksheet_function()
def MAP_PSA(
    range: People,
    mapping: MappingName,
    randoms: ParameterRandoms,
    headers: Headers = None,
    options: OptionText = None,
    workbook: Any = None,
) -> Cells:
    """Utility for each row under one joint draw of the mapping's parameters. MAP_INFO says how many random
    numbers that takes, or why PSA is unavailable."""
    found, uniforms = mapping_of(mapping, options, workbook), cells_of(randoms)
    if len(uniforms) == 1 and 1 <= (iteration := parse_cell(uniforms[0])) < 2**53 and iteration.is_integer():
        uniforms = iteration_uniforms(found, int(iteration), options_of(options).seed).tolist()
    return _utilities(found, range, headers, options, workbook, drawn_parameters(found, uniforms))


@worksheet_function()
def MAP_SIMULATE(
    range: People,
    mapping: MappingName,
    randoms: PersonRandoms,
    headers: Headers = None,
    options: OptionText = None,
    workbook: Any = None,
) -> Cells:
    """One simulated utility for each row, drawn from the model's own distribution by your random numbers. It is
    never capped, so a linear model's can be impossible."""
    found = mapping_of(mapping, options, workbook)
    block, rows = _read(found, range, headers, options, workbook), rows_of(randoms)
    if block.table is not None:
        raise DataError("MAP_SIMULATE takes a row a person, beside their random numbers, and cannot rearrange rows.")
    people, each = len(block.answers.complete), found.model.uniforms
    if len(rows) == block.above + people + block.below:
        rows = rows[block.above :]
    if not people <= len(rows) <= people + block.below or len(rows[0]) != each:
        raise DataError(f"The random numbers need {each} column(s), and a row beside each of the range's.")
    uniforms = parse_cells(cells_of(rows[:people])).reshape(people, each)
    drawn = numbers_shown(simulate_from(found, block.answers, uniforms))
    usable = is_uniform(Arrays(), uniforms).all(axis=1) | ~block.answers.complete
    results = [[utility if ok else WRONG_CALL] for utility, ok in zip(drawn, usable.tolist(), strict=True)]
    return block.aligned([f"Simulated utility ({found.value_set.id})"], results)


@worksheet_function(explains=True)
def MAP_LIST(workbook: Any = None) -> Cells:
    """The built-in mappings, value sets and questionnaires, with the id of each."""
    return catalogue_rows()


@worksheet_function(explains=True)
def MAP_INPUTS(mapping: MappingName, options: OptionText = None, workbook: Any = None) -> Cells:
    """The header row for a mapping's inputs, in entry order. The option inputs=scores gives the row for scale
    scores, where a mapping takes those too."""
    if instrument := _instrument_named(mapping):
        form = scoring_forms(instrument)["items"]
    else:
        form = mapping_of(mapping, options, workbook).form(options_of(options).reading.inputs)
    return [[entry.name for entry in form.inputs]]


@worksheet_function(explains=True)
def MAP_INFO(
    mapping: MappingName, options: OptionText = None, range: Shown = None, headers: Headers = None, workbook: Any = None
) -> Cells:
    """A mapping's source, value set, inputs and cautions, and the random numbers that MAP_PSA and MAP_SIMULATE
    need. Given a range, it first shows how that is read."""
    if instrument := _instrument_named(mapping):
        rows = instrument_rows(built_in.instrument(instrument))
    else:
        rows = mapping_rows(mapping_of(mapping, options, workbook))
    if left_out(range):
        return rows
    forms = scoring_forms(instrument) if instrument else mapping_of(mapping, options, workbook).forms
    reading = reading_of(options, workbook)
    block = read_people(forms, range, headers, reading)
    assert block.table is not None
    return wrapped(reading_report(block.table, block.answers, reading).lines()) + rows
