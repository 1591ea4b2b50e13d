"""The patients needed to develop a risk model, by the criteria of Riley et al. (2019)."""

import numpy as np
from scipy.special import log_expit, logit, ndtri, xlogy

_SHRINKAGE, _OPTIMISM, _RISK_MARGIN = 0.9, 0.05, 0.05
_ASSUMED_SHARE = 0.15  # of the largest possible R², where no AUC is known


def patients_needed(parameters: int, prevalence: float, auc: float | None) -> int:
    """The fewest that meet all three criteria, for a binary outcome.

    They are: a shrinkage factor of at least 0.9; at most 0.05 of optimism in Nagelkerke's R²; and
    the overall risk known to within 0.05. The expected Cox-Snell R² comes from `auc`.
    """
    null = xlogy(prevalence, prevalence) + xlogy(1 - prevalence, 1 - prevalence)
    largest = 1 - np.exp(2 * null)
    r2 = _ASSUMED_SHARE * largest
    if auc is not None:
        r2 = 1 - np.exp(2 * (null - _log_likelihood(prevalence, min(auc, 0.999))))
    shrinkages = np.array([_SHRINKAGE, r2 / (r2 + _OPTIMISM * largest)])
    against_overfitting = parameters / ((shrinkages - 1) * np.log(1 - r2 / shrinkages))
    for_the_risk = (1.96 / _RISK_MARGIN) ** 2 * prevalence * (1 - prevalence)
    return int(np.ceil(max(*against_overfitting, for_the_risk)))


def _log_likelihood(prevalence: float, auc: float) -> float:
    """For each patient, with scores that are normal in each class (Riley et al., 2021)."""
    shift = np.sqrt(2) * ndtri(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    of_others = logit(prevalence) + shift * (nodes - shift / 2)
    mixed = prevalence * log_expit(of_others + shift**2) + (1 - prevalence) * log_expit(-of_others)
    return float(np.average(mixed, weights=weights))
