"""Read the target column and the follow-up time as a time to an event."""

from dataclasses import replace

import numpy as np

from featpick.services.cohort.outcomes.classes import MIN_CLASS_ROWS, classified
from featpick.services.cohort.outcomes.horizon import default_horizon, unit_of
from featpick.services.cohort.row_rules import Eligible
from featpick.services.columns.columns import Columns
from featpick.services.columns.labels import Labels
from featpick.services.columns.name_hints import words
from featpick.services.common.errors import InputError
from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, count_in_words
from featpick.services.numerics.arrays import Floats, Ints
from featpick.services.outcomes.survival import CENSORED, COMPETING, EVENT, Survival
from featpick.services.spec.base import Cell
from featpick.services.spec.fields import Spec
from featpick.services.spec.lines import as_yaml
from featpick.services.tables.spelling import is_event, spells_event

_MOST_STATES = 20
_MIN_UNSTRATIFIED = 50  # with fewer rows without the event, folds need not each hold some


def read(columns: Columns, spec: Spec, eligible: Eligible) -> Survival:
    n_empty = _count_empty(columns, spec, eligible)
    labels, times = _labels_and_times(columns, spec, eligible)
    if len(labels.levels) > _MOST_STATES:
        raise InputError(
            f"spec.target: {spec.target!r} has {len(labels.levels):,} distinct values. With "
            "`follow_up`, the target says whether the event happened, and `follow_up` when."
        )
    competing = _levels(labels, spec.competing, "competing", spec, eligible)
    events = _levels(labels, spec.positives, "positive", spec, eligible)
    if spec.positive is None:
        events = _spelled_as_event(labels, competing, spec, eligible)
    if set(events) & set(competing):
        raise InputError("spec.competing: one of its values is the event itself.")
    status = _status(labels, events, competing, spec, eligible)
    counts = np.bincount(status, minlength=3)
    if counts[EVENT] < MIN_CLASS_ROWS:
        some = count_in_words(counts[EVENT]) if counts[EVENT] else "no"
        raise InputError(
            f"The outcome {spec.target!r} has {some} events, and at least "
            f"{MIN_CLASS_ROWS} are needed. Check that `positive` names the event."
        )
    _check_empty(n_empty, status, spec)
    unit = unit_of(columns, str(spec.follow_up))
    outcome = Survival(
        times=times,
        status=status,
        horizon=spec.horizon or default_horizon(times, status == EVENT, unit),
        models_competing=bool(counts[COMPETING] >= MIN_CLASS_ROWS),
        stratified=bool(len(times) - counts[EVENT] >= _MIN_UNSTRATIFIED),
        event=tuple(labels.levels[level] for level in events),
        competing=tuple(labels.levels[level] for level in competing),
        unit=unit,
        follow_up=spec.follow_up,
    )
    _check_horizon(outcome, spec, fewest_events=SMALLEST_REPORTED_COUNT)
    return outcome


def read_like(known: Survival, columns: Columns, spec: Spec, eligible: Eligible) -> Survival:
    n_empty = _count_empty(columns, spec, eligible)
    labels, times = _labels_and_times(columns, spec, eligible)
    events, competing = (
        [level for name in names for level in labels.find(name)]
        for names in (known.event, known.competing)
    )
    if not events:
        raise InputError(f"{spec.target!r} has no events, which are written {known.event[0]!r}.")
    status = _status(labels, events, competing, spec, eligible)
    _check_empty(n_empty, status, spec)
    stratified = bool(np.count_nonzero(status != EVENT) >= SMALLEST_REPORTED_COUNT)
    outcome = replace(known, times=times, status=status, stratified=stratified)
    _check_horizon(outcome, spec, fewest_events=1)
    return outcome


def _count_empty(columns: Columns, spec: Spec, eligible: Eligible) -> int:
    return int(np.count_nonzero(eligible.kept & (columns.labels(spec.target).rows < 0)))


def _check_empty(n_empty: int, status: Ints, spec: Spec) -> None:
    """A cause of death is empty for the living, and without them every risk would be too high."""
    if n_empty > np.count_nonzero(status == CENSORED):
        raise InputError(
            f"{spec.target!r} is empty in {count_in_words(n_empty)} rows, which is more than it "
            "marks as censored. If empty means that there was no event, fill those cells in, such "
            "as with 0. If it means unknown, leave the rows out: add "
            f'`rows: [{{column: {as_yaml(spec.target)}, not_in: [""]}}]` to the spec.'
        )


def _labels_and_times(columns: Columns, spec: Spec, eligible: Eligible) -> tuple[Labels, Floats]:
    name = str(spec.follow_up)
    labels = classified(columns.labels(spec.target), spec, eligible)
    labels = labels.within(slice(None) if spec.classes else np.flatnonzero(eligible.kept))
    column = None if columns.holds_written_dates(name) else columns.quantity(name)
    if column is None or np.isnan(column.low):
        raise InputError(
            f"spec.follow_up: {name!r} must hold lengths of time as numbers, such as the days from "
            "the start of follow-up to the event or to the last contact."
        )
    # Leaving such rows out unasked could drop all the censored, whose time is often left blank.
    for faulty, fault in ((column.values < 0, "negative"), (np.isnan(column.values), "missing")):
        if len(rows := np.flatnonzero(faulty & eligible.kept)):
            if fault == "missing" and column.definition.missing_codes:
                fault = "missing, or a negative or other code for that,"
            raise InputError(
                f"spec.follow_up: {name!r} is {fault} in {count_in_words(len(rows))} rows, first "
                f"in row {rows[0] + 1:,} of the data. Every patient needs a time, to the event or "
                "to the last contact. Correct them or, to leave them out, add "
                f"`rows: [{{column: {as_yaml(name)}, at_least: 0}}]` to the spec."
            )
    times = column.values[eligible.rows].astype(np.float64)
    if not times.any():
        raise InputError(f"spec.follow_up: {name!r} is 0 in every row.")
    eligible.notices += column.notices
    return labels, times


def _levels(
    labels: Labels, cells: list[Cell], field: str, spec: Spec, eligible: Eligible
) -> list[int]:
    found = [labels.find(cell) for cell in cells]
    if not all(found):
        message = f"A value in spec.{field} does not occur in {spec.target!r}."
        eligible.notices.append(Notice(code="unmatched_value", message=message))
    return sorted({level for some in found for level in some})


def _spelled_as_event(
    labels: Labels, competing: list[int], spec: Spec, eligible: Eligible
) -> list[int]:
    """Never the rarer level as such: in many cohorts, most patients have the event."""
    rest = {n: label for n, label in enumerate(labels.levels) if n not in competing}
    if len(rest) < 2:
        return [level for level, label in rest.items() if spells_event(label)]
    found = [
        level
        for level, label in rest.items()
        if all(is_event(label, other) for other in rest.values() if other != label)
    ]
    # A 1 under `censored` marks no event, while under `cens` or `censor` it often does.
    if len(rest) > 2 or len(found) != 1 or "censored" in words(spec.target):
        raise InputError(
            f"spec.positive: say which value of {spec.target!r} is the event"
            f"{_among(labels, list(rest))}. List any events that rule it out under `competing`; "
            "the other values then mean that follow-up ended without an event."
        )
    if any(word.startswith("cens") for word in words(spec.target)):
        (other,) = (label for level, label in rest.items() if level not in found)
        remedy = f"positive: {as_yaml(other)}"
        message = (
            f"In {spec.target!r}, {rest[found[0]]!r} was read as the event. If it marks the "
            f"censored patients instead, add `{remedy}` to the spec."
        )
        eligible.notices.append(Notice(code="positive_class", message=message, remedy=remedy))
    return found


def _status(
    labels: Labels, events: list[int], competing: list[int], spec: Spec, eligible: Eligible
) -> Ints:
    by_level = np.full(len(labels.levels), CENSORED)
    by_level[events], by_level[competing] = EVENT, COMPETING
    if len(censored := np.flatnonzero(by_level == CENSORED).tolist()) > 1:
        message = (
            f"Several values of {spec.target!r}{_among(labels, censored)} were read as the end of "
            "follow-up without an event. If one of them rules the event out, as a death from "
            "another cause does, risks are too high: list it under `competing`."
        )
        eligible.notices.append(Notice(code="censoring_values", message=message))
    status: Ints = by_level[labels.rows]
    return status


def _among(labels: Labels, levels: list[int]) -> str:
    """It names no rare label."""
    common = [labels.levels[n] for n in levels if labels.counts[n] >= SMALLEST_REPORTED_COUNT]
    return f" ({', '.join(map(repr, common))})" if common else ""


def _check_horizon(outcome: Survival, spec: Spec, fewest_events: int) -> None:
    at = f"spec.horizon: {outcome.horizon:g}"
    if outcome.horizon > outcome.times.max():
        raise InputError(
            f"{at} is past the end of all follow-up in {spec.follow_up!r}, so nothing is known of "
            "the risk by then. Give an earlier horizon, in that column's unit."
        )
    if np.count_nonzero(outcome.events & (outcome.times <= outcome.horizon)) < fewest_events:
        few = "no" if fewest_events == 1 else f"fewer than {fewest_events}"
        raise InputError(
            f"{at} is so early that {few} events come before it. Give a later horizon, in the "
            f"unit of {spec.follow_up!r}."
        )
