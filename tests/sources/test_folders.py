import os
import stat

import pytest

from featpick.services.common.errors import InputError, LimitError
from featpick.services.store.sources import check_reference, folders
from featpick.services.store.sources.references import resolve

TABLE = b"age,died\n61,0\n"


@pytest.fixture
def root(tmp_path):
    for folder in ("exports/2026", "exports-private"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "exports/2026/a.csv").write_bytes(TABLE)
    (tmp_path / "exports-private/a.csv").write_bytes(b"private")
    return tmp_path / "exports"


@pytest.fixture
def fetch(root, fetcher):
    return fetcher({"exports": root.as_uri()})


@pytest.mark.parametrize(
    "written",
    [
        "file://{root}/2026/a.csv",
        "file:{root}/2026/a.csv",
        "FILE://localhost{root}//2026/a.csv",
        "file:exports/2026/a.csv",
    ],
)
def test_every_usual_spelling_reads_the_file(written, root, fetch):
    assert fetch(written.format(root=root)) == TABLE
    assert stat.S_IMODE(fetch.destination.stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["first day.csv", "Überleben #2?.csv", "top 5%.csv", "..a.csv"])
def test_odd_names_work_as_typed_and_as_escaped(name, root, fetch):
    (root / name).write_bytes(TABLE)
    assert fetch(f"file://{root}/{name}") == fetch((root / name).as_uri()) == TABLE


@pytest.mark.parametrize(
    "written",
    [
        "file://{root}/../exports-private/a.csv",
        "file://{root}/%2e%2e/exports-private/a.csv",
        "file://{root}/..%2Fexports-private%2Fa.csv",
        "file://{root}-private/a.csv",
        "file:exports/../exports-private/a.csv",
        "file:exports/%2F{root}-private/a.csv",
        "file:exports-private/a.csv",
        "file://127.0.0.1{root}/2026/a.csv",
        "file://{root}/2026/a.csv%00",
        "file://{root}/\ud800",
        "file://{root}/" + "a" * 300,
        "file://{root}/" + "%" + "25" * 2000,
        "file://{root}/" + "%" + "25" * 900,
        "file://{root}/2026",
        "file://{root}",
        "file:",
    ],
    ids=lambda written: ascii(written[:50]),
)
def test_nothing_but_a_file_inside_the_folder_is_read(written, root, fetch):
    reference = written.format(root=root)
    with pytest.raises(InputError):
        check_reference(reference, fetch.settings)
    fetch.refuses(reference, "reference|regular file")


def test_links_work_inside_the_folder_and_to_the_folder(root, tmp_path, fetcher):
    (root / "latest.csv").symlink_to("2026/a.csv")
    (tmp_path / "mount").symlink_to(root)
    fetch = fetcher({"exports": f"file://{tmp_path}/mount/"})
    assert fetch(f"file://{tmp_path}/mount/latest.csv") == TABLE


@pytest.mark.parametrize(
    ("link", "target", "asked"),
    [
        ("a.csv", "../exports-private/a.csv", "a.csv"),
        ("out", "../exports-private", "out/a.csv"),
        ("loop.csv", "loop.csv", "loop.csv"),
    ],
)
def test_a_link_that_leaves_the_folder_looks_like_a_missing_file(link, target, asked, root, fetch):
    when_missing = fetch.refuses(f"file:exports/{asked}", "no readable regular file")
    (root / link).symlink_to(target)
    assert fetch.refuses(f"file:exports/{asked}", "no readable regular file") == when_missing


@pytest.mark.parametrize("supports_dir_fd", [os.supports_dir_fd, set()], ids=["posix", "windows"])
def test_a_link_that_appears_after_the_check_is_not_followed(
    supports_dir_fd, root, fetch, monkeypatch
):
    monkeypatch.setattr(os, "supports_dir_fd", supports_dir_fd)
    assert fetch("file:exports/2026/a.csv") == TABLE
    realpath = os.path.realpath

    def resolve_then_swap(path, **options):
        resolved = realpath(path, **options)
        if resolved.endswith("2026/a.csv") and not (root / "old").exists():
            (root / "2026").rename(root / "old")
            (root / "2026").symlink_to("../exports-private")
        return resolved

    monkeypatch.setattr(os.path, "realpath", resolve_then_swap)
    fetch.refuses("file:exports/2026/a.csv", "no readable regular file")


def test_a_named_pipe_is_refused_without_waiting(root, fetch):
    os.mkfifo(root / "pipe.csv")
    fetch.refuses("file:exports/pipe.csv", "no readable regular file")


def test_the_services_own_folder_is_never_a_source(tmp_path, fetcher):
    fetch = fetcher({"everything": tmp_path.as_uri()})
    fetch.settings.home.mkdir()
    (fetch.settings.home / "admin.key").write_text("key")
    fetch.refuses("file:everything/home/admin.key", "no readable regular file")


def test_the_byte_limit_is_exact_and_applies_at_submission(root, fetcher):
    sources, reference = {"exports": root.as_uri()}, "file:exports/2026/a.csv"
    assert fetcher(sources, source_max_bytes=len(TABLE))(reference) == TABLE
    with pytest.raises(LimitError, match="FEATPICK_SOURCE_MAX_BYTES"):
        check_reference(reference, fetcher(sources, source_max_bytes=len(TABLE) - 1).settings)


def test_a_file_that_changes_while_it_is_copied_is_refused(root, fetch):
    reference = resolve("file:exports/2026/a.csv", fetch.settings.sources)
    chunks = folders.read(reference.source, reference, fetch.settings)
    next(chunks)
    (root / "2026/a.csv").write_bytes(TABLE + b"70,1\n")
    with pytest.raises(InputError, match="still being written"):
        list(chunks)


def test_a_folder_need_be_mounted_only_on_workers(tmp_path, fetcher):
    fetch = fetcher({"exports": f"file://{tmp_path}/elsewhere"})
    check_reference("file:exports/a.csv", fetch.settings)
    fetch.refuses("file:exports/a.csv", "not mounted on this worker")
