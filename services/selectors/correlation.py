"""Pearson correlation of each feature with the outcome."""

import numpy as np

from featpick.services.fitting.moments import by_candidate, class_sums, column_sums
from featpick.services.fitting.targets import least_squares_targets, martingale_note
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class Correlation(Selector):
    """The absolute r, averaged over classes and over a category's levels by their prevalence."""

    title = "correlation"
    meaning = "The features most correlated with the outcome"
    preference = 4
    outcomes = EVERY_OUTCOME
    score_type = "absolute correlation with the outcome"

    def rank(self, training: Training, request: Request) -> Ranking:
        stats, layout = class_sums(training), training.layout
        if training.outcome.kind == "classes":
            prevalence = stats.sizes / len(training)
            products, of_outcome = stats.excess, stats.sizes * (1 - prevalence)
        else:
            targets, prevalence = least_squares_targets(training), np.ones(1)
            products = column_sums(training, targets, targets[0])[0]
            of_outcome = prevalence * len(training)
        spread = np.outer(stats.squares, of_outcome)
        correlations = np.abs(products) / np.sqrt(np.where(spread > 0, spread, np.inf))
        is_level = layout.kinds[layout.owners] == Kind.CATEGORICAL
        shares = np.where(is_level, stats.sums.sum(axis=1) / len(training), 1)
        by_column = shares * (correlations * prevalence).sum(axis=1)
        ranking = ranked_by(training, by_candidate(training, by_column))
        return ranking.noting(*martingale_note(training, "Correlation"))
