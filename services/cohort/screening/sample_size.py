"""Whether the cohort is large enough for what is asked of it."""

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import count_in_words
from featpick.services.spec.fields import Preprocessing

_ADVISED_EVENTS = 100
_ADVISED_EVENTS_PER_PARAMETER = 10


def sample_size_notices(cohort: Cohort, preprocessing: Preprocessing) -> list[Notice]:
    events, parameters = _rarest_class(cohort), _parameters(cohort, preprocessing)
    if events >= max(_ADVISED_EVENTS, _ADVISED_EVENTS_PER_PARAMETER * parameters):
        return []
    advised = (
        f"{_ADVISED_EVENTS} patients"
        if events < _ADVISED_EVENTS
        else f"{_ADVISED_EVENTS_PER_PARAMETER} for each parameter"
    )
    message = (
        f"The rarest class has {count_in_words(events)} patients, for {parameters:,} candidate "
        f"parameters. With fewer than {advised}, another sample could well rank the features "
        "differently."
    )
    return [Notice(code="few_events", message=message)]


def _rarest_class(cohort: Cohort) -> int:
    outcome, n_classes = cohort.classes.labels, cohort.classes.count
    if cohort.patients:
        outcome = np.unique(cohort.patients.codes * n_classes + outcome) % n_classes
    return int(np.bincount(outcome).min())


def _parameters(cohort: Cohort, preprocessing: Preprocessing) -> int:
    """One for each number or usable code, and one for each level of a category after its first."""
    most = preprocessing.max_levels
    further = sum(max(0, min(len(levels), most) - 2) for levels in cohort.levels.values())
    codes = np.count_nonzero(np.diff(cohort.codes.indptr) >= (preprocessing.min_count or 1))
    return int(cohort.values.shape[1] + further + codes)
