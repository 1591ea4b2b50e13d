"""Where matrix products run: NumPy on "cpu", PyTorch on any other device name."""

import importlib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from featpick.services.numerics.arrays import Floats

Tensor = Any
"""An array on a device, used through the array API alone."""


@dataclass(frozen=True)
class Device:
    name: str

    @cached_property
    def xp(self) -> Any:
        """The array API namespace."""
        return np if self.name == "cpu" else importlib.import_module("array_api_compat.torch")

    def put(self, array: Floats, dtype: DTypeLike = np.float32) -> Tensor:
        return self.xp.asarray(np.ascontiguousarray(array, dtype), device=self.name)

    def get(self, tensor: Tensor) -> Floats:
        return np.asarray(self.xp.asarray(tensor, device="cpu"))


def gpu_fault(name: str) -> str | None:
    """Why PyTorch cannot compute on the device `name`, or None if it can.

    A GPU that PyTorch's build has no kernels for is still "available", and still accepts a copy.
    So this runs a plain kernel and a matrix product, and reads the answer back.
    """
    try:
        ones = importlib.import_module("torch").ones(8, 8, device=name)
        total = float(((ones + 1) @ ones).sum())
    except Exception as error:  # raised before any data is on the device, so safe to show
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None if total == 2 * 8**3 else "it gave a wrong answer to a test"


def is_gpu_full(error: BaseException) -> bool:
    """PyTorch's allocator, the CUDA runtime and CUDA's libraries each say so in their own way."""
    wordings = r"CUDA (error: )?out of memory|CU[A-Z]+_STATUS_ALLOC_FAILED"
    return isinstance(error, RuntimeError) and re.search(wordings, str(error)) is not None
