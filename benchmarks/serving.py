"""`GET /rankings/{name}`, with a key and the audit trail, beside a bare FastAPI route.

    python -m benchmarks.serving [--seconds 10] [--postgres]

Needs wrk on the PATH, and a quiet machine. Both servers run under Uvicorn in one process each.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd
from fastapi import FastAPI
from sqlalchemy import func, select

from featpick.services.store.settings import Settings
from featpick.services.store.sql.database import Database
from featpick.services.store.tables.access import AuditEvent
from tests.servers import Postgres, Serve, free_port, wait_for

CONNECTIONS = (1, 32)
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}
QUICK = {"selectors": ["anova"], "classifiers": ["logistic"], "k": [10]}
ENDLESS = {"k": "all", "classifiers": ["logistic", "boosting"], "validation": {"repeats": 50}}

bare = FastAPI()


@bare.get("/rankings/{name}")
async def bare_route(name: str):
    return {"name": name}


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    p99: float  # milliseconds


def load(url: str, key: str, seconds: int) -> dict[int, Load]:
    return {connections: wrk(url, key, seconds, connections) for connections in CONNECTIONS}


def wrk(
    url: str, key: str, seconds: int, connections: int, route: str = "", script: Path | None = None
) -> Load:
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--latency", "--timeout", "30s"]
    options += ["--script", str(script)] if script else []
    command = ["wrk", *options, "-H", f"Authorization: Bearer {key}", f"{url}/rankings/icu{route}"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise SystemExit(f"some requests failed:\n{output}")
    p99, unit = re.search(r" 99%\s+([\d.]+)(\w+)", output).groups()
    return Load(
        requests=int(re.search(r"(\d+) requests in", output)[1]),
        per_second=float(re.search(r"Requests/sec:\s+([\d.]+)", output)[1]),
        p99=float(p99) * MILLISECONDS[unit],
    )


@contextmanager
def bare_server() -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def answers() -> object:
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False)

    command = [sys.executable, "-m", "uvicorn", "benchmarks.serving:bare", "--port", str(port)]
    with subprocess.Popen([*command, "--log-level", "warning"]) as process:
        try:
            wait_for(answers)
            yield url
        finally:
            process.terminate()


def cohort() -> bytes:
    random = np.random.default_rng(0)
    values = random.normal(size=(8000, 60))
    died = values[:, :10].sum(axis=1) + random.normal(scale=4, size=len(values)) > 5
    table = pd.DataFrame(values).add_prefix("lab_").assign(died=died.astype(int))
    return table.to_csv(index=False, float_format="%.3f").encode()


def measure(serve: Serve, seconds: int) -> dict[str, dict[int, Load]]:
    def post(path: str, **body: object) -> dict:
        return serve.client.post(path, **body).raise_for_status().json()

    def look(experiment: str) -> dict:
        return serve.client.get(f"/experiments/{experiment}").json()

    spec = {"dataset": post("/datasets", content=cohort())["id"], "target": "died"}
    quick = post("/experiments", json=spec | QUICK)["id"]
    wait_for(lambda: look(quick)["finished_at"], seconds=600)
    post("/rankings/icu/versions", json={"experiment": quick, "reason": "benchmark"})
    key = post("/keys", json={"name": "benchmark", "scopes": ["rankings:read"]})["key"]

    with bare_server() as url:
        loads = {"bare route": load(url, key, seconds)}
    loads["featpick, idle"] = load(serve.url, key, seconds)
    endless = post("/experiments", json=spec | ENDLESS)["id"]
    wait_for(lambda: look(endless)["progress"]["total"], seconds=600)
    loads["featpick, job running"] = load(serve.url, key, seconds)
    if look(endless)["status"] != "running":
        raise SystemExit(f"the job did not outlast the load: {look(endless)}")
    post(f"/experiments/{endless}/cancel")
    return loads


def audited_reads(settings: Settings) -> int:
    with closing(Database(settings)) as database, database.read() as session:
        reads = select(func.count()).where(AuditEvent.action == "GET /rankings/{name}")
        return session.execute(reads).scalar_one()


def show(loads: dict[str, dict[int, Load]], audited: int) -> None:
    print(f"{'':24}{'connections':>12}{'requests/s':>12}{'p99 ms':>10}")
    for name, by_connections in loads.items():
        for connections, result in by_connections.items():
            print(f"{name:24}{connections:12}{result.per_second:12,.0f}{result.p99:10.2f}")
    plain, idle, busy = loads.values()
    for n in CONNECTIONS:
        print(
            f"{n} at once: {idle[n].per_second / plain[n].per_second:.2f} of the bare route's "
            f"throughput; p99 with a job running is {busy[n].p99 / idle[n].p99:.1f} times idle"
        )
    answered = sum(result.requests for result in [*idle.values(), *busy.values()])
    print(f"wrk counted {answered:,} replies; the audit trail holds {audited:,} reads")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=int, default=10, help="of each of the six loads")
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    args = parser.parse_args()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if args.postgres else None
        with Serve(home=home, database_url=url, workers=None) as serve:
            loads = measure(serve, args.seconds)
        print(f"{joblib.cpu_count()} cores, {'Postgres' if url else 'SQLite'}")
        show(loads, audited_reads(Settings(home=home, database_url=url)))


if __name__ == "__main__":
    main()
