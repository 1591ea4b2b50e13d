"""The columns that label rows for validation and for reporting."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from featpick.services.cohort.cohort import Grouping
from featpick.services.columns.columns import Columns, Unusable
from featpick.services.columns.labels import Labels
from featpick.services.columns.roles import names_sites, role_of
from featpick.services.columns.texts import tally
from featpick.services.common.errors import InputError
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.tables.numbers import spell_number

_MOST_SUBGROUPS = 50
_MOST_UNBANDED = 8
_DESCRIPTIVE = (None, "site", "years")


def validation_groups(
    columns: Columns, name: str, rows: Ints | slice, are_sites: bool | None = None
) -> Grouping:
    """The rows without a value form one more group. Only sites keep their labels.

    Unless `are_sites` is given, `names_sites` decides.
    """
    labels = columns.labels(name).within(rows)
    codes = np.where(labels.rows < 0, len(labels.levels), labels.rows).astype(np.intp)
    if are_sites is None:
        are_sites = names_sites(role_of(columns, name, columns.read(name)), labels)
    titles = (*labels.levels, "not recorded")[: codes.max() + 1]
    return Grouping(name, codes, titles if are_sites else ())


def subgroups(
    columns: Columns, name: str, rows: Ints | slice, cuts: tuple[float, ...] | None = None
) -> Grouping:
    """A number of many values is cut into bands: at `cuts`, if another table has settled them."""
    column = columns.quantity(name) if cuts else columns.read(name)
    if isinstance(column, Unusable) or (
        cuts is None and role_of(columns, name, column) not in _DESCRIPTIVE
    ):
        raise InputError(f"spec.subgroups: {name!r} holds identifiers, dates or free text.")
    if isinstance(column, Labels):
        labels = column.within(rows)
        return _pooled(name, labels.rows, list(labels.levels))
    values = column.values[rows]
    steps = np.unique(values[~np.isnan(values)])
    if cuts is None and len(steps) > _MOST_UNBANDED:
        cuts = _quarters(values)
    titles = _band_titles(cuts) if cuts else [spell_number(step) for step in steps.tolist()]
    levels = np.searchsorted(cuts or steps, values)
    return replace(_pooled(name, np.where(np.isnan(values), -1, levels), titles), cuts=cuts or ())


def _quarters(values: Floats) -> tuple[float, ...]:
    """The quartiles, as round numbers."""
    low, first, middle, third, high = np.nanquantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    decimals = 1 - int(np.floor(np.log10(third - first or high - low or 1)))
    return tuple(np.unique(np.round([first, middle, third], decimals) + 0.0).tolist())


def _band_titles(cuts: tuple[float, ...]) -> list[str]:
    spelled = [spell_number(cut) for cut in cuts]
    between = [f"over {lower}, up to {upper}" for lower, upper in pairwise(spelled)]
    return [f"up to {spelled[0]}", *between, f"over {spelled[-1]}"]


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
