"""An instrument's scale scores for a table of answers."""

from functools import cache
from typing import Unpack

import numpy as np
import pandas as pd

from utilmap.errors import MappingError
from utilmap.instruments import built_in
from utilmap.instruments.form import Form, forms_for
from utilmap.rows.answers import Answers
from utilmap.rows.idle import refuse_idle_codes
from utilmap.rows.options import ReadKeywords, ReadOptions
from utilmap.rows.reading import Data, read_data, returned, with_warnings


def score(
    instrument: str, frame: Data, *, keep_columns: bool | None = None, **options: Unpack[ReadKeywords]
) -> pd.DataFrame:
    """A column for each score, then `scoring_status`, on the frame's index. The options are those of `predict`."""
    if not isinstance(instrument, str):
        raise MappingError(
            f'The first argument is an instrument\'s id, such as "oks", not {type(instrument).__name__}.'
        )
    reading = ReadOptions.of(**options)
    table, answers = read = read_data(frame, scoring_forms(instrument), reading)
    refuse_idle_codes(answers.layout, answers.coding, reading)
    return with_warnings(returned(frame, read, score_columns(answers, table.index), reading, keep_columns, rename=True))


def score_columns(answers: Answers, index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(scale_scores(answers) | {"scoring_status": answers.statuses.texts()}, index=index)


@cache
def scoring_forms(instrument: str) -> dict[str, Form]:
    known = built_in.instrument(instrument)
    if not known.scores:
        raise MappingError(
            f"{known.title} has no scale scores. For its utility, use a value set as the mapping, "
            f"such as {known.id}-uk."
        )
    return {"items": forms_for([it.name for it in known.scores], known)["items"]}


def scale_scores(answers: Answers) -> dict[str, np.ndarray]:
    """A row with an invalid answer has no scores. One with too many blanks keeps the scores that it can."""
    invalid = answers.statuses.are("invalid")
    return {name: np.where(invalid, np.nan, answers.variables[name]) for name in answers.form.wanted}
