"""The unit of work that a thread or a worker runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """Steps of one stage are independent; they may read the outputs of lower stages."""

    key: str
    stage: int
    uses_torch: bool
