"""The choice among held-out errors, and what the chosen mapping's error is once the choosing is allowed for."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from utilmap.study.result import ExpectedError
from utilmap.study.validation.groups import Group
from utilmap.study.validation.metrics import Observed

MOST_MEMBERS = 3
# Averages are made of this many of the most accurate candidates.
SHORTLIST = 12
RMSE_MARGIN = 0.02
# Among mappings this close in RMSE, the bias in the poorest health decides, unless that is as close as SAME_BIAS.
SAME_RMSE = 0.005
SAME_BIAS = 0.002
NEGLIGIBLE_BIAS = 0.01
STANDARD_ERRORS = 3
# A mapping from items refuses anyone who skips one, so it must be this much more accurate than one from scores.
ITEMS_MARGIN = 0.01
# In standard errors. A smaller lead over a straight line is often luck, and is lost on new people.
CLEAR_LEAD = 2
RESAMPLES = 200


@dataclass(frozen=True)
class Decision:
    # Places among the candidates: one, or the members of an average.
    members: list[int]
    # The single candidates that reached the rule's last step.
    eligible: list[int]
    reason: str


@dataclass(frozen=True)
class Contest:
    criterion: str
    # A row a candidate, and a column a validation row.
    errors: np.ndarray
    parameters: np.ndarray
    observed: Observed
    bands: list[Group]
    most_members: int = 1
    # Places among the candidates: those on the items that the study added, and OLS on the first predictor set.
    on_items: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    def decide(self, weights: np.ndarray) -> Decision:
        """`weights` are the validation rows', so that a resample of them can decide again."""
        if self.criterion == "bias":
            return self._hedged(self._least_biased(weights), weights)
        losses = abs(self.errors) if self.criterion == "mae" else self.errors**2
        metric = "MAE" if self.criterion == "mae" else "RMSE"
        reason = f"Of {len(losses)} considered, the recommended mapping has the lowest {metric}."
        return Decision([int(np.argmin(losses @ weights))], list(range(len(losses))), reason)

    def _least_biased(self, weights: np.ndarray) -> Decision:
        products = self.errors * weights @ self.errors.T / weights.sum()
        # A row for each single candidate and each average: the share that every candidate has in it.
        shares = _shares(len(products), self.most_members)[:, products.diagonal().argsort(kind="stable").argsort()]
        rmse = np.sqrt(np.vecdot(shares @ products, shares))
        rmse *= 1 + ITEMS_MARGIN * shares[:, self.on_items].any(axis=1)
        excess = self._excess_bias(shares, weights)

        accurate = rmse <= rmse.min() * (1 + RMSE_MARGIN)
        unbiased = accurate & (excess <= excess[accurate].min())
        close = np.flatnonzero(unbiased & (rmse <= rmse[unbiased].min() * (1 + SAME_RMSE)))
        poorest = self._band_bias(shares[close], weights)[:, 0]
        fairest = close[poorest <= poorest.min() + SAME_BIAS]
        used = shares[fairest] > 0
        simplest = np.lexsort((rmse[fairest], used @ self.parameters, used.sum(axis=1)))[0]
        averages = f", and made {len(shares) - len(products):,} average(s)" if len(shares) > len(products) else ""
        kept = (
            f"{unbiased.sum():,} of those had no clear bias"
            if not excess[accurate].min()
            else "all of those had a clear bias, so the least biased was kept"
        )
        reason = (
            f"{len(products)} candidate(s) met the rule's conditions{averages}. {accurate.sum():,} had an RMSE within "
            f"{RMSE_MARGIN:.0%} of the best, and {kept}. {len(close):,} came within {SAME_RMSE:.1%} of the best RMSE "
            f"left, and {len(fairest):,} of them within {SAME_BIAS} of the least bias in the poorest health. The "
            "simplest was taken."
        )
        return Decision(np.flatnonzero(used[simplest]).tolist(), np.flatnonzero(used.any(axis=0)).tolist(), reason)

    def _hedged(self, decision: Decision, weights: np.ndarray) -> Decision:
        """A choice that is not clearly better than a straight line is averaged with it, unless the line is biased."""
        if self.most_members == 1 or not self.lines or set(self.lines) & set(decision.members):
            return decision
        line = min(self.lines, key=lambda place: self.parameters[place])
        lead = self.errors[line] ** 2 - self.errors[decision.members].mean(axis=0) ** 2
        noise = np.linalg.norm(self.observed.influence(lead, np.arange(len(lead))))
        is_clear = np.average(lead, weights=weights) > CLEAR_LEAD * noise
        if is_clear or self._excess_bias(np.eye(len(self.errors))[[line]], weights).any():
            return decision
        kept = sorted(decision.members, key=lambda place: self.errors[place] ** 2 @ weights)[: self.most_members - 1]
        reason = f"{decision.reason} Its lead over OLS was under {CLEAR_LEAD} standard errors, so OLS joined it."
        return replace(decision, members=sorted([*kept, line]), reason=reason)

    def _excess_bias(self, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row of shares, the most by which a band's mean error is over what is allowed."""
        return (self._band_bias(shares, weights) - self._allowed_bias).max(axis=1).clip(min=0)

    def _band_bias(self, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row of shares, the size of each band's mean error, from the poorest health."""
        in_band = weights[:, None] * self._in_band
        return abs(shares @ (self.errors @ in_band) / np.maximum(in_band.sum(axis=0), np.finfo(float).tiny))

    @cached_property
    def _in_band(self) -> np.ndarray:
        marks = np.zeros((self.errors.shape[1], len(self.bands)))
        for place, band in enumerate(self.bands):
            marks[band.rows, place] = 1
        return marks

    @cached_property
    def _allowed_bias(self) -> np.ndarray:
        """By band. A mean error's noise is the utilities' own, so the most accurate candidate's serves for all."""
        error = self.errors[np.argmin(self.errors**2 @ self.observed.weights)]
        noise = [np.linalg.norm(self.observed.influence(error, band.rows)) for band in self.bands]
        # In a small sample, choosing by every band's mean error would be choosing by noise.
        if np.max(noise) < NEGLIGIBLE_BIAS:
            return np.full(len(noise), NEGLIGIBLE_BIAS)
        return np.where(np.isnan(noise), np.inf, np.maximum(STANDARD_ERRORS * np.array(noise), NEGLIGIBLE_BIAS))

    def expected_error(self, seed: int) -> ExpectedError | None:
        """The rule decides again on resamples of the people, and each choice is scored on the people left out."""
        if len(self.errors) == 1:
            return None
        random, people, found = np.random.default_rng([seed, 4]), self.observed.people, []
        count = people.max() + 1
        for _ in range(RESAMPLES):
            times = np.bincount(random.integers(count, size=count), minlength=count)[people]
            if not times.all():
                error = self.errors[self.decide(self.observed.weights * times).members].mean(axis=0)
                left_out = np.flatnonzero(times == 0)
                found.append([self.observed.mean(error**2, left_out), self.observed.mean(abs(error), left_out)])
        if not found:
            return None
        mse, mae = np.transpose(found)
        lower, upper = np.sqrt(np.quantile(mse, [0.025, 0.975])).tolist()
        return ExpectedError(float(mse.mean() ** 0.5), lower, upper, float(mae.mean()), len(found))


@cache
def _shares(count: int, most_members: int) -> np.ndarray:
    """With the candidates in order of accuracy."""
    shortlist = range(min(count, SHORTLIST))
    sets = [members for size in range(2, most_members + 1) for members in combinations(shortlist, size)]
    averages = np.zeros((len(sets), count))
    for row, members in zip(averages, sets, strict=True):
        row[list(members)] = 1 / len(members)
    return np.vstack([np.eye(count), averages])
