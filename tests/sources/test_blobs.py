import os
import stat

import pytest

from featpick.services.common.errors import NotFoundError
from featpick.services.store.files import scratch
from featpick.services.store.files.blobs import open_blob_store
from featpick.services.store.source_settings import SourceSettings
from featpick.worker.messages import Fault
from tests.sources.hosts import S3_KEYS

TABLE = b"age,died\n61,0\n"


@pytest.fixture(params=["folder", "s3"])
def machine(request, tmp_path):
    """Opens the store as the named machine would. With S3, machines share no disk."""
    if request.param == "folder":
        return lambda name: open_blob_store(SourceSettings(home=tmp_path / "home"))
    store = request.getfixturevalue("bucket").setting("featpick")
    return lambda name: open_blob_store(SourceSettings(home=tmp_path / name, store=store))


def put(store, key):
    incoming = store.scratch_dir / "incoming"
    incoming.write_bytes(TABLE)
    store.put(key, incoming)


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_what_one_machine_puts_another_reads_from_one_private_file(machine, tmp_path):
    put(machine("api"), "abc")
    path = machine("worker").local_path("abc")

    assert path.read_bytes() == TABLE
    assert files_under(tmp_path) == [path]
    modes = [stat.S_IMODE(entry.stat().st_mode) for entry in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


def test_deleting_leaves_no_bytes_on_any_machine(machine, tmp_path):
    api, idle, busy = machine("api"), machine("idle"), machine("busy")
    put(api, "abc")
    for store in (api, idle, busy):
        store.local_path("abc")

    api.delete("abc")
    api.delete("abc")
    idle.sweep()
    with pytest.raises(NotFoundError, match="it was deleted"):
        busy.local_path("abc")

    assert files_under(tmp_path) == []


def test_a_sweep_removes_abandoned_transfers_and_nothing_in_use(machine, tmp_path):
    store = machine("api")
    put(store, "abc")
    os.utime(store.local_path("abc"), (0, 0))
    in_use = store.local_path("abc")
    (store.scratch_dir / "abandoned").write_bytes(TABLE)

    with scratch.new_file(store.scratch_dir) as arriving:
        os.utime(arriving, (0, 0))
        machine("api").sweep()
        assert {path for path in files_under(tmp_path) if not path.suffix} == {in_use, arriving}
    assert files_under(tmp_path) == [in_use]


@pytest.mark.parametrize("key", ["../abc", "a/b", ".scratch", ""])
def test_a_key_cannot_be_a_path(key, machine):
    with pytest.raises(ValueError, match="not a blob key"):
        machine("api").delete(key)


def test_s3_objects_live_under_the_prefix_and_unused_copies_expire(bucket, tmp_path):
    store = open_blob_store(SourceSettings(home=tmp_path, store=bucket.setting("featpick/")))
    put(store, "abc")
    os.utime(store.local_path("abc"), (0, 0))

    store.sweep()
    assert (bucket.keys(), files_under(tmp_path)) == (["featpick/abc"], [])

    store.delete("abc")
    assert bucket.keys() == []


def test_a_failed_upload_to_s3_is_an_error_and_keeps_the_file(bucket, tmp_path):
    absent = {**bucket.setting(""), "url": "s3://absent"}
    store = open_blob_store(SourceSettings(home=tmp_path, store=absent))
    with pytest.raises(OSError, match=r"store failed \(NoSuchBucket\)"):
        put(store, "abc")
    assert [path.read_bytes() for path in files_under(tmp_path)] == [TABLE]


@pytest.fixture
def store_on(site, tmp_path):
    """An S3 store whose server answers each request for the key `abc` with `answer`."""

    def open_store(answer):
        site.pages["/bucket/abc"] = answer
        store = {"url": "s3://bucket", "endpoint": site.url, "ca_bundle": site.ca_bundle, **S3_KEYS}
        return open_blob_store(SourceSettings(home=tmp_path / "home", store=store))

    return open_store


def test_downloads_that_keep_breaking_off_are_worth_another_try(store_on, tmp_path):
    def break_off(request):
        part = b"" if request.command == "HEAD" else TABLE[:5]
        request.reply(200, {"Content-Length": len(TABLE), "ETag": '"1"'}, part)

    with pytest.raises(OSError, match="RetriesExceededError") as caught:
        store_on(break_off).local_path("abc")
    fault = Fault.of(caught.value)
    assert (fault.retryable, fault.failure.code) == (True, "crashed")
    assert "S3" in fault.failure.message
    assert files_under(tmp_path / "home") == []


def test_a_store_that_is_not_amazons_gets_the_plain_bytes(store_on, site):
    def keep(request):
        request.handle_expect_100()
        bodies.append(request.rfile.read(int(request.headers.get("Content-Length", 0))))
        request.reply(200, {"Content-Length": 0})

    bodies = []
    put(store_on(keep), "abc")
    [(_, headers)] = site.requests
    assert not [name for name in headers if "checksum" in name.lower() or "trailer" in name.lower()]
    assert bodies == [TABLE]
