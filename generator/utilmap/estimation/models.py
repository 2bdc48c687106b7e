"""Every model that can be fitted."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from utilmap.estimation import options


@dataclass(frozen=True)
class Model:
    """`estimator` is a "module:function" of this package, imported only when the model is fitted.

    It takes a Problem, the model's options and, where several models share it, the keywords of `variant`.
    A learner also takes an equation's name and outcome.
    """

    name: str
    title: str
    estimator: str
    options: type[options.ModelOptions]
    variant: dict[str, Any] = field(default_factory=dict)
    parts: int = 1  # how many of `mean | membership | masses` it uses
    direct: bool = True
    response: bool = False
    estimates_mean: bool = True
    learner: bool = False


_not_of_the_mean = partial(Model, estimates_mean=False)
_learner = partial(Model, learner=True)
_either_learner = partial(Model, learner=True, response=True)


def _response(name: str, title: str, kind: str, link: str) -> Model:
    # Classical errors would take the five dimensions' estimates as independent, and understate a utility's.
    taken = options.OrderedOptions if kind == "ordered" else options.ResponseOptions
    variant = {"kind": kind, "link": link}
    return Model(name, title, "response.estimate:estimate", taken, variant, direct=False, response=True)


# Made from other models' estimates, by `averaging`.
AVERAGE = Model("average", "Model average", "", options.EquationOptions, parts=3)

ALL_MODELS = (
    Model("ols", "Linear regression", "direct.ols:estimate", options.LikelihoodOptions),
    Model("glm", "Generalised linear model", "direct.glm:estimate", options.GlmOptions),
    Model("fractional", "Fractional regression", "direct.glm:estimate_fractional", options.FractionalOptions),
    _not_of_the_mean("median", "Median regression", "direct.median:estimate", options.RobustOptions),
    _not_of_the_mean("clad", "Censored least absolute deviations", "direct.clad:estimate", options.CladOptions),
    _not_of_the_mean("mm", "Robust MM regression", "direct.mm:estimate", options.MmOptions),
    Model("tobit", "Tobit regression", "mixture.aldvmm:estimate_tobit", options.LikelihoodOptions),
    Model(
        "inflated-beta",
        "One-inflated beta regression",
        "mixture.beta_mixture:estimate_inflated",
        options.InflatedBetaOptions,
        parts=3,
    ),
    Model("beta-mixture", "Beta mixture", "mixture.beta_mixture:estimate", options.BetaMixtureOptions, parts=3),
    Model(
        "aldvmm",
        "Adjusted limited dependent variable mixture",
        "mixture.aldvmm:estimate",
        options.AldvmmOptions,
        parts=2,
    ),
    _response("ordered-logit", "Ordered logit", "ordered", "logit"),
    _response("ordered-probit", "Ordered probit", "ordered", "probit"),
    _response("generalized-logit", "Generalised ordered logit", "generalised", "logit"),
    _response("generalized-probit", "Generalised ordered probit", "generalised", "probit"),
    _response("multinomial-logit", "Multinomial logit", "multinomial", "logit"),
    _either_learner("lasso", "LASSO", "learners.lasso:estimate", options.LassoOptions),
    _either_learner("cart", "Classification and regression tree", "learners.cart:estimate", options.CartOptions),
    _either_learner("bagging", "Bagged trees", "learners.forest:estimate", options.ForestOptions, {"bagged": True}),
    _either_learner("random-forest", "Random forest", "learners.forest:estimate", options.ForestOptions),
    _either_learner("neural-net", "Neural network", "learners.network:estimate", options.NetworkOptions),
    _not_of_the_mean(
        "quantile-net",
        "Median neural network",
        "learners.network:estimate",
        options.NetworkOptions,
        {"median": True},
        learner=True,
    ),
    _learner("boosting", "Boosted trees", "learners.boosting:estimate", options.BoostingOptions),
    _not_of_the_mean("svr", "Support vector regression", "learners.svr:estimate", options.SvrOptions, learner=True),
    _learner("hybrid", "LASSO selection, then ALDVMM", "learners.hybrid:estimate", options.HybridOptions, parts=2),
)
