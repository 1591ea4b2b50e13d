"""The columns that label rows for validation and for reporting."""

from itertools import pairwise

import numpy as np

from featpick.services.cohort.cohort import Grouping
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.roles import role_of
from featpick.services.columns.texts import tally
from featpick.services.common.errors import InputError
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.numbers import spell_number

_MOST_SUBGROUPS = 50
_MOST_UNBANDED = 8
_DESCRIPTIVE = (None, "site", "years")


def validation_groups(columns: Columns, name: str, rows: Ints | slice) -> Grouping:
    """The rows without a value form one more group."""
    labels = columns.labels(name).within(rows)
    return Grouping(
        name, np.where(labels.rows < 0, len(labels.levels), labels.rows).astype(np.intp)
    )


def subgroups(columns: Columns, name: str, rows: Ints | slice) -> Grouping:
    column = columns.read(name)
    if not isinstance(column, Quantity | Labels) or role_of(name, column) not in _DESCRIPTIVE:
        raise InputError(f"spec.subgroups: {name!r} holds identifiers, dates or free text.")
    if isinstance(column, Labels):
        labels = column.within(rows)
        return _pooled(name, labels.rows, list(labels.levels))
    values = column.values[rows]
    cuts = np.unique(values[~np.isnan(values)])
    levels: Ints
    if len(cuts) <= _MOST_UNBANDED:
        levels, titles = cuts.searchsorted(values), [spell_number(cut) for cut in cuts.tolist()]
    else:
        levels, titles = _bands(values)
    return _pooled(name, np.where(np.isnan(values), -1, levels), titles)


def _bands(values: Floats) -> tuple[Ints, list[str]]:
    """Quarters, cut at round numbers."""
    low, first, middle, third, high = np.nanquantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    decimals = 1 - int(np.floor(np.log10(third - first or high - low or 1)))
    cuts = np.unique(np.round([first, middle, third], decimals) + 0.0)
    spelled = [spell_number(cut) for cut in cuts.tolist()]
    between = [f"over {lower}, up to {upper}" for lower, upper in pairwise(spelled)]
    return cuts.searchsorted(values), [f"up to {spelled[0]}", *between, f"over {spelled[-1]}"]


def _pooled(name: str, levels: Ints, titles: list[str]) -> Grouping:
    """Rare levels go unnamed, as "other"."""
    counts = tally(levels, len(titles))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_SUBGROUPS]
    named = np.sort(commonest[counts[commonest] >= SMALLEST_REPORTED_COUNT])
    renumbered = np.append(np.full(len(titles), len(named)), len(named) + 1)
    renumbered[named] = np.arange(len(named))
    titles = [*(titles[level] for level in named), "other (pooled)", "not recorded"]
    used, codes = np.unique(renumbered[levels], return_inverse=True)
    return Grouping(name, codes, tuple(titles[level] for level in used))
