"""The results of `summarise`, as a table to read on a terminal."""

from collections.abc import Sequence

import pandas as pd

from utilmap.report.wording import brief, count, fixed, span

_DECIMALS = 3


def readable(table: pd.DataFrame) -> str:
    """Of groups, of cohorts, or of the comparison with the estimation sample."""
    if "accuracy" in table:
        return _of_cohorts(table)
    if "n_unscored" in table:
        return _of_groups(table)
    cells = table.map(lambda cell: brief(cell) if isinstance(cell, float) else str(cell or ""))
    return _aligned({str(name).replace("_", " ").capitalize(): column for name, column in cells.items()}, words=1)


def _of_groups(table: pd.DataFrame) -> str:
    groups = table.columns[: table.columns.get_loc("n")]
    columns = {name: table[name] for name in groups} | {"n": table["n"].map(count)}
    columns |= _estimates(table, "QALYs" if "mean_years" in table else "Mean", "mean")
    if "difference" in table:
        compared = table["difference"].notna()
        references = table.loc[compared, "reference"].unique()
        title = f"Difference from {references[0] if len(references) == 1 else 'reference'}"
        differences = _estimates(table, title, "difference", "difference_", "Its 95% interval")
        columns |= {name: column.where(compared, "") for name, column in differences.items()}
    blocks = [
        ("" if mapping == value_set else f"{mapping}, on ")
        + f"{value_set}\n{_aligned({name: it[own.index] for name, it in columns.items()}, len(groups))}"
        for (mapping, value_set), own in table.groupby(["mapping", "value_set"], sort=False)
    ]
    return "\n\n".join(blocks)


def _of_cohorts(table: pd.DataFrame) -> str:
    # The results follow the user's own columns, which may have the same names.
    results = table.loc[:, ~table.columns.duplicated(keep="last")]
    columns = {str(table.columns[0]): table.iloc[:, 0].astype(str), **_estimates(results, "Mean", "mean")}
    columns["Accuracy"] = results["accuracy"].fillna("").str.partition(":")[0]
    statuses = zip(table.iloc[:, 0], results["mapping_status"], strict=True)
    return "\n".join(
        [_aligned(columns, words=1), *(f"{name}: {status}" for name, status in statuses if status != "ok")]
    )


def _estimates(
    table: pd.DataFrame, title: str, column: str, prefix: str = "", interval: str = "95% interval"
) -> dict[str, pd.Series]:
    spans = table[f"{prefix}lower"].combine(table[f"{prefix}upper"], lambda low, high: span(low, high, _DECIMALS))
    return {title: table[column].map(lambda number: fixed(number, _DECIMALS)), interval: spans}


def _aligned(columns: dict[str, Sequence[str]], words: int) -> str:
    """The first columns, of words, are set to the left, and the others to the right."""
    padded = []
    for place, (header, cells) in enumerate(columns.items()):
        width = max(map(len, [header, *cells]))
        padded.append([it.ljust(width) if place < words else it.rjust(width) for it in [header, *cells]])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
