"""Read a dictionary from a file: featpick's own, in JSON or YAML, or REDCap's."""

import re
from pathlib import Path

from featpick.services.common.errors import InputError
from featpick.services.dictionaries.redcap_dictionary import from_redcap
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.spec.faults import validated
from featpick.services.spec.files import parsed_file
from featpick.services.spec.reading import Read
from featpick.services.tables.reading import read_table
from featpick.services.tables.safe_errors import guarded

# A workbook or an archive, or the first heading of REDCap's download or of its API.
_TABLE = re.compile(
    rb'PK\x03\x04|\xd0\xcf|\x1f\x8b|[^\w{\[]*(variable\W+field name|field_name)"?[,;\t]', re.I
)


def dictionary_from_file(path: Path) -> Dictionary:
    """The entries in the file at `path`, whose content tells its kind."""
    start = guarded(lambda: _start(path), f"cannot read the dictionary {path.name!r}.")
    if _TABLE.match(start.replace(b"\0", b"")):
        table = read_table(path, Read(header_row=1))
        rows = zip(*(cells.to_pylist() for cells in table.columns.values()), strict=True)
        return from_redcap(dict(zip(table.names, row, strict=True)) for row in rows)
    parsed = parsed_file(path, "dictionary")
    if isinstance(parsed, list) and parsed and all(isinstance(row, dict) for row in parsed):
        return from_redcap(parsed)
    if not isinstance(parsed, dict) or not all(isinstance(e, dict | None) for e in parsed.values()):
        raise InputError(
            "the dictionary must be REDCap's, or give each column an entry, such as "
            "`lactate: {unit: mmol/L, known: before}`."
        )
    return {
        str(name): validated(Entry, entry or {}, f"dictionary.{name}")
        for name, entry in parsed.items()
    }


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)
