"""Limits and failures, through the real command."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.command_line import utilmap_command
from tests.support.families import family_mapping, simulated_people

resource = pytest.importorskip("resource", reason="needs POSIX limits, signals and terminals")
pty = pytest.importorskip("pty")

COMMAND = [sys.executable, "-m", "utilmap"]
WITHOUT_DELAY = "from utilmap import progress; progress.DELAY = 0; from utilmap.cli.main import main; main()"
PREDICT = ["predict", "eq5d-3l-uk", "données 1.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / PREDICT[-1]).write_text("id,state\n" + "李,11223\n" * 100_001, encoding="utf-8")
    return tmp_path


def run(*arguments, file_size=None, **options):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        if file_size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    # Python would leave compiled modules cut short at the limit, and later runs would fail on them.
    options["env"] = options.get("env", os.environ) | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([*COMMAND, *arguments], preexec_fn=capped, timeout=60, check=False, **options)


@pytest.mark.parametrize(
    ("arguments", "content", "said"),
    [
        (["predict", "eq5d-3l-uk", "big"], 2**31 + 1, b"2 GB"),
        (["predict", "eq5d-3l-uk", "big"], None, b"5,000,000 rows"),
        (["show", "big"], 10**8 + 1, b"100 MB"),
        (["calculator", "eq5d-3l-uk", "--data", PREDICT[-1]], 0, b"100,000 rows"),
    ],
)
def test_a_limit_refuses_within_a_gigabyte(folder, arguments, content, said):
    with (folder / "big").open("wb") as file:
        file.write(b"1\n" * 5_000_200) if content is None else file.truncate(content)
    result = run(*arguments)
    (folder / "big").unlink()
    assert result.returncode == 2 and said in result.stderr


def test_a_full_disk_leaves_the_earlier_file(folder):
    (folder / "out.csv").write_text("earlier")
    result = run(*PREDICT, "-o", "out.csv", file_size=1000)
    assert (result.returncode, result.stderr[:27]) == (2, b"Error: Cannot write out.csv")
    assert (folder / "out.csv").read_text() == "earlier" and len(list(folder.iterdir())) == 2


def test_redirecting_to_a_full_disk_gives_one_line(folder):
    with (folder / "out.txt").open("wb") as file:
        result = run("show", "eq5d-3l-uk", file_size=10, stdout=file, env=os.environ | {"PYTHONUNBUFFERED": ""})
    assert (result.returncode, result.stderr) == (2, b"Error: the output cannot be written: File too large.\n")


def test_a_closed_pipe_ends_quietly_and_an_old_console_alters_no_data():
    environment = os.environ | {"PYTHONIOENCODING": "cp437"}
    with subprocess.Popen([*COMMAND, *PREDICT], stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as job:
        assert [job.stdout.readline() for _ in range(2)][1].decode().startswith("李,11223,")
        job.stdout.close()
        assert job.stderr.read() == b""


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_earlier_file(folder):
    (folder / "out.xlsx").write_text("earlier")
    (folder / PREDICT[-1]).write_text("id,state" + ",other" * 5 + "\n" + "7,11223,a,b,c,d,e\n" * 500_000)
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", WITHOUT_DELAY, *PREDICT, "-o", "out.xlsx"],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        os.close(theirs)
        shown = b""
        while b"Writing out.xlsx" not in shown:
            shown += os.read(ours, 4096)
        job.send_signal(signal.SIGINT)
        while b"Stopped" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert (job.returncode, (folder / "out.xlsx").read_text(), len(list(folder.iterdir()))) == (130, "earlier", 2)


@pytest.mark.parametrize("command", ["predict", "summarise", "psa", "simulate"])
def test_no_output_replaces_a_mappings_covariance_file(folder, command):
    fields = family_mapping("aldvmm").as_fields() | {"covariance": "matrix.csv"}
    (folder / "mapping.json").write_text(json.dumps(fields))
    (folder / "matrix.csv").write_text("typed")
    simulated_people(3).to_csv("people.csv")
    result = utilmap_command(command, "mapping.json", "people.csv", "-o", "matrix.csv")
    assert result.code == 2 and "is an input" in result.err
