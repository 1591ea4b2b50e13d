"""ReliefF: features that differ between patients who are otherwise alike but fare differently."""

from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.numerics.arrays import Floats, Ints, Sparse
from featpick.services.numerics.jit import kernel
from featpick.services.outcomes.continuous import Continuous
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

_BATCH = 32  # rows whose distances are found together, so that each tile is read from cache
_TILE = 1024  # rows
_UNROLLED = 4  # features summed in one pass over a tile


class Relieff(Selector):
    """Two values differ by their distance as a share of the range or, if levels, by 0 or 1.

    The distance between two rows is the sum of those differences. A continuous outcome gets
    RReliefF, with the neighbours weighted equally.
    """

    title = "ReliefF"
    meaning = "The features that differ between similar patients with different outcomes"
    citation = (
        "Robnik-Šikonja M, Kononenko I. Theoretical and empirical analysis of ReliefF and "
        "RReliefF. Mach Learn 2003;53:23-69."
    )
    preference = 4
    outcomes = frozenset({"classes", "continuous"})
    limitation = "censoring hides whether two neighbours fared differently"
    score_type = "mean difference from unlike neighbours, less that from like ones"

    neighbours: Annotated[int, Field(ge=1, le=100)] = Field(
        default=10, description="The near rows of each class that a row is compared with."
    )
    samples: Annotated[int, Field(ge=10, le=100_000)] = Field(
        default=2000, description="The most rows to compare."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        real = training.real_rows
        groups = training.outcome.strata[real]  # the classes, or else one group
        rows = real[np.argsort(groups, kind="stable")]
        sizes = np.bincount(groups)
        in_table = training.layout.starts[training.candidates] < training.n_dense
        table = _scaled(training, training.candidates[in_table], rows)
        coded = training.layout.starts[training.candidates[~in_table]] - training.n_dense
        codes = training.codes[:, coded].tocsr()[rows]

        rng = np.random.default_rng(training.seed)
        centres = np.sort(rng.permutation(len(rows))[: self.samples])
        bounds = np.append(0, sizes.cumsum())
        nearest = self._nearest(table, codes, training.units[rows], centres, bounds)
        at, group, place = np.nonzero(nearest >= 0)
        firsts, seconds = centres[at], nearest[at, group, place]
        if isinstance(training.outcome, Continuous):
            weights = _by_difference(training.outcome.values[rows], firsts, seconds)
        else:
            own, found = training.outcome.strata[rows[firsts]], (nearest >= 0).sum(axis=2)
            priors = sizes[group] / np.maximum(len(rows) - sizes[own], 1)
            weights = np.where(group == own, -1, priors) / (found[at, group] * len(centres))

        scores = np.append(
            _weighted_differences(table, firsts, seconds, weights)[: in_table.sum()],
            abs(codes[firsts] - codes[seconds]).T @ weights if len(coded) else [],
        )
        ranking = ranked_by(training, scores.round(12))
        sampled = f"ReliefF looked at the neighbours of {self.samples:,} rows, drawn at random."
        return ranking.noting(sampled) if len(rows) > self.samples else ranking

    def _nearest(
        self, table: Floats, codes: Sparse, patients: Ints, centres: Ints, bounds: Ints
    ) -> Ints:
        """(centres, groups, neighbours): other patients' rows, or -1 where a group has too few."""
        nearest = np.full((len(centres), len(bounds) - 1, self.neighbours), -1)
        counts, by_code = codes.sum(axis=1, dtype=np.float32), codes.T.tocsr()
        for start in range(0, len(centres), _BATCH):
            batch = centres[start : start + _BATCH]
            distances = np.zeros((len(batch), len(patients)), np.float32)
            _add_differences(table, batch, distances)
            if codes.shape[1]:
                distances += counts + counts[batch, None] - 2 * (codes[batch] @ by_code).toarray()
            _keep_nearest(distances, patients[batch], patients, bounds, nearest[start:])
        return nearest


def _scaled(training: Training, features: Ints, rows: Ints) -> Floats:
    """(features, rows), padded with zeros: numbers from 0 to 1, and levels as whole numbers."""
    layout = training.layout
    table = np.zeros((len(features) + -len(features) % _UNROLLED, len(rows)), np.float32)
    for own, feature in zip(table, features, strict=False):
        if layout.kinds[feature] == Kind.NUMERIC:
            values = training.dense[:, layout.starts[feature]][rows]
            own[:] = (values - values.min()) / (np.ptp(values) or 1)
        else:
            own[:] = training.levels(feature)[rows]
    return table


def _by_difference(values: Floats, firsts: Ints, seconds: Ints) -> Floats:
    """RReliefF's weight on each pair: how far its outcomes differ, less how far they agree."""
    unlike = np.abs(values[firsts] - values[seconds]) / (np.ptp(values) or 1)
    weights: Floats = unlike / (unlike.sum() or 1) - (1 - unlike) / ((1 - unlike).sum() or 1)
    return weights


@kernel
def _add_differences(table: Floats, centres: Ints, distances: Floats) -> None:
    one = np.float32(1)
    for start in range(0, table.shape[1], _TILE):
        tile = slice(start, start + _TILE)
        for j in range(0, len(table), _UNROLLED):
            a, b, c, d = table[j, tile], table[j + 1, tile], table[j + 2, tile], table[j + 3, tile]
            for at, centre in enumerate(centres):
                sums = distances[at, tile]
                p, q = table[j, centre], table[j + 1, centre]
                r, s = table[j + 2, centre], table[j + 3, centre]
                for row in range(len(sums)):
                    first = min(abs(a[row] - p), one) + min(abs(b[row] - q), one)
                    sums[row] += first + min(abs(c[row] - r), one) + min(abs(d[row] - s), one)


@kernel
def _keep_nearest(
    distances: Floats, own_patients: Ints, patients: Ints, bounds: Ints, nearest: Ints
) -> None:
    """Insertion sort into each group's short list. Of equally near rows, the first is kept."""
    kept = np.empty(nearest.shape[2], np.float32)
    for at in range(len(distances)):
        for group in range(len(bounds) - 1):
            kept[:] = np.inf
            found, limit, first = nearest[at, group], kept[-1], bounds[group]
            for row, distance in enumerate(distances[at, first : bounds[group + 1]]):
                if distance < limit and patients[first + row] != own_patients[at]:
                    place = len(kept) - 1
                    while place and kept[place - 1] > distance:
                        kept[place], found[place] = kept[place - 1], found[place - 1]
                        place -= 1
                    kept[place], found[place] = distance, first + row
                    limit = kept[-1]


@kernel
def _weighted_differences(table: Floats, firsts: Ints, seconds: Ints, weights: Floats) -> Floats:
    sums = np.zeros(len(table))
    for j, values in enumerate(table):
        total = 0.0
        for pair in range(len(weights)):
            gap = abs(values[np.uintp(firsts[pair])] - values[np.uintp(seconds[pair])])
            total += weights[pair] * min(gap, np.float32(1))
        sums[j] = total
    return sums
