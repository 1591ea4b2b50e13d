"""Variance: a baseline that ignores the outcome and ranks the units as much as the features."""

from featpick.services.fitting.moments import by_candidate
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class Variance(Selector):
    title = "variance"
    meaning = "The features that vary most, whatever the outcome; a baseline"
    uses_outcome = False
    outcomes = EVERY_OUTCOME
    score_type = "variance before scaling"

    def rank(self, training: Training, request: Request) -> Ranking:
        # The variances of a category's indicators add up to 1 - sum(p ** 2).
        return ranked_by(training, by_candidate(training, training.layout.scale**2))
