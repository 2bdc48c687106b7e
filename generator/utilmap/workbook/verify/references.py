"""The references in a formula, as far as they concern the Calculator's table of rows."""

import re
from dataclasses import dataclass

from utilmap.workbook.calculator.record_sheet import Inventory, Run
from utilmap.workbook.toolkit.book import Area

# Text is matched too, so that what it holds is passed over.
REFERENCE = re.compile(
    r'"(?:[^"]|"")*"|(?<![\w.])(?:(?P<sheet>\w+)!)?\$?[A-Z]{1,3}(?P<fixed>\$?)(?P<top>\d+)'
    r"(?::\$?[A-Z]{1,3}\$?(?P<bottom>\d+))?(?![\w(!.])"
)


def shape(formula: str) -> str:
    """Without its addresses, which differ between copies of the same working."""
    return REFERENCE.sub(lambda found: "cell" if found["top"] else found[0], formula)


@dataclass(frozen=True)
class Resizing:
    """What Excel does to a calculator when rows are inserted in its table, or deleted."""

    # As it is now.
    table: Area
    # The number of its last row, as it was made.
    last: int

    @property
    def added(self) -> int:
        return self.table.row + self.table.height - self.last

    def applied_to(self, inventory: Inventory) -> Inventory:
        if not self.added:
            return inventory
        return Inventory(
            names={name: self._formula(meaning, "") for name, meaning in inventory.names.items()},
            sheets={sheet: [self._run(run, sheet) for run in runs] for sheet, runs in inventory.sheets.items()},
        )

    def _run(self, run: Run, sheet: str) -> Run:
        row, column, height, content = run
        if sheet == self.table.sheet and row >= self.last:
            row += self.added
        elif sheet == self.table.sheet and row == self.table.row:
            height += self.added
        return row, column, height, self._formula(content, sheet) if str(content).startswith("=") else content

    def _formula(self, formula: str, sheet: str) -> str:
        def moved(found: re.Match[str]) -> str:
            if not found["bottom"] or (found["sheet"] or sheet) != self.table.sheet or int(found["bottom"]) < self.last:
                return found[0]
            return found[0].removesuffix(found["bottom"]) + str(int(found["bottom"]) + self.added)

        return REFERENCE.sub(moved, formula)
