"""The appendix of a trial: its data, health states, QALYs, scenarios, ageing and mappings."""

from pathlib import Path

import pandas as pd

from utilmap.mapping.facts import cited, value_set_text
from utilmap.report import data_sections, mapping_sections, trial_figures, trial_states
from utilmap.report.data_sections import Columns, counts_of, estimates_of, table_of
from utilmap.report.document import Document, Picture, ToComplete
from utilmap.report.trial_summary import headlines
from utilmap.report.wording import brief, count, counted, fixed, listed, percent, span
from utilmap.trial.analysis.result import PopulationComparison, TrialResult
from utilmap.trial.basis import basis_of
from utilmap.trial.population.adjustment import age_factor
from utilmap.trial.population.arithmetic import SEVERITY
from utilmap.trial.population.norms import OLDEST, norms_for
from utilmap.version import __version__

_YORK = (
    "McNamara S, Schneider PP, Love-Koh J, Doran T, Gutacker N. Quality-adjusted life expectancy norms for the English "
    "population. Value in Health. 2022. doi:10.1016/j.jval.2022.07.005"
)


def write_trial_appendix(result: TrialResult, folder: Path) -> None:
    """appendix.docx, and each of its figures in figures/."""
    document = Document(f"Utilities: {result.title}")
    _summary(document, result)
    _data(document, result)
    _states(document, result)
    if result.qalys is not None:
        _qalys(document, result, result.qalys)
    if len(result.mappings) > 1:
        _scenarios(document, result)
    if result.population:
        _population(document, result.population)
    _mappings(document, result)
    data_sections.closing_lists(document, _limits(result), _references(result))
    document.save(folder / "appendix.docx")
    (folder / "figures").mkdir()
    for picture in document.pictures:
        (folder / "figures" / f"{picture.name}.png").write_bytes(picture.png)


def _summary(document: Document, result: TrialResult) -> None:
    plan, base = result.plan, result.mappings[0]
    document.heading("summary", "Summary")
    if plan.simulated:
        document.paragraph("The patients are simulated, so nothing here describes a real trial.")
    if base.form is None:
        source = f"Utilities were taken as they stand from the column {plan.utility}."
    elif base.mapping.model.is_tariff:
        source = f"Utilities were scored from answers to the {base.form.instrument.title}."
    else:
        source = f"Utilities were mapped with {base.mapping.id} ({base.mapping.title})."
    converted = (
        " They were converted to it by the NICE Decision Support Unit's rule for means." if base.converted else ""
    )
    document.paragraph(
        f"{source} They come from {counted(base.rows, 'questionnaire')} (rows) of "
        f"{counted(base.people, 'person', 'people')}. Results are on {value_set_text(base.value_set)}.{converted}"
    )
    rows = [[it.label, fixed(it.estimate, it.decimals), span(it.lower, it.upper, 3)] for it in headlines(result)]
    notes = []
    if result.health_states:
        notes.append(f"Model of health states: {trial_states.MODELS[result.health_states.estimates[0].fit.model]}.")
    notes += [result.qaly_notes[0]] if result.qaly_notes else []
    notes.append(f"Made by utilmap {__version__}, with seed {plan.seed}.")
    document.table("The base case", ["Result", "Estimate", "95% interval"], rows, note=" ".join(notes))


def _data(document: Document, result: TrialResult) -> None:
    plan, table = result.plan, result.completion
    document.heading("data", "The data")
    document.paragraph(ToComplete("the trial, its patients, the data cut, and when questionnaires were due."))
    data_sections.data_tables(document, result.mappings[0])

    document.heading("completion", "Completion and means over time", 2)
    if plan.death:
        among, why = "those neither dead nor censored when a visit was due", ""
    elif plan.death is False or plan.no_deaths:
        among, why = "all the trial's people", " The trial file declares that none of them died."
    else:
        among, why = "all the trial's people", " No deaths were given, so any who had died count as not answering."
    document.paragraph(
        f"Completion is among {among}.{why} The means are of those who answered, so they can rise as the sickest leave."
    )
    columns: Columns = {"Arm": table["group"].mask(table["group"].duplicated(), "")} if plan.arm else {}
    columns["Visit"] = table["visit"]
    words = len(columns)
    columns[plan.time_unit.capitalize()] = table["time"].map(brief)
    counts = {"Dead": "dead", "Censored": "censored", "Alive": "alive"} if plan.death else {"People": "alive"}
    columns |= {title: table[name].map(count) for title, name in (counts | {"Answered": "completed"}).items()}
    columns |= {"Share": table["share"].map(percent), "Mean": table["mean"].map(fixed), "SE": table["se"].map(fixed)}
    note = f"Utilities are on {result.mappings[0].value_set.id}."
    censored = " Censored: vital status had ended before the visit." if plan.death else ""
    table_of(document, "Completion and mean utility, by visit", columns, words=words, note=note + censored)
    for name, caption, measure, beneath in [
        ("completion", "Completion by visit", "share", f"Among {among}."),
        (
            "means-over-time",
            "Mean utility by visit",
            "mean",
            f"Of those who answered. Bars are 1.96 standard errors either way. {note}",
        ),
    ]:
        document.figure(Picture(name, caption, beneath, trial_figures.over_time(table, plan.time_unit, measure)))
    document.paragraph(ToComplete("why questionnaires were missed, and whether those people were sicker."))


def _states(document: Document, result: TrialResult) -> None:
    if analysis := result.health_states:
        document.heading("states", "Health states")
        trial_states.methods_section(document, analysis)
        document.paragraph(ToComplete("why these states, terms and base-case model were chosen."))
        document.heading("means", "Means and their covariance", 2)
        trial_states.means_section(document, analysis, "health state", "states")
        trial_states.covariance_table(document, analysis, "health state")
        trial_states.decrements_section(document, analysis, result.plan.states)
        document.heading("models", "Coefficients and fit", 2)
        trial_states.models_tables(document, analysis, "health state")
    if analysis := result.death_bands:
        document.heading("death", "Time to death")
        document.paragraph(
            f"The same models and terms were fitted with bands in place of the states. {analysis.definition} The "
            "bands are an alternative to the states, and are not to be added to them."
        )
        trial_states.means_section(document, analysis, "time to death", "time-to-death")
        trial_states.covariance_table(document, analysis, "time to death")
        trial_states.models_tables(document, analysis, "time to death")


def _differences(document: Document, caption: str, table: pd.DataFrame, labels: list[str]) -> None:
    """`labels` are the columns that name a row."""
    if "difference" in table:
        others = table[table["Arm"] != table["reference"]]
        columns = {title: others[title] for title in labels} | estimates_of(
            others, "Difference", "difference", "difference_"
        )
        table_of(document, caption.format(table["reference"].iloc[0]), columns, words=len(labels))


def _labelled(qalys: pd.DataFrame) -> pd.DataFrame:
    return qalys.assign(Mapping=qalys["mapping"], Arm=qalys.iloc[:, 1])


def _qalys(document: Document, result: TrialResult, qalys: pd.DataFrame) -> None:
    table = _labelled(qalys)[qalys["mapping"] == qalys["mapping"].iloc[0]]
    document.heading("qalys", "QALYs within the trial")
    document.paragraph(
        "A person's QALYs are the area under straight lines between their utilities. Each arm's mean runs to one "
        "common horizon and counts everyone, including those who died or left. A visit missed while alive is taken "
        "to be missing at random, given the person's other visits and arm. It is filled in by regression, within the "
        "arm, on the person's neighbouring and earlier utilities and nearness to death. A censored person's remaining "
        "QALYs are predicted by regression among those who outlived that time. Intervals allow for both steps."
    )
    document.bullets(result.qaly_notes)
    counts = {"Deaths": "deaths", "Censored": "censored", "Visits imputed": "imputed_visits"}
    columns = {"Arm": table["Arm"], **counts_of(table)} | {
        title: table[name].map(count) for title, name in counts.items()
    }
    table_of(document, "What the QALYs rest on", columns | {"Mean years alive": table["mean_years"].map(fixed)})
    note = f"On {table['value_set'].iloc[0]}. Uncertainty: {table['uncertainty'].iloc[0]}."
    table_of(document, "Mean QALYs", {"Arm": table["Arm"], **estimates_of(table, "QALYs", "mean")}, note=note)
    _differences(document, "Difference in mean QALYs from {}", table, ["Arm"])


def _scenarios(document: Document, result: TrialResult) -> None:
    document.heading("scenarios", "Scenarios")
    others = result.mappings[1:]
    shared = all(use.value_set.id == result.mappings[0].value_set.id for use in others)
    document.paragraph(
        f"The analysis was repeated with {listed(use.mapping.id for use in others)}, on the rows that "
        f"{'it' if len(others) == 1 else 'each'} could score. "
        + ("All results are on one value set." if shared else "Their value sets differ, so they are not like for like.")
    )
    if result.health_states:
        trial_states.scenario_means(document, result.health_states, "health state", "scenarios")
    if result.death_bands:
        trial_states.scenario_means(document, result.death_bands, "time to death")
    if result.qalys is not None:
        table = _labelled(result.qalys)
        columns = {"Mapping": table["Mapping"], "Arm": table["Arm"], **counts_of(table)}
        note = " ".join(
            f"{it.mapping}, on {it.value_set}. Uncertainty: {it.uncertainty}."
            + (" Each arm's mean at each visit was converted by the DSU's rule." if use.converted else "")
            for it, use in zip(basis_of(result.qalys)[1:], others, strict=True)
        )
        columns |= estimates_of(table, "QALYs", "mean")
        table_of(document, "Mean QALYs under each mapping", columns, words=2, note=note)
        _differences(document, "Difference in mean QALYs from {}, under each mapping", table, ["Mapping", "Arm"])


def _population(document: Document, population: PopulationComparison) -> None:
    norms, age, female = norms_for(population.value_set), population.age, population.female
    document.heading("ageing", "Age adjustment and severity" if population.shortfall else "Age adjustment")
    document.paragraph(
        f"The cohort starts at age {age:.1f}, and {percent(female)} are women. {population.source} A utility is "
        "multiplied by the general population's utility at the current age over that at the starting age, with the "
        f"sexes in their starting shares. The norms are on {norms.value_set}, as the utilities are: {norms.title} "
        f"({norms.short_citation}). {norms.provenance} The norms' uncertainty is left out."
    )
    years = [it for it in (0, 5, 10, 15, 20, 30, 40, 60, 80) if age + it <= OLDEST]
    factors = age_factor(age=age, female=female, years=years, value_set=population.value_set)
    rows = [
        [str(time), fixed(age + time, 1), fixed(population.utility * factor), fixed(factor)]
        for time, factor in zip(years, factors, strict=True)
    ]
    note = "utilities.xlsx has the multiplier for every cycle."
    document.table("Age multipliers", ["Years", "Age", "Population's utility", "Multiplier"], rows, words=0, note=note)
    document.bullets(population.notes)
    if shortfall := population.shortfall:
        rules = [
            f"{weight} from a shortfall of {lost} QALYs or {share:.0%}" for weight, lost, share in reversed(SEVERITY)
        ]
        document.paragraph(
            f"Expected QALYs are those of the general population of the same age and sex mix, from the life table for "
            f"{shortfall.life_table}, discounted at {percent(shortfall.discount)} a year. {shortfall.convention} That "
            f"calculator is described by McNamara et al. (2022). The weight is {'; it is '.join(rules)}."
        )
        rows = [
            [f"Expected QALYs from age {shortfall.age}", fixed(shortfall.expected_qalys, 2)],
            ["QALYs on current care", fixed(shortfall.qalys, 2)],
            ["Absolute shortfall", fixed(shortfall.absolute, 2)],
            ["Proportional shortfall", fixed(shortfall.proportional)],
            ["Severity weight", fixed(shortfall.weight, 1)],
        ]
        document.table("QALY shortfall", ["Quantity", "Value"], rows, bold=[len(rows) - 1])
        document.paragraph(ToComplete("where the QALYs on current care came from. They are not estimated here."))


def _mappings(document: Document, result: TrialResult) -> None:
    document.heading("mappings", "Sources of the utilities")
    base = result.mappings[0]
    for at, use in enumerate(result.mappings):
        mapping = use.mapping
        document.heading(f"mapping{at}", f"{'Scenario' if at else 'Base case'}: {mapping.id}", 2)
        if use.form is None:
            document.paragraph(
                f"The column {result.plan.utility} was declared to be on {value_set_text(mapping.value_set)}. ",
                ToComplete("how it was scored."),
            )
            continue
        data_sections.source_table(document, f"The source of {mapping.id}", mapping, use.form)
        if at:
            document.paragraph(mapping.model.describe())
            own = [line for line in use.reading.lines() if line not in base.reading.lines()]
            if own:
                document.table(f"How {mapping.id} read the data differently", ["Item", "Reading"], own, words=2)
            data_sections.outcomes_table(document, f"What became of each row under {mapping.id}", use)
        data_sections.applicability_table(document, use)
        if at == 0 and not mapping.model.is_tariff:
            document.paragraph(ToComplete("why utilities were mapped, how mappings were found, and why this one."))
            mapping_sections.model_section(document, mapping, 2)


def _limits(result: TrialResult) -> list[str]:
    limits = []
    if result.health_states:
        limits.append(
            "The states' means rest on those who answered. If people in a state who stopped answering were sicker "
            "than their earlier answers suggest, its mean is too high."
        )
    if result.qalys is not None:
        limits.append(
            "QALYs are the trial's, and not a lifetime's. No data can show that visits were missed at random."
        )
    mappings_with: dict[str, list[str]] = {}
    for use in result.mappings:
        for limit in data_sections.limits_of(use.mapping):
            mappings_with.setdefault(limit, []).append(use.mapping.id)
    for limit, names in mappings_with.items():
        limits.append(limit if len(names) == len(result.mappings) else f"{listed(names)}: {limit}")
    return limits


def _references(result: TrialResult) -> list[str]:
    references = [it for use in result.mappings for it in mapping_sections.references_of(use.mapping)]
    references += [it for mapping in result.conversions for it in mapping_sections.references_of(mapping)]
    references += [cited(use.value_set.citation, use.value_set.doi) for use in result.mappings]
    if result.health_states:
        references += trial_states.method_references(result.health_states)
    if population := result.population:
        norms, life_table = norms_for(population.value_set).citations
        references += [norms, life_table, _YORK] if population.shortfall else [norms]
    return [reference for reference in references if reference]
