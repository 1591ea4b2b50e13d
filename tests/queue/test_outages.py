"""A database that is frozen or behind a pooler, and a disk that is full."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest
from sqlalchemy import func, select

from featpick.services.store.files import disk
from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import UNAVAILABLE, Database
from tests.api.harness import ok, problem, running_api
from tests.queue.stack import LONGER, SMALL, Stack, numbers, paused
from tests.servers import PgBouncer, Postgres, wait_for


@pytest.fixture(scope="module")
def own_postgres():
    """No other test may find it frozen."""
    with Postgres() as server:
        yield server


def test_a_frozen_postgres_gives_503_and_the_service_outlasts_it(own_postgres, tmp_path):
    paths = ["/ready", "/rankings/icu"] * 25  # more than there are threads
    url = own_postgres.new_database()
    with running_api(tmp_path, database_url=url) as api, ThreadPoolExecutor(50) as callers:
        ok(api.admin.get("/rankings"))
        with paused(own_postgres.processes()):
            problem(api.admin.get("/ready", timeout=30), 503)
            for reply in callers.map(lambda path: api.admin.get(path, timeout=30), paths):
                assert "database" in problem(reply, 503)
            ok(api.admin.get("/health"))
        wait_for(lambda: api.admin.get("/ready").is_success)
        ok(api.admin.get("/rankings"))


def test_a_transaction_gives_up_on_a_silent_server(own_postgres, tmp_path):
    url = own_postgres.new_database()
    with closing(
        Database(Settings(home=tmp_path, database_url=url, database_seconds=1))
    ) as database:

        def freeze_inside_a_transaction():
            with database.write() as session, paused(own_postgres.processes()):
                session.execute(select(1))

        with pytest.raises(UNAVAILABLE, match="no answer for 1 seconds"):
            freeze_inside_a_transaction()
        with database.engine.connect() as as_a_migration_does:
            as_a_migration_does.execute(select(func.pg_sleep(1.3)))


def test_jobs_run_through_pgbouncer_and_leave_nothing_in_its_sessions(
    postgres, tmp_path, cohort_file, undisturbed
):
    with PgBouncer(postgres) as pooler:
        url = pooler.url(postgres.new_database())
        with Stack(tmp_path, distributed=False, database_url=url, workers=2) as stack:
            job = stack.submit(stack.upload(cohort_file), LONGER)
            assert numbers(stack.results(job)) == undisturbed
            with stack.database.write() as session:
                setting = func.current_setting("idle_in_transaction_session_timeout")
                assert session.scalar(select(setting)) == "20s"
        with psycopg.connect(url) as other:
            assert other.execute("TABLE pg_prepared_statements").fetchall() == []
            assert other.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("0",)


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with (folder / "filler").open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096))


def test_on_a_full_disk_the_service_is_not_ready_and_can_still_delete(small_disk, cohort_file):
    home, table = small_disk / "home", cohort_file.read_bytes()
    with Stack(home, distributed=False) as stack:
        client, dataset = stack.client, stack.upload(cohort_file)
        stack.results(job := stack.submit(dataset, SMALL))
        wait_for((home / ".reserve").exists)
        too_much = bytes(shutil.disk_usage(home).free - disk.MIN_FREE_BYTES // 2)
        problem(client.post("/datasets", content=too_much), 507)
        ok(client.get("/ready"))

        fill(small_disk)
        assert "disk is full" in problem(client.get("/ready"), 503)
        problem(client.post("/datasets", content=table), 507)
        assert client.delete(f"/experiments/{job}").status_code == 204
        assert client.delete(f"/datasets/{dataset}").status_code == 204
        assert not (home / "datasets" / dataset).exists()

        (small_disk / "filler").unlink()
        ok(client.get("/ready"))
        stack.upload(cohort_file)
