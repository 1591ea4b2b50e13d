import pytest

from featpick import Client
from tests.clients.ward import QUICK, ward
from tests.servers import ADMIN_KEY, Serve


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Serve(home=tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url, ADMIN_KEY, trust_env=False) as connected:
        yield connected


@pytest.fixture(scope="session")
def dataset(client):
    return client.upload(ward(), "ward")


@pytest.fixture(scope="session")
def finished(client, dataset):
    experiment = client.submit(dataset, "died", **QUICK)
    client.wait(experiment, progress=False)
    return experiment


@pytest.fixture
def key_with(service):
    def create(*scopes):
        return service.client.post("/keys", json={"name": "test", "scopes": scopes}).json()["key"]

    return create
