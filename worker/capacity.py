"""What this machine can run."""

import shutil
from importlib.util import find_spec

from featpick.services.common.processes import ChildProcess, Limits, ProcessError
from featpick.services.store.settings import Settings

_PROBE_SECONDS = 120


def cpu_workers(settings: Settings) -> int:
    import joblib  # slow to import; it knows of container limits, which `os.cpu_count` does not

    return settings.workers or int(joblib.cpu_count())


def gpu_fault(settings: Settings) -> str | None:
    """Why `gpu_device` cannot be used, or None. A child asks, to keep PyTorch out of here."""
    if settings.gpu_device == "cpu":
        return None
    if find_spec("torch") is None:
        return "PyTorch is not installed"
    if shutil.which("nvidia-smi") is None:
        return "there is no NVIDIA driver"
    limits = Limits(_PROBE_SECONDS, "a test of the GPU")
    probe = ChildProcess("featpick.services.numerics.devices", limits=limits)
    try:
        fault: str | None = probe.call("gpu_fault", settings.gpu_device)
    except ProcessError as error:
        return str(error)
    finally:
        probe.kill()
    return fault
