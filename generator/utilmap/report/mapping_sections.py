"""The sections that describe one mapping, in either appendix."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from utilmap.instruments.form import Form
from utilmap.instruments.inputs import Input
from utilmap.mapping.examples import checks_for, example_person, predict_people
from utilmap.mapping.facts import Topic, cited, facts
from utilmap.mapping.families.average import Average
from utilmap.mapping.families.base import Family
from utilmap.mapping.families.linear import Linear
from utilmap.mapping.families.shared.forest import drawn_trees
from utilmap.mapping.mapping import Mapping
from utilmap.report.document import Document
from utilmap.report.wording import DIGITS, NOT_APPLICABLE, brief, counted, fixed, percent, sentence, significant
from utilmap.report.working import PHI, SMALL_PHI, worked

# Beyond these, a table would run to many pages that no one reads; the mapping file has it all.
MOST_COEFFICIENTS = 500
MOST_IN_COVARIANCE = 80
MOST_STEPS = 250
MOST_CHECKS = 12
_COVARIANCE_COLUMNS = 5
# Of a fit: the option that turns each step on, then those that matter only if it is on.
_OPTIONAL_STEPS = (("equate",), ("split", "cutoff"), ("select", "alpha"), ("monotone",))
_SYMBOLS = {
    PHI: "the standard normal distribution function",
    SMALL_PHI: "the standard normal density",
    "probit": "the inverse of the standard normal distribution function",
}
_NOTATION = {
    "/": "A parameter is named equation/term.",
    "=": "A condition such as x=2,3 (x is 2 or 3) is 1 where it holds, and 0 otherwise.",
    ":": "x:z is a product.",
    "mo/": "mo, sc, ua, pd and ad are mobility, self-care, usual activities, pain/discomfort and anxiety/depression.",
    "slopes2/": "A threshold with no slopes of its own uses the previous one's.",
    "membership": "Membership is a multinomial logit, with the last component as its base.",
    "mass_": "The masses are a multinomial logit, against a value between them.",
    "lnsigma": "lnsigma is the logarithm of a standard deviation.",
    "lnphi": "lnphi is the logarithm of a beta distribution's precision.",
}


def inputs_tables(document: Document, form: Form) -> None:
    def shape(entry: Input) -> tuple[str, str, str]:
        best = {"low": "lowest", "high": "highest", None: NOT_APPLICABLE}[entry.best]
        return entry.allowed(), best, "yes" if entry.name in form.used else "no"

    rows = [[", ".join(entry.name for entry in run), *facts] for facts, run in groupby(form.inputs, shape)]
    instrument = form.instrument
    coding = f"Items are in the coding {instrument.default_coding}. " if instrument.recoded_items else ""
    document.table(
        "Inputs",
        ["Inputs", "Allowed values", "Best health", "Used"],
        rows,
        words=4,
        note=f"{coding}A row with an answer outside these values is not scored.",
    )
    if form.scores:
        rows = [[it.name, it.label, ", ".join(it.sources), f"{it.needed} of {len(it.essential)}"] for it in form.scores]
        document.table("Scores computed from the inputs", ["Score", "Meaning", "From", "Answers needed"], rows, words=4)


def model_section(document: Document, mapping: Mapping, level: int) -> None:
    document.heading("model", "Model and coefficients", level)
    document.paragraph(facts(mapping)[Topic.MODEL])
    if fitted := mapping.estimation:
        options = ", ".join(f"{name} = {_option(value)}" for name, value in _in_force(fitted.options))
        rows = [["Model", fitted.model], ["Formula", fitted.formula], ["Options", options], ["Rows", f"{fitted.n:,}"]]
        figures = {"Log-likelihood": fitted.log_likelihood, **fitted.statistics}
        rows += [[label, it if isinstance(it, str) else brief(it)] for label, it in figures.items() if it is not None]
        document.table("How the mapping was fitted", ["Item", "Value"], rows, words=2)
        document.bullets(fitted.notes)
        if fitted.importance:
            rows = [[name, percent(share)] for name, share in fitted.importance.items()]
            document.table("Importance of each variable (measured on the estimation rows)", ["Variable", "Share"], rows)
    for subject, drawing in drawn_trees(mapping.model):
        document.listing(f"{subject}: the decision tree", drawing)
    _coefficients(document, mapping)


def _in_force(options: dict[str, Any]) -> list[tuple[str, Any]]:
    idle = {name for step in _OPTIONAL_STEPS if not options.get(step[0]) for name in step}
    return [(name, value) for name, value in options.items() if name not in idle]


def _option(value: object) -> str:
    return " and ".join(map(str, value)) or "none" if isinstance(value, list | tuple) else str(value).lower()


def prints_coefficients(mapping: Mapping) -> bool:
    return 0 < len(mapping.parameters) <= MOST_COEFFICIENTS


def _coefficients(document: Document, mapping: Mapping) -> None:
    if not prints_coefficients(mapping):
        held = counted(len(mapping.parameters), "parameter") if mapping.parameters else "tables and no coefficients"
        document.paragraph(f"The model has {held}. The mapping file holds its numbers in full.")
        return
    rows = []
    for name, value in mapping.parameters.items():
        error = mapping.standard_error(name)
        ends = [significant(value + z * error, 4) for z in (-1.96, 1.96)] if error else [NOT_APPLICABLE]
        rows.append([name, significant(value), significant(error, 5), " to ".join(ends)])
    meanings = [meaning for mark, meaning in _NOTATION.items() if any(mark in name for name in mapping.parameters)]
    shown = 4 if mapping.covariance or mapping.standard_errors else 2
    if shown == 2:
        meanings.append("The mapping gives no standard errors.")
    document.table(
        "Coefficients",
        ["Parameter", "Estimate", "Standard error", "95% interval"][:shown],
        [row[:shown] for row in rows],
        note=" ".join(meanings),
    )


def uncertainty_section(document: Document, mapping: Mapping, level: int) -> None:
    document.heading("uncertainty", "Uncertainty", level)
    document.paragraph(
        "For probabilistic sensitivity analysis (PSA), draw all the parameters together: the estimates plus the "
        "Cholesky factor of their covariance matrix times standard normal numbers, with one draw an iteration "
        "shared by all patients."
        if mapping.covariance
        else "The mapping has no covariance matrix, so its parameter uncertainty cannot be carried into a "
        "probabilistic sensitivity analysis (PSA). Independent draws from standard errors would be wrong."
    )
    document.paragraph(
        "The mapping gives no distribution around its prediction, so it cannot simulate individual patients."
        if mapping.why_no_simulation
        else "The model also gives the distribution of utility around its prediction, from which individual "
        "patients can be simulated." + "".join(_error_distributions(mapping.model))
    )
    if prints_covariance(mapping):
        _covariance(document, mapping)
    elif mapping.covariance:
        size = len(mapping.covariance.names)
        document.paragraph(f"The {size} by {size} covariance matrix is too large to print; the mapping file holds it.")


def _error_distributions(model: Family) -> Iterator[str]:
    """Those that a model holds outside its parameters: for a split, the low side's first."""
    if isinstance(model, Average):
        yield " Each patient is drawn from one member, picked by its weight."
        for number, member in enumerate(model.members, 1):
            yield from (f" Member {number}:{text}" for text in _error_distributions(member))
        return
    for node in model.walk():
        if isinstance(node, Linear) and node.sigma is not None:
            yield f" Errors are normal, with standard deviation {significant(node.sigma)}."
        elif isinstance(node, Linear) and node.gamma_shape is not None:
            yield f" The outcome is gamma, with shape {significant(node.gamma_shape)}."


def prints_covariance(mapping: Mapping) -> bool:
    return mapping.covariance is not None and len(mapping.covariance.names) <= MOST_IN_COVARIANCE


def _covariance(document: Document, mapping: Mapping) -> None:
    assert mapping.covariance
    names, matrix = mapping.covariance.names, mapping.covariance.matrix
    for start in range(0, len(names), _COVARIANCE_COLUMNS):
        columns = range(start, min(start + _COVARIANCE_COLUMNS, len(names)))
        rows = [
            [
                f"{row + 1}.\N{NO-BREAK SPACE}{names[row]}",
                *(f"{matrix[row][at]:z.{DIGITS - 1}e}" if at <= row else "" for at in columns),
            ]
            for row in range(start, len(names))
        ]
        part = f"columns {start + 1} to {columns[-1] + 1}" if len(columns) > 1 else f"column {start + 1}"
        document.table(
            f"Covariance matrix, {part}" if len(names) > _COVARIANCE_COLUMNS else "Covariance matrix",
            ["Parameter", *(str(at + 1) for at in columns)],
            rows,
            note="" if start else "The lower triangle of a symmetric matrix. Columns are numbered as the rows are.",
        )


def example_section(document: Document, mapping: Mapping, form: Form, level: int) -> None:
    document.heading("example", "Worked example", level)
    person = example_person(mapping, form, 0.5)
    status = predict_people(mapping, [person]).status[0]
    if status.startswith(("ok", "caution")):
        lines = worked(mapping, form, person)
        caution = "" if status == "ok" else f" It carries a {sentence(status)}"
        document.paragraph(
            f"A made-up respondent answers {_answers(person)}. The mapped utility is {fixed(lines[-1].value)}.{caution}"
        )
        rows = [[it.label, it.arithmetic or "from the model's tables", significant(it.value)] for it in lines]
        used = " ".join(line.arithmetic for line in lines)
        note = f"Numbers are shown to {DIGITS} significant digits, and carried in full."
        note += "".join(f" {symbol} is {meaning}." for symbol, meaning in _SYMBOLS.items() if symbol in used)
        if len(rows) > MOST_STEPS:
            note += f" Only the last {MOST_STEPS} of {len(rows):,} steps are shown."
        rows = rows[-MOST_STEPS:]
        header = ["Step", "Working", "Result"]
        document.table("From answers to utility", header, rows, words=2, bold=[len(rows) - 1], note=note)
    checks = checks_for(mapping, form)[:MOST_CHECKS]
    rows = [
        [it.label or f"Case {at}", _answers(it.answers), fixed(predict_people(mapping, [it.answers]).utility[0], 6)]
        for at, it in enumerate(checks, 1)
    ]
    document.table("Made-up cases for checking an implementation", ["Case", "Answers", "Utility"], rows, words=2)


def _answers(person: dict[str, float | str]) -> str:
    shown = (value if isinstance(value, str) else significant(value) for value in person.values())
    return ", ".join(
        f"{name}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{text}" for name, text in zip(person, shown, strict=True)
    )


def limits_of(mapping: Mapping) -> Sequence[str]:
    ranges = [f"{name} from {brief(low)} to {brief(high)}" for name, (low, high) in mapping.cautioned_ranges.items()]
    limits = [
        "A mapped utility is a prediction, and second best to one measured in the same patients. It reflects only "
        "the aspects of health that the inputs capture.",
        "An interval that treats mapped utilities as observed ones leaves out the mapping's own error.",
    ]
    if ranges:
        limits.append(f"The estimation sample covered {', '.join(ranges)}. Beyond that the mapping extrapolates.")
    return [*limits, *mapping.warnings]


def references_of(mapping: Mapping) -> list[str]:
    sources = [(mapping.citation, mapping.doi), (mapping.value_set.citation, mapping.value_set.doi)]
    sources += [(mapping.instrument.citation, "")] if mapping.instrument else []
    return [cited(citation, doi) for citation, doi in dict.fromkeys(sources) if citation or doi]
