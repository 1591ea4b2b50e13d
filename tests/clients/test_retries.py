"""The client against scripted replies, with time that passes only when it sleeps."""

from types import SimpleNamespace

import httpx
import pytest

from featpick import connection
from featpick.client import Client, ExperimentError, InputError, ServiceError


class Script(httpx.BaseTransport):
    """Gives its replies in turn, and the last one for ever."""

    def __init__(self, *replies):
        self.replies, self.bodies = list(replies), []

    def handle_request(self, request):
        self.bodies.append(request.read())
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return reply

    def client(self, **options):
        return Client("http://127.0.0.1", "key", transport=self, **options)


def problem(status, **headers):
    headers = {"Content-Type": "application/problem+json", **headers}
    return httpx.Response(status, json={"detail": "the cause", "request_id": "r"}, headers=headers)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr(connection, "time", clock)
    return slept


@pytest.fixture
def table(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    return tmp_path / "a.csv"


def test_an_upload_that_was_turned_away_is_sent_whole_after_the_pause_asked_for(table, pauses):
    busy, created = problem(429, **{"Retry-After": "7"}), httpx.Response(201, json={"id": "d"})
    script = Script(httpx.ConnectError("refused"), busy, created)
    assert script.client().upload(table) == "d"
    assert (script.bodies, pauses[1]) == ([b"x\n1\n"] * 3, 7)


@pytest.mark.parametrize("reply", [httpx.ReadTimeout("slow"), httpx.Response(504), problem(503)])
def test_an_upload_that_may_have_arrived_is_not_sent_again(reply, table):
    script = Script(reply)
    with pytest.raises(ServiceError):
        script.client().upload(table)
    assert len(script.bodies) == 1


def test_retries_slow_down_and_end_with_the_last_cause(pauses):
    with pytest.raises(ServiceError, match="the cause"):
        Script(httpx.Response(502), problem(503)).client(retry_seconds=60).experiment("e")
    assert 50 <= sum(pauses) <= 60
    assert pauses[0] <= 0.25 < 5 <= pauses[-1]


def test_a_service_that_is_not_up_is_named_once_while_the_client_waits(caplog):
    with pytest.raises(ServiceError):
        Script(httpx.ConnectError("refused")).client().experiment("e")
    assert caplog.messages == ["no answer from 127.0.0.1: refused (retrying for up to 120 seconds)"]


@pytest.mark.parametrize("fault", ["CERTIFICATE_VERIFY_FAILED", "WRONG_VERSION_NUMBER"])
def test_a_tls_fault_that_will_not_pass_is_reported_at_once(fault, pauses):
    with pytest.raises(ServiceError, match=fault):
        Script(httpx.ConnectError(f"[SSL: {fault}]")).client().experiment("e")
    assert pauses == []


def test_a_reply_from_something_else_is_named_as_such():
    with pytest.raises(ServiceError, match="404 Not Found, but not from featpick"):
        Script(httpx.Response(404, html="<h1>nginx</h1>")).client().experiment("e")


def test_waiting_outlasts_an_outage_and_gives_a_failures_cause():
    def state(status, error=None):
        progress = {"done": 0, "total": None}
        return httpx.Response(200, json={"status": status, "progress": progress, "error": error})

    failed = state("failed", {"message": "out of memory"})
    script = Script(state("running"), httpx.ReadError("reset"), problem(503), failed)
    with pytest.raises(ExperimentError, match="experiment e failed: out of memory"):
        script.client().wait("e")


@pytest.mark.parametrize(
    ("url", "key", "named"),
    [
        (None, "key", "FEATPICK_URL"),
        ("127.0.0.1", "key", "http://"),
        ("http://127.0.0.1", "", "KEY"),
    ],
)
def test_a_missing_address_or_key_is_named(url, key, named, monkeypatch):
    monkeypatch.delenv("FEATPICK_URL", raising=False)
    monkeypatch.delenv("FEATPICK_KEY", raising=False)
    with pytest.raises(InputError, match=named):
        Client(url, key)
