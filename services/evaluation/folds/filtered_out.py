"""Why the filters kept a feature out of the served rankings, in words."""

import numpy as np

from featpick.services.common.notices import Exclusion
from featpick.services.evaluation.folds.step_outputs import Filtered
from featpick.services.evaluation.folds.study import Study
from featpick.services.numerics.arrays import Ints
from featpick.services.preparation.recipe import Recipe, rankable


def filtered(study: Study, recipe: Recipe, candidates: Ints) -> Filtered:
    features = rankable(study.cohort, study.spec)
    failed = ~np.isin(features, candidates)
    listed = (features < study.cohort.values.shape[1]) | np.isin(features, list(recipe.twins))
    return Filtered(
        candidates=candidates,
        widths=recipe.encoding.layout.widths,
        scarce=recipe.encoding.scarce,
        columns=[_exclusion(study, recipe, int(j)) for j in features[failed & listed]],
        codes=int(np.count_nonzero(failed & ~listed)),
    )


def _exclusion(study: Study, recipe: Recipe, feature: int) -> Exclusion:
    settings, filters = study.spec.preprocessing, recipe.encoding.filters
    name = study.cohort.names[feature]
    if feature in recipe.twins:
        twin = study.cohort.names[recipe.twins[feature]]
        return Exclusion(
            feature=name,
            kind="correlated",
            reason=f"It correlates above {settings.max_correlation:g} with {twin}, which is kept.",
            restore="preprocessing: {max_correlation: null}",
        )
    if filters.rarely_recorded[feature]:
        return Exclusion(
            feature=name,
            kind="rarely_recorded",
            reason="Too rarely recorded to judge: it is missing in at least "
            f"{settings.max_missing or 1:.0%} of the rows.",
            restore="preprocessing: {max_missing: null}" if settings.max_missing else None,
        )
    if filters.constant[feature]:
        return Exclusion(
            feature=name, kind="constant", reason="It has one value in all training rows."
        )
    return Exclusion(
        feature=name,
        kind="rare",
        reason=f"Fewer than {settings.min_count} rows differ from its usual value, or share one.",
        restore="preprocessing: {min_count: null}",
    )
