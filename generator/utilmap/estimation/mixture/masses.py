"""A beta mixture's masses: a multinomial logit of being at each end, against the rest."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from utilmap.errors import FitError
from utilmap.estimation.data.design import DesignMatrix, design_of, level_masks
from utilmap.estimation.data.equations import Equation
from utilmap.estimation.data.item_prior import item_prior
from utilmap.estimation.data.problem import Problem
from utilmap.estimation.estimate import Estimate
from utilmap.estimation.mixture.race import MOST_ERROR, flat_directions
from utilmap.estimation.solvers.matrices import distinct, standardiser
from utilmap.estimation.solvers.newton import TOLERANCE, Ascent, Derivatives
from utilmap.estimation.solvers.shrinkage import shrunk_maximum
from utilmap.estimation.solvers.softmax import LogSumExp, softmax

_MOST_FLIPPED = 0.005
_ROWS_FOR_TERMS = 5  # A loose mass with fewer rows than this keeps only its constant.


class MassLikelihood:
    """`counts` holds the weight at each mass, then that of the rest, for each pattern of terms."""

    def __init__(self, designs: Sequence[np.ndarray], counts: np.ndarray) -> None:
        self.weights, self._totals = counts.sum(axis=0), counts.sum(axis=1)
        self._normaliser = LogSumExp(designs, self.weights)
        self.terms, self.owner = self._normaliser.terms, self._normaliser.owner
        self._owned = self.owner == np.arange(len(counts))[:, None]
        self._observed = np.vecdot(self.terms, counts[self.owner])

    def null_parameters(self) -> np.ndarray:
        """Constant masses. The terms must be centred."""
        start, masses = np.zeros(len(self.owner)), range(len(self._totals) - 1)
        start[np.searchsorted(self.owner, masses)] = np.log(self._totals[:-1] / self._totals[-1])
        return start

    def logits(self, parameters: np.ndarray) -> np.ndarray:
        return (self._owned * parameters) @ self.terms

    def __call__(self, parameters: np.ndarray) -> tuple[float, Derivatives]:
        log_total, shares = softmax(self.logits(parameters))

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            expected, information = self._normaliser.derivatives(shares)
            return self._observed - expected, -information

        return float(self._observed @ parameters - log_total @ self.weights), derivatives


def fit_masses(problem: Problem, masses: dict[str, np.ndarray], rest: np.ndarray) -> Estimate:
    """`masses` gives the rows at each end, by its name. A loosely estimated mass loses its curved terms in turn."""
    outcomes = np.array([*masses.values(), rest])
    if problem.shrink:
        return _shrunk_masses(problem, list(masses), outcomes)
    equations = dict.fromkeys(masses, problem.equations["masses"])
    while True:
        designs = {
            end: design_of(problem.with_equation("masses", equations[end]), "masses", needs=[rows, rest])
            for end, rows in masses.items()
        }
        fit = _MassFit(designs, outcomes, problem.weights)
        simpler = {
            end: _straighter(equations[end]) if masses[end].sum() >= _ROWS_FOR_TERMS else () for end in fit.loose
        }
        if not problem.merge or all(simpler[end] == equations[end] for end in simpler):
            break
        equations |= simpler
    if not fit.finite or (fit.loose and problem.merge):
        sizes = ", ".join(f"{rows.sum():,} at the {end}" for end, rows in masses.items())
        raise FitError(
            f"The masses are not identified: their terms tell all but exactly who is at one (rows: {sizes}), so "
            "some coefficients could be of any size. Give the masses fewer terms, as the formula's third part "
            "(eq5d ~ score + age | score | score), or use fewer masses."
        )
    part = fit.part()
    for end, design in designs.items():
        part.notes += [note.replace("masses", f"mass_{end}", 1) for note in design.notes]
        if equations[end] != problem.equations["masses"]:
            whole = design_of(problem, "masses", needs=[masses[end], rest], check=False)
            lost = ", ".join(name for name in whole.names if name not in design.names)
            part.notes.append(f"The mass_{end} equation leaves out {lost}: the rows at that mass cannot settle more.")
    return part


def _shrunk_masses(problem: Problem, ends: list[str], outcomes: np.ndarray) -> Estimate:
    prior = item_prior(problem, "masses")
    raw, counts = prior.design.matrix.T, outcomes * problem.weights
    standard, width = MassLikelihood([prior.change @ raw] * len(ends), counts), len(raw)
    # Only the ceiling must grow likelier with health.
    priors = [prior.placed(at * width + 1, 1.0, ordered=end == "ceiling") for at, end in enumerate(ends)]
    maximum = shrunk_maximum(standard, standard.null_parameters(), priors)
    to_raw = block_diag(*[prior.change.T] * len(ends))
    designs, likelihood = dict.fromkeys(ends, prior.design), MassLikelihood([raw] * len(ends), counts)
    part = _part(designs, likelihood, to_raw @ maximum.parameters, outcomes, np.arange(problem.n))
    return part.shrunk(maximum, np.linalg.inv(to_raw))


def _part(
    designs: dict[str, DesignMatrix],
    likelihood: MassLikelihood,
    estimates: np.ndarray,
    outcomes: np.ndarray,
    kinds: np.ndarray,
) -> Estimate:
    """`kinds` gives each row's pattern of terms."""

    def scores() -> np.ndarray:
        residuals = outcomes - softmax(likelihood.logits(estimates))[1][:, kinds]
        return (residuals[likelihood.owner] * likelihood.terms[:, kinds]).T

    names = [f"mass_{end}/{name}" for end, design in designs.items() for name in design.names]
    value, derivatives = likelihood(estimates)
    return Estimate(None, dict(zip(names, estimates.tolist(), strict=True)), value, derivatives()[1], scores)


def _straighter(equation: Equation) -> Equation:
    """Less its last power, root or log of a variable that another term has too."""
    for effect in reversed(equation):
        others = tuple(other for other in equation if other != effect)
        used = {factor.variable for other in others for factor in other}
        if any(it.variable in used and (it.kind in ("root", "log") or it.power > 1) for it in effect):
            return others
    return equation


class _MassFit:
    """`outcomes` marks the rows at each mass, then the rest."""

    def __init__(self, designs: dict[str, DesignMatrix], outcomes: np.ndarray, weights: np.ndarray) -> None:
        self._designs, self._outcomes = designs, outcomes
        first, self._kinds = distinct(np.vstack([design.matrix.T for design in designs.values()]))
        counts = np.array([np.bincount(self._kinds, weights * rows) for rows in outcomes])
        raw = [design.matrix[first].T for design in designs.values()]
        changes = [standardiser(terms, counts.sum(axis=0)) for terms in raw]
        standard = MassLikelihood([change @ terms for change, terms in zip(changes, raw, strict=True)], counts)

        # Only with merging off can a level that separates a mass remain. The user has asked to keep it.
        self._separated = np.zeros(len(first), dtype=bool)
        for design, terms, at_mass in zip(designs.values(), raw, counts[:-1], strict=True):
            for level in level_masks(design, terms):
                self._separated |= level & (not at_mass[level].any() or not counts[-1][level].any())
        # Its coefficient grows with every step, so that climb stops as soon as the likelihood has settled.
        ascent = Ascent.begin(standard, standard.null_parameters()).advance(
            200, 1e-5 if self._separated.any() else TOLERANCE
        )
        self._raw, self._estimates = MassLikelihood(raw, counts), block_diag(*changes).T @ ascent.parameters

        logits = standard.logits(ascent.parameters)[:-1]
        variances = np.zeros_like(logits)
        for direction in flat_directions(ascent.hessian):
            variances += standard.logits(direction)[:-1] ** 2 * ~self._separated
        self.finite = ascent.converged and variances.max() < MOST_ERROR**2
        # A curve for a mass that only the well reach can be so loose among the ill that parameter draws
        # put them in full health, which would bias a probabilistic analysis.
        flipped = ndtr(-np.abs(logits) / np.sqrt(8 / np.pi + variances)) * (np.abs(logits) > 5)
        loose = (flipped @ standard.weights > _MOST_FLIPPED * counts.sum()) | (variances.max(axis=1) > MOST_ERROR**2)
        self.loose = list(compress(designs, loose))

    def part(self) -> Estimate:
        part = _part(self._designs, self._raw, self._estimates, self._outcomes, self._kinds)
        if self.loose or self._separated.any():
            part.cautions.append(
                "Merging was off, and some terms all but separate a mass, so their coefficients and standard "
                "errors are very large. Refit with merging on before using the covariance matrix."
            )
        return part
