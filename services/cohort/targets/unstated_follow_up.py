"""Stop where the table holds a follow-up time for the target, and the spec is silent on it.

Read as classes, such a table would count a patient who was followed for a month as a survivor.
"""

import re
from collections.abc import Iterator

import numpy as np

from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns import vocabulary
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_hints import squashed, words
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.timing import Timings
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.numerics.areas import areas
from featpick.services.numerics.arrays import Bools, Floats
from featpick.services.spec.fields import Spec, as_yaml, spec_line
from featpick.services.tables.spelling import is_event

_SPANS = ("follow_up", "survival")
# Names that say only that a column is a length of time. The first are customary for follow-up.
_CUSTOMARY_SPANS = {"time", "days", "months", "years", "duration"}
_BARE_SPANS = _CUSTOMARY_SPANS | {"hours", "hrs", "weeks", "wks", "mos", "mths", "yrs", "dur"}
_FIXED_TIME = re.compile(vocabulary.FIXED_TIME_PATTERN)
_MOST_STATES = 4  # censored, the event, and competing ones
_RECORDED = 0.5  # the share of the rows without the event that must have a time
_CUT_SHORT = 0.05  # the share of those whose follow-up must end while events still occur
_STARTS_WITHIN = 0.25  # of the median: follow-up ends early for some, as a gestation does not
_EVENTS_SOONER = 0.6  # an AUC: it ties a time to a target whose name does not


def refuse_unstated_follow_up(
    columns: Columns, spec: Spec, eligible: Eligible, is_number: bool
) -> None:
    """Raise InputError with the line to add. A time that the spec excludes only gets a warning.

    `is_number` says that the target would be read as continuous, and so may be the time itself.
    """
    if is_number:
        return _refuse_a_time_as_target(columns, spec, eligible)
    if _FIXED_TIME.search(" ".join(words(spec.target))):
        return None
    times = _times_of(spec.target, columns, spec, eligible)
    unstated = [name for name in times if name not in spec.exclude]
    if not times:
        return None
    name, *others = unstated or times
    line = f"follow_up: {as_yaml(name)}"
    found = (
        f"{name!r} looks like the follow-up time for {spec.target!r}: some patients without the "
        "event were followed for less long than others took to have it. As classes, they count "
        "as never having it, which distorts risks and effects."
    )
    if not unstated:
        message = f"{found} To allow for that, replace its exclusion by `{line}`."
        eligible.notices.append(Notice(code="follow_up_ignored", message=message, remedy=line))
        return None
    choice = f" If the time is {' or '.join(map(repr, others[:3]))}, name that." if others else ""
    raise InputError(
        f"{found} Add `{line}` to the spec, or pass --follow-up.{choice} If the outcome is known "
        "for everyone at one fixed time, add `outcome: classes`; if the column is known from the "
        f"start, add `{spec_line('trusted', name)}`."
    )


def _refuse_a_time_as_target(columns: Columns, spec: Spec, eligible: Eligible) -> None:
    timings = Timings()
    if not (timings.of(spec.target) in _SPANS or squashed(spec.target) in _BARE_SPANS):
        return
    for name in columns.table.names:
        is_endpoint = name != spec.target and timings.of(name) in ("endpoint", "survival")
        if is_endpoint and spec.target in _times_of(name, columns, spec, eligible):
            raise InputError(
                f"{spec.target!r} looks like the follow-up time for {name!r}, so for some patients "
                f"it only says how long they were followed. Use `target: {as_yaml(name)}` with "
                f"`follow_up: {as_yaml(spec.target)}`. To predict the number as it stands, add "
                "`outcome: continuous`."
            )


def _times_of(target: str, columns: Columns, spec: Spec, eligible: Eligible) -> list[str]:
    """The columns that look like its follow-up time, the likeliest first."""
    timings = Timings(target)
    scores = [score.column for score in spec.existing_scores.values()]
    declared = (
        target,
        *spec.trusted,
        *scores,
        spec.validation.time and spec.validation.time.column,
    )
    named = [
        name
        for name in columns.table.names
        if name not in declared and (timings.of(name) in _SPANS or squashed(name) in _BARE_SPANS)
    ]
    if not named:
        return []
    labels = columns.labels(target).within(np.flatnonzero(eligible.kept))
    if not 2 <= len(labels.levels) <= _MOST_STATES:
        return []
    ended, known = labels.rows != _without_event(labels), labels.rows >= 0
    is_endpoint, likelihoods = Timings().of(target) is not None, {}
    for name, times in _lengths(columns, named):
        times = times[eligible.rows]
        usable = known & (times >= 0)
        if not _is_cut_short(times[usable], ended[usable], int(np.sum(known & ~ended))):
            continue
        times, events = times[usable], ended[usable]
        sooner = areas(-times[None], events, np.ones((len(times), 1), np.float32))[0, 0, 0]
        is_bare, is_its_own = squashed(name) in _BARE_SPANS, _is_named_for(name, target)
        if is_bare and times.min() > _STARTS_WITHIN * np.median(times):
            continue
        names_suffice = is_endpoint and squashed(name) not in _BARE_SPANS - _CUSTOMARY_SPANS
        if names_suffice or is_its_own or sooner >= _EVENTS_SOONER:
            likelihoods[name] = (is_its_own, sooner)
    return sorted(likelihoods, key=likelihoods.__getitem__, reverse=True)


def _lengths(columns: Columns, names: list[str]) -> Iterator[tuple[str, Floats]]:
    for name in names:
        column = columns.read(name)
        if isinstance(column, Quantity) and column.distinct > _MOST_STATES:
            yield name, column.values


def _without_event(labels: Labels) -> int:
    """The level that most of the others are events beside; by default the commonest."""
    votes = [sum(is_event(a, b) for a in labels.levels if a != b) for b in labels.levels]
    return int(np.lexsort((labels.counts, np.array(votes)))[-1])


def _is_cut_short(times: Floats, ended: Bools, n_event_free: int) -> bool:
    if not ended.any() or np.count_nonzero(~ended) <= _RECORDED * n_event_free:
        return False
    return bool(np.mean(times[~ended] < np.quantile(times[ended], 0.95)) >= _CUT_SHORT)


def _is_named_for(name: str, target: str) -> bool:
    """As `time_to_aki` is for `aki`, `dtime` for `death`, and `OS_MONTHS` for `OS_STATUS`."""
    ours, theirs = squashed(name), squashed(target)
    shares_a_word = words(name)[:1] == words(target)[:1]
    return (len(theirs) > 2 and theirs in ours) or ours == f"{theirs[:1]}time" or shares_a_word
