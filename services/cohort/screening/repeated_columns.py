"""Find the columns that repeat or recode another, as joined tables often do."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.screening.recodings import keeps_order, varies_enough
from featpick.services.columns.name_matching import required_features
from featpick.services.columns.spread import FEW_VALUES, Spread
from featpick.services.common.notices import Exclusion
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec, spec_line

_SAMPLE = 257
_BAND = 32  # comparisons of rows that are hashed together
_FINE = 20  # distinct values; a coarser copy of a measurement is a judgement, not a recoding


def twins(cohort: Cohort, spec: Spec, rows: Ints) -> Iterator[Exclusion]:
    """Of the codings of one variable, those that the spec names stay, and one other or none.

    That is the finest, and then the shortest-named. `rows` are in a random order.
    """
    required = {name for _, name in required_features(spec)}
    priced = {*spec.costs, *(name for panel in spec.panels.values() for name in panel.features)}
    named = {*required, *priced, *spec.numeric, *spec.categorical, *spec.trusted}
    unwanted = {*spec.exclude, *(each.feature for each in cohort.excluded)}
    names = cohort.names[: cohort.values.shape[1]]
    features = np.flatnonzero([name not in unwanted for name in names])
    sample = cohort.values[np.ix_(rows[:_SAMPLE], features)]
    group_of: dict[int, set[int]] = {}
    for pair in (*_one_to_one(cohort, features, sample), *_rescaled(cohort, features, sample)):
        first, second = sorted((group_of.setdefault(j, {j}) for j in pair), key=len)
        second |= first
        group_of.update(dict.fromkeys(first, second))

    def preference(feature: int) -> tuple[bool, int, int, int]:
        name, distinct = names[feature], Spread.of(cohort.column(feature)).distinct
        return name not in required, -distinct, len(name), feature

    for group in {id(group): group for _, group in sorted(group_of.items())}.values():
        kept = min(group, key=preference)
        for feature in sorted(group - {kept}):
            if names[feature] not in named:
                yield _exclusion(cohort, feature, kept)


def _exclusion(cohort: Cohort, feature: int, kept: int) -> Exclusion:
    is_same = cohort.levels.get(feature) == cohort.levels.get(kept) and np.array_equal(
        cohort.column(feature), cohort.column(kept), equal_nan=True
    )
    relation = "is the same in every row as" if is_same else "is a recoding of"
    name = cohort.names[feature]
    return Exclusion(
        feature=name,
        kind="correlated",
        reason=f"It {relation} {cohort.names[kept]}, which is kept.",
        restore=spec_line("categorical" if feature in cohort.levels else "numeric", name),
    )


def _one_to_one(cohort: Cohort, features: Ints, sample: Floats) -> Iterator[tuple[int, int]]:
    """Pairs that are identical, or whose few values correspond one to one."""
    filled = np.nan_to_num(sample, nan=np.inf) + 0.0
    ties = filled[1:] == filled[:-1]
    is_coarse = ties.mean(axis=0) > 1 / (3 * FEW_VALUES)
    is_coarse |= np.isin(features, list(cohort.levels))
    similar = defaultdict(list)
    for position, feature in enumerate(features.tolist()):
        pattern = (ties if is_coarse[position] else filled)[:, position]
        similar[hash(pattern.tobytes())].append(feature)
    sized = defaultdict(list)
    for feature in _in_company(similar.values()):
        sized[hash(np.sort(Spread.of(cohort.column(feature)).counts).tobytes())].append(feature)
    first_with: dict[object, int] = {}
    for feature in _in_company(sized.values()):
        if (first := first_with.setdefault(_coding(cohort, feature), feature)) != feature:
            yield first, feature


def _in_company(groups: Iterable[list[int]]) -> list[int]:
    return [feature for group in groups if len(group) > 1 for feature in group]


def _coding(cohort: Cohort, feature: int) -> object:
    """Equal for columns that are identical, or that group the rows alike in a few values."""
    values = cohort.column(feature) + 0.0  # -0.0 becomes 0.0
    spread, gaps, levels = Spread.of(values), np.isnan(values), cohort.levels.get(feature)
    if (levels or spread.distinct <= FEW_VALUES) and varies_enough(spread):
        _, first, group = np.unique(values, return_index=True, return_inverse=True)
        values, levels = first[group].astype(float), ()
    values[gaps] = np.inf
    return hashlib.sha256(values.data).digest(), levels


def _rescaled(cohort: Cohort, features: Ints, sample: Floats) -> Iterator[tuple[int, int]]:
    """Pairs of measurements in the same order, as one is in other units or on a log scale.

    They rise and fall together from row to row, but for rounding, so some band of those steps is
    equal. Hashing bands finds them in linear time (locality-sensitive hashing).
    """
    steps = np.nan_to_num(np.sign(np.diff(sample, axis=0))).astype(np.int8)
    weights = np.random.default_rng(0).integers(2**40, size=_BAND)
    pairs = set()
    for start in range(0, max(1, len(steps) - _BAND + 1), _BAND):
        band = steps[start : start + _BAND]
        hashes = np.abs(weights[: len(band)] @ band)
        order = np.argsort(hashes, kind="stable")
        same = np.flatnonzero((np.diff(hashes[order]) == 0) & (hashes[order[1:]] > 0))
        agreements = steps[:, order[same]] * steps[:, order[same + 1]]
        same = same[(agreements >= 0).all(axis=0) | (agreements <= 0).all(axis=0)]
        pairs |= set(
            zip(features[order[same]].tolist(), features[order[same + 1]].tolist(), strict=True)
        )
    for pair in sorted(pairs):
        ours, theirs = map(cohort.column, pair)
        recorded = ~np.isnan(ours)
        if (
            cohort.levels.keys().isdisjoint(pair)
            and np.array_equal(recorded, ~np.isnan(theirs))
            and min(Spread.of(ours).distinct, Spread.of(theirs).distinct) > _FINE
            and 2 * np.count_nonzero(ours == theirs) < recorded.sum()  # not measured twice
            and keeps_order(ours[recorded], theirs[recorded])
        ):
            yield pair
