"""What a study says of its own run, in sentences that a report can print."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from utilmap.study.result import Factors, Recommendation, Validation
from utilmap.study.setup.candidates import Candidate
from utilmap.study.setup.plan import LEAVE_ONE_OUT, StudyPlan
from utilmap.study.validation.choice import NEGLIGIBLE_BIAS, STANDARD_ERRORS
from utilmap.study.validation.comparison import OK
from utilmap.study.validation.curves import CLEAR_RISE
from utilmap.study.validation.folds import scheme_of
from utilmap.study.validation.groups import LEAST_IN_BAND
from utilmap.study.validation.trials import STARTS_IN_FOLDS, is_searched

# With fewer rows, a band's mean error is mostly sampling noise.
_ROWS_FOR_STEADY_BANDS = 3000
_CLEARLY_CLOSER = 0.05


def describe_validation(plan: StudyPlan, folds: np.ndarray, scored: int, fitted: Sequence[Candidate]) -> Validation:
    scheme, count, unit = scheme_of(plan.validation), int(folds.max()) + 1, "person" if plan.cluster else "row"
    how = {
        "k-fold": f"The sample was divided at random into {count} folds (seed {plan.seed}), and each fold was "
        "predicted by the candidate as fitted to the others.",
        LEAVE_ONE_OUT: f"Each {unit} in turn was left out, and predicted by the candidate as fitted to the rest.",
        "holdout": f"A random {100 * (plan.validation.holdout or 0):g}% of the sample (seed {plan.seed}) was held "
        "out, and predicted by each candidate as fitted to the rest.",
        "external": "Each candidate was fitted to the whole sample, and used to predict an external one, "
        f"{Path(plan.validation.data or '').name}.",
    }[scheme]
    sentences = [how] if fitted else []
    if fitted and scheme != "external":
        sentences += [f"Rows with the same {plan.cluster} stayed together."] if plan.cluster else []
        sentences.append(
            "Any step that depends on the data, such as selection, merging of levels or tuning, was repeated without "
            "the held-out rows, and no starting value came from them."
        )
    if any(is_searched(it) and "starts" not in it.options for it in fitted):
        sentences.append(
            f"A mixture had {STARTS_IN_FOLDS} starts in validation, and a full search for its saved mapping."
        )
    sentences += ["Published mappings were applied as they stand, with no refitting."] if plan.published else []
    sentences.append(
        f"All candidates were scored on the same {scored:,} rows, with predictions capped to the value set's range"
        f"{' and the sampling weights applied' if plan.weights else ''}."
    )
    return Validation(scheme, count, scored, " ".join(sentences))


def notes_on_data(unscored: int, factors: Factors | None) -> list[str]:
    notes = []
    if unscored:
        notes.append(f"{unscored:,} row(s) that a published mapping could not score were left out of every comparison.")
    if factors and factors.caution:
        notes.append(factors.caution)
    return notes


def notes_on_results(comparison: pd.DataFrame, bands: pd.DataFrame) -> list[str]:
    recommended = comparison[comparison["recommended"]].iloc[0]
    notes = []
    if failed := int((comparison["status"] != OK).sum()):
        notes.append(f"{failed} of the {len(comparison)} candidates failed; the comparison gives each reason.")
    if not recommended["predicted_r2"] > 0:
        notes.append("The recommended mapping predicts no better than the sample's mean, and should not be used.")
    if recommended["worst_band_bias"] > max(NEGLIGIBLE_BIAS, STANDARD_ERRORS * recommended["worst_band_bias_se"]):
        notes.append(
            f"The recommended mapping is clearly biased in the band {recommended['worst_band']}, by "
            f"{recommended['worst_band_bias']:.4f} (standard error {recommended['worst_band_bias_se']:.4f})."
        )
    if recommended["n"] < _ROWS_FOR_STEADY_BANDS:
        notes.append(
            f"With {recommended['n']:,} validation rows, a band's mean error is largely sampling noise: in the poorest "
            f"health, the recommended mapping's has a standard error of {recommended['poor_health_bias_se']:.4f}."
        )
    if bands["band"].nunique() == 1:
        notes.append("All the rows lie in one severity band, so this study says nothing of bias in poor health.")
    elif (smallest := bands["n"].min()) < LEAST_IN_BAND:
        notes.append(f"The smallest severity band has only {smallest} row(s).")
    if unseen := recommended["unseen_levels"]:
        notes.append(
            f"For the recommended mapping, {unseen:,} held-out row(s) had a level that no training row had, which "
            "took its neighbour's place."
        )
    gaps = comparison[comparison["largest_rise"] <= CLEAR_RISE].set_index("candidate")["distribution_gap"]
    if recommended["distribution_gap"] > gaps.min() + _CLEARLY_CLOSER:
        notes.append(
            f"The recommended mapping was not chosen for its distribution. To simulate individual patients, "
            f"“{gaps.idxmin()}” follows the observed one better: its largest gap is {gaps.min():.1%}, against "
            f"{recommended['distribution_gap']:.1%}."
        )
    if rising := int((comparison["largest_rise"] > CLEAR_RISE).sum()):
        notes.append(
            f"In {rising} candidate(s), worse health raises utility by over {CLEAR_RISE} somewhere in the range."
        )
    return notes


def note_on_items(comparison: pd.DataFrame, recommendation: Recommendation, added_items: list[str]) -> list[str]:
    """A trial may hold only the scores, and the study file did not ask for more."""
    chosen = comparison["candidate"].isin([recommendation.candidate, *recommendation.members])
    on_items = comparison["predictors"].isin(added_items)
    if not (chosen & on_items).any():
        return []
    on_scores = ~on_items & comparison["kind"].isin(["direct", "response"]) & (comparison["largest_rise"] <= CLEAR_RISE)
    return [
        "The recommended mapping needs every item that it uses. If your trial has blank items or only scores, run "
        "the study again with items = false.",
        *(
            f"The most accurate model that needs no added item is “{it.candidate}”, with an RMSE of {it.rmse:.4f}."
            for it in comparison[on_scores].nsmallest(1, "rmse").itertuples()
        ),
    ]
