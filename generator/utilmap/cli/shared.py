"""The arguments and options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from utilmap.errors import DataError
from utilmap.messages import Setting, on_command_line
from utilmap.progress import working
from utilmap.rows.options import KEYWORDS, Described, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

MappingArgument = Annotated[str, typer.Argument(metavar="MAPPING", help="A catalogue id, or a mapping file.")]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="CSV or TSV, a workbook (.xlsx, .xls, .xlsb, .ods), or SPSS, Stata or SAS data."
    ),
]
TableOutput = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="A .csv or .xlsx file. Without it, CSV on standard output."),
]
ValueSetOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The tariff, for a response mapping or a van Hout crosswalk.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class Reading:
    """`keywords` are the reading options as the Python functions take them."""

    keywords: dict[str, Any]

    @property
    def options(self) -> ReadOptions:
        return ReadOptions.of(**self.keywords)


def _parameter(name: str, described: Described) -> inspect.Parameter:
    # Any option is gathered as a list, so that one given twice can be refused rather than half ignored.
    kind = bool if described.form is None else list[str] | None
    text = f"{described.help} Repeatable." if described.repeatable else described.help
    option = typer.Option(on_command_line(Setting(name)), metavar=described.form, help=text)
    default = False if kind is bool else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def _value(name: str, given: Any) -> Any:
    if KEYWORDS[name].repeatable or given is True:
        return given
    if len(set(given)) > 1:
        raise DataError(Setting(name), f" is given twice, as {given[0]!r} and {given[-1]!r}. Give one.")
    return given[0]


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a table, gathered into its parameter `reading`."""
    own = [it for it in inspect.signature(command).parameters.values() if it.name != "reading"]
    parameters = [it.replace(kind=inspect.Parameter.KEYWORD_ONLY) for it in own]
    parameters += [_parameter(name, described) for name, described in KEYWORDS.items()]

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in KEYWORDS}
        command(reading=Reading({name: _value(name, it) for name, it in given.items() if it}), **arguments)

    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {it.name: it.annotation for it in parameters}
    return gathered


def deliver(table: "pd.DataFrame", output: Path | None) -> None:
    from utilmap.tables.writing import write_table

    with working(f"Writing {output}") if output else nullcontext():
        write_table(table, output)
    if output:
        tell(f"Wrote {output}.")


def tell(message: str) -> None:
    """On standard error, which keeps standard output for results."""
    typer.echo(message, err=True)
