"""Choosing a device on this machine. Stand-ins play a GPU that is broken or full."""

from collections import Counter

import pytest
import torch

from featpick.services.common.errors import FeatpickError, InputError
from featpick.services.evaluation.folds.plan import resolve
from featpick.services.evaluation.running import local
from featpick.services.evaluation.running.experiment import Experiment
from featpick.services.numerics.devices import gpu_fault, is_gpu_full
from tests.folds import spec_of
from tests.hard_cohorts import correlated

MLP = {"name": "mlp", "epochs": 2, "hidden": [4]}


def watched(device, times_full=0):
    """An experiment that counts its steps' devices, and computes all of them on the CPU."""
    spec = spec_of(
        selectors=["anova"], classifiers=[MLP], device=device, validation={"holdout": 0.3}
    )
    experiment, tries = Experiment(resolve(spec), correlated(n=200, p=4)), Counter()
    run_step = experiment.run_step

    def run_or_find_it_full(key, earlier, device):
        tries[key, device] += 1
        if device == "cuda" and tries[key, device] <= times_full:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return run_step(key, earlier, "cpu")

    experiment.run_step = run_or_find_it_full
    return experiment, tries


def test_a_gpu_that_is_available_but_runs_no_kernel_is_not_trusted(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    ones = torch.ones

    def no_kernel(*shape, device=None, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nand advice on debugging")
        return ones(*shape, device=device, **options)

    monkeypatch.setattr(torch, "ones", no_kernel)
    experiment, tries = watched("auto")
    local.run_locally(experiment)
    assert {device for _, device in tries} == {"cpu"}
    with pytest.raises(InputError, match=r"no kernel image is available$"):
        local.run_locally(watched("cuda")[0])


def test_a_device_that_accepts_tensors_must_also_give_the_answer():
    assert gpu_fault("cpu") is None
    assert gpu_fault("meta")


@pytest.mark.parametrize(("times_full", "on_cpu"), [(1, 0), (2, 1)])
def test_a_full_gpu_is_tried_again_and_then_done_without(times_full, on_cpu, monkeypatch):
    monkeypatch.setattr(local, "gpu_fault", lambda _name: None)
    experiment, tries = watched("auto", times_full)
    assert local.run_locally(experiment).evaluations
    gpu_steps = [step.key for step in experiment.steps if step.uses_torch]
    assert {(tries[key, "cuda"], tries[key, "cpu"]) for key in gpu_steps} == {(2, on_cpu)}


def test_a_full_gpu_that_the_spec_insists_on_is_named(monkeypatch):
    monkeypatch.setattr(local, "gpu_fault", lambda _name: None)
    with pytest.raises(FeatpickError, match="too little free memory"):
        local.run_locally(watched("cuda", times_full=2)[0])


@pytest.mark.parametrize(
    ("message", "is_full"),
    [
        ("CUDA error: out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_only_a_lack_of_memory_counts_as_full(message, is_full):
    assert is_gpu_full(RuntimeError(message)) == is_full
