"""Which candidates may be recommended, and the rule that chooses among them, fixed before any result is seen."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd

from utilmap.errors import FitError
from utilmap.estimation.registry import MODELS
from utilmap.mapping.mapping import Mapping as UtilityMapping
from utilmap.study.validation import choice
from utilmap.study.validation.curves import CLEAR_RISE

_OTHER_RULES = {
    "mae": "The rule takes the candidate with the lowest MAE. That favours models of the median, not of the mean.",
    "rmse": "The rule takes the candidate with the lowest RMSE.",
    "bic": (
        "The rule keeps the candidate with the lowest BIC in each family of comparable likelihoods, and of those "
        "takes the one with the lowest RMSE."
    ),
}


def rule_text(contest: choice.Contest) -> str:
    return _OTHER_RULES.get(contest.criterion) or " ".join(_usual_rule(contest))


def _usual_rule(contest: choice.Contest) -> Iterator[str]:
    may_average = contest.most_members > 1
    averages = f", and plain averages of up to {contest.most_members} of the most accurate" if may_average else ""
    yield (
        "Economic models use mean utilities, so the rule considers the candidates that estimate the mean (not median, "
        f"CLAD, MM or equated ones) and have a covariance matrix{averages}."
    )
    if contest.on_items:
        yield f"One from items cannot score a person who skips any, so {choice.ITEMS_MARGIN:.0%} is added to its RMSE."
    yield (
        f"Of those whose RMSE is within {choice.RMSE_MARGIN:.0%} of the best, it keeps those with no clear bias in any "
        f"band. A clear bias is a mean error over {choice.NEGLIGIBLE_BIAS} and, unless every band's standard error is "
        f"under that, over {choice.STANDARD_ERRORS} standard errors. If all have one, it keeps the least biased. Of "
        f"those within {choice.SAME_RMSE:.1%} of the best RMSE that is left, it keeps any whose mean error in the "
        f"poorest band is within {choice.SAME_BIAS} of the least, and takes the simplest."
    )
    if may_average and contest.lines:
        yield (
            f"If that leads OLS on the first predictor set by under {choice.CLEAR_LEAD} standard errors, and OLS has "
            "no clear bias, OLS joins it in an average."
        )


def considered(
    comparison: pd.DataFrame, mappings: Mapping[str, UtilityMapping], criterion: str
) -> tuple[pd.DataFrame, list[str]]:
    """The comparison's rows that the rule chooses among, by candidate, and the conditions that had to be dropped.

    `mappings` are those that can be handed on.
    """
    pool = comparison[comparison["candidate"].isin(list(mappings))].set_index("candidate")
    if pool.empty:
        raise FitError(
            "No candidate can be recommended: each that was fitted holds patients' own answers. Add another model, "
            "or set allow_patient_rows = true if you may share those rows."
        )
    concessions = []

    def prefer(holds: Callable[[str], object], otherwise: str) -> None:
        nonlocal pool
        if kept := [candidate for candidate in pool.index if holds(candidate)]:
            pool = pool.loc[kept]
        else:
            concessions.append(otherwise)

    prefer(
        lambda it: pool.at[it, "kind"] != "published",
        "No fitted candidate was available, so the choice is among the published mappings.",
    )
    prefer(
        lambda it: pool.at[it, "largest_rise"] <= CLEAR_RISE,
        "In every one, worse health clearly raises utility somewhere: see the curves before using any.",
    )
    if criterion == "bias":
        prefer(
            lambda it: _estimates_mean(mappings[it]),
            "No candidate estimates the mean, so that condition was dropped: the mapping may bias a group's mean.",
        )
        prefer(
            lambda it: mappings[it].covariance,
            "No candidate left has a covariance matrix, so that condition was dropped: the mapping has no PSA.",
        )
    elif criterion == "bic":
        prefer(lambda it: pool.at[it, "likelihood_family"], "No candidate has a likelihood, so RMSE alone decided.")
        pool = pool.sort_values(["bic", "rmse"], kind="stable").drop_duplicates("likelihood_family")
    return pool, concessions


def _estimates_mean(mapping: UtilityMapping) -> bool:
    model = MODELS.get(mapping.estimation.model) if mapping.estimation else None
    return (model is None or model.estimates_mean) and all(node.family != "equated" for node in mapping.model.walk())
