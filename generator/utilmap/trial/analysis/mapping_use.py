"""What one mapping made of a table, counted in rows and in people."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from utilmap.instruments.form import Form
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.applicability import applicability
from utilmap.mapping.mapping import Mapping
from utilmap.mapping.prediction import predict
from utilmap.rows.options import ReadOptions
from utilmap.rows.report import ReadingReport, reading_report
from utilmap.rows.status import Status
from utilmap.trial.grouping import known_people
from utilmap.trial.scored import Scored

# In the order of a report. A refusal's own text can quote a cell, so refusals are only counted.
_OUTCOMES = {
    "ok": "Scored",
    "caution": "Scored with a caution",
    "missing": "Not scored: missing answers",
    "invalid": "Not scored: an invalid answer",
}


@dataclass(frozen=True)
class MappingUse:
    mapping: Mapping
    # The one that results are reported on, and whether means are converted to reach it.
    value_set: ValueSet
    converted: bool
    # None where the utilities came ready-made, in a column.
    form: Form | None
    # Those with a utility.
    people: int
    rows: int
    reading: ReadingReport
    # As `ReadOptions` has them.
    missing_codes: tuple[tuple[str, str], ...]
    # `outcome`, `rows` and `people`.
    outcomes: pd.DataFrame
    # None where no mapping was estimated on anyone.
    applicability: pd.DataFrame | None
    # In rising order, and before any conversion.
    utilities: np.ndarray


def use_of(
    scored: Scored, frame: pd.DataFrame, options: ReadOptions, id_header: str | None, person: np.ndarray | None = None
) -> MappingUse:
    """`person` is by row, if the ids have been read already."""
    person = known_people(frame, id_header, options) if person is None else person
    mapping, answers, has_utility = scored.mapping, scored.answers, np.isfinite(scored.utility)
    if answers is None:
        outcomes = np.where(has_utility, "With a utility", "With no utility")
        order = ["With a utility", "With no utility"]
    else:
        statuses = predict(mapping, answers).statuses
        outcomes = np.array([_outcome(status) for status in statuses.distinct], object)[statuses.codes]
        ranked = sorted(statuses.counts(), key=lambda status: list(_OUTCOMES).index(status.kind))
        order = list(dict.fromkeys(map(_outcome, ranked)))
    counts = pd.Series(person).groupby(outcomes).agg(rows="size", people="nunique").reindex(order).dropna().astype(int)
    return MappingUse(
        mapping=mapping,
        value_set=scored.value_set,
        converted=scored.population is not None,
        form=answers.form if answers else None,
        people=len(np.unique(person[has_utility])),
        rows=int(has_utility.sum()),
        reading=reading_report(frame, answers, options, id_header),
        missing_codes=options.missing,
        outcomes=counts.rename_axis("outcome").reset_index(),
        applicability=applicability(mapping, answers) if answers and not mapping.model.is_tariff else None,
        utilities=np.sort(scored.utility[has_utility]),
    )


def _outcome(status: Status) -> str:
    return f"{_OUTCOMES['caution']}: {status.reason}" if status.kind == "caution" else _OUTCOMES[status.kind]
