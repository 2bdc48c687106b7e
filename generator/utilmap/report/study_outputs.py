"""A study file in; a folder of tables, mappings, a calculator and an appendix out."""

from pathlib import Path

import pandas as pd

from utilmap.errors import OutputError
from utilmap.files import PathLike
from utilmap.folder import ResultsFolder
from utilmap.progress import Progress, announce, followed_by
from utilmap.study.result import StudyResult
from utilmap.study.running import conduct
from utilmap.study.setup.plan import read_plan
from utilmap.tables.writing import write_table

MAIN_FILES = ("comparison.csv", "recommended.json", "best_single.json", "calculator.xlsx", "appendix.docx")


def run_study(
    path: PathLike,
    out: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """`out` changes only if the whole study succeeds. `jobs` counts processes; `scheduler` is a Dask address.

    `progress(stage, done, total)` is called in this thread after each step. To cancel the study, raise any exception
    in it: the workers stop, `out` stays as it was, and the exception reaches the caller.
    """
    plan = read_plan(path)
    folder = ResultsFolder(out, [path, *plan.files])
    folder.refuse_replacing_inputs(MAIN_FILES)
    with folder.replaced() as new, followed_by(progress):
        result = conduct(plan, jobs, scheduler)
        announce("writing", 0, 3)
        _write_mappings(result, new, plan.allow_patient_rows)
        announce("writing", 1, 3)
        _write_calculator(result, new, plan.allow_patient_rows)
        announce("writing", 2, 3)
        _write_tables(result, new)
        # Imported only now, when the workers no longer need the memory.
        from utilmap.report.study_appendix import write_study_appendix

        write_study_appendix(result, new)
        announce("writing", 3, 3)
    result.notes.extend(f"A changed or unknown file was in the way, and is now {path}." for path in folder.set_aside)
    return result


def _write_mappings(result: StudyResult, folder: Path, allow_patient_rows: bool) -> None:
    chosen = result.recommendation
    chosen.mapping.save(folder / "recommended.json", allow_patient_rows=allow_patient_rows)
    result.mappings[chosen.best_single].save(folder / "best_single.json", allow_patient_rows=allow_patient_rows)
    (folder / "mappings").mkdir()
    for row in result.comparison.itertuples():
        mapping = result.mappings.get(row.candidate)
        if mapping is None or row.kind == "published":
            continue
        if mapping.model.holds_patient_rows and not allow_patient_rows:
            result.notes.append(f"The mapping of {row.candidate} holds patients' own answers, and was not saved.")
            continue
        name = f"mappings/{mapping.id}.json"
        mapping.save(folder / name, allow_patient_rows=allow_patient_rows)
        result.comparison.loc[row.Index, "mapping_file"] = name


def _write_calculator(result: StudyResult, folder: Path, allow_patient_rows: bool) -> None:
    from utilmap.workbook.calculator.build import write_calculator

    try:
        write_calculator(
            result.recommendation.mapping, folder / "calculator.xlsx", allow_patient_rows=allow_patient_rows
        )
    except OutputError as error:
        if isinstance(error.__cause__, OSError):
            raise
        # A model too large for a workbook is still a result.
        result.notes.append(f"No calculator was written. {error}")


def _write_tables(result: StudyResult, folder: Path) -> None:
    write_table(result.comparison, folder / "comparison.csv")
    tables = {
        "descriptives": result.sample.descriptives,
        "missing": result.sample.missing,
        "levels": result.sample.levels,
        "correlations": result.overlap.correlations,
        "bands": result.bands,
        "by_observed": result.by_observed,
        "subgroups": result.subgroups,
        "differences": result.differences,
        "change": result.change,
        "curves": result.curves,
        "marginal_effects": result.marginal_effects,
        "worst_level": result.worst_level,
        "distribution": result.distribution,
    }
    if factors := result.overlap.factors:
        scree = pd.DataFrame(enumerate(factors.eigenvalues, 1), columns=["factor", "eigenvalue"])
        tables |= {"loadings": factors.loadings, "eigenvalues": scree}
    (folder / "tables").mkdir()
    for name, table in tables.items():
        if len(table):
            write_table(table, folder / "tables" / f"{name}.csv")
