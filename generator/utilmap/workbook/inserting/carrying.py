"""A user's settings, links and answers, from the sheet that is being replaced to the new one."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from utilmap.errors import OutputError
from utilmap.messages import Setting
from utilmap.workbook.inserting.cells import (
    EMPTY,
    TypedCell,
    first_cell,
    is_input,
    places,
    row_label,
    same_title,
    typed_in,
    words_in,
)
from utilmap.workbook.inserting.earlier import EarlierInsertion, as_held
from utilmap.workbook.toolkit.addresses import area_of
from utilmap.workbook.toolkit.book import Area

_ROWS_OF_PEOPLE = ("_Answers", "_IDs")
_UNIFORMS = ("_Randoms", "_Uniforms")
_UNLINKED_UNIFORM = 0.5
_QUOTED_OR_ELSEWHERE = re.compile(r"\"[^\"]*\"|('[^']*'|\w+)![$\w:]+|\[[^\]]*\]")
_OWN_PLACE = re.compile(r"\b(ROW|COLUMN)\(\)|(?<![\w.])\$?[A-Z]{1,3}\$?\d+(?![\w(.])")

# By row and column, from 0.
Cells = dict[tuple[int, int], TypedCell]


@dataclass
class Carried:
    # By our name for the sheet.
    cells: dict[str, Cells] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _YellowCells:
    """Yellow cells: where they are in the model, what they hold there, and where they are on the new sheet."""

    name: str
    old: Area
    typed: Cells
    new: Area | None


def carry_over(model: Any, ours: Any, earlier: EarlierInsertion, given: Collection[str] | None) -> Carried:
    """`given` names the settings that the user has just chosen. It is None where only the new sheet can tell."""
    new_areas = {it.name: area_of(it.refers_to) for it in ours.defined_names}
    carried, kept = Carried(), []
    for name, old in earlier.areas.items():
        new, held = new_areas.get(name), earlier.first_held(name)
        # Pasting brings another cell's format, so the model's own cells are the last to be asked.
        if name in (given or ()) or not (is_input(ours, new) if new else held is not None or is_input(model, old)):
            continue
        entry = _YellowCells(name, old, {place: typed_in(model, old.cell(*place)) for place in places(old)}, new)
        new_value = first_cell(ours, new).value if new else None
        if _gives_way(entry, held, new_value, given is None):
            continue
        if new is None or not _applies(model, ours, entry, new):
            if name.endswith(_ROWS_OF_PEOPLE):
                raise OutputError(
                    f"The rows in {name} do not fit the new sheet, and would be lost. Move them, and run this again."
                )
            carried.notes.append(f"{name} does not apply to the new sheet, and was not kept.")
            continue
        _refuse_loss(entry, new)
        carried.cells.setdefault(new.sheet, {}).update(_moved(entry, new))
        kept.append(_described(entry, new_value))
        if name.endswith(_UNIFORMS) and new.height > old.height:
            carried.notes.append(
                f"{name} now has {new.height} cells. Link the last {new.height - old.height}, which are empty."
            )
    if kept:
        carried.notes.insert(0, f"Kept from the earlier sheet: {', '.join(kept)}.")
    return carried


def _gives_way(entry: _YellowCells, held: str | None, new_value: Any, new_sheet_decides: bool) -> bool:
    """What the user has not touched, such as a trial's mean age or its base case, gives way to the new sheet's."""
    if any(cell.formula for cell in entry.typed.values()):
        return False
    values, value = {cell.value for cell in entry.typed.values()}, entry.typed[0, 0].value
    if entry.name.endswith(_UNIFORMS):
        return values == {_UNLINKED_UNIFORM}
    if len(entry.typed) > 1 or value is None:
        return values == {None}
    if entry.name.endswith("Confirmed") or not isinstance(value, str):
        return as_held(value) == held or value == "no"
    # A coding or value set that we wrote may have been asked for then, so it stays until another is.
    return as_held(value) == held and new_sheet_decides and new_value is not None


def _applies(model: Any, ours: Any, entry: _YellowCells, new: Area) -> bool:
    old = entry.old
    if entry.name.endswith("_Answers"):
        # EQ-5D-3L and EQ-5D-5L have the same headers, so the allowed answers beneath them count too.
        return _headers(model, old) == _headers(ours, new)
    if entry.name.endswith("_Headers"):
        return _row_labels(model, old) == _row_labels(ours, new)
    if entry.name.endswith((*_UNIFORMS, "_IDs")):
        return True
    # A warning that was overruled for one mapping says nothing of another.
    if entry.name.endswith("Confirmed") and not same_title(model, old.sheet, ours, new.sheet):
        return False
    first = entry.typed[0, 0]
    return _label_and_hint(model, old) == _label_and_hint(ours, new) and (
        bool(first.formula) or _is_offered(ours, new, first.value)
    )


def _headers(book: Any, area: Area) -> list[Any]:
    return [words_in(book, area.cell(up, across)) for up in (-2, -1) for across in range(area.width)]


def _row_labels(book: Any, area: Area) -> list[Any]:
    return [row_label(book, area.sheet, area.row + down) for down in range(area.height)]


def _label_and_hint(book: Any, setting: Area) -> list[Any]:
    return [*row_label(book, setting.sheet, setting.row), *words_in(book, setting.cell(0, 1))]


def _is_offered(book: Any, cell: Area, value: Any) -> bool:
    rule = book[cell.sheet].data_validation_at(cell.relative)
    if rule is None or rule.kind != "list":
        return True
    if rule.formula1.startswith('"'):
        return str(value) in rule.formula1.strip('"').split(",")
    options = book[cell.sheet].range(rule.formula1.rpartition("!")[2].replace("$", ""))
    return str(value) in [str(it.value) for it in options]


def _refuse_loss(entry: _YellowCells, new: Area) -> None:
    beyond = [cell for (down, _), cell in entry.typed.items() if down >= new.height and cell != EMPTY]
    if beyond and entry.name.endswith(_ROWS_OF_PEOPLE):
        raise OutputError(
            f"{entry.name} holds more rows than the new sheet has room for. Make it with ",
            Setting("rows", entry.old.height),
            ".",
        )
    if (entry.old.row, entry.old.column) == (new.row, new.column):
        return
    for place, cell in entry.typed.items():
        if cell.formula and _OWN_PLACE.search(_QUOTED_OR_ELSEWHERE.sub("", cell.formula)):
            raise OutputError(
                f"The formula in {entry.old.cell(*place).relative} of {entry.old.sheet} depends on where it stands, "
                f"and {entry.name} moves on the new sheet. Have it refer only to your own sheets or to names."
            )


def _moved(entry: _YellowCells, new: Area) -> Cells:
    """Further cells are left empty: a uniform number at its default would take a parameter out of the PSA unseen."""
    cells = {}
    for down, across in places(new):
        cell, room = entry.typed.get((down, across), EMPTY), new.height - down
        if cell.fills and cell.fills[0] > room:
            # An array formula of a fixed size drops what it has no room for.
            cell = replace(cell, fills=(room, cell.fills[1]), spills=False)
        cells[new.row + down, new.column + across] = cell
    return cells


def _described(entry: _YellowCells, new_value: Any) -> str:
    first = entry.typed[0, 0]
    if first.formula or len(entry.typed) > 1:
        return entry.name
    in_place_of = "" if new_value in (None, first.value) else f", in place of {as_held(new_value)}"
    return f"{entry.name} ({as_held(first.value)}{in_place_of})"
