"""What sets the ordered, generalised ordered and multinomial models of a dimension apart."""

from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtri

from utilmap.estimation.data.design import design_of
from utilmap.estimation.response.dimension import Dimension
from utilmap.estimation.response.likelihood import LevelLikelihood
from utilmap.estimation.response.outcomes import Cumulative, Softmax
from utilmap.estimation.solvers.newton import Ascent
from utilmap.estimation.solvers.softmax import softmax
from utilmap.mapping.families.multinomial import Multinomial
from utilmap.mapping.families.ordered import Ordered

ROWS_PER_SLOPE = 10
_ROWS_FOR_A_BASE = 5
# Shared slopes cost accuracy, so they wait until draws would grow a level by this share,
_MOST_GROWTH = 0.5
# and by this many rows over the root of n, which moves mean utility by about a quarter of its standard error.
_LEAST_GAIN = 0.15
_MOST_EXPLAINED, _LOGISTIC_DEVIATION = 0.9, 1.8


class OrderedDimension(Dimension):
    @property
    def outcome(self) -> Cumulative:
        return Cumulative(self.link)

    @classmethod
    def slope_sets(cls, answers: np.ndarray, slopes: int) -> int:
        return 1

    def own_slopes(self) -> list[int]:
        return [0]

    def needs(self, run: slice) -> list[np.ndarray]:
        return [self.ranks < run.stop, self.ranks > run.start]

    def model(self, runs: list[slice]) -> Ordered:
        own = [self.levels[run.start] for run in runs] if len(runs) > 1 else []
        return Ordered(link=self.outcome.link, sign="cut-x", levels=self.levels, own_slopes=own)

    def index_name(self, index: int) -> str:
        return f"threshold {self.levels[index]}"

    def constant_name(self, index: int) -> str:
        return f"cut{self.levels[index]}"

    def slopes_name(self, run: slice, runs: int) -> str:
        return f"slopes{self.levels[run.start]}" if runs > 1 else "slopes"

    def adopt_convention(self, to_raw: np.ndarray, run: slice, place: slice) -> None:
        to_raw[place] *= -1

    def start(self, likelihood: LevelLikelihood) -> np.ndarray:
        """Parallel curves, from a linear regression of where each level lies on the link's scale."""
        parameters, counts = likelihood.null_parameters(), likelihood.counts
        if not likelihood.shares_terms:
            return parameters
        shares = counts.sum(axis=1) / counts.sum()
        scores = ndtri(shares.cumsum() - shares / 2)
        scores -= shares @ scores
        variance = shares @ scores**2
        correlations = likelihood.terms[0] @ (scores @ counts) / (counts.sum() * np.sqrt(variance))
        stretch = 1 / np.sqrt(1 - min(correlations @ correlations, _MOST_EXPLAINED))
        slopes = -correlations * stretch * (_LOGISTIC_DEVIATION if self.link == "logit" else 1)
        return np.concatenate([parameters[: len(shares) - 1] * stretch, np.tile(slopes, len(likelihood.runs))])


class GeneralisedDimension(OrderedDimension):
    @classmethod
    def slope_sets(cls, answers: np.ndarray, slopes: int) -> int:
        return 1 + sum(int((answers > level).sum() >= ROWS_PER_SLOPE * slopes) for level in range(2, answers.max()))

    def own_slopes(self) -> list[int]:
        slopes = len((self.shared_design() or design_of(self.problem, self.name)).names) - 1
        starts = [0]
        for index in range(1, len(self.levels) - 1 if slopes else 0):
            above = int((self.ranks > index).sum())
            if above >= ROWS_PER_SLOPE * slopes:
                starts.append(index)
            else:
                self.notes.append(
                    f"{self.index_name(index)} shares the slopes of {self.index_name(index - 1)}: the rows above "
                    f"it number {above:,}, and its own would need {ROWS_PER_SLOPE * slopes:,}."
                )
        return starts

    def needs(self, run: slice) -> list[np.ndarray]:
        # The levels between the run's neighbours: rows beyond them do not depend on its slopes.
        near = (self.ranks >= run.start) & (self.ranks <= run.stop)
        return [near & side for side in super().needs(run)]

    def remarks(self, indices: np.ndarray) -> list[str]:
        crossed = int((np.diff(indices, axis=0)[:, self.patterns[1]] < 0).any(axis=0).sum())
        if not crossed:
            return []
        return [
            f"the level curves cross for {crossed:,} of the sample's {self.problem.n:,} rows. There the running "
            "maximum is used, and the prediction carries a caution."
        ]


class MultinomialDimension(Dimension):
    @property
    def outcome(self) -> Softmax:
        return Softmax()

    def own_slopes(self) -> list[int]:
        return list(range(len(self.levels) - 1)) if self.problem.equations[self.name] else [0]

    @cached_property
    def _rare_base(self) -> bool:
        """Every level's slopes are measured against the base, so a handful of rows there would loosen them all."""
        rare = np.count_nonzero(self.ranks == 0) < _ROWS_FOR_A_BASE
        return bool(rare and len(self.levels) > 2 and self.problem.merge)

    def has_slopes(self, run: slice) -> bool:
        return not (self._rare_base and run == slice(0, 1))

    def needs(self, run: slice) -> list[np.ndarray]:
        base = self.ranks <= (1 if self._rare_base and run.start > 0 else 0)
        return [base, (self.ranks > run.start) & (self.ranks <= run.stop)]

    def remarks(self, indices: np.ndarray) -> list[str]:
        if not self._rare_base or np.ptp(indices[0]):
            return []
        return [f"under {_ROWS_FOR_A_BASE} rows are at level {self.levels[0]}, so its odds to the next are constant."]

    def start(self, likelihood: LevelLikelihood) -> np.ndarray:
        """A linear discriminant of each level against the first, shrunk because skewed scores exaggerate it."""
        parameters, totals = likelihood.null_parameters(), likelihood.counts.sum(axis=1)
        for run, place, terms in zip(likelihood.runs, likelihood.places, likelihood.terms, strict=True):
            means = likelihood.counts @ terms.T / totals[:, None]
            within = 1.01 * np.eye(len(terms)) - (means.T * totals / totals.sum()) @ means
            own = np.average(means[1:][run], axis=0, weights=totals[1:][run])
            parameters[place] = 0.4 * np.linalg.solve(within, own - means[0])
            parameters[run] -= parameters[place] @ (own + means[0]) / 2
        return parameters

    def too_loose_for_draws(self, likelihood: LevelLikelihood, ascent: Ascent) -> int | None:
        """Draws of a rare level's loose slopes give it to many people, and so lower the mean utility."""
        indices, covariance = likelihood.indices(ascent.parameters), likelihood.index_covariance(ascent.hessian)
        chances = softmax(np.vstack([np.zeros(indices.shape[1]), indices]))[1][1:].clip(1e-300, 1 - 1e-12)
        # Each level's log odds against all the others, their variance, and their logistic-normal mean.
        with_mean = np.einsum("jkr,kr->jr", covariance, chances)
        variance = covariance.diagonal().T - 2 * with_mean + np.einsum("jr,jr->r", with_mean, chances)
        drawn = expit(logit(chances) / np.sqrt(1 + np.pi / 8 * np.maximum(variance, 0) / (1 - chances) ** 2))
        gain = (drawn - chances) @ likelihood.counts.sum(axis=0)
        sizes, least = likelihood.counts[1:].sum(axis=1), _LEAST_GAIN * np.sqrt(self.problem.n)
        excess = [gain[run].sum() / max(least, _MOST_GROWTH * sizes[run].sum()) for run in likelihood.runs]
        return int(np.argmax(excess)) if max(excess) > 1 else None

    def model(self, runs: list[slice]) -> Multinomial:
        shifted = [level for run in runs for level in self.levels[1:][run][1:]]
        return Multinomial(base=self.levels[0], levels=self.levels, shifted=shifted)

    def index_name(self, index: int) -> str:
        return f"level {self.levels[index + 1]}"

    def constant_name(self, index: int) -> str:
        return f"level{self.levels[index + 1]}/constant"

    def slopes_name(self, run: slice, runs: int) -> str:
        return f"level{self.levels[run.start + 1]}"

    def adopt_convention(self, to_raw: np.ndarray, run: slice, place: slice) -> None:
        to_raw[run.start + 1 : run.stop] = np.diff(to_raw[run], axis=0)
