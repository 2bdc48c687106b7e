"""Writing, recalculating and verifying calculators."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest import mock
from zipfile import ZipFile

import ironcalc
import pandas as pd
import xlsxwriter
from xlsxwriter.utility import xl_range
from xlsxwriter.worksheet import Worksheet

import utilmap
from benchmarks.timing import EARLIER, UTILMAP, Row, command, seconds, shown
from tests.support.families import family_mapping, simulated_people
from tests.support.ranges import as_frame, random_rows
from tests.support.recalculation import libreoffice
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions
from utilmap.workbook.calculator.build import build_calculator
from utilmap.workbook.toolkit.entries import of_table
from utilmap.workbook.toolkit.plan import Plan

# A three-component mixture with four inputs and a covariance matrix.
MAPPING = family_mapping("aldvmm")
PUBLISHED = "promis-gh10-aghdaee2022"
COMPARED = {
    "eq5d-5l-uk": ["empty", "filled"],
    "whodas12-ma2024": ["empty", "filled"],
    "qlq-c30-mckenzie2009": ["filled"],
    "sf12-lawrence2004": ["empty"],
}
USUAL, LARGE = 1_000, 10_000


class SharingSheet(Worksheet):
    """Writes a column's formula once and shares it, and searches no formula for new functions, as we do."""

    def _prepare_formula(self, formula, expand_future_functions=False):
        return formula

    def _write_cell(self, row, col, cell):
        self.place = row, col
        super()._write_cell(row, col, cell)

    def _xml_formula_element(self, formula, result, attributes=()):
        row, column = self.place
        if row not in self.shared_rows:
            return super()._xml_formula_element(formula, result, attributes)
        shared = f'<f t="shared" si="{column}"/>'
        if column not in self.started:
            self.started.add(column)
            cells = xl_range(row, column, self.shared_rows[-1], column)
            shared = f'<f t="shared" ref="{cells}" si="{column}">{self._escape_data(formula)}</f>'
        named = "".join(f' {key}="{value}"' for key, value in attributes)
        return self.fh.write(f"<c{named}>{shared}<v>{self._escape_data(result)}</v></c>")


def bare_seconds(frame: pd.DataFrame, path: Path) -> float:
    """XlsxWriter alone, given the Calculator sheet's cells ready-made, with one format and with our short cuts."""
    answers = read_frame(MAPPING.forms, frame, ReadOptions())
    plan = Plan(MAPPING, answers.form.kind, answers.coding)
    book = build_calculator(plan, of_table(answers, frame, None, "arm", ReadOptions()), len(frame))
    sheet = next(sheet for sheet in book.sheets if sheet.name == "Calculator")
    rows = [cells for run in sheet.runs() for cells in sheet.cells_in(*run)]

    top = book.names["Answers"].row

    def write() -> None:
        light = mock.patch("xlsxwriter.workbook.ZipFile", partial(ZipFile, compresslevel=3))
        with light, xlsxwriter.Workbook(path, {"constant_memory": True}) as file:
            page, look = file.add_worksheet(worksheet_class=SharingSheet), file.add_format({"align": "right"})
            page.shared_rows, page.started = range(top, top + len(frame)), set()
            for row, cells in enumerate(rows):
                for column, formula, value, _ in cells:
                    if formula:
                        page.write_formula(row, column, formula, look, value)
                    else:
                        page.write(row, column, value, look)

    return seconds(write, repeats=1)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        empty, _ = command([UTILMAP, "calculator", PUBLISHED, "-o", folder / "empty.xlsx"], repeats=2)
        start, _ = command([sys.executable, "-c", "import pandas, xlsxwriter"], repeats=2)
        yield Row("`utilmap calculator`, 200 empty rows", shown(empty), f"importing its libraries: {shown(start)}")

        frame = simulated_people(LARGE).assign(arm=["control", "new"] * (LARGE // 2))
        ours = seconds(lambda: utilmap.write_calculator(MAPPING, folder / "api.xlsx", frame, LARGE), repeats=1)
        bare = bare_seconds(frame, folder / "bare.xlsx")
        beside = f"XlsxWriter sharing formulas, same cells: {shown(bare)} ({ours / bare:.2f}x)"
        yield Row(f"`write_calculator`, {LARGE:,} rows", shown(ours), beside, "at most 0.5x", ours <= 0.5 * bare)

        runs = []
        MAPPING.save(saved := folder / "mapping.json")
        for rows in (USUAL, LARGE):
            frame.head(rows).to_csv(data := folder / f"{rows}.csv", index=False)
            options = ["--data", data, "--rows", rows, "-o", data.with_suffix(".xlsx")]
            runs.append(command([UTILMAP, "calculator", saved, *options]))
        usual, large = (f"{shown(duration)}, {megabytes:.0f} MB" for duration, megabytes in runs)
        linear = all(more <= 12 * less for less, more in zip(*runs, strict=True))
        yield Row(
            f"`utilmap calculator --data`, {LARGE:,} rows", large, f"{USUAL:,} rows: {usual}", "at most 12x", linear
        )

        yield from _reading(folder / f"{USUAL}.xlsx", folder / f"{LARGE}.xlsx")
        if EARLIER:
            yield from _beside_earlier(folder)


def _beside_earlier(folder: Path) -> Iterator[Row]:
    """Each release writes its own calculator, and verifies that."""
    for id_, kinds in COMPARED.items():
        form = utilmap.load(id_).form()
        as_frame(form, random_rows(form, LARGE)).to_csv(data := folder / "answers.csv", index=False)
        for kind in kinds:
            filled = ["--data", data, "--coding", form.instrument.default_coding] if kind == "filled" else []
            jobs = {"calculator": [id_, "--rows", LARGE, *filled, "-o"], "verify": []}
            for job, options in jobs.items():
                ours, earlier = (
                    command([program, job, *options, folder / f"{name}.xlsx"])[0]
                    for name, program in (("ours", UTILMAP), ("earlier", EARLIER))
                )
                beside = f"the earlier release: {shown(earlier)} ({earlier / ours:.1f}x)"
                yield Row(f"`{job}`, {id_}, {LARGE:,} {kind} rows", shown(ours), beside, "2x", earlier >= 2 * ours)


def _reading(usual: Path, large: Path) -> Iterator[Row]:
    small, big = (
        seconds(lambda path=path: libreoffice([path], path.parent / "saved", "csv"), 1) for path in (usual, large)
    )
    job = f"Starting LibreOffice, opening and recalculating {LARGE:,} rows"
    yield Row(job, shown(big), f"{USUAL:,} rows: {shown(small)}", "at most 12x", big <= 12 * small)
    model = ironcalc.load_from_xlsx(str(usual), "en", "UTC")
    yield Row(f"Recalculating {USUAL:,} rows in ironcalc", shown(seconds(model.evaluate, repeats=1)))
    small, big = (command([UTILMAP, "verify", path])[0] for path in (usual, large))
    yield Row(
        f"`utilmap verify`, {LARGE:,} rows",
        shown(big),
        f"{USUAL:,} rows: {shown(small)}",
        "at most 12x",
        big <= 12 * small,
    )
