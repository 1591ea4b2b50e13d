"""Join events to the main table's rows, and keep those before each row's moment of prediction.

`_before_the_moment` is the only place where an event is let in. Whatever reads values, units or
items starts from its rows, so a later event cannot change even a feature's name.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from featpick.services.columns.labels import Labels
from featpick.services.columns.texts import Texts
from featpick.services.common.errors import InputError
from featpick.services.events.clock import DAY, Clock
from featpick.services.events.engine import Engine
from featpick.services.events.moments import Moments
from featpick.services.events.relations import Relation
from featpick.services.events.streams import Stream
from featpick.services.events.times import Times, at_midnight, read_times
from featpick.services.numerics.arrays import Ints
from featpick.services.tables.arrow import from_numpy, to_numpy
from featpick.services.tables.spelling import MISSING

_UNREADABLE_SHARE = 0.01  # with more, the format was misunderstood
_FEWEST_MIDNIGHTS = 3  # for a column with no other time of day to be taken for dates


@dataclass(frozen=True)
class WantedRows:
    """The rows that summaries are wanted for, numbered from 0 in the order of `wanted`."""

    keys: Labels  # of every row of the main table
    moments: Moments
    wanted: Ints


@dataclass
class Unplaced:
    """What became of the events that could not be placed."""

    matched_keys: int = 0
    unmatched_keys: set[str] = field(default_factory=set)
    without_key: int = 0
    without_time: int = 0  # blank
    unreadable_times: int = 0
    dates: tuple[str, ...] = ()  # the columns of times that were found to hold only dates


def cut(
    engine: Engine, relation: Relation, stream: Stream, rows: WantedRows, unplaced: Unplaced
) -> str:
    """A query for the events that count: their columns, `place`, `row`, and `age` in ticks."""
    key = relation.columns[stream.key]
    names = [*stream.times, *filter(None, [stream.available])]
    times = {
        name: read_times(engine, relation, relation.columns[name], rows.moments.clock)
        for name in names
    }
    filled = ", ".join(relation.columns[name].sql for name in stream.times) or "NULL"
    as_one = f"coalesce({filled})" if len(stream.times) < 2 else f"nullif(concat({filled}), '')"
    keys = engine.fetch(
        f"SELECT {key.sql} AS key, count(*) AS events, count({as_one}) AS timed "
        f"FROM {relation.source} GROUP BY ALL"
    )
    events, timed = (to_numpy(keys[name], np.int64(0)) for name in ("events", "timed"))
    for name, each in times.items():
        rows.moments.check_zone_of(name, each, int(timed.sum()))
        unplaced.unreadable_times += each.unreadable
        if each.unreadable > _UNREADABLE_SHARE * timed.sum() or (
            each.unreadable and name == stream.available
        ):
            raise InputError(
                f"{each.unreadable:,} of the {events.sum():,} times in {name!r} cannot be read. "
                "Write them like 2024-01-31 08:30, or as numbers."
            )
    if not (stream.untimed_are_static or stream.name):
        unplaced.without_time += int(events.sum() - timed.sum())
    theirs = Labels.of(Texts.of(keys["key"]), MISSING, codes=True)
    unplaced.without_key += int(events[theirs.rows < 0].sum())
    spellings, own = _paired(theirs, rows, unplaced)
    moments = engine.register(
        {
            "key": keys["key"].take(from_numpy(spellings)),
            "row": from_numpy(own.astype(np.int32)),
            "origin": from_numpy(rows.moments.origins[rows.wanted[own]]),
            "moment": from_numpy(rows.moments.at[rows.wanted[own]]),
        }
    )
    stored = engine.stored(f"FROM {moments}")
    clock = rows.moments.clock
    if stream.dates is None and clock.dated and not stream.is_omop:
        unplaced.dates = tuple(
            name
            for name, each in times.items()
            if _are_dates(engine, _before_the_moment(relation, stream, times, stored, each), clock)
        )
    for name in names if stream.is_omop else stream.dates or unplaced.dates:
        midnight = at_midnight(times[name].ticks, clock)
        times[name] = replace(times[name], is_whole_day=f"{times[name].is_whole_day} OR {midnight}")
    return _before_the_moment(relation, stream, times, stored)


def _are_dates(engine: Engine, counted: str, clock: Clock) -> bool:
    """pandas, spreadsheets and many databases save a date as its midnight."""
    if engine.rows(f"SELECT 1 FROM ({counted}) WHERE NOT ({at_midnight('ticks', clock)}) LIMIT 1"):
        return False
    ((midnights,),) = engine.rows(f"SELECT count(DISTINCT ticks) FROM ({counted})")
    return bool(midnights >= _FEWEST_MIDNIGHTS)


def _before_the_moment(
    relation: Relation,
    stream: Stream,
    times: dict[str, Times],
    moments: str,
    only: Times | None = None,
) -> str:
    """An event counts once it has both happened and become available.

    With `only`, the query gives just the `ticks` of that column.
    """
    own = [times[name] for name in stream.times]
    happened = f"coalesce({', '.join(each.ticks for each in own)})" if own else "NULL::BIGINT"
    known = f"coalesce({', '.join(map(_latest, own))})" if own else happened
    counts = f"{known} < moment"
    if stream.untimed_are_static:
        blank = [f"{relation.columns[name].sql} IS NULL" for name in stream.times]
        counts = f"({counts} OR {' AND '.join([*blank, 'true'])})"
    if stream.available:
        counts += f" AND coalesce({_latest(times[stream.available])} < moment, true)"
    joins = " ".join(dict.fromkeys(each.join for each in times.values()))
    columns = f"{only.ticks} AS ticks" if only else f"e.*, r.row, moment - {happened} AS age"
    return (
        f"SELECT {columns} FROM {relation.source} e JOIN {moments} r "
        f"ON r.key = {relation.columns[stream.key].sql} {joins} WHERE {counts}"
    )


def _latest(times: Times) -> str:
    """What has only a date may have come as late as the end of that day."""
    return f"({times.ticks} + CASE WHEN {times.is_whole_day} THEN {DAY - 1} ELSE 0 END)"


def _paired(theirs: Labels, rows: WantedRows, unplaced: Unplaced) -> tuple[Ints, Ints]:
    """Each pair of an event table's spelling of a key, and a wanted row that has that key."""
    numbers: dict[str, int] = {}
    ours = [numbers.setdefault(key, len(numbers)) for key in rows.keys.unpadded_keys]
    matches = [numbers.get(key, -1) for key in theirs.unpadded_keys]
    unplaced.matched_keys += sum(match >= 0 for match in matches)
    unplaced.unmatched_keys.update(key for key in theirs.unpadded_keys if key not in numbers)
    of_spellings = np.array([*matches, -1])[theirs.rows]
    of_rows = np.array([*ours, -2])[rows.keys.rows[rows.wanted]]
    order = np.argsort(of_rows, kind="stable")
    starts = of_rows[order].searchsorted(of_spellings)
    sizes = of_rows[order].searchsorted(of_spellings, "right") - starts
    within = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
    return np.repeat(np.arange(len(sizes)), sizes), order[np.repeat(starts, sizes) + within]
