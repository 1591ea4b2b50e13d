"""Keeps a compute process warm between tasks, and knows what it holds."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from featpick.services.store.settings import Settings
from featpick.services.store.tasks import Claim
from featpick.worker.messages import Done, Fault, Forget, Run
from featpick.worker.process import ComputeProcess

# Moving to another experiment means reading its data, so a turn lasts long enough to repay that.
_SHORTEST_TURN_SECONDS = 2
_TURN_PER_OPENING = 4


@dataclass(frozen=True)
class Held:
    experiment_id: str
    stage: int  # the outputs of all lower stages are held
    turn_ends: float
    used_at: float


class WarmProcess:
    held: Held | None
    is_fresh: bool  # it has served no earlier experiment
    _process: ComputeProcess

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start()

    @property
    def preferred(self) -> str | None:
        """The experiment whose turn here has not run out."""
        held = self.held
        return held.experiment_id if held and time.monotonic() < held.turn_ends else None

    def prepare_for(self, claim: Claim, check: Callable[[], None]) -> int:
        """Get ready for `claim`, and give the lowest stage whose outputs have yet to be sent."""
        if self.held and self.held.experiment_id != claim.experiment_id:
            self.forget(check)
        if not self._process.is_alive:
            self.replace()
        return self.held.stage if self.held else 0

    def run(self, run: Run, check: Callable[[], None]) -> Done | Fault:
        """If `check` raises, the process is still at work until `replace` or `close`."""
        reply = self._process.ask(run, check)
        if isinstance(reply, Done):
            moment = time.monotonic()
            turn = max(_SHORTEST_TURN_SECONDS, _TURN_PER_OPENING * reply.opening_seconds)
            turn_ends = self.held.turn_ends if self.held else moment + turn
            self.held = Held(run.claim.experiment_id, max(run.claim.stage, 0), turn_ends, moment)
        elif reply.failure.code == "invalid_input":
            self.forget(check)
        else:
            self.replace()
        return reply

    def forget(self, check: Callable[[], None]) -> None:
        self.held, self.is_fresh = None, False
        if isinstance(self._process.ask(Forget(), check), Fault):
            self.replace()

    def replace(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        self._process.kill()

    def _start(self) -> None:
        self.held, self.is_fresh = None, True
        self._process = ComputeProcess(self._settings)
