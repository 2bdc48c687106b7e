"""A trial's main results, for the screen and for the appendix's first page."""

from typing import NamedTuple

from utilmap.trial.analysis.result import TrialResult


class Headline(NamedTuple):
    label: str
    estimate: float
    lower: float | None = None
    upper: float | None = None
    decimals: int = 3


def headlines(result: TrialResult) -> list[Headline]:
    """Of the base case."""

    def named(arm: str) -> str:
        return f"{result.plan.arm} {arm}" if arm.isdigit() else arm

    lines = []
    if analysis := result.health_states:
        base = analysis.estimates[0]
        # A decrement is added to a utility that has no event in it.
        means, words = (base.means_without_events, ", no event") if base.events else (base.means, "")
        for state, row in zip(analysis.shown(base.states), means.itertuples(), strict=True):
            lines.append(Headline(f"Utility, {state}{words}", row.mean, row.lower, row.upper))
        for row in base.decrements.itertuples():
            lines.append(Headline(f"Decrement with {row.event}", row.decrement, row.lower, row.upper))
    if result.qalys is not None:
        table = result.qalys[result.qalys["mapping"] == result.qalys["mapping"].iloc[0]]
        arms = list(zip(table.iloc[:, 1], table.itertuples(), strict=True))
        lines += [Headline(f"QALYs in the trial, {named(arm)}", row.mean, row.lower, row.upper) for arm, row in arms]
        lines += [
            Headline(
                f"QALYs, {named(arm)} less {named(row.reference)}",
                row.difference,
                row.difference_lower,
                row.difference_upper,
            )
            for arm, row in arms
            if "difference" in table and arm != row.reference
        ]
    if result.population and (shortfall := result.population.shortfall):
        lines.append(Headline("Absolute QALY shortfall", shortfall.absolute))
        lines.append(Headline("Proportional QALY shortfall", shortfall.proportional))
        lines.append(Headline("Severity weight", shortfall.weight, decimals=1))
    return lines
