"""Exploratory factor analysis: do the source's and the target's questions measure the same things?"""

import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from utilmap.errors import FitError
from utilmap.study.result import Factors
from utilmap.study.setup.summands import independent

EXTRACTIONS = {"principal-factors": "iterated principal factors", "maximum-likelihood": "maximum likelihood"}
_PROMAX_POWER = 4
_LEAST_ROWS_A_VARIABLE = 3


def factor_analysis(variables: Mapping[str, np.ndarray], extraction: str, retain: int | str) -> Factors:
    names = independent(variables)
    size, n = len(names), len(next(iter(variables.values())))
    if size < 3 or n < _LEAST_ROWS_A_VARIABLE * size:
        raise FitError(
            f"Factor analysis needs at least three distinct variables and {_LEAST_ROWS_A_VARIABLE} rows for each; "
            f"the study has {size} variables and {n:,} rows."
        )
    correlation = np.corrcoef([variables[name] for name in names])
    eigenvalues = np.linalg.eigvalsh(correlation)[::-1]
    velicer = minimum_average_partial(correlation)
    asked, retained_by = {
        "eigenvalues": (int((eigenvalues > 1).sum()), "the number of eigenvalues above 1"),
        "minimum-average-partial": (velicer, "the minimum average partial test"),
    }.get(str(retain), (retain, "the study file"))
    # Ledermann's bound: more factors would have more loadings than there are correlations.
    retained = max(1, min(int(asked), int((2 * size + 1 - (8 * size + 1) ** 0.5) / 2)))
    if retained != asked:
        retained_by += f", which gave {asked}; the nearest number that can be estimated was used"
    unrotated = _extracted(correlation, retained, extraction, n)
    loadings = pd.DataFrame(promax(unrotated), columns=[f"factor{number + 1}" for number in range(retained)])
    loadings.insert(0, "variable", names)
    loadings["uniqueness"] = 1 - (unrotated**2).sum(axis=1)
    chi2, df = -(n - 1 - (2 * size + 5) / 6) * float(np.log(eigenvalues).sum()), size * (size - 1) // 2
    return Factors(
        method=EXTRACTIONS[extraction],
        kmo=kaiser_meyer_olkin(correlation),
        bartlett_chi2=chi2,
        bartlett_df=df,
        bartlett_p=float(chdtrc(df, chi2)),
        eigenvalues=eigenvalues,
        minimum_average_partial=velicer,
        retained=retained,
        retained_by=retained_by,
        loadings=loadings,
    )


def _off_diagonal_squares(covariance: np.ndarray) -> float:
    scale = np.sqrt(np.diag(covariance))
    return float(((covariance / np.outer(scale, scale)) ** 2).sum() - len(scale))


def kaiser_meyer_olkin(correlation: np.ndarray) -> float:
    plain, partial = _off_diagonal_squares(correlation), _off_diagonal_squares(np.linalg.inv(correlation))
    return plain / (plain + partial)


def minimum_average_partial(correlation: np.ndarray) -> int:
    """Velicer's test: how many components to remove to leave the least correlation."""
    values, vectors = np.linalg.eigh(correlation)
    kept = range(len(values), 1, -1)
    with np.errstate(all="ignore"):
        left = [_off_diagonal_squares(vectors[:, :k] * values[:k] @ vectors[:, :k].T) for k in kept]
    return int(np.nanargmin(left))


def _extracted(correlation: np.ndarray, factors: int, extraction: str, n: int) -> np.ndarray:
    from statsmodels.multivariate.factor import Factor

    method = "ml" if extraction == "maximum-likelihood" else "pa"
    with warnings.catch_warnings(action="ignore"):
        fitted = Factor(corr=correlation, n_factor=factors, method=method, nobs=n).fit(maxiter=1000)
    loadings = np.real(fitted.loadings)
    if loadings.shape[1] < factors or not np.isfinite(loadings).all():
        raise FitError(f"These variables do not support {factors} factors. Ask for fewer under [overlap].")
    return loadings


def promax(loadings: np.ndarray) -> np.ndarray:
    """The pattern matrix, with the largest factor first and each factor mostly positive.

    statsmodels' promax has another target and no Kaiser normalisation, and so differs from R's.
    """
    from statsmodels.multivariate.factor_rotation import rotate_factors

    if loadings.shape[1] > 1:
        lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
        varimax = rotate_factors(loadings / lengths, "varimax")[0] * lengths
        rotation = np.linalg.lstsq(varimax, varimax * abs(varimax) ** (_PROMAX_POWER - 1))[0]
        loadings = varimax @ (rotation * np.sqrt(np.diag(np.linalg.inv(rotation.T @ rotation))))
    loadings = loadings[:, np.argsort(-(loadings**2).sum(axis=0))]
    return loadings * np.where(loadings.sum(axis=0) < 0, -1, 1)
