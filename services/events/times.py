"""Read columns of times, of events and of the main table alike, as whole ticks of one clock."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from featpick.services.columns import dates
from featpick.services.columns.texts import Texts
from featpick.services.columns.written_numbers import WrittenNumbers
from featpick.services.common.errors import InputError
from featpick.services.common.sql_text import literal
from featpick.services.events.clock import DAY, Clock
from featpick.services.events.engine import Engine
from featpick.services.events.relations import Column, Relation
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.tables.arrow import from_numpy, matching, to_floats
from featpick.services.tables.spelling import MISSING, fold

_LATEST = 4 * 10**18  # the difference of two times still fits in 64 bits
_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_ISO_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"
_ANY_ZONE = r"(?i):\d\d([.,]\d+)? ?([ap]m)? ?(z|utc|[-+]\d\d(:?\d\d)?) *$"
_NO_DAY = r"(?i)^ *([a-z]+\W*\d+|\d+\W*[a-z]+|\d+\W\d+) *$"  # such as 2024-03 or Mar 2024


@dataclass(frozen=True)
class Times:
    """SQL that reads one column of times. It may refer to `origin`, the ticks of a row's start."""

    ticks: str
    is_whole_day: str = "false"  # the cell gives no time of day
    join: str = ""
    zoned: bool | None = None  # None for offsets, and where the spec gives the zone
    unreadable: int = 0  # cells


def read_times(engine: Engine, relation: Relation, column: Column, clock: Clock) -> Times:
    """Raises InputError for a column that is not on the clock, or that mixes time zones."""
    cell = column.sql
    if column.type == "INTERVAL":
        per_second = clock.ticks("1000000s", "time_unit") / 10**6
        return _offsets(f"epoch({cell})", per_second)
    if column.is_number and (scale := clock.scale(column.name)):
        return _offsets(cell, scale)
    if not column.type.startswith(("TIMESTAMP", "DATE")):
        return _written(engine, relation, column, clock)
    _need_dates(column, clock)
    finite = f"CASE WHEN isfinite({cell}) THEN epoch_us({cell}) END"
    if "ZONE" in column.type or "TZ" in column.type:
        return Times(finite, zoned=None if clock.zone else True)
    is_date = str(column.type == "DATE")
    return Times(_in_zone(finite, clock), is_date, zoned=None if clock.zone else False)


def _offsets(number: str, scale: float, join: str = "", unreadable: int = 0) -> Times:
    ticks = f"CAST({number} AS DOUBLE) * {float(scale)!r}::DOUBLE"
    whole = f"CASE WHEN abs({ticks}) < {_LATEST:e} THEN origin + CAST({ticks} AS BIGINT) END"
    return Times(whole, join=join, unreadable=unreadable)


def _need_dates(column: Column, clock: Clock) -> None:
    if not clock.dated:
        raise InputError(
            f"{column.name!r} holds timestamps, but predict_at is an offset. Count it from a "
            "timestamp, as in `predict_at: {column: intime, after: 24h}`."
        )


def _in_zone(ticks: str, clock: Clock) -> str:
    if not clock.zone:
        return ticks
    return f"epoch_us(timezone({literal(clock.zone)}, make_timestamp({ticks})))"


def at_midnight(ticks: str, clock: Clock) -> str:
    """SQL for whether a time is the very start of a day, in the clock's zone."""
    if clock.zone:
        ticks = f"epoch_us(timezone({literal(clock.zone)}, make_timestamptz({ticks})))"
    return f"{ticks} % {DAY} = 0"


def _written(engine: Engine, relation: Relation, column: Column, clock: Clock) -> Times:
    """The engine reads ISO timestamps, and the main reader each distinct other spelling."""
    text, alias = column.text, f"times_{column.sql}"
    is_iso = f"regexp_full_match({text}, '{_ISO}{_ISO_ZONE}?')"
    has_zone = f"regexp_matches({text}[17:], '[-+Z]')"
    local = f"epoch_us(TRY_CAST({text} AS TIMESTAMP))"
    exact = f"CASE WHEN {has_zone} THEN epoch_us(TRY_CAST({text} AS TIMESTAMPTZ)) ELSE {local} END"
    found = engine.fetch(
        "SELECT CASE WHEN NOT iso THEN text END AS text, iso, iso AND zoned AS zoned, "
        f"count(*) AS n FROM (SELECT {text} AS text, {has_zone} AS zoned, "
        f"{is_iso} AND {exact} IS NOT NULL AS iso FROM {relation.source} "
        f"WHERE {text} IS NOT NULL) GROUP BY ALL"
    )
    cells, iso = to_floats(found["n"]), to_floats(found["iso"]) > 0
    spellings = found["text"].filter(from_numpy(~iso)).combine_chunks()
    filled = np.array([fold(each) not in MISSING for each in spellings.to_pylist()], bool)
    own = cells[~iso] * filled
    texts = Texts(spellings, np.arange(len(own)), filled.astype(np.intp))
    numbers = WrittenNumbers.of(texts, relation.style, MISSING).plain if len(own) else own
    are_numbers = 2 * own[~np.isnan(numbers)].sum() > own.sum() + cells[iso].sum()

    def joined(values: Floats, **flags: Bools) -> tuple[str, int]:
        read = ~np.isnan(values)
        columns = {name: from_numpy(each[read]) for name, each in {"at": values, **flags}.items()}
        table = engine.register({"text": spellings.filter(from_numpy(read)), **columns})
        return f"LEFT JOIN {table} {alias} ON {alias}.text = {text}", int(own[~read].sum())

    if are_numbers and (scale := clock.scale(column.name)):
        return _offsets(f"{alias}.at", scale, *joined(numbers))
    if are_numbers:
        days = dates.days_of_numbers(numbers)
        if days is None:
            raise InputError(
                f"{column.name!r} holds offsets in an unknown unit; add `time_unit: minutes`."
            )
        whole_days, months = days % 1 == 0, (numbers > 190_000) & (numbers < 220_000)
    else:
        order = relation.style.read.date_order
        days = dates.days_of_texts(column.name, spellings.to_pylist(), order).astype(float)
        whole_days, months = ~matching(spellings, ":"), matching(spellings, _NO_DAY)
    days = np.where(months, np.nan, days)  # taken as its first day, a month would let late ones in
    timed = own * ~np.isnan(days)
    zones = matching(spellings, _ANY_ZONE)
    zoned = int(cells[to_floats(found["zoned"]) > 0].sum() + timed[zones].sum())
    unzoned = int(cells[iso].sum() + timed.sum()) - zoned
    if zoned or unzoned:
        _need_dates(column, clock)
    if zoned and unzoned and not clock.zone:
        raise InputError(
            f"{column.name!r} mixes time zones: {zoned:,} times state a zone and {unzoned:,} do "
            "not. Name the zone of those that do not, as in `time_zone: Europe/Berlin`."
        )
    join, unreadable = joined(np.round(days * DAY / 1000), zoned=zones, whole_day=whole_days)
    ticks = f"CAST({alias}.at AS BIGINT) * 1000"
    is_zoned = f"{alias}.zoned"
    if iso.any():
        ticks = f"coalesce({ticks}, CASE WHEN {is_iso} THEN {exact} END)"
        is_zoned = f"coalesce({is_zoned}, {has_zone})"
    if iso.all():
        ticks, is_zoned, join = exact if zoned else local, has_zone, ""
    if clock.zone:
        ticks = f"CASE WHEN {is_zoned} THEN {ticks} ELSE {_in_zone(ticks, clock)} END"
    is_whole_day = f"coalesce({alias}.whole_day, false)" if join else "false"
    known = None if clock.zone or not (zoned or unzoned) else bool(zoned)
    return Times(ticks, is_whole_day, join, known, unreadable)


def check_zone(engine: Engine, clock: Clock) -> None:
    if clock.zone:
        known = engine.register({"name": pa.array([clock.zone])})
        if not engine.rows(f"SELECT name FROM pg_timezone_names() JOIN {known} USING (name)"):
            raise InputError("spec.time_zone: name a zone such as Europe/Berlin or UTC.")
