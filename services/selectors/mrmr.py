"""Minimum redundancy, maximum relevance: informative features that do not repeat each other."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from featpick.services.fitting.bins import binned_information, binning_note
from featpick.services.fitting.overlaps import Overlaps
from featpick.services.numerics.arrays import Floats
from featpick.services.numerics.information import DECIMALS, counted_information
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

# The authors' program adds this to the redundancy, which may be zero, before it divides.
_LEAST_REDUNDANCY = 1e-4


class Mrmr(Selector):
    """Both kinds of information are measured over bins, less what chance alone gives."""

    title = "minimum redundancy, maximum relevance"
    meaning = "Adds the feature that says most about the outcome and least repeats those chosen"
    citation = (
        "Peng H, Long F, Ding C. Feature selection based on mutual information: criteria of "
        "max-dependency, max-relevance, and min-redundancy. IEEE Trans Pattern Anal Mach Intell "
        "2005;27:1226-1238."
    )
    preference = 3
    outcomes = EVERY_OUTCOME
    score_type = "information on the outcome, set against that shared with earlier features"

    criterion: Literal["difference", "quotient"] = Field(
        default="difference",
        description="Whether redundancy is subtracted from relevance, or divides it.",
    )
    pool: Annotated[int, Field(ge=1, le=2000)] = Field(
        default=500,
        description="How many features the search chooses among: those that are best alone.",
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        alone = ranked_by(training, binned_information(training))
        relevance = alone.scores[: self.pool]
        overlaps = Overlaps(training, alone.order[: self.pool])
        waiting, redundancy = overlaps.waiting, np.zeros(len(relevance))
        chosen, scores = [0], np.full(len(alone.order), np.nan)
        scores[0] = relevance[0]
        for size in range(1, min(request.depth, len(relevance))):
            shared = counted_information(*overlaps.join(chosen[-1]))
            freedom = overlaps.degrees_of_freedom[waiting] * overlaps.degrees_of_freedom[chosen[-1]]
            redundancy[waiting] += np.maximum(shared - freedom / (2 * len(training)), 0)
            merits = np.where(waiting, self._merits(relevance, redundancy / size), -np.inf)
            chosen.append(int(merits.round(DECIMALS - 2).argmax()))
            scores[size] = merits[chosen[-1]]
        pooled = f"mRMR searched the {self.pool:,} features that are most informative alone."
        return Ranking(
            order=np.append(alone.order[chosen], np.delete(alone.order, chosen)),
            scores=scores,
            approximations=(pooled,) if len(alone.order) > self.pool else (),
        ).noting(*binning_note(training, "mRMR"))

    def _merits(self, relevance: Floats, redundancy: Floats) -> Floats:
        if self.criterion == "difference":
            return relevance - redundancy
        return relevance / (redundancy + _LEAST_REDUNDANCY)
