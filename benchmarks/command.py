"""`featpick run` as a whole process: start-up, reading, fitting and the report."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import psutil


@dataclass(frozen=True)
class Run:
    seconds: float
    gibibytes: float  # peak resident memory, of all its processes
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())


def run_command(spec: dict, folder: Path, **variables: str) -> Run:
    """`variables` are added to its environment."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spec.json").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "featpick", "run", "--spec", folder / "spec.json"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--out", folder], stdout=subprocess.DEVNULL, env=os.environ | variables
    )
    parent = psutil.Process(process.pid)
    with peak_bytes(lambda: [parent, *parent.children()]) as sampled:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(seconds, max(1024 * usage.ru_maxrss, sampled.result()) / 2**30, folder)


@contextmanager
def peak_bytes(processes):
    """A future for the most that `processes()` held during the block. Shared pages count once."""
    ended = Event()

    def sample():
        # A run keeps what it frees, so rare samples still find its peak.
        peak, cost = 0, 0.0
        while not ended.wait(max(0.1, 50 * cost)):
            started = time.thread_time()
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in processes()))
            cost = time.thread_time() - started
        return peak

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(sample)
        finally:
            ended.set()
