"""Every command, Python function and Excel function, at a usual size and ten times that, on simulated SF-12 answers.

Set UTILMAP_EARLIER to another release's `utilmap` command, such as 0.1.0's, to time it on the same files.
"""

import multiprocessing
import shlex
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from pathlib import Path

import pandas as pd

import utilmap
from benchmarks.timing import EARLIER, UTILMAP, Row, command, seconds, shown
from tests.support.xlwings_server import as_com_passes, stubbed_server
from utilmap.trial.analysis.demo import as_adqs, simulated_trial
from utilmap.trial.analysis.template import trial_text
from utilmap.trial.patients import simulated_patients

PEOPLE, VISITS = 500, 4
MAPPING = "sf12-gray2006"
FORMULA = "utility ~ pcs + mcs + age + female | pcs + mcs"
FIT = f"--formula '{FORMULA}' --instrument sf-12 --value-set eq5d-3l-uk --cluster id"
QALYS = "--by arm --time week --time-unit weeks --discount 0.035 --cluster id"
# In order, since a command may read what an earlier one wrote.
SIZED_COMMANDS = (
    "score sf-12 answers.csv -o out.csv",
    f"predict {MAPPING} answers.csv -o out.csv",
    f"predict {MAPPING} answers.xlsx -o out.xlsx",
    f"fit answers.csv --model ols {FIT.replace(' | pcs + mcs', '')} -o ols.json",
    f"fit answers.csv --model aldvmm {FIT} -o fitted.json",
    "summarise fitted.json answers.csv --by arm -o out.csv",
    f"summarise fitted.json answers.csv {QALYS} -o out.csv",
    "psa fitted.json answers.csv --by arm -o out.csv",
    "simulate fitted.json answers.csv -o out.csv",
    "calculator fitted.json --data answers.csv -o calculator.xlsx",
    "verify calculator.xlsx",
    "appendix fitted.json --data answers.csv --by arm",
)
NEW_SIZED_COMMANDS = ("inspect answers.csv", "trial trial.toml -o results")
FIXED_COMMANDS = (
    "list",
    f"show {MAPPING}",
    "new mapping",
    f"calculator {MAPPING} -o blank.xlsx",
    f"calculator {MAPPING} --drop-in -o drop-in.xlsx",
    "example -o model.xlsx",
    "addin build",
)
NEW_FIXED_COMMANDS = (
    "insert drop-in.xlsx --into model.xlsx -o new.xlsx",
    "shortfall --age 60 --female 0.5 --qalys 1.2 --value-set eq5d-5l-uk",
    "ageing --age 60 --female 0.5 --value-set eq5d-5l-uk",
)
MOST_TURNS, SECONDS_A_COMMAND = 5, 10
MOST_FOR_TEN_TIMES = 12
SLOWER_BY_A_TENTH = 1.1


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        usual, large = folders = [_write_files(Path(name, str(people)), people) for people in (PEOPLE, 10 * PEOPLE)]
        for line in (*SIZED_COMMANDS, *NEW_SIZED_COMMANDS):
            yield _command_row(line, folders, has_earlier=line in SIZED_COMMANDS)
        for line in (*FIXED_COMMANDS, *NEW_FIXED_COMMANDS):
            yield _command_row(line, [usual], has_earlier=line in FIXED_COMMANDS)
        # The stand-ins for pywin32 must not reach the other benchmarks.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for calls_in in (_python_calls, _excel_calls):
                yield from pool.submit(_call_rows, calls_in, usual, large).result()


def _write_files(folder: Path, people: int) -> Path:
    """The earlier release works in a folder of its own, so that each reads the files that it wrote."""
    answers = simulated_patients("sf-12", people, visits=VISITS, seed=people).drop(
        columns=["mo", "sc", "ua", "pd", "ad"]
    )
    answers = answers.assign(arm=answers["id"] % 2, week=13 * (answers["visit"] - 1))
    for place in (folder, folder / "earlier"):
        place.mkdir()
        utilmap.write_table(answers, place / "answers.csv")
        utilmap.write_table(answers, place / "answers.xlsx")
    visits, subjects = simulated_trial(people, seed=people)
    utilmap.write_table(as_adqs(visits), folder / "adqs.csv")
    utilmap.write_table(subjects, folder / "adsl.csv")
    (folder / "trial.toml").write_text(trial_text("demo"), encoding="utf-8")
    return folder


def _best_seconds(line: str, places: list[tuple[str, Path]]) -> list[float]:
    """For each program in its folder. They take turns, so that a busy moment favours none."""
    turns: list[list[float]] = []
    while len(turns) < MOST_TURNS and sum(map(sum, turns)) < SECONDS_A_COMMAND:
        turns.append([_command_seconds(program, line, folder) for program, folder in places])
    return [min(times) for times in zip(*turns, strict=True)]


def _command_seconds(program: str, line: str, folder: Path) -> float:
    with chdir(folder):
        return command([program, *shlex.split(line)])[0]


def _command_row(line: str, folders: list[Path], *, has_earlier: bool) -> Row:
    places = [(UTILMAP, folder) for folder in folders]
    if EARLIER and has_earlier:
        places += [(EARLIER, folder / "earlier") for folder in folders]
    durations = _best_seconds(line, places)
    ours, earlier = durations[: len(folders)], durations[len(folders) :]
    job = line.partition(" --formula")[0].partition(" -o")[0]
    row = _scaling_row(f"`utilmap {job}`", ours)
    if earlier:
        row.beside = f"the earlier release: {'; '.join(map(shown, earlier))}"
        row.target = ", and ".join(filter(None, [row.target, "within a tenth of it"]))
        kept_up = all(now <= SLOWER_BY_A_TENTH * then for now, then in zip(ours, earlier, strict=True))
        row.met = kept_up and row.met is not False
    return row


def _scaling_row(job: str, durations: list[float]) -> Row:
    row = Row(job, "; ".join(map(shown, durations)))
    if len(durations) > 1:
        row.target = f"10x rows: {MOST_FOR_TEN_TIMES}x"
        row.met = durations[1] <= MOST_FOR_TEN_TIMES * durations[0]
    return row


Calls = dict[str, Callable[[], object]]


def _call_rows(calls_in: Callable[[Path], Calls], usual: Path, large: Path) -> list[Row]:
    on_usual, on_large = calls_in(usual), calls_in(large)
    return [_scaling_row(job, [seconds(on_usual[job]), seconds(on_large[job], 2)]) for job in on_usual]


def _python_calls(folder: Path) -> Calls:
    answers, fitted = pd.read_csv(folder / "answers.csv"), utilmap.load(folder / "fitted.json")
    calculator, appendix = folder / "calculator.xlsx", folder / "appendix.docx"
    return {
        "read_table, .xlsx": partial(utilmap.read_table, folder / "answers.xlsx"),
        "write_table, .xlsx": partial(utilmap.write_table, answers, folder / "out.xlsx"),
        "inspect": partial(utilmap.inspect, answers),
        "score": partial(utilmap.score, "sf-12", answers),
        "Mapping.predict": partial(utilmap.load(MAPPING).predict, answers),
        "fit, aldvmm": partial(utilmap.fit, answers, FORMULA, "aldvmm", instrument="sf-12", value_set="eq5d-3l-uk"),
        "applicability": partial(utilmap.applicability, fitted, answers),
        "summarise": partial(utilmap.summarise, fitted, answers, by="arm"),
        "summarise, QALYs": partial(
            utilmap.summarise, fitted, answers, by="arm", time="week", time_unit="weeks", discount=0.035
        ),
        "psa": partial(utilmap.psa, fitted, answers, by="arm"),
        "simulate": partial(utilmap.simulate, fitted, answers),
        "write_calculator": partial(utilmap.write_calculator, fitted, calculator, data=answers),
        "verify": partial(utilmap.verify, calculator),
        "write_appendix": partial(utilmap.write_appendix, fitted, appendix, answers, by="arm"),
        "run_trial": partial(utilmap.run_trial, folder / "trial.toml", folder / "results"),
    }


def _excel_calls(folder: Path) -> Calls:
    """Through xlwings' own call path, without COM or Excel."""
    answers, server = pd.read_csv(folder / "answers.csv"), stubbed_server()
    table = as_com_passes([list(answers), *answers.to_numpy(object).tolist()])
    randoms = as_com_passes([[0.3, 0.6]] * len(table))
    arguments = {
        "MAP_UTILITY": (table, MAPPING, None, None),
        "MAP_STATUS": (table, MAPPING, None, None),
        "MAP_SCORE": (table, "sf-12", None, None),
        "MAP_MEAN": (table, MAPPING, None, None),
        "MAP_SUMMARY": (table, "fitted.json", None, "by=arm"),
        "MAP_PSA": (table, "fitted.json", 7.0, None, None),
        "MAP_SIMULATE": (table, "fitted.json", randoms, None, None),
        "MAP_INFO": (MAPPING, None, table, None),
    }
    calls: Calls = {}
    for function, given in arguments.items():
        call = partial(server.CallUDF, "utilmap_addin.functions", function, (*given, str(folder / "model.xlsx")))
        if not isinstance(result := call(), float | tuple | list):
            raise RuntimeError(f"{function} gave {result!r}")
        calls[function] = call
    return calls
