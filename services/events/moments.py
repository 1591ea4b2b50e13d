"""Each row's moment of prediction, and the rows that are over by then."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featpick.services.columns.columns import Columns, Unusable
from featpick.services.common.errors import InputError
from featpick.services.events.clock import Clock, unit_in_name
from featpick.services.events.engine import Engine
from featpick.services.events.relations import EventFile
from featpick.services.events.times import Times, check_zone, read_times
from featpick.services.numerics.arrays import Bools, Ints
from featpick.services.spec.events import PredictAt
from featpick.services.tables.arrow import from_numpy, from_texts, to_numpy
from featpick.services.tables.table import Table

UNKNOWN = np.iinfo(np.int64).min


def is_dated(predict_at: PredictAt, columns: Columns) -> bool:
    """Whether the prediction time is a timestamp, and not an offset."""
    if not predict_at.column:
        return bool(predict_at.date)
    name = predict_at.column
    return columns.holds_written_dates(name) or (
        not unit_in_name(name) and isinstance(columns.read(name), Unusable)
    )


@dataclass(frozen=True)
class Moments:
    """In ticks of the clock, for every row of the main table."""

    clock: Clock
    origins: Ints  # what a row's offsets count from
    at: Ints  # UNKNOWN where the row has no time
    zoned: bool | None
    column: str  # what they were read from

    @classmethod
    def of(cls, engine: Engine, columns: Columns, predict_at: PredictAt, clock: Clock) -> Self:
        """`predict_at` is one moment."""
        check_zone(engine, clock)
        table, name = columns.table, predict_at.column or "predict_at"
        zeros: Ints = np.zeros(table.n_rows, np.int64)
        starts, zoned = zeros, None
        if predict_at.column:
            # A date stands for the start of its day, so that none of that day's events gets in.
            starts, times = _ticks(engine, table, name, clock.model_copy(update=_own(clock)), zeros)
            zoned = times.zoned
        elif predict_at.date:
            given = Table({name: from_texts([predict_at.date])}, 1)
            start, times = _ticks(engine, given, name, clock, zeros[:1])
            starts, zoned = zeros + start, times.zoned
        (after,) = predict_at.after
        at = np.where(starts == UNKNOWN, UNKNOWN, starts + clock.ticks(after, "predict_at"))
        return cls(clock, starts if clock.dated else zeros, at, zoned, name)

    @property
    def known(self) -> Bools:
        return np.asarray(self.at != UNKNOWN)

    def passed(self, engine: Engine, columns: Columns, name: str) -> Bools:
        """The rows whose time in the column `name` is before their moment. A blank is not."""
        origins = np.where(self.known, self.origins, 0)
        ticks, times = _ticks(engine, columns.table, name, self.clock, origins)
        self.check_zone_of(name, times, int(np.count_nonzero(ticks != UNKNOWN)))
        if not columns.holds_written_dates(name):  # it may have codes, such as -1 for unknown
            ticks[np.isnan(columns.quantity(name).values)] = UNKNOWN
        return np.asarray((ticks != UNKNOWN) & (ticks < self.at))

    def check_zone_of(self, name: str, times: Times, cells: int) -> None:
        """Refuse to compare times that state their zone with times that do not."""
        if None not in (self.zoned, times.zoned) and self.zoned != times.zoned:
            sides = [f"{cells:,} times in {name!r}", f"{self.known.sum():,} in {self.column!r}"]
            stating, silent = sides if times.zoned else sides[::-1]
            raise InputError(
                f"time zones are mixed: the {stating} state a zone, and the {silent} do not. Name "
                "the zone of those that do not, as in `time_zone: Europe/Berlin`."
            )


def _own(clock: Clock) -> dict[str, None]:
    """Where the prediction's own column holds dates, numbers in it are dates too."""
    return {"unit": None} if clock.dated else {}


def _ticks(
    engine: Engine, table: Table, name: str, clock: Clock, origins: Ints
) -> tuple[Ints, Times]:
    relation = EventFile(engine, table).relation([name])
    times = read_times(engine, relation, relation.columns[name], clock)
    if times.unreadable:
        raise InputError(
            f"{times.unreadable:,} of the {table.n_rows:,} times in {name!r} cannot be read. Write "
            "them like 2024-01-31 08:30, or leave them blank."
        )
    rows = engine.register(
        {"place": from_numpy(np.arange(table.n_rows)), "origin": from_numpy(origins)}
    )
    found = engine.fetch(
        f"SELECT {times.ticks} AS ticks FROM {relation.source} JOIN {rows} USING (place) "
        f"{times.join} ORDER BY place"
    )
    return to_numpy(found["ticks"], np.int64(UNKNOWN)), times
