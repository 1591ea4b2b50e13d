"""Dense inputs for the models that cannot work on thousands of sparse codes."""

import numpy as np

from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.preparation.rows import Kind, Rows, Training, once_per_fold

MAX_CODES = 256
FARTHEST = 1e6  # from the training mean; the squares of such values still fit in float32


def bounded(rows: Rows, columns: Ints) -> Floats:
    """`Rows.take`, with values too wild for float32 arithmetic pulled in."""
    values = rows.take(columns)
    return values.clip(-FARTHEST, FARTHEST, out=values)


def is_indicator(rows: Rows, columns: Ints) -> Bools:
    indicators: Bools = rows.layout.kinds[rows.layout.owners[columns]] != Kind.NUMERIC
    return indicators


def with_plain_indicators(rows: Rows, columns: Ints) -> Floats:
    """`bounded`, with flags, codes and levels as zeros and ones."""
    values = bounded(rows, columns)
    for position in np.flatnonzero(is_indicator(rows, columns)):
        values[:, position] = values[:, position] > 0
    return values


def screened_columns(training: Training, features: Ints) -> Ints:
    """The features' columns, less all but the `MAX_CODES` codes most tied to the outcome."""
    columns = training.layout.columns(features)
    codes = np.sort(columns[columns >= training.n_dense])
    if len(codes) <= MAX_CODES:
        return columns
    strength = _code_strengths(training)[codes - training.n_dense]
    strength[np.isin(training.layout.owners[codes], training.fixed)] = np.inf
    weakest = codes[np.argsort(-strength, kind="stable")[MAX_CODES:]]
    return columns[~np.isin(columns, weakest)]


def column_counts(training: Training, order: Ints, sizes: Ints) -> Ints:
    """How many columns each prefix holds."""
    counts: Ints = np.cumsum(training.layout.widths[order])
    return counts[sizes - 1]


def code_counts(training: Training, order: Ints, sizes: Ints) -> Ints:
    """How many codes each prefix holds."""
    counts: Ints = np.cumsum(training.layout.starts[order] >= training.n_dense, dtype=np.intp)
    return counts[sizes - 1]


def screening_note(name: str, training: Training, order: Ints, sizes: Ints) -> tuple[str, ...]:
    if code_counts(training, order, sizes)[-1] <= MAX_CODES:
        return ()
    return (
        f"Given more than {MAX_CODES} codes, {name} uses the {MAX_CODES} with the largest "
        "chi-square against the outcome in the training rows.",
    )


@once_per_fold
def _code_strengths(training: Training) -> Floats:
    """Chi-square, without the first inner fold: that one has to judge the fitted model."""
    rest = slice(int(training.inner_bounds[1]), None)
    residuals, codes = training.outcome.take(rest).residuals().T, training.codes[rest]
    expected = np.outer(codes.sum(axis=0), residuals.var(axis=0, dtype=np.float64))
    excess = codes.T @ residuals.astype(np.float64)
    strengths: Floats = (excess**2 / np.maximum(expected, 1e-9)).sum(axis=1)
    return strengths
