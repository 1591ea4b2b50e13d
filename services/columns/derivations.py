"""Find the columns that one is computed from or recodes, and that so are alike wherever it is."""

from collections.abc import Mapping

import numpy as np

from featpick.services.columns.spread import Spread
from featpick.services.numerics.arrays import Floats

_MOST_ROWS = 2000
_UNEXPLAINED = 0.05  # of the variance
_AS_FINE = 0.8  # of the distinct values


def sources(values: Floats, numbers: Mapping[str, Floats]) -> set[str]:
    """The two of `numbers` that all but give `values`, as weight and height give BMI; or none."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(values[rows])][:: len(rows) // _MOST_ROWS + 1]
    points = np.array([values[rows], *(each[rows] for each in numbers.values())])
    recorded = np.maximum(1, np.count_nonzero(~np.isnan(points), axis=1))
    points = np.nan_to_num(points - (np.nansum(points, axis=1) / recorded)[:, None])
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
    ours, between = points[1:] @ points[0], points[1:] @ points[1:].T
    explained = ours**2 + (ours[:, None] - between * ours) ** 2 / np.maximum(1 - between**2, 1e-6)
    if explained.max(initial=0) < 1 - _UNEXPLAINED:
        return set()
    return {list(numbers)[j] for j in np.unravel_index(explained.argmax(), explained.shape)}


def recodings(values: Floats, categories: Mapping[str, Floats]) -> set[str]:
    """Those of `categories` that are about as fine as `values`, as a code is beside its words."""
    distinct = Spread.of(values).distinct
    return {
        name for name, each in categories.items() if Spread.of(each).distinct >= _AS_FINE * distinct
    }
