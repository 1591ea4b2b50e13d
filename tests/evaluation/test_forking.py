"""Forking needs a process without PyTorch, so each case runs in one of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PRELUDE = """
import os, signal, time
from featpick.services.common.errors import InputError, kind_of, places
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.local import run_locally
from featpick.services.evaluation.folds.plan import resolve
from tests.folds import spec_of
from tests.hard_cohorts import correlated

spec = spec_of(selectors=["anova"], classifiers=["logistic"])
experiment = Experiment(resolve(spec), correlated(n=400, p=4))
parent = os.getpid()

def forked():
    return run_locally(experiment, threads=2, may_fork=True)
"""


def output_of(program):
    """Returns only once every process has let go of the pipes."""
    command, root = [sys.executable, "-c", PRELUDE + program], Path(__file__).parents[2]
    finished = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert not finished.stderr
    return finished.stdout.splitlines()


def test_processes_give_the_numbers_of_threads_and_report_their_failures():
    program = """
print(forked().evaluations == run_locally(experiment).evaluations)

def unexpected(*_):
    return 0 if os.getpid() == parent else float("Jane Doe")

def refuse(*_):
    assert os.getpid() != parent
    raise InputError("row 3 is wrong")

def die(*_):
    assert os.getpid() != parent
    os.kill(os.getpid(), signal.SIGKILL)

for experiment.run_step in (unexpected, refuse, die):
    try:
        forked()
    except Exception as error:
        print(kind_of(error), places(error)[-1].split(":")[0], error)
"""
    same, raised, refused, killed = output_of(program)
    assert same == "True"
    assert raised.startswith("ValueError <string> ")
    assert "Jane" not in raised
    assert refused == "InputError running/local.py row 3 is wrong"
    assert "was killed" in killed


def test_processes_end_with_their_parent():
    program = """
def orphan(*_):
    os.kill(parent, signal.SIGKILL)
    time.sleep(60)
    print("outlived it", flush=True)

experiment.run_step = orphan
print("started", flush=True)
forked()
"""
    assert output_of(program) == ["started"]
