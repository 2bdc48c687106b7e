"""`utilmap inspect`"""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

import typer

from utilmap.catalogue.inspection import Questionnaire, inspect
from utilmap.cli.shared import DataArgument, JsonOption, Reading, reads_data
from utilmap.messages import Setting, on_command_line, worded
from utilmap.progress import working

HEADERS_SHOWN = 12


@reads_data
def command(data: DataArgument, reading: Reading, as_json: JsonOption = False) -> None:
    """Find the questionnaires in a table, show how each would be read, and list the mappings that fit."""
    with working("Reading"):
        found = inspect(data, **reading.keywords)
    if as_json:
        fields = found.as_dict(on_command_line)
        for each in fields["questionnaires"]:
            for fit in each["mappings"]:
                fit["command"] = _command(fit["mapping"], data, reading.keywords | fit["options"])
        typer.echo(json.dumps(fields, indent=2, ensure_ascii=False))
    elif found.questionnaires:
        for _, sets in groupby(found.questionnaires, lambda it: it.instrument):
            typer.echo("\n".join([*_lines(list(sets), data, reading), ""]))
    else:
        more = ", ..." if len(found.headers) > HEADERS_SHOWN else ""
        typer.echo(
            f"No questionnaire was found in {data.name}. Its {found.rows:,} rows are under the headers "
            f"{', '.join(found.headers[:HEADERS_SHOWN])}{more}.\n`utilmap show INSTRUMENT` lists the names that are "
            "expected. For a table with a row an item, give --long ITEM=ANSWER."
        )


def _as_read(found: Questionnaire) -> list[str]:
    if not found.reading:
        problem = worded(found.problem, on_command_line)
        return [f"  Columns: {', '.join(found.columns.values())}", f"  To settle first: {problem}"]
    lines = [f"  {label}: {text}" for label, text in found.reading.lines()]
    if found.invalid_rows:
        lines.append(f"  Invalid rows: {found.invalid_rows:,}. If a code stands for no answer, give --missing CODE.")
    return lines


def _lines(sets: list[Questionnaire], data: Path, reading: Reading) -> list[str]:
    """For one questionnaire. Its mappings are listed once, however many sets of its columns there are."""
    found = sets[0]
    lines = [f"{found.title} ({found.instrument}), as {found.inputs}", *_as_read(found)]
    for other in sets[1:]:
        choice = on_command_line(Setting("prefer", other.options["prefer"]))
        lines += ["", f"  Another set of its columns, taken with {choice}"]
        lines += [f"  {line}" for line in _as_read(other) if line not in _as_read(found)]
    if len(sets) > 1:
        lines += ["", "  If these sets are visits, give --wide in place of --prefer to score them all."]
    for fit in found.mappings:
        lines += ["", f"  {fit.title}", f"    {_command(fit.mapping, data, reading.keywords | fit.options)}"]
        if fit.problem and fit.problem != found.problem:
            lines.append(f"    To settle first: {worded(fit.problem, on_command_line)}")
        elif found.problem and not fit.problem:
            lines.append("    This mapping does not need that settled.")
    if found.value_sets > 1:
        lines += ["", f"  {found.value_sets - 1} other value sets score it too: see `utilmap list value-sets`."]
    if not found.mappings:
        lines.append("  No built-in mapping takes these. `utilmap fit` makes one from data that also hold utilities.")
    return lines


def _command(mapping: str, data: Path, keywords: dict[str, Any]) -> str:
    path = str(data) if all(it.isalnum() or it in "._-/\\:" for it in str(data)) else f'"{data}"'
    options = [on_command_line(Setting(name, value)) for name, value in keywords.items()]
    return " ".join(["utilmap predict", mapping, path, *options, "-o utilities.xlsx"])
