"""Find the features whose names say that they are known only after the outcome."""

import re

import numpy as np

from featpick.services.cohort.cohort import Cohort
from featpick.services.cohort.follow_up_signs import EVENTS_SOONER, is_customary_pair, sooner
from featpick.services.columns.name_hints import is_initials, squashed
from featpick.services.columns.spread import Spread
from featpick.services.columns.timing import Timing, Timings
from featpick.services.numerics.arrays import Ints
from featpick.services.outcomes.classes import Classes
from featpick.services.tables.spelling import is_event

_ENDPOINT_VALUES = 3  # censored, the event, and perhaps a competing one
_SPANS = ("follow_up", "survival")
_REASONS: dict[Timing, str] = {
    "stay": "Its name says that it is known only once the stay is over.",
    "follow_up": "Its name says that it is the time to the outcome, or to the end of follow-up.",
    "endpoint": "Its name says that it is another outcome of the same follow-up.",
}


def known_afterwards(
    cohort: Cohort, rows: Ints, target: str, has_follow_up: bool
) -> tuple[dict[int, str], list[str]]:
    """The reason for each feature whose name leaves no doubt, and the names that leave some."""
    timings = Timings(target)
    names = cohort.names[: cohort.values.shape[1]]
    cut = {name for summaries in cohort.measurements.values() for name in summaries}
    timed = {j: t for j, name in enumerate(names) if name not in cut and (t := timings.of(name))}
    late = {j for j, timing in timed.items() if timing == "stay" and not _is_history(cohort, j)}
    spans = {j for j, timing in timed.items() if timing in _SPANS and _is_a_span(cohort, j)}
    unwanted = (each.feature for each in cohort.excluded if each.kind in ("requested", "leak"))
    endpoints = {
        feature
        for feature, timing in timed.items()
        if timing in ("endpoint", "survival") and _has_few_values(cohort, feature)
    }
    is_plain = any(
        is_customary_pair(names[j], target) or _ends_with_an_event(cohort, rows, j, endpoints)
        if squashed(names[j]) == "time"
        else not is_initials(names[j])
        for j in spans
    )
    if has_follow_up or is_plain or any(timings.of(name) in _SPANS for name in unwanted):
        late |= spans | endpoints
    reasons = {
        j: _REASONS["follow_up" if j in spans else "stay" if timed[j] == "stay" else "endpoint"]
        for j in sorted(late)
    }
    return reasons, [names[feature] for feature in timed if feature not in late]


def _ends_with_an_event(cohort: Cohort, rows: Ints, feature: int, endpoints: set[int]) -> bool:
    """Whether the time is shorter with the outcome, or at a value of one of the `endpoints`.

    That tells a follow-up from a time that is known at the start, such as an operation's.
    """
    times = cohort.column(feature)[rows]
    rows, times = rows[~np.isnan(times)], times[~np.isnan(times)]
    columns = (cohort.column(each)[rows] for each in endpoints)
    events = [column == value for column in columns for value in Spread.of(column).values]
    if isinstance(classes := cohort.outcome, Classes):
        events += [
            classes.labels[rows] == label
            for label, name in enumerate(classes.names)
            if not all(is_event(other, name) for other in classes.names if other != name)
        ]
    return any(
        sooner(times, each) >= EVENTS_SOONER for each in events if 0 < each.sum() < len(rows)
    )


def _is_history(cohort: Cohort, feature: int) -> bool:
    """Days in hospital that are 0 for most patients may well be last year's, not this stay's."""
    name, days = squashed(cohort.names[feature]), Spread.of(cohort.column(feature))
    if feature in cohort.levels or days.distinct <= _ENDPOINT_VALUES:
        return False
    is_mostly_zero = days.values[0] == 0 and 2 * days.counts[0] > days.recorded
    return bool(is_mostly_zero and re.search("hosp|inpatient", name))


def _is_a_span(cohort: Cohort, feature: int) -> bool:
    """Where patients have several rows, a bare `time` may say when each row was recorded."""
    if cohort.patients and squashed(cohort.names[feature]) == "time":
        visits, patients = Spread.of(cohort.column(feature)), cohort.patients.codes.max() + 1
        if 2 * visits.counts[:1].sum() > patients:  # most patients start from the same time
            return False
    return feature not in cohort.levels and not _has_few_values(cohort, feature)


def _has_few_values(cohort: Cohort, feature: int) -> bool:
    return Spread.of(cohort.column(feature)).distinct <= _ENDPOINT_VALUES
