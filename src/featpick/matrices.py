"""The matrices that scikit-learn passes around, as cohorts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import type_of_target

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.cohort.outcomes.continuous import is_skewed
from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.base import Outcome
from featpick.services.outcomes.classes import Classes
from featpick.services.outcomes.continuous import Continuous

_MOST_NUMBERED_CLASSES = 20


def outcome_of(y: Any, kind: str | None) -> Outcome:
    """`y` as an outcome of a `kind`; for None, of the kind that its values suggest."""
    if kind not in (None, "classes", "continuous"):
        raise InputError('outcome must be "classes", "continuous" or None.')
    distinct, labels = np.unique(y, return_inverse=True)
    is_number = y.dtype.kind in "iuf"
    if is_number and kind is None and len(distinct) > _MOST_NUMBERED_CLASSES:
        kind = "continuous"
    if kind != "continuous":
        has_fractions = type_of_target(y, raise_unknown=True) == "continuous"
        kind = kind or ("continuous" if has_fractions else "classes")
    if len(distinct) < 2:
        raise InputError("y has only one class." if kind == "classes" else "y is constant.")
    if kind == "classes":
        return Classes.numbered(labels)
    if not is_number:
        raise InputError("a continuous y must hold numbers.")
    values = y.astype(np.float64)
    return Continuous(values, is_skewed(values))


def text_levels(X: Any) -> dict[int, pd.Index]:
    """The levels of a DataFrame's text and category columns, by position."""
    if not isinstance(X, pd.DataFrame):
        return {}
    dtypes = X.infer_objects().dtypes
    for name, dtype in dtypes.items():
        if dtype.kind in "mM":
            raise InputError(f"{name!r} holds dates or times; drop it, or make it a number.")
    return {
        position: pd.Categorical(X.iloc[:, position]).categories
        for position, dtype in enumerate(dtypes)
        if dtype.kind in "OU"
    }


def numbered(X: Any, levels: Mapping[int, pd.Index]) -> Any:
    """X with each text as its place among the levels, or -1 if it is new."""
    if not levels:
        return X
    frame = pd.DataFrame(X).copy(deep=False)
    for position, known in levels.items():
        frame.isetitem(position, _places(frame.iloc[:, position], known))
    return frame


def _places(column: Any, known: pd.Index) -> Floats:
    return np.where(pd.isna(column), np.nan, known.get_indexer(column))


@dataclass(frozen=True)
class Columns:
    """Which column of a matrix is which feature. A sparse column of ones becomes a code."""

    names: tuple[str, ...]  # in the cohort's order
    table: Ints  # the matrix column of each of the table's features
    codes: Ints  # and of each code
    levels: dict[int, pd.Index]  # by categorical feature

    @classmethod
    def of(cls, matrix: Any, names: Sequence[str], categorical: Collection[str]) -> Self:
        """Learn the columns of a numeric matrix, dense or sparse, that has these `names`."""
        is_categorical = np.array([name in categorical for name in names])
        is_code = np.zeros(len(names), bool)
        if sparse.issparse(matrix):
            entries = sparse.coo_array(matrix)
            is_code = ~is_categorical
            is_code[entries.col[~np.isin(entries.data, (0, 1))]] = False
        by_name = np.argsort(names, kind="stable")
        table, codes = by_name[~is_code[by_name]], by_name[is_code[by_name]]
        levels = {
            feature: pd.Categorical(_dense(matrix, table[[feature]])[:, 0]).categories
            for feature in np.flatnonzero(is_categorical[table]).tolist()
        }
        return cls(tuple(names[column] for column in (*table, *codes)), table, codes, levels)

    @property
    def positions(self) -> Ints:
        """The matrix column of each feature."""
        return np.append(self.table, self.codes)

    def cohort(self, matrix: Any, outcome: Outcome, groups: Any = None) -> Cohort:
        """A matrix with these columns as a cohort. Rows of one of `groups` are one patient's."""
        values = _dense(matrix, self.table)
        for feature, known in self.levels.items():
            values[:, feature] = _places(values[:, feature], known)
        codes = sparse.csc_array(matrix[:, self.codes], dtype=np.float32, copy=True)
        codes.eliminate_zeros()
        patients = None
        if groups is not None:
            labels = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)[0]
            patients = Grouping("groups", labels)
        return Cohort(
            names=self.names,
            values=values,
            levels={feature: tuple(map(str, known)) for feature, known in self.levels.items()},
            codes=codes,
            outcome=outcome,
            patients=patients,
        )


def _dense(matrix: Any, columns: Ints) -> Floats:
    """A column-major copy."""
    taken = matrix[:, columns]
    return np.asfortranarray(taken.toarray() if sparse.issparse(taken) else taken, np.float64)
