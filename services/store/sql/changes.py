"""How each API process learns that another has changed a key, a ranking or a job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select, text
from sqlalchemy.orm import Session

from featpick.services.store.sql.database import Database
from featpick.services.store.tables.jobs import UNFINISHED, ExperimentRow

LEASE_SECONDS = 0.25
"""For how long an API process may serve remembered keys and rankings without asking again."""

# Counts, since on Postgres a lower id or an earlier time can be committed after a higher one.
_STAMP = text("""
    SELECT count(*), count(revoked_at),
           (SELECT count(*) FROM ranking_moves), (SELECT count(*) FROM projects)
    FROM api_keys
""")


@contextmanager
def everywhere(database: Database) -> Iterator[Session]:
    """A write that waits for every API process's cache to expire, so none serves the old value."""
    with database.write(frees_space=True) as session:  # a full disk must not stop a revocation
        yield session
    time.sleep(LEASE_SECONDS)


def stamp(database: Database) -> tuple[int, ...]:
    """Differs after any process makes a project, makes or revokes a key, or changes a ranking."""
    with database.read() as session:
        return tuple(session.execute(_STAMP).one())


def unfinished(database: Database) -> set[str]:
    """The ids of the experiments that are queued or running."""
    with database.read() as session:
        return set(
            session.scalars(select(ExperimentRow.id).where(ExperimentRow.status.in_(UNFINISHED)))
        )
