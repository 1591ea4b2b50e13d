"""Every feature as a discrete variable: its levels, or ten bins, and one more for missing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from featpick.services.fitting.moments import class_sums, column_sums
from featpick.services.fitting.targets import expected_events, outcome_groups
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.binning import bin_numbers, cuts_of_one
from featpick.services.numerics.information import DECIMALS, counted_information
from featpick.services.numerics.jit import kernel
from featpick.services.outcomes.survival import Survival
from featpick.services.preparation.rows import Kind, Training, once_per_fold

BINS = 10


@dataclass(frozen=True)
class BinCounts:
    """The rows in each bin by class, laid out as `counted_information` takes them."""

    counts: Floats  # (bins, classes); a code's absence is left uncounted
    starts: Ints  # (candidates,), the first bin of each


@once_per_fold
def bin_counts(training: Training) -> BinCounts:
    groups = outcome_groups(training)
    in_table = training.layout.starts[training.candidates] < training.n_dense
    tables = [
        _cross_tabulate(bins, groups.labels, int(bins.max()) + 1, groups.count)
        for bins in (bins_of(training, feature) for feature in training.candidates[in_table])
    ]
    codes = class_sums(training).sums[training.layout.starts[training.candidates[~in_table]]]
    widths = np.array([*map(len, tables), *[1] * len(codes)])
    return BinCounts(np.vstack([*tables, codes]), np.cumsum(widths) - widths)


@once_per_fold
def binned_information(training: Training) -> Floats:
    """What each candidate's bins say about the outcome, in nats, less what chance alone gives.

    The correction is Miller and Madow's. Without it, features with many bins would be favoured.
    """
    if training.outcome.kind == "survival":
        information, freedom = _information_on_hazard(training)
    else:
        table, sizes = bin_counts(training), class_sums(training).sizes
        rows_by_bin = table.counts.sum(axis=1)
        uncounted = np.add.reduceat(rows_by_bin, table.starts) < len(training)
        occupied = np.add.reduceat(np.sign(rows_by_bin), table.starts) + uncounted
        information = counted_information(table.counts, sizes, table.starts)
        freedom = (occupied - 1) * (np.count_nonzero(sizes) - 1)
    return np.maximum(information - freedom / (2 * len(training)), 0)


def _information_on_hazard(training: Training) -> tuple[Floats, Floats]:
    """The log-likelihood a row that a hazard ratio for each bin gains, and its degrees of freedom.

    The gain is the sum of O log(O / E) over the bins' observed and expected events.
    """
    events = np.stack([Survival.of(training.outcome).events, expected_events(training)])
    totals, starts = events.sum(axis=1, dtype=np.float64), training.layout.starts
    in_table = starts[training.candidates] < training.n_dense
    tables = [
        np.array([np.bincount(bins, each) for each in events])
        for bins in (bins_of(training, feature) for feature in training.candidates[in_table])
    ]
    present = column_sums(training, events, events[1])[0][starts[training.candidates[~in_table]]]
    of_codes = np.stack([present, totals - present], axis=1).reshape(-1, 2).T
    observed, expected = np.hstack([*tables, of_codes])
    widths = np.array([*(table.shape[1] for table in tables), *[2] * len(present)])
    at_risk, firsts = expected > 1e-9, np.cumsum(widths) - widths
    terms = xlogy(observed, observed / np.where(at_risk, expected, 1)) - observed + expected
    gains = np.add.reduceat(terms, firsts) / len(training)
    return gains.round(DECIMALS), np.add.reduceat(at_risk * 1.0, firsts) - 1


def binning_note(training: Training, method: str) -> tuple[str, ...]:
    """The approximation to name, if any, for a `method` that measures information."""
    return {
        "continuous": (f"{method} cuts the outcome into at most ten bands of about equal size.",),
        "survival": (f"{method} compares observed and expected events in a feature's bins.",),
    }.get(training.outcome.kind, ())


def bins_of(training: Training, feature: int) -> Ints:
    """Each row's bin of a feature in the table. Some bins may be empty."""
    missing = training.missing[:, feature]
    if training.layout.kinds[feature] != Kind.NUMERIC:
        return np.where(missing, 0, 1 + training.levels(feature)).astype(np.uint16)
    values = training.dense[:, training.layout.starts[feature]]
    bins: Ints = (1 + bin_numbers(values, _cuts(training, feature))) * ~missing
    return bins.astype(np.uint16)


def bin_members(training: Training, feature: int) -> Ints:
    """(bins, words): the rows in each of a feature's bins but one, as bits."""
    if training.layout.starts[feature] >= training.n_dense:
        members = training.levels(feature)[None] == 1
    else:
        bins = bins_of(training, feature)
        occupied = np.flatnonzero(np.bincount(bins)).astype(bins.dtype)
        members = bins == occupied[: max(len(occupied) - 1, 1), None]
    words = np.zeros((len(members), -(-len(training) // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-len(training) // 8)] = np.packbits(members, axis=1)
    return words


@once_per_fold
def _cuts(training: Training, feature: int) -> Floats:
    column = training.dense[:, training.layout.starts[feature]]
    return cuts_of_one(np.sort(np.where(training.missing[:, feature], np.nan, column)), BINS, 1)


@kernel
def _cross_tabulate(bins: Ints, labels: Ints, n_bins: int, n_labels: int) -> Ints:
    counts = np.zeros((n_bins, n_labels), np.int64)
    for row in range(len(bins)):
        counts[bins[row], labels[row]] += 1
    return counts
