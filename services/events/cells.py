"""Read what each counted event says: its item, and a number with a unit or a result in words."""

from dataclasses import dataclass, field

import numpy as np

from featpick.services.columns import notations, units
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.texts import Texts
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.limits import LARGEST_MEASUREMENT
from featpick.services.common.sql_text import literal
from featpick.services.events.engine import Engine
from featpick.services.events.relations import Column, Relation
from featpick.services.events.streams import Stream
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.arrow import from_numpy, from_texts, taken, to_numpy
from featpick.services.tables.numbers import parse_number

CONCEPT = "concept "  # before an OMOP concept's id, so that no source value can pass for one
_NONE = "NULL::VARCHAR"
_NO_EVENTS = (
    f"SELECT 0 AS row, 0 AS place, 0 AS age, {_NONE} AS item, 0::DOUBLE AS number, "
    f"{_NONE} AS unit, {_NONE} AS result WHERE false"
)


@dataclass
class EventQueries:
    """Turns streams into queries for `row`, `place`, `age`, `item`, `number`, `unit`, `result`."""

    engine: Engine
    columns: Columns  # the main table, which knows the spellings of "not recorded"
    bounds: int = 0  # the cells like <0.5
    limits: set[float] = field(default_factory=set)  # their numbers
    queries: list[str] = field(default_factory=list)

    @property
    def events(self) -> str:
        """The query for the events of every stream that was added."""
        return " UNION ALL ".join(self.queries) or _NO_EVENTS

    def add(self, relation: Relation, stream: Stream, counted: str) -> None:
        """`counted` is the query from `cut`."""
        columns = relation.columns
        if stream.wide or not all(map(_is_typed, _parsed_columns(relation, stream))):
            counted = f"FROM {self.engine.stored(counted)}"  # it is read several times
        if stream.wide:
            for name in stream.wide:
                filled = f"FROM ({counted}) WHERE {columns[name].sql} IS NOT NULL"
                query = self._query(relation, stream, filled, literal(name), columns[name])
                self.queries.append(
                    f"SELECT * FROM ({query}) WHERE number IS NOT NULL OR result IS NOT NULL"
                )
            return
        item = literal(stream.name) if stream.name else _first(relation, stream, stream.items)
        value = columns[stream.value] if stream.value else None
        self.queries.append(self._query(relation, stream, counted, item, value))

    def _query(
        self, relation: Relation, stream: Stream, counted: str, item: str, value: Column | None
    ) -> str:
        number, join = "NULL::DOUBLE", ""
        unit, result = (_first(relation, stream, each) for each in (stream.units, stream.results))
        if value and value.is_number:
            number = f"CAST({value.sql} AS DOUBLE)"
        elif value:
            table = self._spellings(relation, counted, value)
            join = f"LEFT JOIN {table} w ON w.text = {value.text}"
            number, unit = "w.number", f"coalesce(w.unit, {unit})"
            result = f"coalesce({result}, CASE WHEN w.is_word THEN w.text END)"
        parsed = (parse_number(spelling, ".") for spelling in sorted(self.columns.missing))
        codes = [each.value for each in parsed if each and not (each.bound or each.unit)]
        is_real = f"abs({number}) <= {LARGEST_MEASUREMENT}" + "".join(
            f" AND {number} <> {code!r}::DOUBLE" for code in codes
        )
        return (
            f"SELECT row, place, age, {item} AS item, CASE WHEN {is_real} THEN {number} END AS "
            f"number, {_when(is_real, unit)} AS unit, "
            f"{_when(f'({is_real}) IS NOT TRUE', result)} AS result FROM ({counted}) {join}"
        )

    def _spellings(self, relation: Relation, counted: str, value: Column) -> str:
        """A table of each distinct text, as the main reader takes it."""
        found = self.engine.fetch(
            f"SELECT {value.text} AS text, count(*) AS n FROM ({counted}) "
            f"WHERE {value.sql} IS NOT NULL GROUP BY ALL"
        )
        spellings, cells = found["text"].combine_chunks(), to_numpy(found["n"], np.int64(0))
        numbers: Floats = np.empty(0)
        is_word = np.zeros(len(cells), bool)
        stated: dict[str, int] = {}
        unit_of = np.full(len(cells), -1)
        if len(cells):
            texts = Texts(spellings, np.arange(len(cells)), cells)
            written = WrittenNumbers.of(texts, relation.style, self.columns.missing)
            numbers = written.plain
            for spelling, each in written.written.items():
                unit = each.unit if each.unit not in notations.ABNORMAL_FLAGS else None
                if not unit or units.is_unit(unit):
                    feature = FeatureDefinition(name=value.name, unit=unit or None)
                    numbers[spelling] = notations.number_of(each, feature)
                    unit_of[spelling] = stated.setdefault(unit, len(stated)) if unit else -1
            is_word[list(written.words)] = True
            is_word &= np.isnan(numbers)
            bounds = [spelling for spelling in written.bounds if not is_word[spelling]]
            self.bounds += written.cells_of(bounds)
            self.limits.update(numbers[bounds].tolist())
        return self.engine.register(
            {
                "text": spellings,
                "number": from_numpy(numbers),
                "unit": taken(from_texts([*stated, ""]), unit_of),
                "is_word": from_numpy(is_word),
            }
        )


def _parsed_columns(relation: Relation, stream: Stream) -> list[Column]:
    names = (*stream.times, stream.available, stream.value)
    return [relation.columns[name] for name in names if name]


def _is_typed(column: Column) -> bool:
    return column.type != "VARCHAR"


def _when(condition: str, text: str) -> str:
    return text if text == _NONE else f"CASE WHEN {condition} THEN {text} END"


def _first(relation: Relation, stream: Stream, names: tuple[str, ...]) -> str:
    """SQL for the first of these columns that is filled."""
    texts = [
        f"'{CONCEPT}' || nullif(TRY_CAST({column.sql} AS BIGINT), 0)"
        if stream.is_omop and name.endswith("_concept_id")
        else column.text
        for name in names
        for column in [relation.columns[name]]
    ]
    return f"coalesce({', '.join(texts)})" if len(texts) > 1 else texts[0] if texts else _NONE
