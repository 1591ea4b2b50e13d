"""Correlation-based feature selection: features that tell of the outcome but not of each other."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.information import symmetric_uncertainty
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.bins import bin_counts, bin_indicators
from featpick.services.selectors.moments import class_sums
from featpick.services.selectors.ordering import ranked_by


class Cfs(Selector):
    """Greedy forward search on Hall's merit, which goes on past the merit's peak."""

    score_type = "merit of the list up to this feature"

    pool: Annotated[int, Field(ge=1, le=2000)] = 500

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
        )


def _search(training: Training, pool: Ints, relevance: Floats) -> Iterator[tuple[int, float]]:
    """Each position in `pool` as it joins, with the merit reached. Ties go to the earlier."""
    by_bin, starts = bin_indicators(training, pool)
    by_row = by_bin.tocsr()
    sizes = np.diff(by_bin.indptr).astype(np.float64)
    stops = np.append(starts[1:], len(sizes))
    waiting = np.ones(len(pool), bool)
    overlaps = np.zeros(len(pool))  # each feature's summed redundancy with those that are in
    total_relevance = total_overlap = 0.0
    for size in range(1, len(pool) + 1):
        merits = (total_relevance + relevance) / np.sqrt(size + 2 * (total_overlap + overlaps))
        merits[~waiting] = -1
        best = int(np.argmax(merits >= merits.max() * (1 - 1e-9)))
        yield best, float(merits[best])

        own = slice(starts[best], stops[best])
        bounds = by_bin.indptr[own.start : own.stop + 1]
        shared = _count_shared(bounds, by_bin.indices, by_row.indptr, by_row.indices, len(sizes))
        counts = np.column_stack([shared.T, sizes - shared.sum(axis=0)])
        groups = np.append(sizes[own], len(training) - sizes[own].sum())
        waiting[best] = False
        total_relevance += relevance[best]
        total_overlap += overlaps[best]
        overlaps += symmetric_uncertainty(counts, groups, starts)


@kernel
def _count_shared(bounds: Ints, rows: Ints, row_bounds: Ints, row_bins: Ints, n_bins: int) -> Ints:
    """(a feature's bins, all bins): the rows in both. Rows in neither cost nothing."""
    shared = np.zeros((len(bounds) - 1, n_bins), np.int32)
    for own in range(len(bounds) - 1):
        counts = shared[own]
        for row in rows[bounds[own] : bounds[own + 1]]:
            others = row_bins[row_bounds[row] : row_bounds[row + 1]]
            for i in range(len(others)):
                counts[np.uint32(others[i])] += 1
    return shared
