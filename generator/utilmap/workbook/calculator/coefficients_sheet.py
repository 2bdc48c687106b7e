"""The Coefficients and PSA sheets: every number that a formula uses, in a labelled cell."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from utilmap.algebra.expression import Expression
from utilmap.algebra.formulas import Formulas
from utilmap.algebra.namespace import Table
from utilmap.algebra.tree import Node, Reference, node_of
from utilmap.instruments.inputs import Input
from utilmap.instruments.value_set import ValueSet
from utilmap.trial.draws import mean_draw
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks, Places
from utilmap.workbook.toolkit.book import Area, Book, Formula, Sheet, quoted
from utilmap.workbook.toolkit.evidence import DECLARED, Confirmable, confirmation, confirming_cell, declared_coding
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.psa_block import psa_block
from utilmap.workbook.toolkit.reading import ZEROS_CONFIRMED

_PRINTED_ROWS, _PRINTED_COLUMNS, _PRINTED_PARAMETERS = 150, 7, 14
_LABEL_WIDTH, _NUMBER_WIDTH = 44, 19
_PARAGRAPH = styles.TEXT | styles.WRAPPED


@dataclass
class Numbers:
    """Where the other sheets find what these two hold."""

    plan: Plan
    # By reference: as in use, and as published, whatever the drop-downs and the PSA switch say.
    live: dict[Reference, str] = field(default_factory=dict)
    published: dict[Reference, str] = field(default_factory=dict)
    # The cell with the coding's number, from 1.
    coding: Area | None = None
    # The value set's id, title, source, cautions, floor and ceiling, or formulas that follow the drop-down.
    value_set: dict[str, Any] = field(default_factory=dict)
    estimates: Area | None = None
    # The switch; and a standard normal for the mean of all rows, for each group's, and then for any cohort's.
    psa_switch: Area = field(init=False)
    normals: Area = field(init=False)
    # The floor and ceiling of the value set in use.
    limits: list[Area] = field(default_factory=list)
    # When the settings allow no result, and why: pairs of formulas.
    problems: list[tuple[str, str]] = field(default_factory=list)
    follows_coding: bool = True

    def problem(self, otherwise: str = '""') -> str:
        """The formula for the first problem."""
        for condition, message in reversed(self.problems):
            otherwise = f"IF({condition},{message},{otherwise})"
        return otherwise

    def drawn_mean(self, normal: Area, mean: Any, error: Any) -> Node:
        """A mean with its sampling error."""
        cells = (mean, error, normal, *self.limits)
        return mean_draw(Formulas(), *(Expression(node_of(it), np.float64("nan")) for it in cells)).node

    def confirm(self, book: Book, blocks: Blocks, topic: Confirmable, confirmed: bool) -> Area:
        """The cell in which a user overrules the evidence on a topic."""
        cell = book.names[f"{topic.capitalize()}_Confirmed"] = confirming_cell(blocks, topic, confirmed)
        self.live[confirmation(topic)] = str(cell)
        return cell

    def by_coding(self, texts: list[str]) -> str | Formula:
        """The text, of one for each coding, that goes with the coding in use."""
        if len(set(texts)) == 1 or not self.follows_coding:
            return texts[0]
        formula = f'IFERROR(CHOOSE({self.coding},{",".join(map(quoted, texts))}),"")'
        return Formula(formula, texts[self.plan.form.codings.index(self.plan.coding)])

    def coding_in_use(self) -> str | Formula:
        form = self.plan.form
        chosen = self.by_coding([f"{name}: {form.instrument.codings[name].description}" for name in form.codings])
        if not isinstance(chosen, Formula):
            return chosen
        default = f"{form.codings[0]} ({form.instrument.codings[form.codings[0]].description})"
        condition = "only once an answer proves it" if self.plan.coding_is_ambiguous else "unless they look otherwise"
        unset = f"None is chosen, so answers are taken as {default}, {condition}."
        formula = f"IF(IFERROR({self.live[DECLARED]}=0,FALSE),{quoted(unset)},{chosen.text})"
        return Formula(formula, chosen.value if self.plan.declared else unset)

    def label(self, entry: Input) -> str | Formula:
        return self.by_coding([self.plan.question(entry, coding) for coding in self.plan.form.codings])

    def allowed(self, entry: Input) -> str | Formula:
        return self.by_coding([self.plan.allowed(entry, coding) for coding in self.plan.form.codings])


def write_numbers(
    book: Book, sheet: Sheet, psa_sheet: Sheet, plan: Plan, xp: Formulas, coding_cell: tuple[Sheet, Area] | None
) -> Numbers:
    mapping, numbers, blocks = plan.mapping, Numbers(plan), Blocks(sheet, text_span=4)
    widest = max([_PRINTED_COLUMNS, len(plan.tariffs) + 1, *(it.values.shape[1] for it in xp.tables.values())])
    sheet.set_widths(0, _LABEL_WIDTH, *[_NUMBER_WIDTH] * widest)
    blocks.line("Coefficients", styles.TITLE)
    blocks.line("No formula holds a coefficient: each is read from its cell here. Editing one changes the results.")
    selector = (
        blocks.labelled("Value set (choose)", mapping.value_set.id, styles.INPUT | styles.AS_TEXT, 2)
        if plan.tariffs
        else None
    )
    title_row = blocks.row
    blocks.row += 1

    live_note = "Formulas read these through the PSA sheet, which passes them on unchanged while it is off."
    blocks.parameters(mapping, live_note if mapping.covariance else "")
    if mapping.parameters:
        numbers.estimates = sheet.area(blocks.row - len(mapping.parameters), 1, len(mapping.parameters))
    blocks.constants(xp.constants)
    if coding_cell:
        note = (
            "Standard answer = offset + factor x the answer as entered. The coding is chosen on the Calculator sheet."
        )
        numbers.coding = blocks.choice("Coding", xp.choices["Coding"], coding_cell, note, optional=True).position
        blocks.places[DECLARED] = blocks.labelled(
            "Column chosen, or 0 if none is", declared_coding(plan, coding_cell[1], numbers.coding)
        )
        numbers.problems.append(
            (f"ISERROR({numbers.coding})", quoted("choose a coding from the Calculator sheet's list"))
        )
    position = None
    if "Value set" in xp.choices:
        note = (
            "The tariff: utility is the sum of each coefficient times its term. MO2 is mobility at level 2; SC, UA, "
            "PD and AD are the other dimensions. The Person sheet spells out the combined terms."
        )
        position = blocks.choice(
            "Value set", xp.choices["Value set"], (sheet, selector) if selector else None, note
        ).position
    tables = sorted(xp.tables.values(), key=_too_large_to_print)
    printed = blocks.row
    for number, table in enumerate(tables, 1):
        blocks.table(table, f"Formulas call these numbers Table_{number}.")
        book.names[f"Table_{number}"] = blocks.places[Reference("table", table.label)]
        printed = printed if _too_large_to_print(table) else blocks.row
    sheet.print_as(sheet.area(0, 0, printed, _PRINTED_COLUMNS if tables else 4))

    numbers.value_set = _facts(mapping.value_set)
    if selector and position:
        book.names["Value_Set"] = selector
        numbers.value_set = _list_value_sets(blocks, plan, position)
        numbers.problems.append(
            (f"ISERROR({position})", quoted("choose a value set from the Coefficients sheet's list"))
        )
    sheet.put(title_row, 0, "Utilities are on", styles.TEXT)
    sheet.put(title_row, 1, numbers.value_set["title"], styles.TEXT | styles.LABEL | {"text_wrap": True}, span=3)

    live = blocks.places | _write_psa(book, psa_sheet, numbers, blocks.published)
    names = {Reference("table", table.label): f"Table_{number}" for number, table in enumerate(tables, 1)}
    # The Checks sheet has this cell, and is written after the rows that ask it.
    names[ZEROS_CONFIRMED] = "Zeros_Confirmed"
    numbers.live = {reference: str(area) for reference, area in live.items()} | names
    numbers.published = {reference: str(area) for reference, area in blocks.published.items()} | names
    return numbers


def _too_large_to_print(table: Table) -> bool:
    height, width = table.values.shape
    return height > _PRINTED_ROWS or width >= _PRINTED_COLUMNS


def _facts(value_set: ValueSet) -> dict[str, Any]:
    return {
        "id": value_set.id,
        "title": value_set.title,
        "source": value_set.citation or "Not recorded.",
        "cautions": " ".join(value_set.cautions) or "None.",
        "floor": value_set.floor,
        "ceiling": value_set.ceiling,
    }


def _list_value_sets(blocks: Blocks, plan: Plan, position: Area) -> dict[str, Any]:
    sheet, facts, column, live = blocks.sheet, list(map(_facts, plan.tariffs)), 0, {}
    blocks.heading("The value sets on offer")
    for (key, value), span in zip(_facts(plan.mapping.value_set).items(), (1, 3, 5, 3, 1, 1), strict=True):
        sheet.put(blocks.row, column, key.capitalize(), styles.HEADER, span)
        for row, fact in enumerate(facts, blocks.row + 1):
            sheet.put(row, column, fact[key], _PARAGRAPH, span)
        listed = sheet.area(blocks.row + 1, column, len(facts))
        live[key] = Formula(f'IFERROR(INDEX({listed},{position}),"none chosen")', value)
        column += span
    return live


def _write_psa(book: Book, sheet: Sheet, numbers: Numbers, estimates: Places) -> Places:
    """Returns the live parameters' cells."""
    mapping, blocks = numbers.plan.mapping, Blocks(sheet, text_span=6)
    size = len(mapping.covariance.names) if mapping.covariance else 0
    sheet.set_widths(0, _LABEL_WIDTH, *[_NUMBER_WIDTH] * 5, *[13] * (size - 5))
    blocks.line("Probabilistic sensitivity analysis", styles.TITLE)
    blocks.line(
        "Link the uniform numbers (named PSA_Randoms) to your model's random numbers, and set the switch (PSA_On) "
        "to 1. Nothing here is random by itself. Each mean on the Summary is then drawn with its sampling error, "
        "and groups that share IDs are drawn together."
    )
    if mapping.covariance:
        blocks.line(
            "Every row also shares one joint draw of the parameters: estimate + Cholesky factor x standard normals."
        )
    elif not mapping.model.is_tariff:
        blocks.line(
            f"The mapping's own uncertainty is left out: {mapping.id} has no covariance matrix.", styles.WRAPPED
        )
    limits = (("Lowest that a mean is drawn", "floor"), ("Highest that a mean is drawn", "ceiling"))
    numbers.limits = [blocks.labelled(label, numbers.value_set[key]) for label, key in limits]
    means = ["Mean of all rows", *(f"Mean of group {number}" for number in range(1, numbers.plan.groups + 1))]
    psa = psa_block(blocks, mapping, estimates, [*means, "Mean of the cohort"] if numbers.plan.cohort else means)
    book.names |= {"PSA_On": psa.switch, "PSA_Randoms": psa.uniforms}
    if mapping.covariance:
        book.names["PSA_Parameters"] = psa.live
    numbers.psa_switch, numbers.normals = psa.switch, psa.normals
    numbers.problems.append((f'{psa.status}<>"ok"', str(psa.status)))
    # Large matrices would print too small to read.
    if size <= _PRINTED_PARAMETERS:
        sheet.print_as(landscape=size > _PRINTED_COLUMNS, pages=(1, 1))
    else:
        sheet.print_as(sheet.area(0, 0, psa.uniforms.row + psa.uniforms.height, 6))
    return blocks.places
