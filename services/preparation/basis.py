"""The additive model's columns: smooth terms of each value's training rank, levels and flags."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.special import ndtri

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.numerics.jit import kernel
from featpick.services.numerics.linear.design import Design
from featpick.services.preparation.design import scaled_codes
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold

_BINS = 255
_MISSING = _BINS  # the bin after the last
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
class Curve:
    """A numeric feature's terms, tabulated over up to 255 bins of equal training count."""

    edges: Floats  # (_BINS - 1,), padded with infinity
    table: Floats  # (terms, _BINS + 1)

    @classmethod
    def of(cls, values: Floats) -> Self:
        ordered = np.sort(values)
        starts = _bin_starts(ordered)
        edges = np.full(_BINS - 1, np.inf, np.float32)
        edges[: len(starts)] = (ordered[starts - 1].astype(np.float64) + ordered[starts]) / 2
        bounds = np.concatenate([[0], starts, [len(ordered)]]) / len(ordered)
        terms = _smooth_terms((bounds[:-1] + bounds[1:]) / 2, np.diff(bounds))
        table = np.zeros((len(terms), _BINS + 1), np.float32)
        table[:, : terms.shape[1]] = terms
        return cls(edges, table)


def _bin_starts(ordered: Floats) -> Ints:
    """Where each bin but the first starts. A value that fills a bin shares it with no other."""
    cuts = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
    repeated = cuts[1:][cuts[1:] == cuts[:-1]]
    starts = np.union1d(ordered.searchsorted(cuts), ordered.searchsorted(repeated, "right"))
    return starts[(starts > 0) & (starts < len(ordered))]


def _smooth_terms(ranks: Floats, shares: Floats) -> Floats:
    """Polynomials of the ranks' normal scores, orthonormal over the training rows."""
    powers = np.vander(ndtri(0.05 + 0.9 * ranks), min(4, len(ranks)), increasing=True)
    roots = np.sqrt(shares)[:, None]
    orthonormal, triangle = np.linalg.qr(powers * roots)
    terms: Floats = (orthonormal * np.sign(triangle.diagonal()) / roots).T[1:]
    return terms


@kernel
def _bins(values: Floats, edges: Floats) -> Ints:
    bins = np.empty(len(values), np.uint8)
    for row in range(len(values)):
        low = 0
        for half in (128, 64, 32, 16, 8, 4, 2, 1):
            low += half * (values[row] >= edges[min(low + half, _BINS - 1) - 1])
        bins[row] = min(low, _BINS - 1)
    return bins


@dataclass(frozen=True)
class _Encoding:
    """How one feature of the table becomes columns."""

    feature: int
    curve: Curve | None
    flagged: bool
    terms: list[Term]
    training_bins: Ints | None = None

    def bins(self, rows: Rows) -> Ints | None:
        if self.curve is None:
            return None
        bins = _bins(rows.dense[:, rows.layout.starts[self.feature]], self.curve.edges)
        if self.flagged:
            bins[rows.missing[:, self.feature]] = _MISSING
        return bins

    def write(self, rows: Rows, bins: Ints | None, part: slice, out: Floats) -> None:
        values = out[: len(self.terms) - self.flagged]
        if self.curve is not None and bins is not None:
            self.curve.table.take(bins[part], axis=1, out=values, mode="clip")
        else:
            start = rows.layout.starts[self.feature]
            present: Bools = rows.dense.T[start : start + len(values), part] > 0
            np.multiply(present, np.float32(_STEP), out=values)
        if self.flagged:
            np.multiply(rows.missing[part, self.feature], np.float32(_STEP), out=out[-1])


@once_per_fold
def _encoding(training: Training, feature: int, missing_flags: bool) -> _Encoding:
    layout, missing = training.layout, training.missing[:, feature]
    flagged = bool(missing_flags and missing.any() and not missing.all())
    term = Term.FLAG if layout.kinds[feature] == Kind.BINARY else Term.LEVEL
    curve, terms = None, [term] * int(layout.widths[feature])
    if layout.kinds[feature] == Kind.NUMERIC:
        values = training.dense[:, layout.starts[feature]]
        curve = Curve.of(values[~missing] if flagged else values)
        terms = [Term.TREND, Term.BEND, Term.WIGGLE][: len(curve.table)]
    encoding = _Encoding(feature, curve, flagged, terms + [Term.MISSING] * flagged)
    return replace(encoding, training_bins=encoding.bins(training))


class Basis:
    """The columns of some features, feature by feature in the order given."""

    def __init__(self, training: Training, features: Ints, missing_flags: bool = True) -> None:
        self._training, self.missing_flags = training, missing_flags
        starts = training.layout.starts[features]
        coded = starts >= training.n_dense
        self._codes = starts[coded]
        self._encodings = [
            _encoding(training, feature, missing_flags) for feature in features[~coded].tolist()
        ]
        self.widths = np.ones(len(features), np.intp)
        self.widths[~coded] = [len(encoding.terms) for encoding in self._encodings]
        self._is_code = np.repeat(coded, self.widths)
        self.terms = np.full(self.widths.sum(), Term.FLAG)
        self.terms[~self._is_code] = [
            term for encoding in self._encodings for term in encoding.terms
        ]

    def columns(self, at: Ints) -> Ints:
        """The design's columns for the features at some positions, without the intercept's."""
        widths = self.widths[at]
        ends = np.cumsum(self.widths)[at]
        columns: Ints = 1 + np.repeat(ends - np.cumsum(widths), widths) + np.arange(widths.sum())
        return columns

    def design(self, rows: Rows, device: str) -> Design:
        bins = [
            encoding.training_bins if rows is self._training else encoding.bins(rows)
            for encoding in self._encodings
        ]

        def fill(part: slice, out: Floats) -> None:
            for encoding, binned in zip(self._encodings, bins, strict=True):
                encoding.write(rows, binned, part, out[: len(encoding.terms)])
                out = out[len(encoding.terms) :]

        codes = scaled_codes(rows, self._codes, np.full(len(self._codes), _STEP))
        return Design.build(self._is_code, fill, codes, device)
