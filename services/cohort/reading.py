"""Read a file into a table. Its content tells its format, since an upload has no file name."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pyarrow import parquet

from featpick.services import limits
from featpick.services.cohort.delimited import read_delimited
from featpick.services.cohort.statistical import read_statistical
from featpick.services.cohort.table import Table, check_size, table_of
from featpick.services.cohort.unpacking import check_growth, unpacked
from featpick.services.cohort.workbooks import read_workbook
from featpick.services.errors import FeatpickError, InputError, LimitError

T = TypeVar("T")


def read_table(path: Path) -> Table:
    content = _guarded(partial(_contents, path), f"The file {path.name!r} cannot be opened.")
    sha256 = hashlib.sha256(content).hexdigest()
    content = _guarded(
        partial(unpacked, content), "The compressed file is damaged or was cut short."
    )
    name, read = next(
        ((name, read) for signature, name, read in _FORMATS if re.match(signature, content, re.S)),
        ("text", read_delimited),
    )
    table = _guarded(
        partial(read, content),
        f"The {name} file cannot be read: it is damaged, cut short or protected by a password.",
    )
    return replace(table, sha256=sha256)


def _guarded(read: Callable[[], T], fault: str) -> T:
    """A library's error may quote a cell, so ours keeps no link to it."""
    try:
        return read()
    except FeatpickError:
        raise
    except MemoryError:
        error: InputError = LimitError("The table is over the limit of this machine's memory.")
    except Exception:
        error = InputError(fault)
    raise error


def _contents(path: Path) -> bytes:
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}.")
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder; name one file.")
    if path.stat().st_size > limits.MAX_DECOMPRESSED_BYTES:
        limit = limits.MAX_DECOMPRESSED_BYTES / 2**30
        raise LimitError(f"The file is larger than the limit of {limit:g} GiB.")
    return path.read_bytes()


def _read_parquet(content: bytes) -> Table:
    about = parquet.read_metadata(pa.BufferReader(content))
    check_size(about.num_rows, about.num_columns)
    stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    cells = about.num_rows * about.num_columns
    check_growth(max(stored, 8 * cells), max(stored, cells) / len(content))
    texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
    file = parquet.ParquetFile(
        pa.BufferReader(content), metadata=about, read_dictionary=texts, pre_buffer=False
    )
    arrow = file.read(use_threads=False)
    arrow.validate(full=True)
    return table_of(arrow.column_names, arrow.columns)


_FORMATS: list[tuple[bytes, str, Callable[[bytes], Table]]] = [
    (rb"PAR1[\0-\x1f]|PARE[^ -~]", "Parquet", _read_parquet),
    (rb"PK\x03\x04|\xd0\xcf\x11\xe0", "Excel", read_workbook),
    (rb"\0{12}\xc2\xea\x81\x60", "SAS", partial(read_statistical, "sas7bdat")),
    (rb"HEADER RECORD\*{7}", "SAS transport", partial(read_statistical, "xport")),
    (rb"\$FL[23]", "SPSS", partial(read_statistical, "sav")),
    (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "Stata", partial(read_statistical, "dta")),
]
