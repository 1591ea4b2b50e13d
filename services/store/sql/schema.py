"""Creating, checking and upgrading the database's schema."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.orm import Session

from featpick.services.common.errors import FeatpickError
from featpick.services.store.sql.database import UNAVAILABLE, Database, lock


class SchemaError(FeatpickError):
    """The database cannot be used by this version of the code."""


def prepare(database: Database) -> None:
    """What a process does at start: create the schema in an empty database, or check it."""
    if revision(database) is None:
        upgrade(database)
    check(database)


def check(database: Database) -> None:
    current, known = revision(database), _revisions()
    _refuse_newer(current, known)
    if current != known[0]:
        raise SchemaError(
            f"the database (revision {current or 'none'}) is older than this featpick "
            f"(revision {known[0]}); back it up, then run `featpick db upgrade`"
        )


def upgrade(database: Database, target: str = "head") -> None:
    """Apply the missing revisions in one transaction. Processes that race take turns."""
    _refuse_newer(revision(database), _revisions())
    with Session(database.engine) as session, session.begin():
        connection = session.connection()
        if database.is_sqlite:
            # Altering a table rebuilds it, which must not cascade into the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        lock(session, "schema")
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, target)
    database.close()  # so that the connection without foreign keys is not used again


def revision(database: Database) -> str | None:
    try:
        with database.read() as session:
            return MigrationContext.configure(session.connection()).get_current_revision()
    except UNAVAILABLE as error:
        url = database.engine.url.set(query={}).render_as_string(hide_password=True)
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise SchemaError(f"cannot open the database {url}: {cause}") from None


def _refuse_newer(current: str | None, known: list[str]) -> None:
    if current and current not in known:
        raise SchemaError(
            f"the database (revision {current}) is newer than this featpick (revision {known[0]}); "
            "install the featpick that upgraded it, with `pip install --upgrade` or a newer image"
        )


def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "featpick:migrations")
    return config
