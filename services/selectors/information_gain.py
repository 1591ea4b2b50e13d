"""How far knowing a feature's bin lowers the outcome's entropy."""

import numpy as np

from featpick.services.fitting.bins import bin_counts
from featpick.services.fitting.moments import class_sums
from featpick.services.numerics.information import counted_information
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by


class InformationGain(Selector):
    """Less the gain that chance gives so many bins, which would favour features with many."""

    title = "information gain"
    meaning = "What each feature alone, cut into bands, says about the outcome"
    citation = "Quinlan JR. Induction of decision trees. Mach Learn 1986;1:81-106."
    preference = 4
    score_type = "information gain in bits"

    def rank(self, training: Training, request: Request) -> Ranking:
        table, sizes = bin_counts(training), class_sums(training).sizes
        rows_by_bin = table.counts.sum(axis=1)
        uncounted = np.add.reduceat(rows_by_bin, table.starts) < len(training)
        occupied = np.add.reduceat(np.sign(rows_by_bin), table.starts) + uncounted
        by_chance = (occupied - 1) * (np.count_nonzero(sizes) - 1) / (2 * len(training))
        gains = counted_information(table.counts, sizes, table.starts) - by_chance
        return ranked_by(training, np.maximum(gains, 0) / np.log(2))
