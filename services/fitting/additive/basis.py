"""The additive model's columns: smooth terms of each value's training rank, levels and flags.

Every column of a feature in the table is a function of the bin that a row falls in, so it is held
as a row of one look-up table. A pair of features adds one column: the product of two of theirs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from featpick.services.fitting.additive.smooth_terms import (
    DEGREE,
    fit_cuts,
    most_bins,
    smooth_terms,
)
from featpick.services.fitting.shrinkage import positions
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.binning import fill_bins
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.design import Design
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold, spans

_STEP = 2.0  # a flag's height: an evenly split one then has unit variance, like a smooth term


class Term(IntEnum):
    """The kinds of column. Each has a penalty of its own."""

    TREND = 0
    BEND = 1
    WIGGLE = 2
    LEVEL = 3
    MISSING = 4
    FLAG = 5  # a binary column or a code
    PAIR = 6


class Factor(NamedTuple):
    """One of a feature's columns."""

    feature: int
    offset: int  # among the feature's columns


@dataclass(frozen=True)
class Pair:
    """Two columns of different features, which are standardised and then multiplied."""

    first: Factor
    second: Factor
    gain: float  # the score-test statistic of the product, less its one degree of freedom

    @property
    def features(self) -> tuple[int, int]:
        return self.first.feature, self.second.feature


Table = tuple[int, Floats, Floats, Floats | None]
"""A feature, its cuts, its (outputs, bins) scores, and a gap's scores if it has any."""


@dataclass(frozen=True)
class _Binning:
    """How the table's features are cut into bins."""

    edges: Floats  # (features, cuts), standardised; for the numeric ones
    flagged: Bools  # (features,): whether missing values have a bin and a column
    missing_bin: int  # the last

    def bins(self, rows: Rows, features: Ints) -> Ints:
        """(features, rows)."""
        layout = rows.layout
        bins = np.zeros((len(features), len(rows)), np.min_scalar_type(self.missing_bin))
        numeric = layout.kinds[features] == Kind.NUMERIC
        numbers = features[numeric]
        of_numbers = np.zeros((len(numbers), len(rows)), np.uint8)
        fill_bins(rows.dense.T, layout.starts[numbers], self.edges[numbers], of_numbers)
        bins[numeric] = of_numbers
        for at in np.flatnonzero(~numeric):
            bins[at] = rows.levels(features[at])
        gaps = rows.missing.T[features] & self.flagged[features, None]
        np.maximum(bins, gaps * bins.dtype.type(self.missing_bin), out=bins)
        return bins


@dataclass(frozen=True)
class _Columns:
    """Every column that a fold's features can have: the table's, and then the codes."""

    binning: _Binning
    cuts: Floats  # as `binning.edges`, in each feature's own unit
    training_bins: Ints  # (table features, rows)
    values: Floats  # (table columns, bins)
    widths: Ints  # (features,)
    firsts: Ints  # (features,): the first column of each
    terms: Ints  # (columns,)
    sources: Ints  # (columns,): the prepared column of a level, a flag or a code, else -1


@once_per_fold
def _columns(training: Training, missing_flags: bool) -> _Columns:
    layout, n_table = training.layout, training.missing.shape[1]
    present = np.flatnonzero(layout.widths[:n_table])
    gaps = np.count_nonzero(training.missing, axis=0)
    flagged = (np.minimum(gaps, len(training) - gaps) >= training.min_count) & missing_flags
    numeric = present[layout.kinds[present] == Kind.NUMERIC]
    n_bins = most_bins(training)
    cuts, edges = (np.zeros((n_table, n_bins - 1), kind) for kind in (np.float64, np.float32))
    cuts[numeric], edges[numeric] = fit_cuts(training, numeric)
    binning = _Binning(edges, flagged, max(n_bins, int(layout.widths.max())))
    bins = np.zeros((n_table, len(training)), np.min_scalar_type(binning.missing_bin))
    bins[present] = binning.bins(training, present)
    ones = np.ones(len(training), np.float32)
    counts = _masses(bins, numeric, ones, 1 + binning.missing_bin)[:, :n_bins]
    # With one bin, the one term is zero.
    degrees = (np.count_nonzero(counts, axis=1) - 1).clip(1, DEGREE)

    widths = layout.widths.copy()
    widths[numeric] = degrees
    widths[present] += flagged[present]
    starts = np.append(0, widths.cumsum())
    values = np.zeros((starts[n_table], 1 + binning.missing_bin), np.float32)
    terms, sources = np.full(starts[-1], Term.FLAG), np.full(starts[-1], -1)
    sources[starts[n_table] :] = np.arange(training.n_dense, layout.starts[-1])

    smooth = spans(starts[numeric], degrees)
    values[smooth, :n_bins] = smooth_terms(counts)[np.arange(DEGREE) < degrees[:, None]]
    terms[smooth] = spans(np.full(len(numeric), Term.TREND), degrees)
    for feature in np.setdiff1d(present, numeric):
        levels = np.arange(layout.widths[feature])
        own, binary = starts[feature] + levels, layout.kinds[feature] == Kind.BINARY
        sources[own] = layout.starts[feature] + levels
        terms[own] = Term.FLAG if binary else Term.LEVEL
        values[own, levels + binary] = _STEP
        if flagged[feature]:  # a missing value also counts as the level that was imputed
            imputed = training.levels(feature)[training.missing[:, feature].argmax()]
            values[own, -1] = values[own, imputed]
    flags = starts[present[flagged[present]] + 1] - 1
    values[flags, -1], terms[flags] = _STEP, Term.MISSING
    return _Columns(binning, cuts, bins, values, widths, starts[:-1], terms, sources)


class Basis:
    """The columns of some features, feature by feature in the order given.

    Each of `pairs` whose features are both here adds a column to the later of the two, so that a
    prefix holds the product only if it holds both.
    """

    def __init__(
        self,
        training: Training,
        features: Ints,
        missing_flags: bool = True,
        pairs: Sequence[Pair] = (),
    ) -> None:
        self._training, self._features, self.missing_flags = training, features, missing_flags
        self._all = _columns(training, missing_flags)
        self._firsts = self._all.firsts
        self.widths = self._all.widths[features]
        self._own = spans(self._firsts[features], self.widths)
        self.terms, self.sources = self._all.terms[self._own], self._all.sources[self._own]

        places = {pair: np.flatnonzero(np.isin(features, pair.features)) for pair in pairs}
        later = {at[1]: pair for pair, at in places.items() if len(at) == 2}
        self.pairs = [later[at] for at in sorted(later)]
        if later:
            ends = self.widths.cumsum()[sorted(later)]
            self.terms = np.insert(self.terms, ends, Term.PAIR)
            self._own, self.sources = (np.insert(a, ends, -1) for a in (self._own, self.sources))
            self.widths[sorted(later)] += 1

    def columns(self, at: Ints) -> Ints:
        """The design's columns for the features at some positions, without the intercept's."""
        return positions(self.widths, at)[1:]

    def factors(self, columns: Ints) -> list[Factor]:
        """Some of the columns, counted from 0 without the intercept's."""
        features = self._features.repeat(self.widths)[columns]
        offsets = self._own[columns] - self._firsts[features]
        return list(map(Factor, features.tolist(), offsets.tolist()))

    def values(self, rows: Rows, factors: Sequence[Factor], count: int) -> Floats:
        """(factors, count), float32: any features' columns in the first `count` rows."""
        features, offsets = np.array(factors).T
        tabled = np.flatnonzero(features < len(self._all.training_bins))
        looked_up = np.empty((len(tabled), count), np.float32)
        columns = (self._firsts[features] + offsets)[tabled]
        _look_up(self._all.values, columns, *self._bins(rows, features[tabled]), 0, looked_up)
        if len(tabled) == len(factors):
            return looked_up
        values = np.empty((len(factors), count), np.float32)
        values[tabled], coded = looked_up, np.delete(np.arange(len(factors)), tabled)
        codes = rows.codes[:, rows.layout.starts[features[coded]] - rows.n_dense]
        values[coded] = _STEP * codes[:count].T.toarray()
        return values

    def design(self, rows: Rows, device: str) -> Design:
        is_sparse = (self.sources >= 0) & rows.is_sparse[self.sources]
        looked_up = ~is_sparse & (self.terms != Term.PAIR)
        columns, is_pair = self._own[looked_up], ~looked_up[~is_sparse]
        bins, owners = self._bins(rows, self._features.repeat(self.widths)[looked_up])
        products = np.array([self._product(rows, pair) for pair in self.pairs])

        def fill(part: slice, out: Floats) -> None:
            singly = np.empty_like(out[: len(columns)]) if self.pairs else out
            _look_up(self._all.values, columns, bins, owners, part.start, singly)
            if self.pairs:
                out[~is_pair], out[is_pair] = singly, products[:, part]

        flags = rows.flags(self.sources[is_sparse], np.full(is_sparse.sum(), _STEP))
        return Design.build(len(rows), is_sparse, fill, flags, device)

    def tables(self, slopes: Floats) -> Iterator[Table]:
        """What the model with these (outputs, columns) `slopes` adds for each feature alone."""
        for at, feature in enumerate(self._features.tolist()):
            columns = self.columns(np.array([at])) - 1
            columns = columns[self.terms[columns] != Term.PAIR]
            yield self._table(feature, self._own[columns], slopes[:, columns], 0)

    def pair_tables(self, slopes: Floats) -> Iterator[tuple[Table, Table]]:
        """What it adds for each pair: the product of two tables' scores."""
        for pair, own in zip(self.pairs, slopes[:, self.terms == Term.PAIR].T, strict=True):
            first, second = (
                self._table(feature, self._firsts[[feature]] + offset, slope[:, None] / scale, mean)
                for (feature, offset), slope, mean, scale in zip(
                    (pair.first, pair.second),
                    (own, np.ones_like(own)),
                    *self._moments(pair),
                    strict=True,
                )
            )
            yield first, second

    def _table(self, feature: int, columns: Ints, slopes: Floats, centre: float) -> Table:
        binning = self._all.binning
        if feature >= len(binning.flagged):
            return feature, np.array([0.5]), slopes * [-centre, _STEP - centre], None
        layout, cuts = self._training.layout, self._all.cuts[feature]
        is_number = layout.kinds[feature] == Kind.NUMERIC
        cuts = cuts[cuts < np.inf] if is_number else layout.level_cuts(feature)
        scores = slopes @ (self._all.values[columns] - centre)
        missing = scores[:, -1] if binning.flagged[feature] else None
        return feature, cuts, scores[:, : len(cuts) + 1], missing

    def _bins(self, rows: Rows, features: Ints) -> tuple[Ints, Ints]:
        """The rows' bins, and which of them belong to each of these features of the table."""
        if rows is self._training:
            return self._all.training_bins, features
        distinct, owners = np.unique(features, return_inverse=True)
        return self._all.binning.bins(rows, distinct), owners

    def _moments(self, pair: Pair) -> tuple[Floats, Floats]:
        """The training means and standard deviations of its two columns."""
        both = self.values(self._training, (pair.first, pair.second), len(self._training))
        return both.mean(axis=1, dtype=float), np.maximum(both.std(axis=1, dtype=float), 1e-6)

    def _product(self, rows: Rows, pair: Pair) -> Floats:
        means, scales = self._moments(pair)
        both = self.values(rows, (pair.first, pair.second), len(rows))
        product: Floats = (both - means[:, None]).prod(axis=0) / scales.prod()
        return product

    def gram_blocks(self, weights: Floats, at: Ints) -> Floats:
        """Each feature's own block of X'WX on the training rows, from the weight in each bin.

        The features at these positions are equally wide, and `weights` is (outputs, rows).
        Returns (outputs, features, width, width).
        """
        features, width = self._features[at], self.widths[at[0]]
        firsts = self._own[(self.widths.cumsum() - self.widths)[at]]
        blocks = np.empty((len(weights), len(at), width, width))
        coded, values = features >= len(self._all.training_bins), self._all.values
        tabled = np.flatnonzero(~coded)
        for of_output, own in zip(weights, blocks, strict=True):
            masses = _masses(self._all.training_bins, features[tabled], of_output, values.shape[1])
            _fill_blocks(masses, values, firsts, tabled, own)
        codes = self._all.sources[firsts[coded]]
        if squares := self._training.flags(codes, np.full(len(codes), _STEP**2)):
            blocks[:, coded, 0, 0] = squares.products(weights)
        return blocks


@kernel
def _look_up(
    values: Floats, columns: Ints, bins: Ints, owners: Ints, first_row: int, out: Floats
) -> None:
    for j in range(len(columns)):
        table, own = values[columns[j]], bins[owners[j], first_row:]
        for row in range(out.shape[1]):
            out[j, row] = table[own[row]]


def _masses(bins: Ints, features: Ints, weights: Floats, n_bins: int) -> Floats:
    """(features, bins): the weight of the rows in each."""
    masses = np.zeros((len(features), n_bins))
    _add_masses(bins, features, weights.astype(np.float32, copy=False), masses)
    return masses


@kernel
def _add_masses(bins: Ints, features: Ints, weights: Floats, masses: Floats) -> None:
    for j in range(len(features)):
        own = bins[features[j]]
        for row in range(len(own)):
            masses[j, own[row]] += weights[row]


@kernel
def _fill_blocks(masses: Floats, values: Floats, firsts: Ints, at: Ints, blocks: Floats) -> None:
    """The blocks `at`, whose columns start at their `firsts`, from one row of `masses` each."""
    for j in range(len(at)):
        first = firsts[at[j]]
        for a in range(blocks.shape[1]):
            for b in range(a + 1):
                total = 0.0
                for own in range(masses.shape[1]):
                    total += masses[j, own] * values[first + a, own] * values[first + b, own]
                blocks[at[j], a, b] = blocks[at[j], b, a] = total
