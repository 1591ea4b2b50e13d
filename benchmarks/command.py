"""`featpick run` as a whole process: start-up, reading, fitting and the report."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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


def run_command(spec: dict, folder: Path) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spec.json").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "featpick", "run", "--spec", folder / "spec.json"]
    started = time.perf_counter()
    process = subprocess.Popen([*command, "--out", folder], stdout=subprocess.DEVNULL)
    ended = Event()
    with ThreadPoolExecutor(1) as pool:
        sampled = pool.submit(_peak_bytes, psutil.Process(process.pid), ended)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(seconds, max(1024 * usage.ru_maxrss, sampled.result()) / 2**30, folder)


def _peak_bytes(parent: psutil.Process, ended: Event) -> int:
    """Shared pages count once. A run keeps what it frees, so rare samples still find its peak."""
    peak, cost = 0, 0.0
    while not ended.wait(max(0.1, 50 * cost)):
        started = time.thread_time()
        with suppress(psutil.Error):
            family = [parent, *parent.children()]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        cost = time.thread_time() - started
    return peak
