"""Each way of dividing time into states, under every mapping and model, with the mapping's own uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from utilmap.catalogue.conversion import convert_means
from utilmap.errors import FitError, UtilmapError
from utilmap.progress import announce
from utilmap.tables.ids import id_column
from utilmap.trial.analysis.events import during_events
from utilmap.trial.analysis.means import MarginalFit, StateRows
from utilmap.trial.analysis.plan import ADVERSE_EVENT, StatesPlan, TrialPlan, in_trial_file
from utilmap.trial.analysis.result import StateAnalysis, StateEstimates
from utilmap.trial.analysis.states import TIME_TO_DEATH, dividers, states_of
from utilmap.trial.analysis.terms import Covariate, read_terms
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.scored import Scored

# Below this, a state's mean gets a note.
FEW_PEOPLE = 20


@dataclass
class _Division:
    """One analysis, with for each mapping the fits that succeeded."""

    analysis: StateAnalysis
    fits: list[list[MarginalFit]] = field(default_factory=list)


def estimate_states(
    plan: TrialPlan, scenarios: Sequence[Scored], follow_ups: Sequence[FollowUp], notes: list[str]
) -> tuple[StateAnalysis | None, StateAnalysis | None]:
    """By the states that were asked for, and by time to death. What the user should be told is added to `notes`."""
    if plan.states is None:
        return None, None
    names, bands = dividers(plan.states), plan.states.death_bands
    derived, base = {}, follow_ups[0]
    if path := plan.states.events:
        id_header = plan.id or str(id_column(base.clock.frame))
        derived[ADVERSE_EVENT] = during_events(path, plan.states.events_where, base, id_header)
    divided = partial(_divided, plan, scenarios, follow_ups, derived)
    divisions = [divided(names)]
    if TIME_TO_DEATH not in names and bands:
        divisions.append(divided([TIME_TO_DEATH]))
    elif TIME_TO_DEATH not in names and bands is None and _has_times_of_death(base):
        # Nobody asked for the bands, so they must not stop what was asked for.
        try:
            divisions.append(divided([TIME_TO_DEATH]))
        except UtilmapError as error:
            notes.append(f"There are no bands of time to death. {error.worded(in_trial_file)}")

    for at, scored in enumerate(scenarios):
        fits = [(division, fit) for division in divisions for fit in division.fits[at]]
        covariances = _mapping_covariances(scored, [fit for _, fit in fits], plan)
        for (division, fit), covariance in zip(fits, covariances, strict=True):
            division.analysis.estimates.append(_estimates(scored, fit, covariance))
    states, *by_death = (division.analysis for division in divisions)
    notes += states.notes + [f"Time to death: {note}" for it in by_death for note in it.notes]
    return states, by_death[0] if by_death else None


def _has_times_of_death(followed: FollowUp) -> bool:
    return bool(np.isfinite(followed.death).any()) and not followed.status.flagged


def _divided(
    plan: TrialPlan,
    scenarios: Sequence[Scored],
    follow_ups: Sequence[FollowUp],
    derived: dict[str, Covariate],
    names: list[str],
) -> _Division:
    assert plan.states
    effects, terms = read_terms(plan.states.terms), plan.states.terms.strip()
    states = states_of(names, plan, follow_ups[0])
    rows = [
        StateRows(states, effects, derived, followed, it.utility)
        for it, followed in zip(scenarios, follow_ups, strict=True)
    ]
    division = _Division(StateAnalysis(states.subject, states.definition, terms, [], rows[0].left_out, []))
    notes = division.analysis.notes
    division.fits.append(_base_fits(rows[0], plan.states, notes))
    base = division.fits[0][0]
    for name, people in zip([*division.analysis.shown(base.states), *base.events], base.people, strict=True):
        if people < FEW_PEOPLE:
            notes.append(f"The estimate for {name} rests on only {people} people.")
    notes += [f"No row is in {label}." for label in states.always if label not in base.states]

    for scored, own in zip(scenarios[1:], rows[1:], strict=True):
        announce("scenario", len(division.fits), len(scenarios))
        division.fits.append([])
        for model in (it.fit.model for it in division.fits[0]):
            try:
                division.fits[-1].append(own.fit(model))
                notes += [
                    f"{scored.mapping.id}: {note}" for note in division.fits[-1][-1].fit.notes if note not in notes
                ]
            except FitError as error:
                notes.append(f"{scored.mapping.id}: {_failure(model, error)}")
    return division


def _base_fits(rows: StateRows, states: StatesPlan, notes: list[str]) -> list[MarginalFit]:
    """A base case that the user chose is never replaced by another model."""
    fits: list[MarginalFit] = []
    for done, model in enumerate(states.models):
        announce("model", done, len(states.models))
        try:
            fits.append(rows.fit(model))
            notes += fits[-1].fit.notes
        except FitError as error:
            if not fits and ("models" in states.model_fields_set or model == states.models[-1]):
                raise FitError(f"The {model} model cannot be fitted. ", *error.parts) from None
            notes.append(_failure(model, error))
    return fits


def _failure(model: str, error: FitError) -> str:
    return f"The {model} model could not be fitted. {error.worded(in_trial_file)}"


def _mapping_covariances(scored: Scored, fits: Sequence[MarginalFit], plan: TrialPlan) -> list[np.ndarray | None]:
    """Each estimate is a weighted sum of utilities, so one pass through the mapping's draws serves every fit."""
    if not (fits and scored.mapping.covariance):
        return [None] * len(fits)
    shares = [np.zeros((len(fit.contrasts), len(scored.utility))) for fit in fits]
    for fit, own in zip(fits, shares, strict=True):
        own[:, fit.fitted] = fit.contrasts @ fit.fit.row_weights
    changes = scored.parameter_changes(np.vstack(shares), plan.draws, plan.seed)
    assert changes is not None
    parts = np.split(changes, np.cumsum([len(own) for own in shares])[:-1], axis=1)
    return [np.atleast_2d(np.cov(part, rowvar=False)) for part in parts]


def _estimates(scored: Scored, marginal: MarginalFit, of_mapping: np.ndarray | None) -> StateEstimates:
    fit, contrasts, states = marginal.fit, marginal.contrasts, len(marginal.states)
    estimates, sampling = contrasts @ fit.coefficients, contrasts @ fit.covariance @ contrasts.T
    covariance = sampling if of_mapping is None else sampling + of_mapping
    uncertainty = ["sampling" if of_mapping is None else "sampling + parameters", scored.left_out]
    slopes, conversion = np.ones(len(estimates)), ""
    if scored.population is not None:
        age, female = (it[marginal.fitted] for it in scored.population)
        converted = convert_means(
            estimates[:states], scored.mapping.value_set, scored.value_set.id, age=age, female=female
        )
        slopes[:states] = converted.slopes(np.sqrt(covariance.diagonal()[:states]))
        # The rule is for means, so a decrement is the change that it makes in each state's converted mean.
        for at in range(states, len(estimates)):
            absent = estimates[:states] - estimates[at] * marginal.rows[at] / fit.rows
            change = converted.draws(absent + estimates[at]) - converted.draws(absent)
            slopes[at] = np.average(change / estimates[at], weights=marginal.rows[:states])
        estimates = np.append(converted.means, (estimates * slopes)[states:])
        conversion = converted.note
        uncertainty.append("the conversion's own error is left out")
    return StateEstimates(
        mapping=scored.mapping.id,
        value_set=scored.value_set,
        fit=fit.summary(),
        coefficient_freedom=fit.freedom(np.eye(len(fit.names))),
        states=marginal.states,
        events=dict(zip(marginal.events, marginal.rows[states:] / fit.rows, strict=True)),
        people=marginal.people,
        rows=marginal.rows,
        estimates=estimates,
        covariance=covariance * np.outer(slopes, slopes),
        noise=(sampling.diagonal() * slopes**2) ** 2 / fit.freedom(contrasts),
        observed=marginal.observed,
        held_at=marginal.held_at,
        uncertainty="; ".join(filter(None, uncertainty)),
        conversion=conversion,
    )
