"""Where matrix products run: NumPy on "cpu", PyTorch on any other device name."""

import importlib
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
