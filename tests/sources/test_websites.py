import gzip
import time

import pytest

from featpick.services.common.errors import LimitError

TABLE = b"age,died\n61,0\n"
TOKEN = "Bearer hunter2"


@pytest.fixture
def portal(site):
    site.pages |= {"/exports/a.csv": TABLE, "/exports-private/a.csv": b"private"}
    return {
        "url": f"{site.url}/exports",
        "ca_bundle": site.ca_bundle,
        "headers": {"Authorization": TOKEN},
    }


@pytest.fixture
def fetch(portal, fetcher):
    return fetcher({"portal": portal})


def test_a_file_is_fetched_with_the_sources_credentials(site, fetch):
    assert fetch(f"{site.url}/exports/a.csv") == fetch("https:portal/a.csv") == TABLE
    assert [headers["Authorization"] for _, headers in site.requests] == [TOKEN, TOKEN]


def test_a_name_with_a_space_works_as_typed_and_as_escaped(site, fetch):
    site.pages["/exports/first%20day.csv"] = TABLE
    assert fetch("https:portal/first day.csv") == fetch("https:portal/first%20day.csv") == TABLE


def test_the_most_specific_source_supplies_the_credentials(site, portal, fetcher):
    whole_site = {**portal, "url": site.url, "headers": {"Authorization": "other"}}
    fetcher({"all": whole_site, "portal": portal})(f"{site.url}/exports/a.csv")
    assert site.requests[0][1]["Authorization"] == TOKEN


@pytest.mark.parametrize(
    "written",
    [
        "https://{host}/exports-private/a.csv",
        "https://{host}/exports/../exports-private/a.csv",
        "https://{host}/exports/%2E%2e/exports-private/a.csv",
        "https://{host}/exports/%252e%252e/exports-private/a.csv",
        "https://{host}/exports/..;/exports-private/a.csv",
        "https://{host}/exports/..%2fexports-private/a.csv",
        "https://{host}/exports/..\\exports-private\\a.csv",
        "https://{host}/exports/\uff0e\uff0e/exports-private/a.csv",
        "https://{host}/exports//a.csv",
        "https://{host}/exports/a.csv?token=hunter2",
        "https://{host}/exports/a.csv%0d%0aX-Injected:%201",
        "https://analyst:hunter2@{host}/exports/a.csv",
        "https://{host}@{other}/exports/a.csv",
        "https://{other}#@{host}/exports/a.csv",
        "https://{other}/exports/a.csv",
        "https:portal//{other}/a.csv",
    ],
    ids=ascii,
)
def test_a_reference_outside_the_source_sends_no_request(written, site, proxy, fetch):
    host, other = (f"127.0.0.1:{server.server_port}" for server in (site, proxy))
    assert "hunter2" not in fetch.refuses(written.format(host=host, other=other), "reference")
    assert site.requests == proxy.requests == []


def test_a_redirect_is_not_followed(site, fetch):
    elsewhere = f"{site.url}/exports-private/a.csv"
    site.pages["/exports/moved.csv"] = lambda handler: handler.reply(302, {"Location": elsewhere})
    fetch.refuses("https:portal/moved.csv", "redirects are not followed")
    assert [path for path, _ in site.requests] == ["/exports/moved.csv"]


def test_the_environments_proxy_is_not_used(proxy, fetch):
    assert fetch("https:portal/a.csv") == TABLE
    assert proxy.requests == []


def test_an_untrusted_server_is_not_sent_the_credentials(site, portal, fetcher):
    fetch = fetcher({"portal": {**portal, "ca_bundle": None}})
    fetch.refuses("https:portal/a.csv", "certificate is not trusted")
    assert site.requests == []


def test_a_missing_ca_bundle_is_named(portal, fetcher, tmp_path):
    fetch = fetcher({"portal": {**portal, "ca_bundle": tmp_path / "absent.pem"}})
    fetch.refuses("https:portal/a.csv", "ca_bundle cannot be loaded")


def test_no_failure_shows_the_credentials(site, portal, fetch, fetcher):
    site.pages["/exports/denied.csv"] = lambda handler: handler.send_error(403, f"bad {TOKEN}")
    assert "hunter2" not in fetch.refuses("https:portal/denied.csv", "answered 403 Forbidden")

    mistyped = fetcher({"portal": {**portal, "headers": {"Authorization": f"{TOKEN}\n"}}})
    assert "hunter2" not in mistyped.refuses("https:portal/a.csv", "transfer failed")


def test_a_transfer_that_is_cut_short_is_not_taken_for_the_file(site, fetch):
    site.pages["/exports/a.csv"] = lambda handler: handler.reply(200, {"Content-Length": 99}, TABLE)
    fetch.refuses("https:portal/a.csv", "transfer failed")


def test_compressed_content_is_left_for_the_reader_to_unpack(site, fetch):
    packed = gzip.compress(TABLE)
    encoding = {"Content-Encoding": "gzip"}
    site.pages["/exports/a.csv"] = lambda handler: handler.reply(200, encoding, packed)
    assert fetch("https:portal/a.csv") == packed


@pytest.mark.parametrize("headers", [{}, {"Content-Length": 10**9}])
def test_bytes_are_capped_whether_or_not_they_are_announced(headers, site, portal, fetcher):
    site.pages["/exports/a.csv"] = lambda handler: handler.reply(200, headers, TABLE * 100)
    fetch = fetcher({"portal": portal}, source_max_bytes=1000)
    fetch.refuses("https:portal/a.csv", "limit of 1,000 bytes", LimitError)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nX-Slow: "])
def test_a_server_that_trickles_is_given_up_on(start, site, portal, fetcher):
    def trickle(handler):
        handler.wfile.write(start)
        for _ in range(200):
            handler.wfile.write(b"x")
            time.sleep(0.05)

    site.pages["/exports/a.csv"] = trickle
    fetch = fetcher({"portal": portal}, source_max_seconds=0.4)
    fetch.refuses("https:portal/a.csv", "limit of 0.4 seconds", LimitError)
