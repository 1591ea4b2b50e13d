"""Keeps scikit-learn's compiled loops on the calling thread."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import sklearn  # noqa: F401 - loads the OpenMP runtime that the controller must find
from threadpoolctl import ThreadpoolController


@cache
def _runtimes() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def one_openmp_thread() -> AbstractContextManager[Any]:
    """OpenMP's limit is per thread, so a fold's thread does not inherit the main thread's."""
    limit: AbstractContextManager[Any] = _runtimes().limit(limits=1)
    return limit
