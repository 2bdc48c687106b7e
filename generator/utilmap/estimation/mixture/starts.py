"""Where climbs begin: splits of the rows, additions to a fit with one component fewer, and changes to a maximum."""

from collections.abc import Sequence

import numpy as np

from utilmap.estimation.mixture.likelihood import Family, Mixture
from utilmap.estimation.solvers.softmax import softmax

_BLUR = 0.15
_SHIFTS = 24
_WORST_JUMP = -12.0


def from_posterior(mixture: Mixture, posterior: np.ndarray) -> np.ndarray:
    """Least squares within each component, and a linear discriminant between them."""
    rows, products = mixture.rows, mixture.rows.products
    posterior = posterior.astype(rows.precision)
    sizes = products["constant", "constant"](posterior)
    information = products["mean", "mean"](posterior).reshape(len(posterior), mixture.terms, -1)
    pull = products["mean", "constant"](posterior * mixture.linear_outcome)
    slopes = np.linalg.solve(information + 1e-5 * sizes[..., None] * np.eye(mixture.terms), pull[..., None])[..., 0]
    membership = products["membership", "constant"](posterior) / sizes
    membership[:, 0] = np.log(sizes[:, 0]) - 0.5 * (membership[:, 1:] ** 2).sum(axis=1)
    scale = mixture.scale_about(slopes.astype(rows.precision) @ rows.mean, posterior * rows.weights)
    return mixture.join(slopes, scale, membership)


def loosened(mixture: Mixture, parameters: np.ndarray, blur: float) -> np.ndarray:
    """A start that keeps who belongs where, but for a `blur` of each row that is shared equally."""
    return from_posterior(mixture, (1 - blur) * mixture.posterior(parameters) + blur / mixture.components)


class Splits:
    """Starts that share the rows among the components by outcome, fitted value, residual or its size."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture, rows, outcome = mixture, mixture.rows, mixture.linear_outcome
        self.slopes = rows.mean @ (outcome * rows.weights) / rows.weights.sum()
        self.fitted = self.slopes @ rows.mean
        self._orders: dict[str, np.ndarray] = {}

    def order(self, by: str, centre: np.ndarray | None = None) -> np.ndarray:
        """Residuals are from `centre`, or else from the fitted values."""
        if by in ("outcome", "fitted"):
            if by not in self._orders:
                flat = by == "outcome" or np.ptp(self.fitted) < 1e-6
                self._orders[by] = np.arange(len(self.fitted)) if flat else np.argsort(self.fitted, kind="stable")
            return self._orders[by]
        residual = self.mixture.linear_outcome - (self.fitted if centre is None else centre)
        return np.argsort(np.abs(residual) if by == "size" else residual, kind="stable")

    def split(self, by: str, growth: float = 0) -> np.ndarray:
        """The parts are equal, or grow as this power of their number."""
        sizes = np.arange(1.0, self.mixture.components + 1) ** growth
        return from_posterior(self.mixture, _shared(self.order(by), self.mixture.rows.weights, sizes))

    def at_random(self, random: np.random.Generator) -> np.ndarray:
        """Across a random direction in the plane of outcome and fitted value."""
        mixture = self.mixture
        order = np.argsort(random.normal(size=2) @ [mixture.linear_outcome, 1.5 * self.fitted], kind="stable")
        sizes = 0.05 + random.dirichlet(np.ones(mixture.components))
        return from_posterior(mixture, _shared(order, mixture.rows.weights, sizes))


def _shared(
    order: np.ndarray, weights: np.ndarray, sizes: Sequence[float] | np.ndarray, blur: float = _BLUR
) -> np.ndarray:
    """A posterior that cuts the rows, in this order, into parts of these sizes."""
    ranks, ends = np.empty(len(order)), np.cumsum(sizes)
    ranks[order] = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    member = np.searchsorted(ends[:-1] / ends[-1], ranks) == np.arange(len(ends))[:, None]
    return member * (1 - blur) + blur / len(ends)


class Additions:
    """Starts that add a component to a mixture of one fewer, at its `parameters`."""

    def __init__(self, splits: Splits, fewer: Mixture, parameters: np.ndarray) -> None:
        self._splits, self._mixture = splits, splits.mixture
        self._slopes, scale, membership = fewer.split(parameters)
        total, self._posterior = softmax(fewer.joint(parameters))
        self._density = total - softmax(membership @ fewer.rows.membership)[0]
        self.widest_first = np.argsort(-fewer.unit(scale).ravel()).tolist()

    def divided(self, component: int, by: str, share: float) -> np.ndarray:
        """One component gives up this `share` of its people, the lowest first."""
        rows, own = self._mixture.rows, self._posterior[component]
        order = self._splits.order(by, self._slopes[component] @ rows.mean)
        parts = own * _shared(order, own * rows.weights, [share, 1 - share], blur=0.04)
        return from_posterior(self._mixture, np.vstack([np.delete(self._posterior, component, axis=0), parts]) + 1e-4)

    def for_misfits(self, share: float) -> np.ndarray:
        """The new component takes the `share` of rows that the others fit worst."""
        worst = _shared(
            np.argsort(self._density, kind="stable"), self._mixture.rows.weights, [share, 1 - share], blur=0
        )
        return self._taking(np.where(worst[0], 0.9, share / 50))

    def for_healthiest(self, share: float) -> np.ndarray:
        """The new component takes the highest `share` of the rows that are not censored, where utilities crowd."""
        weights = self._mixture.rows.weights * ~self._mixture.at_ceiling
        highest = _shared(self._splits.order("outcome"), weights, [1 - share, share], blur=0)[1]
        return self._taking(np.where(highest, np.where(self._mixture.at_ceiling, 0.3, 0.8), 1e-4))

    def through_ceiling(self, rise: float, deviation: float, sharpness: float = 1) -> list[np.ndarray]:
        """The new component holds the rows in full health. `sharpness` multiplies the membership's coefficients."""
        mixture = self._mixture
        if not mixture.at_ceiling.any():
            return []
        slopes, scale, membership = mixture.split(self._taking(np.where(mixture.at_ceiling, 0.9, 0.02)))
        return with_steep_line(self._splits, mixture.join(slopes, scale, sharpness * membership), rise, deviation)

    def _taking(self, taken: np.ndarray) -> np.ndarray:
        return from_posterior(self._mixture, np.vstack([(self._posterior + 1e-3) * (1 - taken), taken]))


def with_steep_line(splits: Splits, parameters: np.ndarray, rise: float, deviation: float) -> list[np.ndarray]:
    """The component with most rows in full health gets a new line, which crosses the ceiling among the least well.

    The line gains `rise` with each standard deviation of the fitted values. Nearly all of such a component is
    censored, so least squares cannot start it, and each steepness leads to a maximum of its own.
    """
    mixture, full, gradient = splits.mixture, splits.mixture.at_ceiling, np.r_[0, splits.slopes[1:]]
    if not full.any() or not gradient.any():
        return []
    (slopes, scale, membership), own = mixture.split(parameters), _holding_ceiling(mixture, parameters)
    slopes[own], scale[own] = rise * gradient / np.linalg.norm(gradient), np.log(deviation)
    heights = np.sort(slopes[own] @ mixture.rows.mean[:, full])
    slopes[own, 0] = mixture.linear_outcome[~full].max() - heights[len(heights) // 10]
    return [mixture.join(slopes, scale, membership)]


def _holding_ceiling(mixture: Mixture, parameters: np.ndarray) -> int:
    return int((mixture.posterior(parameters) @ (mixture.rows.weights * mixture.at_ceiling)).argmax())


def reshaped(mixture: Mixture, parameters: np.ndarray) -> list[np.ndarray]:
    """Starts beside a maximum: with sharper membership, each component narrower, and that at the ceiling steeper."""
    slopes, scale, membership = mixture.split(parameters)
    each = np.eye(mixture.components, dtype=bool)[..., None]
    starts = [mixture.join(slopes, np.where(own, mixture.narrowed(scale), scale), membership) for own in each]
    starts.append(mixture.join(slopes, scale, 3 * membership))
    if (full := mixture.at_ceiling).any():
        own = each[_holding_ceiling(mixture, parameters)]
        pivot, zoom = np.eye(mixture.terms)[0] * mixture.linear_outcome[~full].max(), np.where(own, 2.5, 1)
        starts.append(mixture.join(pivot + zoom * (slopes - pivot), scale + np.log(zoom), membership))
    return starts


def widened(splits: Splits, parameters: np.ndarray) -> list[np.ndarray]:
    """Starts beside a discarded climb, whose narrowest component is made as wide as the widest, or steep.

    One that holds the rows in full health collapses easily, and the fits that do without it are far lower.
    """
    mixture = splits.mixture
    slopes, scale, membership = mixture.split(parameters)
    narrowest, *_, widest = np.argsort(mixture.unit(scale).ravel())
    scale[narrowest] = scale[widest]
    starts = [mixture.join(slopes, scale, membership)]
    if narrowest == _holding_ceiling(mixture, parameters):
        for rise, deviation in [(1.2, 1), (0.5, 0.5), (0.1, 0.2)]:
            starts += with_steep_line(splits, parameters, rise, deviation)
    return starts


def with_component_moved(
    splits: Splits, fewer: Mixture, parameters: np.ndarray, gone: int, random: np.random.Generator
) -> np.ndarray:
    """One component removed, and put back beside another or over the rows that the rest fit worst."""
    mixture = splits.mixture
    slopes, scale, membership = mixture.split(parameters)
    if random.random() < 0.5:
        kept = np.arange(mixture.components) != gone
        rest = fewer.join(slopes[kept], scale[kept], membership[kept])
        return Additions(splits, fewer, rest).for_misfits(0.2 * 20 ** -random.random())
    chances = np.sqrt(mixture.average_shares(parameters)) + 1e-3
    chances[gone] = 0
    parent = random.choice(len(chances), p=chances / chances.sum())
    for part, size in ((slopes, mixture.unit(scale)[parent]), (scale, 0.3), (membership, 1.0)):
        shift = size * random.normal(size=part.shape[1]) / np.sqrt(part.shape[1])
        part[gone], part[parent] = part[parent] + shift, part[parent] - shift / 2
    return mixture.join(slopes, scale, membership)


def level_jumps(
    family: Family, mixture: Mixture, parameters: np.ndarray, levels: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Starts that pass one component through other people of one rare level, the most promising first.

    A narrow component can fit any few of a rare level's people, and each choice is a maximum of its own.
    `levels` holds the rows of each.
    """
    slopes, scale, membership = mixture.split(parameters)
    joint, rows = mixture.joint(parameters), mixture.rows
    found = []
    for level in levels:
        some = family(rows.take(level), 1)
        direction = some.rows.mean @ some.rows.weights / rows.weights.sum()
        for component in range(mixture.components):
            residual = np.sort(some.linear_outcome - slopes[component] @ some.rows.mean)
            shifts = np.unique([0, *residual[np.linspace(0, len(level) - 1, _SHIFTS).astype(int)]])
            moved = slopes[component] + shifts[:, None] * direction
            own = some.log_density(moved, np.full((len(moved), 1), scale[component]))[0]
            own += membership[component] @ some.rows.membership
            others = softmax(np.delete(joint[:, level], component, axis=0))[0]
            profile = np.logaddexp(own, others) @ some.rows.weights
            profile -= profile[shifts == 0]
            around = np.pad(profile, 1, constant_values=-np.inf)
            peaks = (profile >= around[:-2]) & (profile >= around[2:]) & (profile > _WORST_JUMP)
            for peak in np.flatnonzero(peaks & (np.abs(shifts) > mixture.unit(scale)[component])):
                start = slopes.copy()
                start[component] = moved[peak]
                found.append((profile[peak], mixture.join(start, scale, membership)))
    return [start for _, start in sorted(found, key=lambda jump: -jump[0])]
