"""`utilmap.insert`: the sheets and names of one of our workbooks, added to a copy of a user's model."""

import re
from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import Any

from xlsxwriter.utility import quote_sheetname

from utilmap.errors import OutputError
from utilmap.files import PathLike, refuse_overwriting, written_whole
from utilmap.workbook.inserting import sheet_xml
from utilmap.workbook.inserting.carrying import Carried, carry_over
from utilmap.workbook.inserting.cells import first_cell, is_input, typed_in
from utilmap.workbook.inserting.earlier import (
    EarlierInsertion,
    as_held,
    comment_for,
    find_earlier,
    held_mark,
    reference_to,
    refuse_clashes,
    refuse_protected,
    sheet_mark,
)
from utilmap.workbook.inserting.opening import OpenedWorkbook
from utilmap.workbook.inserting.parts import dynamic_array_mark, merge_styles, read_part, write_part
from utilmap.workbook.inserting.references import check_references
from utilmap.workbook.toolkit.addresses import area_of
from utilmap.workbook.toolkit.book import Area


def insert(sheets: PathLike, into: PathLike, output: PathLike, *, given: Collection[str] | None = None) -> list[str]:
    """Copy the model `into` to `output`, with the sheets of a drop-in workbook or a trial's utilities.xlsx.

    Sheets from an earlier run are replaced, and keep what the user has typed in their yellow cells. If `given` names
    the settings that were chosen for the new sheet, all others are kept. Returns what the user should be told.
    """
    into, output = Path(into), Path(output)
    refuse_overwriting(output, into, sheets)
    model, ours = OpenedWorkbook(into), _our_workbook(Path(sheets))
    if output.suffix.lower() != into.suffix.lower():
        raise OutputError(f"The copy must be of the same kind as {into.name}. Name it {output.stem}{into.suffix}.")
    names = {it.name: it.refers_to for it in ours.defined_names if it.scope is None}
    earlier = find_earlier(model.book, ours.sheet_names, list(names))
    model.read_cells(list(earlier.tabs.values()))
    refuse_protected(model.book, into, earlier)
    refuse_clashes(model, into, earlier, ours.sheet_names, list(names))
    notes = check_references(model, ours, earlier) if earlier.names else []
    carried = carry_over(model.book, ours, earlier, given)
    if first_tab := earlier.tabs.get(ours.sheet_names[0]):
        before, after = model.book[first_tab]["A1"].value, ours.sheets[0]["A1"].value
        notes += [f"It was: {before}. It is now: {after}."] if before != after else []
    _replace_names_and_tabs(model.book, ours, earlier, names)
    _write_sheets(model.book, ours, earlier, carried)
    with written_whole(output) as scratch:
        scratch.write_bytes(model.to_bytes())
    if earlier.other_tabs:
        notes.append(f"The model also has utilmap's {', '.join(earlier.other_tabs)}. What uses that is unchanged.")
    verb = "Replaced" if earlier.tabs else "Added"
    tabs = ", ".join(earlier.tabs.get(sheet, sheet) for sheet in ours.sheet_names)
    done = f"{verb} {tabs}. Excel recalculates the model when it opens, once editing is enabled."
    return [done, *_identity(ours, names, carried), *carried.notes, *notes]


def _identity(ours: Any, names: dict[str, str], carried: Carried) -> list[str]:
    """What a drop-in sheet now computes: its value set may be one that was kept from the earlier sheet."""
    function = ours.sheet_names[0]
    identity, selector = (area_of(names.get(f"{function}_{name}", "")) for name in ("Mapping", "Value_Set"))
    if identity is None:
        return []
    held = first_cell(ours, identity).value
    if selector:
        written = typed_in(ours, selector)
        chosen = carried.cells.get(selector.sheet, {}).get((selector.row, selector.column), written)
        held = held.removesuffix(written.value or "") + str(chosen.value or "with no value set chosen yet")
    return [f"It holds {held}."]


def _our_workbook(path: Path) -> Any:
    opened = OpenedWorkbook(path)
    names, parts = [it.name for it in opened.book.defined_names], opened.package.part_names()
    has_status = any(name.endswith(("_State", "Status")) for name in names)
    if not has_status or "Record" in opened.book.sheet_names or any("/charts/" in part for part in parts):
        raise OutputError(f"{path} is neither a drop-in sheet nor a trial's utilities.xlsx.")
    opened.read_cells(opened.book.sheet_names)
    return opened.book


def _on_tabs(earlier: EarlierInsertion, formula: str) -> str:
    for sheet, tab in earlier.tabs.items():
        if sheet != tab:
            formula = re.sub(reference_to(sheet), f"{quote_sheetname(tab)}!", formula)
    return formula


def _replace_names_and_tabs(model: Any, ours: Any, earlier: EarlierInsertion, names: dict[str, str]) -> None:
    group = ours.sheet_names[0]
    for name in earlier.names:
        model.remove_defined_name(name)
    for sheet, tab in earlier.tabs.items():
        if sheet not in ours.sheet_names:
            model.remove_sheet(tab)
    for sheet in ours.sheet_names:
        if sheet not in earlier.tabs:
            model.add_sheet(sheet)
        corner = str(Area(earlier.tabs.get(sheet, sheet), 0, 0))
        model.add_defined_name(sheet_mark(sheet), corner, comment=comment_for(group), hidden=True)
    for name, refers_to in names.items():
        model.add_defined_name(name, _on_tabs(earlier, refers_to), comment=comment_for(group))
        if (area := area_of(refers_to)) and is_input(ours, area):
            held = as_held(first_cell(ours, area).value)
            model.add_defined_name(held_mark(name), f'"{held}"', comment=comment_for(group), hidden=True)


def _write_sheets(model: Any, ours: Any, earlier: EarlierInsertion, carried: Carried) -> None:
    spill_mark = cache(partial(dynamic_array_mark, ours.package, model.package))
    strings = list(read_part(ours.package, "xl/sharedStrings.xml"))
    styles, highlights = merge_styles(ours.package, model.package)
    renumbering = sheet_xml.Renumbering(strings, styles, highlights, spill_mark, partial(_on_tabs, earlier))
    for sheet in ours.sheets:
        part, root = model[earlier.tabs.get(sheet.name, sheet.name)].part_name, read_part(ours.package, sheet.part_name)
        sheet_xml.rewrite(root, renumbering)
        sheet_xml.keep_from(read_part(model.package, part), root)
        sheet_xml.type_into(root, carried.cells.get(sheet.name, {}), spill_mark)
        if sheet.name in carried.cells:
            sheet_xml.forget_results(root)
        write_part(model.package, part, root)
