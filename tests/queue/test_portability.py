"""The command line and the embedded service as on Windows.

These tests run there as they are. Elsewhere, every process first loses what Windows lacks.
"""

import json
import os
import subprocess
import sys

import pytest

from featpick.services.store.source_settings import Folder
from featpick.services.store.sources.references import resolve
from tests.queue.stack import SMALL, Stack, numbers, run_cli
from tests.servers import environment

AS_ON_WINDOWS = """
import mimetypes, os, signal, stat, sys

mimetypes.add_type("text/plain", ".js")  # as some registries have it
if sys.platform != "win32":
    del os.nice, os.O_DIRECTORY, os.O_NOFOLLOW
    os.supports_dir_fd.discard(os.open)
    fsync = os.fsync

    def fsync_files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise PermissionError
        fsync(descriptor)

    os.fsync = fsync_files_only
"""


@pytest.fixture(autouse=True)
def as_on_windows(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_WINDOWS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_the_embedded_service_gives_the_numbers_of_the_command_line(tmp_path, cohort_file):
    home, sources = tmp_path / "home", json.dumps({"exports": cohort_file.parent.as_uri()})
    expected = numbers(run_cli(cohort_file, SMALL, tmp_path / "out"))
    with Stack(home, distributed=False, sources=sources, task_niceness=1, admin_key=None) as stack:
        client = stack.client
        client.headers["Authorization"] = f"Bearer {(home / 'admin.key').read_text().strip()}"
        assert client.post("/datasets", content=b"PAR1\0 damaged").status_code == 422
        for dataset in (stack.upload(cohort_file), cohort_file.as_uri()):
            job = stack.submit(dataset, SMALL)
            assert numbers(stack.results(job)) == expected
        assert "<svg" in client.get(f"/experiments/{job}/report").text
        script = client.get("/static/swagger/swagger-ui-bundle.js")
        assert script.headers["content-type"].startswith("text/javascript")
        for dataset in stack.call("GET", "/datasets")["items"]:
            assert client.delete(f"/datasets/{dataset['id']}").status_code == 204
        assert not [path for path in (home / "datasets").rglob("*") if path.is_file()]


def test_redirected_output_may_hold_any_character(tmp_path):
    table = "age ≥ 65,Łódź\n" + "1,2.5\n0,3.5\n" * 20
    (tmp_path / "a.csv").write_text(table, encoding="utf-8")
    command = [sys.executable, "-m", "featpick", "inspect", tmp_path / "a.csv"]
    variables = environment() | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=variables, capture_output=True, check=True)
    assert "age ≥ 65" in done.stdout.decode()


@pytest.mark.parametrize(
    ("root", "written"),
    [
        ("file:///C:/exports", "file:///C:/exports/2026/a.csv"),
        ("file:///C:/exports", r"file:c:\exports\2026\a.csv"),
        (r"file:///c:\exports", "file://C:/exports/2026/a.csv"),
        ("file:///C:/", r"file:exports\2026\a.csv"),
    ],
)
def test_a_windows_path_may_be_written_in_the_usual_ways(root, written, monkeypatch):
    sources = {"exports": Folder(url=root)}
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        reference = resolve(written, sources)
    assert reference.segments == ("2026", "a.csv")
