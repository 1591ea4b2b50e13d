"""What the neural networks share. Importing this imports PyTorch.

Every random number comes from a NumPy generator. PyTorch's own is global, so folds on other
threads would disturb it, and it differs between devices.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

_SQUARE_MEMORY = 0.999
_LEAST_SPREAD = 1e-8


def one_torch_thread() -> None:
    """Folds already run side by side. Call this on the thread that will compute."""
    torch.set_num_threads(1)


def tensor(array: NDArray[Any], device: str | torch.device) -> torch.Tensor:
    """Floats become float32, and integers int64."""
    dtype = np.int64 if array.dtype.kind in "iu" else np.float32
    return torch.from_numpy(np.ascontiguousarray(array, dtype)).to(device)


@dataclass
class Adam:
    """Steps on one tensor that holds every parameter.

    On networks this small, `torch.optim` spends longer on its bookkeeping than on the step.
    """

    parameters: torch.Tensor
    momentum: float = 0.9

    def __post_init__(self) -> None:
        self._mean = torch.zeros_like(self.parameters)
        self._square = torch.zeros_like(self.parameters)
        self._steps = 0

    def step(self, gradient: torch.Tensor, rate: float) -> None:
        self._steps += 1
        self._mean.lerp_(gradient, 1 - self.momentum)
        self._square.lerp_(gradient * gradient, 1 - _SQUARE_MEMORY)
        warmth = (1 - _SQUARE_MEMORY**self._steps) ** 0.5
        spread = self._square.sqrt().add_(_LEAST_SPREAD * warmth)
        length = rate * warmth / (1 - self.momentum**self._steps)
        self.parameters.addcdiv_(self._mean, spread, value=-length)


@dataclass
class Nesterov:
    """Stochastic gradient descent with Nesterov's momentum, used as `Adam` is."""

    parameters: torch.Tensor
    momentum: float

    def __post_init__(self) -> None:
        self._velocity = torch.zeros_like(self.parameters)

    def step(self, gradient: torch.Tensor, rate: float) -> None:
        self._velocity.mul_(self.momentum).add_(gradient)
        self.parameters.sub_(gradient.add(self._velocity, alpha=self.momentum), alpha=rate)
