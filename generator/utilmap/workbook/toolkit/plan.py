"""All that settles a calculator's formulas, apart from its number of rows. The Record sheet keeps it."""

from dataclasses import dataclass
from functools import cached_property

from utilmap.instruments import built_in
from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.instruments.value_set import ValueSet
from utilmap.mapping.mapping import Mapping
from utilmap.tables.cells import parse_cell
from utilmap.version import __version__
from utilmap.workbook.toolkit.reading import words_of

FEWEST_GROUPS, MOST_GROUPS = 8, 100


def label_of(entry: Input) -> str:
    return entry.label[:1].upper() + entry.label[1:] if entry.label else entry.name


@dataclass(frozen=True)
class Plan:
    mapping: Mapping
    inputs: str
    coding: str
    # How many the Summary has room for.
    groups: int = FEWEST_GROUPS
    simulate: bool = False
    cohort: bool = False
    # Whether the user named the coding. If not, its cell starts empty, and the answers must bear the default out.
    declared: bool = False
    # The sheet on which the user confirms that the 0s from formulas are answers.
    zeros_sheet: str = "Checks"
    version: str = __version__

    @property
    def form(self) -> Form:
        return self.mapping.form(self.inputs)

    @cached_property
    def tariffs(self) -> list[ValueSet]:
        """Those of the drop-down, if there is one."""
        if not self.mapping.model.any_tariff:
            return []
        own = self.mapping.value_set
        return [own, *(it for it in built_in.tariffs(own.measure) if it.id != own.id)]

    @property
    def offers_codings(self) -> bool:
        return len(self.form.codings) > 1

    @property
    def declared_place(self) -> int:
        return self.form.codings.index(self.coding) + 1 if self.declared else 0

    @property
    def coding_is_ambiguous(self) -> bool:
        """Whether answers can fit more than one."""
        return self.offers_codings and self.form.instrument.coding_needs_proof

    def allowed(self, entry: Input, coding: str | None = None) -> str:
        return entry.allowed(self.form.instrument.span(entry, coding or self.coding))

    def question(self, entry: Input, coding: str) -> str:
        """With the best answer, since a coding may reverse an item within the same range."""
        if entry.best is None or entry.words or entry.optional:
            return label_of(entry)
        instrument, best = self.form.instrument, getattr(entry, entry.best)
        best = (
            instrument.coding_of(entry.name, coding).entered(best) if entry.name in instrument.recoded_inputs else best
        )
        return f"{label_of(entry)} ({best:g}\u00a0is\u00a0best)"

    def takes_zero(self, entry: Input) -> bool:
        """Whether 0 is an answer in any coding. It is also what a link to an empty cell gives."""
        if words := words_of(entry):
            return 0 in map(parse_cell, words)
        low, high = self.widest_span(entry)
        return low <= 0 <= high

    @property
    def takes_zeros(self) -> bool:
        return any(map(self.takes_zero, self.form.inputs))

    def widest_span(self, entry: Input) -> tuple[float, float]:
        lows, highs = zip(*(self.form.instrument.span(entry, coding) for coding in self.form.codings), strict=True)
        return min(lows), max(highs)
