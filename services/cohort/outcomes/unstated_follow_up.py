"""Use a follow-up time on which the spec is silent, or stop and give the line to add.

Read as classes, such a table would count a patient who was followed for a month as a survivor.
"""

import re
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import islice
from typing import NamedTuple

import numpy as np

from featpick.services.cohort.follow_up_signs import (
    BEYOND_CHANCE,
    EVENTS_SOONER,
    is_customary_pair,
    sooner,
)
from featpick.services.cohort.outcomes import survival
from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns import vocabulary
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_hints import is_initials, squashed, words
from featpick.services.columns.name_matching import required_features
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.timing import Timings
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.numerics.arrays import Bools, Floats, Ints
from featpick.services.spec.fields import DEFAULT_CLASSIFIERS, Spec
from featpick.services.spec.lines import as_yaml, spec_line
from featpick.services.tables.spelling import is_event

_SPANS = ("follow_up", "survival")
# Names that say only that a column is a length of time.
_BARE_SPANS = vocabulary.terms(
    "time duration dur hours hrs days weeks wks months mos mths years yrs"
)
_WHOLE_SPAN = re.compile(vocabulary.WHOLE_FOLLOW_UP_PATTERN, re.I)
_FIXED_TIME = re.compile(vocabulary.FIXED_TIME_PATTERN)
_MOST_STATES = 4  # censored, the event, and competing ones
_RECORDED = 0.5  # the share of the rows without the event that must have a time
_CUT_SHORT = 0.05  # the share of those whose follow-up must end while events still occur
_STARTS_WITHIN = 0.25  # of the median: follow-up ends early for some, as a gestation does not
_MOST_FEATURES = 100


class _Time(NamedTuple):
    is_its_own: bool  # whether it is named after the target
    sooner: float
    name: str

    @property
    def is_borne_out(self) -> bool:
        return self.sooner >= EVENTS_SOONER


def with_plain_follow_up(columns: Columns, spec: Spec, eligible: Eligible) -> Spec:
    """The spec with `follow_up`, if deaths have one follow-up time and nothing is left to ask."""
    is_default = tuple(method.title for method in spec.classifiers) == DEFAULT_CLASSIFIERS
    if spec.stated_outcome or spec.predict_at or spec.classes or not is_default:
        return spec
    is_death = squashed(spec.target) in vocabulary.DEATHS
    names = [name for name in columns.table.names if is_death and _WHOLE_SPAN.search(name)]
    times = _times_of(spec.target, columns, spec, eligible) if names else []
    if len(times) != 1 or (name := times[0].name) not in names or not times[0].is_borne_out:
        return spec
    if name in (*spec.exclude, *(each for _, each in required_features(spec))):
        return spec
    timed, trial = spec.model_copy(update={"follow_up": name}), copy(eligible)
    trial.kept, trial.removed, trial.notices = eligible.kept.copy(), [], []
    try:
        survival.read(columns, timed, trial)
    except InputError:
        return spec
    message = (
        f"{name!r} was taken as the follow-up time for {spec.target!r}, so the time to the event "
        "is predicted. If the outcome is known for everyone at one fixed time, add "
        "`outcome: classes` to the spec."
    )
    notice = Notice(code="follow_up_used", feature=name, message=message, remedy="outcome: classes")
    eligible.notices.append(notice)
    return timed


def refuse_unstated_follow_up(
    columns: Columns, spec: Spec, eligible: Eligible, is_number: bool
) -> None:
    """Raise InputError with the line to add. A time that the spec excludes only gets a warning.

    `is_number` says that the target would be read as continuous, and so may be the time itself.
    """
    if is_number:
        return _refuse_a_time_as_target(columns, spec, eligible)
    times = [time.name for time in _times_of(spec.target, columns, spec, eligible)]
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
    if not _names_a_span(spec.target, timings):
        return
    for name in columns.table.names:
        is_endpoint = name != spec.target and timings.of(name) in ("endpoint", "survival")
        times = _times_of(name, columns, spec, eligible) if is_endpoint else []
        if any(time.name == spec.target for time in times):
            raise InputError(
                f"{spec.target!r} looks like the follow-up time for {name!r}, so for some patients "
                f"it only says how long they were followed. Use `target: {as_yaml(name)}` with "
                f"`follow_up: {as_yaml(spec.target)}`. To predict the number as it stands, add "
                "`outcome: continuous`."
            )


def _times_of(target: str, columns: Columns, spec: Spec, eligible: Eligible) -> list[_Time]:
    """The columns that look like its follow-up time, the likeliest first."""
    if _FIXED_TIME.search(" ".join(words(target))):
        return []
    timings = Timings(target)
    scores = [score.column for score in spec.existing_scores.values()]
    declared = (
        target,
        *spec.trusted,
        *scores,
        spec.validation.time and spec.validation.time.column,
    )
    named = [name for name in columns.table.names if _names_a_span(name, timings)]
    if not (named := [name for name in named if name not in declared]):
        return []
    rows = np.flatnonzero(eligible.kept)
    labels = columns.labels(target).within(rows)
    if not 2 <= len(labels.levels) <= _MOST_STATES:
        return []
    ended, known = labels.rows != _without_event(labels), labels.rows >= 0
    is_endpoint, found = Timings().of(target) is not None, []
    for name, times in _lengths(columns, named):
        usable = known & (times[rows] >= 0)
        times, events = times[rows[usable]], ended[usable]
        if not _is_cut_short(times, events, int(np.sum(known & ~ended))):
            continue
        time = _Time(_is_named_for(name, target), sooner(times, events), name)
        if not (squashed(name) in _BARE_SPANS or is_initials(name)):
            fits = is_endpoint or time.is_its_own or time.is_borne_out
        elif times.min() > _STARTS_WITHIN * np.median(times):
            fits = False
        elif is_endpoint and not time.is_borne_out:
            others = (each for each in columns.table.names if each not in (target, *named))
            fits = is_customary_pair(name, target)
            fits = fits or _is_shorter_at_risk(times, events, columns, others, rows[usable])
        else:
            fits = time.is_borne_out
        found += [time] * fits
    return sorted(found, reverse=True)


def _names_a_span(name: str, timings: Timings) -> bool:
    return timings.of(name) in _SPANS or squashed(name) in _BARE_SPANS


def _is_shorter_at_risk(
    times: Floats, events: Bools, columns: Columns, others: Iterable[str], rows: Ints
) -> bool:
    """Whether, of the patients with the event, those whose features foretold it had it sooner.

    This shows a follow-up time where patients drop out about as soon as others have the event.
    The censored add to the evidence: at a high risk, only those who left early escaped the event.
    """
    risk = np.zeros(len(rows))
    for column in map(columns.read, islice(others, _MOST_FEATURES)):
        if isinstance(column, Quantity):
            scores = _standard(column.values[rows])
            risk += scores * (scores @ events)
    with_event, without = (
        _standard(risk[own]) @ _standard(np.sort(times[own]).searchsorted(times[own]).astype(float))
        for own in (events, ~events)
    )
    z = min(with_event / events.sum() ** 0.5, (with_event + without) / len(events) ** 0.5)
    return bool(z < -BEYOND_CHANCE)


def _standard(values: Floats) -> Floats:
    """With a mean of 0, which fills the gaps, and a variance of 1 unless they are constant."""
    centred = np.nan_to_num(values - np.nansum(values) / max(1, np.sum(~np.isnan(values))))
    return np.asarray(centred / (centred.std() or 1))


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
