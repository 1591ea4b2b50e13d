"""Past a limit, the refusal is quick and names it."""

import gzip
import resource
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from featpick.services.common import limits
from featpick.services.common.errors import LimitError
from tests.hospital_tables import ROWS, load, saved, stays


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"0,0\n" * 2**22) * 640)


def workbook_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=6) as archive:
        archive.writestr("[Content_Types].xml", "")
        with archive.open("xl/sharedStrings.xml", "w") as part:
            part.writelines([b" " * 2**24] * 20)


def million_columns(path):
    path.write_text(",".join(f"c{j}" for j in range(10**6)) + "\n" + "0," * (10**6 - 1) + "0\n")


def cap_memory_and_time():
    resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


@pytest.mark.parametrize(
    ("write", "limit"),
    [(gzip_bomb, "200 times"), (workbook_bomb, "200 times"), (million_columns, "100,000 columns")],
)
def test_a_hostile_file_is_refused_in_seconds_and_2_gib(write, limit, tmp_path):
    write(tmp_path / "upload")
    command = [sys.executable, "-m", "featpick", "inspect", tmp_path / "upload"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory_and_time)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"limit of {limit}" in done.stderr


@pytest.mark.parametrize("unit", ["rows", "cells", "levels", "codes"])
def test_each_limit_is_named(unit, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, f"MAX_{unit.upper()}", 2)
    path = saved(tmp_path, stays(k=np.arange(ROWS)).to_csv(index=False))
    long = pd.DataFrame({"k": [1, 2, 3], "c": ["a", "b", "c"]})
    with pytest.raises(LimitError, match=f"limit of 2 {unit}"):
        load(path, {"long": long}, codes={"dataset": "long", "key": "k", "code": "c"})


def test_loading_a_file_imports_no_slow_library(tmp_path):
    script = """
import sys, pathlib
from featpick.services.cohort import building
from featpick.services.tables import reading
spec = building.Spec(dataset=sys.argv[1], target="died")
building.load_cohort(spec, lambda name: reading.read_table(pathlib.Path(name)))
print({"pandas", "sklearn", "scipy.stats", "pyarrow.parquet"} & set(sys.modules))
"""
    path = saved(tmp_path, stays().to_csv())
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "set()\n"
