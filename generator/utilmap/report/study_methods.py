"""A study's summary and methods, worded from what it actually did."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from utilmap.estimation.registry import MODELS, options_of
from utilmap.mapping.facts import value_set_text
from utilmap.report.document import Document, ToComplete
from utilmap.report.study_sources import SOURCES
from utilmap.report.wording import NOT_APPLICABLE, counted, fixed, listed, span
from utilmap.study.result import StudyResult, StudySample
from utilmap.study.validation.comparison import OK
from utilmap.study.validation.curves import CLEAR_RISE
from utilmap.version import __version__

_SCHEMES = {
    "k-fold": "{}-fold cross-validation",
    "leave-one-out": "leave-one-out cross-validation",
    "holdout": "hold-out validation",
    "external": "external validation",
}


def recommended_row(result: StudyResult) -> Any:
    return result.comparison.set_index("candidate").loc[result.recommendation.candidate]


def recommends_published(result: StudyResult) -> bool:
    return recommended_row(result)["kind"] == "published"


def _singles(result: StudyResult) -> pd.DataFrame:
    return result.comparison[result.comparison["kind"] != "average"]


def source_of(result: StudyResult) -> str:
    return result.instrument or listed(result.overlap.correlations["source"].unique().tolist() or [result.severity])


def sample_size(result: StudyResult, sample: StudySample) -> str:
    people = f" from {counted(sample.people, 'person', 'people')}" if result.cluster else ""
    return counted(sample.observations, "observation") + people


def summary(document: Document, result: StudyResult) -> None:
    document.heading("summary", "Summary")
    if result.simulated:
        document.paragraph("The data are simulated. Nothing here may be used for real patients.")
    best, scheme = recommended_row(result), _SCHEMES[result.validation.scheme].format(result.validation.folds)
    if (result.comparison["kind"] == "published").all():
        scheme = "comparing predictions with observed utilities"
    document.paragraph(f"Objective: to predict utilities on {result.value_set.title} from {source_of(result)}.")
    document.paragraph(
        f"Methods: {counted(len(_singles(result)), 'candidate mapping')}, assessed by {scheme}. The "
        f"{'simulated ' if result.simulated else ''}sample has {sample_size(result, result.sample)}."
    )
    document.paragraph("Results: " + " ".join(_results(result, best)))
    document.paragraph(ToComplete("the conclusion; why a mapping is needed, and for which disease and population."))


def recommended_text(result: StudyResult) -> str:
    chosen = result.recommendation
    return f"the average of {listed(f'“{it}”' for it in chosen.members)}" if chosen.members else f"“{chosen.candidate}”"


def _results(result: StudyResult, best: Any) -> Iterator[str]:
    yield f"the recommended mapping is {recommended_text(result)}."
    yield (
        f"In validation its mean absolute error was {fixed(best['mae'])} and its root mean squared error (RMSE) "
        f"{fixed(best['rmse'])}."
    )
    if error := result.recommendation.expected_error:
        yield (
            f"Allowing for its having been chosen on the same rows, the RMSE to expect is {fixed(error.rmse)} "
            f"(95% interval {span(error.rmse_lower, error.rmse_upper)})."
        )
    bands = result.bands[result.bands["candidate"] == best.name]
    if len(bands) > 1:
        poorest = bands.iloc[0]
        yield (
            f"In the poorest health ({result.severity} {poorest['band']}, {counted(poorest['n'], 'row')}), predicted "
            f"less observed utility averaged {fixed(poorest['me'])} (standard error {fixed(poorest['se'])})."
        )
    else:
        yield "The rows make only one band of severity, so bias in poor health was not measured."
    if not best["predicted_r2"] > 0:
        yield "It predicts no better than the sample's mean, and should not be used."


def methods(document: Document, result: StudyResult) -> None:
    document.heading("methods", "Methods")
    _data(document, result)
    _exploration(document, result)
    _candidates(document, result)
    _validation(document, result)


def _data(document: Document, result: StudyResult) -> None:
    document.heading("data", "Data and measures", 2)
    weights = f" Fits and errors use the sampling weights in {result.weights}." if result.weights else ""
    people = (
        f"Rows with the same {result.cluster} are one person's."
        if result.cluster
        else "Each row is taken as a different person."
    )
    document.paragraph(
        f"The {'simulated ' if result.simulated else ''}data are in {result.data_name}. The source measure is "
        f"{source_of(result)}. The target is {value_set_text(result.value_set)}. Severity is defined by "
        f"{result.severity}, on which {result.worst_end} scores are poor health. {people}{weights}"
    )
    document.table("How the data were read", ["Item", "Reading"], result.sample.reading.lines(), words=2)
    if external := result.external_sample:
        document.table("How the external data were read", ["Item", "Reading"], external.reading.lines(), words=2)
    document.paragraph(
        ToComplete(
            "which data sets were considered and why this one; where, when and how its patients were recruited; "
            "how the two measures were administered."
        )
    )
    if result.validation.scheme == "external":
        document.paragraph(ToComplete("the same for the external sample."))


def _exploration(document: Document, result: StudyResult) -> None:
    overlap = result.overlap
    if overlap.correlations.empty and not overlap.factors:
        return
    document.heading("exploration", "Conceptual overlap", 2)
    rotation = ", with promax rotation (Hendrickson 1964)" if overlap.factors and overlap.factors.retained > 1 else ""
    factors = overlap.factors and (
        f" Both measures' variables entered an exploratory factor analysis by {overlap.factors.method}{rotation}."
    )
    document.paragraph(
        "Overlap was measured by Spearman and Pearson correlations, with percentile intervals from "
        f"{overlap.bootstrap_samples:,} bootstrap samples of {'people' if result.cluster else 'rows'}.{factors or ''}"
    )


def _candidates(document: Document, result: StudyResult) -> None:
    document.heading("candidates", "Candidate mappings", 2)
    table = _singles(result)
    rows = []
    for model, group in table.groupby("model", sort=False):
        kinds = {"direct": "the utility", "response": "the five answers", "published": "published mapping"}
        known = (result.mappings[name].title for name in group["candidate"] if name in result.mappings)
        title = MODELS[model].title if model in MODELS else next(known, "")
        counts = [str(len(group)), str((group["status"] != OK).sum())]
        predicts = listed(kinds[kind] for kind in group["kind"].unique())
        rows.append([model, title, predicts, SOURCES.get(model, NOT_APPLICABLE), *counts])
    note = "A source proposed the method or its approach, or describes its use in mapping."
    header = ["Name", "Model", "Predicts", "Source", "Candidates", "Failed"]
    document.table("Models compared", header, rows, words=4, note=note)
    if result.predictors:
        document.table(
            "Predictor sets",
            ["Name", "Terms"],
            result.predictors.items(),
            words=2,
            note="Terms after a first | explain a mixture's membership, and after a second its probability masses; "
            "other models ignore them. Without one, each fit's notes name its membership terms. "
            "C(x) gives each level of x a coefficient, and I(x**2) is a square.",
        )
    if options := _options_named(result):
        rows = [[name, meaning, SOURCES.get(name, NOT_APPLICABLE)] for name, meaning in options.items()]
        document.table("Options in the candidates' names", ["Option", "Meaning", "Source"], rows, words=3)
    if (table["kind"] == "response").any():
        document.paragraph(
            "A response mapping predicts the probability of each level of each dimension. Unless its name gives "
            f"another rule, its utility is the tariff's expected value. {_dependence(result)}"
        )
    if table["model"].str.startswith("generalized-").any():
        document.paragraph(
            "In a generalised ordered model, a threshold with too few answers for slopes of its own shares its "
            "neighbour's. If all do, its results are those of the plain ordered model."
        )
    document.paragraph(ToComplete("why these models and predictors suit these utilities and the intended use."))


def _dependence(result: StudyResult) -> str:
    table = result.comparison
    names = table.loc[table["kind"] == "response", "candidate"]
    fits = [it.estimation for name in names if (it := result.mappings.get(name)) and it.estimation]
    correlated = [bool(fit.options.get("correlated")) for fit in fits]
    if not any(correlated):
        return "Given the predictors, the dimensions are taken as independent."
    but = "" if all(correlated) else ", except in learners and where the name says correlated=false"
    return f"Given the predictors, the dimensions are correlated through one shared factor{but}."


def _options_named(result: StudyResult) -> dict[str, str]:
    meanings: dict[str, str] = {}
    for model, candidate in result.comparison[["model", "candidate"]].to_numpy():
        known = options_of(MODELS[model]) if model in MODELS else {}
        meanings |= {name: known[name].help for name in result.options[candidate] if name in known}
    return meanings


def _validation(document: Document, result: StudyResult) -> None:
    document.heading("validation", "Validation and choice", 2)
    document.paragraph(result.validation.description)
    document.paragraph(
        "An error is the predicted utility less the observed one, so a positive mean error (ME) is overprediction. "
        "Overall accuracy is the mean absolute error (MAE) and the root mean squared error (RMSE). Those can hide "
        f"bias in poor health, so errors are also given by band of {result.severity}. The worst band bias is the "
        "largest absolute ME over the bands."
    )
    document.paragraph(
        "Each candidate also predicted made-up respondents over the whole range of every input that measures health: "
        "all of them moved together, and each moved alone with the others held at five levels, at typical, lowest "
        f"and highest values of any other input. A candidate in which worse health raised utility by over {CLEAR_RISE} "
        "was not recommended if there was any other."
    )
    document.paragraph(result.recommendation.rule)
    if error := result.recommendation.expected_error:
        document.paragraph(
            "The winner of a comparison looks better than it is. So the rule was applied again to the held-out "
            f"predictions of {error.resamples} bootstrap samples of {'people' if result.cluster else 'rows'}, and each "
            "choice was scored on those left out of its sample (Tsamardinos 2018). The mean of those errors is the "
            "error to expect. Their percentiles give its interval, which is on the wide side."
        )
    document.paragraph(f"The analysis used utilmap {__version__}, with seed {result.seed}.")
