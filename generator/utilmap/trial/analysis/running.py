"""The whole analysis, from a trial file's plan to its result."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from utilmap.catalogue.conversion import conversion_between
from utilmap.errors import DataError, MappingError, errors_spelled
from utilmap.messages import Setting
from utilmap.progress import announce
from utilmap.trial.analysis.estimating import estimate_states
from utilmap.trial.analysis.mapping_use import use_of
from utilmap.trial.analysis.plan import PopulationPlan, TrialPlan, in_trial_file
from utilmap.trial.analysis.result import PopulationComparison, StateAnalysis, TrialResult
from utilmap.trial.basis import basis_of
from utilmap.trial.data_cut import censored_on_leaving
from utilmap.trial.design import Design
from utilmap.trial.estimates import converted_by_visit
from utilmap.trial.follow_up import FollowUp, completion, follow_ups
from utilmap.trial.population.adjustment import ageing, check_limits, shortfall
from utilmap.trial.population.norms import has_norms
from utilmap.trial.qalys import on_survival
from utilmap.trial.scored import Scored, age_and_sex, read_scenarios, tariff_of
from utilmap.trial.summary import summary_table


def analyse(plan: TrialPlan) -> TrialResult:
    with errors_spelled(in_trial_file):
        announce("reading", 0, 1)
        design = _design(plan)
        frame, scenarios = _read(plan, design)
        base, notes = scenarios[0], _cautions(scenarios)
        each_followed = follow_ups(frame, design, plan.reading, [it.utility for it in scenarios])
        followed = each_followed[0]
        if plan.reference is not None:
            followed.grouping.place_of(plan.reference)
        population = _population(plan, base, followed)
        qalys = _qalys(plan, design, scenarios, each_followed)
        if qalys is not None and "censored_on_leaving" in qalys:
            notes += on_survival(censored_on_leaving(followed))
        elif qalys is not None and followed.status.assumed and not design.censor_leavers:
            notes += on_survival(followed)
        states, death_bands = estimate_states(plan, scenarios, each_followed, notes)
        if population and states:
            population.notes.extend(_above_the_population(states, population))
            notes += population.notes
        answered = completion(followed, converted_by_visit(base, followed).utility)
        conversions = [conversion_between(it.mapping.value_set, it.value_set) for it in scenarios if it.population]
        return TrialResult(
            title=plan.title or Path(plan.data).name,
            plan=plan,
            mappings=[
                use_of(scored, frame, plan.reading, design.person_header(frame), followed.person)
                for scored in scenarios
            ],
            conversions=[mapping for mapping in conversions if mapping],
            health_states=states,
            death_bands=death_bands,
            qalys=qalys,
            qaly_notes=[] if qalys is None else list(basis_of(qalys)[0].notes),
            completion=answered.assign(mapping=base.mapping.id, value_set=base.value_set.id),
            population=population,
            notes=notes,
        )


def _design(plan: TrialPlan) -> Design:
    return Design(
        by=plan.arm,
        cluster=plan.id,
        **plan.model_dump(include={field.name for field in fields(Design)}),
        **(plan.qalys.model_dump() if plan.qalys else {}),
        **(plan.states.model_dump(include={"progression", "progression_censored"}) if plan.states else {}),
    )


def _read(plan: TrialPlan, design: Design) -> tuple[pd.DataFrame, list[Scored]]:
    options = plan.model_dump(include={"scenarios", "utility", "value_set", "report_on", "mixed_value_sets"})
    if plan.qalys is None:
        design = replace(design, non_responders="omit")
    frame, scenarios = read_scenarios(plan.mapping, plan.data, plan.reading, design=design, **options)
    names = [scored.mapping.id for scored in scenarios]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise MappingError(
            f"Two of the mappings have the id {repeated[0]}, so their results could not be told apart. Remove one "
            "from ",
            Setting("scenarios"),
            ", or change the id in its file.",
        )
    return frame, scenarios


def _cautions(scenarios: Sequence[Scored]) -> list[str]:
    """A mean hides the statuses of its rows."""
    notes = []
    for scored in scenarios:
        name = scored.mapping.id
        if scored.on_invalid:
            notes.append(f"{name}: {scored.on_invalid}")
        if scored.cautions:
            rows, commonest = sum(scored.cautions.values()), next(iter(scored.cautions))
            notes.append(f"{name}: {rows:,} row(s) have a caution. The commonest: {commonest}.")
    return notes


def _qalys(
    plan: TrialPlan, design: Design, scenarios: Sequence[Scored], followed: Sequence[FollowUp]
) -> pd.DataFrame | None:
    if plan.qalys is None:
        return None
    options = plan.model_dump(include={"reference", "draws", "seed"})
    table = summary_table(scenarios, followed[0].clock.frame, design, plan.reading, followed, **options)
    table.insert(0, "mapping", table.pop("mapping"))
    return table


def _population(plan: TrialPlan, base: Scored, followed: FollowUp) -> PopulationComparison | None:
    """Where it was not asked for, it is given if it can be."""
    value_set = tariff_of(base.value_set).id
    if plan.population is None:
        try:
            return _compared(PopulationPlan(), value_set, plan, followed) if has_norms(value_set) else None
        except DataError:
            return None
    if not has_norms(value_set):
        raise MappingError(
            f"The utilities are on {value_set}, and NICE's population norms are on eq5d-5l-uk or eq5d-3l-uk, so the "
            "two cannot be compared. Remove the section [population], or choose a mapping or ",
            Setting("value_set"),
            " that gives one of those.",
        )
    return _compared(plan.population, value_set, plan, followed)


def _above_the_population(analysis: StateAnalysis, population: PopulationComparison) -> list[str]:
    """Reviewers look for this, and often ask for a scenario that caps the state."""
    base = analysis.estimates[0]
    return [
        f"The mean for {state}, {mean:.3f}, is above the general population's at that age, {population.utility:.3f}."
        for state, mean in zip(analysis.shown(base.states), base.estimates, strict=False)
        if mean > population.utility
    ]


def _compared(asked: PopulationPlan, value_set: str, plan: TrialPlan, followed: FollowUp) -> PopulationComparison:
    age, female, source = asked.age, asked.female, "The age and the share of women were given in the trial file."
    if age is None or female is None:
        own_age, own_female = _trial_cohort(plan, followed)
        if age is None and female is None:
            source = "The age and the share of women are the means over the trial's people, at their first row."
        else:
            own, given = ("age", "share of women") if age is None else ("share of women", "age")
            source = f"The {own} is the mean over the trial's people, and the {given} was given in the trial file."
        age, female = own_age if age is None else age, own_female if female is None else female
    check_limits(discount=asked.discount)
    multipliers = ageing(age=age, female=female, value_set=value_set, cycle=asked.cycle)
    result = PopulationComparison(value_set, age, female, source, asked.discount, asked.cycle, multipliers, None)
    if (qalys := asked.qalys_on_current_care) is None:
        return result
    lost = shortfall(age=age, female=female, qalys=qalys, value_set=value_set, discount=asked.discount)
    return replace(result, shortfall=lost)


def _trial_cohort(plan: TrialPlan, followed: FollowUp) -> tuple[float, float]:
    """Each person counts once, however many rows they have."""
    advice = (" Or give both ", Setting("age"), " and ", Setting("female"), ".")
    try:
        age, female = age_and_sex(followed.clock.frame, plan.reading, plan.id)
    except DataError as error:
        raise DataError("[population] needs the patients' age and sex. ", *error.parts, *advice) from None
    rows = pd.DataFrame({"age": age, "female": female}).iloc[np.argsort(followed.years, kind="stable")]
    people = rows.groupby(followed.person[rows.index]).first()
    if (unknown := people.isna().mean()).max() > 0.5:
        what = "age" if unknown["age"] > 0.5 else "sex"
        raise DataError(f"[population] needs the patients' {what}, and most have none. Fill it in.", *advice)
    return float(people["age"].mean()), float(people["female"].mean())
