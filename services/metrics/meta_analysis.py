"""One estimate from several sites', with how much they differ."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from featpick.services.metrics.estimates import number
from featpick.services.metrics.metric import Metric
from featpick.services.numerics.arrays import Floats
from featpick.services.results.diagnostics import Pooled
from featpick.services.results.estimates import Estimate

MIN_SITES = 3


def pooled(values: Floats, errors: Floats, metric: Metric) -> Pooled | None:
    """A random-effects mean of the sites' `values`, given their standard errors.

    Shares are pooled as logits, and other positive metrics as logarithms (Snell et al., 2018). The
    variance between sites is DerSimonian and Laird's (1986), and the interval Hartung and Knapp's
    (2001), never narrower than a plain t interval. None with fewer than three usable sites.
    """
    is_share, is_ratio = metric.bounds == (0, 1), metric.bounds == (0, np.inf)
    if is_share:
        with np.errstate(divide="ignore", invalid="ignore"):
            values, errors = logit(values), errors / (values * (1 - values))
    elif is_ratio:
        with np.errstate(divide="ignore", invalid="ignore"):
            values, errors = np.log(values), errors / values
    usable = np.isfinite(values) & np.isfinite(errors) & (errors > 0)
    values, variances = values[usable], errors[usable] ** 2
    if (sites := len(values)) < MIN_SITES:
        return None

    weights = 1 / variances
    cochran_q = weights @ (values - np.average(values, weights=weights)) ** 2
    excess = max(float(cochran_q) - (sites - 1), 0.0)
    between = excess / (weights.sum() - weights @ weights / weights.sum())
    weights = 1 / (variances + between)
    mean = np.average(values, weights=weights)
    variance = max(1, float(weights @ (values - mean) ** 2) / (sites - 1)) / weights.sum()

    def interval(half: float) -> Estimate:
        ends = np.array([mean, mean - half, mean + half])
        centre, low, high = map(
            number, expit(ends) if is_share else np.exp(ends) if is_ratio else ends
        )
        return Estimate(mean=centre, low=low, high=high)

    return Pooled(
        sites=sites,
        estimate=interval(stdtrit(sites - 1, 0.975) * np.sqrt(variance)),
        new_site=interval(stdtrit(sites - 2, 0.975) * np.sqrt(variance + between)),
        i_squared=round(float(excess / cochran_q), 4) if excess else 0,
        tau=round(float(np.sqrt(between)), 4),
    )
