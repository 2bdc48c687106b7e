"""The Person sheet: one questionnaire down the page, its utility, and the working in words and numbers."""

from typing import Any

from utilmap.algebra.tree import Call, Notation, Reference, render
from utilmap.instruments.inputs import Input
from utilmap.mapping.examples import example_person
from utilmap.workbook.calculator.coefficients_sheet import Numbers
from utilmap.workbook.calculator.entry_list import EntryList, if_in_place
from utilmap.workbook.calculator.evidence import lone_objections
from utilmap.workbook.calculator.lines import Line
from utilmap.workbook.calculator.row_table import highlight_status
from utilmap.workbook.calculator.working import Working
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, Sheet, as_range
from utilmap.workbook.toolkit.entries import of_people
from utilmap.workbook.toolkit.plan import Plan

_VALUE = styles.NUMBER | styles.CENTRED
_WORKED = _VALUE | {"font_color": styles.GREY}
_HEADER = styles.HEADER | styles.CENTRED
_STEP = _VALUE | styles.SIX_DECIMALS
_MOST_LEVELS_LISTED = 12
_MOST_WORDS = 900
_SECTIONS = {
    "Scoring": "Scores",
    "Model": "The model",
    "Cautions": "Cautions",
    "Verdict": "Whether the answers can be scored",
    "Block checks": "Signs that the answers are not what is asked for",
}
_IN_WORDS = Notation(
    {"+": " + ", "-": " - ", "*": " \N{MULTIPLICATION SIGN} ", "/": " / ", ",": ", "},
    function=lambda name: name.removeprefix("_xlfn."),
)


def write_person(book: Book, sheet: Sheet, numbers: Numbers) -> None:
    plan, inputs = numbers.plan, numbers.plan.form.inputs
    person = example_person(plan.mapping, plan.form, 0.5)
    person = {entry.name: person[entry.name] for entry in inputs if not entry.optional}
    working = Working(plan, of_people(plan.form, [person], plan.coding))
    evidence = working.evidence(alone=True) if lone_objections(plan.form) else None
    working.score(evidence.reason() if evidence else "")
    blocks = Blocks(sheet, text_span=6)
    sheet.set_widths(0, 40, 15, 16, 30, 10, 10)
    blocks.line("One person", styles.TITLE)
    blocks.line("The yellow cells start with an example. Replace every one, and clear any that has no answer.")
    result_row = blocks.row
    blocks.row += 2
    blocks.labelled("Value set", numbers.value_set["title"], styles.PARAGRAPH, span=5)
    if plan.offers_codings:
        blocks.labelled("Coding (set on the Calculator sheet)", numbers.coding_in_use(), styles.PARAGRAPH, span=5)
    if plan.mapping.covariance:
        state = f'IF(IFERROR({numbers.psa_switch}=0,FALSE),"The estimates","One random draw: PSA is on")'
        blocks.labelled("Parameters", Formula(state, "The estimates"), styles.PARAGRAPH, span=5)
    sheet.freeze(result_row + 2)

    blocks.heading("Answers")
    sheet.put(blocks.row, 0, "Question", styles.HEADER)
    sheet.put_row(blocks.row, 1, ["Answer", "Name", "Allowed", "As read", "Checked"], _HEADER)
    top = blocks.row + 1
    answers, names, allowed, read, checked = (sheet.area(top, column, len(inputs)) for column in range(1, 6))
    places = {working.utility: sheet.area(result_row, 1), working.status: sheet.area(result_row + 1, 1)}
    entry_list = EntryList(book, "Person_Entered", answers, ["Answer"])
    cells: dict[Any, Any] = {("names",): as_range(names.local), ("allowed",): as_range(allowed.local)}
    cells["filled",] = entry_list.filled()
    for at, entry in enumerate(inputs):
        sheet.put(top + at, 0, numbers.label(entry), styles.PARAGRAPH)
        sheet.put(top + at, 1, working.entries.cells[entry.name][0], styles.INPUT)
        cells["answer", entry.name] = entry_list.cell(at + 1)
        sheet.put(top + at, 2, entry.name, styles.SMALL_PRINT | styles.CENTRED | {"indent": 0})
        sheet.put(top + at, 3, numbers.allowed(entry), styles.SMALL_PRINT)
        _offer_answers(sheet, answers.cell(at), plan, entry)
        places |= {working.read[entry.name]: read.cell(at), working.checked[entry.name]: checked.cell(at)}
    blocks.row = top + len(inputs)
    looks = dict.fromkeys(places, _WORKED) | {
        working.utility: styles.RESULT | {"font_size": 18},
        working.status: styles.PARAGRAPH,
    }

    for section, title in _SECTIONS.items():
        lines = [line for line in working.lines if line.section == section]
        if lines := [working.in_use, *lines] if section == "Verdict" else lines:
            _list_lines(blocks, working, title, lines, places)

    def address(reference: Reference) -> Any:
        match reference.key:
            case Line() as line:
                return places[line].relative
            case ("lines", first, last):
                return f"{places[first].local}:{places[last].local}"
            case ("column", Line() as line):
                return as_range(places[line].local)
            case ("typed", place):
                return entry_list.cell(place)
        return numbers.live.get(reference) or cells[reference.key]

    stop = Formula(numbers.problem(evidence.write(blocks, address)), evidence.reason()) if evidence else None
    stop = stop or Formula(numbers.problem(), "")
    stop_cell = blocks.labelled("Any problem with the settings", stop, styles.SMALL_PRINT, span=5)
    cells["stop",], guard = stop_cell.local, entry_list.guard(sheet, 7, stop_cell)
    sheet.print_as(sheet.area(0, 0, blocks.row, 6))
    for line, area in places.items():
        work = working.lines.placed(line.formula, address)
        if line in (working.utility, working.status):
            work = if_in_place(guard, work, line.is_text)
        formula = Formula(work, line.stored(0, 1)[0])
        look = looks.get(line, styles.SMALL_PRINT if line.is_text else _STEP if line.has_decimals else _VALUE)
        sheet.put(area.row, area.column, formula, look, span=5 if line.is_text else 1)
    sheet.put(result_row, 0, "Utility", styles.TEXT | styles.TITLE)
    sheet.put(result_row + 1, 0, "Status", styles.TEXT)
    sheet.heights[result_row + 1] = 33
    highlight_status(sheet, places[working.status])
    sheet.highlight(answers, f'OR({checked.relative}="invalid",{checked.relative}="missing")', styles.BAD)
    book.names |= {"Person_Answers": answers, "Person_Utility": places[working.utility]}
    book.names["Person_Status"] = places[working.status]


def _offer_answers(sheet: Sheet, cell: Area, plan: Plan, entry: Input) -> None:
    low, high = plan.widest_span(entry)
    if entry.words:
        sheet.offer(cell, entry.labels or ["female", "male"], insist=False)
    elif entry.whole and high - low < _MOST_LEVELS_LISTED:
        sheet.offer(cell, [str(level) for level in range(int(low), int(high) + 1)], insist=False)


def _list_lines(blocks: Blocks, working: Working, title: str, lines: list[Line], places: dict[Line, Area]) -> None:
    sheet = blocks.sheet
    legend = "[ ] is an earlier step, b( ) a number on the Coefficients sheet, and N( ) is 1 if true and 0 if not."
    notes = {_SECTIONS["Model"]: legend, _SECTIONS["Verdict"]: "A step that holds shows 1."}
    blocks.heading(title, notes.get(title, ""))
    sheet.put(blocks.row, 0, "Step", styles.HEADER)
    sheet.put(blocks.row, 1, "Value", _HEADER)
    sheet.put(blocks.row, 2, "How", styles.HEADER, span=4)
    for row, line in enumerate(lines, blocks.row + 1):
        words = _in_words(working, line) if line.section in ("Scoring", "Model", "Cautions") else None
        label = line.label[:1].upper() + line.label[1:]
        if line.is_text:
            # A message needs the whole width of the page.
            sheet.put(row, 0, f"{label}: where {words}" if words else label, styles.PARAGRAPH | {"font_size": 9})
        else:
            sheet.put(row, 0, label, styles.PARAGRAPH)
            sheet.put(row, 2, words, styles.SMALL_PRINT, span=4)
        places[line] = sheet.area(row, 1)
    blocks.row += 1 + len(lines)


def _in_words(working: Working, line: Line) -> str:
    names = {checked: name for name, checked in working.checked.items()}

    def name(reference: Reference) -> str:
        match reference.kind, reference.key:
            case "step", at:
                return f"[{working.lines.of_steps[at].label}]"
            case "cell", other:
                return names.get(other) or f"[{other.label}]"
            case "choice", (_, key):
                return f"b({key})"
            case "parameter", key:
                return f"b({key.rpartition('/')[2]})"
        return f"b({reference.key})"

    # A caution is IF(its condition, its text, "").
    work = line.work.arguments[0] if line.section == "Cautions" and isinstance(line.work, Call) else line.work
    words = render(work, name, _IN_WORDS)
    return words if len(words) <= _MOST_WORDS else words[:_MOST_WORDS] + " ... (the cell has the whole formula)"
