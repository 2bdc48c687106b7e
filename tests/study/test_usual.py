import pytest

from tests.support.studies import knee_patients, write_study
from utilmap.study.setup.data import read_data
from utilmap.study.setup.plan import read_plan
from utilmap.study.setup.usual import usual_candidates


def with_total(people=300):
    return knee_patients(people).assign(oks=lambda it: it.filter(like="oks_").sum(axis=1))


def usual(folder, patients, **changes):
    study = {"models": None, "predictors": {"total": "oks + age + I(age**2)"}} | changes
    data = read_data(read_plan(write_study(folder, patients, **study)), [])
    return data, usual_candidates(data)


def test_the_usual_candidates_add_the_square_and_root_on_both_sides(tmp_path):
    _, candidates = usual(tmp_path, with_total(), predictors={"total": "oks + age"}, items=False)
    assert {it.model for it in candidates} == {"ols", "aldvmm", "beta-mixture", "ordered-logit", "generalized-logit"}
    curves = "I(oks**2) + sqrt(oks)"
    assert {it.terms for it in candidates} == {"oks + age", f"oks + age + {curves} | oks + {curves}"}
    assert len({it.id for it in candidates}) == len(candidates)


@pytest.mark.parametrize(("people", "most"), [(100, 2), (1500, 4)])
def test_a_mixture_has_no_more_components_than_the_sample_supports(tmp_path, people, most):
    _, candidates = usual(tmp_path, with_total(people))
    assert max(it.options.get("components", 0) for it in candidates) == most


@pytest.mark.parametrize("instrument", ["oks", None])
def test_items_that_are_in_the_file_are_tried_with_the_other_terms(tmp_path, instrument):
    data, candidates = usual(tmp_path, with_total(), instrument=instrument)
    levels = next(it for it in candidates if it.predictors == "item levels")
    assert (levels.terms.count("C(oks_"), levels.options) == (12, {"shrink": True})
    assert levels.terms.endswith(") + age + I(age**2)")
    assert any("tried as predictors" in note for note in data.notes)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda it: it.drop(columns=it.filter(like="oks_").columns),
        lambda it: it.drop(columns="oks_work"),
    ],
)
def test_items_are_not_tried_unless_they_add_up_to_the_score(tmp_path, spoil):
    data, _ = usual(tmp_path, spoil(with_total()), instrument=None)
    assert (data.added_items, data.plan.instrument, data.sample.n) == ([], None, 600)


@pytest.mark.parametrize(
    ("score", "left_out"),
    [
        (lambda it: 48 - it["oks"], []),
        (lambda it: (100 * (it["oks"] - it["oks_pain"]) / 44).round(), ["my pain"]),
    ],
)
def test_the_items_of_an_unknown_questionnaire_are_the_columns_that_add_up_to_its_score(tmp_path, score, left_out):
    patients = with_total().assign(oks=score, subtotal=lambda it: it["oks_work"] + it["oks_stairs"])
    patients = patients.assign(oks_walking=4 - patients["oks_walking"]).rename(
        columns=lambda it: it.replace("oks_", "my ")
    )
    data, _ = usual(tmp_path, patients, instrument=None)
    items = [f"`{it}`" for it in patients if it.startswith("my ") and it not in left_out]
    assert data.plan.predictors["items"] == " + ".join([*items, "age", "I(age**2)"])
    assert (data.plan.instrument, data.plan.ranges["my work"]) == (None, (0, 4))


def test_a_table_with_no_column_that_could_be_an_item_is_studied_on_its_score(tmp_path):
    patients = with_total()[["id", "age", "oks", "utility"]]
    data, _ = usual(tmp_path, patients, instrument=None, dimensions=None)
    assert (data.added_items, data.sample.n) == ([], len(patients))


def test_items_that_hold_an_undeclared_code_are_not_passed_over_in_silence(tmp_path):
    patients = with_total()
    patients.loc[:19, "oks_pain"] = 9
    data, _ = usual(tmp_path, patients, instrument=None)
    assert not data.added_items
    assert "items were not tried" in data.notes[0]
    assert "`missing`" in data.notes[0]
    assert usual(tmp_path, patients.drop(columns="oks_pain"), instrument=None)[0].notes == []


@pytest.mark.parametrize(
    ("blanks", "rows", "said"), [(10, 590, "left out 10 row"), (240, 600, "240 rows have a score")]
)
def test_items_may_cost_only_a_few_rows_and_the_study_says_so(tmp_path, blanks, rows, said):
    patients = knee_patients()
    patients["oks_pain"] = patients["oks_pain"].where(patients.index >= blanks)
    data, _ = usual(tmp_path, patients)
    assert (data.sample.n, bool(data.added_items)) == (rows, blanks == 10)
    assert said in data.notes[-1]
