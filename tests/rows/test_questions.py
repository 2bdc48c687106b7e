"""Headers that are questions. These are made up around the key words, and are no questionnaire's own sentences."""

import pandas as pd
import pytest

from utilmap import DataError
from utilmap.instruments import built_in
from utilmap.rows.answers import read_frame
from utilmap.rows.options import ReadOptions
from utilmap.rows.search import item_forms

ASKING = [id_ for id_ in built_in.paths("instruments") if built_in.instrument(id_).asks]
EQ5D = ["Q7. Mobility today", "Q8. Self-care today", "Q9. Usual activities", "Q10. Pain/discomfort"]
EQ5D += ["Q11. Anxiety / depression: tick one"]


def columns(id_, headers, **options):
    table = pd.DataFrame([[1] * len(headers)], columns=headers)
    options = ReadOptions.of(coding=built_in.instrument(id_).default_coding, **options)
    return {
        name: headers[it.position] for name, it in read_frame(item_forms(id_), table, options).layout.columns.items()
    }


@pytest.mark.parametrize("id_", ASKING)
def test_the_words_choose_the_item_whatever_its_number(id_):
    asks = reversed(built_in.instrument(id_).asks.items())
    expected = {
        name: f"Q{number}. Of late, {keys.split('|')[0].replace('*', 'x and ')}?"
        for number, (name, keys) in enumerate(asks, 1)
    }
    assert columns(id_, ["id", *expected.values()]) == expected


def test_a_like_question_elsewhere_in_the_survey_is_not_taken():
    found = columns("eq5d-5l", ["Q1. Do you own a mobility scooter?", "Q2. Your age", *EQ5D])
    assert list(found.values()) == EQ5D


def test_a_question_that_its_words_do_not_settle_must_be_named():
    headers = [*EQ5D[:4], "Q11. Your mood"]
    with pytest.raises(DataError, match="No column was found for ad"):
        columns("eq5d-5l", headers)
    assert list(columns("eq5d-5l", headers, columns={"ad": headers[-1]}).values()) == headers


def test_a_questionnaire_asked_twice_is_not_guessed_at():
    again = [f"Q{number}. {header.partition(' ')[2]}" for number, header in enumerate(EQ5D, 21)]
    with pytest.raises(DataError, match="each match the input mo"):
        columns("eq5d-5l", EQ5D + again)


def test_the_examples_in_a_header_are_no_part_of_its_name():
    headers = ["MOBILITY", "SELF-CARE", "USUAL ACTIVITIES (e.g. work or study)", "PAIN / DISCOMFORT", "ANXIETY"]
    assert len(columns("eq5d-5l", headers)) == 5
