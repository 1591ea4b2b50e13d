"""Recognise dates, and count them in days since 1970."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from featpick.services.common.errors import InputError
from featpick.services.numerics.arrays import Floats
from featpick.services.tables.spelling import fold

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_MONTH_NUMBER = r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?:19|20|21)\d\d"
_MONTH_AND_YEAR = re.compile(rf"{_MONTH}[-/ ]?(?:{_YEAR}|\d\d)")
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d:?(?:\d\d)?))?"
_DATE = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)"
    rf"|\d{{1,2}}\.?[-/ ]?{_MONTH}[-/ ,]*\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
    rf"|\d{{4}}-{_MONTH}-\d\d"
    rf"|{_YEAR}[-/](?:{_MONTH_NUMBER}|{_MONTH})|{_MONTH_NUMBER}[-/]{_YEAR}|{_MONTH_AND_YEAR.pattern}"
)
_STAMP = re.compile(rf"(?:[a-z]{{3,9}},? )??(?P<date>{_DATE})(?:[ t:,]+(?P<time>{_TIME}))?")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2\d{2,4}")
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = 25569  # a spreadsheet's serial number for 1970-01-01
_SERIALS_SINCE_1990 = (32874, 73050)
_UNIX_DAYS_SINCE_1980 = (3652, 90000)
SECONDS_A_DAY = 86_400


def are_dates(sample: list[str]) -> bool:
    """Whether nearly all of the folded spellings are dates or times of day."""
    if all(re.fullmatch(r"1:\d+", text) for text in sample):  # titres
        return False
    dated = sum(1 for text in sample if _STAMP.fullmatch(text) or re.fullmatch(_TIME, text))
    return dated > 0.8 * len(sample) or (dated > 1 and dated >= len(sample) - 1)


def are_compact_dates(values: Floats) -> bool:
    """Whether every value reads as a date like 20240131."""
    values = values[~np.isnan(values)]
    month, day = values // 100 % 100, values % 100
    valid = (values > 19e6) & (values < 22e6) & (month >= 1) & (month <= 12) & (day <= 31)
    return bool(valid.all() and day.min() >= 1 and not np.any(day % 1))


def days_of_texts(name: str, texts: list[str]) -> Floats:
    """NaN for a text that is not a date."""
    stamps = [_STAMP.fullmatch(fold(text)) for text in texts]
    dates = {stamp["date"] for stamp in stamps if stamp}
    day_first = _day_first(name, dates)
    days = {
        date: _days(f"1 {date}", True)
        if _MONTH_AND_YEAR.fullmatch(date)
        else _days(date, day_first and not date[:4].isdigit())
        for date in dates
    }
    return np.array([days[s["date"]] + _part_of_day(s["time"]) if s else np.nan for s in stamps])


def days_of_numbers(values: Floats) -> Floats | None:
    """Numbers like 20240131 or 202401, a spreadsheet's serial numbers, or Unix time in any unit."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    for compact in (values, 100 * values + 1):
        if are_compact_dates(compact):
            distinct, rows = np.unique(compact, return_inverse=True)
            return np.array([_days(f"{date:.0f}", False) for date in distinct])[rows]
    first, last = _SERIALS_SINCE_1990
    if first <= low and high <= last:
        return values - _SPREADSHEET_EPOCH
    first, last = _UNIX_DAYS_SINCE_1980
    for ticks_a_day in (SECONDS_A_DAY * 1000**power for power in range(4)):
        if first <= low / ticks_a_day and high / ticks_a_day <= last:
            return values / float(ticks_a_day)
    return None


def days_of_setting(text: str, where: str) -> float:
    with suppress(ValueError):
        return _since_epoch(datetime.fromisoformat(text.strip()))
    raise InputError(f"{where}: write a date as year-month-day, like 2024-01-31.")


def _day_first(name: str, dates: set[str]) -> bool:
    parts = [found for date in dates if (found := _DAY_AND_MONTH.fullmatch(date))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in parts)
    month_first = any(int(found[3]) > 12 for found in parts)
    if day_first == month_first and any(int(found[1]) != int(found[3]) for found in parts):
        raise InputError(
            f"The dates in {name!r} could have the day or the month first. Save them as "
            "year-month-day."
        )
    return day_first


def _days(text: str, day_first: bool) -> float:
    from dateutil import parser

    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
        return _since_epoch(parser.parse(text.upper(), dayfirst=day_first, default=_EPOCH))
    return np.nan


@lru_cache(maxsize=2**17)
def _part_of_day(time: str | None) -> float:
    if not time:
        return 0.0
    with suppress(ValueError):
        return _since_epoch(datetime.fromisoformat(f"1970-01-01T{time.upper()}"))
    return _days(time, False)


def _since_epoch(moment: datetime) -> float:
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return (moment - _EPOCH) / timedelta(days=1)
