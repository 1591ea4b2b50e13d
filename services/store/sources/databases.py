"""`sql:` sources: a listed view of a named connection, copied out as CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, func, make_url, select, table, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from featpick.services.common.errors import LimitError
from featpick.services.events.bounds import Bounds
from featpick.services.store.source_settings import SourceSettings, SqlSource
from featpick.services.store.sources.event_filter import within
from featpick.services.store.sources.references import Reference
from featpick.services.store.sources.transfer import CONNECT_SECONDS, Chunks, too_slow, unreadable

BATCH_ROWS = 1000
QUERY_CANCELLED = "57014"
MOMENT_TYPES = ("date", "timestamp", "timestamptz", "time", "timetz", "interval")
ONE_DAY = timedelta(days=1)
CAUSES_BY_SQLSTATE = {
    "25006": "the view tries to write, and the connection is read-only",
    "42501": "the database role may not read that view",
    "42P01": "the database has no such view",
}


def read(
    database: SqlSource,
    reference: Reference,
    settings: SourceSettings,
    bounds: Bounds | None = None,
) -> Chunks:
    try:
        connection = _connect(database)
    except (SQLAlchemyError, ImportError, ValueError) as error:
        raise unreadable(reference, f"connecting failed ({type(error).__name__})") from None
    try:
        with connection:
            _prepare(connection, settings)
            yield from _view_as_csv(connection, "/".join(reference.segments), settings, bounds)
    except DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None)
        if state == QUERY_CANCELLED:
            raise too_slow(settings) from None
        unknown = f"the query failed ({type(error.orig).__name__})"
        raise unreadable(reference, CAUSES_BY_SQLSTATE.get(str(state), unknown)) from None


def _connect(database: SqlSource) -> Connection:
    url = make_url(database.url.get_secret_value())
    if url.get_backend_name() == "postgresql":
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS), **url.query})
    return create_engine(url, poolclass=NullPool).connect()


def _prepare(connection: Connection, settings: SourceSettings) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(text("SET TRANSACTION READ ONLY"))
        milliseconds = str(math.ceil(1000 * settings.source_max_seconds))
        connection.execute(select(func.set_config("statement_timeout", milliseconds, True)))
        connection.execute(text("SET LOCAL IntervalStyle = postgres"))  # the one psycopg reads
        if connection.dialect.driver == "psycopg":
            for name in MOMENT_TYPES:
                _load_any(connection.connection.driver_connection, name)


def _load_any(driver: Any, name: str) -> None:
    """Let through the values of a type that Python cannot hold, such as `infinity` and 24:00."""
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    strict = driver.adapters.get_loader(driver.adapters.types[name].oid, Format.TEXT)

    class Lenient(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._load = strict(oid, context).load

        def load(self, data: Any) -> object:
            try:
                return self._load(data)
            except DataError:
                return _beyond_range(name, bytes(data).decode())

    driver.adapters.register_loader(name, Lenient)


def _beyond_range(name: str, written: str) -> str | None:
    """A date keeps its place before or after all the others; an endless interval is missing."""
    if name.startswith(("date", "timestamp")):
        return "0001-01-01" if written.startswith("-") or written.endswith("BC") else "9999-12-31"
    return None if name == "interval" else written


def _view_as_csv(
    connection: Connection, view: str, settings: SourceSettings, bounds: Bounds | None
) -> Chunks:
    schema, _, name = view.rpartition(".")
    max_rows = settings.source_max_rows
    whole = table(name, schema=schema or None)
    query = select(text("*")).select_from(whole).limit(max_rows + 1)
    if bounds:
        query = within(query, whole, connection, bounds)
    with connection.execute(query.execution_options(yield_per=BATCH_ROWS)) as result:
        yield _csv([list(result.keys())])
        rows = 0
        for batch in result.partitions():
            rows += len(batch)
            if rows > max_rows:
                raise LimitError(
                    f"The view is past the limit of {max_rows:,} rows (FEATPICK_SOURCE_MAX_ROWS)."
                )
            yield _csv(batch)


def _csv(rows: Iterable[Sequence[object]]) -> bytes:
    """A duration is written as a number of days, as in every other format."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [cell / ONE_DAY if type(cell) is timedelta else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()
