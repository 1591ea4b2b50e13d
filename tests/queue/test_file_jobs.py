"""The API's helper processes, and uploads that are slow, abandoned or cut short by a crash."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from featpick.api.file_jobs import process_pool
from featpick.api.http import uploads
from featpick.services.common.processes import ChildProcess, Limits, ProcessError, StartError
from tests.api.harness import cohort, csv, ok, problem, running_api
from tests.servers import ADMIN_KEY, Serve, is_running, wait_for

# Stands in for `file_work`. A file's first word says how reading it goes.
WORK = """
import os, signal, time

def profile(path, *_):
    word, _, mark = path.read_text().strip().partition(" ")
    if word == "slow":
        open(f"{mark}/{os.getpid()}", "w").close()
        time.sleep(600)
    if word == "greedy":
        held = b"1" * 2**28
        time.sleep(600)
    if word == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    if word == "faulty":
        float(mark)
    from featpick.api.file_jobs import file_work
    return file_work.profile(path)

def __getattr__(name):
    from featpick.api.file_jobs import file_work
    return getattr(file_work, name)
"""


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """A folder that child processes import from."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return tmp_path


@pytest.fixture
def api_with(modules, monkeypatch):
    (modules / "stand_in.py").write_text(WORK)
    monkeypatch.setattr(process_pool, "_WORK", "stand_in")
    monkeypatch.setattr(process_pool, "_PATIENCE_SECONDS", 0)
    return lambda **settings: running_api(modules / "home", **settings)


@contextmanager
def uploading(url, body, length=None, key=ADMIN_KEY):
    """A caller that has sent `body`, and hangs up when the block ends."""
    head = (
        f"POST /datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Length: {length or len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), 60) as connection:
        connection.sendall(head.encode() + body)
        yield connection


def test_slow_uploads_hold_up_nobody_else_and_end_when_their_caller_leaves(api_with, tmp_path):
    (marks := tmp_path / "reading").mkdir()
    slow = f"slow {marks}\n".encode()
    with api_with() as api, ThreadPoolExecutor() as pool:
        first, second = (api.new_key("admin")["key"] for _ in range(2))
        with ExitStack() as callers:
            for _ in range(3):
                callers.enter_context(uploading(api.url, slow, key=first))
            wait_for(lambda: len(list(marks.iterdir())) >= 2)
            dataset = pool.submit(api.upload).result(100)
            callers.enter_context(uploading(api.url, slow, key=second))
            wait_for(lambda: len(list(marks.iterdir())) == 3)
            pool.submit(api.submit, dataset).result(100)
            readers = [psutil.Process(int(mark.name)) for mark in marks.iterdir()]
        wait_for(lambda: not any(map(is_running, readers)))
        wait_for(lambda: not any(api.service.blobs.scratch_dir.iterdir()))
        assert [one["id"] for one in api.every_item("/datasets")] == [dataset]


@pytest.mark.parametrize(
    ("body", "settings", "cause"),
    [
        ("greedy", {"task_memory_mb": 200}, "over 200 MiB (FEATPICK_TASK_MEMORY_MB)"),
        ("slow {folder}", {"check_seconds": 0.3}, "limit of 0.3 seconds (FEATPICK_CHECK_SECONDS)"),
        ("fatal", {}, "SIGKILL, which most often means that memory ran out"),
        ("faulty Jane", {}, "ValueError at"),
    ],
)
def test_a_file_that_defeats_its_reader_fails_alone(body, settings, cause, api_with, tmp_path):
    with api_with(**settings) as api:
        for _ in range(2):
            reply = api.admin.post("/datasets", content=body.format(folder=tmp_path) + "\n")
            assert cause in problem(reply, 422)
            assert "Jane" not in reply.text
        assert not any(api.service.blobs.scratch_dir.iterdir())


def test_a_helper_that_cannot_start_is_the_servers_fault_and_not_the_files(api_with, modules):
    (modules / "stand_in.py").write_text("import a_library_that_is_missing")
    with api_with() as api:
        detail = problem(api.admin.post("/datasets", content=csv(cohort())), 503)
    assert "No module named 'a_library_that_is_missing'" in detail
    assert "memory" not in detail


@pytest.mark.parametrize(
    ("source", "error", "ending"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", StartError, "it was killed by SIGKILL$"),
        ("os._exit(3)", StartError, "it exited with status 3$"),
        ("def work(): signal.raise_signal(signal.SIGTERM)", ProcessError, "killed by SIGTERM$"),
    ],
)
def test_a_death_is_told_as_it_happened(source, error, ending, modules):
    (modules / "doomed.py").write_text(f"import os, signal\n{source}")
    child = ChildProcess("doomed", limits=Limits(100, "the test's"))
    with pytest.raises(error, match=ending):
        child.call("work")
    assert not child.is_alive


def test_an_upload_that_goes_silent_is_dropped(api_with, monkeypatch):
    monkeypatch.setattr(uploads, "_SILENCE_SECONDS", 0.1)
    with api_with() as api, uploading(api.url, b"age,died\n61,", length=999) as connection:
        assert connection.recv(999).startswith(b"HTTP/1.1 408")
        assert not any(api.service.blobs.scratch_dir.iterdir())


def test_what_a_crash_leaves_of_an_upload_is_gone_after_the_restart(tmp_path):
    def left():
        return [path for path in (tmp_path / "datasets").rglob("*") if path.is_file()]

    with Serve(home=tmp_path) as serve:
        with uploading(serve.url, b"61,0\n" * 2**19, length=2**30):
            wait_for(lambda: any(path.stat().st_size for path in left()))
            serve.kill()
        assert left()
        serve.start()
        wait_for(lambda: not left(), seconds=30)
        ok(serve.client.get("/ready"))
