"""One-way analysis of variance of each feature across the classes."""

from featpick.services.fitting.ties import anova_scores
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class Anova(Selector):
    title = "one-way analysis of variance"
    meaning = "The features whose averages differ most between the classes"
    citation = "Fisher RA. Statistical Methods for Research Workers. Oliver and Boyd, 1925."
    preference = 4
    score_type = "F statistic"

    def rank(self, training: Training, request: Request) -> Ranking:
        return ranked_by(training, anova_scores(training))
