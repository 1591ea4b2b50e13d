"""Stratified partitions that keep units (patients, sites) whole."""

import numpy as np

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.numerics.jit import kernel

INNER_FOLDS = 5


def partition(y: Ints, units: Ints | None, shares: Floats, rng: np.random.Generator) -> Ints:
    """Each row's part, so that every part has about its share of every class."""
    members = np.arange(len(y)) if units is None else np.unique(units, return_inverse=True)[1]
    n_units, n_classes = int(members.max()) + 1, int(y.max()) + 1
    counts = np.bincount(members * n_classes + y, minlength=n_units * n_classes)
    counts = counts.reshape(n_units, n_classes)
    shuffled = rng.permutation(n_units)
    largest_first = shuffled[np.argsort(-np.bincount(members)[shuffled], kind="stable")]
    parts = np.empty(n_units, np.intp)
    class_weights = 1 / np.maximum(counts.sum(axis=0), 1) ** 2
    held, sizes = np.zeros((len(shares), n_classes)), np.zeros(len(shares))
    _deal(counts, class_weights, largest_first, shares, held, sizes, parts)
    return parts[members]


def patient_groupings(cohort: Cohort) -> list[Grouping]:
    """The groupings that may say who the patient is: `group` does, unless it names sites."""
    groups = None if cohort.groups and cohort.groups.labels else cohort.groups
    return [each for each in (cohort.patients, groups) if each]


def has_every_class(parts: Ints, y: Ints, n_parts: int, n_classes: int) -> bool:
    return bool(np.bincount(parts * n_classes + y, minlength=n_parts * n_classes).all())


def inner_order(cohort: Cohort, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The rows by inner fold, shuffled within each, and the bounds between the folds.

    Whole groups are held out where there are enough of them, and otherwise whole patients.
    """
    y = cohort.outcome.strata[rows]
    patients = cohort.patients.codes[rows] if cohort.patients else None
    choices = [patients]
    if cohort.groups:
        groups = cohort.groups.codes[rows]
        if patients is not None:  # a patient seen at two sites follows their first row
            _, first, patient = np.unique(patients, return_index=True, return_inverse=True)
            groups = groups[first][patient]
        choices.insert(0, groups)
    for units in choices:
        folds = partition(y, units, np.ones(INNER_FOLDS), rng)
        if has_every_class(folds, y, INNER_FOLDS, len(cohort.outcome.sizes)):
            break
    shuffled = rng.permutation(len(rows))
    order = shuffled[np.argsort(folds[shuffled].astype(np.int8), kind="stable")]
    return rows[order], np.unique(np.append(0, np.bincount(folds).cumsum()))


@kernel
def _deal(
    counts: Ints,
    class_weights: Floats,
    order: Ints,
    shares: Floats,
    held: Floats,
    sizes: Floats,
    parts: Ints,
) -> None:
    """Give each unit to the part that most lacks its classes, or else to the emptiest."""
    for unit in order:
        best, least = 0, np.inf
        for part in range(len(shares)):
            excess = 0.0
            for c in range(counts.shape[1]):
                excess += counts[unit, c] * (held[part, c] + counts[unit, c] / 2) * class_weights[c]
            excess /= shares[part]
            if excess < least or (excess == least and sizes[part] < sizes[best]):
                best, least = part, excess
        parts[unit] = best
        for c in range(counts.shape[1]):
            held[best, c] += counts[unit, c]
            sizes[best] += counts[unit, c]
