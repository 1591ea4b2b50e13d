"""Boruta: features that a random forest finds more useful than shuffled copies of them."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.special import bdtr

from featpick.services.common.notices import Notice
from featpick.services.fitting.bins import bins_of
from featpick.services.fitting.targets import (
    expected_events,
    least_squares_targets,
    martingale_note,
)
from featpick.services.fitting.ties import first_twins, name_ranks
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Kind, Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by
from featpick.services.spec.base import Share

_MAX_ROWS = 10_000  # in a round
_FEWEST_SHADOWS = 5
_LEAST_LEAF = 5  # rows of average weight
_UNIT = 1024  # targets and weights are summed as whole numbers of this many to 1
_LOW_HALF = 2**32 - 1

_BINNED = "Boruta's trees split numbers at their deciles, and take one level of a category apart."
_SAMPLED = f"Each of Boruta's forests is grown on {_MAX_ROWS:,} patients, drawn at random."


class Boruta(Selector):
    """Each round grows a forest on the features not yet rejected and on their shuffled shadows.

    A feature that beats every shadow scores a hit. It is confirmed or rejected once its hits
    differ from half the rounds by a binomial test, with Bonferroni's correction.
    """

    title = "Boruta"
    meaning = "The features that a random forest prefers to shuffled copies of the data"
    citation = (
        "Kursa MB, Rudnicki WR. Feature selection with the Boruta package. J Stat Softw "
        "2010;36(11):1-13."
    )
    preference = 4
    outcomes = EVERY_OUTCOME
    score_type = "mean importance in the forests, as a multiple of the best shadow's"

    rounds: Annotated[int, Field(ge=1, le=500)] = Field(
        default=100, description="The most forests to grow."
    )
    trees: Annotated[int, Field(ge=1, le=2000)] = Field(
        default=100, description="The trees in each forest."
    )
    max_depth: Annotated[int, Field(ge=1, le=12)] = Field(
        default=5, description="The most splits above a leaf."
    )
    alpha: Share = Field(
        default=0.01,
        description="The level of the test, before it is divided by the number of features.",
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        # Of identical features the first is tested for all, since they would split their votes.
        twins = first_twins(training)
        tested = np.unique(twins)
        tested = tested[np.argsort(name_ranks(training)[tested])]
        verdicts, scores = np.zeros(len(twins), np.intp), np.zeros(len(twins))
        verdicts[tested], scores[tested] = self._test(training, training.candidates[tested])
        verdicts, scores = verdicts[twins], scores[twins]
        ranking = ranked_by(training, verdicts, then=scores)
        message = (
            f"It confirmed the first {np.sum(verdicts > 0):,} of the ranking, left "
            f"{np.sum(verdicts == 0):,} undecided and rejected the other {np.sum(verdicts < 0):,}."
        )
        sampled = len(np.unique(training.units[training.real_rows])) > _MAX_ROWS
        return replace(
            ranking,
            scores=scores[np.searchsorted(training.candidates, ranking.order)],
            warnings=(Notice(code="selector_cutoff", message=message),),
        ).noting(_BINNED, *[_SAMPLED] * sampled, *martingale_note(training, "Boruta"))

    def _test(self, training: Training, features: Ints) -> tuple[Ints, Floats]:
        """Each feature's verdict (1 confirmed, 0 undecided, -1 rejected) and score."""
        forests, level = _Forests(training, features), self.alpha / len(features)
        verdicts, hits = np.zeros((2, len(features)), np.intp)
        own_total, shadow_total = np.zeros((2, len(features)))
        for rounds in range(1, self.rounds + 1):
            alive = np.flatnonzero(verdicts >= 0)
            own, shadows = forests.importances(alive, self.trees, self.max_depth)
            hits[alive] += own > shadows.max()
            own_total[alive] += own
            shadow_total[alive] += shadows.max()
            undecided = verdicts == 0
            verdicts[undecided & (bdtr(rounds - hits, rounds, 0.5) < level)] = 1
            verdicts[undecided & (bdtr(hits, rounds, 0.5) < level)] = -1
            if verdicts.all():
                break
        return verdicts, own_total / np.where(shadow_total > 0, shadow_total, 1)


class _Features(NamedTuple):
    """A forest's features: those of the table, and then the codes."""

    bins: Ints  # (table features, rows); bin 0 is a gap
    n_bins: Ints  # (table features,)
    unordered: Bools  # (table features,)
    bounds: Ints  # code j's rows are members[bounds[j] : bounds[j + 1]]
    members: Ints


class _Forests:
    """Grows a forest for each round on one row of each patient, whose rows are not independent."""

    def __init__(self, training: Training, features: Ints) -> None:
        layout = training.layout
        self._rng, self._real = np.random.default_rng(training.seed), training.real_rows
        self._patients = None if training.patients is None else training.patients[self._real]
        self._in_table = layout.starts[features] < training.n_dense
        tabled = features[self._in_table]
        self._bins = np.array([bins_of(training, feature) for feature in tabled], np.uint16)
        self._bins = self._bins.reshape(len(tabled), len(training))
        self._unordered = layout.kinds[tabled] == Kind.CATEGORICAL
        self._codes = training.codes[:, layout.starts[features[~self._in_table]] - training.n_dense]

        # With expected events as weights, a split's gain is its log-rank statistic.
        weights = np.ones(len(training))
        if training.outcome.kind == "survival":
            weights = expected_events(training) / (expected_events(training).mean() or 1)
        # One addition then sums a target, in the high 32 bits, and a weight, in the low.
        self._packed = np.rint(_UNIT * least_squares_targets(training)).astype(np.int64) << 32
        self._packed += np.rint(_UNIT * weights).astype(np.int64)

    def importances(self, alive: Ints, trees: int, depth: int) -> tuple[Floats, Floats]:
        """The fall in squared error from the splits on each `alive` feature, and on each shadow."""
        rows = self._sample()
        copies = 1 + -(-_FEWEST_SHADOWS // len(alive))
        versions = [rows, *(self._rng.permutation(rows) for _ in range(copies - 1))]
        in_table = self._in_table[alive]
        tabled = (self._in_table.cumsum() - 1)[alive[in_table]]
        table, codes = self._bins[tabled], sparse.csc_array((len(rows), 0))
        if not in_table.all():
            own = self._codes[:, ((~self._in_table).cumsum() - 1)[alive[~in_table]]]
            codes = sparse.hstack([own[version] for version in versions], format="csc")
        bins = np.vstack([table.take(version, axis=1) for version in versions])
        features = _Features(
            bins,
            1 + bins.max(axis=1).astype(np.intp),
            np.tile(self._unordered[tabled], copies),
            codes.indptr.astype(np.intp),
            codes.indices.astype(np.uint32),
        )
        # Trees draw features in this order, so how a flag is stored changes nothing.
        numbers = np.empty((copies, len(alive)), np.intp)
        numbers[:, in_table] = np.arange(len(bins)).reshape(copies, -1)
        numbers[:, ~in_table] = len(bins) + np.arange(codes.shape[1]).reshape(copies, -1)
        packed = self._packed.take(rows, axis=1)
        gains = _grow(features, numbers.flatten(), packed, trees, depth, self._rng)[numbers]
        return gains[0], gains[1:]

    def _sample(self) -> Ints:
        shuffled = self._rng.permutation(len(self._real))
        if self._patients is not None:
            firsts = np.unique(self._patients[shuffled], return_index=True)[1]
            shuffled = shuffled[self._rng.permutation(firsts)]
        return self._real[np.sort(shuffled[:_MAX_ROWS])]


@kernel
def _grow(
    features: _Features, pool: Ints, packed: Ints, trees: int, depth: int, rng: np.random.Generator
) -> Floats:
    """Breiman's forest: bootstrap samples, and the root of the number of features at each node."""
    bins, n_bins, unordered, bounds, members = features
    outputs, n_rows = packed.shape
    importances, tries = np.zeros(len(pool)), int(np.sqrt(len(pool)))
    sums = np.zeros((outputs, max(3, n_bins.max() if len(bins) else 0)), np.int64)
    values, gathered = np.empty_like(packed), np.empty_like(packed)
    rows, spare = np.empty(n_rows + 1, np.uint32), np.empty(n_rows + 1, np.uint32)
    draws, node_of = np.empty(n_rows, np.int64), np.empty(n_rows, np.int32)
    flagged, totals = np.zeros(n_rows, np.uint16), np.empty(outputs, np.int64)
    spans = np.zeros((2 ** (depth + 1), 2), np.int64)  # node i has children 2i and 2i + 1
    for _ in range(trees):
        draws[:], spans[:], size = 0, 0, 0
        for _ in range(n_rows):
            draws[np.uintp(rng.random() * n_rows)] += 1
        for row in range(n_rows):
            rows[size], node_of[row] = row, draws[row] > 0
            size += draws[row] > 0
        for output in range(outputs):
            for row in range(n_rows):
                values[output, row] = packed[output, row] * draws[row]
        spans[1, 1] = size
        for node in range(1, 2**depth):
            own = rows[spans[node, 0] : spans[node, 1]]
            if len(own) < 2:
                continue
            for output in range(outputs):
                total = 0
                for i in range(len(own)):
                    gathered[output, i] = values[output, own[i]]
                    total += gathered[output, i]
                totals[output] = total
            best, chosen, low, high, gaps_left = 0.0, -1, 0, 0, False
            for turn in range(tries):
                other = turn + int(rng.random() * (len(pool) - turn))
                pool[turn], pool[other] = pool[other], pool[turn]
                j = pool[turn]
                width = n_bins[j] if j < len(bins) else 3
                for output in range(outputs):
                    for at in range(width):
                        sums[output, at] = 0
                    if j < len(bins):
                        for i in range(len(own)):
                            sums[output, bins[j, own[i]]] += gathered[output, i]
                    else:
                        for at in range(bounds[j - len(bins)], bounds[j - len(bins) + 1]):
                            row = members[at]
                            sums[output, 2] += values[output, row] * (node_of[row] == node)
                        sums[output, 1] = totals[output] - sums[output, 2]
                split = _best_split(sums, width, totals, j < len(bins) and unordered[j])
                if split[0] > best:
                    best, low, high, gaps_left = split
                    chosen = int(j)
            if chosen < 0:
                continue
            importances[chosen] += best
            if 2 * node >= 2**depth:
                continue
            code = chosen - len(bins)
            if code >= 0:
                flagged[:] = 1
                for at in range(bounds[code], bounds[code + 1]):
                    flagged[members[at]] = 2
            column, lefts, rights = flagged if code >= 0 else bins[chosen], 0, 0
            for i in range(len(own)):
                row = own[i]
                left = ((low <= column[row]) & (column[row] <= high)) | (
                    gaps_left & (column[row] == 0)
                )
                own[np.uintp(lefts)], spare[np.uintp(rights)], node_of[row] = (
                    row,
                    row,
                    2 * node + 1 - left,
                )
                lefts, rights = lefts + left, rights + 1 - left
            for i in range(rights):
                own[lefts + i] = spare[i]
            spans[2 * node, 0], spans[2 * node + 1, 1] = spans[node, 0], spans[node, 1]
            spans[2 * node, 1] = spans[2 * node + 1, 0] = spans[node, 0] + lefts
    return importances


@kernel
def _best_split(
    sums: Ints, width: int, totals: Ints, unordered: bool
) -> tuple[float, int, int, bool]:
    """Its gain, the first and last bin on its left, and whether gaps go left. Overwrites `sums`."""
    if not unordered:
        for output in range(len(sums)):
            for at in range(2, width):
                sums[output, at] += sums[output, at - 1]
    best, weight = (0.0, 0, 0, False), totals[0] & _LOW_HALF
    for gaps_left in range(2 if sums[0, 0] else 1):
        for at in range(1, width):
            on_left = (sums[0, at] + gaps_left * sums[0, 0]) & _LOW_HALF
            if min(on_left, weight - on_left) < _LEAST_LEAF * _UNIT:
                continue
            squares = 0.0
            for output in range(len(sums)):
                left = (sums[output, at] + gaps_left * sums[output, 0]) >> 32
                squares += float(left * weight - (totals[output] >> 32) * on_left) ** 2
            spread = float(on_left * (weight - on_left)) * weight
            if squares > best[0] * spread:
                best = squares / spread, at if unordered else 1, at, gaps_left == 1
    return best
