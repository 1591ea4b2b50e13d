"""Pearson correlation of each feature with the outcome."""

import numpy as np

from featpick.services.fitting.moments import by_candidate, class_sums
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class Correlation(Selector):
    """The absolute r, averaged over classes and over a category's levels by their prevalence."""

    title = "correlation"
    meaning = "The features most correlated with the outcome"
    preference = 4
    score_type = "absolute correlation with the outcome"

    def rank(self, training: Training, request: Request) -> Ranking:
        stats, layout = class_sums(training), training.layout
        prevalence = stats.sizes / len(training)
        spread = np.outer(stats.squares, stats.sizes * (1 - prevalence))
        correlations = np.abs(stats.excess) / np.sqrt(np.where(spread > 0, spread, np.inf))
        is_level = layout.kinds[layout.owners] == Kind.CATEGORICAL
        shares = np.where(is_level, stats.sums.sum(axis=1) / len(training), 1)
        by_column = shares * (correlations * prevalence).sum(axis=1)
        return ranked_by(training, by_candidate(training, by_column))
