"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise; NaN and infinity keep their meaning.
_VECTORISING = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL so that folds run side by side."""
    compile_ = numba.njit(cache=True, nogil=True, fastmath=_VECTORISING, error_model="numpy")
    return cast(F, compile_(function))
