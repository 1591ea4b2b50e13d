import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """As in an experiment. On a busy machine, threads that wait for each other take minutes."""
    with threadpool_limits(1):
        yield
