"""Writes the ready-made calculators in `workbooks/`. The same release gives the same bytes.

Run it with `uv run python templates/build_workbooks.py`.
"""

from pathlib import Path

import utilmap
from utilmap.workbook.calculator.build import build_calculator
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.saving import save_book

FOLDER = Path(__file__).parent / "workbooks"
# Few enough to keep the folder small. A row that is a cohort sums over every health state, so those get fewer.
ROWS, ROWS_OF_MEANS = 50, 20
COUNTRIES = {"3l": ["nl-2006", "uk", "us"], "5l": ["au", "ca", "cn", "de", "england", "fr", "nl", "uk", "us"]}


def ready_made() -> list[str]:
    """Every mapping, and the value sets that submissions use most."""
    wanted = [f"eq5d-{version}-{country}" for version, countries in COUNTRIES.items() for country in countries]
    return [*(entry.id for entry in utilmap.list_catalogue("mappings")), *wanted]


def build(id_: str, folder: Path) -> Path:
    mapping, path = utilmap.load(id_), folder / f"{id_}.xlsx"
    mapping.refuse_patient_rows(allow_patient_rows=False)
    # One that has no value set of its own starts on the UK's, and its drop-down offers the others.
    mapping, form = mapping.with_value_set(mapping.value_set), mapping.form()
    plan = Plan(mapping, form.kind, form.codings[0])
    book = build_calculator(
        plan, of_people(form, [], plan.coding), ROWS_OF_MEANS if mapping.model.takes_means else ROWS
    )
    save_book(book, path, compact=True)
    return path


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    built = [build(id_, FOLDER) for id_ in ready_made()]
    for stale in set(FOLDER.glob("*.xlsx")) - set(built):
        stale.unlink()
    print(f"Wrote {len(built)} calculators, {sum(path.stat().st_size for path in built) / 1e6:.1f} MB in all.")
