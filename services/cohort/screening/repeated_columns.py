"""Find the columns that repeat another in every row, as joined tables often do."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_matching import required_features
from featpick.services.common.notices import Exclusion
from featpick.services.spec.fields import Spec, spec_line

_SAMPLE = 500


def twins(cohort: Cohort, spec: Spec) -> Iterator[Exclusion]:
    """Of identical columns, those that the spec names stay; so does the shortest-named."""
    required = {name for _, name in required_features(spec)}
    priced = {*spec.costs, *(name for panel in spec.panels.values() for name in panel.features)}
    named = {*required, *priced, *spec.numeric, *spec.categorical, *spec.trusted}
    unwanted = set(spec.exclude)
    candidates = [j for j in range(cohort.values.shape[1]) if cohort.names[j] not in unwanted]
    for similar in _alike(cohort, candidates, cohort.n_rows // _SAMPLE + 1):
        for same in _alike(cohort, similar, 1):
            names = [cohort.names[feature] for feature in same]
            kept = min(names, key=lambda name: (name not in required, len(name)))
            field = "categorical" if same[0] in cohort.levels else "numeric"
            for name in names:
                if name != kept and name not in named:
                    yield Exclusion(
                        feature=name,
                        kind="correlated",
                        reason=f"It is the same in every row as {kept}, which is kept.",
                        restore=spec_line(field, name),
                    )


def _alike(cohort: Cohort, features: Iterable[int], step: int) -> list[list[int]]:
    """The groups of features that agree in every `step`th row."""
    groups = defaultdict(list)
    for feature in features:
        values = cohort.values[::step, feature] + 0.0  # -0.0 becomes 0.0
        values[np.isnan(values)] = np.inf
        groups[hashlib.sha256(values.data).digest(), cohort.levels.get(feature)].append(feature)
    return [group for group in groups.values() if len(group) > 1]
