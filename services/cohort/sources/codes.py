"""Join a long table of codes to the cohort's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_matching import Names, name_order
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.numerics.arrays import Ints, Sparse
from featpick.services.spec.fields import Codes


@dataclass(frozen=True)
class CodeTable:
    names: tuple[str, ...]  # sorted
    row_of: dict[str, int]  # by key
    held: Sparse  # (keys + 1, codes), CSR; the last row is for those who have no codes

    @classmethod
    def of(cls, columns: Columns, spec: Codes, taken: list[str]) -> Self:
        """A code that is spelled like one of the `taken` column names is marked "(code)"."""
        known = Names(columns.table.names, "the table of codes has no column")
        keys = columns.labels(known.require(spec.key, "codes.key"))
        codes = columns.labels(known.require(spec.code, "codes.code"), codes=True)
        if len(codes.levels) > limits.MAX_CODES:
            raise LimitError(f"There are more than the limit of {limits.MAX_CODES:,} codes.")
        clashing = set(taken)
        names = [f"{code} (code)" if code in clashing else code for code in codes.levels]
        order = sorted(range(len(names)), key=lambda code: name_order(names[code]))
        row_of: dict[str, int] = {}
        owner = np.array([row_of.setdefault(key, len(row_of)) for key in _unpadded(keys)], np.int32)
        paired = (keys.rows >= 0) & (codes.rows >= 0)
        cells = owner[keys.rows[paired]], np.argsort(order).astype(np.int32)[codes.rows[paired]]
        held = sparse.csr_array(
            (np.ones(len(cells[0]), np.float32), cells), shape=(len(row_of) + 1, len(names))
        )
        held.data[:] = 1
        return cls(tuple(names[code] for code in order), row_of, held)

    def joined(self, keys: Labels, key: str) -> Sparse:
        """A row of codes for each of the keys."""
        nobody = len(self.row_of)
        owners: Ints = np.array([*(self.row_of.get(k, nobody) for k in _unpadded(keys)), nobody])
        matrix = self.held[owners[keys.rows]].tocsc()
        if not matrix.nnz:
            raise InputError(f"spec.codes.key: no value of {key!r} is in the table of codes.")
        return matrix


def _unpadded(keys: Labels) -> list[str]:
    """A spreadsheet drops the leading zeros of a number, perhaps in only one of the two tables."""
    return [key.lstrip("0") if key.isdigit() else key for key in keys.keys]
