"""Decide what a column holds."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from featpick.services.numerics.arrays import Floats


@dataclass(frozen=True)
class Column:
    name: str
    values: Floats
    levels: tuple[str, ...] | None = None


def read_column(name: str, cells: pa.ChunkedArray, categorical: bool = False) -> Column:
    if not categorical and (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        return Column(name, cells.cast(pa.float64()).to_numpy())
    coded = cells.cast(pa.string()).combine_chunks().dictionary_encode()
    levels, rank = np.unique(np.array(coded.dictionary.to_pylist(), str), return_inverse=True)
    values = np.append(rank, np.nan)[coded.indices.fill_null(-1).to_numpy()]
    return Column(name, values, tuple(levels.tolist()))
