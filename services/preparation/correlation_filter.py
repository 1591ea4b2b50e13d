"""The correlation filter: of two features that say the same, keep the better recorded."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.rows import Rows

_BLOCK = 512
_MIN_SHARED_ROWS = 30  # with fewer, a high correlation may be chance


def redundant(rows: Rows, candidates: Ints, limit: float) -> dict[int, int]:
    """Each feature to drop, with the kept one that it correlates with beyond `limit`.

    Table columns are compared where both were recorded, and codes with codes. A category of three
    or more levels has no Pearson correlation and is always kept.
    """
    single = candidates[rows.layout.widths[candidates] == 1]
    in_table = single < rows.missing.shape[1]
    table = single[in_table]
    table = table[np.argsort(rows.missing[:, table].sum(axis=0), kind="stable")]
    dropped: dict[int, int] = {}
    for features, find in ((table, _table_pairs), (single[~in_table], _code_pairs)):
        earlier = defaultdict(list)
        for first, second in find(rows, features, limit):
            if first < second:
                earlier[second].append(int(features[first]))
        for position in sorted(earlier):
            if kept := [twin for twin in earlier[position] if twin not in dropped]:
                dropped[int(features[position])] = kept[0]
    return dropped


def _table_pairs(rows: Rows, features: Ints, limit: float) -> Iterator[tuple[int, int]]:
    seen = (~rows.missing[:, features]).astype(np.float32)
    x = rows.take(rows.layout.starts[features])
    x *= seen
    squares = x * x
    for start in range(0, len(features), _BLOCK):
        block = slice(start, start + _BLOCK)
        shared = seen[:, block].T @ seen
        left, right = x[:, block].T @ seen, seen[:, block].T @ x
        covariance = shared * (x[:, block].T @ x) - left * right
        left_spread = shared * (squares[:, block].T @ seen) - left**2
        right_spread = shared * (seen[:, block].T @ squares) - right**2
        varies = np.minimum(left_spread, right_spread) > 1e-4 * shared**2
        close = covariance**2 > limit**2 * left_spread * right_spread
        first, second = np.nonzero(close & varies & (shared >= _MIN_SHARED_ROWS))
        yield from zip(first + start, second, strict=True)


def _code_pairs(rows: Rows, features: Ints, limit: float) -> Iterator[tuple[int, int]]:
    columns = rows.layout.starts[features]
    share, scale = rows.layout.centre[columns], rows.layout.scale[columns]
    codes = rows.codes[:, columns - rows.n_dense]
    for start in range(0, len(features), _BLOCK):
        together = (codes[:, start : start + _BLOCK].T @ codes).tocoo()
        first, second = together.row + start, together.col
        covariance = together.data / len(rows) - share[first] * share[second]
        close = np.abs(covariance) > limit * scale[first] * scale[second]
        yield from zip(first[close], second[close], strict=True)
