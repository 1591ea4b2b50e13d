"""Take a pandas DataFrame as a table."""

from typing import Any

import pyarrow as pa

from featpick.services.cohort.table import Table


def table_from_frame(frame: Any) -> Table:
    return Table.of(pa.Table.from_pandas(frame, preserve_index=False))
