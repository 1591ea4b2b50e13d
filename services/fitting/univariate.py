"""A test of each candidate alone against the outcome, on a scale that all candidates share."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from featpick.services.fitting.moments import by_candidate, class_sums, column_sums
from featpick.services.fitting.targets import expected_events, least_squares_targets
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.numerics.tails import f_with_log_tail, log_chi2_tail, log_f_tail
from featpick.services.preparation.rows import Kind, Training, once_per_fold


@once_per_fold
def anova_scores(training: Training) -> Floats:
    """Each candidate's F statistic or, for a time to event, its log-rank chi-square.

    A category, which has more degrees of freedom, gets the statistic with the same p-value.
    """
    by_kind = {"classes": _between_classes, "survival": _log_rank}
    return by_kind.get(training.outcome.kind, _regression_f)(training)


def _between_classes(training: Training) -> Floats:
    """One-way analysis of variance; for a category, Pearson's chi-square test."""
    stats, rows = class_sums(training), len(training)
    seen = stats.sizes > 0
    df_between, df_within = max(seen.sum() - 1, 1), max(rows - seen.sum(), 1)
    between = (stats.excess[:, seen] ** 2 / stats.sizes[seen]).sum(axis=1)
    within = np.maximum(stats.squares - between, 1e-12 * rows)
    scores = by_candidate(training, between / within * df_within / df_between)

    if (categorical := _is_categorical(training)).any():
        counts = stats.sums.sum(axis=1)
        chi2 = by_candidate(training, between * rows / np.maximum(counts, 1))[categorical]
        levels = by_candidate(training, np.sign(counts))[categorical]
        log_p = log_chi2_tail(chi2, np.maximum(levels - 1, 1) * df_between)
        scores[categorical] = f_with_log_tail(log_p, df_between, df_within)
    return scores


def _regression_f(training: Training) -> Floats:
    """The F test of a straight line or, for a category, of the levels' means."""
    rows = len(training)
    targets = least_squares_targets(training)[0]
    explained, freedom = _score_tests(training, targets, np.ones(rows, np.float32))
    left = np.maximum(rows - 1 - freedom, 1)
    scores: Floats = explained / freedom * left / np.maximum(rows - explained, 1e-12 * rows)
    if (categorical := _is_categorical(training)).any():
        log_p = log_f_tail(scores[categorical], freedom[categorical], left[categorical])
        scores[categorical] = f_with_log_tail(log_p, 1, max(rows - 2, 1))
    return scores


def _log_rank(training: Training) -> Floats:
    """Cox's score test, with the variance that expected events give.

    For groups it is the sum of (O - E)^2 / E, which is slightly conservative (Peto R, Pike MC.
    Conservatism of the approximation in the logrank test. Biometrics 1973;29:579-584).
    """
    residuals = training.outcome.residuals()[0]
    scores, freedom = _score_tests(training, residuals, expected_events(training))
    if (categorical := _is_categorical(training)).any():
        log_p = log_chi2_tail(scores[categorical], freedom[categorical])
        scores[categorical] = ndtri_exp(log_p + log_ndtr(0)) ** 2
    return scores


def _score_tests(training: Training, residuals: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Each candidate's chi-square for these residuals, and its degrees of freedom."""
    layout, total = training.layout, variances.sum(dtype=np.float64)
    sums, squares = column_sums(training, np.stack([residuals, variances]), variances)
    means = sums[:, 1] / (total or 1)
    products = sums[:, 0] - means * residuals.sum(dtype=np.float64)
    is_level = layout.kinds[layout.owners] == Kind.CATEGORICAL
    spread = np.where(is_level, squares, squares - means * sums[:, 1])
    varies = spread > 1e-9 * total
    statistics = by_candidate(training, products**2 / np.where(varies, spread, np.inf))
    return statistics, np.maximum(by_candidate(training, varies * 1.0) - 1, 1)


def _is_categorical(training: Training) -> Bools:
    categorical: Bools = training.layout.kinds[training.candidates] == Kind.CATEGORICAL
    return categorical
