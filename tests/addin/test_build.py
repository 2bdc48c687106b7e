import re
import warnings
import zipfile
from importlib.metadata import version

import pytest
from pyopenvba import ExcelFile
from pyopenvba.interpreter import MISSING, parse_module

from tests.support.command_line import utilmap_command
from tests.support.vba_host import INTERPRETER, Error
from utilmap.errors import OutputError
from utilmap_addin import packing, vba
from utilmap_addin.build import template
from utilmap_addin.functions import FUNCTIONS


@pytest.fixture(scope="module")
def modules(addin):
    """As oletools, which did not write them, reads them back."""
    with warnings.catch_warnings(action="ignore"):
        from oletools.olevba import VBA_Parser

    parser = VBA_Parser(str(addin))
    found = {name: code for _, _, name, code in parser.extract_macros()}
    parser.close()
    return found


def test_the_command_builds_a_consistent_file_on_any_system(tmp_path):
    assert utilmap_command("addin", "build", "-o", tmp_path / "mine.xlam").code == 0
    with ExcelFile(tmp_path / "mine.xlam") as built:
        assert built.validate() == []
    assert ".xlam" in utilmap_command("addin", "build", "-o", tmp_path / "mine.xlsx").err
    assert [path.name for path in tmp_path.iterdir()] == ["mine.xlam"]


def test_a_cell_can_call_the_functions_and_nothing_else(modules):
    assert [name for name in modules if name.endswith(".bas")] == ["Functions.bas", "Ribbon.bas"]
    assert "Public Function" not in modules["Ribbon.bas"] and "Option Private Module" in modules["Ribbon.bas"]
    standard = modules["Functions.bas"]
    assert re.findall(r"(?:Function|Sub) (\w+)\(", standard) == list(FUNCTIONS)
    assert "Declare" not in standard and "Volatile" not in standard


def test_no_vba_takes_settings_or_code_from_a_workbook(modules):
    code = re.sub(r"(?m)^\s*'.*", "", "\n".join(modules.values()))
    assert not re.findall(r"ActiveWorkbook|RunPython|PYTHONPATH|GetConfigFromSheet|GetDirectory|WScript|cmd\.exe", code)


def test_the_bridge_keeps_xlwings_licence_and_names_its_installed_dll(modules):
    assert "Zoomer Analytics" in modules["XlwingsBridge.cls"]
    assert f'Lib "xlwings64-{version("xlwings")}.dll"' in modules["XlwingsBridge.cls"]


def test_our_vba_fits_the_limits_of_its_editor(modules):
    for name in ("Functions.bas", "Ribbon.bas", "XlwingsBridge.cls", "ThisWorkbook.cls"):
        assert max(map(len, modules[name].splitlines())) < 1024
        assert parse_module(
            re.sub(r"(?m)^#Const.*|WithEvents ", "", modules[name]), name="Checked", kind="class"
        ).procedures


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Function XLPy()", "Function XLPython()"),
        ("Function XLPy()", "Function XLPy()\r\n    RunPython 1"),
        ('Environ("USERPROFILE")', "ActiveWorkbook.Path"),
        ("XLPy, XLPyCommand, 1", "XLPy, Other, 1"),
        ("Const PROJECT_NAME", "Const PROJECT"),
    ],
)
def test_the_build_fails_if_xlwings_vba_has_changed(old, new):
    with ExcelFile(template()) as stock:
        source = stock.get_module("xlwings")
    assert old in source
    with pytest.raises(OutputError, match="cannot make safe"):
        vba.bridge(source.replace(old, new))


def test_a_wrapper_spills_utilities_and_real_errors(excel):
    results = excel.call("MAP_EQ5D5L", excel.range("A1:A4"), "eq5d-5l-nl")
    assert results == [["Utility (eq5d-5l-nl)"], [0.918], [Error("#N/A")], [1]]
    assert excel.call("MAP_EQ5D5L", excel.range("A2"), "eq5d-5l-nl", excel.range("A1")) == 0.918
    assert excel.call("MAP_EQ5D3L", excel.range("A2"), "eq5d-5l-nl") == Error("#VALUE!")
    assert excel.call("MAP_COHORT", excel.range("A2"), "eq5d-5l-nl")[0] == Error("#VALUE!")
    assert excel.call("MAP_STATUS", excel.range("A1:A4"), "eq5d-5l-nl")[2][0].startswith("invalid: state is oops")


def test_python_gets_values_and_the_workbooks_name_and_only_the_rows_in_use(excel):
    excel.sheet.set_value("B2", True)
    excel.call("MAP_UTILITY", excel.range("A:B"), "eq5d-5l-nl", MISSING, "seed=1")
    rows = [["state", None], [21111, True], ["oops", None], [11111, None]]
    assert excel.windows.calls == [[rows, "eq5d-5l-nl", None, "seed=1", "Book1"]]


def test_a_link_to_an_empty_cell_is_empty_and_a_link_to_a_0_is_0(excel):
    """Only links and lookups are evaluated again, so the IF keeps its 0."""
    excel.sheet.set_value("H2", 0.0)
    for row, formula in enumerate(["=H1", "=H2", "=INDEX(H1:H2,1)", "=IF(TRUE,H1)", "0"], 1):
        excel.range(f"F{row}").vba_set("Formula", formula, [], {}, by_ref=False)
    for cells in ("F1:F5", "F1:F2", "F1", "F2"):
        excel.call("MAP_UTILITY", excel.range(cells), "eq5d-5l-nl")
    assert [call[0] for call in excel.windows.calls] == [[[None], [0], [None], [0], [0]], [[None], [0]], None, 0]


def test_a_long_range_is_packed_and_every_kind_of_cell_survives(excel):
    kinds = [0.0, 199.0, 200.0, -1.0, 2.5, "3", "?", True, None]
    rows = [[kinds[row % 9], kinds[(row + 4) % 9]] for row in range(120)]
    for row, cells in enumerate(rows, 1):
        for column, cell in zip("CD", cells, strict=True):
            if cell is not None:
                excel.sheet.set_value(f"{column}{row}", f"'{cell}" if isinstance(cell, str) else cell)
    excel.call("MAP_UTILITY", excel.range("C1:D120"), "eq5d-5l-nl")
    sent = excel.windows.calls[0][0]
    assert packing.is_packed(sent)
    assert repr([list(row) for row in packing.unpacked(sent)]) == repr(rows)


def test_a_long_range_gives_the_utilities_that_a_short_one_does(excel):
    short = excel.call("MAP_UTILITY", excel.range("A1:A4"), "eq5d-5l-nl")
    assert excel.call("MAP_UTILITY", excel.range("A1:A150"), "eq5d-5l-nl")[:4] == short


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_wrapper_reaches_its_function(excel, name):
    required = [it for it in vba.arguments(FUNCTIONS[name].function) if not it.optional]
    excel.call(name, *[excel.range("A2")] * len(required))
    assert len(excel.windows.calls[0]) == len(vba.arguments(FUNCTIONS[name].function)) + 1


def test_a_range_in_several_pieces_is_refused(excel):
    assert excel.call("MAP_UTILITY", excel.range("A2,A4"), "eq5d-5l-nl") == Error("#VALUE!")


def test_python_comes_from_the_users_settings_whatever_the_workbook_says(excel):
    excel.sheet.sheet.vba_set("Name", "utilmap.conf", [], {}, by_ref=False)
    excel.sheet.set_value("A1", "INTERPRETER_WIN")
    excel.sheet.set_value("B1", r"C:\Theirs\python.exe")
    assert excel.call("MAP_UTILITY", 11111.0, "eq5d-5l-nl") == 1
    assert excel.windows.commands == [f'"{INTERPRETER}" -I -m utilmap_addin.server $(CLSID)']
    assert excel.windows.libraries[0].startswith(r"C:\My tools\Scripts\xlwings")


@pytest.mark.parametrize("setting", ["", "python", r"..\python.exe"])
def test_without_a_full_path_nothing_starts_and_the_status_says_what_to_do(excel, setting):
    excel.windows.settings = dict.fromkeys(excel.windows.settings, setting)
    assert excel.call("MAP_UTILITY", 11111.0, "eq5d-5l-nl") == Error("#VALUE!")
    assert excel.call("MAP_STATUS", 11111.0).endswith("utilmap addin doctor")
    assert excel.windows.commands == excel.windows.libraries == []


def test_a_failed_launch_is_not_tried_again_by_every_cell(excel):
    excel.windows.launch_problem = "Python is blocked."
    statuses = [excel.call("MAP_STATUS", 11111.0) for _ in range(3)]
    assert statuses == ["error: Python is blocked. Run: utilmap addin doctor"] * 3
    assert len(excel.windows.commands) == 1


def test_nothing_of_a_templates_author_is_left(addin, modules):
    with zipfile.ZipFile(addin) as package, ExcelFile(addin) as built:
        text = b"".join(package.read(name) for name in package.namelist() if name.endswith(".xml")).decode()
        assert not [it for it in built.vba_project().references if "Users" in it.libid]
    assert re.findall(r"<(?:dc:creator|cp:lastModifiedBy)>([^<]*)", text) == ["utilmap"] * 2
    assert "Users" not in text and "Dictionary.cls" not in modules


def test_opening_the_add_in_registers_help_for_every_function_and_argument(excel):
    excel.open_addin()
    assert list(excel.described) == list(FUNCTIONS)
    for name, (description, helps) in excel.described.items():
        assert len(helps) == len(vba.arguments(FUNCTIONS[name].function))
        assert all(20 < len(text) <= 255 and text.isascii() for text in [description, *helps])
    assert "Australian" in excel.described["MAP_EQ5D5L"][0]
