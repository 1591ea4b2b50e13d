"""A path or a DataFrame as the file that the client uploads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, BinaryIO

from featpick.services.common.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def as_file(data: "pd.DataFrame | str | os.PathLike[str]") -> Iterator[tuple[BinaryIO, str]]:
    """An open file, and a name for it."""
    if isinstance(data, str | os.PathLike):
        try:
            file: BinaryIO = Path(data).expanduser().open("rb")
        except OSError as error:
            raise InputError(f"cannot read {os.fspath(data)!r}: {error.strerror}.") from None
        with file:
            yield file, Path(data).name
    else:
        with TemporaryFile() as file:
            _write_parquet(data, file)
            file.flush()
            yield file, "DataFrame"


def _write_parquet(frame: "pd.DataFrame", file: BinaryIO) -> None:
    """What `featpick.run` would read from it; `to_parquet` refuses a column of mixed types."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    from featpick.services.tables.frames import table_from_frame

    if not isinstance(frame, pd.DataFrame):
        raise InputError("`upload` takes a pandas DataFrame or a path to a file.")
    table = table_from_frame(frame)
    categories = pd.DataFrame(columns=sorted(table.categorical), dtype="category")
    declaration = pa.Schema.from_pandas(categories, preserve_index=False).metadata
    pq.write_table(pa.table(table.columns, metadata=declaration), file)
