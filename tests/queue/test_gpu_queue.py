"""A real worker on the `gpu` queue, with the CPU standing in for its device."""

import pytest

from featpick.cli import main
from tests.queue.stack import MLP, SMALL, Stack, compute_processes, numbers, paused
from tests.servers import Worker, free_port, wait_for

AUTOENCODER = SMALL | {"selectors": ["anova", {"name": "autoencoder", "steps": 10, "seeds": 1}]}


def test_torch_steps_use_the_gpu_worker_while_it_lives(tmp_path, cohort_file):
    with Stack(tmp_path, distributed=True, lease_seconds=4) as stack:
        _, gpu = stack.add_workers(
            Worker(**stack.settings), Worker("gpu", gpu_device="cpu", **stack.settings)
        )
        dataset = stack.upload(cohort_file)

        def run(spec):
            job = stack.submit(dataset, spec)
            results = numbers(stack.results(job))
            on_gpu = [task.key for task in stack.tasks(job) if stack.runner_of(task) is gpu]
            assert on_gpu == [task.key for task in stack.tasks(job, queue="gpu", kind="step")]
            return results, on_gpu

        with_gpu, on_gpu = run(MLP)
        assert on_gpu
        assert run(AUTOENCODER)[1]
        assert run(SMALL)[1] == run(MLP | {"device": "cpu"})[1] == []

        with paused(compute_processes(gpu.process)):
            auto, cuda = stack.submit(dataset, MLP), stack.submit(dataset, MLP | {"device": "cuda"})
            wait_for(lambda: stack.tasks(auto, queue="gpu") and stack.tasks(cuda, queue="gpu"))
            gpu.kill()
        assert numbers(stack.results(auto)) == with_gpu
        assert stack.ended(cuda)["error"]["code"] == "no_gpu_worker"
        refusal = stack.client.post(
            "/experiments", json=MLP | {"dataset": dataset, "device": "cuda"}
        )
        assert refusal.status_code == 422


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "set FEATPICK_BROKER_URL"),
        (
            {"BROKER_URL": f"redis://127.0.0.1:{free_port()}", "GPU_DEVICE": "cuda:99"},
            "cannot use the device",
        ),
    ],
)
def test_a_worker_that_cannot_work_says_why(settings, cause, monkeypatch, capsys):
    monkeypatch.setattr("featpick.services.common.logs.configure", lambda _level: None)
    for name, value in settings.items():
        monkeypatch.setenv(f"FEATPICK_{name}", value)
    assert main(["worker", "--queue", "gpu"]) == 2
    assert cause in capsys.readouterr().err
