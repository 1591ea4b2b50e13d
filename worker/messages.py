"""What a supervisor sends to its compute process, and what it gets back."""

import os
from dataclasses import dataclass, field
from typing import Any, Self

from featpick.services.common.errors import FeatpickError, InputError, StorageError, places
from featpick.services.numerics.devices import is_gpu_full
from featpick.services.store.jobs.experiments import Failure
from featpick.services.store.jobs.tasks import GPU_FULL, Claim


@dataclass(frozen=True)
class Run:
    """One attempt at a task."""

    claim: Claim
    outputs: dict[str, bytes]  # of lower stages, less those that the process already holds
    device: str
    dataset_id: str  # the id that a snapshot is to be stored under


@dataclass(frozen=True)
class Done:
    """A task's value."""

    value: Any = None
    opening_seconds: float = 0  # spent on reading the data first


@dataclass(frozen=True)
class Fault:
    """Why an attempt gave no value."""

    failure: Failure
    retryable: bool = False  # another attempt could succeed
    places: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, error: Exception) -> Self:
        """Only the product's own messages are kept: any other can quote a patient's value."""
        kind, trail = type(error).__name__, places(error)
        match error:
            case InputError():
                return cls(Failure("invalid_input", str(error)))
            case FeatpickError():
                return cls(Failure("unavailable", str(error)))
            case MemoryError():
                return cls(Failure("out_of_memory", "a task needed more memory than there is"))
            case StorageError():
                return cls(Failure("crashed", str(error)), True, trail)
            case OSError():
                cause = os.strerror(error.errno) if isinstance(error.errno, int) else kind
                return cls(Failure("crashed", f"storage failed: {cause}"), True, trail)
            case _ if is_gpu_full(error):
                return cls(GPU_FULL, True, trail)
        message = f"a fault in featpick: {kind} at {trail[-1]}; please report it"
        return cls(Failure("internal_error", message), False, trail)
