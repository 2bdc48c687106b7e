"""The appendix's sections on health states: the method, the means, their covariance and the models."""

from pathlib import Path

import pandas as pd

from utilmap.report import trial_figures
from utilmap.report.data_sections import counts_of, estimates_of, table_of
from utilmap.report.document import Document, Picture
from utilmap.report.wording import NOT_APPLICABLE, count, counted, fixed, listed, percent, significant
from utilmap.rows.options import ReadOptions
from utilmap.tables.filtering import conditions_in
from utilmap.trial.analysis.plan import ADVERSE_EVENT, StatesPlan
from utilmap.trial.analysis.result import StateAnalysis, StateEstimates

MODELS = {"random-intercept": "Random intercept", "mmrm": "MMRM", "gee": "GEE", "pooled": "Pooled"}
_METHODS = {
    "random-intercept": "a linear mixed model with a random intercept for each person, fitted by restricted maximum "
    "likelihood (REML), with Satterthwaite's degrees of freedom (Satterthwaite 1946).",
    "mmrm": "a mixed model for repeated measures, fitted by REML, with Satterthwaite's degrees of freedom "
    "(Satterthwaite 1946). The covariance of the scheduled visits is unstructured, or where that cannot be fitted, "
    "Toeplitz and then compound symmetry.",
    "gee": "generalised estimating equations with an exchangeable working correlation, and robust standard errors "
    "(Liang and Zeger 1986).",
    "pooled": "least squares over all rows, with robust standard errors clustered by person (Liang and Zeger 1986).",
}
_SATTERTHWAITE = (
    "Satterthwaite FE. An approximate distribution of estimates of variance components. Biometrics Bulletin. "
    "1946;2(6):110-114. doi:10.2307/3002019"
)
_LIANG = (
    "Liang KY, Zeger SL. Longitudinal data analysis using generalized linear models. Biometrika. 1986;73(1):13-22. "
    "doi:10.1093/biomet/73.1.13"
)
_COVARIANCE_COLUMNS = 6


def method_references(analysis: StateAnalysis) -> list[str]:
    return [_LIANG if it.fit.log_likelihood is None else _SATTERTHWAITE for it in analysis.estimates]


def _base_mapping(analysis: StateAnalysis) -> list[StateEstimates]:
    return [it for it in analysis.estimates if it.mapping == analysis.estimates[0].mapping]


def _by_state(table: pd.DataFrame, column: str = "state") -> pd.DataFrame:
    """Each state's rows together, in the order in which the states first come."""
    return table.iloc[pd.factorize(table[column])[0].argsort(kind="stable")]


def _first_of_each(labels: pd.Series) -> pd.Series:
    return labels.mask(labels.duplicated(), "")


def methods_section(document: Document, analysis: StateAnalysis) -> None:
    document.heading("state_methods", "Methods", 2)
    adjusted = f"the state and {analysis.terms}" if analysis.terms else "the state alone"
    means = [f"{name}, {fixed(mean, 3)}" for name, mean in analysis.estimates[0].held_at.items()]
    held = f", with the other terms at their means over the rows fitted ({'; '.join(means)})" if means else ""
    fixed_means = "Its standard error treats those means as fixed. " if means else ""
    document.paragraph(
        f"Utility after baseline was regressed on {adjusted}. {analysis.definition} A state's mean is the model's "
        f"prediction for that state{held}. {fixed_means}No utility was imputed for these models."
    )
    models = [it.fit.model for it in _base_mapping(analysis)]
    document.bullets(
        f"{MODELS[model]}{', the base case' if at == 0 else ''}: {_METHODS[model]}" for at, model in enumerate(models)
    )
    if "pooled" in models and len(models) > 1:
        document.paragraph(
            "The pooled mean describes the questionnaires that were returned in a state. The other models also use "
            "the change within each person, and so allow for who reaches a state and goes on answering. They answer "
            "different questions when the sickest leave, and neither is always nearer the truth."
        )


def means_section(document: Document, analysis: StateAnalysis, subject: str, figure: str) -> None:
    """`subject` completes "Mean utility by"."""
    own, base = _base_mapping(analysis), analysis.estimates[0]
    left_out = [[reason, count(rows)] for reason, rows in analysis.left_out.items()]
    rows = [*left_out, [f"In the model, from {counted(base.fit.people, 'person', 'people')}", count(base.fit.rows)]]
    document.table(f"Rows with a utility, in the analysis by {subject}", ["Use", "Rows"], rows, bold=[len(rows) - 1])
    columns = {"State": analysis.shown(base.states), **counts_of(base.means)}
    columns |= {"Mean": base.observed["mean"].map(fixed), "SD": base.observed["std"].map(fixed)}
    note = "Plain means of the rows, with no model" + (", before conversion." if base.conversion else ".")
    table_of(document, f"Observed utility by {subject}", columns, note=note)
    means = _by_state(pd.concat([it.means for it in own], ignore_index=True))
    means["state"] = analysis.shown(list(means["state"]))
    columns = {"State": _first_of_each(means["state"]), "Model": means["model"].map(MODELS), **counts_of(means)}
    note = f"On {base.value_set.id}. A person is counted in each state that they were seen in. {_includes(base)}"
    bold = [at for at, model in enumerate(means["model"]) if model == base.fit.model and len(own) > 1]
    columns |= estimates_of(means, "Mean", "mean")
    table_of(document, f"Mean utility by {subject}", columns, words=2, bold=bold, note=note)
    if len(means) > 1:
        drawing = trial_figures.state_means(means, means["model"].map(MODELS))
        document.figure(Picture(figure, f"Mean utility by {subject}", f"On {base.value_set.id}.", drawing))
    document.bullets(analysis.notes)


def _includes(estimates: StateEstimates) -> str:
    return f"Uncertainty: {estimates.uncertainty}. {estimates.conversion}".strip()


def decrements_section(document: Document, analysis: StateAnalysis, plan: StatesPlan | None) -> None:
    own = _base_mapping(analysis)
    if not own[0].events:
        return
    document.heading("decrements", "Adverse events", 2)
    if plan and plan.events:
        conditions = " and ".join(map(str, conditions_in(ReadOptions.of(where=plan.events_where).where)))
        document.paragraph(
            f"A questionnaire is marked {ADVERSE_EVENT} from the first to the last day of any event in "
            f"{Path(plan.events).name}{f' for which {conditions}' if conditions else ', of whatever grade'}. An event "
            "with no recorded end is taken to go on."
        )
    document.paragraph(
        f"A decrement is the change in utility at a questionnaire marked {listed(own[0].events)}, with the state and "
        "the other terms held. The states' means above already contain the trial's share of such rows. A model that "
        "applies the decrements itself takes the means with no event, as the summary and the workbook give them."
    )
    table = _by_state(pd.concat([it.decrements for it in own], ignore_index=True), "event")
    columns = {"Event": _first_of_each(table["event"]), "Model": table["model"].map(MODELS), **counts_of(table)}
    columns |= {"Share": table["share_of_rows"].map(percent), **estimates_of(table, "Change", "decrement")}
    table_of(document, "Decrements with an event", columns, words=2, note="People and rows are those with the event.")
    means = {"State": analysis.shown(own[0].states)}
    means |= {MODELS[it.fit.model]: [*map(fixed, it.without_events)] for it in own if it.states == own[0].states}
    table_of(document, "Mean utility with no event", means)


def covariance_table(document: Document, analysis: StateAnalysis, subject: str) -> None:
    base = analysis.estimates[0]
    names = [*analysis.shown(base.states), *(f"Decrement with {event}" for event in base.events)]
    for start in range(0, len(names), _COVARIANCE_COLUMNS):
        shown = range(start, min(start + _COVARIANCE_COLUMNS, len(names)))
        rows = [
            [f"{row + 1}. {names[row]}", *(f"{base.covariance[row, at]:z.5e}" if at <= row else "" for at in shown)]
            for row in range(start, len(names))
        ]
        part = f", from column {start + 1}" if start else ""
        note = "The base case's lower triangle, with columns numbered as the rows are. utilities.xlsx draws from it."
        header = ["Estimate", *(str(at + 1) for at in shown)]
        document.table(f"Covariance of the estimates by {subject}{part}", header, rows, note="" if start else note)


def models_tables(document: Document, analysis: StateAnalysis, subject: str) -> None:
    own = _base_mapping(analysis)
    table = pd.concat([it.coefficients for it in own], ignore_index=True)
    columns = {"Model": _first_of_each(table["model"].map(MODELS)), "Term": table["term"]}
    columns |= estimates_of(table, "Estimate", "estimate", decimals=5) | {"df": table["df"].map(count)}
    note = f"The constant is for {analysis.shown(own[0].states)[0]}. Errors are from sampling alone."
    if own[0].conversion:
        note += " Coefficients are on the mapping's own value set, before the means were converted."
    table_of(document, f"Coefficients of the models by {subject}", columns, words=2, note=note)

    fits = [it.fit for it in own]
    rows = [["People", *(count(it.people) for it in fits)], ["Rows", *(count(it.rows) for it in fits)]]
    for name in dict.fromkeys(name for fit in fits for name in fit.variances):
        rows.append([name, *(significant(fit.variances.get(name), 4) for fit in fits)])
    if any(fit.aic is not None for fit in fits):
        rows.append(["REML log-likelihood", *(fixed(fit.log_likelihood, 1) for fit in fits)])
        rows.append(["AIC, counting covariance parameters", *(fixed(fit.aic, 1) for fit in fits)])
    structures = [f"The MMRM's covariance is {fit.structure}." for fit in fits if fit.model == "mmrm"]
    dashes = ["A dash marks what a model does not have."] if any(NOT_APPLICABLE in row for row in rows) else []
    if len({fit.rows for fit in fits if fit.aic is not None}) > 1:
        structures.append("Models that were fitted to different rows cannot be compared by likelihood or AIC.")
    header = ["Measure", *(MODELS[fit.model] for fit in fits)]
    document.table(f"Fit of the models by {subject}", header, rows, note=" ".join([*structures, *dashes]))


def scenario_means(document: Document, analysis: StateAnalysis, subject: str, figure: str | None = None) -> None:
    """Each mapping under the base case's model."""
    base = analysis.estimates[0]
    alike = [it for it in analysis.estimates if it.fit.model == base.fit.model]
    means = _by_state(pd.concat([it.means for it in alike], ignore_index=True))
    means["state"] = analysis.shown(list(means["state"]))
    columns = {"State": _first_of_each(means["state"]), "Mapping": means["mapping"], **counts_of(means)}
    note = f"The model is the base case's ({MODELS[base.fit.model]}). "
    note += " ".join(f"{it.mapping}, on {it.value_set.id}. {_includes(it)}" for it in alike[1:])
    bold = [at for at, mapping in enumerate(means["mapping"]) if mapping == base.mapping]
    caption = f"Mean utility by {subject}, under each mapping"
    table_of(document, caption, columns | estimates_of(means, "Mean", "mean"), words=2, bold=bold, note=note)
    if figure:
        document.figure(Picture(figure, caption, "", trial_figures.state_means(means, means["mapping"])))
    if base.events and figure:
        table = _by_state(pd.concat([it.decrements for it in alike], ignore_index=True), "event")
        columns = {"Event": _first_of_each(table["event"]), "Mapping": table["mapping"]}
        table_of(
            document, "Decrements under each mapping", columns | estimates_of(table, "Change", "decrement"), words=2
        )
