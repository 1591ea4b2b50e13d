import json
import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from featpick.services.common.errors import InputError
from featpick.services.store.source_settings import SourceSettings
from featpick.services.store.sources import check_reference, is_reference
from featpick.services.store.sources.references import resolve


def test_with_no_source_configured_every_reference_is_refused(tmp_path, site, fetcher):
    (tmp_path / "a.csv").write_text("x\n1\n")
    fetch = fetcher({})
    for reference in (f"file://{tmp_path}/a.csv", f"{site.url}/a.csv", "s3://b/a.csv", "sql:w/v"):
        with pytest.raises(InputError, match=r"No \w+: source is configured"):
            check_reference(reference, fetch.settings)
        fetch.refuses(reference, "source is configured")
    assert site.requests == []


@pytest.mark.parametrize("scheme", ["http", "ftp", "postgresql"])
def test_other_schemes_are_refused_without_quoting_them(scheme, site, fetcher):
    reference = site.url.replace("https://", f"{scheme}://analyst:hunter2@") + "/a.csv"
    assert is_reference(reference)
    assert "hunter2" not in fetcher({"site": site.url}).refuses(reference, "must start with file:")


@pytest.mark.parametrize("name", ["3f2a9c", "ds_01-a", "/srv/a.csv", "a.csv", "../a:b", ""])
def test_ids_and_bare_paths_are_not_references(name):
    assert not is_reference(name)


def test_sources_are_read_from_json_and_from_separate_variables(monkeypatch):
    listed = {"exports": "file:///srv/exports", "warehouse": {"views": ["research.icu"]}}
    monkeypatch.setenv("FEATPICK_SOURCES", json.dumps(listed))
    monkeypatch.setenv("FEATPICK_SOURCES__WAREHOUSE__URL", "postgresql://r:hunter2@127.0.0.1/w")
    monkeypatch.setenv("FEATPICK_SOURCES__PORTAL__URL", "https://127.0.0.1/exports")
    monkeypatch.setenv("FEATPICK_SOURCES__PORTAL__HEADERS__AUTHORIZATION", "Bearer hunter2")
    monkeypatch.setenv("FEATPICK_STORE__URL", "s3://bucket/featpick/")

    settings = SourceSettings()

    schemes = {name: source.scheme for name, source in settings.sources.items()}
    assert schemes == {"exports": "file", "warehouse": "sql", "portal": "https"}
    assert list(settings.sources["portal"].headers) == ["authorization"]
    assert (settings.store.name, settings.store.key("a")) == ("bucket", "featpick/a")
    assert "hunter2" not in repr(settings) + settings.model_dump_json()


@pytest.mark.parametrize(
    "source",
    [
        "http://127.0.0.1/hunter2",
        "https://analyst:hunter2@127.0.0.1/",
        "https://127.0.0.1/?token=hunter2",
        "file://hunter2/srv",
        "postgresql://reader:hunter2@127.0.0.1/warehouse",
        {"url": "s3://bucket", "secret_access_key": "hunter2"},
        {"url": "https://127.0.0.1/", "password": "hunter2"},
    ],
)
def test_a_bad_source_stops_start_up_without_showing_its_secret(source):
    with pytest.raises(ValidationError, match=r"sources\.bad") as caught:
        SourceSettings(sources={"bad": source})
    assert "hunter2" not in str(caught.value)


def test_the_manuals_references_match_the_manuals_sources():
    page = (Path(__file__).parents[2] / "docs/reference/sources.md").read_text()
    sources = SourceSettings(
        sources=json.loads(re.search(r"```json(.*?)```", page, re.S)[1])
    ).sources
    references = re.findall(r"`(\w+:[^`]+)`", page.partition("## Configuring")[0])
    named = [resolve(reference, sources).source_name for reference in references]
    assert named == ["exports", "exports", "portal", "portal", "lake", "lake", "warehouse"]
