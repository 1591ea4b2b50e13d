import traceback

import pytest

from featpick.services.common.errors import InputError
from featpick.services.store.source_settings import SourceSettings
from featpick.services.store.sources import check_reference, snapshot
from tests.sources.hosts import S3Bucket, s3_server, web_server


@pytest.fixture(autouse=True)
def _no_cloud_credentials(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def s3_endpoint():
    with s3_server() as endpoint:
        yield endpoint


@pytest.fixture
def bucket(s3_endpoint):
    return S3Bucket.create(s3_endpoint)


@pytest.fixture
def site(tmp_path):
    with web_server(tmp_path / "ca.pem") as server:
        yield server


@pytest.fixture
def proxy(monkeypatch):
    """A server that the environment names as the proxy for everything."""
    with web_server() as server:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url)
            monkeypatch.setenv(name.upper(), server.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield server


class Fetcher:
    """Takes a reference through both steps, as the API and then a worker do."""

    def __init__(self, folder, sources, **limits):
        self.settings = SourceSettings(home=folder / "home", sources=sources, **limits)
        self.destination = folder / "snapshot"

    def __call__(self, reference):
        check_reference(reference, self.settings)
        snapshot(reference, self.settings, self.destination)
        return self.destination.read_bytes()

    def refuses(self, reference, match, error=InputError):
        """Check that the worker's step refuses and leaves no file; give what a log would show."""
        with pytest.raises(error, match=match) as caught:
            snapshot(reference, self.settings, self.destination)
        assert not self.destination.exists()
        return "".join(traceback.format_exception(caught.value, limit=0))


@pytest.fixture
def fetcher(tmp_path):
    return lambda sources, **limits: Fetcher(tmp_path, sources, **limits)
