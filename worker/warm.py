"""Keeps a compute process alive between tasks, and tracks which experiment it has open."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from featpick.services.common.processes import ChildProcess, Limits, ProcessError, StartError
from featpick.services.store.files import scratch
from featpick.services.store.jobs.experiments import Failure
from featpick.services.store.jobs.tasks import Claim
from featpick.services.store.settings import Settings
from featpick.worker.messages import Done, Fault, Run

_RUNNER = "featpick.worker.compute:TaskRunner"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# Moving to another experiment means reading its data, so a turn lasts long enough to repay that.
_SHORTEST_TURN_SECONDS = 2
_TURN_PER_OPENING = 4

Check = Callable[[], None]
"""Called while a task runs. If it raises, the process is killed."""


@dataclass(frozen=True)
class OpenExperiment:
    experiment_id: str
    stage: int  # the process holds the outputs of all lower stages
    turn_ends: float
    used_at: float


class WarmProcess:
    opened: OpenExperiment | None
    is_fresh: bool  # it has served no earlier experiment
    _process: ChildProcess

    def __init__(self, settings: Settings, scratch_dir: Path) -> None:
        self._settings, self._scratch_dir = settings, scratch_dir
        self._start()

    @property
    def preferred(self) -> str | None:
        """The open experiment's id, until its turn on this worker runs out."""
        opened = self.opened
        return opened.experiment_id if opened and time.monotonic() < opened.turn_ends else None

    def prepare_for(self, claim: Claim, check: Check) -> int:
        """Get ready for `claim`, and give the lowest stage whose outputs have yet to be sent."""
        if self.opened and self.opened.experiment_id != claim.experiment_id:
            self.forget(check)
        if not self._process.is_alive:
            self.replace()
        return self.opened.stage if self.opened else 0

    def run(self, run: Run, check: Check) -> Done | Fault:
        reply = self._call("run", run, check=check)
        if isinstance(reply, Done):
            moment = time.monotonic()
            turn = max(_SHORTEST_TURN_SECONDS, _TURN_PER_OPENING * reply.opening_seconds)
            turn_ends = self.opened.turn_ends if self.opened else moment + turn
            stage = max(run.claim.stage, 0)
            self.opened = OpenExperiment(run.claim.experiment_id, stage, turn_ends, moment)
        elif reply.failure.code == "invalid_input":
            self.forget(check)
        else:
            self.replace()
        return reply

    def forget(self, check: Check) -> None:
        """Drop the open experiment's data from the process's memory."""
        self.opened, self.is_fresh = None, False
        if not self._process.is_alive or isinstance(self._call("forget", check=check), Fault):
            self.replace()

    def replace(self) -> None:
        self.close()
        self._start()

    def close(self) -> None:
        """End the process, and remove the files that it held."""
        self._process.kill()
        with suppress(OSError):  # a later sweep finds them
            scratch.remove_abandoned(self._scratch_dir)

    def _call(self, method: str, *arguments: object, check: Check) -> Done | Fault:
        try:
            reply: Done | Fault = self._process.call(method, *arguments, check=check)
        except StartError as error:
            return Fault(Failure("crashed", str(error)), retryable=True)
        except ProcessError as error:
            if error.code == "crashed":
                return Fault(Failure("crashed", str(error)), retryable=True)
            return Fault(Failure(error.code, f"a task was stopped: {error}"))
        return reply

    def _start(self) -> None:
        settings = self._settings
        limits = Limits(
            settings.task_seconds,
            "FEATPICK_TASK_SECONDS",
            settings.task_memory_mb,
            settings.task_niceness,
        )
        self.opened, self.is_fresh = None, True
        self._process = ChildProcess(_RUNNER, settings, limits=limits, environment=_ONE_THREAD)
