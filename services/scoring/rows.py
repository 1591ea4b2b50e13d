"""Score rows that arrive as JSON objects, with the numbers that a file of them would give."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.sources.codes import CodeSource
from featpick.services.columns.definitions import MAIN
from featpick.services.columns.name_matching import Names
from featpick.services.common.errors import InputError
from featpick.services.events.posted import posted_events
from featpick.services.scoring.final_model import FinalModel
from featpick.services.scoring.predicting import Scored
from featpick.services.scoring.spellings import usual_readings
from featpick.services.tables.numbers import parse_number
from featpick.services.tables.table import Table
from featpick.services.tables.unread import unread

Row = Mapping[str, Any]
CODES = "codes"
_LARGEST_PLAIN = 1e15


class RowScorer:
    """Setting up the table reader takes far longer than scoring a row.

    So plain numbers and the usual spellings, which were put through that reader beforehand, are
    looked up. Any other cell sends the whole request through the reader. Nothing posted is kept.
    """

    def __init__(self, model: FinalModel) -> None:
        self.model, schema = model, model.features
        self._is_plain = all(each.source == MAIN and not each.word for each in schema.features)
        self._known: list[tuple[str, bool, dict[str | float, float]]] = []
        for feature in schema.features if self._is_plain else ():
            known: dict[str | float, float] = {}
            for spelling, value in usual_readings(schema, feature).items():
                known[spelling] = value
                if (number := parse_number(spelling, ".")) and spelling == repr(number.value):
                    known[number.value] = value
            self._known.append((feature.name, feature.type == "number", known))
        self._levels = {
            at: tuple(level or "" for level in feature.levels)
            for at, feature in enumerate(schema.features)
            if feature.type == "category"
        }
        self._names = schema.names

    def quickly(self, rows: Sequence[Row]) -> Scored | None:
        """None unless every row has every column, each with a plain number or a usual spelling."""
        if not self._is_plain:
            return None
        values = np.empty((len(rows), len(self._known)), order="F")
        for at, (name, is_number, known) in enumerate(self._known):
            for position, row in enumerate(rows):
                cell = row.get(name, ())
                kind = type(cell)
                if kind is float or kind is int:
                    is_plain = is_number and abs(cell) < _LARGEST_PLAIN
                    # An integer may be another level than the same number with a decimal point.
                    key = cell if is_number or kind is float else str(cell)
                    value = known.get(key, cell if is_plain else None)
                else:
                    value = known.get(_text(cell) or "") if _is_cell(cell) else None
                if value is None:
                    return None
                values[position, at] = value
        matrix = FeatureMatrix(names=self._names, values=values, levels=self._levels, codes=None)
        return Scored(self.model, matrix, {})

    def scored(self, rows: Sequence[Row]) -> Scored:
        """Raises InputError, naming the row and column, for a cell that is lacking or unusable."""
        return self.quickly(rows) or Scored.of(self.model, self._tables(rows))

    @staticmethod
    def replies(scored: Scored, with_contributions: bool) -> list[dict[str, Any]]:
        """An object for each row: its predictions, any class that it is called, and its flags."""
        target = scored.model.target
        found: list[dict[str, Any]] = [
            dict(zip(target.columns, row, strict=True), flags=[])
            for row in scored.predictions.T.tolist()
        ]
        if (calls := scored.calls) is not None:
            for row, call in zip(found, calls, strict=True):
                row["predicted_class"] = call
        for flag in scored.flags:
            for position in flag.rows.tolist():
                found[position]["flags"].append({"feature": flag.feature, "problem": flag.problem})
        if with_contributions:
            for row, by_feature in zip(
                found, scored.contributions.transpose(2, 0, 1).tolist(), strict=True
            ):
                row["contributions"] = {
                    name: own[0] if len(own) == 1 else dict(zip(target.outputs, own, strict=True))
                    for name, own in zip(scored.matrix.names, by_feature, strict=True)
                }
        return found

    def _tables(self, rows: Sequence[Row]) -> dict[str, Table]:
        schema = self.model.features
        names = [feature.column for feature in schema.features if feature.source == MAIN]
        needed = schema.tables
        if schema.events and schema.events.predict_at.column and needed[1:] not in ([], [CODES]):
            names.append(schema.events.predict_at.column)
        cells = {name: [_cell(row, name, at) for at, row in enumerate(rows, 1)] for name in names}
        tables: dict[str, Table] = {}
        keys = [f"row{at}" for at in range(len(rows))]
        for name, mapping in schema.events.mappings.items() if schema.events else ():
            if name in needed:
                cells[mapping.main_column] = [*keys]
                posted = posted_events(name, mapping, rows, keys)
                tables |= {own: _events_table(events) for own, events in posted.items()}
        for source in schema.sources:
            if isinstance(source, CodeSource):
                cells[source.key] = [*keys]
                pairs = [
                    (key, code) for at, key in enumerate(keys) for code in _codes(rows[at], at + 1)
                ]
                owners, codes = zip(("nobody", None), *pairs, strict=True)
                tables[CODES] = _table({source.key: owners, source.code: codes}, len(owners))
        return tables | {MAIN: _table(cells, len(rows))}


def _is_cell(cell: object) -> bool:
    return cell is None or isinstance(cell, str | int | float)


def _text(cell: Any) -> str | None:
    if cell is None or (isinstance(cell, float) and not math.isfinite(cell)):
        return None
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _cell(row: Row, name: str, number: int) -> str | None:
    key = name if name in row else Names(row).find(name)
    if key is None:
        raise InputError(f"Row {number:,} lacks {name!r}. Send null if it was not recorded.")
    if not _is_cell(row[key]):
        raise InputError(f"In row {number:,}, {name!r} must be one number or text, or null.")
    return _text(row[key])


def _codes(row: Row, number: int) -> list[str | None]:
    codes = row.get(CODES)
    if not isinstance(codes, list) or not all(map(_is_cell, codes)):
        raise InputError(
            f"Row {number:,} needs {CODES!r}: a list of its codes, which may be empty."
        )
    return [_text(code) for code in codes]


def _events_table(events: Sequence[Row]) -> Table:
    if not events:
        return unread(None)
    cells = {name: [_text(event[name]) for event in events] for name in events[0]}
    return _table(cells, len(events))


def _table(cells: Mapping[str, Sequence[str | None]], n_rows: int) -> Table:
    return Table(
        {name: pa.chunked_array([own], pa.string()) for name, own in cells.items()}, n_rows
    )
