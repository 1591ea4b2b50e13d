"""Mutual information between each feature and the outcome."""

from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.fitting.moments import class_sums
from featpick.services.numerics.information import counted_information
from featpick.services.numerics.neighbour_information import neighbour_information
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import Ranking, Request, Selector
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
    score_type = "mutual information in nats"

    neighbours: Annotated[int, Field(ge=1, le=100)] = 3

    def rank(self, training: Training, request: Request) -> Ranking:
        layout, stats = training.layout, class_sums(training)
        numeric = layout.kinds[training.candidates] == Kind.NUMERIC
        scores = np.empty(len(numeric))

        columns = layout.starts[training.candidates[numeric]]
        scores[numeric] = neighbour_information(
            training.dense, columns, training.classes.labels, self.neighbours, training.seed
        )

        discrete = training.candidates[~numeric]
        widths = layout.widths[discrete]
        counts = stats.sums[layout.columns(discrete)]
        scores[~numeric] = counted_information(counts, stats.sizes, np.cumsum(widths) - widths)
        return ranked_by(training, scores)
