"""Correlation-based feature selection: features that tell of the outcome but not of each other."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.fitting.bins import bin_counts, binning_note
from featpick.services.fitting.moments import class_sums
from featpick.services.fitting.overlaps import Overlaps
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.information import symmetric_uncertainty
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

_TIE = 1e-12


class Cfs(Selector):
    """Greedy forward search on Hall's merit, which goes on past the merit's peak."""

    title = "correlation-based feature selection"
    meaning = "Features related to the outcome but not to each other"
    citation = (
        "Hall MA. Correlation-based feature selection for machine learning. PhD thesis, "
        "University of Waikato, 1999."
    )
    preference = 3
    outcomes = frozenset({"classes", "continuous"})
    limitation = "it needs the outcome's entropy, which censoring hides"
    score_type = "merit of the list up to this feature"

    pool: Annotated[int, Field(ge=1, le=2000)] = Field(
        default=500,
        description="How many features the search chooses among: those that are best alone.",
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        table = bin_counts(training)
        relevance = symmetric_uncertainty(table.counts, class_sums(training).sizes, table.starts)
        alone = ranked_by(training, relevance)
        search = _search(training, alone.order[: self.pool], alone.scores[: self.pool])
        chosen, merits = zip(*islice(search, request.depth), strict=True)
        rest = np.delete(alone.order, chosen)
        pooled = f"CFS searched the {self.pool:,} features that are most informative alone."
        return Ranking(
            order=np.append(alone.order[list(chosen)], rest),
            scores=np.append(merits, np.full(len(rest), np.nan)),
            approximations=(pooled,) if len(alone.order) > self.pool else (),
        ).noting(*binning_note(training, "CFS"))


def _search(training: Training, pool: Ints, relevance: Floats) -> Iterator[tuple[int, float]]:
    """Each position in `pool` as it joins, with the merit reached. Ties go to the earlier."""
    tables = Overlaps(training, pool)
    waiting = tables.waiting
    overlaps = np.zeros(len(pool))  # each feature's summed redundancy with those that are in
    total_relevance = total_overlap = 0.0
    for size in range(1, len(pool) + 1):
        merits = (total_relevance + relevance) / np.sqrt(size + 2 * (total_overlap + overlaps))
        merits[~waiting] = -1
        best = int(np.argmax(merits >= merits.max() * (1 - _TIE)))
        yield best, float(merits[best])

        counts = tables.join(best)
        total_relevance += relevance[best]
        total_overlap += overlaps[best]
        overlaps[waiting] += symmetric_uncertainty(*counts)
