"""`https:` sources: files under a URL prefix, with no redirect and no proxy."""

import ssl
from http import HTTPStatus
from urllib.parse import quote

import httpx

from featpick.services.store.source_settings import SourceSettings, Website
from featpick.services.store.sources.references import Reference
from featpick.services.store.sources.transfer import (
    CONNECT_SECONDS,
    Chunks,
    check_size,
    too_slow,
    unreadable,
)


def read(website: Website, reference: Reference, settings: SourceSettings) -> Chunks:
    url = "/".join([website.url.rstrip("/"), *(quote(part) for part in reference.segments)])
    try:
        with _client(website, reference, settings) as client, client.stream("GET", url) as reply:
            _require_the_file(reply, reference)
            check_size(int(reply.headers.get("Content-Length", 0)), settings)
            yield from reply.iter_raw()  # the reader decompresses, under its own limit
    except httpx.ReadTimeout:
        raise too_slow(settings) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise unreadable(reference, _cause(error)) from None


def _client(website: Website, reference: Reference, settings: SourceSettings) -> httpx.Client:
    try:
        trusted = ssl.create_default_context(cafile=website.ca_bundle)
    except OSError:
        raise unreadable(reference, "its ca_bundle cannot be loaded") from None
    headers = {name: value.get_secret_value() for name, value in website.headers.items()}
    return httpx.Client(
        verify=trusted,
        headers={**headers, "Accept-Encoding": "identity"},
        timeout=httpx.Timeout(settings.source_max_seconds, connect=CONNECT_SECONDS),
        follow_redirects=False,
        trust_env=False,
    )


def _require_the_file(reply: httpx.Response, reference: Reference) -> None:
    if reply.is_redirect:
        raise unreadable(reference, "the server redirects, and redirects are not followed")
    if reply.status_code != HTTPStatus.OK:
        phrase = httpx.codes.get_reason_phrase(reply.status_code)
        raise unreadable(reference, f"the server answered {reply.status_code} {phrase}")


def _cause(error: Exception) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted (check the source's ca_bundle)"
    return f"the transfer failed ({type(error).__name__})"
