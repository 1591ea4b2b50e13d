from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, text

from featpick.cli import main
from featpick.services.store.settings import Settings
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.base import Base
from tests.servers import free_port


@pytest.fixture
def empty(database_url):
    with closing(Database(Settings(database_url=database_url))) as opened:
        yield opened


def test_migrations_match_the_models(database):
    with database.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []
        inspector = inspect(session.connection())
        for table in Base.metadata.tables.values():  # Alembic does not compare primary keys
            key = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_an_older_database_is_named_with_the_command_that_fixes_it(
    empty, database_url, monkeypatch
):
    schema.upgrade(empty, "0001")
    with pytest.raises(schema.SchemaError, match=r"older .* `featpick db upgrade`"):
        schema.prepare(empty)
    monkeypatch.setenv("FEATPICK_DATABASE_URL", database_url)
    assert main(["db", "upgrade"]) == 0
    schema.check(empty)


@pytest.mark.parametrize("action", [schema.prepare, schema.upgrade])
def test_a_newer_database_is_named_and_left_alone(database, action):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(schema.SchemaError, match=r"9999\) is newer .* `pip install --upgrade`"):
        action(database)
    assert schema.revision(database) == "9999"


def test_processes_that_start_together_create_the_schema_once(empty):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(schema.prepare, [empty] * 4))
    schema.check(empty)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{port}/db", "cannot open the database"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1:{port}/db", "give a postgresql:// URL"),
        ("DATABASE_URL", "hunter2", "give a postgresql:// URL"),
        ("BROKER_URL", "amqp://me:hunter2@127.0.0.1:{port}", "FEATPICK_BROKER_URL: give a redis"),
        ("WORKERS", "hunter2", "FEATPICK_WORKERS: Input should be a valid integer"),
    ],
)
def test_a_bad_setting_is_one_line_without_its_secret(
    variable, value, cause, monkeypatch, capsys, tmp_path
):
    monkeypatch.setenv("FEATPICK_HOME", str(tmp_path))
    monkeypatch.setenv(f"FEATPICK_{variable}", value.format(port=free_port()))
    assert main(["db", "upgrade"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "hunter2" not in line
