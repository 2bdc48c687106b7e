"""`utilmap fit`. Its flags for the models' options are made from the registry."""

import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from utilmap import progress
from utilmap.cli.shared import DataArgument, JsonOption, Reading, SeedOption, reads_data, tell
from utilmap.errors import FitError, OutputError
from utilmap.estimation.registry import MODELS, OptionHelp, find_model, options_of, resolve_options
from utilmap.files import refuse_overwriting


def _flag(name: str) -> inspect.Parameter:
    takers: dict[OptionHelp, list[str]] = {}
    for model in MODELS.values():
        if option := options_of(model).get(name):
            takers.setdefault(option, []).append(model.name)
    kind = next(iter(takers)).type
    text = " ".join(_help(option, models) for option, models in takers.items())
    metavar = {int: "N", float: "X", str: "TEXT", tuple: "A,B"}.get(kind)
    annotation: Any = (str if kind is tuple else kind) | None
    flag = typer.Option(help=text, metavar=metavar, show_default=False)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, flag])


def _help(option: OptionHelp, models: list[str]) -> str:
    choices = f" Choices: {', '.join(option.choices)}." if option.choices else ""
    default = {True: "on", False: "off"}[option.default] if isinstance(option.default, bool) else option.default
    who = ", ".join(models) if len(models) <= 6 else "most models"
    return f"({who}) {option.help}{choices}" + ("" if default is None else f" Default: {default}.")


def _with_model_flags(function: Callable[..., None]) -> Callable[..., None]:
    own = [it for it in inspect.signature(function).parameters.values() if it.kind is not it.VAR_KEYWORD]
    names = dict.fromkeys(name for model in MODELS.values() for name in options_of(model))
    function.__signature__ = inspect.Signature([*own, *map(_flag, names)])  # type: ignore[attr-defined]
    return function


@reads_data
@_with_model_flags
def command(
    data: DataArgument,
    reading: Reading,
    model: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(MODELS)}.")],
    formula: Annotated[
        list[str],
        typer.Option(
            metavar="TEXT", help='Such as "eq5d ~ oks + age | oks". Give five for five dimensions\' own terms.'
        ),
    ],
    value_set: Annotated[
        str, typer.Option(metavar="ID", help="The utilities' value set or crosswalk, or your own: SF-6D=0.301:1.")
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the mapping in this .json file.")] = None,
    as_json: JsonOption = False,
    cluster: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rows that share it are one person's. Default: the id.")
    ] = None,
    no_cluster: Annotated[
        bool, typer.Option("--no-cluster", help="Take each row for a different person, though an id repeats.")
    ] = False,
    weights: Annotated[str | None, typer.Option(metavar="COLUMN", help="Sampling weights.")] = None,
    instrument: Annotated[
        str | None, typer.Option(metavar="ID", help="The questionnaire whose items or scores the formula names.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="COLUMN=LOW:HIGH", help="A column's possible values. Repeatable."),
    ] = None,
    seed: SeedOption = 1,
    start_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved mapping whose parameters a mixture also starts from.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The mapping's title.")] = None,
    allow_patient_rows: Annotated[
        bool, typer.Option("--allow-patient-rows", help="Save a model that holds patients' answers (svr).")
    ] = False,
    **options: Any,
) -> None:
    """Fit a mapping to your own data, and print its summary."""
    resolve_options(find_model(model), options)
    if cluster and no_cluster:
        raise FitError("Give --cluster or --no-cluster, not both.")
    refuse_overwriting(output, data, *reading.options.files)
    if output and (output.suffix.lower() != ".json" or not output.parent.is_dir()):
        raise OutputError(f"Cannot write {output}: a mapping is saved as a .json file, in a folder that exists.")
    from utilmap.estimation.fit import fit

    with progress.working("Fitting"):
        fitted = fit(
            data,
            formula[0] if len(formula) == 1 else formula,
            model,
            value_set=value_set,
            cluster=False if no_cluster else cluster,
            weights=weights,
            instrument=instrument,
            ranges=ranges,
            seed=seed,
            start_from=start_from,
            id=output.stem if output else None,
            title=title,
            **reading.keywords,
            **options,
        )
    tell(str(fitted.reading))
    if output:
        fitted.save(output, allow_patient_rows=allow_patient_rows)
    if as_json:
        assert fitted.estimation
        results = {name: getattr(fitted, name) for name in ("n", "log_likelihood", "parameters", "standard_errors")}
        typer.echo(json.dumps(results | fitted.estimation.model_dump(include={"statistics", "notes"}), indent=2))
    else:
        typer.echo(fitted.summary())
    if output:
        tell(f"Saved {output}.")
