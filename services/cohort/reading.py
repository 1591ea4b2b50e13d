"""Read a file into a table, whatever its format."""

import hashlib
from pathlib import Path

import pyarrow as pa
from pyarrow import csv, parquet

from featpick.services.cohort.table import Table
from featpick.services.errors import InputError


def read_table(path: Path) -> Table:
    try:
        content = path.read_bytes()
        stream = pa.BufferReader(content)
        if content.startswith(b"PAR1"):
            arrow = parquet.ParquetFile(stream).read()
        else:
            arrow = csv.read_csv(
                pa.input_stream(stream, "gzip" if content.startswith(b"\x1f\x8b") else None),
                convert_options=csv.ConvertOptions(
                    null_values=["", "?", "NA", "NULL"], strings_can_be_null=True
                ),
            )
        return Table.of(arrow, hashlib.sha256(content).hexdigest())
    except (OSError, pa.ArrowException):
        pass
    raise InputError("The file cannot be read as CSV or Parquet.")
