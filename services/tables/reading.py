"""Read a file into a table. Its content tells its format, since an upload has no file name."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from featpick.services.common import limits
from featpick.services.common.errors import InputError, LimitError
from featpick.services.spec.reading import Read
from featpick.services.tables.delimited import read_delimited
from featpick.services.tables.header_check import check_names
from featpick.services.tables.parquet import read_parquet
from featpick.services.tables.safe_errors import guarded, unreadable
from featpick.services.tables.sas_spss_stata import read_statistical
from featpick.services.tables.table import Table
from featpick.services.tables.unpacking import unpacked
from featpick.services.tables.workbooks import read_workbook


def read_table(path: Path, read: Read | None = None) -> Table:
    """Read the file at `path`, guessing whatever `read` leaves open.

    Raises InputError, which never quotes a cell, if the file is not a table.
    """
    asked = read or Read()
    content = guarded(partial(_contents, path), f"The file {path.name!r} cannot be opened.")
    sha256 = hashlib.sha256(content).hexdigest()
    content = guarded(
        partial(unpacked, content), "The compressed file is damaged or was cut short."
    )
    name, reader = format_of(content)
    table = guarded(partial(reader, content, asked), unreadable(name))
    table = replace(table, sha256=sha256)
    return guarded(partial(as_asked, table, asked), unreadable(name))


def format_of(content: bytes) -> tuple[str, Callable[[bytes, Read], Table]]:
    """The name and the reader of the format that a file starts like."""
    return next(
        ((name, reader) for start, name, reader in _FORMATS if re.match(start, content, re.S)),
        ("text", read_delimited),
    )


def as_asked(table: Table, asked: Read) -> Table:
    """Apply the overrides that hold for any table, and refuse one whose names are values."""
    general = asked.model_dump(include={"decimal", "date_order", "join_records"})
    table = replace(
        table,
        asked=asked,
        read=table.read.model_copy(update=general),
        decimal=asked.decimal or table.decimal,
    )
    if table.read.header_row is None:  # otherwise the reader has judged the header
        check_names(table)
    return table


def _contents(path: Path) -> bytes:
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}.")
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder; name one file.")
    if path.stat().st_size > limits.MAX_DECOMPRESSED_BYTES:
        limit = limits.MAX_DECOMPRESSED_BYTES / 2**30
        raise LimitError(f"The file is larger than the limit of {limit:g} GiB.")
    return path.read_bytes()


_FORMATS: list[tuple[bytes, str, Callable[[bytes, Read], Table]]] = [
    (rb"PAR1[\0-\x1f]|PARE[^ -~]", "Parquet", lambda content, _: read_parquet(content)),
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "Excel", read_workbook),
    (rb"\0{12}\xc2\xea\x81\x60", "SAS", partial(read_statistical, "sas7bdat")),
    (rb"HEADER RECORD\*{7}", "SAS transport", partial(read_statistical, "xport")),
    (rb"\$FL[23]", "SPSS", partial(read_statistical, "sav")),
    (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "Stata", partial(read_statistical, "dta")),
]
