"""Find the columns that repeat another in every row, as joined tables often do."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_matching import required_features
from featpick.services.common.notices import Exclusion
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import spec_line

_SAMPLE = 64


def twins(cohort: Cohort, spec: Spec, rows: Ints) -> Iterator[Exclusion]:
    """Of identical columns, those that the spec names stay, and one other or none.

    That is the shortest-named. `rows` are in a random order.
    """
    required = {name for _, name in required_features(spec)}
    priced = {*spec.costs, *(name for panel in spec.panels.values() for name in panel.features)}
    named = {*required, *priced, *spec.numeric, *spec.categorical, *spec.trusted}
    unwanted = {*spec.exclude, *(each.feature for each in cohort.excluded)}
    names = cohort.names[: cohort.values.shape[1]]
    samples = _comparable(cohort.values[rows[: _SAMPLE + len(rows) // 200]].T)
    similar = _sharing_a_key(
        (feature, sample.tobytes())
        for feature, sample in enumerate(samples)
        if names[feature] not in unwanted
    )
    for group in _sharing_a_key((j, _digest(cohort, j)) for alike in similar for j in alike):
        kept = min(group, key=lambda j: (names[j] not in required, len(names[j])))
        for feature in group:
            name = names[feature]
            if feature != kept and name not in named:
                yield Exclusion(
                    feature=name,
                    kind="correlated",
                    reason=f"It is the same in every row as {names[kept]}, which is kept.",
                    restore=spec_line(
                        "categorical" if feature in cohort.levels else "numeric", name
                    ),
                )


def _sharing_a_key(keyed: Iterable[tuple[int, object]]) -> list[list[int]]:
    groups = defaultdict(list)
    for feature, key in keyed:
        groups[key].append(feature)
    return [group for group in groups.values() if len(group) > 1]


def _digest(cohort: Cohort, feature: int) -> object:
    values = _comparable(cohort.column(feature))
    return hashlib.sha256(values.data).digest(), cohort.levels.get(feature)


def _comparable(values: Floats) -> Floats:
    """With one bit pattern for every gap, and one for zero."""
    return np.fmin(values, np.inf, order="C") + 0.0
