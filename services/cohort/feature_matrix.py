"""Typed features of some rows: all that a fitted model needs in order to score them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from featpick.services.numerics.arrays import Floats, Ints, Sparse


@dataclass(frozen=True, kw_only=True)
class FeatureMatrix:
    """Features are numbered: the table's columns sorted by name, then the codes sorted by name."""

    names: tuple[str, ...]
    values: Floats  # (rows, columns), float64, column-major; finite, or NaN where missing
    levels: dict[int, tuple[str, ...]]  # by categorical feature, sorted; `values` indexes them
    codes: Sparse  # (rows, codes), CSC of float32 ones; no columns when there is no code table

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def features(self, names: list[str]) -> Ints:
        """The numbers of the named features, without repeats, in the order given."""
        number = {name: feature for feature, name in enumerate(self.names)} if names else {}
        return np.array([number[name] for name in dict.fromkeys(names)], dtype=np.intp)

    def restricted(self, features: Ints) -> Self:
        """The same rows with only these features, given in ascending order."""
        n_table = self.values.shape[1]
        columns, codes = features[features < n_table], features[features >= n_table] - n_table
        return replace(
            self,
            names=tuple(self.names[feature] for feature in features),
            values=self.values.T[columns].T,
            levels={j: self.levels[old] for j, old in enumerate(columns) if old in self.levels},
            codes=self.codes[:, codes],
        )

    def column(self, feature: int) -> Floats:
        """One feature's values; a code's are 0 and 1."""
        n_table = self.values.shape[1]
        if feature < n_table:
            return self.values[:, feature]
        return np.asarray(self.codes[:, [feature - n_table]].toarray()[:, 0], np.float64)
