"""Connections, transactions, locks and the clock, alike on SQLite and Postgres."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, exc, func, make_url, select, text
from sqlalchemy.orm import Session

from featpick.services.common.errors import InputError
from featpick.services.store.files import disk
from featpick.services.store.settings import Settings

# What a stopped, restarting, busy or full database raises. Trying again later can succeed.
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)

_POOL = {"pool_size": 8, "max_overflow": 40}  # room for every thread that serves requests
_BUSY_SECONDS = 60

# For how long this thread waits for a silent Postgres. None, as in a migration, is for ever.
_silence_limit: ContextVar[float | None] = ContextVar("silence_limit", default=None)


class Database:
    """The service's database.

    Attributes:
        folder: Where SQLite's file is, or else the home folder, which may share Postgres's disk.
    """

    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite(url) if self.is_sqlite else _postgres(url)
        self.folder = (
            Path(str(url.database)).absolute().parent if self.is_sqlite else _home(settings)
        )
        self._silence_seconds = settings.database_seconds
        # A process that freezes inside a transaction must not keep a job's row locked. This is set
        # for each transaction, since PgBouncer shares the server's sessions between its clients.
        patience = round(1000 * max(settings.lease_seconds, 5))
        self._limit_idling = text(f"SET LOCAL idle_in_transaction_session_timeout = {patience}")
        # SQLite makes rival writers sleep and poll; a lock hands over at once.
        self._writer: AbstractContextManager[object] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A transaction that changes nothing. Its rows stay readable after it."""
        with self._limiting_silence(), Session(self.engine) as session:
            if self.is_sqlite:
                session.connection().exec_driver_sql("BEGIN")
            yield session

    @contextmanager
    def write(self, *, frees_space: bool = False) -> Iterator[Session]:
        """A transaction that commits unless the block raises. Never open another inside it.

        Args:
            frees_space: On a full disk, give up the reserve so that this can commit.
        """
        session = Session(self.engine, expire_on_commit=False)
        with self._writer, self._limiting_silence(), session, session.begin():
            if frees_space:
                disk.spend_reserve_if_full(self.folder)
            session.execute(text("BEGIN IMMEDIATE") if self.is_sqlite else self._limit_idling)
            yield session

    @contextmanager
    def _limiting_silence(self) -> Iterator[None]:
        token = _silence_limit.set(self._silence_seconds)
        try:
            yield
        finally:
            _silence_limit.reset(token)

    def close(self) -> None:
        self.engine.dispose()


def now(session: Session) -> datetime:
    """The database's clock, which all machines share. SQLite's is this machine's."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)


def lock(session: Session, name: str) -> None:
    """Make other writers that ask for `name` wait until this transaction ends."""
    if session.get_bind().dialect.name != "sqlite":  # which admits one writer anyway
        session.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def _home(settings: Settings) -> Path:
    return settings.home.expanduser().absolute()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        home = _home(settings)
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(home / "featpick.db"))
    refusal = InputError("FEATPICK_DATABASE_URL: give a postgresql:// URL or sqlite:///FILE")
    try:
        url = make_url(settings.database_url)
    except (exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise refusal


def _sqlite(url: URL) -> Engine:
    arguments = {"timeout": _BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, **_POOL)
    # Before this version, a rare race could corrupt a write-ahead log.
    journal = "WAL" if sqlite3.sqlite_version_info >= (3, 51, 3) else "TRUNCATE"

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute(f"PRAGMA journal_mode = {journal}")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")

    return engine


def _postgres(url: URL) -> Engine:
    from featpick.services.store.sql.postgres import postgres_engine

    return postgres_engine(url, _silence_limit.get, hide_parameters=True, **_POOL)
