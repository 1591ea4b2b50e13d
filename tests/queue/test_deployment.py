"""The compose file and the commands of the manual, run as they are written."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.api.harness import bearer, running_api
from tests.queue.stack import LONGER, MLP, SMALL, Jobs, Stack, numbers
from tests.servers import ADMIN_KEY, Postgres, Redis, Serve, Worker, environment, program

ROOT = Path(__file__).parents[2]


def compose_config(folder, **variables):
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={v}\n" for name, v in variables.items()))
    command = [program("docker-compose"), "--profile", "gpu", "config", "--format", "json"]
    bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    return subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True)


def with_tools(variables):
    """This interpreter's scripts and Postgres's programs come first on the PATH."""
    folders = [Path(sys.executable).parent, Path(program("pg_dump")).parent, os.environ["PATH"]]
    return variables | {"PATH": os.pathsep.join(map(str, folders))}


def code_under(page, heading):
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    return re.findall(r"```\w+\n(.*?)```", re.split(r"\n#{2,} ", section)[0], re.DOTALL)


@pytest.mark.parametrize("given", ["POSTGRES_PASSWORD", "REDIS_PASSWORD"])
def test_the_stack_has_no_default_password(tmp_path, given):
    refusal = compose_config(tmp_path, **{given: "chosen"})
    assert refusal.returncode != 0
    assert "set it in .env" in refusal.stderr


def test_under_compose_only_the_hosts_proxy_may_name_the_caller(tmp_path, monkeypatch):
    """Loopback addresses stand in for the stack's network."""
    passwords = {"POSTGRES_PASSWORD": "a", "REDIS_PASSWORD": "b"}
    config = json.loads(compose_config(tmp_path, NETWORK_PREFIX="127.0.9", **passwords).stdout)
    assert "start_interval" not in str(config), "it needs Docker Engine 25"
    [network] = config["networks"]["default"]["ipam"]["config"]
    trusted = config["services"]["api"]["environment"]["FORWARDED_ALLOW_IPS"]
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", trusted)

    def audited_address(sender):
        headers = bearer(ADMIN_KEY) | {"X-Forwarded-For": "10.20.30.40"}
        with httpx.Client(transport=httpx.HTTPTransport(local_address=sender)) as proxy:
            request_id = proxy.get(f"{api.url}/me", headers=headers).headers["x-request-id"]
        return api.every_item("/audit", request_id=request_id)[0]["address"]

    with running_api(tmp_path) as api:
        assert audited_address(network["gateway"]) == "10.20.30.40"
        assert audited_address("127.0.9.5") == "127.0.9.5"


def test_the_compose_files_commands_and_settings_run_a_job(tmp_path, cohort_file, undisturbed):
    with ExitStack() as running:
        postgres, redis = running.enter_context(Postgres()), Redis()
        api, cpu, gpu = Serve(home=tmp_path), Worker(home=tmp_path), Worker(home=tmp_path)
        config = compose_config(
            tmp_path,
            POSTGRES_PASSWORD=postgres.password,
            REDIS_PASSWORD=redis.password,
            FEATPICK_ADMIN_KEY=ADMIN_KEY,
            FEATPICK_GPU_DEVICE="cpu",
        )
        assert config.returncode == 0, config.stderr
        on_this_machine = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "5432": str(postgres.port),
            "6379": str(redis.port),
            "8000": api.url.rpartition(":")[2],
            '"/data"': json.dumps(str(tmp_path)),
        }
        pattern = r"@postgres:|@redis:|0\.0\.0\.0|(?<=[:\"])(5432|6379|8000)\b|\"/data\""
        moved = re.sub(pattern, lambda found: on_this_machine[found[0]], config.stdout)
        services = json.loads(moved)["services"]

        def succeeds(service, command):
            variables = with_tools(environment() | services[service]["environment"])
            return subprocess.run(command, env=variables, capture_output=True).returncode == 0

        def is_healthy(service):
            return succeeds(service, services[service]["healthcheck"]["test"][1:])

        postgres.new_database(services["postgres"]["environment"]["POSTGRES_DB"])
        redis.command = services["redis"]["command"]
        running.enter_context(redis)
        assert succeeds("migrate", services["migrate"]["command"])
        assert not is_healthy("worker")
        servers = {"api": api, "worker": cpu, "gpu-worker": gpu}
        for name, server in servers.items():
            server.command = [sys.executable, "-m", *services[name]["command"]]
            server.settings |= {
                variable.removeprefix("FEATPICK_").lower(): value
                for variable, value in services[name]["environment"].items()
                if variable.startswith("FEATPICK_")
            }
            server.variables = {"CELERY_BROKER_URL": "memory://"}  # another application's
            server.launch()
            running.push(server)
        for server in servers.values():
            server.wait_until_ready()

        jobs = Jobs(api.client)
        assert numbers(jobs.results(jobs.submit(jobs.upload(cohort_file), LONGER))) == undisturbed
        assert cpu.events("task ended")
        # The API accepts an MLP only if it finds PyTorch, so it needs the workers' image.
        assert services["api"]["build"] == services["worker"]["build"]
        assert jobs.results(jobs.submit(jobs.upload(cohort_file), MLP))["evaluations"]
        assert [name for name in services.keys() - {"migrate"} if not is_healthy(name)] == []


@pytest.mark.parametrize("kind", ["SQLite", "Postgres"])
def test_a_restored_backup_serves_the_same_and_can_compute(kind, tmp_path, cohort_file, request):
    def place(name):
        url = request.getfixturevalue("postgres").new_database() if kind == "Postgres" else None
        return {"home": tmp_path / name, "database_url": url}

    def shell(script, settings):
        variables = environment(**settings)
        variables = with_tools(variables) if kind == "Postgres" else variables
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=variables, check=True)

    def served(client):
        paths = [f"/experiments/{job}/results", "/rankings/ward", "/rankings/ward/versions/1"]
        replies = [client.get(path).raise_for_status() for path in paths]
        return [(reply.content, reply.headers.get("ETag")) for reply in replies]

    back_up, restore = code_under("guide/deployment.md", f"With {kind}")
    old, new = place("old"), place("new")
    with Stack(distributed=False, **old) as stack:
        dataset = stack.upload(cohort_file)
        results = stack.results(job := stack.submit(dataset, SMALL))
        for k in SMALL["k"]:
            chosen = {"experiment": job, "selector": "anova", "k": k, "reason": "to be kept"}
            stack.call("POST", "/rankings/ward/versions", json=chosen)
        before = served(stack.client)
    (old["home"] / "datasets" / ".scratch" / "half-an-upload").write_text("age,died\n61,")
    shell(back_up, old)
    shutil.rmtree(old["home"])
    shell(restore, new)
    assert not [*new["home"].rglob("half-an-upload"), *new["home"].glob(".reserve")]
    with Stack(distributed=False, **new) as stack:
        assert served(stack.client) == before
        assert stack.results(stack.submit(dataset, SMALL)) == results


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_the_read_only_role_sees_the_views_and_nothing_else(database, database_url):
    [grant] = code_under("reference/sql.md", "A read-only role")
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(grant)
        connection.execute("SET ROLE featpick_reader")
        for query in code_under("reference/sql.md", "Examples"):
            connection.execute(query)
        for view in ("experiment_overview", "ranked_features", "evaluation_metrics"):
            connection.execute(f"SELECT * FROM {view}")
        for statement in ("TABLE api_keys", "TABLE step_outputs", "DELETE FROM result_features"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
