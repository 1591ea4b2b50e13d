"""What the reader of an experiment is told about its events."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from featpick.services.common.notices import Notice
from featpick.services.common.small_counts import SMALLEST_REPORTED_COUNT, count_in_words
from featpick.services.events.cutting import Unplaced
from featpick.services.events.naming import FoundSeries

if TYPE_CHECKING:
    from featpick.services.events.features import EventFeatures

_ITEMS_NAMED = 20


def of_table(
    name: str, unplaced: Unplaced, bounds: int, without: int, rows: int
) -> Iterator[Notice]:
    """`without` of the `rows` have no event that counts, and `bounds` results are like <0.5."""
    if unmatched := len(unplaced.unmatched_keys):
        message = (
            f"In {name!r}, {count_in_words(unmatched)} keys match no row of the main table. Their "
            "events were left out."
        )
        yield Notice(code="unmatched_keys", message=message)
    if without:
        is_most = 2 * without > rows
        advice = " If their events were not extracted, leave those rows out." * is_most
        message = (
            f"{count_in_words(without).capitalize()} rows have no event in {name!r} before the "
            f"prediction, so their summaries are missing and their counts are 0.{advice}"
        )
        yield Notice(code="mostly_without_events" if is_most else "without_events", message=message)
    for count, fault in (
        (unplaced.unreadable_times, "a time that cannot be read"),
        (unplaced.without_time, "no time"),
        (unplaced.without_key, "no key"),
    ):
        if count:
            message = (
                f"In {name!r}, {count_in_words(count)} events have {fault}, and were left out."
            )
            yield Notice(code="unplaced_events", message=message)
    if bounds:
        message = (
            f"In {name!r}, {count_in_words(bounds)} results give a bound, such as a detection "
            "limit. Each was read as that value."
        )
        yield Notice(code="bounds", message=message)


def missing_codes(found: FoundSeries, events: int) -> Notice:
    codes = ", ".join(f"{code:.15g}" for code in found.series.missing_codes)
    remedy = f"not_missing: [{codes}]"
    message = (
        f"In {found.shown(found.series.item)!r}, {count_in_words(events)} events hold {codes}, and "
        f"were read as not recorded. If that is a real value, add `{remedy}` to the spec."
    )
    return Notice(code="sentinel", message=message, remedy=remedy)


def mixed_units(features: "EventFeatures") -> Iterator[Notice]:
    """An item is named only if enough rows have it, since a rare one may be a patient's."""
    units: dict[str, dict[str, int]] = defaultdict(dict)
    for feature, (rows, _) in zip(features.definitions, features.columns, strict=True):
        if (event := feature.event) and event.series.is_mixed:
            own, unit = units[event.measurement], event.unit or "no unit"
            own[unit] = max(own.get(unit, 0), len(rows))
    common = sorted(units, key=lambda item: (-sum(units[item].values()), item))[:_ITEMS_NAMED]
    named = [item for item in common if sum(units[item].values()) >= SMALLEST_REPORTED_COUNT]
    for item in named:
        listed = ", ".join(
            f"{unit} ({count_in_words(rows)} rows)" for unit, rows in sorted(units[item].items())
        )
        message = (
            f"{item!r} is recorded in several units: {listed}. Each unit has features of its own. "
            "Convert them to one, to use them together."
        )
        yield Notice(code="mixed_units", message=message)
    if rest := len(units) - len(named):
        message = f"Each unit of {rest:,} rarer items with several units has features of its own."
        yield Notice(code="mixed_units", message=message)
