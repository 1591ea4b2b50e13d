"""Running a whole experiment in this process, its steps side by side on threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import groupby
from pathlib import Path

import scipy.linalg  # noqa: F401 - its BLAS must be loaded before threads can be limited
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from featpick.services.errors import InputError
from featpick.services.evaluation.experiment import Experiment
from featpick.services.evaluation.plan import uses_torch
from featpick.services.results import Results
from featpick.services.spec import Spec

Progress = Callable[[int, int], None]
"""Told the number of steps done, and their total."""


def run_experiment(
    spec: Spec, locate: Callable[[str], Path] = Path, on_progress: Progress | None = None
) -> Results:
    return run_locally(Experiment.open(spec, locate), on_progress)


def run_locally(
    experiment: Experiment, on_progress: Progress | None = None, threads: int | None = None
) -> Results:
    """Each step keeps to one thread, so the numbers do not depend on how many there are."""
    spec = experiment.study.spec
    device = _device(spec)
    outputs: dict[str, bytes] = {}
    pool = ThreadPoolExecutor(threads or cpu_count())
    try:
        with threadpool_limits(1):
            for _, stage in groupby(experiment.steps, lambda step: step.stage):
                earlier = dict(outputs)
                running = {
                    pool.submit(
                        experiment.run_step,
                        step.key,
                        earlier,
                        device if step.uses_torch or spec.device == "cuda" else "cpu",
                    ): step.key
                    for step in stage
                }
                for finished in as_completed(running):
                    outputs[running[finished]] = finished.result()
                    if on_progress:
                        on_progress(len(outputs), len(experiment.steps))
            return experiment.results(outputs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _device(spec: Spec) -> str:
    if spec.device == "cpu" or (spec.device == "auto" and not uses_torch(spec)):
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    if spec.device == "cuda":
        raise InputError("spec.device: `cuda` was asked for, but PyTorch finds no GPU here.")
    return "cpu"
