"""NumPy arrays as fields of a record: their type, shape and bytes, and never a pickle."""

import base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _packed(array: NDArray[Any]) -> tuple[str, tuple[int, ...], str]:
    return array.dtype.str, array.shape, base64.b64encode(array.tobytes()).decode()


def _unpacked(given: Any) -> Any:
    if isinstance(given, np.ndarray):
        return given
    dtype, shape, text = given
    return np.frombuffer(bytearray(base64.b64decode(text)), dtype).reshape(shape)


StoredArray = Annotated[NDArray[Any], PlainValidator(_unpacked), PlainSerializer(_packed)]
