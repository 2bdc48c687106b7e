"""The manual's examples run as written and print what it shows, and its links lead somewhere."""

import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.command_line import utilmap_command
from utilmap.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def commands(block):
    lines = [line.removeprefix("uv run ") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("utilmap ")]


def examples(page):
    """Each block of commands, with the block of output that follows it, if any."""
    return re.findall(r"^```sh\n([^`]*)```\n(?:\n```output\n([^`]*)```)?", text_of(page), re.MULTILINE)


def lines_not_printed(shown, printed):
    """Spacing is ignored, and `...` stands for what the page leaves out of a line."""
    printed = [" ".join(line.split()) for line in printed.splitlines()]
    patterns = {line: ".*".join(map(re.escape, " ".join(line.split()).split("..."))) for line in shown.splitlines()}
    return [line for line, pattern in patterns.items() if not any(re.fullmatch(pattern, each) for each in printed)]


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    folder = tmp_path / "mes données"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page) or blocks(page, "python")])
def test_a_pages_examples_run_in_order_and_print_what_it_shows(name, data_folder, monkeypatch):
    # The reader types them at a terminal.
    monkeypatch.setattr("utilmap.cli.summarise.sys", SimpleNamespace(stdout=SimpleNamespace(isatty=lambda: True)))
    for table in blocks(PAGES[name], "csv"):
        (data_folder / "papers.csv").write_text(table, encoding="utf-8")
    for block, shown in examples(PAGES[name]):
        printed = ""
        for arguments in commands(block):
            run = utilmap_command(*arguments)
            assert run.code == 0, f"utilmap {shlex.join(arguments)}\n{run.err}"
            printed += run.out + run.err
        assert lines_not_printed(shown, printed) == [], printed
    for program in blocks(PAGES[name], "python"):
        exec(program, {})


@pytest.mark.parametrize("name", PAGES)
def test_no_example_escapes_its_check(name):
    found = examples(PAGES[name])
    assert [block for block, _ in found] == blocks(PAGES[name], "sh")
    assert [shown for _, shown in found if shown] == blocks(PAGES[name], "output")


def test_a_wrong_number_is_not_taken_for_printed():
    shown = "Mean   0.62...\nMean 0.63...\nMean 0.62\n"
    assert lines_not_printed(shown, "Mean 0.6209\n") == ["Mean 0.63...", "Mean 0.62"]


def test_the_walk_throughs_quote_the_demos_own_files(data_folder):
    quoted_trial, quoted_study = blocks(PAGES["walk-throughs.md"], "toml")
    for options, name, quoted in (["--trial"], "trial.toml", quoted_trial), ([], "study.toml", quoted_study):
        assert utilmap_command("demo", "--data-only", *options, ".").code == 0
        assert lines_not_printed(quoted, text_of(data_folder / name)) == []
    written = {path.name for path in data_folder.iterdir()}
    assert written == {"adqs.csv", "adsl.csv", "trial.toml", "simulated_patients.csv", "study.toml"}


def test_every_command_is_in_the_reference():
    assert set(re.findall(r"^\| `(\w+)", text_of(PAGES["commands.md"]), re.MULTILINE)) == set(COMMANDS)


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_a_file_and_a_heading(name):
    for target, heading in re.findall(r"\]\((?!<?https?:)([^)#]*)#?([^)]*)\)", text_of(PAGES[name])):
        path = PAGES[name].parent / target if target else PAGES[name]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], target
