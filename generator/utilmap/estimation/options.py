"""Each model's options, under one name as a flag, a Python keyword and a study key. Light, so that help is quick."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from utilmap.schema import Schema


def _as_words(given: Any) -> Any:
    words = given.split(",") if isinstance(given, str) else given
    return tuple(filter(None, (str(word).strip() for word in words))) if isinstance(words, list | tuple) else given


_FOLDS = "Folds of the cross-validation that tunes a learner."
Ends = Annotated[tuple[Literal["floor", "gap", "ceiling", "none"], ...], BeforeValidator(_as_words)]
Folds = Annotated[int, Field(ge=2, le=20, description=_FOLDS)]
Penalty = Annotated[
    float | None, Field(ge=1e-8, description="A learner's penalty, instead of the cross-validated one.")
]
Interactions = Annotated[bool, Field(description="Offer the LASSO every two-way product as well.")]
_INSET = "Share of the range by which a beta model moves a utility inward from an end that has no mass."
_COMPONENTS = "Number of components in a mixture."

# An option that does nothing without another.
NEEDS = {"cutoff": "split", "alpha": "select"}


class ModelOptions(Schema):
    model_config = ConfigDict(strict=True)

    equate: bool = Field(
        False, description="Stretch the predictions to the observed mean and spread (for groups only)."
    )


class EquationOptions(ModelOptions):
    """For a model with coefficients and a covariance matrix."""

    merge: bool = Field(True, description="Merge a level that cannot be estimated with its neighbour.")
    check_draws: bool = Field(True, description="Refuse a model whose parameter draws would move the mean utility.")


class ErrorOptions(EquationOptions):
    """For a model with a true likelihood."""

    covariance: Literal["classical", "robust"] | None = Field(
        None, description="Kind of standard errors: classical, unless there are weights or clusters."
    )


class StepOptions(EquationOptions):
    """For a model that can be refitted on other terms or rows."""

    split: str | None = Field(None, description="Fit separate models either side of a cut-off on this score.")
    cutoff: float | None = Field(
        None, description="The split's upper model starts here. Suggested from the data if left out."
    )
    select: bool = Field(False, description="Drop terms one at a time, by their p-values and signs.")
    alpha: float = Field(0.05, ge=1e-6, le=0.5, description="Selection keeps a term whose p-value is below this.")
    monotone: bool = Field(
        False, description="Merge an item's levels, or drop it, until no worse answer raises utility."
    )


class ShrinkOptions(StepOptions):
    shrink: bool = Field(
        False, description="Shrink items toward their total, and keep their levels in order. For small samples."
    )


class LikelihoodOptions(ErrorOptions, ShrinkOptions):
    pass


class RobustOptions(StepOptions):
    covariance: Literal["robust"] = Field("robust", description="Standard errors are always robust.")


class ResponseOptions(RobustOptions):
    correlated: bool = Field(True, description="Let a person's five dimensions go together, beyond the terms.")


class OrderedOptions(ResponseOptions, ShrinkOptions):
    pass


class GlmOptions(RobustOptions):
    family: Literal["poisson", "gamma", "gaussian"] = Field(
        "poisson", description="Poisson or gamma with a log link on the disutility, or Gaussian with a logit link."
    )


class FractionalOptions(RobustOptions):
    link: Literal["cloglog", "logit", "probit"] = Field("cloglog", description="The link function.")


class CladOptions(StepOptions):
    bootstrap: int = Field(200, ge=50, le=10_000, description="Bootstrap samples for the covariance.")


class MmOptions(RobustOptions):
    efficiency: float = Field(0.95, ge=0.5, le=0.99, description="Efficiency at the normal distribution.")


class MixtureOptions(ErrorOptions):
    components: int = Field(2, ge=1, le=5, description=_COMPONENTS)
    starts: int | None = Field(
        None, ge=1, le=2000, description="Make this many starts, rather than search until the answer is stable."
    )


class AldvmmOptions(MixtureOptions, ShrinkOptions):
    pass


class InflatedBetaOptions(LikelihoodOptions):
    inset: float = Field(1e-6, ge=1e-9, le=0.05, description=_INSET)


class BetaMixtureOptions(MixtureOptions, ShrinkOptions):
    components: int = Field(2, ge=1, le=4, description=_COMPONENTS)
    gap: bool | None = Field(None, description="End the betas at the value set's gap. On by default, if it has one.")
    masses: Ends | None = Field(
        None, description="Ends with a probability mass. By default the ceiling, and any other end with 30 rows."
    )
    inset: float = Field(1e-3, ge=1e-9, le=0.05, description=_INSET)


class HybridOptions(MixtureOptions):
    interactions: Interactions = False
    inner_folds: Folds = 10


class LassoOptions(ModelOptions):
    family: Literal["poisson", "gaussian"] | None = Field(None, description="Poisson on the disutility, or Gaussian.")
    interactions: Interactions = False
    steps: bool = Field(True, description="Penalise the steps between ordered levels, not each against the first.")
    adaptive: bool = Field(
        False, description="A second LASSO, penalising least the terms that the first found largest."
    )
    penalty: Penalty = None
    inner_folds: int | None = Field(None, ge=2, le=20, description=_FOLDS)


class TreeOptions(ModelOptions):
    leaves: int | None = Field(None, ge=2, le=1024, description="Most leaves in a tree.")
    min_leaf: int = Field(5, ge=1, description="Fewest people in a tree's leaf.")


class CartOptions(TreeOptions):
    min_split: int = Field(10, ge=2, description="Fewest rows in a node that is split.")
    inner_folds: Folds = 10


class EnsembleOptions(TreeOptions):
    trees: int | None = Field(
        None, ge=1, le=2000, description="Number of trees; in a response mapping, for each dimension."
    )
    inner_folds: Folds = 3


class ForestOptions(EnsembleOptions):
    preset: Literal["workbook"] | None = Field(None, description="workbook: a forest small enough for a calculator.")


class BoostingOptions(EnsembleOptions):
    learning_rate: float = Field(0.05, ge=0.001, le=1, description="The share of each boosted tree that is kept.")


class NetworkOptions(ModelOptions):
    hidden: int | None = Field(None, ge=1, le=20, description="Units in a network's hidden layer.")
    penalty: Penalty = None
    inner_folds: Folds = 3


class SvrOptions(ModelOptions):
    most_rows: int | None = Field(
        None, ge=50, le=10_000, description="Support vector regression samples this many rows from more."
    )
    inner_folds: Folds = 3
