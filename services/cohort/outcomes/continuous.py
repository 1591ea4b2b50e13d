"""Read the target column as a number."""

from dataclasses import replace

import numpy as np

from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns.columns import Columns
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.columns.timing import Timings
from featpick.services.common.errors import InputError
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats
from featpick.services.outcomes.continuous import Continuous
from featpick.services.spec.fields import Spec

_MOST_CODES = 20  # so many whole numbers may stand for classes
_MIN_UNUSUAL_ROWS = 20
_MIN_ROWS = 40
_SKEWNESS = 1.0
_REFUNDS = 0.01  # the share of a skewed outcome's rows, and of its total, that may be negative


def holds_a_quantity(columns: Columns, spec: Spec) -> bool:
    """Whether the target has too many numbers for them to be the codes of classes."""
    if spec.positive is not None or spec.classes:
        return False
    column = columns.read(spec.target)
    if not isinstance(column, Quantity) or (spread := column.spread).distinct <= FEW_VALUES:
        return False
    if spread.distinct > _MOST_CODES or not spread.is_whole:
        return True
    return spread.looks_measured or Timings().of(spec.target) == "stay"


def read(columns: Columns, spec: Spec, eligible: Eligible) -> Continuous:
    values = _values(columns, spec, eligible)
    if len(values) < _MIN_ROWS:
        raise InputError(f"{spec.target!r} needs at least {_MIN_ROWS} rows with a value.")
    if len(values) - Spread.of(values).counts.max() < _MIN_UNUSUAL_ROWS:
        raise InputError(
            f"The outcome {spec.target!r} is all but constant: fewer than {_MIN_UNUSUAL_ROWS} rows "
            "differ from its usual value."
        )
    if spec.skewed and not _is_hardly_negative(values):
        raise InputError(f"spec.skewed: {spec.target!r} has negative values, so remove it.")
    return Continuous(values, is_skewed(values) if spec.skewed is None else spec.skewed)


def is_skewed(values: Floats) -> bool:
    """Whether the values are hardly ever negative and have a long upper tail."""
    skewness = np.mean(Continuous(values).standardised ** 3)
    return bool(skewness > _SKEWNESS) and _is_hardly_negative(values)


def _is_hardly_negative(values: Floats) -> bool:
    below = values[values < 0]
    return bool(len(below) <= _REFUNDS * len(values) and -below.sum() <= _REFUNDS * values.sum())


def read_like(known: Continuous, columns: Columns, spec: Spec, eligible: Eligible) -> Continuous:
    values = _values(columns, spec, eligible)
    if len(values) < SMALLEST_REPORTED_COUNT:
        raise InputError(f"{spec.target!r} needs {SMALLEST_REPORTED_COUNT} rows with a value.")
    return replace(known, values=values)


def _values(columns: Columns, spec: Spec, eligible: Eligible) -> Floats:
    column = columns.quantity(spec.target)
    if np.isnan(column.low) or columns.holds_written_dates(spec.target):
        raise InputError(f"The outcome {spec.target!r} holds no numbers, so it is not continuous.")
    eligible.keep(~np.isnan(column.values), f"{spec.target!r} is not recorded")
    eligible.notices += column.within(eligible.rows).warnings()
    values: Floats = column.values[eligible.rows].astype(np.float64)
    if values.min() == values.max():
        raise InputError(f"The outcome {spec.target!r} is constant: there is nothing to predict.")
    return values
