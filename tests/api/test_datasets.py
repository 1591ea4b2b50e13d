import errno
import gzip
import hashlib
import os
import socket

import pytest

from featpick.api.access.rules import Rule
from featpick.api.app import RULES
from featpick.services.common.limits import MAX_UPLOAD_BYTES
from featpick.services.store.access.scopes import Scope
from tests.api.harness import cohort, csv, ok, problem
from tests.servers import ADMIN_KEY, wait_for

CURL = {"User-Agent": "curl/8.5.0"}


def stored_files(api):
    return {path for path in api.service.blobs.folder.rglob("*") if path.is_file()}


@pytest.fixture
def nothing_kept(sqlite_api):
    before = stored_files(sqlite_api), sqlite_api.every_item("/datasets")
    yield
    wait_for(lambda: stored_files(sqlite_api) == before[0], seconds=30)
    assert sqlite_api.every_item("/datasets") == before[1]


def begin_upload(api, length):
    client = socket.create_connection(("127.0.0.1", api.admin.base_url.port), 60)
    headers = f"Host: x\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {length}"
    client.sendall(f"POST /datasets HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return client


@pytest.mark.usefixtures("nothing_kept")
class TestRefusedUploads:
    @pytest.mark.parametrize(
        ("content", "cause"),
        [
            (b"", "empty"),
            (b"a,b,a\n1,2,3\n4,5,6\n", "Columns 1 and 3"),
            (b"PAR1" + bytes(50) + b"PAR1", "Parquet"),
            (gzip.compress(csv(cohort()))[:-200], ""),
        ],
        ids=["empty", "repeated column", "damaged Parquet", "cut gzip"],
    )
    def test_an_unreadable_file_says_why(self, sqlite_api, content, cause):
        detail = problem(sqlite_api.admin.post("/datasets", content=content), 422)
        assert cause in detail
        assert "could not be read: " not in detail

    def test_a_form_is_told_how_to_send_the_file(self, sqlite_api):
        response = sqlite_api.admin.post("/datasets", files={"file": csv(cohort())}, headers=CURL)
        assert "--data-binary" in problem(response, 422)

    def test_a_declared_size_past_the_limit_is_refused_unread(self, sqlite_api):
        with begin_upload(sqlite_api, MAX_UPLOAD_BYTES + 1) as client:
            assert client.recv(12) == b"HTTP/1.1 413"

    def test_a_stream_is_stopped_at_the_limit(self, sqlite_api, monkeypatch):
        with monkeypatch.context() as patch:
            small = Rule("POST", "/datasets", (Scope.ADMIN,), max_body=3_000_000)
            patch.setattr(RULES, "find", lambda *_: small)
            response = sqlite_api.admin.post("/datasets", content=iter([b"1,2\n" * 10**5] * 9))
        assert "3,000,000 bytes" in problem(response, 413)

    def test_a_broken_connection_leaves_nothing(self, sqlite_api):
        with begin_upload(sqlite_api, 10**6) as client:
            client.sendall(csv(cohort()))
            wait_for(lambda: any(sqlite_api.service.blobs.scratch_dir.iterdir()))

    def test_a_full_disk_is_named(self, sqlite_api, monkeypatch):
        def no_space(_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", no_space)
        response = sqlite_api.admin.post("/datasets", content=csv(cohort()))
        assert "disk space" in problem(response, 507)


def test_an_upload_is_hashed_profiled_and_kept_byte_for_byte(api):
    content = csv(cohort(60_000))
    assert len(content) > 2 * 2**20
    response = api.admin.post("/datasets", params={"name": "Zürich <b>"}, content=iter([content]))
    dataset = ok(response, 201)
    assert dataset["name"] == "Zürich <b>"
    assert (dataset["size"], dataset["rows"], dataset["columns"]) == (len(content), 60_000, 7)
    assert dataset["sha256"] == hashlib.sha256(content).hexdigest()
    assert [column["name"] for column in dataset["profile"]["columns"]] == list(cohort())
    assert ok(api.admin.get(response.headers["location"])) == dataset
    assert api.service.blobs.local_path(dataset["id"]).read_bytes() == content


def test_deleting_a_dataset_removes_its_bytes_once_no_job_needs_them(api):
    dataset = api.upload()
    path, experiment = api.service.blobs.local_path(dataset), api.submit(dataset)
    assert experiment in problem(api.admin.delete(f"/datasets/{dataset}"), 409)
    api.admin.post(f"/experiments/{experiment}/cancel")
    assert api.admin.delete(f"/datasets/{dataset}").status_code == 204
    assert not path.exists()
    problem(api.admin.get(f"/datasets/{dataset}"), 404)
    problem(api.admin.delete(f"/datasets/{dataset}"), 404)


@pytest.mark.parametrize(
    ("dictionary", "cause"),
    [
        ({"Urea": {"unit": "mg/dL"}}, "Did you mean 'urea'"),
        ({"urea": {"units": "mg/dL"}}, "Did you mean 'unit'"),
        ({"urea": {"codings": [{"code": "3094-0"}]}}, "urea.codings.0.system"),
        ({"urea": {"label": "a\0b"}}, "NUL"),
    ],
)
def test_a_faulty_dictionary_says_why(sqlite_api, dictionary, cause):
    path = f"/datasets/{sqlite_api.upload()}/dictionary"
    assert cause in problem(sqlite_api.admin.put(path, json=dictionary), 422)


def test_a_dictionary_replaces_the_one_before(api):
    dataset = api.upload()
    ok(api.admin.put(f"/datasets/{dataset}/dictionary", json={"urea": {"unit": "mg/dL"}}))
    ok(api.admin.put(f"/datasets/{dataset}/dictionary", json={"age": {"unit": "a"}}))
    dictionary = ok(api.admin.get(f"/datasets/{dataset}"))["dictionary"]
    assert {name: entry["unit"] for name, entry in dictionary.items()} == {"age": "a"}


@pytest.mark.parametrize("cursor", ["x", "é", "MQ==", "WyJ4IiwieCJd"])
def test_a_foreign_cursor_is_refused(sqlite_api, cursor):
    assert "cursor" in problem(sqlite_api.admin.get("/datasets", params={"cursor": cursor}), 422)


def test_pages_stay_in_step_while_rows_come_and_go(api):
    made = [api.upload() for _ in range(4)]
    first = ok(api.admin.get("/datasets", params={"limit": 2}))
    api.upload()
    api.admin.delete(f"/datasets/{made[2]}")
    second = ok(api.admin.get("/datasets", params={"limit": 2, "cursor": first["next_cursor"]}))
    assert [item["id"] for item in first["items"] + second["items"]] == made[::-1]


def test_a_file_whose_line_breaks_curl_removed_is_refused_with_the_right_option(sqlite_api):
    joined = csv(cohort()).replace(b"\n", b"")
    assert "--data-binary" in problem(
        sqlite_api.admin.post("/datasets", content=joined, headers=CURL), 422
    )
    assert "--data-binary" not in problem(sqlite_api.admin.post("/datasets", content=joined), 422)


def columns_of(dataset):
    return {column["name"]: column for column in dataset["profile"]["columns"]}


def test_overrides_are_kept_with_an_upload_and_used_by_its_experiments(api):
    frame = cohort().rename(columns={"urea": "močovina"})
    content = frame.to_csv(index=False, sep="|", decimal=",").encode("cp1250")
    read = {"separator": "|", "encoding": "cp1250", "decimal": ","}
    dataset = ok(api.admin.post("/datasets", params=read, content=content), 201)
    assert (dataset["read"], columns_of(dataset)["močovina"]["type"]) == (read, "numeric")
    experiment = api.submit(dataset["id"], trusted=["močovina"], read={"header_row": 1})
    assert ok(api.admin.get(f"/experiments/{experiment}"))["spec"]["read"] == read | {
        "header_row": 1
    }
    assert ok(api.admin.get(f"/experiments/{experiment}/spec"))["read"] == {"header_row": 1}


@pytest.mark.parametrize(
    ("query", "cause"),
    [("seperator=x", "Did you mean 'separator'"), ("encoding=zlib", "query.encoding")],
)
def test_a_faulty_override_says_why(sqlite_api, query, cause):
    assert cause in problem(sqlite_api.admin.post(f"/datasets?{query}", content=csv(cohort())), 422)


def test_a_dataset_is_read_another_way_without_a_second_upload(api):
    content = cohort().to_csv(index=False).encode().replace(b"urea", "močovina".encode("cp1250"))
    first = ok(api.admin.post("/datasets?name=stays&encoding=cp1252", content=content), 201)
    entries = {"moèovina": {"unit": "mg/dL"}, "age": {"type": "bookkeeping"}}
    ok(api.admin.put(f"/datasets/{first['id']}/dictionary", json=entries))
    second = ok(api.admin.post(f"/datasets/{first['id']}/reread?encoding=cp1250"), 201)
    assert (second["name"], second["sha256"]) == ("stays", first["sha256"])
    assert ("močovina" in columns_of(second), list(second["dictionary"])) == (True, ["age"])
    assert columns_of(second)["age"]["set_aside"]
    overrules = str([guess["overrule"] for guess in second["profile"]["guesses"]])
    assert ("separator" in overrules, "encoding" in overrules) == (True, False)
    assert api.admin.delete(f"/datasets/{first['id']}").status_code == 204
    assert api.service.blobs.local_path(second["id"]).read_bytes() == content


REDCAP = """\
Variable / Field Name,Form Name,Field Type,Field Label,"Choices, Calculations, OR Slider Labels"
urea,labs,text,Urea nitrogen,
stage,labs,radio,Stage,"1, Early | 2, Middle | 3, Late"
absent,labs,text,Not exported,
"""


def test_a_redcap_dictionary_changes_the_profile_and_later_experiments(sqlite_api):
    dataset = sqlite_api.upload(cohort(399).assign(stage=[1, 2, 3] * 133))

    def put(text):
        headers = {"Content-Type": "text/csv"}
        return sqlite_api.admin.put(
            f"/datasets/{dataset}/dictionary", content=text, headers=headers
        )

    described = ok(put(REDCAP))
    assert (described["dictionary"]["urea"]["label"], len(described["dictionary"])) == (
        "Urea nitrogen",
        2,
    )
    assert {level["name"] for level in columns_of(described)["stage"]["levels"]} == {
        "Early",
        "Middle",
        "Late",
    }
    path = f"/experiments/{sqlite_api.submit(dataset, dictionary={'stage': {'known': 'before'}})}"
    stage = ok(sqlite_api.admin.get(path))["spec"]["dictionary"]["stage"]
    assert (stage["levels"]["3"], stage["known"]) == ("Late", "before")
    assert ok(sqlite_api.admin.get(f"{path}/spec"))["dictionary"] == {"stage": {"known": "before"}}
    assert "none of" in problem(put(REDCAP.replace("urea,", "a,").replace("tage", "b")), 422)
    assert "MRN-1" not in problem(put("id,age\nMRN-1,60\nMRN-2,61\n"), 422)
    assert ok(sqlite_api.admin.get(f"/datasets/{dataset}")) == described
