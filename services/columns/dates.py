"""Recognise dates, and count them in days since 1970."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.spelling import fold

Order = Literal["day_first", "month_first"]

# For `strptime`, with `_` for the mark between the parts. A date with no day is the month's first.
_FORMATS = (
    *("%Y_%m_%d", "%Y_%b_%d", "%d_%b_%Y", "%d_%b_%y", "%b_%d_%Y"),
    *("%Y_%m", "%m_%Y", "%Y_%b", "%b_%Y", "%b_%y"),
)
_FORMATS_BY_ORDER: dict[Order, tuple[str, ...]] = {
    "day_first": ("%d_%m_%Y", "%d_%m_%y"),
    "month_first": ("%m_%d_%Y", "%m_%d_%y"),
}
_MONTH = re.compile(r"[-/.,\s]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/.,\s]*")
# The marks between numbers. A single point is a decimal point.
_MARK = re.compile(r"[-/]|,? |\.(?=\d+\.)|(?<=\.\d)\.|(?<=\.\d\d)\.")
_TIME = re.compile(
    r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_m>\d\d)?))?"
)
_STAMP = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>[-/., \da-z]{{5,20}}?)"
    rf"(?:[ t:,]+{_TIME.pattern})?"
)
_PLAUSIBLE_YEARS = range(1900, 2200)  # for a date with no day, which may as well be a code
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = 25569  # a spreadsheet's serial number for 1970-01-01
_SERIALS_SINCE_1990 = (32874, 73050)
_UNIX_DAYS_SINCE_1980 = (3652, 90000)
SECONDS_A_DAY = 86_400


def are_dates(sample: list[str]) -> bool:
    """Whether nearly all of the folded spellings are dates or times of day."""
    if all(re.fullmatch(r"1:\d+", text) for text in sample):  # titres
        return False
    dated = sum(1 for text in sample if _is_date(text) or _TIME.fullmatch(text))
    return dated > 0.8 * len(sample) or (dated > 1 and dated >= len(sample) - 1)


def are_compact_dates(values: Floats) -> bool:
    """Whether every value reads as a date like 20240131."""
    values = values[~np.isnan(values)]
    month, day = values // 100 % 100, values % 100
    valid = (values > 19e6) & (values < 22e6) & (month >= 1) & (month <= 12) & (day <= 31)
    return bool(valid.all() and day.min() >= 1 and not np.any(day % 1))


def days_of_texts(name: str, texts: list[str], order: Order | None = None) -> Floats:
    """The days since 1970 of the spellings in the column `name`; NaN for one that is not a date.

    Whether the day or the month comes first is learned once, from all of them. If they do not show
    it, `order` says, and without that the column is refused.
    """
    stamps = [_STAMP.fullmatch(fold(text)) for text in texts]
    dates = {stamp["date"] for stamp in stamps if stamp}
    days = _parsed(dates, _FORMATS)
    days |= _in_one_order(name, dates - days.keys(), order)
    return np.array([days.get(s["date"], np.nan) + _time(s) if s else np.nan for s in stamps])


def keep_step(ours: Floats, theirs: Floats) -> bool:
    """Whether two counts of days that vary are the same distance apart in most rows."""
    both = ~np.isnan(ours - theirs)
    if np.count_nonzero(both) < 10 or np.subtract(*np.quantile(theirs[both], (0.75, 0.25))) < 5:
        return False
    apart = (ours - theirs)[both]
    return bool(np.mean(np.abs(apart - np.median(apart)) < 1) > 0.6)


def days_of_numbers(values: Floats) -> Floats | None:
    """Numbers like 20240131 or 202401, a spreadsheet's serial numbers, or Unix time in any unit."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    for compact in (values, 100 * values + 1):
        if are_compact_dates(compact):
            distinct, rows = np.unique(compact, return_inverse=True)
            return np.array([_days(f"{date:.0f}", "%Y%m%d") for date in distinct])[rows]
    first, last = _SERIALS_SINCE_1990
    if first <= low and high <= last:
        return values - _SPREADSHEET_EPOCH
    first, last = _UNIX_DAYS_SINCE_1980
    for ticks_a_day in (SECONDS_A_DAY * 1000**power for power in range(4)):
        if first <= low / ticks_a_day and high / ticks_a_day <= last:
            return values / float(ticks_a_day)
    return None


def days_of_setting(text: str, where: str) -> float:
    """The days since 1970 of an ISO date, given in the spec's field `where`."""
    with suppress(ValueError):
        return _since_epoch(datetime.fromisoformat(text.strip()))
    raise InputError(f"{where}: write a date as year-month-day, like 2024-01-31.")


def _in_one_order(name: str, dates: set[str], order: Order | None) -> dict[str, float]:
    """The days of the dates like 03/04/2024."""
    readings = {each: _parsed(dates, formats) for each, formats in _FORMATS_BY_ORDER.items()}
    first, second = readings.values()
    if first.keys() > second.keys() or first == second:
        return first
    if second.keys() > first.keys():
        return second
    if first.keys() != second.keys():
        raise InputError(
            f"Some dates in {name!r} have the day first and others the month. Save them as "
            "year-month-day."
        )
    if order or all("." in date for date in first):  # 03.04.2024 is European
        return readings[order or "day_first"]
    raise InputError(
        f"The dates in {name!r} could have the day or the month first. Save them as "
        "year-month-day, or add `read: {date_order: day_first}` or "
        "`read: {date_order: month_first}`."
    )


def _parsed(dates: Iterable[str], formats: tuple[str, ...]) -> dict[str, float]:
    """The days of the dates that one of the formats reads."""
    by_format = defaultdict(list)  # strptime is slow when its format keeps changing
    for date in dates:
        parts = _parts(date)
        for layout in _fitting(parts, formats):
            by_format[layout].append((date, parts))
    days: dict[str, float] = {}
    for layout in filter(by_format.__contains__, formats):
        for date, parts in by_format[layout]:
            if date not in days and not np.isnan(day := _days(parts, layout)):
                days[date] = day
    return days


def _is_date(text: str) -> bool:
    """Whether a folded text is laid out as a date, in any order."""
    if not (stamp := _STAMP.fullmatch(text)):
        return False
    parts = _parts(stamp["date"])
    formats = _fitting(parts, (*_FORMATS, *_FORMATS_BY_ORDER["day_first"]))
    formats += _fitting(parts, _FORMATS_BY_ORDER["month_first"])
    return any(not np.isnan(_days(parts, layout)) for layout in formats)


def _parts(date: str) -> str:
    """`4 March, 1961` and `04mar1961` alike, as `4_mar_1961`."""
    if month := _MONTH.search(date):
        date = f"{date[: month.start()]}_{month[1]}_{date[month.end() :]}".strip("_")
    elif " " in date:
        return ""
    return _MARK.sub("_", date)


def _fitting(parts: str, formats: tuple[str, ...]) -> tuple[str, ...]:
    return _for_shape(re.sub(r"\d", "1", parts), formats)


@lru_cache(maxsize=1024)
def _for_shape(shape: str, formats: tuple[str, ...]) -> tuple[str, ...]:
    """The formats that could read dates of a shape such as `11_11_1111`."""
    if not re.fullmatch(r"(1+|[a-z]{3})(_(1+|[a-z]{3})){1,2}", shape):
        return ()
    return tuple(layout for layout in formats if _moment(shape, layout))


def _moment(parts: str, layout: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.strptime(parts, layout)
    return None


def _days(parts: str, layout: str) -> float:
    moment = _moment(parts, layout)
    if moment is None or ("%d" not in layout and moment.year not in _PLAUSIBLE_YEARS):
        return np.nan
    return _since_epoch(moment)


def _time(stamp: re.Match[str]) -> float:
    """The time of day in UTC, in days."""
    if not stamp["h"]:
        return 0.0
    hours = int(stamp["h"])
    if stamp["half"]:
        hours = hours % 12 + 12 * (stamp["half"] == "p")
    minutes = 60 * hours + int(stamp["m"])
    if zone := stamp["zone"]:
        minutes -= 60 * int(zone) + int(zone[0] + (stamp["zone_m"] or "0"))
    return (60 * minutes + float((stamp["s"] or "0").replace(",", "."))) / SECONDS_A_DAY


def _since_epoch(moment: datetime) -> float:
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - _EPOCH) / timedelta(days=1)
