"""Whether a calculator of any release still is its mapping, by its own record and by what its formulas compute."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from utilmap.catalogue.loading import in_catalogue, load
from utilmap.errors import DataError, UtilmapError
from utilmap.files import PathLike
from utilmap.instruments import built_in
from utilmap.mapping.examples import predict_people
from utilmap.mapping.fingerprint import arithmetic_of, fingerprint_of_fields
from utilmap.mapping.mapping import Mapping
from utilmap.tables.cells import parse_cell
from utilmap.trial.draws import drawn_parameters
from utilmap.workbook.verify import summary
from utilmap.workbook.verify.cells import CellReader
from utilmap.workbook.verify.comparison import compare
from utilmap.workbook.verify.difference import Difference, address
from utilmap.workbook.verify.file import CalculatorFile
from utilmap.workbook.verify.implied import implied_inventory, strange_cells
from utilmap.workbook.verify.recalculation import Recalculation, is_utility, shown
from utilmap.workbook.verify.references import Resizing
from utilmap.workbook.verify.whole_trial import WholeTrial

_MOST_LISTED = 6


@dataclass(frozen=True)
class Verification:
    """True if nothing differs."""

    # As the workbook records it.
    mapping: Mapping
    differences: list[Difference]
    # What was compared, and what a reviewer should know that is not a fault.
    notes: list[str]

    def __bool__(self) -> bool:
        return not self.differences


def verify(path: PathLike, mapping: Mapping | PathLike | None = None) -> Verification:
    """Compare a calculator with the mapping that it records, and that with `mapping` or the catalogue's entry."""
    path, reference = Path(path), None if mapping is None else load(mapping)
    try:
        # openpyxl warns of the formatting that it would drop on saving, and nothing is saved.
        with warnings.catch_warnings(action="ignore"), closing(CellReader(path)) as reader:
            file = CalculatorFile(path, reader)
            result = Verification(file.record.mapping, [], [])
            _judge_record(file, reference, result)
            if _judge_cells(file, result):
                _judge_results(file, result)
            return result
    except (UtilmapError, MemoryError):
        raise
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from None
    except Exception as error:  # a damaged workbook can fail anywhere in the zip and XML readers
        raise DataError(f"{path} cannot be read as an .xlsx calculator ({error}).") from error


def _judge_record(file: CalculatorFile, reference: Mapping | None, result: Verification) -> None:
    record, recorded, source = file.record, file.record.mapping, "the mapping given"
    if record.inventory is None and (printed := fingerprint_of_fields(record.fields)) != recorded.fingerprint:
        result.notes.append(f"It was made by utilmap 0.1.0, which printed this mapping's fingerprint as {printed}.")
    if reference is None and in_catalogue(recorded.id):
        reference, source = load(recorded.id), "the catalogue's entry"
    if reference is None:
        result.notes.append(
            f"{recorded.id} is not in the catalogue, so the workbook was compared only with its own record, which "
            "whoever changed it could have changed too. Verify it against the mapping's own file, or compare the "
            f"fingerprint, {recorded.fingerprint}, with one from the mapping's authors."
        )
    else:
        result.notes.append(f"Its record was compared with {source}, {reference.id}.")
        result.differences.extend(_mapping_differences(recorded, reference, source))


def _mapping_differences(recorded: Mapping, reference: Mapping, source: str) -> Iterator[Difference]:
    chosen = recorded.value_set
    if reference.model.any_tariff and chosen.id in built_in.paths("value_sets"):
        same_measure = built_in.value_set(chosen.id).measure == reference.value_set.measure
        reference = reference.with_value_set(chosen.id if same_measure else None)
    ours, theirs = arithmetic_of(recorded), arithmetic_of(reference)
    for name in reference.parameters | recorded.parameters:
        found, expected = (it.parameters.get(name, "absent") for it in (recorded, reference))
        if found != expected:
            yield Difference(f"The recorded parameter {name}", str(found), f"{expected}, as in {source}")
    for key in ours:
        if key not in ("parameters", "value_set_required") and ours[key] != theirs[key]:
            yield Difference(f"The recorded {key}", str(ours[key]), str(theirs[key]))
    codings, true_codings = (it.form().instrument.codings for it in (recorded, reference))
    for name in codings.keys() & true_codings.keys():
        found, expected = (f"{it[name].offset:g} + {it[name].factor:g} x answer" for it in (codings, true_codings))
        if found != expected:
            yield Difference(f"The recorded coding {name}", found, expected)


def _judge_cells(file: CalculatorFile, result: Verification) -> bool:
    """Whether they are all as they should be."""
    inventory = file.record.inventory
    if inventory:
        resizing = Resizing(file.table, int(inventory.names["Answers"].rpartition("$")[2]))
        found = compare(resizing.applied_to(inventory), file)
        result.notes.append(f"Compared {found.cells:,} formulas, numbers and labels with its record.")
        if resizing.added:
            result.notes.append(f"Rows have been {'added to' if resizing.added > 0 else 'deleted from'} its table.")
        unchecked = {
            "Cells that have been added": found.added,
            "Sheets that have been added": [sheet for sheet in file.sheets if sheet not in inventory.sheets],
        }
    else:
        found, unchecked = compare(implied_inventory(file), file), {}
        found.differences.extend(() if found.differences else strange_cells(file))
        result.notes.append(
            "Its release recorded no list of cells, so it was judged by its numbers, by its formulas' agreement with "
            "one another, and by what they compute. Of its wording, only what its record holds was checked."
        )
    for label, items in ({"Input cells that hold formulas": found.linked} | unchecked).items():
        if items:
            more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
            result.notes.append(f"{label}, which were not checked: {', '.join(items[:_MOST_LISTED])}{more}.")
    result.differences.extend(found.differences)
    return not found.differences


def _judge_results(file: CalculatorFile, result: Verification) -> None:
    recalculation = Recalculation(file)
    result.differences.extend(recalculation.differences())
    if file.record.inventory is None and not result.differences:
        result.differences.extend((whole := WholeTrial(file)).differences())
        recalculation.people += whole.live.rows
    result.notes.append(f"Recalculated its own formulas for {recalculation.people:,} simulated respondents.")
    result.differences.extend(_untrue_stored_utilities(file, result.notes))


def _untrue_stored_utilities(file: CalculatorFile, notes: list[str]) -> Iterator[Difference]:
    """Protected View and previewers show stored values without calculating, so those must be true as well."""
    coding, value_set, psa_switch = (file.stored(name)[0] for name in ("Coding", "Value_Set", "PSA_On"))
    psa_on = parse_cell(psa_switch) == 1 and file.record.mapping.covariance is not None
    notes += [f"{label}: {it}." for label, it in (("Coding in use", coding), ("Value set in use", value_set)) if it]
    settings = [name for name in file.book.defined_names if name.endswith("_Confirmed")]
    if confirmed := [name for name in settings if str(file.stored(name)[0]).lower() == "yes"]:
        notes.append(f"Its user has overruled some checks on the answers: {', '.join(confirmed)}.")
    if psa_on:
        notes.append("PSA is switched on, so its utilities are one random draw.")
    if not file.scored:
        return
    names = [entry.name for entry in file.record.mapping.form(file.record.inputs).inputs]
    people = [dict(zip(names, entered[1:], strict=False)) for entered, _ in file.scored.values()]
    try:
        mapping = file.record.mapping.with_value_set(str(value_set) if value_set else None)
        # The uniforms that follow the parameters' are the means'.
        uniforms = file.stored("PSA_Randoms")[: len(mapping.covariance.names) if mapping.covariance else 0]
        drawn = drawn_parameters(mapping, uniforms) if psa_on else None
        chosen = str(coding) if coding else None
        expected = predict_people(mapping, people, coding=chosen, inputs=file.record.inputs, parameters=drawn).utility
    except UtilmapError:
        expected = np.full(len(people), np.nan)
    notes.append(f"Worked out its {len(people):,} stored utilities afresh from their answers.")
    for (row, (_, stored)), utility in zip(file.scored.items(), expected, strict=True):
        if not is_utility(stored, utility):
            where = address(file.table.sheet, row, file.utility_column)
            yield Difference(f"The stored value of {where}", repr(stored), shown(utility))
    if np.isfinite(expected).all():
        groups = np.array([summary.group_label(entered[0]) for entered, _ in file.scored.values()])
        yield from _untrue_stored_figures(file, expected, groups, drawn=parse_cell(psa_switch) == 1)


def _untrue_stored_figures(
    file: CalculatorFile, utilities: np.ndarray, groups: np.ndarray, drawn: bool
) -> Iterator[Difference]:
    stored = {place: cell.stored for place, cell in file.kept[summary.SUMMARY].items()}
    cells = summary.SummaryCells(file, lambda *place: stored.get(place))
    figures = [(cells.rows.get(label, -1), it) for label, it in cells.of_utilities(utilities, drawn)]
    for label, row in cells.groups.items():
        if (members := groups == label).any():
            figures.append((row, summary.statistics(utilities[members], drawn)))
    for row, expected in figures:
        for column, figure in expected.items():
            if type(found := stored.get((row, column))) is float and not is_utility(found, figure):
                yield Difference(
                    f"The stored value of {address(summary.SUMMARY, row, column)}", repr(found), shown(figure)
                )
