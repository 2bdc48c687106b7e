"""The closed grammar of terms. A term's text is its name in a mapping file, and is never run as code.

constant   age   age^2   sqrt(oks)   log(oks)   pain=3   pain=4,5   oks<12   18<=age<35   age:female
"""

import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from utilmap.algebra.namespace import Namespace, Value

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def number_text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


@dataclass(frozen=True)
class Power:
    variable: str
    exponent: float = 1

    def __str__(self) -> str:
        if self.exponent == 0.5:
            return f"sqrt({self.variable})"
        return self.variable if self.exponent == 1 else f"{self.variable}^{number_text(self.exponent)}"

    def value(self, xp: Namespace, x: Value) -> Value:
        if self.exponent == 0.5:
            return xp.sqrt(x)
        return x if self.exponent == 1 else x**self.exponent


@dataclass(frozen=True)
class Log:
    variable: str

    def __str__(self) -> str:
        return f"log({self.variable})"

    def value(self, xp: Namespace, x: Value) -> Value:
        return xp.log(x)


@dataclass(frozen=True)
class Levels:
    """1 where the variable is at one of the levels."""

    variable: str
    levels: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.variable}={','.join(map(number_text, self.levels))}"

    def value(self, xp: Namespace, x: Value) -> Value:
        if len(self.levels) == 1:
            return xp.indicator(x == self.levels[0])
        return xp.indicator(xp.any(*[x == level for level in self.levels]))


@dataclass(frozen=True)
class Band:
    """1 where the variable meets one bound, or a lower and then an upper, such as (">=", 18)."""

    variable: str
    bounds: tuple[tuple[str, float], ...]

    def __str__(self) -> str:
        *lower, (comparison, bound) = self.bounds
        opening = "".join(number_text(low) + sign.replace(">", "<") for sign, low in lower)
        return f"{opening}{self.variable}{comparison}{number_text(bound)}"

    def value(self, xp: Namespace, x: Value) -> Value:
        return xp.indicator(self.holds(xp, x))

    def holds(self, xp: Namespace, x: Value) -> Value:
        rounded = xp.rounded(x)
        return xp.all(*[_COMPARISONS[sign](rounded, bound) for sign, bound in self.bounds])


Factor = Power | Log | Levels | Band


@dataclass(frozen=True)
class Term:
    """A product of factors; with none, the constant."""

    factors: tuple[Factor, ...] = ()

    def __str__(self) -> str:
        return ":".join(map(str, self.factors)) or "constant"

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(factor.variable for factor in self.factors))

    def value(self, xp: Namespace, variables: Mapping[str, Value]) -> Value:
        product = None
        for factor in self.factors:
            value = factor.value(xp, variables[factor.variable])
            product = value if product is None else product * value
        return 1.0 if product is None else product

    def holds(self, xp: Namespace, variables: Mapping[str, Value]) -> Value:
        """The term as a condition."""
        if len(self.factors) == 1 and isinstance(band := self.factors[0], Band):
            return band.holds(xp, variables[band.variable])
        return self.value(xp, variables) != 0


CONSTANT = Term()


@lru_cache(maxsize=1 << 16)
def parse_term(text: str) -> Term:
    """Raises ValueError, which a schema reports by field."""
    compact = re.sub(r"\s*([=<>^:,()])\s*", r"\1", text.strip())
    return CONSTANT if compact == "constant" else Term(tuple(map(_parse_factor, compact.split(":"))))


def _parse_factor(text: str) -> Factor:
    if found := re.fullmatch(rf"(\w+)(?:\^({_NUMBER}))?", text):
        return Power(found[1], float(found[2] or 1))
    if found := re.fullmatch(r"(sqrt|log)\((\w+)\)", text):
        return Log(found[2]) if found[1] == "log" else Power(found[2], 0.5)
    if found := re.fullmatch(rf"(\w+)=({_NUMBER}(?:,{_NUMBER})*)", text):
        return Levels(found[1], tuple(map(float, found[2].split(","))))
    if found := re.fullmatch(rf"({_NUMBER})(<=?)(\w+)(<=?)({_NUMBER})", text):
        return Band(found[3], ((found[2].replace("<", ">"), float(found[1])), (found[4], float(found[5]))))
    if found := re.fullmatch(rf"(\w+)([<>]=?)({_NUMBER})", text):
        return Band(found[1], ((found[2], float(found[3])),))
    raise ValueError(
        f"{text!r} is not a term. Write constant, age, age^2, sqrt(age), log(age), pain=3, pain=4,5, "
        "age<65, 18<=age<35, or a product such as age:female"
    )
