"""`featpick run` as a whole process: start-up, reading, fitting and the report."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    gibibytes: float  # peak resident memory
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
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Run(time.perf_counter() - started, usage.ru_maxrss / 2**20, folder)
