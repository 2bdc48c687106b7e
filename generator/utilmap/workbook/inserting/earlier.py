"""What an earlier run put into a model, and what of the model's own stands in the way."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from utilmap.errors import OutputError
from utilmap.messages import Setting
from utilmap.workbook.inserting.opening import OpenedWorkbook
from utilmap.workbook.inserting.parts import read_part, tag
from utilmap.workbook.toolkit.addresses import area_of
from utilmap.workbook.toolkit.book import Area

# Each of our names has a comment that starts with this and its first sheet's name. Excel keeps comments.
_MADE_BY = "Made by utilmap for "
# A text in a formula may have 255 characters.
_LONGEST_HELD = 250
_SHEET_MARK = "_utilmap_"
_MOST_LISTED = 5


def comment_for(group: str) -> str:
    return f"{_MADE_BY}{group}."


def as_held(value: Any) -> str:
    if value is None:
        return "nothing"
    return f"{value:.12g}" if isinstance(value, int | float) else str(value)[:_LONGEST_HELD].replace('"', "'")


def held_mark(name: str) -> str:
    """A hidden name for what a setting started with, which shows whether the user has changed it."""
    return f"{_SHEET_MARK}first_{name}"


def sheet_mark(sheet: str) -> str:
    """A hidden name for the sheet's first cell, which follows the tab if it is renamed."""
    return _SHEET_MARK + re.sub(r"\W", "_", sheet)


def reference_to(sheet: str) -> str:
    """A pattern for the start of a reference to the sheet."""
    quoted = sheet.replace("'", "''")
    return rf"(?<![\w.\]'])(?:{re.escape(sheet)}|'{re.escape(quoted)}')!"


@dataclass(frozen=True)
class EarlierInsertion:
    # The model's defined names, by their own.
    names: dict[str, Any]
    # The tab that each of our sheets now has, by our name for it.
    tabs: dict[str, str]
    # The tabs of other runs, which stay.
    other_tabs: list[str]

    def first_held(self, name: str) -> str | None:
        mark = self.names.get(held_mark(name))
        return mark.refers_to.strip('"') if mark else None

    @property
    def areas(self) -> dict[str, Area]:
        """Of the names that stand for cells on those tabs."""
        found = {name: area_of(it.refers_to) for name, it in self.names.items() if not name.startswith(_SHEET_MARK)}
        return {name: area for name, area in found.items() if area and area.sheet in self.tabs.values()}


def find_earlier(model: Any, sheets: list[str], new_names: list[str]) -> EarlierInsertion:
    group, by_mark = sheets[0], {sheet_mark(sheet): sheet for sheet in sheets}
    everywhere = {it.name: it for it in model.defined_names if it.scope is None}
    marks = {name: area_of(it.refers_to) for name, it in everywhere.items() if name.startswith(_SHEET_MARK)}
    names = {name: it for name, it in everywhere.items() if (it.comment or "").startswith(comment_for(group))}
    tabs = {by_mark.get(name, name): area.sheet for name, area in marks.items() if area and name in names | by_mark}
    if not names:
        # LibreOffice drops the comments, and a drop-in sheet that was copied in by hand never had them, nor a mark.
        if {f"{group}_State", f"{group}_Checks"} <= everywhere.keys():
            state = area_of(everywhere[f"{group}_State"].refers_to)
            tabs = {group: state.sheet} if state else {}
            names = _uncommented(everywhere, group, tabs)
        elif tabs:
            names = _uncommented(everywhere, new_names[0].partition("_")[0], tabs)
        names |= {name: everywhere[name] for name in [*by_mark, *map(held_mark, names)] if name in everywhere}
    others = [area.sheet for area in marks.values() if area and area.sheet not in tabs.values()]
    return EarlierInsertion(names, tabs, others)


def _uncommented(everywhere: dict[str, Any], prefix: str, tabs: dict[str, str]) -> dict[str, Any]:
    """Of the names with our prefix: the functions, and those of our sheets' own cells."""
    own = re.compile("|".join([r"(_xlfn\.)?LAMBDA\(", r"\$?#REF!", *map(reference_to, tabs.values())]), re.IGNORECASE)
    return {
        name: it for name, it in everywhere.items() if f"{name}_".startswith(f"{prefix}_") and own.match(it.refers_to)
    }


def refuse_clashes(
    model: OpenedWorkbook, path: Path, earlier: EarlierInsertion, sheets: list[str], names: list[str]
) -> None:
    theirs = [it.name for it in model.book.defined_names if it.scope is not None or it.name not in earlier.names]
    tables = [read_part(model.package, it) for it in model.package.part_names() if it.startswith("xl/tables/table")]
    taken = {name.casefold() for name in [*theirs, *(it.get("displayName") for it in tables)]}
    their_sheets = {name.casefold() for name in model.book.sheet_names if name not in earlier.tabs.values()}
    clashes = [f"the name {name}" for name in names if name.casefold() in taken]
    clashes += [f"a sheet {name}" for name in sheets if name not in earlier.tabs and name.casefold() in their_sheets]
    if clashes:
        raise OutputError(
            f"{path} already has {', '.join(clashes[:_MOST_LISTED])}, which utilmap did not put there. Rename or "
            "delete what is in the way, or give a drop-in sheet's function another name with ",
            Setting("name"),
            ".",
        )


def refuse_protected(model: Any, path: Path, earlier: EarlierInsertion) -> None:
    protection = read_part(model.package, model.workbook_part).find(tag("workbookProtection"))
    if protection is not None and protection.get("lockStructure") in ("1", "true"):
        raise OutputError(f"{path} is protected against adding sheets. In Excel, turn off Review > Protect Workbook.")
    for tab in earlier.tabs.values():
        if model[tab].protection:
            raise OutputError(f"The sheet {tab} of {path} is protected. In Excel, choose Review > Unprotect Sheet.")
        if model[tab].tables:
            raise OutputError(f"The sheet {tab} of {path} has been given a table, which would be lost. Move it first.")
