"""Find the rows that must stay on one side of every split."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from featpick.services.cohort.cohort import Cohort, Grouping
from featpick.services.columns.likeness import Repeats
from featpick.services.columns.row_digests import are_repeated, row_digests
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.numerics.arrays import Bools, Floats, Ints, Sparse

DUPLICATES = "duplicate rows"
_FALSE_DISCOVERIES = 0.05
_SAMPLE = 4000
_LARGEST_CHAIN = 0.1  # of the rows


def patients_of(
    identifiers: Mapping[str, Repeats], values: Floats, codes: Sparse, digests: Ints
) -> tuple[Grouping | None, list[Notice]]:
    """Rows are one patient's if they share an identifier, or more values than chance explains.

    `identifiers` are by column; a row that has no value in one is a patient of its own.
    `digests` are the rows' `digests_of`.
    """
    groupings = []
    for name, repeats in identifiers.items():
        distinct, members = np.unique(repeats.members, return_inverse=True, equal_nan=False)
        if len(distinct) < len(members):
            groupings.append(Grouping(name, members))
    groupings.sort(key=lambda grouping: (grouping.codes.max(), grouping.column))
    groupings = _without_crossing(groupings)
    notices = []
    if groupings:
        notices.append(identifiers[groupings[0].column].notice(groupings[0].column))
    if duplicates := _duplicates(values, codes, digests):
        copies = len(values) - int(duplicates.codes.max()) - 1
        message = (
            f"Some rows ({count_in_words(copies)}) repeat another in every feature, which chance "
            "cannot explain. They were kept, in the same fold as the row they repeat."
        )
        notices.append(Notice(code="duplicate_rows", message=message))
        groupings.append(duplicates)
    return (united(groupings) if groupings else None), notices


def _without_crossing(coarsest_first: list[Grouping]) -> list[Grouping]:
    """Drop a grouping that cuts across the finer ones, chaining much of the cohort into one.

    A patient's identifiers agree with each other; such a column is a ward or a diagnosis.
    """
    kept: list[Grouping] = []
    for grouping in reversed(coarsest_first):
        together = [grouping, *kept]
        largest = max(np.bincount(each.codes).max() for each in together)
        allowed = max(2 * largest, _LARGEST_CHAIN * len(grouping.codes))
        if np.bincount(united(together).codes).max() <= allowed:
            kept = together
    return kept


def copied_from(main: Cohort, values: Floats, codes: Sparse, identifiers: list[Floats]) -> Bools:
    """Which other rows are the cohort's own: identical, and under one identifier or beyond chance.

    Each identifier covers the cohort's rows and then the others, and is negative or NaN if unknown.
    """
    values = np.concatenate([main.values.T, values.T], axis=1).T
    codes = sparse.vstack([main.codes, codes], format="csc")
    digests = digests_of(values, codes)
    copied = np.zeros(len(values), bool)
    if duplicates := _duplicates(values, codes, digests):
        copied = np.isin(duplicates.codes, duplicates.codes[: main.n_rows])
    rows = np.flatnonzero(are_repeated(digests))
    twins = np.unique(digests[rows], return_inverse=True)[1]
    for identifier in identifiers:
        known = identifier[rows] >= 0
        pairs = twins[known] * len(values) + identifier[rows[known]].astype(np.int64)
        copied[rows[known]] |= np.isin(pairs, pairs[rows[known] < main.n_rows])
    return copied[main.n_rows :]


def shuffled_rows(cohort: Cohort, digests: Ints) -> Ints:
    """The rows in a random order that does not depend on the file's, given their `digests_of`.

    Under a split in time these are the earlier rows, and the later ones have no say in it.
    """
    rows: Ints = np.arange(cohort.n_rows)
    if cohort.times is not None:
        rows = np.flatnonzero(cohort.times < 0)
        digests = digests_of(cohort.values.T[:, rows].T, cohort.codes[rows])
    tied = np.flatnonzero(are_repeated(digests))
    patients = [cohort.patients.codes[rows[tied]]] if cohort.patients else []
    tied = tied[np.lexsort([*patients, cohort.outcome.strata[rows[tied]], digests[tied]])]
    lots = digests.copy()
    lots[tied] = np.random.default_rng(0).integers(2**64, size=len(tied), dtype=np.uint64)
    return rows[np.argsort(lots)]


def united(groupings: list[Grouping]) -> Grouping:
    """Groups that share a row become one, which is named after the first grouping."""
    first, *others = groupings
    if not others:
        return first
    from scipy.sparse.csgraph import connected_components

    starts = np.cumsum([grouping.codes.max() + 1 for grouping in groupings])
    linked = [grouping.codes + start for grouping, start in zip(others, starts, strict=False)]
    ends = np.tile(first.codes, len(others)), np.concatenate(linked)
    links = sparse.coo_array((np.ones(len(ends[0]), bool), ends), shape=(starts[-1], starts[-1]))
    components = connected_components(links, directed=False)[1]
    return Grouping(first.column, components[first.codes].astype(np.intp))


def _duplicates(values: Floats, codes: Sparse, digests: Ints) -> Grouping | None:
    """Of the identical rows, those that chance does not explain."""
    rows = np.flatnonzero(are_repeated(digests))
    if not len(rows):
        return None
    sample = np.argsort(digests)[:: len(digests) // _SAMPLE + 1]
    _, first, group = np.unique(digests[rows], return_index=True, return_inverse=True)
    chance = (len(values) * np.exp(-_surprise(values, codes, rows[first], sample)))[group]
    ordered = np.sort(chance)  # Benjamini and Hochberg's rule, over all of the cohort's rows
    passing = ordered[ordered <= _FALSE_DISCOVERIES * np.arange(1, len(rows) + 1) / len(values)]
    if not len(passing):
        return None
    beyond = chance <= passing[-1]
    labels = np.arange(len(values))
    labels[rows[beyond]] = rows[first][group[beyond]]
    return Grouping(DUPLICATES, np.unique(labels, return_inverse=True)[1])


def digests_of(values: Floats, codes: Sparse) -> Ints:
    """A hash of each row, equal only for rows that are the same in every feature."""
    return row_digests(values.T, codes @ np.random.default_rng(0).random(codes.shape[1]))


def _surprise(values: Floats, codes: Sparse, rows: Ints, sampled: Ints) -> Floats:
    """Minus the log of the chance that another row has these recorded values and codes."""
    prevalence = np.maximum(np.diff(codes.indptr), 1) / len(values)
    surprise = np.asarray(codes @ -np.log(prevalence))[rows]
    for column in values.T:
        sample = np.sort(column[sampled])
        held = column[rows]
        equal = sample.searchsorted(held, "right") - sample.searchsorted(held, "left")
        surprise -= np.where(np.isnan(held), 0, np.log(np.maximum(equal, 1) / len(sample)))
    return surprise
