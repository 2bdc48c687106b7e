"""The predictor sets that a study adds unasked: the items behind the scores that its file names."""

from collections.abc import Iterator

import pandas as pd

from utilmap.estimation.data.formula import read_formula
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.data.recognition import instruments_with
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.study.setup.plan import StudyPlan
from utilmap.study.setup.summands import summands_in
from utilmap.study.setup.terms import mean_terms, quoted
from utilmap.tables.names import plain


def plans_with_items(plan: StudyPlan, frame: pd.DataFrame, sample: Problem) -> Iterator[StudyPlan]:
    """One for each instrument that the severity score may belong to, and then one for a questionnaire unknown here."""
    if plan.models is not None or not plan.predictors or not plan.items or plan.reading.inputs == "scores":
        return
    named = sample.glossary.instrument
    for instrument in [named] if named else instruments_with(plan.severity_score):
        own = {plain(part.name) for part in [*instrument.items, *instrument.scores]}
        items = {item.name: item.whole for item in _items_behind(plan, instrument)}
        ranges = {column: ends for column, ends in plan.ranges.items() if plain(column) not in own}
        yield from _widened(plan.model_copy(update={"instrument": instrument.id, "ranges": ranges}), items, own)
    if not named:
        scores, ranges = summands_in(frame, sample, plan.reading)
        own, items = set(map(plain, [*scores, *ranges])), dict.fromkeys(map(quoted, ranges), True)
        yield from _widened(plan.model_copy(update={"ranges": ranges | plan.ranges}), items, own)


def _items_behind(plan: StudyPlan, instrument: Instrument) -> list[Input]:
    wanted = {plain(name) for text in plan.predictors.values() for name in read_formula(text).variables}
    for score in reversed(instrument.scores):
        if plain(score.name) in wanted:
            wanted |= set(map(plain, score.sources))
    return [item for item in instrument.items if plain(item.name) in wanted and not item.optional]


def _widened(plan: StudyPlan, is_whole: dict[str, bool], own: set[str]) -> Iterator[StudyPlan]:
    """With the items as numbers and as levels, unless the file has that set, in place of the questionnaire's `own`."""
    first = mean_terms(next(iter(plan.predictors.values())))
    others = [term for term in first if own.isdisjoint(map(plain, read_formula(term).variables))]
    versions = {"items": list(is_whole), "item levels": [f"C({it})" if is_whole[it] else it for it in is_whole]}
    sets, known = {}, [set(read_formula(text).equations["mean"]) for text in plan.predictors.values()]
    for name, terms in versions.items() if len(is_whole) > 1 else ():
        text = " + ".join([*terms, *others])
        if (effects := set(read_formula(text).equations["mean"])) not in known:
            sets[f"{name} (added)" if name in plan.predictors else name] = text
            known.append(effects)
    if sets:
        yield plan.model_copy(update={"predictors": plan.predictors | sets, "severity": plan.severity_score})
