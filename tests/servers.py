"""Real servers for tests, on loopback: Postgres, Redis, and featpick's own processes."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis

from featpick.services.store.settings import Settings
from featpick.services.store.sql import schema
from featpick.services.store.sql.database import Database

ADMIN_KEY = "admin-key-for-tests-0123456789abcdefghijklmnop"


def wait_for(condition, seconds=120, interval=0.05):
    """Poll until `condition()` is true, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(interval)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    """A program on the PATH or where Debian keeps servers; without it the test cannot run."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(
        name, path=os.pathsep.join(map(str, [os.environ["PATH"], *debian, "/usr/sbin"]))
    )
    if found is None:
        give_up = pytest.fail if os.environ.get("FEATPICK_REQUIRE_SERVERS") == "1" else pytest.skip
        give_up(f"{name} is not on the PATH")
    return found


class Server:
    """Runs inside a `with` block, and can be stopped and started again there."""

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()


class Postgres(Server):
    def __init__(self):
        initdb, self._pg_ctl = program("initdb"), program("pg_ctl")
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="featpick-postgres-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        self.password = secrets.token_hex(8)
        (self.folder / "password").write_text(self.password)
        if self.user:
            shutil.chown(self.folder, self.user)
            shutil.chown(self.folder / "password", self.user)
        options = ["--auth=password", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync"]
        self._run(initdb, "-D", "data", "-U", "featpick", *options)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c max_connections=300"
        self._run(self._pg_ctl, "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As abrupt as a crash."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run(self._pg_ctl, "stop", "-w", "-D", "data", "-m", "immediate")

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def processes(self):
        first = psutil.Process(
            int((self.folder / "data" / "postmaster.pid").read_text().split()[0])
        )
        return [first, *first.children()]

    def url(self, name):
        return f"postgresql://featpick:{self.password}@127.0.0.1:{self.port}/{name}"

    def new_database(self, name=None):
        """The URL of an empty database."""
        name = name or f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, user=self.user, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr


class PgBouncer(Server):
    """In transaction mode, with one session on the server for all its clients to share."""

    def __init__(self, postgres):
        self._program, self._postgres, self.port = program("pgbouncer"), postgres, free_port()

    def url(self, direct_url):
        return direct_url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def start(self):
        folder, name = self._postgres.folder, f"pgbouncer-{self.port}"
        (folder / f"{name}.users").write_text(f'"featpick" "{self._postgres.password}"\n')
        (folder / name).write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_file = {name}.users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        command = [self._program, "--quiet", name]
        self._process = subprocess.Popen(command, cwd=folder, user=self._postgres.user)
        wait_for(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Redis(Server):
    """Keeps nothing on disk, so a restart wipes it."""

    def __init__(self):
        self.port, self.password = free_port(), secrets.token_hex()
        options = ["--port", str(self.port), "--save", "", "--requirepass", self.password]
        self.command = [program("redis-server"), *options]
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        command = [*self.command, "--bind", "127.0.0.1"]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()
        self.client.close()

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


def environment(**settings):
    """This process's environment with no featpick setting but those given, as `home=...`."""
    inherited = {name: v for name, v in os.environ.items() if not name.startswith("FEATPICK_")}
    given = {f"FEATPICK_{name.upper()}": str(v) for name, v in settings.items() if v is not None}
    return inherited | given


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


class Featpick(Server):
    """`featpick ARGUMENTS` as a process, with settings as keywords and its output in `log`."""

    def __init__(self, *arguments, **settings):
        self.command = [sys.executable, "-m", "featpick", *arguments]
        self.settings = {"task_niceness": 0} | settings  # or tests beside this one starve it
        self._log = Path(settings["home"]) / f"{arguments[0]}-{secrets.token_hex(4)}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self.variables = {}  # for the environment, besides the settings
        self._seen = set()

    def start(self):
        self.launch()
        self.wait_until_ready()

    def launch(self):
        """Start without waiting, so that several can start side by side."""
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                self.command,
                env=environment(**self.settings) | self.variables,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self):
        wait_for(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, self.log

    @property
    def log(self):
        return self._log.read_text()

    def events(self, message):
        """The JSON log lines that have this message."""
        lines = [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["message"] == message]

    def family(self):
        """The process and its descendants."""
        with suppress(psutil.NoSuchProcess):
            self._seen |= {self.process, *self.process.children(recursive=True)}
        return [member for member in self._seen if is_running(member)]

    def kill(self):
        """kill -9 the top process alone; the others must end of themselves."""
        self._end(self.process.kill)

    def stop(self):
        """Shut down gracefully, and check that no process is left behind."""
        self._end(self.process.terminate)

    def _end(self, send_signal):
        self.family()
        try:
            if self.process.poll() is None:
                send_signal()
                self.process.wait(60)
            for member in self.family():  # one that a test froze cannot notice that it is alone
                with suppress(psutil.NoSuchProcess):
                    member.resume()
            wait_for(lambda: not self.family(), seconds=30)
        finally:
            for member in self.family():
                member.kill()


class Serve(Featpick):
    """`featpick serve`. `client` sends the administrator's key."""

    def __init__(self, **settings):
        port = free_port()
        settings = {"admin_key": ADMIN_KEY, "workers": 1} | settings
        super().__init__("serve", "--host", "127.0.0.1", "--port", str(port), **settings)
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {settings['admin_key']}"}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=90, trust_env=False)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.client.get("/health").status_code == 200

    def __exit__(self, *_):
        self.client.close()
        self.stop()


class Worker(Featpick):
    """`featpick worker`, by default running one task at a time."""

    def __init__(self, queue="cpu", **settings):
        super().__init__("worker", "--queue", queue, **({"workers": 1} | settings))

    def is_ready(self):
        return self.events("worker ready")


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'featpick.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url, tmp_path):
    """A database of each kind, with the schema."""
    with closing(Database(Settings(home=tmp_path, database_url=database_url))) as opened:
        schema.prepare(opened)
        yield opened
