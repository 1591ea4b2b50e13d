"""Move data between Arrow and NumPy.

Arrow's own converters import pandas, which takes longer than reading most tables.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from featpick.services.numerics.arrays import Bools, Floats, Ints

Cells = Any
"""An Arrow array, chunked or not; pyarrow ships no types."""


def from_numpy(values: NDArray[Any]) -> Cells:
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Sequence[str]) -> Cells:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def to_numpy(cells: Cells, null: np.generic) -> NDArray[Any]:
    """A writable copy, with the type of `null` and that value in the empty cells."""
    kind, cast = _type_and_cast(null.dtype.char)
    if cells.type != kind:
        cells = pc.call_function("cast", [cells], cast)
    values, start = np.empty(len(cells), null.dtype), 0
    for chunk in filter(len, cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]):
        (validity, stored), end = chunk.buffers(), chunk.offset + len(chunk)
        own = values[start : (start := start + len(chunk))]
        own[:] = np.frombuffer(stored, null.dtype, end)[chunk.offset :]
        if chunk.null_count:  # where gaps are many, this is several times as fast as `coalesce`
            gaps = np.unpackbits(
                ~np.frombuffer(validity, np.uint8, (end + 7) // 8), count=end, bitorder="little"
            )
            own[gaps[chunk.offset :].view(bool).nonzero()] = null
    return values


@cache
def _type_and_cast(code: str) -> tuple[Any, Any]:
    kind = pa.from_numpy_dtype(np.dtype(code))
    return kind, pc.CastOptions.unsafe(kind)


def to_floats(cells: Cells) -> Floats:
    return to_numpy(cells, np.float64("nan"))


def to_flags(cells: Cells) -> Bools:
    return to_numpy(cells, np.uint8(0)).view(np.bool_)


def matching(texts: Cells, pattern: str) -> Bools:
    return to_flags(pc.match_substring_regex(texts, pattern))


def spellings(cells: Cells) -> tuple[Cells, Ints]:
    """The distinct values as text, in order of appearance, and each row's; -1 for an empty cell."""
    try:
        texts = cells.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, or bytes that are not text
        texts = pa.nulls(len(cells), pa.string())
    coded = pa.chunked_array(getattr(texts, "chunks", [texts])).combine_chunks().dictionary_encode()
    return coded.dictionary, to_numpy(coded.indices, np.int32(-1))


def taken(cells: Cells, rows: Ints) -> Cells:
    """A chunked array of the cells at `rows`, empty where that is -1."""
    valid = np.packbits(rows >= 0, bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(np.maximum(rows, 0).astype(np.int64))]
    found = cells.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers))
    return found if isinstance(found, pa.ChunkedArray) else pa.chunked_array([found])


def without(cells: Cells, emptied: Bools) -> Cells:
    return taken(cells, np.where(emptied, -1, np.arange(len(cells))))


def zero_padded(numerals: Cells) -> Ints:
    """The cells that start with 0 and another digit; ten times as fast as a pattern."""
    found, start = [np.empty(0, np.intp)], 0
    for chunk in filter(len, numerals.chunks):
        bounds, text = _bounds_and_bytes(chunk)
        if bounds.item(-1) - bounds.item(0) > len(chunk) - chunk.null_count:  # not all one digit
            zeros = np.flatnonzero(text.take(bounds[:-1], mode="clip") == ord("0"))
            zeros = zeros[text.take(bounds.take(zeros) + 1, mode="clip") - ord("0") < 10]
            found.append(start + zeros[bounds[zeros + 1] - bounds[zeros] > 1])
        start += len(chunk)
    return np.concatenate(found)


def may_hold_digits(texts: Cells) -> bool:
    """A quick test of an array of text, which may be misled by the array that it is a slice of."""
    return bool(re.search(rb"\d", texts.buffers()[2] or b""))


def some_texts(texts: Cells, count: int) -> set[bytes]:
    """Up to `count` different cells, from evenly spaced places in the first chunk's text."""
    bounds, text = _bounds_and_bytes(next(filter(len, texts.chunks)))
    first, last = bounds.item(0), bounds.item(-1)
    places = np.arange(first, last, (last - first) // count + 1, dtype=bounds.dtype)
    ends = bounds.searchsorted(places, "right")
    spans = zip(bounds[ends - 1].tolist(), bounds[ends].tolist(), strict=True)
    return {text[start:end].tobytes() for start, end in spans}


def translated(texts: Cells, table: bytes) -> Cells:
    """The texts with one ASCII character put for another, by a table from `bytes.maketrans`."""

    def of_chunk(chunk: Cells) -> Cells:
        *layout, text = chunk.buffers()
        buffers = [*layout, pa.py_buffer(bytes(text or b"").translate(table))]
        return pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset)

    return pa.chunked_array(map(of_chunk, texts.chunks), texts.type)


def _bounds_and_bytes(chunk: Cells) -> tuple[Ints, NDArray[np.uint8]]:
    """An array of text as Arrow stores it: cell n runs from `bounds[n]` to `bounds[n + 1]`."""
    _, offsets, text = chunk.buffers()
    width = "int64" if isinstance(chunk, pa.LargeStringArray) else "int32"
    bounds = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)[chunk.offset :]
    return bounds, np.frombuffer(text or b"", np.uint8)


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: Any) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(test(kind) for test in (*tests, pa.types.is_null))


def is_moment(kind: Any) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_duration(kind))
