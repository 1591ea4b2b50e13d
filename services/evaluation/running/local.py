"""Running a whole experiment on this machine, its steps side by side."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from threading import Thread

import scipy.linalg  # noqa: F401 - its BLAS must be loaded before threads can be limited
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from featpick.services.common.errors import FeatpickError, InputError, without_data
from featpick.services.evaluation.folds.plan import uses_torch
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.evaluation.running.products import Products
from featpick.services.numerics.allocator import return_freed_memory
from featpick.services.numerics.devices import gpu_fault, is_gpu_full
from featpick.services.results.document import Results
from featpick.services.spec.fields import Spec

Progress = Callable[[int, int], None]
"""Told the number of steps done, and their total."""

_Submit = Callable[[str, Mapping[str, bytes], str], Future[bytes | Exception]]

_inherited: Experiment  # in a forked process


def run_experiment(
    spec: Spec,
    locate: Callable[[str], Path] = Path,
    on_progress: Progress | None = None,
    may_fork: bool = False,
) -> Results:
    """Read the data and call `run_locally`. `locate` maps a dataset's name to its file."""
    return run_locally(Experiment.open(spec, locate), on_progress, may_fork=may_fork)


def run_locally(
    experiment: Experiment,
    on_progress: Progress | None = None,
    threads: int | None = None,
    may_fork: bool = False,
) -> Results:
    """The results of `run_to_end`."""
    return run_to_end(experiment, on_progress, threads, may_fork).results


def run_to_end(
    experiment: Experiment,
    on_progress: Progress | None = None,
    threads: int | None = None,
    may_fork: bool = False,
) -> Products:
    """Run every step, and give the results and the model.

    Each step keeps to one thread, so the numbers do not depend on how many run at once.

    Args:
        threads: How many steps run at once; by default, one for each usable core.
        may_fork: Use forked processes where that is safe, as they do not wait on each other for the
            interpreter's lock. Only for a caller that owns its process. An unexpected exception
            in one of them is raised as a ChildError.
    """
    spec = experiment.study.spec
    device, count = _device(spec), min(threads or cpu_count(), len(experiment.steps))
    forks = may_fork and count > 1 and sys.platform == "linux" and "torch" not in sys.modules
    outputs: dict[str, bytes] = {}

    def record(key: str, output: bytes) -> None:
        outputs[key] = output
        if on_progress:
            on_progress(len(outputs), len(experiment.steps))

    with threadpool_limits(1), (_processes if forks else _threads)(experiment, count) as submit:
        for _, stage in groupby(experiment.steps, lambda step: step.stage):
            earlier, running = dict(outputs), {}
            for step in stage:
                place = device if step.uses_torch or spec.device == "cuda" else "cpu"
                running[submit(step.key, earlier, place)] = step.key
            crowded_out = []
            for finished in as_completed(running):
                key = running[finished]
                output = finished.result()
                if isinstance(output, bytes):
                    record(key, output)
                elif is_gpu_full(output):
                    crowded_out.append(key)
                else:
                    raise output
            for key in crowded_out:
                record(key, _run_alone(experiment, key, earlier, device))
    return experiment.products(outputs)


def _run_alone(experiment: Experiment, key: str, earlier: Mapping[str, bytes], gpu: str) -> bytes:
    """Retry a step that found the GPU full, now that no other step is using it."""
    try:
        return experiment.run_step(key, earlier, gpu)
    except RuntimeError as error:
        if not is_gpu_full(error):
            raise
    if experiment.study.spec.device == "auto":
        return experiment.run_step(key, earlier, "cpu")
    raise FeatpickError(
        "the GPU has too little free memory. Free some, or use `device: auto`, which then goes on "
        "with the CPU."
    )


@contextmanager
def _threads(experiment: Experiment, count: int) -> Iterator[_Submit]:
    pool = ThreadPoolExecutor(count)
    try:
        yield lambda *step: pool.submit(_run_here, experiment, *step)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _run_here(
    experiment: Experiment, key: str, earlier: Mapping[str, bytes], device: str
) -> bytes | Exception:
    try:
        return experiment.run_step(key, earlier, device)
    except Exception as error:
        # A traceback would keep the failed step's tensors on the GPU.
        return error.with_traceback(None) if is_gpu_full(error) else error


@contextmanager
def _processes(experiment: Experiment, count: int) -> Iterator[_Submit]:
    """Forked processes, which share the cohort's memory with this one."""
    return_freed_memory()
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _inherit, (experiment,))
    try:
        yield lambda *step: pool.submit(_run_inherited, *step)
    except BrokenProcessPool:
        raise FeatpickError("a step's process was killed, as when memory runs out.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _inherit(experiment: Experiment) -> None:
    global _inherited
    _inherited = experiment
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # ends it quietly; the parent reports
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_inherited(key: str, earlier: Mapping[str, bytes], device: str) -> bytes | Exception:
    try:
        return _inherited.run_step(key, earlier, device)
    except Exception as error:
        return without_data(error)


def _device(spec: Spec) -> str:
    if spec.device == "cpu" or (spec.device == "auto" and not uses_torch(spec)):
        return "cpu"
    fault = gpu_fault("cuda")
    if fault and spec.device == "cuda":
        raise InputError(
            f"spec.device: `cuda` was asked for, but PyTorch finds no GPU that works: {fault}"
        )
    return "cpu" if fault else "cuda"
