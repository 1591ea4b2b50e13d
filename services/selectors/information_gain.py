"""How far knowing a feature's bin lowers the outcome's entropy."""

import numpy as np

from featpick.services.fitting.bins import binned_information, binning_note
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class InformationGain(Selector):
    """Less the gain that chance gives so many bins, which would favour features with many."""

    title = "information gain"
    meaning = "What each feature alone, cut into bands, says about the outcome"
    citation = "Quinlan JR. Induction of decision trees. Mach Learn 1986;1:81-106."
    preference = 4
    outcomes = EVERY_OUTCOME
    score_type = "information gain in bits"

    def rank(self, training: Training, request: Request) -> Ranking:
        ranking = ranked_by(training, binned_information(training) / np.log(2))
        return ranking.noting(*binning_note(training, "Information gain"))
