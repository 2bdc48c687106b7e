"""A range that starts with a row of headers, whose columns are then found by name and not by place."""

from utilmap.algebra.tree import Node, Reference, call, written
from utilmap.instruments.form import Form
from utilmap.workbook.drop_in.chain import lambda_of, let, variable
from utilmap.workbook.toolkit.reading import INVALID, words_of

_ANSWERS, _TOP, _NAME, _OWN, _HITS, _CELL = map(variable, ("answers", "top", "name", "own", "hits", "cell"))
_LINE = variable("line")
_ROWS_SEARCHED = 20
_FIRST_ROW = written("_xlfn.TAKE({},1)", _ANSWERS)
_AS_TEXT = (_TOP, call("_xlfn.MAP", _FIRST_ROW, lambda_of([_CELL], written('IFERROR(TRIM({}),"")', _CELL))))


def found_columns(names: Reference, own_headers: Reference) -> Node:
    """The function that gives each input's column: 0 if none has its header, and less if several have."""
    hits = written('1*({}=IF(TRIM({own})="",{},TRIM({own})))', _TOP, _NAME, own=_OWN)
    column = written("IF(SUM({it})=1,SUM({it}*_xlfn.SEQUENCE(1,COLUMNS({}))),-SUM({it}))", _ANSWERS, it=_HITS)
    each = lambda_of([_NAME, _OWN], let([(_HITS, hits)], column))
    return lambda_of([_ANSWERS], let([_AS_TEXT], call("_xlfn.MAP", names, own_headers, each)))


def has_headers(form: Form, find: str, read_number: str) -> Node:
    """The function that says whether a range has them. The other arguments are the names of functions."""
    headed = _names_inputs(form, find, _ANSWERS)
    if sum(not words_of(entry) for entry in form.inputs) > 1:
        # Headers that name no input are different words, where a row of answers has numbers.
        is_word = lambda_of([_CELL], written("N({}={})", call(read_number, _CELL), INVALID))
        counts = call("SUM", call("_xlfn.MAP", _FIRST_ROW, is_word)), written("COLUMNS(_xlfn.UNIQUE({},TRUE))", _TOP)
        unknown = written("IFERROR(MIN({},{})=MAX(2,COLUMNS({})),FALSE)", *counts, _ANSWERS)
        headed = let([_AS_TEXT], call("OR", headed, unknown))
    return lambda_of([_ANSWERS], headed)


def has_late_headers(form: Form, find: str) -> Node:
    """Whether a range's headers stand beneath titles or empty rows. Its columns must not then be taken by place."""
    each = lambda_of([_LINE], call("N", _names_inputs(form, find, _LINE)))
    return written("IFERROR(SUM(_xlfn.BYROW(_xlfn.TAKE({},{}),{}))>0,FALSE)", _ANSWERS, _ROWS_SEARCHED, each)


def _names_inputs(form: Form, find: str, rows: Reference) -> Node:
    """Whether the first row does. An input called female proves nothing, since that is also an answer."""
    words = {word for entry in form.inputs for word in words_of(entry)}
    also_answers = sum(entry.name.lower() in words for entry in form.inputs)
    return written("SUM(1*({}<>0))>{}", call(find, rows), also_answers)


def unmatched(columns: Reference, names: Reference, sheet: str) -> Node:
    """Why the headers will not do, or empty text."""
    name = written("INDEX({},_xlfn.XMATCH(MIN({it}),{it}))", names, it=columns)
    advice = f"; if yours has another header, type that beside it on the sheet {sheet}"
    return written('IF(MIN({})>0,"",{}&{}&{})', columns, "the header row needs exactly one column for ", name, advice)
