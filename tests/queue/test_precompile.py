"""The Docker image's kernels: all are compiled by its build, and found where its commands look."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_precompiling_reaches_every_kernel():
    """If this names a new kernel, give `precompile` an experiment that calls it."""
    command = [sys.executable, "-m", "featpick.worker.precompile"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_kernels_that_were_not_called_are_named():
    code = "from featpick.worker.precompile import unreached; print(*unreached())"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "featpick.services.numerics.descent.descend" in printed.split()


def test_the_entry_point_puts_the_built_kernels_where_numba_looks(tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text()
    (built_for, built), (run_for, _) = re.findall(
        r"NUMBA_CPU_NAME=(\S+) NUMBA_CACHE_DIR=(\S+)", dockerfile
    )
    assert built_for == run_for == "generic"
    (tmp_path / "built" / "numerics").mkdir(parents=True)
    (tmp_path / "built" / "numerics" / "descend.nbi").touch()
    entry = re.findall(r"^ENTRYPOINT (.*)", dockerfile, re.MULTILINE)[0]
    entry = json.loads(entry.replace(built, str(tmp_path / "built")))
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "a cache")}
    for _ in range(2):  # a restarted container finds its earlier copy
        command = [*entry, "ls", tmp_path / "a cache" / "numerics"]
        assert subprocess.check_output(command, env=variables, text=True) == "descend.nbi\n"
