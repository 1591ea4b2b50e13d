"""A token bucket for each caller."""

import math
from time import monotonic

from starlette.exceptions import HTTPException


class RateLimit:
    """Each bucket holds one minute's allowance, and refills steadily."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: dict[str, float] = {}

    def spend(self, caller: str, cost: float) -> None:
        now = monotonic()
        full_at = max(self._full_at.get(caller, now), now) + cost * 60 / self._per_minute
        if (early := full_at - now - 60) > 0:
            raise HTTPException(
                429,
                f"This key has passed its limit of {self._per_minute:,} requests a minute.",
                {"Retry-After": str(math.ceil(early))},
            )
        self._full_at[caller] = full_at
