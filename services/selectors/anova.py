"""A test of each feature alone: analysis of variance or, for a time to event, the log-rank test."""

from featpick.services.fitting.univariate import anova_scores
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

_LOG_RANK = "Analysis of variance is replaced by a log-rank test, in its (O - E)² / E form."


class Anova(Selector):
    title = "one-way analysis of variance"
    meaning = "The features that, each alone, go most clearly with the outcome"
    citation = "Fisher RA. Statistical Methods for Research Workers. Oliver and Boyd, 1925."
    preference = 4
    outcomes = EVERY_OUTCOME
    score_type = "F statistic or, for a time to event, log-rank chi-square"

    def rank(self, training: Training, request: Request) -> Ranking:
        ranking = ranked_by(training, anova_scores(training))
        return ranking.noting(_LOG_RANK) if training.outcome.kind == "survival" else ranking
