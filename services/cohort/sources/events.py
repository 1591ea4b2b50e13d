"""Features from tables of time-stamped events, up to each row's moment of prediction."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, Self

import numpy as np
from scipy import sparse

from featpick.services.cohort.feature_matrix import FeatureMatrix
from featpick.services.cohort.row_rules import Eligible
from featpick.services.cohort.sources.base import FeatureBlock, RowIndex
from featpick.services.columns.columns import Columns
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.columns.name_matching import Names, name_order, required_features
from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.events.clock import Clock
from featpick.services.events.engine import Engine, started
from featpick.services.events.features import EventFeatures, Summariser
from featpick.services.events.kept_summaries import remembered
from featpick.services.events.moments import Moments, is_dated
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.events import EventTable, PredictAt, named_tables
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.table import Table

_REPEATED_SHARE = 0.01  # a count that is above 1 in fewer rows is held as a sparse flag
_SMALLEST_TRAINING_SHARE = 0.1


class EventSource(Record):
    """The moment of prediction, and how each table of events is mapped. It names no file."""

    name: Literal["events"] = "events"
    predict_at: PredictAt
    clock: Clock
    stay_ends: str | None = None
    outcome_at: str | None = None
    mappings: dict[str, EventTable]

    @classmethod
    def of(cls, spec: Spec, columns: Columns) -> Self:
        """Of several moments, it takes the latest."""
        assert spec.predict_at
        moment, times = spec.predict_at.moments()[-1], [each.time or "" for each in spec.events]
        return cls(
            predict_at=moment,
            clock=Clock.of(is_dated(moment, columns), times, spec.time_unit, spec.time_zone),
            stay_ends=spec.stay_ends,
            outcome_at=spec.outcome_at,
            mappings={
                name: table.with_sources(lambda _, __: ("-", Read()))
                for name, table in named_tables(spec.events).items()
            },
        )

    def main_columns(self, features: Sequence[FeatureDefinition]) -> list[str]:
        keys = [self.mappings[name].main_column for name in self.tables(features)]
        return [*keys, *filter(None, [self.predict_at.column])]

    def tables(self, features: Sequence[FeatureDefinition]) -> list[str]:
        used = {feature.event.table for feature in features if feature.event}
        return [name for name in self.mappings if name in used]

    def drop_ended(self, tables: Mapping[str, Table], columns: Columns, eligible: Eligible) -> None:
        """Drop the rows with no moment, or that are over by it. Later data may lack the times."""
        known = Names(columns.table.names)
        if self.predict_at.column and not known.find(self.predict_at.column):
            return
        reasons = {
            self.outcome_at: "the outcome came before the prediction",
            self.stay_ends: "the stay ended before the prediction",
        }
        with started() as engine:
            moments = Moments.of(engine, columns, self.predict_at, self.clock)
            eligible.keep(moments.known, f"{moments.column!r} is not recorded")
            for name, reason in reasons.items():
                if name and (theirs := known.find(name)):
                    eligible.keep(~moments.passed(engine, columns, theirs), reason, True)
                elif name:
                    message = f"There is no {name!r} here, so rows were kept even if {reason}."
                    eligible.notices.append(Notice(code="rule_skipped", message=message))
            mappings = {n: m for n, m in self.mappings.items() if not m.dataset}
            if mappings := {n: m for n, m in mappings.items() if known.find(m.main_column)}:
                rows = np.flatnonzero(eligible.kept)
                summariser = Summariser(engine, mappings, tables, columns, moments, rows)
                dead = remembered(self._key("died", columns, rows), summariser.died).columns[0][0]
                eligible.keep(
                    ~np.isin(np.arange(len(moments.at)), rows[dead]),
                    "the patient died before the prediction",
                )

    def found(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> EventFeatures:
        """Every feature that some row has, however rare."""

        def summarise() -> EventFeatures:
            with self._summariser(tables, index) as summariser:
                return summariser.found(spec.windows, spec.summaries)

        return remembered(self._key("found", index.columns, index.rows), summarise)

    def build(self, tables: Mapping[str, Table], index: RowIndex, spec: Spec) -> FeatureBlock:
        """The outcome plays no part. Which features are ranked is left to each fold's filters."""
        found = self.found(tables, index, spec) if self.mappings else EventFeatures()
        required = {name.casefold() for _, name in required_features(spec)}
        share = (1 - (spec.preprocessing.max_missing or 1)) * _SMALLEST_TRAINING_SHARE
        held, unbuilt = [], []
        keys = {
            name: index.columns.labels(mapping.main_column, codes=True).rows[index.rows]
            for name, mapping in self.mappings.items()
        }
        for feature, (rows, values) in zip(found.definitions, found.columns, strict=True):
            assert feature.event
            fewest = 1 if feature.event.series.units else SMALLEST_REPORTED_COUNT
            # Results name every feature, and a rare result in words may be a note on one patient.
            if feature.event.series.result and (
                len(rows) < fewest or len(np.unique(keys[feature.event.table][rows])) < fewest
            ):
                unbuilt.append(feature)
            elif feature.event.summary == "count":
                repeated = np.count_nonzero(values > 1)
                is_flag = repeated < _REPEATED_SHARE * len(index) or len(rows) < fewest
                held.append((replace(feature, type="code") if is_flag else feature, (rows, values)))
            elif len(rows) >= max(fewest, share * len(index)) or not required.isdisjoint(
                (feature.name.casefold(), feature.event.measurement.casefold())
            ):
                held.append((feature, (rows, values)))
            else:
                unbuilt.append(feature)
        held.sort(key=lambda each: (each[0].type == "code", name_order(each[0].name)))
        features, notices = [feature for feature, _ in held], found.notices
        if unbuilt:
            message = (
                f"{len(unbuilt):,} summaries of events are recorded in far too few rows to be "
                "judged, and were left out."
            )
            notices = [*notices, Notice(code="rare_summaries", message=message)]
        matrix = _matrix(features, [column for _, column in held], len(index))
        return FeatureBlock(matrix, features, notices=notices, unbuilt=unbuilt)

    def read(
        self, features: Sequence[FeatureDefinition], tables: Mapping[str, Table], index: RowIndex
    ) -> FeatureMatrix:
        """A row without events has no summaries, and counts of 0."""

        def summarise() -> EventFeatures:
            with self._summariser(tables, index) as summariser:
                return summariser.read(features)

        read = remembered(self._key("read", index.columns, index.rows), summarise)
        return _matrix(features, read.columns, len(index))

    def _key(self, work: str, columns: Columns, rows: Ints | slice) -> str:
        """What tells apart the summaries of one experiment."""
        count = len(np.arange(columns.table.n_rows)[rows])
        return f"{work} {self.predict_at} {columns.table.sha256} {count}"

    @contextmanager
    def _summariser(self, tables: Mapping[str, Table], index: RowIndex) -> Iterator[Summariser]:
        rows = np.arange(index.columns.table.n_rows)[index.rows]
        with started() as engine:
            moments = self._moments(engine, index.columns, rows)
            yield Summariser(engine, self.mappings, tables, index.columns, moments, rows)

    def _moments(self, engine: Engine, columns: Columns, rows: Ints) -> Moments:
        moments = Moments.of(engine, columns, self.predict_at, self.clock)
        if unknown := np.flatnonzero(~moments.known[rows]).tolist():
            raise InputError(
                f"{len(unknown):,} rows have no {moments.column!r}, the first being row "
                f"{rows[unknown[0]] + 1:,}, so it is not known which of their events count."
            )
        return moments


def blank_of(feature: FeatureDefinition) -> float:
    """The value of a row that has none of the feature's events."""
    return 0 if feature.event and feature.event.summary == "count" else np.nan


def _matrix(
    features: Sequence[FeatureDefinition], columns: Sequence[tuple[Ints, Floats]], n_rows: int
) -> FeatureMatrix:
    """`features` has its flags last."""
    n_dense = sum(feature.type != "code" for feature in features)
    if n_dense * n_rows > limits.MAX_CELLS or n_dense > limits.MAX_COLUMNS:
        raise LimitError(
            f"The events give {n_dense:,} summaries of {n_rows:,} rows, past the limit of "
            f"{limits.MAX_COLUMNS:,} columns or {limits.MAX_CELLS:,} cells. Ask for fewer "
            "`windows` or `summaries`."
        )
    values = np.empty((n_rows, n_dense), order="F")
    for column, feature, (rows, own) in zip(values.T, features, columns, strict=False):
        column[:] = blank_of(feature)
        column[rows] = own
    flags = [rows for rows, _ in columns[n_dense:]]
    starts = np.cumsum([0, *map(len, flags)], dtype=np.int32)
    held = np.concatenate([np.empty(0, np.int32), *flags])
    codes = sparse.csc_array((np.ones(len(held), np.float32), held, starts), (n_rows, len(flags)))
    names = tuple(feature.name for feature in features)
    return FeatureMatrix(names=names, values=values, levels={}, codes=codes)
