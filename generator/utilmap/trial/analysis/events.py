"""Which questionnaires were answered during an adverse event, from a table such as ADAE with a row an event."""

from dataclasses import replace

import numpy as np
import pandas as pd

from utilmap.errors import DataError
from utilmap.messages import Setting
from utilmap.rows.options import ReadOptions
from utilmap.rows.reading import arrange
from utilmap.tables.distinct import keys_of
from utilmap.tables.ids import id_column
from utilmap.tables.names import plain
from utilmap.tables.origin import called
from utilmap.trial.analysis.terms import Covariate
from utilmap.trial.follow_up import FollowUp
from utilmap.trial.times import LONGEST_YEARS, cells_in, headers_like

# An event's start and end: ADaM's names, and then SDTM's.
_DAYS = ("astdy", "aendy"), ("aestdy", "aeendy")
_DATES = ("astdt", "aendt"), ("aestdtc", "aeendtc")
_ROUNDING = 1e-9


def during_events(path: str, where: list[str], followed: FollowUp, id_header: str) -> Covariate:
    """By row: 1 from an event's first day to its last, and for good if it has no end."""
    clock, events = followed.clock, arrange(path, ReadOptions.of(where=where))
    own_id = next(iter(headers_like(events, plain(id_header))), id_column(events))
    _, firsts = np.unique(followed.person, return_index=True)
    people = pd.Index(keys_of(cells_in(clock.frame, id_header).iloc[firsts].to_numpy()))
    person = people.get_indexer(keys_of(cells_in(events, own_id).to_numpy())) if own_id else np.full(len(events), -1)
    if (person < 0).all():
        raise DataError(f"{called(events)} has none of the ids in {id_header!r}. Check ", Setting("events"), ".")

    events, person = events[person >= 0], person[person >= 0]
    pairs = [headers_like(events, *it) for it in ((*_DATES, *_DAYS) if clock.dated else (*_DAYS, *_DATES))]
    if not (headers := next((pair for pair in pairs if len(pair) == 2), None)):
        raise DataError(f"{called(events)} needs each event's start and end: ASTDY and AENDY, or ASTDT and AENDT.")
    origin = None if clock.origin is None else clock.origin[firsts][person]
    own_clock = replace(clock, frame=events, origin=origin, like=headers[0])
    start, end = (own_clock.years(header, -LONGEST_YEARS) for header in headers)
    if wrong := np.count_nonzero(np.isnan(start) | (end < start)):
        raise DataError(
            f"In {called(events)}, {wrong:,} event(s) have no {headers[0]}, or end before it. Correct them, or leave "
            "them out with ",
            Setting("events_where"),
            ".",
        )

    rows = pd.DataFrame({"person": followed.person, "years": followed.years}).reset_index()
    met = rows.merge(pd.DataFrame({"person": person, "start": start - _ROUNDING, "end": end + _ROUNDING}))
    during = met.loc[(met["years"] >= met["start"]) & ~(met["years"] > met["end"]), "index"]
    return Covariate(1.0 * rows["index"].isin(during).to_numpy())
