"""The condition with which a database leaves out the events that could never count."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnClause,
    ColumnElement,
    Connection,
    DateTime,
    Float,
    Select,
    TableClause,
    Text,
    bindparam,
    cast,
    column,
    exists,
    func,
    or_,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY

from featpick.services.events.bounds import Bounds

_EPOCH = datetime(1970, 1, 1)
_LATEST = datetime(9999, 1, 1)


def within(
    query: Select[Any], view: TableClause, connection: Connection, bounds: Bounds
) -> Select[Any]:
    """PostgreSQL cuts each patient's rows at their own moment, and others at the latest of all.

    Rows without a time stay, to be counted. If the columns' types are unclear, every row stays.
    """
    with connection.execute(query.limit(0)) as empty:
        names = {name.casefold(): name for name in empty.keys()}  # noqa: SIM118 - not a mapping
    if not (bounds.moments and {bounds.key.casefold(), bounds.time.casefold()} <= names.keys()):
        return query
    key, time = (_own(view, names[name.casefold()]) for name in (bounds.key, bounds.time))
    first = connection.execute(
        select(key, time).where(key.is_not(None), time.is_not(None)).limit(1)
    )
    some_key, some_time = first.first() or (None, None)
    limits: dict[str, Any]
    kind: ARRAY[Any]
    if isinstance(some_time, int | float | Decimal) and bounds.offsets:
        limits, kind = dict[str, Any](bounds.offsets), ARRAY(Float())
    elif isinstance(some_time, date | str) and bounds.dated:
        zone = UTC if getattr(some_time, "tzinfo", None) else None
        limits = {
            own: _moment(ticks + bounds.slack).replace(tzinfo=zone)
            for own, ticks in bounds.moments.items()
        }
        kind = ARRAY(DateTime(timezone=bool(zone)))
    else:
        return query
    if isinstance(some_time, str):  # as in SQLite. Only ISO dates sort as text, and zones differ
        day = (max(limits.values()) + timedelta(days=2)).date().isoformat()
        return query.where(or_(time.is_(None), time < day, time.not_like("____-__-__%")))
    if connection.dialect.name != "postgresql" or not (keyed := _keyed(key, some_key, limits)):
        return query.where(or_(time.is_(None), time < max(limits.values())))
    same, keys, latest = keyed
    rows = (
        func.unnest(bindparam("keys", keys, ARRAY(same.type)), bindparam("latest", latest, kind))
        .table_valued("key", "latest")
        .render_derived("featpick_moments")
    )
    is_early = or_(time.is_(None), time < rows.c.latest)
    return query.where(exists(select(1).select_from(rows).where(rows.c.key == same, is_early)))


def _own(view: TableClause, name: str) -> ColumnElement[Any]:
    own: ColumnClause[Any] = column(name)
    view.append_column(own)
    return own


def _moment(ticks: int) -> datetime:
    return _EPOCH + min(timedelta(microseconds=ticks), _LATEST - _EPOCH)


def _keyed(
    key: ColumnElement[Any], example: object, limits: dict[str, Any]
) -> tuple[ColumnElement[Any], list[Any], list[Any]] | None:
    """The key as the engine compares it, with each wanted one and its limit; None if unsure."""
    if isinstance(example, int):
        whole = {
            int(k or 0): limit
            for k, limit in limits.items()
            if re.fullmatch(r"-?\d{0,18}", k) and k != "-"
        }
        return cast(key, BigInteger()), list(whole), list(whole.values())
    if not (isinstance(example, str) and all(re.fullmatch(r"[0-9a-z_-]*", k) for k in limits)):
        return None
    plain = func.ltrim(func.lower(func.btrim(cast(key, Text()))), "0", type_=Text())
    return plain, [own.lstrip("0") for own in limits], list(limits.values())
