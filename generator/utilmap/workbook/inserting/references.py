"""The model's own formulas that refer to the sheets being replaced, which must go on meaning the same."""

import re
from html import unescape
from typing import Any

from openpyxl.utils.cell import range_boundaries

from utilmap.errors import OutputError
from utilmap.messages import Setting
from utilmap.workbook.inserting.cells import first_cell, row_label, same_title, words_in
from utilmap.workbook.inserting.earlier import EarlierInsertion, reference_to
from utilmap.workbook.inserting.opening import OpenedWorkbook
from utilmap.workbook.toolkit.addresses import area_of
from utilmap.workbook.toolkit.book import Area

_FORMULA = re.compile(r"<(?:\w+:)?(?:f|formula\d?)(?: [^>]*)?>([^<]+)")
_ADDRESS = r"(\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?[A-Z]{1,3}:\$?[A-Z]{1,3}|\$?\d+:\$?\d+)(?!\w)"
_LAST_COLUMN = 16_384
_ALLOWED_COLUMN = 5


def check_references(model: OpenedWorkbook, ours: Any, earlier: EarlierInsertion) -> list[str]:
    """Refuses what would silently change its meaning. Returns notes of what will show as an error."""
    layouts, notes = _Layouts(model.book, ours, earlier), []
    gone = [name for name in earlier.names if name not in layouts.new]
    reordered = [name for name in layouts.old if name not in gone and layouts.is_reordered(name)]
    formulas = _formulas_elsewhere(model, earlier)
    for where, text in formulas.items():
        for sheet, tab in earlier.tabs.items():
            addresses = set(re.findall(reference_to(tab) + _ADDRESS, text)) if tab.replace("'", "''") in text else ()
            if moved := [it for it in sorted(addresses) if not layouts.stays(sheet, tab, it)]:
                raise OutputError(
                    f"In {where}, a formula refers to {moved[0].replace('$', '')} of {tab} by its address, and the new "
                    "sheet has something else there. Refer to such cells by the names in Formulas > Name Manager."
                )
        if used := _among(reordered, text):
            raise OutputError(
                f"In {where}, a formula uses {used[0]}, whose rows are other ones on the new sheet, or in another "
                "order. Refer to each of its cells by its own name, which stands beside it."
            )
        if used := _among(gone, text):
            notes.append(f"The new sheet has no {' or '.join(used)}, so formulas in {where} will show #NAME?.")
    function = ours.sheet_names[0]
    if callers := [where for where, text in formulas.items() if _calls(function, text)]:
        notes += _check_columns(layouts, function, callers[0])
    return notes


def _calls(function: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w.]){re.escape(function)}(_STATUS)?\(", text, re.IGNORECASE))


def _check_columns(layouts: "_Layouts", function: str, where: str) -> list[str]:
    """A function takes its columns by place. It refuses too many or too few, but cannot tell other ones."""
    old, new = layouts.old.get(f"{function}_Example"), layouts.new.get(f"{function}_Example")
    if not (old and new):
        return []
    before, after = _columns(layouts.model, old), _columns(layouts.ours, new)
    change = f"Its columns were {', '.join(before)}, and the new ones are {', '.join(after)}."
    if list(before) == list(after):
        return [] if before == after else [f"{function} now allows other answers. Check those that {where} gives it."]
    if len(before) != len(after):
        return [f"Change the ranges that {where} gives to {function}. {change}"]
    raise OutputError(
        f"In {where}, a formula calls {function}, and would have its answers read as other ones. {change} "
        "Give the new function another name with ",
        Setting("name"),
        ", and move your formulas over to it.",
    )


def _columns(book: Any, example: Area) -> dict[str, list[Any]]:
    """Each input's allowed answers, from the table above a function's example."""
    headers = [row for row in range(example.row) if row_label(book, example.sheet, row) == ["Input"]]
    rows = [Area(example.sheet, header + 1 + down, 0) for header in headers[-1:] for down in range(example.width)]
    return {str(first_cell(book, row).value): words_in(book, row.cell(0, _ALLOWED_COLUMN)) for row in rows}


class _Layouts:
    """The earlier sheets beside the new ones."""

    def __init__(self, model: Any, ours: Any, earlier: EarlierInsertion) -> None:
        self.model, self.ours, self.old = model, ours, earlier.areas
        self.new = {it.name: area_of(it.refers_to) for it in ours.defined_names}
        # In the plain block, the first column has the user's ids and no labels.
        self.people = next((area for name, area in self.old.items() if name.endswith("_IDs")), None)

    def is_reordered(self, name: str) -> bool:
        old, new = self.old[name], self.new[name]
        # One uniform number is as good as another.
        if new is None or old.height == 1 or self._has_people(old) or name.endswith(("_Randoms", "_Uniforms")):
            return False
        return any(
            row_label(self.model, old.sheet, old.row + down) != row_label(self.ours, new.sheet, new.row + down)
            for down in range(min(old.height, new.height))
        )

    def stays(self, sheet: str, tab: str, address: str) -> bool:
        if sheet not in self.ours.sheet_names:
            return False
        left, top, right, bottom = range_boundaries(address.replace("$", ""))
        left, top, right = left or 1, top or 1, right or _LAST_COLUMN
        bottom = max(top, min(bottom or self.model[tab].max_row, self.model[tab].max_row))
        cells = Area(tab, top - 1, left - 1, bottom - top + 1, right - left + 1)
        named = [name for name, area in self.old.items() if _overlap(area, cells)]
        if any(_corner(self.new.get(name)) != _corner(self.old[name]) for name in named):
            return False
        if named and self._has_people(cells):
            return True
        rows = range(top - 1, bottom)
        before = [row_label(self.model, tab, row) for row in rows]
        if before != [row_label(self.ours, sheet, row) for row in rows]:
            return False
        return (
            bool(named)
            or (any(before) and not self._has_people(cells))
            or same_title(self.model, tab, self.ours, sheet)
        )

    def _has_people(self, area: Area) -> bool:
        return self.people is not None and area.row + area.height > self.people.row


def _corner(area: Area | None) -> tuple[int, int] | None:
    return (area.row, area.column) if area else None


def _overlap(one: Area, other: Area) -> bool:
    top, left, bottom, right = zip(one.corners, other.corners, strict=True)
    return one.sheet == other.sheet and max(top) <= min(bottom) and max(left) <= min(right)


def _among(names: list[str], text: str) -> list[str]:
    folded = text.casefold()
    present = [name for name in names if name.casefold() in folded]
    return [name for name in present if re.search(rf"(?<![\w.]){re.escape(name.casefold())}(?![\w.!])", folded)]


def _formulas_elsewhere(model: OpenedWorkbook, earlier: EarlierInsertion) -> dict[str, str]:
    """The text that can refer to our sheets, by where it is: the model's other sheets, its charts and its names."""
    parts = {f"the sheet {it.name}": it.part_name for it in model.book.sheets if it.name not in earlier.tabs.values()}
    parts |= {f"the chart in {part}": part for part in model.package.part_names() if "/charts/chart" in part}
    texts = {where: unescape(" ".join(_FORMULA.findall(model.read(part).decode()))) for where, part in parts.items()}
    theirs = [it for it in model.book.defined_names if it.name not in earlier.names and not it.is_builtin]
    return texts | {f"the name {it.name}": it.refers_to for it in theirs}
