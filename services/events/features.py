"""The features of a spec's events: found in one cohort, and then read alike from any other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import EventOrigin, FeatureDefinition, Series
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.sql_text import literal
from featpick.services.events import remarks
from featpick.services.events.cells import EventQueries
from featpick.services.events.cutting import Unplaced, WantedRows, cut
from featpick.services.events.engine import Engine
from featpick.services.events.missing_codes import with_missing_codes
from featpick.services.events.moments import Moments
from featpick.services.events.naming import OF_CODES, FoundSeries, definitions_of
from featpick.services.events.series import Grouped, Spelling, grouped, matched, spellings_of
from featpick.services.events.streams import MEDS_DEATH, DataSet, Stream
from featpick.services.events.summaries import Summarised, summarised
from featpick.services.events.vocabularies import terms_of
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.events import ALL, EventTable, Summary
from featpick.services.tables.arrow import to_numpy
from featpick.services.tables.spelling import fold, tidy
from featpick.services.tables.table import Table

_ENOUGH_KEYS = 20  # with so many patients and no event among them, the keys do not match
_STRAY_UNITS = 0.05  # the share of an item's numbers that may be in units that a model never saw


@dataclass(frozen=True)
class EventFeatures:
    """Each feature holds only the rows that have a value. Another row's count is 0."""

    definitions: list[FeatureDefinition] = field(default_factory=list)
    columns: list[tuple[Ints, Floats]] = field(default_factory=list)  # rows, and their values
    notices: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Summariser:
    """Summarises events for some rows of a main table."""

    engine: Engine
    mappings: Mapping[str, EventTable]  # by name
    tables: Mapping[str, Table]  # by name, or by name and role, as in `labs.lookup`
    columns: Columns  # the main table
    moments: Moments
    rows: Ints

    def found(self, windows: Sequence[float | str], summaries: Sequence[Summary]) -> EventFeatures:
        """Every feature that some row has. A table's own windows and summaries overrule these."""
        features, found = EventFeatures(), []
        for name, mapping in self.mappings.items():
            own = list(dict.fromkeys(map(str, mapping.windows or windows)))
            with _about(name):
                found += self._found_in(name, own, mapping.summaries or summaries, features)
        if not found:
            raise InputError(
                "spec.predict_at: no event lies in a window before the moment of prediction. Check "
                "it against the events' times, and their unit."
            )
        taken, unit = self.columns.table.names, self.moments.clock.elapsed_unit
        features.definitions.extend(definitions_of(found, taken, unit))
        features.notices.extend(remarks.mixed_units(features))
        return features

    def read(self, definitions: Sequence[FeatureDefinition]) -> EventFeatures:
        """The features that `found` defined on another cohort."""
        origins = [each.event for each in definitions if each.event]
        columns: dict[EventOrigin, tuple[Ints, Floats]] = {}
        for name in dict.fromkeys(origin.table for origin in origins):
            own = [origin for origin in origins if origin.table == name]
            series = {each: n for n, each in enumerate(dict.fromkeys(o.series for o in own))}
            with _about(name):
                data = self._data(name)
                items = {each.item for each in series}  # a wide table needs no other column
                dates = own[0].dates
                streams = [
                    replace(each, wide=tuple(n for n in each.wide if tidy(n) in items), dates=dates)
                    for each in data.streams()
                ]
                reading, unplaced = self._counted(name, data, streams)
                events = reading.events
                if len(self._rows_of(name).keys.levels) >= _ENOUGH_KEYS:
                    self._need_a_match(name, unplaced)
                spellings = spellings_of(self.engine, events)
                groups = matched(spellings, list(series), self.columns.missing)
                _check_units(spellings, groups)
                wanted = list(dict.fromkeys((each.summary, each.window) for each in own))
                result = self._summarised(name, events, groups, wanted)
            columns |= {o: result.of(series[o.series], o.summary, o.window) for o in own}
        return EventFeatures(list(definitions), [columns[origin] for origin in origins])

    def died(self) -> EventFeatures:
        """One unnamed column, of the rows that OMOP or MEDS says have died by their moment."""
        dead = np.zeros(len(self.rows), bool)
        for name, mapping in self.mappings.items():
            if not mapping.dataset and self._parts(name):
                with _about(name):
                    data = self._data(name)
                    events = self._counted(name, data, data.deaths())[0].events
                    is_death = f"item = {literal(MEDS_DEATH)}" if mapping.meds else "true"
                    query = f"SELECT DISTINCT row FROM ({events}) WHERE {is_death} AND age > 0"
                    dead[to_numpy(self.engine.fetch(query)["row"], np.int64(0))] = True
        return EventFeatures(columns=[(np.flatnonzero(dead), np.ones(dead.sum()))])

    def _found_in(
        self, name: str, windows: list[str], summaries: Sequence[Summary], into: EventFeatures
    ) -> list[FoundSeries]:
        data = self._data(name)
        reading, unplaced = self._counted(name, data, data.streams())
        events = reading.events
        self._need_a_match(name, unplaced)
        prefixes = [each if isinstance(each, int) else None for each in data.mapping.prefix]
        spellings = spellings_of(self.engine, events)
        groups = grouped(spellings, list(dict.fromkeys(prefixes or [None])), self.columns.missing)
        spared = {*self.columns.spared_numbers, *reading.limits}  # >999 is a result, not a code
        groups, coded = with_missing_codes(self.engine, events, groups, spared)
        of_numbers = list(product(dict.fromkeys(summaries), windows))
        asked = [each for each in data.mapping.summaries or () if each in OF_CODES]
        of_codes = list(product(dict.fromkeys(asked or OF_CODES), windows))
        kinds = {bool(series.units) for series in groups.series}
        wanted = [*of_numbers * (True in kinds), *of_codes * (False in kinds)]
        result = self._summarised(name, events, groups, list(dict.fromkeys(wanted)))
        static = {n for spelling, n in groups.members} - {
            n for spelling, n in groups.members if spelling.is_timed
        }
        present = _present(groups.series, np.diff(result.starts))
        codes = (
            c for n in present for s in [groups.series[n]] for c in (s.item, s.result, *s.units)
        )
        terms = terms_of(self.engine, data, filter(None, codes))
        found = []
        for n in present:
            own = of_numbers if groups.series[n].units else of_codes
            if n in static:  # every window holds the same
                own = [
                    (s, window) for s, window in own if window == windows[-1] and s != "time_since"
                ]
            found.append(FoundSeries(name, groups.series[n], own, terms, unplaced.dates))
            if coded[n]:
                into.notices.append(remarks.missing_codes(found[-1], coded[n]))
            into.columns.extend(result.of(n, *each) for each in own)
        without = len(self.rows) - np.count_nonzero(np.bincount(result.rows))
        into.notices.extend(
            remarks.of_table(name, unplaced, reading.bounds, int(without), len(self.rows))
        )
        return found

    def _parts(self, name: str) -> dict[str, Table]:
        keys = ((key.partition("."), table) for key, table in self.tables.items())
        return {role: table for (own, _, role), table in keys if own == name}

    def _data(self, name: str) -> DataSet:
        self.engine.doing = f"Reading {name}"
        return DataSet(self.engine, self.mappings[name], self._parts(name))

    def _rows_of(self, name: str) -> WantedRows:
        keys = self.columns.labels(self.mappings[name].main_column, codes=True)
        return WantedRows(keys, self.moments, self.rows)

    def _counted(
        self, name: str, data: DataSet, streams: list[Stream]
    ) -> tuple[EventQueries, Unplaced]:
        """The events before the moment, and what was left out."""
        rows, unplaced, reading = (
            self._rows_of(name),
            Unplaced(),
            EventQueries(self.engine, self.columns),
        )
        for stream in streams:
            file = data.file(stream.part)
            assert file
            relation = file.relation(stream.columns, stream.part)
            reading.add(relation, stream, cut(self.engine, relation, stream, rows, unplaced))
        return reading, unplaced

    def _need_a_match(self, name: str, unplaced: Unplaced) -> None:
        if unplaced.unmatched_keys and not unplaced.matched_keys:
            ours, column = len(self._rows_of(name).keys.levels), self.mappings[name].main_column
            raise InputError(
                f"none of its {len(unplaced.unmatched_keys):,} keys matches any of the {ours:,} in "
                f"the main table's {column!r}. Check `key` and `main_key`."
            )

    def _summarised(
        self, name: str, events: str, groups: Grouped, wanted: list[tuple[Summary, str]]
    ) -> Summarised:
        self.engine.doing, clock = f"Summarising {name}", self.moments.clock
        windows = {w: None if w == ALL else clock.ticks(w, "windows") for _, w in wanted}
        return summarised(self.engine, events, groups, wanted, windows, clock.ticks_elapsed)


def _present(series: list[Series], sizes: Collection[int]) -> list[int]:
    """The series that some row has, less the empty results of an item that has numbers."""
    measured = {fold(each.item) for each in series if each.units}
    return [
        n
        for n, (each, size) in enumerate(zip(series, sizes, strict=True))
        if size
        and each.item != MEDS_DEATH
        and (each.units or each.result or fold(each.item) not in measured)
    ]


def _check_units(spellings: list[Spelling], groups: Grouped) -> None:
    """Numbers in another unit than a model's would pass for tests that were never done."""
    accepted = {spelling for spelling, _ in groups.members}
    events: dict[str, Counter[bool]] = defaultdict(Counter)
    for each in spellings:
        if each.has_number:
            events[fold(each.item)][each in accepted] += each.events
    for series in groups.series:
        own = events[fold(series.item)]
        if series.units and not series.is_mixed and own[False] > _STRAY_UNITS * own.total():
            expected = f"in {series.units[0]!r}" if series.units[0] else "without a unit"
            raise InputError(
                f"the model takes {series.item!r} {expected}, but {own[False]:,} of its "
                f"{own.total():,} numbers here state another. Convert them."
            )


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not str(error).startswith("spec."):
            error.args = (f"the event table {name!r}: {error}",)
        raise
