"""Read the files of SAS, SPSS and Stata."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from featpick.services.cohort.arrow import Cells
from featpick.services.cohort.table import Table, check_size, table_of
from featpick.services.cohort.unpacking import check_growth


def read_statistical(extension: str, content: bytes) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{extension}")
    _, about = read(io.BytesIO(content), metadataonly=True, output_format="dict")
    rows = about.number_rows or 0
    check_size(rows, about.number_columns)
    cells = rows * about.number_columns
    check_growth(8 * cells, cells / len(content))
    columns, about = read(io.BytesIO(content), output_format="dict")
    labels = about.variable_value_labels
    return table_of(
        list(columns), [_labelled(values, labels.get(name, {})) for name, values in columns.items()]
    )


def _labelled(values: Sequence[Any], labels: Mapping[Any, str]) -> Cells:
    """A variable whose every value has a label is a category; a few labels leave it a quantity."""
    cells = pa.array(values, from_pandas=True)
    if labels and labels.keys() >= set(cells.unique().drop_null().to_pylist()):
        return pa.array([labels.get(value) for value in values], pa.string())
    return cells
