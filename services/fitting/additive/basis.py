"""The additive model's columns: smooth terms of each value's training rank, levels and flags.

Every column of a feature in the table is a function of the bin that a row falls in, so it is held
as a row of one look-up table.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from featpick.services.fitting.additive.smooth_terms import BINS, DEGREE, fit_curves, write_bins
from featpick.services.numerics.arrays import Bools, Floats, Ints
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


@dataclass(frozen=True)
class _Binning:
    """How the table's features are cut into bins."""

    edges: Floats  # (features, BINS), for the numeric ones
    flagged: Bools  # (features,): whether missing values have a bin and a column
    missing_bin: int  # the last

    def bins(self, rows: Rows, features: Ints) -> Ints:
        """(features, rows)."""
        layout = rows.layout
        bins = np.zeros((len(features), len(rows)), np.min_scalar_type(self.missing_bin))
        numeric = layout.kinds[features] == Kind.NUMERIC
        write_bins(rows.dense.T, layout.starts, self.edges, features, numeric, bins)
        for at in np.flatnonzero(~numeric):
            bins[at] = rows.levels(features[at])
        gaps = rows.missing.T[features] & self.flagged[features, None]
        np.maximum(bins, gaps * bins.dtype.type(self.missing_bin), out=bins)
        return bins


@dataclass(frozen=True)
class _Columns:
    """Every column that a fold's features can have: the table's, and then the codes."""

    binning: _Binning
    cuts: dict[int, Floats]  # each numeric feature's edges, in its own unit
    training_bins: Ints  # (table features, rows)
    values: Floats  # (table columns, bins)
    widths: Ints  # (features,)
    terms: Ints  # (columns,)
    sources: Ints  # (columns,): the prepared column of a level, a flag or a code, else -1


@once_per_fold
def _columns(training: Training, missing_flags: bool) -> _Columns:
    layout, n_table = training.layout, training.missing.shape[1]
    present = np.flatnonzero(layout.widths[:n_table])
    gaps = np.count_nonzero(training.missing, axis=0)
    flagged = (np.minimum(gaps, len(training) - gaps) >= training.min_count) & missing_flags
    numeric = present[layout.kinds[present] == Kind.NUMERIC]
    curves = fit_curves(training, numeric, flagged[numeric])
    edges = np.zeros((n_table, BINS), np.float32)
    edges[numeric] = curves.edges
    cuts = dict(zip(numeric.tolist(), curves.cuts, strict=True))
    binning = _Binning(edges, flagged, max(BINS, int(layout.widths.max())))

    widths = layout.widths.copy()
    widths[numeric] = curves.degrees
    widths[present] += flagged[present]
    starts = np.append(0, widths.cumsum())
    values = np.zeros((starts[n_table], 1 + binning.missing_bin), np.float32)
    terms, sources = np.full(starts[-1], Term.FLAG), np.full(starts[-1], -1)
    sources[starts[n_table] :] = np.arange(training.n_dense, layout.starts[-1])

    smooth = spans(starts[numeric], curves.degrees)
    values[smooth, :BINS] = curves.terms[np.arange(DEGREE) < curves.degrees[:, None]]
    terms[smooth] = spans(np.full(len(numeric), Term.TREND), curves.degrees)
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

    bins = np.zeros((n_table, len(training)), np.min_scalar_type(binning.missing_bin))
    bins[present] = binning.bins(training, present)
    return _Columns(binning, cuts, bins, values, widths, terms, sources)


class Basis:
    """The columns of some features, feature by feature in the order given."""

    def __init__(self, training: Training, features: Ints, missing_flags: bool = True) -> None:
        self._training, self._features, self.missing_flags = training, features, missing_flags
        self._all = _columns(training, missing_flags)
        self.widths = self._all.widths[features]
        self._own = spans((self._all.widths.cumsum() - self._all.widths)[features], self.widths)
        self.terms = self._all.terms[self._own]

    def columns(self, at: Ints) -> Ints:
        """The design's columns for the features at some positions, without the intercept's."""
        return spans((1 + self.widths.cumsum() - self.widths)[at], self.widths[at])

    def design(self, rows: Rows, device: str) -> Design:
        sources = self._all.sources[self._own]
        is_sparse = (sources >= 0) & rows.is_sparse[sources]
        dense = self._own[~is_sparse]
        bins, owners = self._all.training_bins, self._features.repeat(self.widths)[~is_sparse]
        if rows is not self._training:
            features, owners = np.unique(owners, return_inverse=True)
            bins = self._all.binning.bins(rows, features)

        def fill(part: slice, out: Floats) -> None:
            _look_up(self._all.values, dense, bins, owners, part.start, out)

        flags = rows.flags(sources[is_sparse], np.full(is_sparse.sum(), _STEP))
        return Design.build(len(rows), is_sparse, fill, flags, device)

    def tables(self, slopes: Floats) -> Iterator[tuple[int, Floats, Floats, Floats | None]]:
        """What the model with these (outputs, columns) `slopes` adds for each feature.

        Yields the feature, its cuts, its (outputs, bins) scores, and a gap's scores if it has any.
        """
        layout, binning = self._training.layout, self._all.binning
        for at, feature in enumerate(self._features.tolist()):
            columns = self.columns(np.array([at])) - 1
            if feature >= len(binning.flagged):
                yield feature, np.array([0.5]), slopes[:, columns] * [0, _STEP], None
                continue
            cuts = self._all.cuts.get(feature, layout.level_cuts(feature))
            scores = slopes[:, columns] @ self._all.values[self._own[columns]]
            missing = scores[:, -1] if binning.flagged[feature] else None
            yield feature, cuts, scores[:, : len(cuts) + 1], missing

    def gram_blocks(self, weights: Floats, at: Ints) -> Floats:
        """Each feature's own block of X'WX on the training rows, from the weight in each bin.

        The features at these positions are equally wide, and `weights` is (outputs, rows).
        Returns (outputs, features, width, width).
        """
        features, width = self._features[at], self.widths[at[0]]
        firsts = self._own[(self.widths.cumsum() - self.widths)[at]]
        blocks = np.empty((len(weights), len(at), width, width))
        _fill_blocks(self._all.training_bins, features, self._all.values, firsts, weights, blocks)
        coded = features >= len(self._all.training_bins)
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


@kernel
def _fill_blocks(
    bins: Ints, features: Ints, values: Floats, firsts: Ints, weights: Floats, blocks: Floats
) -> None:
    """Those of the features that are in the table, whose columns start at `firsts`."""
    masses = np.empty(values.shape[1])
    for j in range(len(features)):
        if features[j] >= len(bins):
            continue
        own, tables = bins[features[j]], values[firsts[j] :]
        for output in range(len(weights)):
            masses.fill(0)
            for row in range(len(own)):
                masses[own[row]] += weights[output, row]
            for a in range(blocks.shape[2]):
                for b in range(a + 1):
                    total = 0.0
                    for at in range(len(masses)):
                        total += masses[at] * tables[a, at] * tables[b, at]
                    blocks[output, j, a, b] = blocks[output, j, b, a] = total
