import os
from pathlib import Path

import pytest

# As in an experiment. With tests side by side, threads that wait for each other take minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["tests.servers"]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public cohorts that sits beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public cohorts are not in ../shared/data")
    return folder
