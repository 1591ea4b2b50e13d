"""A column as its distinct spellings, so that each is worked on once."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.arrow import (
    Cells,
    from_numpy,
    from_texts,
    is_text,
    matching,
    to_floats,
    to_numpy,
)
from featpick.services.tables.numbers import spell_number


@dataclass(frozen=True)
class Texts:
    spellings: Cells
    rows: Ints  # each row's spelling; -1 where the cell is empty
    counts: Ints  # by spelling

    @classmethod
    def of(cls, cells: Cells) -> Self:
        if isinstance(cells.type, pa.BaseExtensionType):
            cells = cells.cast(cells.type.storage_type)
        if not pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_encode()
        coded = cells.unify_dictionaries().combine_chunks()
        rows = to_numpy(coded.indices, np.int32(-1))
        return cls(_as_text(coded.dictionary), rows, tally(rows, len(coded.dictionary)))

    def by_row(self, by_spelling: Floats) -> Floats:
        return np.append(by_spelling, np.nan).take(self.rows)

    def matching(self, pattern: str) -> Self:
        """The column with the spellings that do not match counted as unused."""
        return replace(self, counts=self.counts * matching(self.spellings, pattern))

    def as_ticks(self) -> Self:
        """With each list of ticked boxes in one spelling, as 1+3."""
        lists = [re.split(r"\s*[,;|+]\s*", text.strip()) for text in self.spellings.to_pylist()]
        ordered = ["+".join(sorted(boxes, key=lambda box: (len(box), box))) for boxes in lists]
        return replace(self, spellings=from_texts(ordered))

    def sample(self, size: int = 200) -> list[str]:
        """Spellings from all through the column."""
        used = np.flatnonzero(self.counts)
        chosen = from_numpy(used[:: len(used) // size + 1])
        return list(self.spellings.take(chosen).to_pylist())


def tally(rows: Ints, n_levels: int) -> Ints:
    """How many rows have each level, of which there are `n_levels` or more. -1 is none."""
    # bincount stalls on adding to the same few counts.
    if len(rows) > 5000 and (n_levels := max(n_levels, int(rows.max()) + 1)) <= 8:
        return np.array([np.count_nonzero(rows == level) for level in range(n_levels)], np.intp)
    return np.bincount(rows + 1, minlength=n_levels + 1)[1:]


def _as_text(distinct: Cells) -> Cells:
    kind = distinct.type
    if is_text(kind) and not distinct.null_count:
        return distinct
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_temporal(kind):
        return distinct.cast(pa.string())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        values = to_floats(distinct.cast(pa.string())).tolist()
        return from_texts([spell_number(value) for value in values])
    cells = distinct.to_pylist()
    return from_texts([c.decode("latin-1") if isinstance(c, bytes) else c or "" for c in cells])
