"""From scored rows to group means or QALYs: the step that `summarise` and `psa` share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.progress import announce
from utilmap.rows.options import ReadOptions
from utilmap.rows.report import ReadingReport, reading_report
from utilmap.trial.basis import Basis
from utilmap.trial.curves import end_weights
from utilmap.trial.data_cut import censored_on_leaving, deaths_go_unrecorded
from utilmap.trial.design import Design
from utilmap.trial.follow_up import FollowUp, follow_ups
from utilmap.trial.grouping import grouping_of, known_people
from utilmap.trial.means import Means, row_means
from utilmap.trial.qalys import qaly_means
from utilmap.trial.scored import Scored
from utilmap.trial.times import Clock


class GroupEstimate(NamedTuple):
    scored: Scored
    means: Means
    reading: ReadingReport

    def basis(self, sources: Sequence[str]) -> Basis:
        """`sources` are the kinds of uncertainty that the results include."""
        scored, used = self.scored, self.means.used
        left_out = [scored.left_out, "the conversion's own error is left out" if scored.conversion else ""]
        return Basis(
            mapping=scored.mapping.id,
            value_set=scored.value_set.id,
            people=len(np.unique(self.means.person[used])) if self.means.by_row else int(self.means.n.sum()),
            rows=int(used.sum()),
            rows_left_out=int((~used).sum()),
            uncertainty="; ".join(filter(None, [" + ".join(sources), *left_out])),
            person=self.reading.id_column,
            cautions=scored.cautions,
            notes=tuple(filter(None, [*self.means.notes, scored.on_invalid, scored.conversion])),
            reading=self.reading,
        )


def estimates(
    scenarios: Sequence[Scored],
    frame: pd.DataFrame,
    design: Design,
    reading: ReadOptions,
    followed: Sequence[FollowUp] = (),
) -> Iterator[GroupEstimate]:
    """`followed` saves reading the visits again, where the caller has them."""
    if design.time:
        followed = followed or follow_ups(frame, design, reading, [it.utility for it in scenarios])
        results = _of_visits(scenarios, followed, design)
    else:
        results = (_of_rows(scored, frame, design, reading) for scored in scenarios)
    for done, (reported, means) in enumerate(results, 1):
        announce("mapping", done, len(scenarios))
        yield GroupEstimate(
            reported, means, reading_report(frame, reported.answers, reading, design.person_header(frame))
        )


def _of_visits(
    scenarios: Sequence[Scored], followed: Sequence[FollowUp], design: Design
) -> Iterator[tuple[Scored, Means]]:
    reported = list(map(converted_by_visit, scenarios, followed))
    if design.censor_leavers:
        followed = [censored_on_leaving(own, inferred=False) for own in followed]
    elif deaths_go_unrecorded(followed[0], reported[0].utility, design, reported[0].value_set):
        followed = list(map(censored_on_leaving, followed))
    for scored, own in zip(reported, followed, strict=True):
        yield scored, qaly_means(own, scored.utility, design, scored.value_set)


def converted_by_visit(scored: Scored, followed: FollowUp) -> Scored:
    """A conversion applies to each arm's mean at each visit among the living, so that death stays 0."""
    visits = len(followed.schedule.years)
    visit = np.where(followed.visit >= 0, followed.visit, followed.schedule.nearest(followed.years))
    cells = np.where(followed.used, followed.grouping.codes * visits + visit, -1)
    return scored.converted(cells, np.tile(np.arange(visits), len(followed.labels)))


def _of_rows(scored: Scored, frame: pd.DataFrame, design: Design, reading: ReadOptions) -> tuple[Scored, Means]:
    grouping = grouping_of(frame, design.by, reading)
    person = known_people(frame, design.person_header(frame), reading)
    scored = scored.converted(grouping.codes)
    if not design.duration:
        return scored, row_means(grouping, person, scored.utility, np.ones(len(frame)))
    years = Clock(frame, reading, design.years_per_unit, design.duration).years(design.duration)
    means = row_means(grouping, person, scored.utility, np.add(*end_weights(np.zeros(len(years)), years, design.rate)))
    if not means.used.any():
        raise DataError(f"No QALYs could be had: no row has both a utility and a time in {design.duration!r}.")
    mean_years = row_means(grouping, person, years, np.where(means.used, 1, np.nan)).mean
    note = f"The figures are QALYs, discounted at {design.rate:.1%} a year."
    return scored, replace(means, details={"mean_years": mean_years}, notes=(note,))
