"""Turn a text file's bytes into UTF-8."""

import codecs

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.tables.safe_errors import guarded

# One code page only: among a table's digits, a few Windows-1252 accents can pass for any other.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def as_utf8(content: bytes, encoding: str | None = None) -> tuple[bytes, str, list[Notice]]:
    """The text as UTF-8, the encoding that it was in, and a notice if that one is a doubtful guess.

    Without `encoding`, the text must be Unicode or Windows-1252.
    """
    if encoding:
        return _recoded(content, encoding), encoding, []
    if content.isascii() and b"\0" not in content:  # spares most runs a slow import
        return content, "utf-8", []
    import chardet

    encoding = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            "The file is binary, or text in an unknown encoding. Save it as CSV in UTF-8, or name "
            "its encoding, as in `read: {encoding: cp1250}`."
        )
    if encoding in ("ascii", "utf-8"):
        return content, "utf-8", []
    message = (
        f"The text was read as {encoding}. If any letters look wrong, save it as UTF-8, or name "
        "its encoding, as in `read: {encoding: cp1250}`."
    )
    is_unicode = encoding.casefold().startswith("utf")
    notices = [] if is_unicode else [Notice(code="layout", message=message)]
    return _recoded(content, encoding), codecs.lookup(encoding).name, notices


def _recoded(content: bytes, encoding: str) -> bytes:
    return guarded(
        lambda: content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}").encode(),
        f"The text is not in {encoding}. Name another encoding under `read`, or save it as UTF-8.",
    )
