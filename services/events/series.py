"""Group events into series: one item's numbers in one unit, one of its results, or its mentions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from featpick.services.columns.definitions import Series
from featpick.services.common import limits
from featpick.services.common.errors import LimitError
from featpick.services.events.engine import Engine
from featpick.services.tables.spelling import fold, tidy

NO_UNIT = ""


class Spelling(NamedTuple):
    """What some events say, as their table spells it."""

    item: str
    unit: str | None
    result: str | None
    has_number: bool
    events: int
    is_timed: bool
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Grouped:
    series: list[Series]
    members: list[tuple[Spelling, int]]  # each with the number of a series that it belongs to


def spellings_of(engine: Engine, events: str) -> list[Spelling]:
    """The commonest first, so that each series is named as most of its events spell it."""
    found = engine.rows(
        f"SELECT item, unit, result, number IS NOT NULL, count(*), count(age) > 0, "
        f"min(number), max(number) FROM ({events}) "
        f"WHERE item IS NOT NULL GROUP BY ALL LIMIT {limits.MAX_CODES + 1}"
    )
    if len(found) > limits.MAX_CODES:
        raise LimitError(
            f"it has more than the limit of {limits.MAX_CODES:,} items and results in words."
        )
    spellings = [Spelling(*row) for row in found]
    return sorted(spellings, key=lambda each: (-each.events, *map(str, each)))


def grouped(
    spellings: Iterable[Spelling], prefixes: Sequence[int | None], missing: Collection[str]
) -> Grouped:
    """Every series that there is. Numbers without a unit join their item's, if it has only one."""
    keyed = list(_keyed(spellings, prefixes, missing))
    units: dict[str, dict[str, str]] = defaultdict(dict)
    for spelling, key in keyed:
        if key.unit:
            units[key.item].setdefault(key.unit, tidy(str(spelling.unit)))
    numbers: dict[_Key, int] = {}
    found = Grouped([], [])
    for spelling, key in keyed:
        stated = units[key.item] if key.has_number else {}
        own = [stated[key.unit] if key.unit else NO_UNIT] if key.has_number else []
        if len(stated) == 1:
            key, own = key._replace(unit=min(stated)), [*stated.values(), NO_UNIT]
        if key not in numbers:
            numbers[key] = len(numbers)
            item = _rolled_up(tidy(spelling.item), key.prefix)
            result = tidy(str(spelling.result)) if key.result else None
            found.series.append(Series(item, key.prefix, tuple(own), result, len(stated) > 1))
        found.members.append((spelling, numbers[key]))
    return found


def matched(
    spellings: Iterable[Spelling], series: list[Series], missing: Collection[str]
) -> Grouped:
    """The events of series that were defined on another table."""
    numbers = {
        _Key(
            fold(each.item), each.prefix, _unit_key(unit), fold(each.result or ""), unit is not None
        ): n
        for n, each in enumerate(series)
        for unit in each.units or [None]
    }
    keyed = _keyed(spellings, list({each.prefix for each in series}), missing)
    return Grouped(series, [(each, numbers[key]) for each, key in keyed if key in numbers])


class _Key(NamedTuple):
    item: str
    prefix: int | None
    unit: str
    result: str
    has_number: bool


def _keyed(
    spellings: Iterable[Spelling], prefixes: Sequence[int | None], missing: Collection[str]
) -> Iterable[tuple[Spelling, _Key]]:
    """Letter case and padding make no difference. Sodium's `Na` is an item, and not a gap."""
    for each in spellings:
        item = fold(each.item)
        if item and (item not in missing or item == "na"):
            unit, result = (
                "" if fold(text or "") in missing else fold(str(text))
                for text in (each.unit, each.result)
            )
            for prefix in prefixes:
                key = _Key(
                    _rolled_up(item, prefix), prefix, _unit_key(unit), result, each.has_number
                )
                yield each, key


def _unit_key(unit: str | None) -> str:
    return fold(unit or "").replace(" ", "")


def _rolled_up(code: str, prefix: int | None) -> str:
    """E11.9 and E119 are one code."""
    return re.sub(r"[\W_]", "", code)[:prefix] if prefix else code
