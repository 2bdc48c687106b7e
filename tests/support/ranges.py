"""Respondents as a worksheet holds them, and Python's verdict on the same rows."""

import numpy as np
import pandas as pd

MICROSOFT_365 = {
    f"_xlfn.{name}"
    for name in ("LAMBDA", "LET", "BYROW", "SEQUENCE", "HSTACK", "MAP", "TAKE", "UNIQUE", "VSTACK", "XMATCH")
}
# What people paste. An error's name stands for that error.
ODD_CELLS = [
    *(None, True, 2.5, 1e6, -99, "refused", "", " n/a ", "#N/A", "50%", "1/2", "*"),
    *(" ", ".", False, " 1 ", "1.0", "$3", "1,000"),
]


def random_rows(form, count, seed=0):
    """Valid answers in the standard coding and in entry order, with better and worse answers going together."""
    random = np.random.default_rng(seed)
    health = random.random(count)
    columns = []
    for entry in form.inputs:
        share = np.clip(health + random.normal(0, 0.2, count), 0, 1) if entry.best else random.random(count)
        numbers = entry.low + (1 - share if entry.best == "low" else share) * (entry.high - entry.low)
        if entry.words:
            columns.append(random.choice(list(entry.words), count).tolist())
        else:
            columns.append(numbers.round(0 if entry.whole else 1).clip(entry.low, entry.high).tolist())
    return [list(row) for row in zip(*columns, strict=True)]


def spoilt_rows(form, count=None, seed=0, every=1):
    """Each of the odd cells in turn, in a column chosen at random, of one row in `every`."""
    rows, random = random_rows(form, count or len(ODD_CELLS), seed), np.random.default_rng(seed)
    for number, row in enumerate(rows[every // 2 :: every], 7 * seed):
        row[random.integers(len(row))] = ODD_CELLS[number % len(ODD_CELLS)]
    return rows


def headers_of(form):
    return [entry.name for entry in form.inputs]


def as_frame(form, rows):
    return pd.DataFrame(rows, columns=headers_of(form), dtype=object)


def python_result(mapping, form, rows, **options):
    """With the coding left for the answers to prove."""
    return mapping.predict(as_frame(form, rows), **options)


def declared_result(mapping, form, rows, **options):
    """In the standard coding, unless another is given, as a calculator takes them."""
    return python_result(
        mapping, form, rows, **{"coding": form.instrument.default_coding, "inputs": form.kind} | options
    )


def assert_same_utilities(cells, expected):
    """A row that Python refuses must be #N/A, and no other kind of error."""
    expected = np.asarray(expected, float)
    kinds = [cell if isinstance(cell, str) else "number" for cell in cells]
    np.testing.assert_array_equal(kinds, np.where(np.isnan(expected), "#N/A", "number"))
    numbers = [np.nan if isinstance(cell, str) else cell for cell in cells]
    np.testing.assert_allclose(numbers, expected, rtol=0, atol=1e-9)
