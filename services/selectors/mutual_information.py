"""Mutual information between each feature and the outcome."""

from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.fitting.bins import binned_information, binning_note
from featpick.services.fitting.moments import class_sums
from featpick.services.fitting.targets import outcome_groups
from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.information import counted_information
from featpick.services.numerics.neighbour_information import neighbour_information
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class MutualInformation(Selector):
    """From nearest neighbours for a numeric feature, and from counts for any other."""

    title = "mutual information"
    meaning = "What each feature alone says about the outcome, in any pattern"
    citation = (
        "Ross BC. Mutual information between discrete and continuous data sets. PLoS One "
        "2014;9:e87357."
    )
    preference = 4
    outcomes = EVERY_OUTCOME
    score_type = "mutual information in nats"

    neighbours: Annotated[int, Field(ge=1, le=100)] = Field(
        default=3, description="The neighbours that the estimate for a number counts to."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        is_time = training.outcome.kind == "survival"
        scores = binned_information(training) if is_time else self._of_groups(training)
        return ranked_by(training, scores).noting(*binning_note(training, "Mutual information"))

    def _of_groups(self, training: Training) -> Floats:
        layout, stats = training.layout, class_sums(training)
        numeric = layout.kinds[training.candidates] == Kind.NUMERIC
        scores = np.empty(len(numeric))

        columns = layout.starts[training.candidates[numeric]]
        scores[numeric] = neighbour_information(
            training.dense, columns, outcome_groups(training).labels, self.neighbours, training.seed
        )

        discrete = training.candidates[~numeric]
        widths = layout.widths[discrete]
        counts = stats.sums[layout.columns(discrete)]
        scores[~numeric] = counted_information(counts, stats.sizes, np.cumsum(widths) - widths)
        return scores
