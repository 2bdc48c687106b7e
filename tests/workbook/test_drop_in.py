"""The LAMBDAs run in ironcalc. LibreOffice has no LAMBDA."""

import re
from pathlib import Path

import ironcalc
import pytest
from pyopenvba.formula._calc.catalog import EXCEL_FUNCTIONS

import utilmap
from tests.support.command_line import utilmap_command
from tests.support.families import COVARIATES, FAMILIES, family_mapping
from tests.support.learners import KINDS, learner_fit
from tests.support.ranges import MICROSOFT_365, assert_same_utilities, python_result, random_rows, spoilt_rows
from tests.support.recalculation import IronCalc, assert_stored_values_true, stored
from tests.support.workbook_rules import assert_workbook_rules
from utilmap.algebra.tree import Notation, render, written
from utilmap.errors import DataError, MappingError, OutputError
from utilmap.instruments import built_in
from utilmap.trial.draws import drawn_parameters, iteration_uniforms
from utilmap.workbook.drop_in.build import function_name, write_drop_in
from utilmap.workbook.drop_in.chain import Chain, variable
from utilmap_addin.functions import FUNCTIONS

PROMIS = utilmap.load("promis-gh10-aghdaee2022")


class Model:
    """A drop-in sheet beside a sheet of the user's own."""

    def __init__(self, folder, mapping, **options):
        self.path = folder / "drop-in.xlsx"
        self.name = write_drop_in(mapping, self.path, **options)
        self.values = IronCalc(self.path)

    def set(self, **settings):
        self.values.edit({f"{self.name}_{key}": value for key, value in settings.items()})

    def call(self, rows, functions=("", "_STATUS")):
        """The utilities and the statuses."""
        model = self.values.model
        if "Mine" in self.values._sheets:
            model.delete_sheet(1)
        model.add_sheet("Mine")
        self.values._sheets["Mine"] = 1
        cells = f"C1:{ironcalc.column_name_from_number(2 + len(rows[0]))}{len(rows)}"
        self.values.edit({"Mine!C1": rows, "Mine!A1": [[f"={self.name}{it}({cells})" for it in functions]]})
        return [self.values.column(f"Mine!{it}1:{it}{len(rows)}") for it in "AB"[: len(functions)]]

    def assert_agrees(self, mapping, form, rows, **options):
        expected = python_result(mapping, form, rows, **options)
        utilities, statuses = self.call(rows)
        assert_same_utilities(utilities, expected.mapped_utility)
        for found, known in zip(statuses, expected.mapping_status, strict=True):
            known += f" ({self.values[f'{self.name}_Mapping']})" * known.startswith(("ok", "caution"))
            assert re.sub(" is .*; it", "", found) == re.sub(" is .*; it", "", known)

    def assert_sound(self):
        assert_workbook_rules(self.path, MICROSOFT_365, dynamic=True)
        assert_stored_values_true(self.path, self.values)


@pytest.mark.parametrize("id_", [*built_in.paths("mappings"), "eq5d-5l-uk", "eq5d-3l-us", "eq5d-5l-ca"])
def test_every_catalogue_mapping_gives_pythons_utilities_and_refusals(tmp_path, id_):
    mapping = utilmap.load(id_)
    mapping = mapping.with_value_set(mapping.value_set)
    for kind, form in mapping.forms.items():
        coding, order = form.instrument.default_coding, "form" if kind == "items" and form.instrument.orders else None
        model = Model(tmp_path, mapping, inputs=kind, order=order, coding=coding)
        model.assert_sound()
        assert model.values[f"{model.name}_Checks"] == "PASS"
        if f"{model.name}_Confirmed" in model.values.names:
            model.set(Confirmed="yes")
        model.assert_agrees(mapping, form, spoilt_rows(form) + random_rows(form, 5), coding=coding, inputs=kind)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_agrees_with_python_at_the_estimates_and_under_a_draw(tmp_path, family):
    mapping = family_mapping(family)
    model, form = Model(tmp_path, mapping), mapping.form()
    model.assert_sound()
    rows, uniforms = spoilt_rows(form) + random_rows(form, 10), iteration_uniforms(mapping, 3)
    model.set(PSA_Randoms=uniforms[:, None].tolist())
    model.assert_agrees(mapping, form, rows)
    model.set(PSA_On=1)
    model.assert_agrees(mapping.replace(parameters=drawn_parameters(mapping, uniforms)), form, rows)
    assert model.values[f"{model.name}_Checks"] == "not run"


@pytest.mark.parametrize(("learner", "response"), KINDS)
def test_every_learner_agrees_with_python_in_a_block_and_a_row_at_a_time(tmp_path, learner, response):
    _, mapping = learner_fit("knee", learner, response)
    model, form = Model(tmp_path, mapping, allow_patient_rows=True), mapping.form()
    model.assert_sound()
    rows = random_rows(form, 4)
    model.assert_agrees(mapping, form, spoilt_rows(form)[:2] + rows)
    alone = [python_result(mapping, form, [row]).mapped_utility[0] for row in rows]
    assert_same_utilities(model.call(rows, [""])[0], alone)


def test_support_vectors_are_not_written_without_leave(tmp_path):
    with pytest.raises(MappingError, match="patients' own answers"):
        write_drop_in(learner_fit("knee", "svr")[1], tmp_path / "x.xlsx")


def test_uniforms_of_a_half_give_the_estimates_and_a_blank_0_or_1_an_error(tmp_path):
    mapping = family_mapping("tobit")
    model, rows = Model(tmp_path, mapping), random_rows(mapping.form(), 3)
    model.set(PSA_On=1)
    model.assert_agrees(mapping, mapping.form(), rows)
    for uniform in (None, 0, 1, "#N/A"):
        model.set(PSA_Randoms=uniform)
        utilities, statuses = model.call(rows)
        assert utilities == ["#VALUE!", "", ""] and "above 0 and below 1" in statuses[0]


def test_promis_gives_an_error_until_its_order_is_chosen(tmp_path):
    model, form = Model(tmp_path, PROMIS), PROMIS.form()
    model.assert_sound()
    rows = random_rows(form, 4)
    assert model.call(rows[:1]) == [["#VALUE!"], ["error: choose the order at the top of the sheet MAPPED_EQ5D5L"]]
    model.set(Order="id", Coding="v1.1")
    assert model.values["MAPPED_EQ5D5L_Checks"] == "PASS"
    assert "Fatigue (1\u00a0is\u00a0best)" in model.values.column(f"{model.name}!C1:C30")
    names = [entry.name for entry in form.inputs]
    by_id = [[row[names.index(name)] for name in [*form.instrument.orders["id"], *names[10:]]] for row in rows]
    assert_same_utilities(model.call(by_id)[0], python_result(PROMIS, form, rows, coding="v1.1").mapped_utility)


def test_an_ambiguous_coding_starts_unset_and_a_range_that_contradicts_it_is_stopped(tmp_path):
    mapping = utilmap.load("whodas12-ma2024")
    model, form = Model(tmp_path, mapping), mapping.form()
    model.assert_sound()
    from_one = random_rows(form, 12)
    from_zero = [[cell - 1 for cell in row[:12]] + row[12:] for row in from_one]
    [utility], [status] = model.call([[3] * 12 + from_one[0][12:]])
    assert utility == "#VALUE!" and "Choose the coding" in status
    model.assert_agrees(mapping, form, from_one)
    for coding, right, wrong in (("1-5", from_one, from_zero), ("0-4", from_zero, from_one)):
        model.set(Coding=coding, Confirmed="no")
        model.assert_agrees(mapping, form, right, coding=coding)
        utilities, statuses = model.call(wrong)
        assert utilities[:2] == ["#VALUE!", ""] and "look coded" in statuses[0]
        model.set(Confirmed="yes")
        model.assert_agrees(mapping, form, wrong, coding=coding, confirm=["coding"])


def test_a_reversed_promis_item_stops_the_range_as_it_does_in_python(tmp_path):
    model, form = Model(tmp_path, PROMIS, order="form"), PROMIS.form()
    rows = random_rows(form, 32)
    rows[0][0] = rows[1][8] = None
    assert_same_utilities(model.call(rows, [""])[0], python_result(PROMIS, form, rows).mapped_utility)
    for row in rows[2:]:
        row[8] = 6 - row[8]
    with pytest.raises(DataError, match="runs against"):
        python_result(PROMIS, form, rows)
    assert "global08r runs against" in model.call(rows, ["_STATUS"])[0][0]


def test_a_crosswalk_with_no_default_tariff_waits_for_one_and_follows_the_choice(tmp_path):
    model = Model(tmp_path, "eq5d-5l-to-3l-vanhout2012")
    model.assert_sound()
    assert model.call([[4, 5, 5, 4, 1]])[0] == ["#VALUE!"]
    model.set(Value_Set="eq5d-3l-dk")
    [utility], [status] = model.call([[4, 5, 5, 4, 1]])
    assert utility == pytest.approx(0.276, abs=5e-4) and status.endswith("(eq5d-5l-to-3l-vanhout2012, eq5d-3l-dk)")


def test_spare_rows_show_nothing_and_a_wrong_width_is_an_error(tmp_path):
    model, blank = Model(tmp_path, "eq5d-5l-nl"), [None] * 5
    assert model.call([[2, 1, 1, 1, 1], blank, [1] * 5, blank, [""] * 5])[0] == [0.918, "#N/A", 1, "", ""]
    assert model.call([blank])[0] == ["#N/A"]
    for width in (1, 4, 6):
        [utility], [status] = model.call([[1] * width])
        assert utility == "#VALUE!" and "5 columns" in status


def test_a_range_with_headers_is_read_by_them_in_any_order_and_among_other_columns(tmp_path):
    mapping = family_mapping("tobit")
    model, form = Model(tmp_path, mapping), mapping.form()
    rows, names = random_rows(form, 5), [entry.name for entry in form.inputs]
    expected = python_result(mapping, form, rows).mapped_utility
    table = [["id", *(f" {name.upper()}" for name in names[::-1])], *([7, *row[::-1]] for row in rows)]
    utilities, statuses = model.call(table)
    assert (utilities[0], statuses[0]) == ("Utility", "Status")
    assert_same_utilities(utilities[1:], expected)

    for headers, lacking in [(["score", "Pain today"], "pain"), (["score", "score"], "score"), (["Q1", "Q2"], "score")]:
        others = ["Q3", "Q4"] if "Q1" in headers else names[2:]
        utilities, statuses = model.call([[*headers, *others], *rows])
        assert utilities[:2] == ["#VALUE!", ""] and f"exactly one column for {lacking};" in statuses[0]
    for above in (["Table 3", None, None, None], [None] * 4):
        utilities, statuses = model.call([above, names[::-1], *(row[::-1] for row in rows)])
        assert utilities[0] == "#VALUE!" and "must start at its header row" in statuses[0]
    model.set(Headers=[["Q2"], ["Q1"], ["Q3"], ["Q4"]])
    swapped = [[pain, score, *others] for score, pain, *others in rows]
    assert_same_utilities(model.call([["Q1", "Q2", "Q3", "Q4"], *swapped])[0][1:], expected)


def test_an_answer_that_is_also_its_inputs_name_is_not_taken_for_a_header(tmp_path):
    mapping = utilmap.load(Path(__file__).parents[1] / "released/format-1/aldvmm.json")
    model, form = Model(tmp_path, mapping, inputs="scores", coding="0-4"), mapping.form("scores")
    model.assert_agrees(mapping, form, [[30, 60, "female"]], inputs="scores", coding="0-4")
    assert model.call([["female", "age", "oks"], ["female", 60, 30]])[0][1] == model.call([[30, 60, "female"]])[0][0]


def test_a_mapping_with_one_input_takes_a_column_or_a_single_cell(tmp_path):
    mapping = family_mapping("linear").replace(
        covariates=COVARIATES[:1], parameters={"mean/score": 0.02}, covariance=None, sample={}
    )
    model = Model(tmp_path, mapping)
    model.assert_sound()
    for rows in ([[None], ["x"], [99], [30]], [[30]], [[None]], [[99]], [[True]], [[0]]):
        model.assert_agrees(mapping, mapping.form(), rows)
    assert model.call([["#N/A"]], [""]) == [["#N/A"]]


def test_editing_a_coefficient_changes_the_result_and_fails_the_checks(tmp_path):
    model, rows = Model(tmp_path, family_mapping("linear")), [[20, 1, 50, "male"]]
    [[before]] = model.call(rows, [""])
    row = model.values.column(f"{model.name}!A1:A80").index("mean/constant") + 1
    model.values.edit({f"{model.name}!B{row}": 0.15})
    assert model.call(rows, [""]) == [[pytest.approx(before + 0.05)]]
    assert model.values[f"{model.name}_Checks"] == "FAIL"


def test_two_sheets_can_share_a_model_since_every_name_has_the_prefix(tmp_path):
    path = tmp_path / "hip.xlsx"
    assert utilmap_command("calculator", PROMIS.id, "--drop-in", "--order", "id", "--name", "Hip", "-o", path).code == 0
    names = stored(path).names
    assert "Hip" in names and all(name.split("_")[0] == "Hip" for name in names)
    assert set(re.findall(r"(\w+)!\$", " ".join(names.values()))) == {"Hip"}
    assert max(map(len, names.values())) <= 7900


@pytest.mark.parametrize(
    "name", ["EQ5", "SF36", "R", "rc", "C30_MAP", "sum", "LET", "my map", "1st", "", "é", "A" * 32, *FUNCTIONS]
)
def test_a_name_that_excel_would_misread_is_refused(tmp_path, name):
    with pytest.raises(OutputError, match=r"name|cell or another function"):
        write_drop_in("eq5d-5l-uk", tmp_path / "x.xlsx", name=name)
    assert not list(tmp_path.iterdir())


def test_the_name_of_every_function_that_pyopenvba_knows_is_refused():
    assert {"XOR", "SUM", "REGEXTEST"} < EXCEL_FUNCTIONS
    for name in EXCEL_FUNCTIONS:
        with pytest.raises(OutputError):
            function_name(PROMIS, name.lower())


@pytest.mark.parametrize(
    ("mapping", "options"),
    [(PROMIS, {"order": "alphabetical"}), ("eq5d-5l-uk", {"order": "id"}), (PROMIS, {"coding": "0-4"})],
)
def test_an_order_or_coding_that_the_instrument_lacks_is_refused(tmp_path, mapping, options):
    with pytest.raises(DataError):
        write_drop_in(mapping, tmp_path / "x.xlsx", **options)


def spelled(formula):
    return render(formula, lambda reference: reference.key, Notation(function=lambda it: it.removeprefix("_xlfn.")))


def test_a_chain_of_any_length_keeps_its_early_values():
    lets = [(variable("first"), written("x*2"))]
    for at in range(400):
        lets.append((variable(f"v_{at}"), written("{}+13", lets[-1][0])))
    chain = Chain([variable("x")], lets, written("{}-{}", lets[-1][0], lets[0][0]), {})
    model, definitions = ironcalc.create("model", "en", "UTC"), chain.definitions("LONG", lambda it: len(spelled(it)))
    for name, formula in reversed(definitions.items()):
        model.new_defined_name(name, None, f"={spelled(formula)}")
    model.set_user_input(0, 1, 1, "=LONG(5)")
    model.evaluate()
    assert len(definitions) == 4 and model.get_cell_value(0, 1, 1) == 400 * 13


def test_a_step_too_long_for_any_lambda_is_refused():
    chain = Chain([], [(variable("total"), written("+".join("1" * 4000)))], variable("total"), {})
    with pytest.raises(OutputError, match="too large for a drop-in sheet"):
        chain.definitions("LONG", lambda it: len(spelled(it)))


@pytest.mark.parametrize(("id_", "over", "limit"), [("sf12-gray2006", 1500, 2080), ("sf36-haon2024-fr", 2080, 8191)])
def test_no_definition_outgrows_excel_when_the_tab_gets_the_longest_name(id_, over, limit, tmp_path):
    name = write_drop_in(id_, tmp_path / "x.xlsx", name="G")
    renamed = [it.replace(f"{name}!", f"'{'a b':31}'!") for it in stored(tmp_path / "x.xlsx").names.values()]
    assert over < max(map(len, renamed)) <= limit
