from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import utilmap
from tests.support.learners import KINDS, QUICK, learner_fit, learner_frame, learner_problem
from tests.support.simulated_surveys import simulated_knees
from utilmap.errors import FitError
from utilmap.estimation.fitted import as_mapping
from utilmap.estimation.learners.cart import held_out_errors
from utilmap.estimation.learners.forest import by_size
from utilmap.estimation.learners.sample import inner_folds, random_groups
from utilmap.estimation.learners.stored_trees import tree_predictors
from utilmap.estimation.run import predict, run

TUNED = {
    "bagging": {"trees": 20, "inner_folds": 2},
    "lasso": {"inner_folds": 3},
    "neural-net": {"hidden": 2, "inner_folds": 2},
    "boosting": {"inner_folds": 2, "learning_rate": 0.2},
}


def test_inner_folds_keep_a_persons_rows_together():
    problem = learner_problem("knee")
    folds = inner_folds(problem, 4)
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(set(problem.clusters[held]).isdisjoint(problem.clusters[~held]) for held in folds)


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, DecisionTreeClassifier])
def test_pruning_without_refitting_gives_the_librarys_errors(kind):
    problem = learner_problem("survey")
    x, weights, held = tree_predictors(problem, "mean"), problem.weights, np.arange(problem.n) % 4 == 0
    y = problem.y if kind is DecisionTreeRegressor else problem.dimensions[:, 3]
    costs, expected = np.geomspace(1, 1e-6, 12), []
    for cost in [*costs, 0]:
        tree = kind(min_samples_leaf=5, ccp_alpha=cost, random_state=0).fit(x[~held], y[~held], weights[~held])
        if kind is DecisionTreeRegressor:
            expected.append(weights[held] @ (tree.predict(x[held]) - y[held]) ** 2)
        else:
            expected.append(
                weights[held] @ ((tree.predict_proba(x[held]) - (y[held, None] == tree.classes_)) ** 2).sum(1)
            )
    found = held_out_errors(tree, costs, x[held], y[held], weights[held])
    assert np.allclose(found - found[0], np.array(expected[:-1]) - expected[0])


@pytest.mark.parametrize("model", ["lasso", "cart", "bagging", "neural-net", "boosting", "hybrid"])
def test_tuning_finds_next_to_nothing_in_shuffled_utilities(model):
    problem = learner_problem("knee")
    problem = replace(problem, y=np.random.default_rng(0).permutation(problem.y))
    estimate = run(problem, model, TUNED.get(model, QUICK[model]))
    assert predict(problem, estimate).std() < 0.15 * problem.y.std()
    assert as_mapping(problem, estimate).predict(learner_frame("knee").head(3))["mapped_utility"].notna().all()


def test_a_large_tree_remembers_what_it_predicted_when_smaller():
    problem = learner_problem("survey")
    x, sizes = tree_predictors(problem, "mean"), [2, 7, 30]
    trees = [DecisionTreeRegressor(max_leaf_nodes=size, random_state=0).fit(x, problem.y) for size in sizes]
    assert np.allclose(by_size(trees[-1], x, sizes)[..., 0], [tree.predict(x) for tree in trees])


def test_the_median_network_has_half_the_people_on_each_side():
    problem = learner_problem("knee")
    median, mean = (predict(problem, learner_fit("knee", it)[0]) - problem.y for it in ("quantile-net", "neural-net"))
    assert np.mean(median > 0) == pytest.approx(0.5, abs=0.04)
    assert np.abs(median).mean() < np.abs(mean).mean()


@pytest.mark.parametrize("model", [it for it in QUICK if it != "hybrid"])
def test_a_learner_follows_its_weights(model):
    problem = learner_problem("knee")
    weights = np.where(problem.y > 0.6, 1.8, 0.05)
    weighted = run(replace(problem, weights=weights / weights.mean(), weighted=True), model, QUICK[model])
    assert predict(problem, weighted).mean() > predict(problem, learner_fit("knee", model)[0]).mean() + 0.03


def test_the_hybrid_is_aldvmm_on_the_people_that_selection_never_saw():
    problem, (estimate, mapping) = learner_problem("knee"), learner_fit("knee", "hybrid")
    kept = [it for it in problem.equations["mean"] if it[0].variable in mapping.usage.variables]
    assert 0 < len(kept) < len(problem.equations["mean"])
    alone = run(
        problem.take(random_groups(problem, 2) == 1)
        .with_equation("mean", kept)
        .with_equation("membership", problem.glossary.severity(kept)),
        "aldvmm",
    )
    assert estimate.parameters == pytest.approx(alone.parameters)
    assert np.allclose(estimate.covariance, alone.covariance)
    assert mapping.why_no_psa is None
    assert mapping.log_likelihood is None


def test_a_hybrid_on_few_people_keeps_enough_items_to_tell_the_worst_apart():
    knees = simulated_knees(2300)
    few, others = knees[:300], knees[300:]
    formula = "eq5d ~ " + " + ".join(f"C({name})" for name in knees if name.startswith("oks_"))
    fitted = utilmap.fit(few, formula, "hybrid", value_set="eq5d-3l-uk", inner_folds=3, cluster=False)
    worst = others.nsmallest(200, "oks")
    assert len(fitted.usage.variables) > 5
    assert fitted.predict(worst).mapped_utility.mean() == pytest.approx(worst.eq5d.mean(), abs=0.1)


def test_a_product_that_the_hybrid_keeps_brings_both_its_items():
    random = np.random.default_rng(0)
    frame = learner_frame("knee").assign(a=lambda it: random.uniform(0, 1, len(it)), b=lambda it: it["oks"] / 48)
    frame["u"] = 1 - np.exp(-2.5 + 2.5 * frame["a"] * frame["b"]) * random.uniform(0.9, 1.1, len(frame))
    settings = {"value_set": "eq5d-5l-to-3l-dsu", "components": 1, "inner_folds": 3}
    fitted = utilmap.fit(frame, "u ~ a + b", "hybrid", interactions=True, **settings)
    assert {"component1/a", "component1/b", "component1/a:b"} <= set(fitted.parameters)


@pytest.mark.parametrize("model", [model for model, response in KINDS if response])
def test_a_dimension_with_one_level_or_one_odd_person_is_fitted(model):
    problem = learner_problem("knee", True).take(np.arange(120))
    dimensions = problem.dimensions.copy()
    dimensions[:, :2], dimensions[0, 1] = 1, 3
    options = TUNED.get(model, QUICK[model])
    estimate = run(replace(problem, dimensions=dimensions), model, options, covariance=False)
    assert np.isfinite(predict(problem, estimate)).all()
    assert "Nobody has mo at level 2, 3: its probability is 0." in estimate.notes


@pytest.mark.parametrize("model", QUICK)
def test_too_few_people_or_no_predictor_is_refused(model):
    problem = learner_problem("knee")
    with pytest.raises(FitError, match="too few clusters"):
        run(problem.take(np.arange(40)), model)
    with pytest.raises(FitError, match="at least one predictor"):
        run(problem.with_equation("mean", ()), model)


def test_the_summary_draws_a_tree_that_gives_the_predictions():
    frame = learner_frame("knee")
    fitted = utilmap.fit(frame, "eq5d ~ oks", "cart", value_set="eq5d-3l-uk", leaves=2)
    cut = int(fitted.model.trees[0].thresholds[0]) + 0.5
    low, high = frame["eq5d"].groupby(frame["oks"] > cut).mean()
    assert f"+-- oks <= {cut}: {low:.3f}\n+-- oks > {cut}: {high:.3f}\n" in fitted.summary()
    assert "Mobility\n+-- " in learner_fit("knee", "cart", True)[1].summary()
