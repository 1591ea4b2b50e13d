"""Background work that repeats."""

import logging
from collections.abc import Callable
from threading import Event, Thread
from typing import Self

log = logging.getLogger(__name__)


class BackgroundLoop:
    """Inside a `with` block, calls `action` at once, then every `seconds` and whenever woken."""

    def __init__(self, name: str, action: Callable[[], None], seconds: float | None) -> None:
        self._name, self._action, self._seconds = name, action, seconds
        self._woken = Event()
        self._is_over = False
        self._thread = Thread(target=self._repeat, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._woken.set()

    def _repeat(self) -> None:
        is_failing = False
        while not self._is_over:
            try:
                self._action()
            except Exception:
                if not is_failing:  # one line for each outage
                    log.exception("background work failing", extra={"work": self._name})
                is_failing = True
            else:
                if is_failing:
                    log.info("background work recovered", extra={"work": self._name})
                is_failing = False
            self._woken.wait(self._seconds)
            self._woken.clear()
