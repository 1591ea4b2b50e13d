"""Features from a long table of codes: one flag for each code."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.base import FeatureBlock, RowIndex
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels, key_of
from featpick.services.columns.name_matching import Names, name_order
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.records import Record
from featpick.services.numerics.arrays import Ints, Sparse
from featpick.services.spec.fields import Spec
from featpick.services.tables.table import Table

_CLASH = " (code)"


class CodeSource(Record):
    """A table with a row for each patient and code, joined to the main table by `key`."""

    name: Literal["codes"] = "codes"
    key: str
    code: str

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [self.key]

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        """A code that is spelled like a column of the main table is marked "(code)"."""
        keys, codes = self._keys_and_codes(tables, index)
        if len(codes.levels) > limits.MAX_CODES:
            raise LimitError(f"There are more than the limit of {limits.MAX_CODES:,} codes.")
        taken = index.columns.table.columns
        names = [code + _CLASH if code in taken else code for code in codes.levels]
        order = sorted(range(len(names)), key=lambda code: name_order(names[code]))
        held = self._joined(index, keys, codes, np.argsort(order), len(names))
        if not held.nnz:
            raise InputError(f"spec.codes.key: no value of {self.key!r} is in the table of codes.")
        features = [FeatureDefinition(name=names[c], source=self.name, type="code") for c in order]
        return FeatureBlock(_matrix(features, held), features)

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        """A row whose key is not in the table of codes has none of them."""
        keys, codes = self._keys_and_codes(tables, index)
        number = {key_of(each.name.removesuffix(_CLASH)): n for n, each in enumerate(features)}
        feature_of = np.array([number.get(key, -1) for key in codes.keys], np.intp)
        return _matrix(features, self._joined(index, keys, codes, feature_of, len(features)))

    def _keys_and_codes(
        self, tables: Mapping[str, Table], index: RowIndex
    ) -> tuple[Labels, Labels]:
        columns = index.columns.for_table(tables[self.name])
        known = Names(columns.table.names, "the table of codes has no column")
        keys = columns.labels(known.require(self.key, "codes.key"))
        return keys, columns.labels(known.require(self.code, "codes.code"), codes=True)

    def _joined(
        self, index: RowIndex, keys: Labels, codes: Labels, feature_of: Ints, n_features: int
    ) -> Sparse:
        """`feature_of` gives the feature of each level of `codes`, or -1 for none."""
        row_of: dict[str, int] = {}
        owner = np.array([row_of.setdefault(key, len(row_of)) for key in _unpadded(keys)], np.int32)
        features = np.append(feature_of, -1).astype(np.int32)[codes.rows]
        paired = (keys.rows >= 0) & (features >= 0)
        cells = owner[keys.rows[paired]], features[paired]
        nobody = len(row_of)
        held = sparse.csr_array(
            (np.ones(len(cells[0]), np.float32), cells), shape=(nobody + 1, n_features)
        )
        held.data[:] = 1
        wanted = index.columns.labels(self.key).within(index.rows)
        owners = np.array([*(row_of.get(key, nobody) for key in _unpadded(wanted)), nobody])
        return held[owners[wanted.rows]].tocsc()


def _matrix(features: Sequence[FeatureDefinition], held: Sparse) -> FeatureMatrix:
    names = tuple(feature.name for feature in features)
    return FeatureMatrix(names=names, values=np.empty((held.shape[0], 0)), levels={}, codes=held)


def _unpadded(keys: Labels) -> list[str]:
    """A spreadsheet drops the leading zeros of a number, perhaps in only one of the two tables."""
    return [key.lstrip("0") if key.isdigit() else key for key in keys.keys]
