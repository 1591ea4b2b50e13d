"""Connections to Postgres that work through PgBouncer, and give up on a server that is silent."""

import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, create_engine, event

_TCP = {"connect_timeout": 5, "tcp_user_timeout": 30_000, "keepalives_idle": 10}


def postgres_engine(url: URL, silence_limit: Callable[[], float | None], **options: Any) -> Engine:
    """A SQLAlchemy engine.

    Args:
        silence_limit: Gives the seconds to wait for the server at present, or None for no limit.
        options: Passed to `create_engine`.
    """
    tcp = {name: value for name, value in _TCP.items() if name not in url.query}
    engine = create_engine(url, connect_args=tcp, pool_pre_ping=True, **options)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, keywords: Any) -> Any:
        # A pooler may give each transaction another server, which lacks what was prepared.
        connection = _WatchedConnection.connect(*arguments, **keywords, prepare_threshold=None)
        connection.silence_limit = silence_limit
        return connection

    return engine


class _WatchedConnection(psycopg.Connection[Any]):
    """A frozen server's kernel still acknowledges packets, so none of libpq's timeouts fires."""

    silence_limit: Callable[[], float | None]

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        seconds = self.silence_limit()
        try:
            return super().wait(_within(seconds, gen) if seconds else gen, *arguments, **keywords)
        except _SilenceError:
            self.pgconn.finish()  # so that the pool discards it
            raise psycopg.OperationalError(f"no answer for {seconds:g} seconds") from None


class _SilenceError(Exception):
    pass


def _within(seconds: float, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    """psycopg resumes an exchange ten times a second, saying whether its socket is ready."""
    last_heard = time.monotonic()
    try:
        wanted = next(exchange)
        while True:
            if ready := (yield wanted):
                last_heard = time.monotonic()
            elif time.monotonic() - last_heard > seconds:
                raise _SilenceError
            wanted = exchange.send(ready)
    except StopIteration as end:
        return end.value
