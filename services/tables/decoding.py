"""Turn a text file's bytes into UTF-8."""

from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice

# One code page only: among a table's digits, a few Windows-1252 accents can pass for any other.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def as_utf8(content: bytes) -> tuple[bytes, list[Notice]]:
    if content.isascii() and b"\0" not in content:  # spares most runs a slow import
        return content, []
    import chardet

    encoding = chardet.detect(
        content, max_bytes=len(content), include_encodings=_ENCODINGS, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            "The file is binary, or text in an unknown encoding. Save it as CSV in UTF-8, or as "
            "Excel, Parquet, SAS, SPSS or Stata."
        )
    if encoding in ("ascii", "utf-8"):
        return content, []
    message = f"The text was read as {encoding}. If any letters look wrong, save it as UTF-8."
    is_unicode = encoding.casefold().startswith("utf")
    notices = [] if is_unicode else [Notice(code="layout", message=message)]
    return content.decode(encoding).encode(), notices
