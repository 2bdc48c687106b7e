"""The sections on a study's sample, and on how far its two measures overlap."""

import pandas as pd

from utilmap.instruments.tariff import DIMENSIONS
from utilmap.report import figures
from utilmap.report.document import Document, Picture, ToComplete
from utilmap.report.study_methods import sample_size
from utilmap.report.wording import brief, count, counted, fixed, percent, span
from utilmap.study.result import Factors, StudyResult, StudySample

_FACTORS_A_TABLE = 8
_MOST_CORRELATIONS = 40


def sample(document: Document, result: StudyResult) -> None:
    document.heading("sample", "Sample")
    _tables(document, result, result.sample, "sample")
    _histogram(document, result)
    if result.external_sample:
        document.heading("external", "The external sample", 2)
        _tables(document, result, result.external_sample, "external sample")


def _tables(document: Document, result: StudyResult, found: StudySample, called: str) -> None:
    target, left_out = result.value_set, found.rows_read - found.observations
    used = (
        f"Of {counted(found.rows_read, 'row')} read, {left_out:,} lacked a usable value that the study needs, and "
        f"were left out. That leaves {sample_size(result, found)}."
        if left_out
        else f"Every row read was used: {sample_size(result, found)}."
    )
    prorated = (
        f"In {counted(found.reading.prorated, 'row')} an item was blank, and the questionnaire's own rule gave a score "
        "from the other items. Nothing else was imputed."
    )
    as_given = "The study imputed nothing, but took any score in the file as it stood, even one prorated beforehand."
    document.paragraph(f"{used} {prorated if found.reading.prorated else as_given}")
    if len(missing := found.missing[found.missing["rows"] > 0]):
        rows = [[name, count(n), percent(n / found.rows_read)] for name, n in missing.to_numpy()]
        document.table("Missing data", ["Variable", "Rows", "Share"], rows, note="A row may lack several values.")
    unweighted = " Not weighted." if result.weights else ""
    names = ["mean", "sd", "min", "p25", "median", "p75", "max"]
    document.table(
        f"Characteristics of the {called}",
        ["Variable", "Rows", "Mean", "SD", "Lowest", "Lower quartile", "Median", "Upper quartile", "Highest"],
        [
            [it["variable"], count(it["n"]), *(fixed(it[name], 3) for name in names)]
            for it in found.descriptives.to_dict("records")
        ],
        note=f"The mean of a 0/1 variable is a share.{unweighted}",
    )
    if len(found.levels):
        rows = [
            [DIMENSIONS[name], *(f"{count(it.n)} ({percent(it.share)})" for it in levels.itertuples())]
            for name, levels in found.levels.groupby("dimension", sort=False)
        ]
        header = ["Dimension", *(f"Level {level}" for level in found.levels["level"].unique())]
        document.table(f"Answers to {target.measure}", header, rows, note=unweighted.strip())


def _histogram(document: Document, result: StudyResult) -> None:
    found, target = result.sample, result.value_set
    ends = [(found.at_ceiling, "the ceiling", target.ceiling), (found.at_floor, "the floor", target.floor)]
    ends += [] if target.gap is None else [(found.at_gap, "the highest value below the ceiling", target.gap)]
    piles = (f"{where} ({brief(value)}): {n:,} ({percent(n / found.observations)})" for n, where, value in ends)
    png = figures.histogram(found.utilities, target, "Observed utility")
    document.figure(
        Picture("distribution", "Distribution of the observed utilities", f"Rows at {'; at '.join(piles)}.", png)
    )


def overlap(document: Document, result: StudyResult) -> None:
    found = result.overlap
    if found.correlations.empty and not found.factors:
        return
    document.heading("overlap", "Overlap between the measures")
    # With every item against every dimension, the intervals would fill pages.
    is_long, to_utility = len(found.correlations) > _MOST_CORRELATIONS, found.correlations["target"] == result.utility
    shown = found.correlations[to_utility] if is_long else found.correlations
    rows = [
        [
            it.source,
            DIMENSIONS.get(it.target, it.target),
            fixed(it.spearman, 3),
            span(it.spearman_lower, it.spearman_upper, 3),
            fixed(it.pearson, 3),
            span(it.pearson_lower, it.pearson_upper, 3),
        ]
        for it in shown.itertuples()
    ]
    header = ["Source", "Target", "Spearman", "95% interval", "Pearson", "95% interval"]
    if rows:
        document.table("Correlations", header, rows, words=2, note="Not weighted." if result.weights else "")
    if is_long and not to_utility.all():
        _by_question(document, found.correlations[~to_utility])
    if found.factors:
        _factors(document, found.factors)
    else:
        document.paragraph(f"No factor analysis is reported. {found.why_no_factors}")
    document.paragraph(ToComplete("which aspects of health the target covers and the source does not."))


def _by_question(document: Document, correlations: pd.DataFrame) -> None:
    targets = list(correlations["target"].unique())
    for start in range(0, len(targets), _FACTORS_A_TABLE):
        part = targets[start : start + _FACTORS_A_TABLE]
        by_source = correlations[correlations["target"].isin(part)].groupby("source", sort=False)["spearman"]
        document.table(
            "Spearman correlations with the target's questions",
            ["Source", *(DIMENSIONS.get(name, name) for name in part)],
            [[str(source), *(fixed(it, 3) for it in values)] for source, values in by_source],
            note="Their intervals, and Pearson's correlations, are in tables/correlations.csv.",
        )


def _factors(document: Document, factors: Factors) -> None:
    p = "p < 0.001" if factors.bartlett_p < 0.001 else f"p = {factors.bartlett_p:.3f}"
    document.paragraph(
        f"The Kaiser-Meyer-Olkin measure of sampling adequacy is {fixed(factors.kmo, 3)}. Bartlett's test of "
        f"sphericity gives a chi-squared of {fixed(factors.bartlett_chi2, 1)} on {factors.bartlett_df} degrees of "
        f"freedom ({p}). The minimum average partial test (Velicer 1976) suggests "
        f"{counted(factors.minimum_average_partial, 'factor')}. The analysis keeps {factors.retained}, following "
        f"{factors.retained_by}."
    )
    note = "Eigenvalues of the correlation matrix. The dashed line is at 1."
    document.figure(Picture("scree", "Scree plot", note, figures.scree(factors.eigenvalues)))
    loadings = factors.loadings.set_index("variable")
    for start in range(0, loadings.shape[1], _FACTORS_A_TABLE):
        part = loadings.iloc[:, start : start + _FACTORS_A_TABLE]
        document.table(
            "Factor loadings, continued" if start else "Factor loadings",
            ["Variable", *(name.replace("factor", "factor ").capitalize() for name in part)],
            [[DIMENSIONS.get(name, name), *(fixed(it, 3) for it in row)] for name, *row in part.itertuples()],
            note=factors.caution,
        )
