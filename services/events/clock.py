"""How a spec's times are counted: in ticks, from timestamps or from offsets in some unit."""

import re
from collections.abc import Iterable
from typing import Self

from featpick.services.columns import dates, name_hints
from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.spec.events import SECONDS, TimeUnit, span_parts

TICKS = 10**6  # in a second of a timestamp, or in one unit of an offset
DAY = dates.SECONDS_A_DAY * TICKS
_UNITS: tuple[TimeUnit, ...] = ("seconds", "minutes", "hours", "days")


def unit_in_name(column: str) -> TimeUnit | None:
    """The unit that a name such as `minute` or `los_days` states."""
    stated = {SECONDS.get(word) for word in name_hints.words(column) if len(word) > 1}
    units = [unit for unit in _UNITS if SECONDS[unit] in stated]
    return units[0] if len(units) == 1 else None


def is_offset_name(column: str) -> bool:
    return bool(unit_in_name(column)) or column.casefold().endswith("offset")


class Clock(Record):
    """How a spec's times are counted: as timestamps, or as offsets from each row's own start."""

    dated: bool
    unit: TimeUnit | None = None  # of offsets whose column's name states none
    zone: str | None = None  # of timestamps that state none

    @classmethod
    def of(
        cls, dated: bool, columns: Iterable[str], unit: TimeUnit | None, zone: str | None
    ) -> Self:
        """Without `unit`, the event tables' time `columns` may state one. eICU's are minutes."""
        stated = {own for name in columns if (own := unit_in_name(name) or _eicu_unit(name))}
        if not unit and len(stated) > 1 and not dated:
            raise InputError(
                "spec.time_unit: the tables' offsets are in different units, so say which one "
                "predict_at is in, as in `time_unit: minutes`."
            )
        return cls(dated=dated, unit=unit or (min(stated) if len(stated) == 1 else None), zone=zone)

    @property
    def elapsed_unit(self) -> str | None:
        """The unit of `time_since`, and the one that a slope is per."""
        return "hours" if self.dated else self.unit

    @property
    def ticks_elapsed(self) -> int:
        return TICKS * (SECONDS["hours"] if self.dated else 1)

    def ticks(self, span: float | str, field: str) -> int:
        """A length of time from the spec's `field`."""
        number, seconds = span_parts(span)
        if not number or not (seconds or self.dated):
            return round(number * TICKS)
        if not self.unit and not (seconds and self.dated):
            remedy = "give it a unit, as in 24h" if self.dated else "add `time_unit: minutes`"
            times = "timestamps" if self.dated else "offsets in an unknown unit"
            raise InputError(
                f"spec.{field}: the times are {times}, so {span} is unclear; {remedy}."
            )
        return round(number * self._ticks_in(seconds or SECONDS[str(self.unit)]))

    def scale(self, column: str) -> float | None:
        """The ticks in one unit of a column of offsets; None if that is not known."""
        if not self.dated and not self.unit:
            return TICKS
        unit = unit_in_name(column) or self.unit
        return unit and self._ticks_in(SECONDS[unit])

    def _ticks_in(self, seconds: int) -> float:
        return TICKS * seconds / (1 if self.dated else SECONDS[str(self.unit)])


def _eicu_unit(column: str) -> TimeUnit | None:
    """eICU names its times like `labresultoffset`."""
    return "minutes" if re.fullmatch(r"[a-z]+offset", column, re.I) else None
