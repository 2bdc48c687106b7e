"""The sections that compare a study's candidates, and examine the recommended one."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from utilmap.report import figures
from utilmap.report.document import Document, Picture
from utilmap.report.study_methods import recommended_row
from utilmap.report.wording import brief, count, fixed, percent
from utilmap.study.result import StudyResult
from utilmap.study.validation.comparison import OK
from utilmap.study.validation.curves import CLEAR_RISE, OTHERS, TOGETHER

Columns = Mapping[str, tuple[str, Callable[[Any], str]]]
_three, _one = partial(fixed, decimals=3), partial(fixed, decimals=1)

MAIN: Columns = {
    "parameters": ("Parameters", count),
    "me": ("ME", fixed),
    "mae": ("MAE", fixed),
    "rmse": ("RMSE", fixed),
    "poor_health_bias": ("ME in poorest band", fixed),
    "poor_health_bias_se": ("Its standard error", fixed),
    "worst_band_bias": ("Worst band bias", fixed),
}
PAIRED: Columns = {
    "rmse_difference": ("RMSE", fixed),
    "rmse_difference_lower": ("RMSE lower", fixed),
    "rmse_difference_upper": ("RMSE upper", fixed),
    "mae_difference": ("MAE", fixed),
    "mae_difference_lower": ("MAE lower", fixed),
    "mae_difference_upper": ("MAE upper", fixed),
}
FURTHER: dict[str, tuple[Columns, str]] = {
    "Agreement": (
        {
            "r2": ("R²", _three),
            "predicted_r2": ("Predicted R²", _three),
            "ccc": ("CCC", _three),
            "icc": ("ICC", _three),
            "nmae": ("NMAE", fixed),
            "nrmse": ("NRMSE", fixed),
            "within_003": ("Within 0.03", percent),
        },
        "R² is the squared correlation of predicted and observed; predicted R² is 1 less the mean squared error over "
        "the observed variance. CCC is the concordance correlation (Lin 1989), and ICC the intraclass correlation "
        "for absolute agreement (Shrout 1979). NMAE and NRMSE are divided by the observed range.",
    ),
    "Distribution of the predictions": (
        {
            "mean": ("Mean", _three),
            "sd": ("SD", _three),
            "min": ("Lowest", _three),
            "p10": ("10th centile", _three),
            "median": ("Median", _three),
            "p90": ("90th centile", _three),
            "max": ("Highest", _three),
        },
        "",
    ),
    "Errors before capping": (
        {
            "outside_range": ("Outside the range", percent),
            "me_uncapped": ("ME", fixed),
            "mae_uncapped": ("MAE", fixed),
            "rmse_uncapped": ("RMSE", fixed),
        },
        "Only candidates with a prediction outside the value set's range are listed.",
    ),
    "Likelihood on the whole sample": (
        {
            "likelihood_family": ("Family", str),
            "log_likelihood": ("Log-likelihood", _one),
            "aic": ("AIC", _one),
            "bic": ("BIC", _one),
        },
        "AIC and BIC compare only within a family.",
    ),
    "Errors in the change within a person": (
        {"change_me": ("ME", fixed), "change_rmse": ("RMSE", fixed)},
        "From each person's poorest visit to their best.",
    ),
    "EQ-5D answers predicted exactly": (
        {"levels_right": ("Answers right", percent)},
        "The share of held-out answers that were the most likely level.",
    ),
}
_ERRORS: Columns = {
    "n": ("Rows", count),
    "observed": ("Observed mean", fixed),
    "predicted": ("Predicted mean", fixed),
    "me": ("ME", fixed),
    "se": ("Its standard error", fixed),
    "mae": ("MAE", fixed),
    "rmse": ("RMSE", fixed),
}


def _table(
    document: Document, caption: str, frame: pd.DataFrame, labels: Mapping[str, str], columns: Columns, note: str = ""
) -> None:
    """`labels` are the columns of text. An empty table is left out."""
    if frame.empty:
        return
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    document.table(
        caption,
        [*labels.values(), *(title for title, _ in columns.values())],
        [
            [*(str(it[name]) for name in labels), *(show(it[name]) for name, (_, show) in columns.items())]
            for it in records
        ],
        words=len(labels) + sum(show is str for _, show in columns.values()),
        bold=[at for at, it in enumerate(records) if it.get("recommended")],
        note=note,
    )


def _ranked(result: StudyResult) -> pd.DataFrame:
    return result.comparison[result.comparison["status"] == OK].sort_values("rmse", kind="stable")


def _of(table: pd.DataFrame, candidate: str) -> pd.DataFrame:
    return table[table["candidate"] == candidate]


def comparison(document: Document, result: StudyResult) -> None:
    document.heading("comparison", "Comparison of the candidates")
    document.paragraph(result.recommendation.reason)
    note = f"On {result.validation.rows:,} validation rows, in order of RMSE. The recommended mapping is in bold."
    _table(document, "Errors in validation", _ranked(result), {"candidate": "Candidate"}, MAIN, note)
    _table(
        document,
        "Each candidate's error less the recommended mapping's",
        _ranked(result).query("not recommended"),
        {"candidate": "Candidate"},
        PAIRED,
        "With the limits of paired 95% intervals. Where one includes 0, these data do not tell the two apart. The "
        "intervals take the fits as given, and do not allow for the recommended mapping's having been chosen.",
    )
    _table(
        document,
        "Candidates in which worse health clearly raises utility",
        _ranked(result).query(f"largest_rise > {CLEAR_RISE}"),
        {"candidate": "Candidate", "largest_rise_in": "Input"},
        {"largest_rise": ("Largest rise", _three)},
    )
    if result.failures:
        document.table("Candidates that failed", ["Candidate", "Reason"], result.failures.items(), words=2)


def further_measures(document: Document, result: StudyResult) -> None:
    document.heading("measures", "Further measures of every candidate")
    ranked = _ranked(result)
    for caption, (columns, note) in FURTHER.items():
        having = ranked[ranked[list(columns)[-1]].notna()]
        having = having[having["outside_range"] > 0] if "outside_range" in columns else having
        _table(document, caption, having, {"candidate": "Candidate"}, columns, note)


def _drawn_beside(result: StudyResult, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The recommended candidate; then the most accurate published one, linear one, and of each other model."""
    ranked = _ranked(result)
    ranked = ranked[ranked["candidate"].isin(table["candidate"])]
    leaders = pd.concat([ranked[ranked["recommended"]], ranked]).drop_duplicates("model")
    first = [leaders["recommended"], leaders["kind"] == "published", leaders["model"] == "ols"]
    names = dict.fromkeys(pd.concat([*(leaders[it][:1] for it in first), leaders])["candidate"])
    chosen = result.recommendation.candidate
    shown = list(names)[: figures.MOST_SERIES]
    return {f"{name} (recommended)" if name == chosen else name: _of(table, name) for name in shown}


def performance(document: Document, result: StudyResult) -> None:
    chosen, severity = result.recommendation.candidate, result.severity
    document.heading("performance", "Performance of the recommended mapping")
    document.heading("severity", "By severity", 2)
    _table(document, f"Errors by band of {severity}", _of(result.bands, chosen), {"band": severity}, _ERRORS)
    document.figure(
        Picture(
            "means-by-severity",
            f"Observed and predicted mean utility by band of {severity}",
            "Each band is drawn at its midpoint. Bars are 95% intervals for the recommended mapping's mean error.",
            figures.means_by_band(_drawn_beside(result, result.bands), severity),
        )
    )
    if len(result.worst_level):
        png = figures.worst_level_shares(result.worst_level, severity)
        caption = f"Share of rows with a worst-level {result.value_set.measure} answer, by band of {severity}"
        document.figure(Picture("worst-level", caption, "Each band is drawn at its midpoint.", png))
    _by_observed(document, result)
    _groups(document, result)
    _change(document, result)
    _distribution(document, result)
    _face_validity(document, result)


def _change(document: Document, result: StudyResult) -> None:
    if result.change.empty:
        return
    document.heading("change", "Change within a person", 2)
    titles = {
        "people": ("People", count),
        "observed": ("Observed change", fixed),
        "predicted": ("Predicted change", fixed),
    }
    _table(
        document,
        "Errors in the change in utility",
        _of(result.change, result.recommendation.candidate),
        {},
        titles | {name: _ERRORS[name] for name in ("me", "se", "mae", "rmse")},
        f"For people with several rows, from their poorest {result.severity} to their best. A negative ME means that "
        "the mapping understates a gain.",
    )


def _face_validity(document: Document, result: StudyResult) -> None:
    chosen, effects = result.recommendation.candidate, result.marginal_effects
    document.heading("curves", "Curves and marginal effects", 2)
    where, rise = recommended_row(result)[["largest_rise_in", "largest_rise"]]
    document.paragraph(
        f"Over the whole range, the most that worse health raised the mapping's utility was {fixed(rise)} ({where})."
        if where
        else "Nowhere in the range that was tried did worse health raise the mapping's utility."
    )
    others = "Inputs that do not measure health, such as age, are held at typical values."
    together = result.curves[result.curves["input"] == TOGETHER]
    png = figures.whole_range(_drawn_beside(result, together))
    caption = "Predicted utility from the worst answers to the best"
    document.figure(Picture("whole-range", caption, f"All the answers move together. {others}", png))
    health = effects.dropna(subset="largest_rise")
    if len(health) > 1:
        drawn = health.loc[health["middling"].abs().nlargest(figures.MOST_PANELS).index.sort_values(), "input"]
        curves = _of(result.curves, chosen)
        png = figures.curves_by_input({name: curves[curves["input"] == name] for name in drawn})
        some = f"These are the {len(drawn)} with the largest effects. " if len(drawn) < len(health) else ""
        note = f"Each runs from its worst value, on the left, to its best. {some}{others}"
        document.figure(Picture("curves", "Predicted utility as each input moves alone", note, png))
    settings = [name for name in OTHERS if name in ("poor", "middling", "good")]
    columns = {"from": ("From", brief), "to": ("To", brief)} | {it: (f"Others {it}", fixed) for it in settings}
    _table(
        document,
        "Marginal effects",
        effects,
        {"input": "Input"},
        columns | {"per_unit": ("Per unit, others middling", fixed)},
        "The change in utility as one input goes from one value to the other, with the other health inputs a quarter, "
        "half and three quarters of the way from worst to best. For sex, 0 is male and 1 female. An input with "
        "no known limits is shown over the sample's range, and was checked somewhat beyond it.",
    )


def _by_observed(document: Document, result: StudyResult) -> None:
    document.heading("observed", "By observed utility", 2)
    document.figure(
        Picture(
            "observed-against-predicted",
            "Observed against predicted utility",
            f"{result.validation.rows:,} validation rows. On the dashed line the two are equal.",
            figures.observed_against_predicted(result.observed, result.recommendation.predicted, result.value_set),
        )
    )
    note = (
        "Even a correct model of the mean overpredicts the lowest observed utilities and underpredicts the highest, "
        "because these bands select on the outcome."
    )
    table = _of(result.by_observed, result.recommendation.candidate)
    _table(document, "Errors by band of the observed utility", table, {"band": "Observed utility"}, _ERRORS, note)


def _groups(document: Document, result: StudyResult) -> None:
    subgroups, differences = (_of(it, result.recommendation.candidate) for it in (result.subgroups, result.differences))
    if subgroups.empty and differences.empty:
        return
    document.heading("groups", "Between groups", 2)
    labels = {"variable": "Variable", "group": "Group"}
    _table(document, "Errors by subgroup", subgroups, labels, _ERRORS)
    titles = {"observed": "Observed", "predicted": "Predicted", "error": "Error", "se": "Its standard error"}
    _table(
        document,
        "Differences in mean utility between groups",
        differences,
        labels | {"reference": "Reference"},
        {name: (title, fixed) for name, title in titles.items()},
        "Each group's mean less that of the group with the highest observed mean.",
    )


def _distribution(document: Document, result: StudyResult) -> None:
    if _of(result.distribution, result.recommendation.candidate).empty:
        return
    document.heading("simulation", "Simulated against observed utilities", 2)
    document.figure(
        Picture(
            "cumulative-distribution",
            "Cumulative distribution of observed and simulated utilities",
            f"{result.simulations} utilities were simulated for each validation row, from each mapping's final "
            "coefficients rather than those of a validation fit.",
            figures.cumulative(_drawn_beside(result, result.distribution)),
        )
    )
    ranked = _ranked(result)
    _table(
        document,
        "Largest gap between the simulated and observed cumulative distributions",
        ranked[ranked["distribution_gap"].notna()],
        {"candidate": "Candidate"},
        {"distribution_gap": ("Largest gap", percent)},
        "Of the candidates that can simulate: the recommended one, and each model's with the lowest RMSE.",
    )
