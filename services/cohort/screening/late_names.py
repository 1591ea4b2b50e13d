"""Find the features whose names say that they are known only after the outcome."""

import re

from featpick.services.cohort.cohort import Cohort
from featpick.services.columns.name_hints import is_initials, squashed
from featpick.services.columns.spread import Spread
from featpick.services.columns.timing import Timing, Timings

_ENDPOINT_VALUES = 3  # censored, the event, and perhaps a competing one
_SPANS = ("follow_up", "survival")
_REASONS: dict[Timing, str] = {
    "stay": "Its name says that it is known only once the stay is over.",
    "follow_up": "Its name says that it is the time to the outcome, or to the end of follow-up.",
    "endpoint": "Its name says that it is another outcome of the same follow-up.",
}


def known_afterwards(
    cohort: Cohort, target: str, has_follow_up: bool
) -> tuple[dict[int, str], list[str]]:
    """The reason for each feature whose name leaves no doubt, and the names that leave some."""
    timings = Timings(target)
    names = cohort.names[: cohort.values.shape[1]]
    cut = {name for summaries in cohort.measurements.values() for name in summaries}
    timed = {j: t for j, name in enumerate(names) if name not in cut and (t := timings.of(name))}
    late = {j for j, timing in timed.items() if timing == "stay" and not _is_history(cohort, j)}
    spans = {j for j, timing in timed.items() if timing in _SPANS and _is_a_span(cohort, j)}
    unwanted = (each.feature for each in cohort.excluded if each.kind in ("requested", "leak"))
    is_plain = any(not is_initials(names[feature]) for feature in spans)
    if has_follow_up or is_plain or any(timings.of(name) in _SPANS for name in unwanted):
        late |= spans | {
            feature
            for feature, timing in timed.items()
            if timing in ("endpoint", "survival") and _has_few_values(cohort, feature)
        }
    reasons = {
        j: _REASONS["follow_up" if j in spans else "stay" if timed[j] == "stay" else "endpoint"]
        for j in sorted(late)
    }
    return reasons, [names[feature] for feature in timed if feature not in late]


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
