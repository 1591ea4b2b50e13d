"""What this machine can run."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

from featpick.services.store.settings import Settings


def cpu_workers(settings: Settings) -> int:
    import joblib  # slow to import; it knows of container limits, which `os.cpu_count` does not

    return settings.workers or int(joblib.cpu_count())


def has_gpu(settings: Settings) -> bool:
    """Whether torch can use `gpu_device`. A subprocess asks, so that this one stays light."""
    if settings.gpu_device == "cpu":
        return True
    if find_spec("torch") is None or shutil.which("nvidia-smi") is None:
        return False
    probe = [sys.executable, "-P", "-c", f"import torch; torch.ones(1).to({settings.gpu_device!r})"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0
