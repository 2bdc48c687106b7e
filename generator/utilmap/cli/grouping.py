"""What `summarise` and `psa` share: the options that group and time the rows, and an account of the result."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import pandas as pd
import typer

from utilmap.cli.shared import tell
from utilmap.trial.basis import basis_of


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


By = Annotated[str | None, _column("The arm or health state.")]
Cluster = Annotated[str | None, _column("People's ids. By default, a column called id or the like.")]
Draws = Annotated[int, typer.Option(help="Number of draws.")]


def _design(
    by: Annotated[list[str] | None, _column("The arm, health state or visit. Repeatable.")] = None,
    utility: Annotated[str | None, _column("Utilities already scored. MAPPING then names their value set.")] = None,
    report_on: Annotated[
        str | None, typer.Option(metavar="ID", help="Convert between the UK value sets by the NICE DSU's method.")
    ] = None,
    cluster: Cluster = None,
    time: Annotated[str | None, _column("Each visit's date, time, or name such as Week 6: gives QALYs.")] = None,
    duration: Annotated[str | None, _column("How long each row's utility lasts: gives QALYs.")] = None,
    time_unit: Annotated[str | None, typer.Option(metavar="days|weeks|months|years", help="Of all times.")] = None,
    discount: Annotated[
        str | None, typer.Option(metavar="RATE", help="Yearly rate for QALYs: 0.035, 3.5% or 0.")
    ] = None,
    death: Annotated[
        str | None, _column("The time or date of death, or a flag from the visit when it was known.")
    ] = None,
    no_deaths: Annotated[bool, typer.Option("--no-deaths", help="Nobody died before the horizon.")] = False,
    last_alive: Annotated[str | None, _column("The time or date when a survivor was last known to be alive.")] = None,
    death_censored: Annotated[str | None, _column("1 where the time in --death is censored, as in ADTTE.")] = None,
    all_followed: Annotated[
        bool, typer.Option("--all-followed", help="The deaths of those who stopped answering are recorded too.")
    ] = False,
    censor_leavers: Annotated[
        bool, typer.Option("--censor-leavers", help="Those who stopped answering were not followed for death.")
    ] = False,
    horizon: Annotated[
        float | None, typer.Option(metavar="TIME", help="When QALYs end. By default, the last scheduled visit.")
    ] = None,
    visit: Annotated[str | None, _column("The scheduled visit. By default it is found from the times.")] = None,
    start: Annotated[str | None, _column("The date from which dates count. By default, the baseline's.")] = None,
    carry_to_death: Annotated[
        bool, typer.Option("--carry-to-death", help="Hold the last utility until death, rather than fall to 0.")
    ] = False,
    shift: Annotated[
        list[str] | None, typer.Option(metavar="[GROUP=]AMOUNT", help="Add this to imputed utilities. Repeatable.")
    ] = None,
    adjust_baseline: Annotated[
        bool, typer.Option("--adjust-baseline", help="Adjust QALYs for baseline utility.")
    ] = False,
    progression: Annotated[
        str | None, _column("Its time or date. Later missed visits are imputed as progressed.")
    ] = None,
    progression_censored: Annotated[str | None, _column("1 where that time is censored, as in ADTTE.")] = None,
    non_responders: Annotated[
        str | None, typer.Option(metavar="count|omit", help="People in a joined table who have no questionnaire.")
    ] = None,
) -> None:
    """Only its signature is used."""


def groups_rows(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command those options. The ones that the user gives are gathered into its parameter `design`."""
    options = inspect.signature(_design).parameters
    own = [it for it in inspect.signature(command).parameters.values() if it.name != "design"]
    parameters = [it.replace(kind=inspect.Parameter.KEYWORD_ONLY) for it in [*own, *options.values()]]

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in options}
        command(design={name: it for name, it in given.items() if it is not options[name].default}, **arguments)

    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return gathered


def tell_basis(table: pd.DataFrame) -> None:
    """A mean hides how it was had, and the statuses of its rows."""
    bases = basis_of(table)
    tell(str(bases[0].reading))
    told = set()
    for basis in bases:
        counts = f"{basis.people:,} people, {basis.rows:,} rows"
        tell(f"{basis.mapping}, on {basis.value_set}: {counts}. Uncertainty: {basis.uncertainty}.")
        if basis.reading != bases[0].reading:
            tell(str(basis.reading))
        if basis.rows_left_out:
            why = "a utility or a time, or are outside the trial" if "mean_years" in table else "a utility"
            tell(f"{basis.rows_left_out:,} row(s) are left out: they lack {why}.")
        if basis.cautions:
            tell(
                f"{sum(basis.cautions.values()):,} row(s) have a caution. The commonest: {next(iter(basis.cautions))}."
            )
        for note in basis.notes:
            if note not in told:
                tell(note)
                told.add(note)
