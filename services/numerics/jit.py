"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL so that folds run side by side.

    Each NumPy function or array expression in a kernel takes longer to compile than the loops
    around it, so kernels keep to plain loops and fill arrays that their callers make.
    """
    return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def within_kernels(function: F) -> F:
    """A function that kernels call. It is compiled as a part of them, and not for Python."""
    return cast(F, register_jitable(**_OPTIONS)(function))
