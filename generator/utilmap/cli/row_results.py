"""What `predict` and `score` share: an account of the rows."""

from typing import Annotated, get_args

import typer

from utilmap.cli.shared import tell
from utilmap.errors import DataError
from utilmap.rows.status import OK, Kind, Statuses

REASONS_SHOWN = 6

StrictOption = Annotated[bool, typer.Option("--strict", help="Exit with 2 unless every row is scored.")]


def account_for(statuses: Statuses, column: str, *, any_scored: bool, strict: bool) -> None:
    """Count the rows by status, and fail if too few were scored."""
    kinds = {kind: int(statuses.are(kind).sum()) for kind in get_args(Kind)}
    rows, reasons = len(statuses.codes), [(it, count) for it, count in statuses.counts().items() if it != OK]
    tell(f"Rows: {rows:,} ({', '.join(f'{count:,} {kind}' for kind, count in kinds.items() if count)})")
    for status, count in reasons[:REASONS_SHOWN]:
        tell(f"{count:>9,}  {status}")
    if len(reasons) > REASONS_SHOWN:
        tell(f"{'':9}  and {len(reasons) - REASONS_SHOWN:,} more: see the column {column}")
    if kinds["invalid"]:
        tell("If a code such as 9 stands for no answer, declare it with --missing 9.")
    if not any_scored:
        raise DataError(f"No row could be scored. The commonest cause is {reasons[0][0]}.")
    if strict and (refused := kinds["missing"] + kinds["invalid"]):
        raise DataError(f"{refused:,} of {rows:,} rows could not be scored, and --strict asks for all.")
