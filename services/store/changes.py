"""The cheap queries by which the API learns what other processes have changed."""

from sqlalchemy import select, text

from featpick.services.store.database import Database
from featpick.services.store.tables.jobs import UNFINISHED, Experiment

# Counts, since on Postgres a lower id or an earlier time can be committed after a higher one.
_STAMP = text(
    "SELECT count(*), count(revoked_at), (SELECT count(*) FROM ranking_moves) FROM api_keys"
)


def stamp(database: Database) -> tuple[int, ...]:
    """Differs after a key is made or revoked, or a version made current, by any process."""
    with database.engine.connect() as connection:
        return tuple(connection.execute(_STAMP).one())


def unfinished(database: Database) -> set[str]:
    """The ids of the experiments that are queued or running."""
    with database.read() as session:
        return set(session.scalars(select(Experiment.id).where(Experiment.status.in_(UNFINISHED))))
