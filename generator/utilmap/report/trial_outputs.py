"""A trial file in; a folder of tables, a workbook, figures and an appendix out."""

from utilmap.files import PathLike
from utilmap.folder import ResultsFolder
from utilmap.progress import Progress, announce, followed_by
from utilmap.tables.writing import write_table
from utilmap.trial.analysis.plan import read_trial_plan
from utilmap.trial.analysis.result import TrialResult
from utilmap.trial.analysis.running import analyse
from utilmap.workbook.toolkit.saving import save_book
from utilmap.workbook.trial.build import trial_book

MAIN_FILES = ("states.csv", "qalys.csv", "completion.csv", "utilities.xlsx", "appendix.docx")


def run_trial(path: PathLike, out: PathLike | None = None, *, progress: Progress | None = None) -> TrialResult:
    """The folder `out` changes only if the whole analysis succeeds. Without it, nothing is written.

    `progress(stage, done, total)` is called at each step. To cancel the analysis, raise any exception in it.
    """
    plan = read_trial_plan(path)
    if out is None:
        with followed_by(progress):
            return analyse(plan)
    folder = ResultsFolder(out, [path, *plan.files])
    folder.refuse_replacing_inputs(MAIN_FILES)
    with folder.replaced() as new, followed_by(progress):
        result = analyse(plan)
        announce("writing", 0, 2)
        for name, table in result.tables.items():
            write_table(table, new / f"{name}.csv")
        save_book(trial_book(result), new / "utilities.xlsx")
        announce("writing", 1, 2)
        # Imported only now, so that a mistake in the file is reported without waiting for the drawing library.
        from utilmap.report.trial_appendix import write_trial_appendix

        write_trial_appendix(result, new)
        announce("writing", 2, 2)
    result.notes.extend(f"A changed or unknown file was in the way, and is now {path}." for path in folder.set_aside)
    return result
