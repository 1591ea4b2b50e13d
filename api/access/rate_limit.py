"""Limiting how often each caller may do something."""

import math
from time import monotonic

from starlette.exceptions import HTTPException


class Buckets:
    """A token bucket for each caller: it holds one period's allowance, and refills steadily."""

    def __init__(self, allowance: int, period_seconds: float) -> None:
        self.allowance = allowance
        self._period = period_seconds
        self._full_at: dict[str | None, float] = {}

    def take(self, caller: str | None, cost: float = 1) -> float:
        """0 if the bucket held that much; otherwise nothing is taken, and the seconds to wait."""
        now = monotonic()
        full_at = max(self._full_at.get(caller, now), now) + cost * self._period / self.allowance
        if (early := full_at - now - self._period) > 0:
            return early
        self._full_at[caller] = full_at
        return 0


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._buckets = Buckets(per_minute, 60)

    def spend(self, caller: str, cost: float) -> None:
        """Count `cost` requests against the caller, or raise a 429."""
        if wait := self._buckets.take(caller, cost):
            raise HTTPException(
                429,
                f"This key has passed its limit of {self._buckets.allowance:,} requests a minute.",
                {"Retry-After": str(math.ceil(wait))},
            )
