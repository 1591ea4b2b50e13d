"""Read the files of SAS, SPSS and Stata."""

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from featpick.services.spec.reading import Read
from featpick.services.tables.arrow import Cells, from_texts, is_text
from featpick.services.tables.decoding import as_utf8
from featpick.services.tables.table import Table, check_size, table_of
from featpick.services.tables.time_formats import as_formatted
from featpick.services.tables.unpacking import check_growth

# SAS transport, and Stata before version 14.
_STATES_NO_ENCODING = re.compile(rb"HEADER|<stata_dta><header><release>117|[\x68-\x73]")


def read_statistical(extension: str, content: bytes, asked: Read) -> Table:
    """`extension` is the usual one of the file's format: sas7bdat, xport, sav or dta."""
    import pyreadstat

    as_bytes = bool(_STATES_NO_ENCODING.match(content) or (asked.encoding and extension != "dta"))
    read = partial(
        getattr(pyreadstat, f"read_{extension}"),
        encoding="latin1" if as_bytes else None,
        disable_datetime_conversion=True,
    )
    _, about = read(io.BytesIO(content), metadataonly=True)
    rows = about.number_rows or 0
    check_size(rows, about.number_columns)
    cells = rows * about.number_columns
    check_growth(8 * cells, cells / len(content))
    frame = _read_stata(content) if extension == "dta" else read(io.BytesIO(content))[0]
    columns = [
        as_formatted(
            _labelled(pa.array(cells, from_pandas=True), about.variable_value_labels.get(name, {})),
            extension,
            about.original_variable_types.get(name) or "",
        )
        for name, cells in frame.items()
    ]
    captions = {
        name: caption
        for name, caption in about.column_names_to_labels.items()
        if caption and caption != name
    }
    table = replace(table_of(list(frame), columns), captions=captions)
    return _decoded(table, asked.encoding) if as_bytes else table


def _read_stata(content: bytes) -> Any:
    """pandas is several times as fast as pyreadstat here."""
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        return pd.read_stata(io.BytesIO(content), convert_categoricals=False, convert_dates=False)


def _labelled(cells: Cells, labels: Mapping[Any, str]) -> Cells:
    """A variable whose every value has a label is a category; a few labels leave it a quantity."""
    if not labels:
        return cells
    distinct = cells.unique().drop_null()
    found = [labels.get(value) for value in distinct.to_pylist()]
    return cells if None in found else _replaced(cells, distinct, found)


def _decoded(table: Table, encoding: str | None) -> Table:
    """Text that was read a byte to a letter, in the encoding that it really has."""
    columns = dict(table.columns)
    distinct = {
        name: cells.unique().drop_null() for name, cells in columns.items() if is_text(cells.type)
    }
    groups = [columns, table.captions.values(), *(texts.to_pylist() for texts in distinct.values())]
    lines = (text.replace("\n", " ") for texts in groups for text in texts)
    content, encoding, notices = as_utf8("\n".join(lines).encode("latin-1"), encoding)
    decoded = iter(content.decode(errors="replace").split("\n"))
    names = {name: next(decoded) for name in columns}
    captions = {names[name]: next(decoded) for name in table.captions}
    for name, texts in distinct.items():
        columns[name] = _replaced(columns[name], texts, list(islice(decoded, len(texts))))
    return replace(
        table,
        columns={names[name]: cells for name, cells in columns.items()},
        captions=captions,
        notices=tuple(notices),
        read=Read(encoding=encoding),
    )


def _replaced(cells: Cells, distinct: Cells, texts: list[Any]) -> Cells:
    return from_texts(texts).take(pc.index_in(cells, distinct))
