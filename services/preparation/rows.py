"""Prepared rows: what selectors and classifiers compute on."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, wraps
from itertools import pairwise
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints, Sparse
from featpick.services.numerics.linear.flags import Flags
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes

_SPARSE_SHARE = 0.05  # of the rows; below it, visiting a level's rows beats a dense product


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Runs of consecutive numbers, end to end."""
    numbers: Ints = (starts + lengths - lengths.cumsum()).repeat(lengths)
    return numbers + np.arange(len(numbers))


class Kind(IntEnum):
    NUMERIC = 0
    BINARY = 1  # one column: a code, a flag, or a category with two levels
    CATEGORICAL = 2  # one column a level


@dataclass(frozen=True, eq=False)
class Layout:
    """Which encoded columns belong to which of the cohort's features.

    A feature that the training rows cannot support owns no column. The table's features come first
    and own the dense columns; the codes follow.
    """

    names: tuple[str, ...]
    kinds: Ints  # (features,), of Kind
    starts: Ints  # (features + 1,): feature j owns columns starts[j] to starts[j + 1]
    centre: Floats  # (columns,), the training mean that standardising removed
    scale: Floats  # (columns,), the training standard deviation that it divided by

    @cached_property
    def widths(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        """The feature of each column."""
        return np.repeat(np.arange(len(self.names)), self.widths)

    @cached_property
    def is_rare_level(self) -> Bools:
        """For each column."""
        rare: Bools = (self.kinds[self.owners] == Kind.CATEGORICAL) & (self.centre < _SPARSE_SHARE)
        return rare

    def columns(self, features: Ints) -> Ints:
        """The features' columns, feature by feature in the order given."""
        return spans(self.starts[features], self.widths[features])

    def level_cuts(self, feature: int) -> Floats:
        """Where `Rows.levels` steps up, in the values that a saved model's `Inputs` hold."""
        if self.kinds[feature] == Kind.CATEGORICAL:
            return np.arange(1, self.widths[feature]) - 0.5
        return np.nextafter(self.centre[self.starts[feature], None], np.inf)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """A standardised matrix without gaps, of shape (rows, columns).

    Codes are stored as sparse zeros and ones; `take`, `dot` and `correlate` standardise them on
    the way, so a code behaves exactly as the same flag would in the table.
    """

    layout: Layout
    dense: Floats  # (rows, dense columns), float32, column-major
    codes: Sparse  # (rows, code columns), CSC of float32 ones
    missing: Bools  # (rows, table features), column-major: where a value was imputed

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def n_dense(self) -> int:
        return int(self.dense.shape[1])

    def take(self, columns: Ints) -> Floats:
        """A dense, column-major float32 copy of some columns. Not for thousands of codes."""
        coded = columns >= self.n_dense
        if not coded.any():
            return self.dense.T[columns].T
        taken = np.empty((len(self), len(columns)), np.float32, order="F")
        taken[:, ~coded] = self.dense[:, columns[~coded]]
        codes = columns[coded]
        flags = self.codes[:, codes - self.n_dense].toarray()
        taken[:, coded] = (flags - self.layout.centre[codes]) / self.layout.scale[codes]
        return taken

    def dot(self, coefficients: Floats) -> Floats:
        """The matrix times (columns, m) coefficients: (rows, m), float32."""
        split = self.n_dense
        product: Floats = (coefficients[:split].astype(np.float32).T @ self.dense.T).T
        if self.codes.shape[1]:
            unscaled = (coefficients[split:] / self.layout.scale[split:, None]).astype(np.float32)
            used = np.flatnonzero(unscaled.any(axis=1))
            few = 2 * len(used) < len(unscaled)
            product += self.codes[:, used] @ unscaled[used] if few else self.codes @ unscaled
            product -= (self.layout.centre[split:] @ unscaled).astype(np.float32)
        return product

    def correlate(self, targets: Floats) -> Floats:
        """The matrix, transposed, times (rows, m) targets: (columns, m), float64."""
        split = self.n_dense
        centring = np.outer(self.layout.centre[split:], targets.sum(axis=0, dtype=np.float64))
        coded = (self.codes.T @ targets - centring) / self.layout.scale[split:, None]
        return np.vstack([self.dense.T @ targets.astype(np.float32, copy=False), coded])

    @cached_property
    def is_sparse(self) -> Bools:
        """For each column, whether `flags` can give it: it is a code, or a rare level."""
        return self.layout.is_rare_level | (np.arange(self.layout.starts[-1]) >= self.n_dense)

    def flags(self, columns: Ints, heights: Floats) -> Flags | None:
        """Some sparse columns, if any, each with its height in place of 1."""
        if not len(columns):
            return None
        bounds, entries = self._raised
        return Flags(entries, bounds[columns], bounds[columns + 1], heights)

    @cached_property
    def _raised(self) -> tuple[Ints, Ints]:
        """The rows that have each sparse column, end to end, and the bounds between columns."""
        levels = np.flatnonzero(self.is_sparse[: self.n_dense])
        members = [np.flatnonzero(self.dense[:, column] > 0) for column in levels]
        codes = self.codes.sorted_indices()
        counts = np.append(np.zeros(self.n_dense, np.int64), np.diff(codes.indptr))
        counts[levels] = [len(rows) for rows in members]
        entries = np.concatenate([*members, codes.indices], dtype=np.uint32, casting="unsafe")
        return np.append(0, counts.cumsum()), entries

    def levels(self, feature: int) -> Ints:
        """Each row's level of a binary or categorical feature, from 0."""
        columns = self.layout.columns(np.array([feature]))
        if len(columns) == 1:
            return (self.take(columns)[:, 0] > 0).astype(np.intp)
        levels = np.zeros(len(self), np.intp)
        for level, column in enumerate(columns):
            if self.is_sparse[column]:
                bounds, entries = self._raised
                levels[entries[bounds[column] : bounds[column + 1]]] = level
            else:
                levels += level * (self.dense[:, column] > 0)
        return levels

    def labelled(self, outcome: Outcome) -> "LabelledRows":
        return LabelledRows(
            layout=self.layout,
            dense=self.dense,
            codes=self.codes,
            missing=self.missing,
            outcome=outcome,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelledRows(Rows):
    """Rows whose outcome is known."""

    outcome: Outcome

    @property
    def classes(self) -> Classes:
        return Classes.of(self.outcome)

    def part(self, rows: slice | Ints) -> "LabelledRows":
        """Some of the rows; a slice shares their dense memory."""
        return LabelledRows(
            layout=self.layout,
            dense=self.dense[rows] if isinstance(rows, slice) else self.dense.T.take(rows, 1).T,
            codes=self.codes[rows],
            missing=self.missing[rows],
            outcome=self.outcome.take(rows),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Training(LabelledRows):
    """A fold's training rows: all that a selector or a classifier is ever fitted on.

    Rows are ordered by inner fold (stratified, patients kept whole) and shuffled within each, so
    an inner fold is a slice, and any run of rows is a random sample.
    """

    candidates: Ints  # the eligible features, which a selector ranks; ascending
    fixed: Ints  # `always_include`: in every model and in no ranking
    inner_bounds: Ints  # inner fold i is rows inner_bounds[i] to inner_bounds[i + 1]
    seed: int
    min_count: int = 1  # the rows that a missing flag needs on each side
    weights: Floats | None = None  # (rows,), float32 with mean 1, under `balance: weights`
    synthetic: Bools | None = None  # (rows,), made by SMOTE
    patients: Ints | None = None  # (rows,), where a patient may have several rows
    # What a classifier estimated with all the candidates, if these are a few chosen from them.
    inherited: Mapping[str, Floats] = field(default_factory=dict)
    memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def real_rows(self) -> Ints:
        """The positions of the rows that SMOTE did not make."""
        return np.arange(len(self)) if self.synthetic is None else np.flatnonzero(~self.synthetic)

    @property
    def units(self) -> Ints:
        """(rows,): a number for each row's patient. Only different patients are independent."""
        return np.arange(len(self)) if self.patients is None else self.patients

    @property
    def inner_folds(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.inner_bounds.tolist())]

    def without_inner_fold(self, held_out: int) -> Self:
        """The training rows of one inner fold."""
        sizes = np.diff(self.inner_bounds)
        kept = np.flatnonzero(np.repeat(np.arange(len(sizes)) != held_out, sizes))
        part = self.part(kept)
        return replace(
            self,
            dense=part.dense,
            codes=part.codes,
            missing=part.missing,
            outcome=part.outcome,
            inner_bounds=np.append(0, np.delete(sizes, held_out).cumsum()),
            weights=None if self.weights is None else self.weights[kept],
            synthetic=None if self.synthetic is None else self.synthetic[kept],
            patients=None if self.patients is None else self.patients[kept],
        )


P = ParamSpec("P")
T = TypeVar("T")


def once_per_fold(
    compute: Callable[Concatenate[Training, P], T],
) -> Callable[Concatenate[Training, P], T]:
    """Share a statistic among all the arms of a fold. Other arguments must be hashable."""

    @wraps(compute)
    def remembered(training: Training, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (compute, args, tuple(kwargs.items()))
        if key not in training.memo:
            training.memo[key] = compute(training, *args, **kwargs)
        return cast(T, training.memo[key])

    return remembered
