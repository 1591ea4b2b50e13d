"""Typed features of some rows: all that a fitted model needs in order to score them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from featpick.services.numerics.arrays import Floats, Ints, Sparse


@dataclass(frozen=True, kw_only=True)
class FeatureMatrix:
    """Features are numbered: each source's columns sorted by name, then each one's codes."""

    names: tuple[str, ...]
    values: Floats  # (rows, columns), float64, column-major; finite, or NaN where missing
    levels: dict[int, tuple[str, ...]]  # by categorical feature, sorted; `values` indexes them
    codes: Sparse  # (rows, codes), CSC of float32 ones; no columns when there is no code table

    @staticmethod
    def dense(
        names: tuple[str, ...], values: Floats, levels: dict[int, tuple[str, ...]]
    ) -> "FeatureMatrix":
        """A matrix without codes."""
        codes = sparse.csc_array((len(values), 0), dtype=np.float32)
        return FeatureMatrix(names=names, values=values, levels=levels, codes=codes)

    @staticmethod
    def joined(blocks: Sequence["FeatureMatrix"], n_rows: int) -> "FeatureMatrix":
        """The features of blocks of the same rows, with every block's codes last."""
        blocks = blocks or [FeatureMatrix.dense((), np.empty((n_rows, 0)), {})]
        dense = [block.values for block in blocks if block.values.size] or [blocks[0].values]
        coded = [block.codes for block in blocks if block.codes.shape[1]] or [blocks[0].codes]
        starts = np.cumsum([0, *(block.values.shape[1] for block in blocks)]).tolist()
        return FeatureMatrix(
            names=(
                *(name for block in blocks for name in block.names[: block.values.shape[1]]),
                *(name for block in blocks for name in block.names[block.values.shape[1] :]),
            ),
            values=dense[0] if len(dense) == 1 else np.concatenate([each.T for each in dense]).T,
            levels={
                start + feature: levels
                for start, block in zip(starts, blocks, strict=False)
                for feature, levels in block.levels.items()
            },
            codes=coded[0] if len(coded) == 1 else sparse.hstack(coded, format="csc"),
        )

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
