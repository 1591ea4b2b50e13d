"""The table of one row for each stay that an experiment starts from, to be saved as a file."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from featpick.services.cohort.building import eligible_rows, load_cohort, read_tables, sources_of
from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.outcomes.registry import read_outcome
from featpick.services.cohort.sources.base import RowIndex
from featpick.services.cohort.sources.events import EventSource, blank_of
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import MAIN, FeatureDefinition, measurements_of
from featpick.services.columns.name_matching import match_features, name_order
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice, Removal
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec
from featpick.services.tables.arrow import Cells, from_numpy, from_texts, taken
from featpick.services.tables.table import Table

_CELLS_A_BLOCK = 2**24


@dataclass(frozen=True)
class FeatureTable:
    """The keys, the moment and the outcome, then the main table's features, then the events'.

    Every summary of events is here, with its whole count, before any filter or screen.
    """

    n_rows: int
    leading: dict[str, Cells]
    sparse: list[tuple[FeatureDefinition, tuple[Ints, Floats]]]
    removed: list[Removal]
    notices: list[Notice]

    @classmethod
    def of(cls, spec: Spec, read: Callable[[str], Table]) -> Self:
        """The arguments are those of `load_cohort`. A cohort too small to run still has a table."""
        read = cache(read)
        tables, matched = read_tables(spec, read)
        columns = Columns.of(tables[MAIN], matched)
        sources = sources_of(matched, columns)
        eligible = eligible_rows(tables, columns, matched, sources)
        leaks: set[str] = set()
        with suppress(InputError):
            read_outcome(columns, matched, eligible)
            leaks = _leaks(spec, read)
        index = RowIndex(columns, np.flatnonzero(eligible.kept))
        moment = matched.predict_at.column if matched.predict_at else None
        names = [*matched.key_columns, *filter(None, [moment]), *matched.outcome_columns]
        leading = {name: _as_written(columns, name, index) for name in names}
        sparse, notices = [], [*eligible.notices]
        for source in sources:
            if not isinstance(source, EventSource):
                block = source.build(tables, index, matched)
                leading |= {n: c for n, c in _dense(block.matrix) if n not in leaks | {*leading}}
                sparse += _codes(block.definitions, block.matrix)
                notices += block.notices
            elif source.mappings:
                found = source.found(tables, index, matched)
                own = zip(found.definitions, found.columns, strict=True)
                sparse += sorted(own, key=lambda each: name_order(each[0].name))
                notices += found.notices
        features = [feature for feature, _ in sparse]
        known = [*tables[MAIN].names, *(feature.name for feature in features)]
        unwanted = set(match_features(matched, known, measurements_of(features)).exclude)
        sparse = [each for each in sparse if each[0].name not in unwanted]
        return cls(len(index), leading, sparse, eligible.removed, notices)

    def save(self, path: Path) -> None:
        """Write it as Parquet."""
        blocks = self.blocks()
        first = next(blocks)
        with pq.ParquetWriter(path, first.schema) as writer:
            for block in chain([first], blocks):
                writer.write_table(block)

    def blocks(self) -> Iterator[Any]:
        """Arrow tables of successive rows, so that sparse counts are never all spelled out."""
        height = max(1, _CELLS_A_BLOCK // (len(self.leading) + len(self.sparse)))
        for start in range(0, self.n_rows, height):
            end = min(start + height, self.n_rows)
            block = {name: cells[start:end] for name, cells in self.leading.items()}
            for feature, (rows, values) in self.sparse:
                own = slice(*rows.searchsorted([start, end]))
                column = np.full(end - start, blank_of(feature) if feature.event else 0, float)
                column[rows[own] - start] = values[own]
                block[feature.name] = _with_gaps(column)
            yield pa.table(block)


def _leaks(spec: Spec, read: Callable[[str], Table]) -> set[str]:
    """The main table's columns that an experiment would set aside for giving the outcome away."""
    known = set(read(str(spec.dataset)).names)
    alone: dict[str, Any] = {
        "events": [],
        "codes": None,
        "reference_sets": {},
        "always_include": [],
        "panels": {},
    }
    lists = {
        field: [n for n in getattr(spec, field) if n in known] for field in ("exclude", "trusted")
    }
    validation = spec.validation.model_copy(update={"external": None})
    update = {**alone, **lists, "costs": {}, "validation": validation}
    cohort = load_cohort(spec.model_copy(update=update), read, is_partial=True)
    return {each.feature for each in cohort.excluded if each.kind in ("leak", "outcome_copy")}


def _as_written(columns: Columns, name: str, index: RowIndex) -> Cells:
    """Whole numbers are saved as numbers, unless that would change how one is spelled."""
    cells = columns.table.columns[name].take(from_numpy(np.asarray(index.rows)))
    if pa.types.is_string(cells.type):
        with suppress(pa.ArrowInvalid):
            if (numbers := cells.cast(pa.int64())).cast(pa.string()).equals(cells):
                return numbers
    return cells


def _dense(matrix: FeatureMatrix) -> Iterator[tuple[str, Cells]]:
    for feature, values in enumerate(matrix.values.T):
        if feature in matrix.levels:
            levels = np.nan_to_num(values, nan=-1).astype(np.intp)
            yield matrix.names[feature], taken(from_texts(matrix.levels[feature]), levels)
        else:
            yield matrix.names[feature], _with_gaps(values)


def _codes(
    features: list[FeatureDefinition], matrix: FeatureMatrix
) -> list[tuple[FeatureDefinition, tuple[Ints, Floats]]]:
    codes = matrix.codes.sorted_indices()
    columns = np.split(codes.indices, codes.indptr[1:-1])
    own = zip(features[matrix.values.shape[1] :], columns, strict=False)
    return [(feature, (rows, np.ones(len(rows)))) for feature, rows in own if len(rows)]


def _with_gaps(values: Floats) -> Cells:
    recorded = pa.py_buffer(np.packbits(~np.isnan(values), bitorder="little"))
    buffers = [recorded, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)
