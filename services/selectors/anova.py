"""One-way analysis of variance of each feature across the classes."""

from featpick.services.fitting.ties import anova_scores
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class Anova(Selector):
    score_type = "F statistic"

    def rank(self, training: Training, request: Request) -> Ranking:
        return ranked_by(training, anova_scores(training))
