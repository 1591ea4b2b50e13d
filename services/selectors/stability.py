"""Stability selection: features that the LASSO picks on most halves of the patients."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from featpick.services.common.notices import Notice
from featpick.services.fitting.moments import gram
from featpick.services.fitting.targets import least_squares_targets, martingale_note
from featpick.services.fitting.ties import first_twins
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.descent import descend
from featpick.services.numerics.jit import kernel
from featpick.services.preparation.rows import Training
from featpick.services.selectors.base import EVERY_OUTCOME, Ranking, Request, Selector
from featpick.services.selectors.ordering import ranked_by

_BLOCKS = 40  # halves are made of whole blocks of patients, whose sums they share
_MOST_SHARED = 500  # columns; over more, each half screens its own
_SCREENED = 150  # columns
_BATCH = 20  # halves
_MOST_PICKS = 50
_STEP, _STEPS = 0.95, 135  # the penalty falls to a thousandth
_TOLERANCE = 1e-3  # of the penalty
_DAMPING = 1e-4  # an unpenalised category's levels are collinear

_SCREEN = f"Stability selection gave each half only its {_SCREENED} most promising columns."


class Stability(Selector):
    """Patients are split in two at random, and each half picks the first q features to enter.

    Of p features, those picked on a `threshold` share of the halves are stable. The expected
    number of stable features that are noise is at most q ** 2 / ((2 * threshold - 1) * p), and q
    is the largest that keeps this within `false_picks`.
    """

    title = "stability selection"
    meaning = "The features that LASSO picks again and again on random halves of the patients"
    citation = (
        "Shah RD, Samworth RJ. Variable selection with error control: another look at stability "
        "selection. J R Stat Soc B 2013;75:55-80."
    )
    preference = 3
    outcomes = EVERY_OUTCOME
    score_type = "share of the halves on which the feature was picked"

    false_picks: Annotated[float, Field(gt=0, le=100)] = Field(
        default=1, description="The bound on the expected number of stable features that are noise."
    )
    threshold: Annotated[float, Field(gt=0.5, le=1)] = Field(
        default=0.75,
        description="The share of halves that must pick a feature for it to be stable.",
    )
    splits: Annotated[int, Field(ge=1, le=500)] = Field(
        default=50, description="How often the patients are split in two."
    )

    def rank(self, training: Training, request: Request) -> Ranking:
        # Of identical features only the first competes, since they would split their votes.
        competing = np.unique(first_twins(training))
        room = (2 * self.threshold - 1) * len(competing)
        picks = int(np.clip(np.sqrt(self.false_picks * room + 1e-9), 1, _MOST_PICKS))
        # The paths go further than the picks, to order the features that are never picked.
        length = min(max(picks, request.depth), _MOST_PICKS, len(competing))
        halves = _Halves(training, training.candidates[competing], self.splits)
        picked, earliness = np.zeros((2, len(training.layout.names)))
        for entered in halves.orders_of_entry(length):
            picked[entered[:picks]] += 1
            earliness[entered] += _MOST_PICKS - np.arange(len(entered))
        shares = picked[training.candidates] / (2 * self.splits)
        ranking = ranked_by(training, shares, then=earliness[training.candidates])
        message = (
            f"It keeps the first {np.sum(shares >= self.threshold):,} of the ranking: "
            f"each was among LASSO's first {picks} on at least {self.threshold:.0%} of the halves. "
            f"On average, at most {picks**2 / room:.2g} of the features so kept are noise."
        )
        ranking = replace(ranking, warnings=(Notice(code="selector_cutoff", message=message),))
        return ranking.noting(
            *[_SCREEN] * halves.screened, *martingale_note(training, "Stability selection")
        )


class _Halves:
    """Complementary halves that keep each patient's rows together, and leave out SMOTE's."""

    def __init__(self, training: Training, features: Ints, splits: int) -> None:
        self._training, rng = training, np.random.default_rng(training.seed)
        self._columns = training.layout.columns(np.union1d(features, training.fixed))
        self._owners = training.layout.owners[self._columns]
        self._penalised = np.isin(self._owners, features)
        self.screened = len(self._columns) > _MOST_SHARED

        real = training.real_rows
        patients = np.unique(training.units[real], return_inverse=True)[1]
        count = min(_BLOCKS, patients.max() + 1)
        self._block_of = np.full(len(training), -1)
        self._block_of[real] = rng.permutation(patients.max() + 1)[patients] % count
        self._blocks = [np.flatnonzero(self._block_of == block) for block in range(count)]
        firsts = rng.permuted(np.tile(np.arange(count) % 2 == 0, (splits, 1)), axis=1)
        self._membership = np.vstack([firsts, ~firsts])  # (halves, blocks)

    def orders_of_entry(self, length: int) -> Iterator[Ints]:
        """For each half, at most `length` features as they enter its LASSO path."""
        for kept, squares, products in self._sums():
            owners, penalised = self._owners[kept], self._penalised[kept]
            features, groups = np.unique(owners, return_inverse=True)
            hessian, pulls = squares / squares[0, 0], products / squares[0, 0]
            yield features[_entries(hessian, pulls, groups, penalised, length)]

    def _sums(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Each half's columns, their Gram matrix after the ones, and the targets' products."""
        training, columns = self._training, self._columns
        targets = least_squares_targets(training)
        targets = np.vstack([targets - targets.mean(axis=1, keepdims=True), np.ones(len(training))])
        grams, products = [], []
        for rows in self._blocks:
            block, own = training.part(rows), targets[:, rows]
            products.append(np.vstack([own.sum(axis=1), block.correlate(own.T)[columns]]).T)
            if not self.screened:
                grams.append(gram(block, columns))
        by_half = np.tensordot(self._membership * 1.0, products, 1)
        shared = _summed(self._membership, np.array(grams))
        for members, sums in zip(self._membership, by_half, strict=True):
            kept: Ints = np.arange(len(columns))
            squares = None if self.screened else next(shared)
            if not members.any():  # there is only one patient
                continue
            if squares is None:
                kept = self._screen(sums)
                within = np.append(members, False)[self._block_of].astype(np.float32)
                squares = gram(training, columns[kept], within)
            yield kept, squares, sums[:-1].take(np.append(0, 1 + kept), axis=1)

    def _screen(self, sums: Floats) -> Ints:
        """The fixed columns and those that covary most with a target, from one half's sums."""
        means = sums[-1, 1:] / sums[-1, 0]
        pulls = np.abs(sums[:-1, 1:] - sums[:-1, :1] * means).max(axis=0)
        count = min(_SCREENED + int(np.sum(~self._penalised)), len(pulls))
        return np.sort(
            np.argpartition(np.where(self._penalised, -pulls, -np.inf), count - 1)[:count]
        )


def _summed(membership: Bools, by_block: Floats) -> Iterator[Floats]:
    """Each half's sum over its blocks, which are read once for a batch of halves."""
    for start in range(0, len(membership), _BATCH):
        yield from np.tensordot(membership[start : start + _BATCH] * 1.0, by_block, 1)


@kernel
def _entries(
    hessian: Floats, pulls: Floats, groups: Ints, is_penalised: Bools, length: int
) -> Ints:
    """The first groups of columns to enter. Those that enter at one step go by their size."""
    penalised = np.zeros(len(hessian))
    for j in range(len(groups)):
        penalised[1 + j] = is_penalised[j]
        hessian[1 + j, 1 + j] += _DAMPING * (1 - penalised[1 + j])
    gradients, coefficients, l2s = -pulls, np.zeros_like(pulls), np.zeros(len(pulls))
    descend(hessian, gradients, coefficients, penalised, 1e6, l2s, 1e-9)
    l1 = np.abs(gradients * penalised).max()
    order, count = np.empty(length, np.intp), 0
    waiting, sizes = np.ones(groups.max() + 1), np.empty(groups.max() + 1)
    for _ in range(_STEPS if l1 > 1e-7 else 0):
        l1 *= _STEP
        descend(hessian, gradients, coefficients, penalised, l1, l2s, _TOLERANCE * l1)
        sizes[:] = 0
        for own in coefficients:
            for j, group in enumerate(groups):
                sizes[group] += own[1 + j] ** 2 * penalised[1 + j] * waiting[group]
        while sizes.max() > 0:
            best = sizes.argmax()
            order[count], sizes[best], waiting[best] = best, 0.0, 0.0
            count += 1
            if count == length:
                return order
    return order[:count]
