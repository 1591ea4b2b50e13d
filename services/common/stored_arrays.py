"""NumPy arrays as fields of a record, kept in NumPy's own format and never pickled."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _to_text(array: NDArray[Any]) -> str:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return base64.b64encode(buffer.getbuffer()).decode()


def _from_text(given: Any) -> Any:
    return np.load(io.BytesIO(base64.b64decode(given))) if isinstance(given, str) else given


StoredArray = Annotated[NDArray[Any], PlainValidator(_from_text), PlainSerializer(_to_text)]
