"""`utilmap.import_mapping`: a table of coefficients in; a checked mapping, and how each term was read, out."""

import math
import re
from collections.abc import Mapping as ByName
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from utilmap.catalogue.importing.credibility import incredible_result
from utilmap.catalogue.importing.grid import PastedText, printed_number, read_grid, tidied
from utilmap.catalogue.importing.layout import Coefficient, find_coefficients, split_name
from utilmap.catalogue.importing.matrix import covariance_fields
from utilmap.catalogue.importing.models import RESPONSE_FAMILIES, ModelShape, base_component_last
from utilmap.catalogue.importing.notes import reading_notes
from utilmap.catalogue.importing.places import Place, place_named
from utilmap.catalogue.importing.printed_terms import TermReader
from utilmap.catalogue.loading import from_fields, in_catalogue
from utilmap.errors import MappingError
from utilmap.files import PathLike, written_whole
from utilmap.instruments import built_in
from utilmap.instruments.form import NO_INSTRUMENT
from utilmap.instruments.inputs import Input
from utilmap.instruments.instrument import Instrument
from utilmap.instruments.tariff import DIMENSIONS
from utilmap.mapping.examples import example_person
from utilmap.mapping.mapping import FORMAT, Mapping
from utilmap.messages import Setting
from utilmap.schema import validated

UNCHECKED = "this mapping has not been checked against a result from its source"
# Stata keeps a row of zeros for a base level or an omitted term.
_OMITTED = re.compile(r"(?:^|[#:])\d*(?:b|o|co)\.")
_SCALING_ADVICE = (
    " The paper may have divided, centred or recoded a score. If so, say how, as in ",
    Setting("meanings", {"Age": "age/10"}),
    ". If a linear model predicts 1 - utility, give ",
    Setting("scale", "disutility"),
    ".",
)


class TermReading(NamedTuple):
    row: int
    printed: str
    parameter: str
    value: float


@dataclass(frozen=True)
class ImportedMapping:
    mapping: Mapping
    readings: list[TermReading]
    # What else the user should see: rows set aside, rescaled variables, and base levels.
    notes: list[str]
    fields: dict[str, Any]
    # The paper's, in which a check is given.
    coding: str | None = None

    @property
    def example_answers(self) -> str:
        """The inputs that a check must give, with middling values."""
        form = self.mapping.forms.get("scores", self.mapping.form())
        answers, coding = example_person(self.mapping, form, 0.5), form.instrument.coding_named(self.coding)
        for name, answer in answers.items():
            if isinstance(answer, float):
                answers[name] = form.instrument.coding_of(name, coding).entered(answer)
        return ", ".join(f"{name}={answer}".removesuffix(".0") for name, answer in answers.items())

    def as_toml(self) -> str:
        advice = (
            "# When you have added a result from the paper under [[checks]], delete the caution that asks for one.\n"
        )
        return ("" if self.mapping.checks else advice) + tomli_w.dumps(self.fields)

    def save(self, path: PathLike) -> None:
        """As JSON if the name ends .json, and otherwise as TOML, which people can edit."""
        if Path(path).suffix.lower() == ".json":
            self.mapping.save(path)
            return
        with written_whole(path) as scratch:
            scratch.write_text(self.as_toml(), encoding="utf-8")


def import_mapping(
    coefficients: PathLike | PastedText,
    *,
    family: str,
    value_set: str,
    instrument: str | None = None,
    covariance: PathLike | PastedText | None = None,
    checks: Sequence[str] = (),
    meanings: ByName[str, str] | Sequence[str] = (),
    ranges: ByName[str, str] | Sequence[str] = (),
    column: str | None = None,
    coding: str | None = None,
    link: str | None = None,
    scale: str | None = None,
    sign: str | None = None,
    base: int | None = None,
    gap: bool | None = None,
    id: str = "imported-mapping",
    citation: str = "",
    sheet: str | None = None,
    encoding: str | None = None,
) -> ImportedMapping:
    """A mapping from a paper's table, or from what R's aldvmm or Stata's aldvmm and betamix export.

    A check is one of the source's own results, such as "oks=30, age=60, sex=female: 0.712". `meanings` says what
    printed names stand for, and `ranges` gives other variables' limits, as {"bmi": "10..70"}.
    """
    conventions = {"link": link, "scale": scale, "sign": sign, "base": base, "gap": gap}
    family = family.strip().lower().replace("generalised", "generalized")
    shape = ModelShape(family, {name: value for name, value in conventions.items() if value is not None})
    known = built_in.instrument(instrument) if instrument else NO_INSTRUMENT
    target = built_in.value_set(value_set)
    others = [_ranged(name, text) for name, text in _pairs("ranges", ranges).items()]
    reader = TermReader(known, others, coding, _pairs("meanings", meanings))
    table = find_coefficients(read_grid(coefficients, sheet, encoding), column, dimensions=family in RESPONSE_FAMILIES)
    reader.find_factors([it.term for it in table.coefficients])
    found = _by_parameter(table.coefficients, shape, reader)
    _require_constants(list(found))
    if base is not None and any(f"/level{base}/" in name for name in found):
        raise MappingError(Setting("base", base), " cannot be right: the table has an equation for that level.")
    if reader.unused_terms:
        raise MappingError(Setting("meanings"), f" names {min(reader.unused_terms)!r}, which is not in the table.")
    renamed = base_component_last(list(found))
    found = {renamed[name]: coefficient for name, coefficient in found.items()}
    fields = {
        "format": FORMAT,
        # Its results must not pass for those of a built-in mapping.
        "id": f"{id}-imported" if in_catalogue(id) else id,
        "title": f"{known.title if instrument else id} to {target.measure}, from a table of coefficients",
        "citation": citation,
        "provenance": "Read by utilmap from a table that its user supplied.",
        **({"instrument": known.id} if instrument else {}),
        "value_set": target.id,
        "covariates": _covariates(reader.used, others),
        "derived": list(reader.derived.values()),
        "cautions": [] if checks else [{"message": UNCHECKED}],
        "model": shape.model(list(found)),
        "parameters": {name: it.value for name, it in found.items()},
        "standard_errors": {name: it.standard_error for name, it in found.items() if it.standard_error},
    }
    if covariance is not None:
        matrix = covariance_fields(read_grid(covariance, None, encoding), lambda names: _named(names, shape, reader))
        fields["covariance"] = matrix | {"names": [renamed.get(name, name) for name in matrix["names"]]}
    fields["checks"] = [_check(text, known, coding) for text in checks]
    fields = {name: value for name, value in fields.items() if value or name == "citation"}
    mapping = _checked(fields)
    readings = [TermReading(it.row, it.term, name, it.value) for name, it in found.items()]
    remarks = [it for it in dict.fromkeys(table.remarks) if it not in reader.used_headings]
    notes = reading_notes(mapping, reader.used, table.set_aside, remarks)
    return ImportedMapping(mapping, readings, notes, fields, coding)


def _by_parameter(coefficients: list[Coefficient], shape: ModelShape, reader: TermReader) -> dict[str, Coefficient]:
    found: dict[str, Coefficient] = {}
    for it in coefficients:
        if it.value == 0 and _OMITTED.search(it.term):
            continue
        name = _parameter(it.place, it.term, it.heading, shape, reader)
        if name in found:
            raise MappingError(
                f"Rows {found[name].row} and {it.row} ({found[name].term!r} and {it.term!r}) were both read as {name}. "
                "If the second is a square or another term, say so with ",
                Setting("meanings"),
                ". If it is in another equation, put a heading above each, such as Component 1 or Membership 1. If it "
                "is in another model, keep only one model's rows.",
            )
        if name:
            found[name] = it
    for name in [name for name in found if name.startswith(("sigma", "phi"))]:
        spread = found.pop(name)
        if spread.value <= 0:
            raise MappingError(
                f"Row {spread.row}: {name} must be positive. If this is its logarithm, call it ln{name}."
            )
        found.setdefault(
            f"ln{name}", Coefficient(spread.row, spread.place, f"log of {name}", "", math.log(spread.value), None)
        )
    return found


def _require_constants(names: list[str]) -> None:
    for equation in dict.fromkeys(name.rpartition("/")[0] for name in names if "/" in name):
        # An ordered model's cuts stand for its constants.
        is_ordered = equation in DIMENSIONS or "/slopes" in equation
        if not is_ordered and f"{equation}/constant" not in names:
            raise MappingError(f"The equation {equation} has no constant. Add its row, with 0 if it has none.")


def _parameter(place: Place, term: str, heading: str, shape: ModelShape, reader: TermReader) -> str | None:
    try:
        return shape.parameter(place, term, lambda: reader.read(term, heading))
    except LookupError:
        raise MappingError(
            f"It is not clear which equation of a {shape.family} model {term!r} belongs to. Name each equation in a "
            "header or on a row of its own, as Component 1, Membership 1, Full health, Mobility or Mobility level 2."
        ) from None


def _named(names: list[str], shape: ModelShape, reader: TermReader) -> str | None:
    """The parameter of a row of the covariance matrix."""
    dimensions = shape.family in RESPONSE_FAMILIES
    if _OMITTED.search(names[-1]):
        return None
    own, term = split_name(names[-1], dimensions=dimensions)
    outer = place_named(names[0], dimensions=dimensions) if len(names) > 1 else None
    return _parameter(own.within(outer or Place()), term, "", shape, reader)


def _pairs(option: str, given: ByName[str, str] | Sequence[str]) -> ByName[str, str]:
    """In text, either side may hold = too, as in "Sex (male=1)=male" or "Mild pain=pain=2"."""
    if isinstance(given, ByName):
        return {tidied(name): tidied(said) for name, said in given.items()}
    pairs = [re.fullmatch(r"((?:[<>]=|[^=(]|\([^)]*\))+)=(.+)", text) for text in given]
    if not all(pairs):
        raise MappingError("Each entry of ", Setting(option), " is a name, then =, then what is said of it.")
    return {tidied(pair[1]): tidied(pair[2]) for pair in pairs if pair}


def _ranged(name: str, text: str) -> Input:
    low, _, high = (printed_number(part.strip()) for part in text.partition(".."))
    if not (low and high):
        raise MappingError(f"{text!r} is not a range. Write it as in ", Setting("ranges", {name: "10..70"}), ".")
    return validated(Input, {"name": name, "kind": "number", "low": low.value, "high": high.value}, "The range")


def _covariates(used: set[str], others: list[Input]) -> list[dict[str, Any]]:
    if idle := [entry.name for entry in others if entry.name not in used]:
        raise MappingError(Setting("ranges"), f" names {idle[0]}, which no term uses.")
    covariates = [entry.model_dump(include={"name", "kind", "low", "high"}) for entry in others]
    if "age" in used and "age" not in [entry.name for entry in others]:
        covariates.append({"name": "age", "kind": "age"})
    if used & {"female", "male"}:
        covariates.append({"name": "sex", "kind": "sex"})
    return covariates


def _check(text: str, instrument: Instrument, coding: str | None) -> dict[str, Any]:
    described, _, result = text.rpartition(":")
    answers = dict(re.findall(r"(\w+) *= *([^,; ]+)", described))
    if not answers or not (utility := printed_number(result.strip())):
        example = Setting("checks", ["oks=30, age=60, sex=female: 0.712"])
        raise MappingError(f"{text!r} is not a check. Give the answers and the source's utility, as in ", example, ".")
    # The printed result is rounded, and so are the printed coefficients.
    decimals = -int(Decimal(repr(utility.value)).as_tuple().exponent)
    tolerance = min(max(0.5 * 10.0**-decimals, 0.002), 0.01)
    typed = {name: number.value if (number := printed_number(cell)) else cell for name, cell in answers.items()}
    # The paper's example is in the paper's coding, and a file's checks are in the standard one.
    for name, answer in typed.items():
        if isinstance(answer, float):
            recoding = instrument.coding_of(name, instrument.coding_named(coding))
            typed[name] = recoding.offset + recoding.factor * answer
    return {"label": "From the source", "answers": typed, "utility": utility.value, "tolerance": tolerance}


def _checked(fields: dict[str, Any]) -> Mapping:
    source = "The table"
    # A fault in the fields themselves needs no advice on scaling.
    validated(Mapping, fields, source)
    try:
        mapping = from_fields(fields, source)
    except MappingError as error:
        raise MappingError(*error.parts, *_SCALING_ADVICE) from None
    if not mapping.checks and (doubt := incredible_result(mapping)):
        raise MappingError(
            f"{doubt}, which is not credible.",
            *_SCALING_ADVICE,
            " If the table is right as it stands, show it with one of the source's results, as ",
            Setting("checks"),
            ".",
        )
    return mapping
