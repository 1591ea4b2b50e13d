"""Features from a long table of codes: one flag for each code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Literal

import numpy as np
import pyarrow as pa
from scipy import sparse

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.base import FeatureBlock, RowIndex
from featpick.services.columns import name_hints
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.labels import Labels, key_of
from featpick.services.columns.name_matching import Names, name_order
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.events.clock import is_offset_name
from featpick.services.numerics.arrays import Ints, Sparse
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import as_yaml
from featpick.services.tables.table import Table

_CLASH = " (code)"


class CodeSource(Record):
    """A table with a row for each patient and code, joined to the main table by `key`."""

    name: Literal["codes"] = "codes"
    key: str
    code: str

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [self.key]

    def tables(self, features: Sequence[FeatureDefinition]) -> list[str]:
        return [self.name]

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        """A code that is spelled like a column of the main table is marked "(code)"."""
        keys, codes = self._keys_and_codes(tables, index)
        if len(codes.levels) > limits.MAX_CODES:
            raise LimitError(f"There are more than the limit of {limits.MAX_CODES:,} codes.")
        taken = set(index.columns.table.names)
        names = [code + _CLASH if code in taken else code for code in codes.levels]
        order = sorted(range(len(names)), key=[*map(name_order, names)].__getitem__)
        held = self._joined(index, keys, codes, np.argsort(order), len(names))
        if not held.nnz:
            raise InputError(f"spec.codes.key: no value of {self.key!r} is in the table of codes.")
        features = [FeatureDefinition(name=names[c], source=self.name, type="code") for c in order]
        columns = index.columns.for_table(tables[self.name])
        known = Names(columns.table.names)
        notices = _about_times(
            columns, (str(known.find(self.key)), str(known.find(self.code))), spec
        )
        return FeatureBlock(_matrix(features, held), features, notices=notices)

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        """A row whose key is not in the table of codes has none of them."""
        keys, codes = self._keys_and_codes(tables, index)
        number = {key_of(self.code_of(each)): n for n, each in enumerate(features)}
        feature_of = np.array([number.get(key, -1) for key in codes.keys], np.intp)
        return _matrix(features, self._joined(index, keys, codes, feature_of, len(features)))

    def code_of(self, feature: FeatureDefinition) -> str:
        return feature.name.removesuffix(_CLASH)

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
        # Keys that differ only in leading zeros share the row of the last of them.
        nobody, unpadded = len(keys.keys), keys.unpadded_keys
        row_of = dict(zip(unpadded, range(nobody), strict=True))
        owner = np.fromiter(map(row_of.get, unpadded), np.int32, nobody)
        features = np.append(feature_of, -1).astype(np.int32).take(codes.rows)
        paired = (keys.rows >= 0) & (features >= 0)
        cells = owner.take(keys.rows[paired]), features[paired]
        held = sparse.csr_array(
            (np.ones(len(cells[0]), np.float32), cells), shape=(nobody + 1, n_features)
        )
        held.data[:] = 1
        wanted = index.columns.labels(self.key).within(index.rows)
        owners = np.array([*map(row_of.get, wanted.unpadded_keys, repeat(nobody)), nobody])
        return held[owners[wanted.rows]].tocsc()


def _matrix(features: Sequence[FeatureDefinition], held: Sparse) -> FeatureMatrix:
    names = tuple(feature.name for feature in features)
    return FeatureMatrix(names=names, values=np.empty((held.shape[0], 0)), levels={}, codes=held)


def _about_times(columns: Columns, used: tuple[str, str], spec: Spec) -> list[Notice]:
    """Every code counts, whenever it was recorded, so a column of times must not go unremarked."""
    timed = next(
        (n for n in columns.table.names if n not in used and _holds_times(columns, n)), None
    )
    if timed is None:
        return []
    key, code, time = map(as_yaml, (*used, timed))
    remedy = f"events: [{{dataset: FILE, key: {key}, time: {time}, item: {code}}}]"
    message = (
        f"The table of codes has times, in {timed!r}, which `codes` ignores: codes from after the "
        "moment of prediction count too, and may give the outcome away. To cut them there, list "
        f"the table as `{remedy}`, with `predict_at`."
    )
    if spec.predict_at:
        raise InputError(f"spec.codes: {message}")
    return [Notice(code="codes_have_times", message=message)]


def _holds_times(columns: Columns, name: str) -> bool:
    """Dates show in the values, and offsets only in the name."""
    if name_hints.holds_times(name) or name_hints.holds_dates(name) or is_offset_name(name):
        return True
    cells = columns.table.columns[name][:1000]
    head = columns.for_table(replace(columns.table, columns={name: cells}, n_rows=len(cells)))
    return not pa.types.is_nested(cells.type) and head.holds_written_dates(name)
