"""The worksheet functions that compare patients with the general population."""

from typing import Annotated, Any

import numpy as np

from utilmap.errors import DataError
from utilmap.tables.cells import parse_cells
from utilmap.trial.population.adjustment import NICE_DISCOUNT, age_factor, shortfall
from utilmap_addin.declaring import Cells, argument, numbers_shown, worksheet_function
from utilmap_addin.ranges import cells_of, left_out, rows_of, text_of

Age = Annotated[Any, argument("The patients' mean age at the start, in years.")]
Female = Annotated[Any, argument("The share who are women, from 0 to 1.")]
Qalys = Annotated[Any, argument("A patient's discounted QALYs on current care.")]
Years = Annotated[Any, argument("Years since the start: one cell, or a range with a cell for each cycle.")]
NormsOf = Annotated[Any, argument('The value set of your utilities: "eq5d-5l-uk" or "eq5d-3l-uk". It sets the norms.')]
Discount = Annotated[Any, argument("The yearly rate at which those QALYs were discounted. If left out, 0.035.")]


def _number(value: Any, name: str) -> float:
    numbers = parse_cells(cells_of(value))
    if len(numbers) != 1:
        raise DataError(f"The {name} argument must be a number or one cell. Check the order of the arguments.")
    return float(numbers[0])


@worksheet_function(explains=True)
def MAP_SHORTFALL(
    age: Age, female: Female, qalys: Qalys, value_set: NormsOf, discount: Discount = None, workbook: Any = None
) -> Cells:
    """Four cells across: the general population's expected QALYs, the absolute shortfall, the proportional
    shortfall, and NICE's severity weight. The age is rounded to a whole year."""
    result = shortfall(
        age=_number(age, "age"),
        female=_number(female, "female"),
        qalys=_number(qalys, "qalys"),
        value_set=text_of(value_set, "value_set"),
        discount=NICE_DISCOUNT if left_out(discount) else _number(discount, "discount"),
    )
    return [[result.expected_qalys, result.absolute, result.proportional, result.weight]]


@worksheet_function(explains=True)
def MAP_AGE_FACTOR(age: Age, female: Female, years: Years, value_set: NormsOf, workbook: Any = None) -> Cells:
    """What to multiply a utility by, some years after the start, to allow for ageing. On NICE's population norms."""
    times = parse_cells(cells_of(years)).reshape(len(rows_of(years)), -1)
    known, factors = np.isfinite(times), np.full(times.shape, np.nan)
    factors[known] = age_factor(
        age=_number(age, "age"),
        female=_number(female, "female"),
        years=times[known],
        value_set=text_of(value_set, "value_set"),
    )
    return [numbers_shown(row) for row in factors]
