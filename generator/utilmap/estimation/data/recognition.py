"""What a table shows though nobody said so: whose rows are one person's, and which questionnaire a column is from."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from utilmap.instruments import built_in
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.instruments.scores import BaseScore
from utilmap.rows.labels import count_people
from utilmap.rows.options import ReadOptions
from utilmap.tables.ids import id_column
from utilmap.tables.names import plain

# Fewer names than this, such as `pain` and `function`, could be any questionnaire's.
_FEWEST_NAMES = 6


def repeating_id(frame: pd.DataFrame, options: ReadOptions) -> str | None:
    """The header of the column that names the person, if anyone has several rows."""
    header = id_column(frame)
    return header if count_people(frame, header, options) < len(frame) else None


def instruments_with(name: str) -> Iterator[Instrument]:
    """The built-in ones that have an item or a score of this name. Only the data can tell which is meant."""
    for entry in built_in.index()["instruments"]:
        if plain(name) in map(plain, [*entry["items"], *entry["scores"]]):
            yield built_in.instrument(entry["id"])


def runs_the_right_way(part: Input | BaseScore, values: np.ndarray, utilities: np.ndarray) -> bool:
    """Whether utility rises towards the end that the instrument calls best."""
    return not part.best or bool(values @ (utilities - utilities.mean()) > 0) == (part.best == "high")


@lru_cache(maxsize=16)
def columns_shown(headers: tuple[str, ...]) -> dict[str, tuple[str, Input]]:
    """The items and scores that these headers leave in no doubt, by plain name, each with its instrument's title."""
    names = set(map(plain, headers))
    shown: dict[str, tuple[str, Input]] = {}
    for entry in built_in.index()["instruments"]:
        own = {name for name in map(plain, [*entry["items"], *entry["scores"]]) if name in names}
        if not (_all_among(entry["items"], names) or _all_among(entry["scores"], names)):
            own = {name for name in own if name.startswith(entry["id"].partition("-")[0])}
        if own:
            instrument = built_in.instrument(entry["id"])
            inputs = [*instrument.items, *filter(None, (score.as_input() for score in instrument.scores))]
            shown = {plain(it.name): (instrument.title, it) for it in inputs if plain(it.name) in own} | shown
    return {name: found for name, found in shown.items() if not _is_only_numbered(name)}


def _all_among(parts: Sequence[str], names: Collection[str]) -> bool:
    telling = [name for name in map(plain, parts) if not _is_only_numbered(name)]
    return len(telling) >= _FEWEST_NAMES and all(name in names for name in telling)


def _is_only_numbered(name: str) -> bool:
    """Any questionnaire may call its items q1, q2 and so on."""
    return name.rstrip("0123456789") == "q"
