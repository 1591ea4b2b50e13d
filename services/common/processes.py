"""Calling functions in a child process, within limits of time and memory.

Work on users' files runs this way, so that it cannot stall or crash the API or a worker.
The child's side is `child_main`.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, Literal, cast

import psutil

from featpick.services.common.errors import FeatpickError

_WATCH_SECONDS = 0.1
_SIGNS_OF_DEATH = (EOFError, OSError, pickle.UnpicklingError, psutil.NoSuchProcess)


class ProcessError(Exception):
    """The child died, or was killed at a limit. The message is safe to show."""

    def __init__(self, code: Literal["out_of_time", "out_of_memory", "crashed"], cause: str):
        super().__init__(f"its process {cause}")
        self.code = code


class StartError(FeatpickError):
    """The child failed before it was given any work, so the installation is at fault."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"featpick could not start a process to work in: {cause}")


@dataclass(frozen=True)
class Limits:
    """What one call may use."""

    seconds: float
    seconds_setting: str  # the variable to name when time runs out
    memory_mb: int | None = None  # by default, four fifths of the machine's
    niceness: int = 0


class ChildProcess:
    """A Python process that stays alive between calls, and ends when this one does.

    Args:
        target: The module whose functions are called, or `module:Class`.
        arguments: What to construct the class with.
        limits: Checked ten times a second during a call.
        environment: Variables to add to this process's own.
    """

    def __init__(
        self,
        target: str,
        *arguments: object,
        limits: Limits,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._limits = limits
        self._memory_mb = limits.memory_mb or psutil.virtual_memory().total * 4 // 5 // 2**20
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "featpick.services.common.child_main", target],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # libraries' warnings quote data
            env={**os.environ, **(environment or {})},
            **_out_of_reach_of_ctrl_c(),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        # Known once it has started. In a Windows virtual environment, `_process` is its launcher.
        self._interpreter: psutil.Process | None = None
        self._pipe_thread = ThreadPoolExecutor(1, "child-process")
        self._startup = self._pipe_thread.submit(self._start, arguments)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def used_mb(self) -> float:
        """Its resident memory, in MiB."""
        with suppress(psutil.NoSuchProcess):
            return self._interpreter.memory_info().rss / 2**20 if self._interpreter else 0
        return 0

    def call(
        self, function: str, *arguments: object, check: Callable[[], None] = lambda: None
    ) -> Any:
        """The function's value. `check` is called while waiting, and may raise to kill the child.

        The function's own exception is raised as `errors.without_data` leaves it, and the child
        lives on. After ProcessError or StartError it is dead.
        """
        deadline = time.monotonic() + self._limits.seconds
        reply = self._pipe_thread.submit(self._exchange, (function, arguments))
        try:
            while not wait([reply], _WATCH_SECONDS).done:
                check()
                self._enforce_limits(deadline)
        except BaseException:
            self.kill()
            raise
        if error := reply.exception():
            raise self._cause_of_death(error) from None
        answer = reply.result()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        """End it, and wait until it has let go of its files."""
        with suppress(psutil.NoSuchProcess):
            (self._interpreter or self._process).kill()
        self._process.wait()
        self._pipe_thread.shutdown()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def _start(self, arguments: tuple[object, ...]) -> None:
        with suppress(OSError):  # if it has exited already, its reason is still to be read
            self._send((arguments, self._limits.niceness))
        pid_or_failure = pickle.load(self._replies)
        if isinstance(pid_or_failure, str):
            raise StartError(pid_or_failure)
        self._interpreter = psutil.Process(pid_or_failure)

    def _send(self, message: object) -> None:
        pickle.dump(message, self._requests)
        self._requests.flush()

    def _exchange(self, request: object) -> Any:
        self._startup.result()
        self._send(request)
        return pickle.load(self._replies)

    def _enforce_limits(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            limit = f"{self._limits.seconds:g} seconds ({self._limits.seconds_setting})"
            raise ProcessError("out_of_time", f"ran past the limit of {limit}")
        if self.used_mb > self._memory_mb:
            limit = f"{self._memory_mb:,} MiB (FEATPICK_TASK_MEMORY_MB)"
            raise ProcessError("out_of_memory", f"used over {limit}")

    def _cause_of_death(self, error: BaseException) -> BaseException:
        if not isinstance(error, _SIGNS_OF_DEATH):
            self.kill()
            return error
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)  # for its own exit status, which killing it would replace
        self.kill()
        status = self._process.returncode
        if status >= 0:
            ending = f"exited with status {status}"
        else:
            name = next((one.name for one in signal.Signals if one == -status), None)
            ending = f"was killed by {name or f'signal {-status}'}"
        if self._interpreter is None:
            return StartError(f"it {ending}")
        if ending.endswith("SIGKILL"):
            ending += ", which most often means that memory ran out"
        return ProcessError("crashed", ending)


def _out_of_reach_of_ctrl_c() -> dict[str, Any]:
    """Not a new session: Linux may share the CPU equally between those, whatever their niceness."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"process_group": 0}
