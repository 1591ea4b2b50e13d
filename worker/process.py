"""A supervisor's hold on its compute process: asking, watching the limits, killing."""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil

from featpick.services.store.experiments import Failure
from featpick.services.store.settings import Settings
from featpick.worker.messages import Done, Fault, Forget, Run

_WATCH_SECONDS = 0.1
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class ComputeProcess:
    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.task_seconds
        self._memory_mb = settings.task_memory_mb or psutil.virtual_memory().total * 4 // 5 // 2**20
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "featpick.worker.compute"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # libraries' warnings quote data
            env=os.environ | _ONE_THREAD,
            # Ctrl-C is for the supervisor to act on. Not a new session: Linux may share the CPU
            # equally between sessions, whatever their niceness.
            process_group=0,
        )
        self._courier = ThreadPoolExecutor(1, "compute")
        self._courier.submit(self._send, settings)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: Run | Forget, check: Callable[[], None]) -> Done | Fault:
        """Wait for the reply, calling `check` meanwhile. Past a limit, the caller must `kill`."""
        deadline = time.monotonic() + self._seconds
        reply = self._courier.submit(self._exchange, request)
        while not wait([reply], _WATCH_SECONDS).done:
            check()
            if failure := self._past_limit(deadline):
                return Fault(failure)
        try:
            return reply.result()
        except (EOFError, OSError, pickle.UnpicklingError):
            self.kill()
            return Fault(Failure("crashed", _obituary(self._process.returncode)), may_pass=True)

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()
        self._courier.shutdown()
        self._process.stdout.close()
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _send(self, message: object) -> None:
        pickle.dump(message, self._process.stdin)
        self._process.stdin.flush()

    def _exchange(self, request: Run | Forget) -> Done | Fault:
        self._send(request)
        reply: Done | Fault = pickle.load(self._process.stdout)
        return reply

    def _past_limit(self, deadline: float) -> Failure | None:
        if time.monotonic() > deadline:
            message = f"a task ran past {self._seconds:g} seconds (FEATPICK_TASK_SECONDS)"
            return Failure("out_of_time", message)
        with suppress(psutil.NoSuchProcess):
            if self._process.memory_info().rss > self._memory_mb * 2**20:
                message = f"a task used over {self._memory_mb:,} MiB (FEATPICK_TASK_MEMORY_MB)"
                return Failure("out_of_memory", message)
        return None


def _obituary(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed by SIGKILL, which most often means that memory ran out"
    if status < 0:
        return f"its process was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"its process exited with status {status}"
