"""Records that hold arrays, in a file whose arrays every reader maps rather than copies.

The arrays come first, then a pickle of the rest, then that pickle's position. Keep it in a private
folder. As a second guard, the only names that it may hold are those of featpick's data classes.
"""

import dataclasses
import io
import mmap
import pickle
from enum import Enum
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csc_array

_ALIGNMENT = 64
_POSITION_BYTES = 8
_OWN_MODULES = "featpick.services."
_OTHER_CLASSES = {
    (csc_array.__module__, "csc_array"),
    *(("datetime", name) for name in ("date", "datetime", "timedelta", "timezone")),
}


def write_mapped(value: object, file: IO[bytes]) -> None:
    rest = io.BytesIO()
    _Writer(rest, file).dump(value)
    file.write(rest.getvalue() + file.tell().to_bytes(_POSITION_BYTES))


def read_mapped(path: Path) -> Any:
    """Raises `pickle.UnpicklingError` if the file names anything but data.

    The arrays can be written to, which Numba's cached kernels expect, but a write stays private.
    """
    with path.open("rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    return _Reader(mapping).load()


def _array(dtype: str, shape: tuple[int, ...], order: Any, at: int, *, source: mmap.mmap) -> Any:
    return np.frombuffer(source, dtype, prod(shape), at).reshape(shape, order=order)


def _scalar(dtype: str, value: bytes) -> Any:
    return np.frombuffer(value, dtype)[0]


class _Writer(pickle.Pickler):
    def __init__(self, rest: IO[bytes], arrays: IO[bytes]) -> None:
        super().__init__(rest, pickle.HIGHEST_PROTOCOL)
        self._arrays = arrays

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, np.generic):
            return _scalar, (value.dtype.str, value.tobytes())
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            return NotImplemented
        self._arrays.write(bytes(-self._arrays.tell() % _ALIGNMENT))
        at, order = self._arrays.tell(), "F" if value.flags.f_contiguous else "C"
        self._arrays.write(value.ravel(order).view(np.uint8).data)  # type: ignore[arg-type]
        return _array, (value.dtype.str, value.shape, order, at)


class _Reader(pickle.Unpickler):
    def __init__(self, mapping: mmap.mmap) -> None:
        start = int.from_bytes(mapping[-_POSITION_BYTES:])
        super().__init__(io.BytesIO(mapping[start:-_POSITION_BYTES]))
        self._makers = {"_array": partial(_array, source=mapping), "_scalar": _scalar}

    def find_class(self, module: str, name: str) -> Any:
        if module == __name__ and name in self._makers:
            return self._makers[name]
        if (module, name) in _OTHER_CLASSES:
            return super().find_class(module, name)
        if module.startswith(_OWN_MODULES) and _is_data(found := super().find_class(module, name)):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not one of featpick's data classes")


def _is_data(found: object) -> bool:
    return (
        isinstance(found, type)
        and found.__module__.startswith(_OWN_MODULES)
        and (dataclasses.is_dataclass(found) or issubclass(found, BaseModel | Enum | tuple))
    )
