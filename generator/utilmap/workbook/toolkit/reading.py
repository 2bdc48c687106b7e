"""The formulas that read one cell as typed or pasted, as `tables.cells` does in Python.

Each gives a number, the text `blank` for no answer, or "invalid". None gives an error.
"""

import math
from typing import Any

from utilmap.algebra.tree import Node, Reference, call, joined, written
from utilmap.instruments.inputs import Input
from utilmap.tables.cells import BLANK_WORDS, parse_cell

# Blank is for an answer that the row may do without.
INVALID, MISSING, BLANK = "invalid", "missing", "blank"
# A cell for the sheet to place, in which the user says "yes" if no formula among the answers reads an empty cell.
ZEROS_CONFIRMED = Reference("cell", ("confirmed", "zeros"))
ZEROS_HINT = "While this is no, a 0 from a formula is not scored, since a link to an empty cell gives 0 too."
_NUMBER_CHARACTERS = written('{{0,1,2,3,4,5,6,7,8,9,".","-","+"}}')


def linked_zero_words(sheet: str) -> str:
    """`sheet` is the one with the cell that confirms it."""
    return (
        'a 0 from a formula, which may stand for an empty cell (write each link as =IF(link="","",link) or, if no '
        f'linked cell is empty, set "Zeros confirmed" to yes on the sheet {sheet})'
    )


def read_number(cell: Any, blank: str = MISSING) -> Node:
    # LibreOffice counts TRUE as a number.
    from_text = _unless_blank(cell, blank, _value(cell))
    return written("IF(ISLOGICAL({c}),{},IF(ISNUMBER({c}),{c},{}))", INVALID, from_text, c=cell)


def _is_bare_link(cell: Any) -> Node:
    """Whether a cell holds a formula that may give 0 for an empty cell, as any may but `=IF(link="","",link)`, unless
    the user has confirmed that none does.

    With its `=""` turned into a bracket, that one has its ending, `link)`, straight after a `(` too. It is an error
    for an array, which has no cells to ask, and in Excel 2010 and ironcalc, which cannot ask one.
    """
    text = call("SUBSTITUTE", call("_xlfn.FORMULATEXT", cell), " ", "")
    ending = written("MID({t},FIND({},{t})+7,999)", '=""', t=text)
    passes_blanks = written('FIND("("&{},SUBSTITUTE({},{},")"))', ending, text, '=""')
    doubted = written('IFERROR({}<>"yes",TRUE)', ZEROS_CONFIRMED)
    return written("IF(_xlfn.ISFORMULA({}),AND({},ISERROR({})),FALSE)", cell, doubted, passes_blanks)


def is_linked_zero(cell: Any) -> Node:
    # To LibreOffice, FALSE is a formula that gives 0.
    return written("IFERROR(IF({c}=0,IF(ISLOGICAL({c}),FALSE,{}),FALSE),FALSE)", _is_bare_link(cell), c=cell)


def spills_zeros(answers: Any, headers: Any = 0) -> Node:
    """Whether the block has a 0, and one formula over a range seems to fill it. Only its first cell shows that."""
    first, second = (call("INDEX", answers, written("{}+{}", headers, row) if headers else row, 1) for row in (1, 2))
    over_a_range = written('FIND(":",_xlfn.FORMULATEXT({}))>0', first)
    alone = written("NOT(OR(_xlfn.ISFORMULA({it}),ISBLANK({it})))", it=second)
    return written(
        "IFERROR(IF(AND({},{},{}),COUNTIF({},0)>0,FALSE),FALSE)", over_a_range, alone, _is_bare_link(first), answers
    )


def words_of(entry: Input) -> dict[str, float]:
    """The answers, in lower case, of an input that takes words; none for a number."""
    if entry.kind == "sex" and entry.name in ("female", "male"):
        return entry.words | {"1": float(entry.name == "female"), "0": float(entry.name == "male")}
    return entry.words


def read_answer(entry: Input, cell: Any, blank: str = MISSING) -> Node:
    """Still in the coding of entry, and not yet checked against the input's range."""
    if not (words := words_of(entry)):
        return read_number(cell, blank)
    codes = {parse_cell(word): value for word, value in words.items() if math.isfinite(parse_cell(word))}
    tests: dict[float, list[Node]] = {}
    for word, value in words.items():
        if parse_cell(word) not in codes:
            tests.setdefault(value, []).append(written("TRIM({})={}", cell, " ".join(word.split())))
    either = {value: call("OR", *it) if len(it) > 1 else it[0] for value, it in tests.items()}
    if entry.kind == "sex":
        unknown = _coded(cell, codes, INVALID) if codes else INVALID
        if entry.share:
            between = "IF(AND({it}>0,{it}<1),{it},{})"
            percentage = written("IFERROR({}/100,0)", _value(written('SUBSTITUTE({},"%","",1)', cell)))
            as_text = written('IF(MID({t},LEN({t}),1)="%",{},{})', percentage, _value(cell), t=call("TRIM", cell))
            unknown = written(between, unknown, it=written("IF(ISNUMBER({c}),{c},{})", as_text, c=cell))
        found = written("IF({},1,IF({},0,{}))", either[1], either[0], unknown)
    else:
        # Flat, since IF nests only 64 deep. No label gives 0, which is outside every category's range.
        matches = [written("{}*({})", value, test) for value, test in either.items()]
        found = joined("+", [*matches, _coded(cell, codes, 0)] if codes else matches)
    read = _unless_blank(cell, blank, found, words)
    return read if words.keys() & {"true", "false"} else written("IF(ISLOGICAL({}),{},{})", cell, INVALID, read)


def _coded(cell: Any, codes: dict[float, float], otherwise: Any) -> Node:
    """Answers that are numbers match by value: 7, "07" and "7.0" are one."""
    known, meant = joined(",", codes), joined(",", codes.values())
    number = written("IF(ISNUMBER({c}),{c},{})", _value(cell), c=cell)
    return written("IFERROR(INDEX({{{}}},1,MATCH({},{{{}}},0)),{})", meant, number, known, otherwise)


def _value(cell: Any) -> Node:
    """Text as a number, the same in every country, or an error. VALUE alone takes $3, 1,000, 50% and dates."""
    text = call("TRIM", cell)
    plain = written('SUMPRODUCT(LEN({t})-LEN(SUBSTITUTE({t},{},"")))=LEN({t})', _NUMBER_CHARACTERS, t=text)
    # Half, as text, has the computer's decimal mark. The exponent stops 1-2 from being a date.
    return written('IF({},VALUE(SUBSTITUTE({},".",MID(1/2,2,1))&"E0"),NA())', plain, text)


def _unless_blank(cell: Any, blank: str, otherwise: Node, answers: dict[str, float] | None = None) -> Node:
    tests = [written("TRIM({})={}", cell, word.upper()) for word in BLANK_WORDS if word not in (answers or {})]
    return written("IFERROR(IF({},{},{}),{})", call("OR", *tests), blank, otherwise, INVALID)
