"""The patients needed to develop a model, by the criteria of Riley et al. (2019)."""

from bisect import bisect_left

import numpy as np
from scipy.special import log_expit, logit, ndtri, xlogy

_SHRINKAGE, _OPTIMISM, _RISK_MARGIN = 0.9, 0.05, 0.05
_FOR_THE_SPREAD = 234  # residual degrees of freedom
_MOST_PATIENTS = 2**31 - 1
_ASSUMED_SHARE = 0.15  # of the largest possible R², where no score is known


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
    return _for_a_risk(parameters, r2, largest, prevalence)


def patients_for_survival(
    parameters: int, event_share: float, risk: float, c_index: float | None
) -> int:
    """By the same three criteria, where `event_share` of the patients are seen to have the event.

    `risk` is that by the horizon. The expected R² comes from `c_index`, through Royston's D.
    """
    largest = 1 - np.exp(2 * (xlogy(event_share, event_share) - event_share))
    r2 = _ASSUMED_SHARE * largest
    if c_index is not None:
        d = 5.5 * (c_index - 0.5) + 10.26 * (c_index - 0.5) ** 3
        r2 = min(1 - (1 + d**2 * np.pi / 8) ** -event_share, 0.85)
    return _for_a_risk(parameters, r2, largest, risk)


def patients_for_continuous(parameters: int, r2: float | None) -> int:
    """The fewest for the same shrinkage and optimism, and the errors' spread known within 10%."""
    r2 = _ASSUMED_SHARE if r2 is None else min(r2, 0.999)

    def shrinks_little(n: int) -> bool:
        apparent = (r2 * (n - parameters - 1) + parameters) / (n - 1)
        return bool((2 - parameters) / (n * np.log1p(-apparent)) <= 1 - _SHRINKAGE)

    least = int(np.ceil(max(_FOR_THE_SPREAD + parameters, 1 + parameters * (1 - r2) / _OPTIMISM)))
    return bisect_left(range(_MOST_PATIENTS), True, least, key=shrinks_little)


def _for_a_risk(parameters: int, r2: float, largest_r2: float, risk: float) -> int:
    shrinkages = np.array([_SHRINKAGE, r2 / (r2 + _OPTIMISM * largest_r2)])
    against_overfitting = parameters / ((shrinkages - 1) * np.log(1 - r2 / shrinkages))
    for_the_risk = (1.96 / _RISK_MARGIN) ** 2 * risk * (1 - risk)
    return int(np.ceil(max(*against_overfitting, for_the_risk)))


def _log_likelihood(prevalence: float, auc: float) -> float:
    """For each patient, with scores that are normal in each class (Riley et al., 2021)."""
    shift = np.sqrt(2) * ndtri(auc)
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    of_others = logit(prevalence) + shift * (nodes - shift / 2)
    mixed = prevalence * log_expit(of_others + shift**2) + (1 - prevalence) * log_expit(-of_others)
    return float(np.average(mixed, weights=weights))
