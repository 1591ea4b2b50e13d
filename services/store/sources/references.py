"""From the text of a reference to a configured source and a path inside it.

Only the path's segments survive this step. Whatever is then fetched is addressed from the
source's own settings, so no host, bucket or connection string is ever taken from a user.
Refusals do not quote the reference, since users put passwords in URLs.
"""

import re
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from featpick.services.common.errors import InputError, suggestion
from featpick.services.store.source_settings import Source, SqlSource

MAX_REFERENCE_LENGTH = 2000
SCHEMES = ("file", "https", "s3", "sql")


@dataclass(frozen=True)
class Reference:
    source_name: str
    source: Source
    segments: tuple[str, ...]


@dataclass(frozen=True)
class Address:
    """A URL in comparable form. `host` is None in the short form, `scheme:source/path`."""

    scheme: str
    host: str | None
    segments: tuple[str, ...]


def is_reference(name: str) -> bool:
    """Whether `name` starts with a URL scheme, supported or not, as no dataset id does."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", name) is not None


def resolve(name: str, sources: Mapping[str, Source]) -> Reference:
    if len(name) > MAX_REFERENCE_LENGTH:
        raise InputError(f"A reference may be at most {MAX_REFERENCE_LENGTH:,} characters long.")
    address = parse(name)
    _refuse_unsafe(address)
    candidates = {key: source for key, source in sources.items() if source.scheme == address.scheme}
    if not candidates:
        raise InputError(
            f"No {address.scheme}: source is configured. Upload the file, or ask an administrator "
            "to add one to FEATPICK_SOURCES."
        )
    reference = (_by_name if address.host is None else _by_url)(address, candidates)
    if reference is None:
        raise InputError(
            f"The reference is not under a configured {address.scheme}: source "
            f"({', '.join(candidates)})."
        )
    _require_a_dataset(reference)
    return reference


def parse(url: str) -> Address:
    scheme, _, path = url.partition(":")
    scheme, host = scheme.lower(), None
    if scheme not in SCHEMES:
        raise InputError("A reference must start with file:, https:, s3: or sql:.")
    if scheme == "https" and ("?" in path or "#" in path):
        raise InputError("An https: reference may not have a query or a fragment.")
    if scheme == "file" and sys.platform == "win32":
        path = _windows_path_as_url(path)
    if path.startswith("//") and scheme != "sql":
        host, _, path = path[2:].partition("/")
        host = host.lower()
    if scheme == "file":
        host = "" if host == "localhost" or (host is None and path.startswith("/")) else host
        path = re.sub("/+", "/", path)
    if scheme == "https" and host:
        host = host.removesuffix(":443")
    segments = path.strip("/").split("/") if path.strip("/") else []
    escaped = scheme in ("file", "https")  # S3 keys and view names are literal
    return Address(scheme, host, tuple(unquote(part) if escaped else part for part in segments))


def _windows_path_as_url(path: str) -> str:
    """Accept backslashes, and a drive in either case after any number of slashes."""
    path = path.replace("\\", "/")
    return re.sub(r"^/*([A-Za-z]):(?=/|$)", lambda drive: f"///{drive[1].upper()}:", path)


def _refuse_unsafe(address: Address) -> None:
    if address.host and "@" in address.host:
        raise InputError("A reference may not hold a user name or password.")
    if not all(_is_plain(segment) for segment in address.segments):
        raise InputError(
            "A reference may not hold '.', '..', an empty part, a backslash, an encoded slash or "
            "a control character."
        )


def _is_plain(segment: str) -> bool:
    """Whether a segment names one entry, however often a server decodes or normalises it."""
    while (decoded := unicodedata.normalize("NFKC", unquote(segment))) != segment:
        segment = decoded
    only_dots = not segment.partition(";")[0].strip(". ")  # Java servers read "..;" as ".."
    return not only_dots and not re.search(r"[/\\\x00-\x1f\x7f\ud800-\udfff]", segment)


def _by_name(address: Address, sources: Mapping[str, Source]) -> Reference | None:
    name = address.segments[0].lower() if address.segments else ""
    return Reference(name, sources[name], address.segments[1:]) if name in sources else None


def _by_url(address: Address, sources: Mapping[str, Source]) -> Reference | None:
    """The source with the longest prefix, compared by whole segments."""
    matches = []
    for name, source in sources.items():
        root = parse(str(source.url))
        depth = len(root.segments)
        if (address.host, address.segments[:depth]) == (root.host, root.segments):
            matches.append(Reference(name, source, address.segments[depth:]))
    return min(matches, key=lambda match: len(match.segments), default=None)


def _require_a_dataset(reference: Reference) -> None:
    name, source, path = reference.source_name, reference.source, "/".join(reference.segments)
    if isinstance(source, SqlSource) and path not in source.views:
        raise InputError(
            f"The source {name!r} does not list that view.{suggestion(path, source.views)}"
        )
    if not path:
        raise InputError(f"The reference names the source {name!r} but no file in it.")
