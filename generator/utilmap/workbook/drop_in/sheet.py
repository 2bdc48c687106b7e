"""What every drop-in sheet has: settings, facts, coefficients and PSA, with every name prefixed."""

from collections.abc import Sequence
from typing import Any

from utilmap.algebra.formulas import Choice, Formulas
from utilmap.algebra.tree import Reference, joined, written
from utilmap.instruments.instrument import Topic as EvidenceTopic
from utilmap.mapping.facts import Topic, facts
from utilmap.mapping.mapping import Mapping
from utilmap.rows.answers import Reader
from utilmap.rows.options import ReadOptions
from utilmap.workbook.toolkit import styles
from utilmap.workbook.toolkit.blocks import Blocks
from utilmap.workbook.toolkit.book import Area, Book, Formula, quoted
from utilmap.workbook.toolkit.evidence import DECLARED, Confirmable, confirmation, confirming_cell, declared_coding
from utilmap.workbook.toolkit.plan import Plan
from utilmap.workbook.toolkit.psa_block import PsaBlock, psa_block
from utilmap.workbook.toolkit.reading import ZEROS_HINT

SPAN = 8
_HINT = {"font_color": styles.GREY, "text_wrap": True, "align": "left", "indent": 1}
_SETTING = styles.INPUT | styles.AS_TEXT
CENTRED = styles.TEXT | styles.CENTRED


class OneSheet:
    """Adds the sheet to a book, for a subclass to write. The sheet's name is that of its names' prefix."""

    def __init__(self, book: Book, mapping: Mapping, name: str, options: ReadOptions) -> None:
        form = mapping.form(options.inputs)
        coding = Reader({form.kind: form}, [it.name for it in form.inputs], ReadOptions(coding=options.coding)).coding
        self.book, self.name = book, name
        settled = mapping.with_value_set(mapping.value_set)
        self.plan = Plan(settled, form.kind, coding, declared=bool(options.coding), zeros_sheet=name)
        self.sheet = book.add_sheet(name)
        self.blocks = Blocks(self.sheet, text_span=SPAN)
        self.psa: PsaBlock | None = None
        self.order, self.coding = options.order, coding if self.plan.declared else None
        self.value_set = None if mapping.value_set_required else mapping.value_set.id
        # For each order that is offered, each input's column from 1.
        self._layouts: dict[str, dict[str, float]] = {}
        # By label: the yellow cell, the cell with its option's number, and that number as written (None if unset).
        self._selectors: dict[str, Area] = {}
        self._positions: dict[str, tuple[Area, int | None]] = {}

    def link_psa(self, switch: Formula, uniforms: Sequence[Formula]) -> None:
        """Put a host model's formulas in the PSA block's yellow cells, as its user would."""
        assert self.psa is not None
        del self.sheet.cells[self.psa.switch.row][self.psa.switch.column]
        self.sheet.put(self.psa.switch.row, self.psa.switch.column, switch, styles.INPUT)
        self.sheet.fills = [fill for fill in self.sheet.fills if fill.area != self.psa.uniforms]
        for row, uniform in enumerate(uniforms, self.psa.uniforms.row):
            self.sheet.put(row, self.psa.uniforms.column, uniform, styles.INPUT)

    def _identity(self) -> Formula:
        """Names the mapping and the value set in use, so that an older sheet in the same model cannot pass for it."""
        mapping, selector = self.plan.mapping, self._selectors.get("Value set")
        prefix = "" if mapping.id == mapping.value_set.id and not selector else f"{mapping.id}, "
        return Formula(written("{}&{}", prefix, selector or mapping.value_set.id), prefix + (self.value_set or ""))

    def _settings(self, topics: Sequence[EvidenceTopic]) -> None:
        blocks, plan = self.blocks, self.plan
        blocks.heading("Settings")
        orders = "; ".join(f"{it}: {', '.join(plan.form.instrument.orders[it])}" for it in self._layouts)
        codings = "; ".join(f"{it}: {plan.form.instrument.codings[it].description}" for it in plan.form.codings)
        for label, offered, chosen, note in (
            ("Order", self._layouts, self.order, orders),
            ("Coding", plan.form.codings, self.coding, codings),
            ("Value set", plan.tariffs, self.value_set, ""),
        ):
            if len(offered) > 1:
                cell = self._selectors[label] = blocks.labelled(f"{label} (choose)", chosen, _SETTING, 1 if note else 2)
                self.book.names[f"{self.name}_{label.title().replace(' ', '_')}"] = cell
                if note:
                    self.sheet.put(cell.row, 2, note, _HINT, SPAN - 2)
        hints: dict[Confirmable, str] = {
            topic: f"While this is no, answers whose {topic} looks wrong get no utilities at all." for topic in topics
        }
        if plan.takes_zeros:
            hints["zeros"] = ZEROS_HINT
        for topic, hint in hints.items():
            cell = blocks.places[confirmation(topic)] = confirming_cell(blocks, topic)
            self.book.names[f"{self.name}_{'' if topic == 'coding' else topic.capitalize() + '_'}Confirmed"] = cell
            blocks.published[confirmation(topic)] = cell
            self.sheet.put(cell.row, 2, hint, _HINT, SPAN - 2)

    def _introduce(self, use: str, topics: Sequence[EvidenceTopic]) -> None:
        self.blocks.line(self.plan.mapping.title, styles.TITLE | {"text_wrap": True})
        self.blocks.line(
            f"Right-click this sheet's tab, and use Move or Copy to put it in your model. {use}", styles.WRAPPED
        )
        self._settings(topics)

    def _fact(self, label: str, content: Any) -> Area:
        return self.blocks.labelled(label, content, styles.PARAGRAPH, SPAN - 1)

    def _mapping(self, xp: Formulas, state: Area, columns: int) -> str | None:
        """Its facts and numbers, then the `state` of the settings. Returns any problem with those as written."""
        self.blocks.heading("The mapping")
        value_set_row = self.blocks.row
        self.blocks.row += 1
        self._about()
        self._numbers(xp)
        self.sheet.set_widths(0, 44, *[15] * max(it for row in self.sheet.cells.values() for it in [*row, columns]))
        self._value_set(value_set_row)
        self.book.names[f"{self.name}_State"] = state
        return self._state(state)

    def _verdict(self, cell: Area, formula: Formula) -> None:
        self.sheet.put(cell.row, 0, "Checks", styles.TEXT)
        self.book.names[f"{self.name}_Checks"] = self.sheet.put(cell.row, 1, formula, styles.TEXT | {"bold": True})
        self.sheet.highlight(cell, f'{cell.local}="PASS"', styles.GOOD)
        self.sheet.highlight(cell, f'{cell.local}="FAIL"', styles.BAD)

    def _about(self) -> None:
        mapping = self.plan.mapping
        shown_elsewhere = (Topic.FROM, Topic.TO, Topic.VALUE_SET, Topic.PSA, Topic.SIMULATION, Topic.MAPPING)
        texts = [(topic.value, text) for topic, text in facts(mapping).items() if topic not in shown_elsewhere]
        texts += [("Caution", warning) for warning in mapping.warnings if warning not in mapping.value_set.cautions]
        for label, text in texts:
            self._fact(label, text)

    def _value_set(self, row: int) -> None:
        texts = [
            " ".join([f"{it.title} ({it.id}).", *it.cautions])
            for it in self.plan.tariffs or [self.plan.mapping.value_set]
        ]
        Blocks(self.sheet, row).labelled("Value set", self._following("Value set", texts), styles.PARAGRAPH, SPAN - 1)
        if self.plan.tariffs:
            # Its text may grow with the drop-down.
            self.sheet.heights[row] = 48

    def _numbers(self, xp: Formulas) -> None:
        blocks, mapping = self.blocks, self.plan.mapping
        blocks.parameters(mapping, "The formulas read these cells: editing one changes its results.")
        blocks.constants(xp.constants)
        blocks.heading("Probabilistic sensitivity analysis")
        if reason := mapping.why_no_psa:
            blocks.line(reason)
        else:
            blocks.line(
                f"Link the uniform numbers ({self.name}_PSA_Randoms) to your model's random numbers, and the switch "
                f"({self.name}_PSA_On) to your model's own. Every row then shares one joint draw of the parameters."
            )
            self.psa = psa_block(blocks, mapping, blocks.published)
            self.book.names |= {f"{self.name}_PSA_On": self.psa.switch, f"{self.name}_PSA_Randoms": self.psa.uniforms}
        printed = self.psa.live.row + self.psa.live.height if self.psa else blocks.row
        self.sheet.print_as(self.sheet.area(0, 0, printed, SPAN))

        orders = self._layouts
        choices = xp.choices | ({"Order": Choice(orders, self.order or next(iter(orders)))} if orders else {})
        # With no coding chosen, the answers must bear the first one out.
        unset = {"Order": self.order is None, "Coding": False, "Value set": self.value_set is None}
        for label, choice in choices.items():
            selector = (self.sheet, self._selectors[label]) if label in self._selectors else None
            chosen = blocks.choice(label, choice, selector, unset=unset[label], optional=label == "Coding")
            if chosen.position:
                self._positions[label] = chosen.position, None if unset[label] else chosen.index + 1
            if selector and label == "Coding":
                declared = declared_coding(self.plan, selector[1], chosen.position)
                blocks.places[DECLARED] = blocks.labelled("Column chosen, or 0 if none is", declared)
        self._tables: dict[Reference, Area | str] = {}
        for number, table in enumerate(xp.tables.values(), 1):
            blocks.table(table)
            reference = Reference("table", table.label)
            self._tables[reference] = f"{self.name}_T{number}"
            self.book.names[f"{self.name}_T{number}"] = blocks.places[reference]

    def _state(self, cell: Area) -> str | None:
        """Returns the problem with the settings as they are written, if there is one."""
        formula, problem = self.psa.status.local if self.psa else '"ok"', None
        for label in reversed(self._selectors):
            position, number = self._positions[label]
            message = f"choose the {label.lower()} at the top of the sheet {self.name}"
            formula = f"IF(ISERROR({position.local}),{quoted(message)},{formula})"
            problem = message if number is None else problem
        self.sheet.put(cell.row, 0, "State of the settings", styles.TEXT)
        self.sheet.put(cell.row, 1, Formula(formula, problem or "ok"), styles.TEXT, SPAN - 1)
        self.sheet.highlight(cell, f'{cell.local}<>"ok"', styles.BAD)
        return problem

    def _following(self, label: str, options: Sequence[Any]) -> Any:
        """Of one content for each of a setting's options, the one in use; empty text while it is unset."""
        if all(option == options[0] for option in options):
            return options[0]
        position, number = self._positions[label]
        texts = joined(",", [it.text if isinstance(it, Formula) else "" if it is None else it for it in options])
        chosen = "" if number is None else options[number - 1]
        value = chosen.value if isinstance(chosen, Formula) else "" if chosen is None else chosen
        return Formula(written('IFERROR(CHOOSE({},{}),"")', position, texts), value)
