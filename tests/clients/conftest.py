import pytest
from playwright.sync_api import sync_playwright

from featpick import Client
from tests.clients.browsing import PATIENCE_MS
from tests.clients.ward import QUICK, ward
from tests.servers import ADMIN_KEY, Serve, program

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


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


@pytest.fixture(scope="session")
def doubtful(client):
    """A finished experiment with a leak that was set aside, and a suspected one that was kept."""
    frame = ward()
    died = frame["died"] == "yes"
    frame["gloom"] = 2.1 * died + frame.pop("weight")
    frame["days on ward, total"] = 9 * died + frame.pop("sodium")
    fields = QUICK | {"positive": "no", "rows": [{"column": "pulse", "at_least": -2}]}
    experiment = client.submit(client.upload(frame, "leaky ward"), "died", **fields)
    client.wait(experiment, progress=False)
    return experiment


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright keeps an event loop running while it is open."""
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def faults():
    """A test that provokes a refusal takes the browser's note of it out of this list."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, service, faults):
    """A tab of real Chromium. Any console error or outside request fails the test."""

    def note_if_outside(request):
        if not request.url.startswith((f"{service.url}/", "data:")):
            faults.append(request.url)

    with browser.new_context(base_url=service.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note_if_outside)
        context.on("console", lambda line: line.type == "error" and faults.append(line.text))
        context.on("weberror", lambda raised: faults.append(raised.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield context.new_page()
