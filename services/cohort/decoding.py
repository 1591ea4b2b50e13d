"""Turn a text file's bytes into UTF-8."""

import re

from featpick.services.errors import InputError
from featpick.services.results import Notice

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Without Baltic and ISO 8859-2, for which "Tromsø" and "µg" pass, or CP949, for which "°C" does.
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp866", "cp874"),
    *("mac-roman", "cp932", "gb18030", "big5", "euc-kr"),
)
_WESTERN_WORDS = b"name and age of the patient, idade"
_PASSAGE = re.compile(rb"(?s).{1,4096}[^,;\t\r\n]*")
_CELL = re.compile(rb"[^,;\t\r\n]+")
_PASSAGES_READ = 64


def as_utf8(content: bytes) -> tuple[bytes, list[Notice]]:
    if content.isascii() and b"\0" not in content:
        return content, []
    import chardet

    encoding = chardet.detect(
        _excerpt(content), include_encodings=_UNICODE + _CODE_PAGES, no_match_encoding=None
    )["encoding"]
    if encoding is None:
        raise InputError(
            "The file is binary, or text in an unknown encoding. Save it as CSV in UTF-8, or as "
            "Excel, Parquet, SAS, SPSS or Stata."
        )
    if encoding in ("ascii", "utf-8"):
        return content, []
    message = f"The text was read as {encoding}. If any letters look wrong, save it as UTF-8."
    is_usual = encoding.casefold().startswith(("utf", "windows-1252"))
    notices = [] if is_usual else [Notice(code="layout", message=message)]
    return content.decode(encoding, "replace").encode(), notices


def _excerpt(content: bytes) -> bytes:
    """The distinct cells that are not ASCII, since chardet's models know words and not digits.

    A few Western words follow, which settle a lone "°C" or "è" in favour of Windows-1252.
    """
    if b"\0" in content[:100]:  # UTF-16 and UTF-32 cannot be cut at single bytes
        return content
    passages = [found for found in _PASSAGE.finditer(content) if not found[0].isascii()]
    spread = passages[:: len(passages) // _PASSAGES_READ + 1]
    cells = dict.fromkeys(cell for found in spread for cell in _CELL.findall(found[0]))
    return b"\t".join([*(cell for cell in cells if not cell.isascii()), _WESTERN_WORDS])
