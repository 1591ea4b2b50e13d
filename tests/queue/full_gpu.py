"""A compute process whose stand-in for a GPU is always full."""

from featpick.worker.compute import TaskRunner


class Runner(TaskRunner):
    def _compute(self, experiment, run):
        if run.device == "cuda":
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return super()._compute(experiment, run)
