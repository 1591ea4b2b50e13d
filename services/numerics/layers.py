"""What the neural networks share. Importing this imports PyTorch.

Every random number comes from a NumPy generator. PyTorch's own is global, so folds on other
threads would disturb it, and it differs between devices.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


def one_torch_thread() -> None:
    """Folds already run side by side. Call this on the thread that will compute."""
    torch.set_num_threads(1)


def tensor(array: NDArray[Any], device: str | torch.device) -> torch.Tensor:
    """Floats become float32, and integers int64."""
    dtype = np.int64 if array.dtype.kind in "iu" else np.float32
    return torch.from_numpy(np.ascontiguousarray(array, dtype)).to(device)


def parameter(initial: NDArray[Any], device: str) -> torch.Tensor:
    return tensor(initial, device).requires_grad_()
