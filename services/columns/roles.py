"""Recognise the columns that describe the record, not the patient's state."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from featpick.services.columns import name_hints
from featpick.services.columns.columns import Column, Unusable
from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.common.notices import Exclusion
from featpick.services.numerics.arrays import Floats
from featpick.services.spec.fields import spec_line
from featpick.services.tables.spelling import NO, UNKNOWN, YES

Role = name_hints.Subject | Literal["text", "pairs", "dates", "years", "lists"]

_REASONS: dict[Role, tuple[Literal["identifier", "text", "timestamp"], str]] = {
    "patient": ("identifier", "It identifies the patient."),
    "record": ("identifier", "It identifies the record."),
    "site": ("identifier", "It identifies the site, so it would not carry over to another."),
    "row": ("identifier", "It is a row index."),
    "name": ("identifier", "It holds people's names."),
    "other": ("identifier", "It is an identifier: few rows share a value."),
    "text": ("text", "It is free text."),
    "pairs": ("text", "Its cells hold two numbers, as a blood pressure does. Give each a column."),
    "dates": ("timestamp", "It holds dates or times. An age or an interval would be usable."),
    "years": ("timestamp", "It holds calendar years, so it would not carry over to later ones."),
    "lists": ("text", "It holds lists or records, not single values."),
}
_SITE_LABEL = re.compile(
    r"^\d|^\w{1,2}$|^[^c]\D*\d+$|site|hosp|cent(er|re)|clinic"
)  # C50 is a breast
_FEW = 20  # distinct values; so few identify nobody


@dataclass(frozen=True)
class Spread:
    recorded: int
    distinct: int


def role_of(name: str, column: Column) -> Role | None:
    """None for a column that can be a feature."""
    if isinstance(column, Unusable):
        return column.holds
    subject = name_hints.identified(name)
    named = subject and _as_named(name, subject, column)
    if named and named != "other":
        return named
    if isinstance(column, Quantity):
        if column.low >= 1900 and column.high < 2300 and name_hints.holds_years(name):
            return "years"
        return _as_issued_number(column) or named or _as_serial_number(column)
    return _as_issued_label(name, column) or named or _as_text(name, column)


def set_aside(name: str, role: Role, column: Column) -> Exclusion:
    kind, reason = _REASONS[role]
    field = "numeric" if isinstance(column, Quantity) and role != "site" else "categorical"
    restore = None if isinstance(column, Unusable) else spec_line(field, name)
    return Exclusion(feature=name, kind=kind, reason=reason, restore=restore)


def spread_of(column: Quantity | Labels) -> Spread:
    if isinstance(column, Labels):
        return Spread(int(column.counts.sum()), len(column.levels))
    ordered = np.sort(column.values)
    ordered = ordered[: ordered.searchsorted(np.inf)]
    return Spread(len(ordered), int(np.count_nonzero(np.diff(ordered))) + bool(len(ordered)))


def _as_named(name: str, subject: name_hints.Subject, column: Quantity | Labels) -> Role | None:
    if isinstance(column, Quantity) and np.any(column.values % 1 > 0):
        return None
    spread = spread_of(column)
    many = spread.distinct > _FEW
    rows_each = spread.recorded / max(1, spread.distinct)
    match subject:
        case "patient":
            is_bare = len(name_hints.words(name)) == 1 and not name.casefold().endswith("id")
            return "patient" if spread.distinct > (_FEW if is_bare else 2) else None
        case "site":
            if not _may_be_sites(name, column):
                return None
            # A "hospital number" is often the patient's.
            return "patient" if many and rows_each < 3 else "site"
        case "name":
            return "name" if isinstance(column, Labels) else None
        case "row":
            return "row" if many and rows_each < 3 else None
    # A visit number counts up from 1 within each patient, so its smallest value is common.
    counts_visits = isinstance(column, Quantity) and (
        np.count_nonzero(column.values == column.low) > max(_FEW, 3 * rows_each)
    )
    return subject if many and rows_each < 20 and not counts_visits else None


def _may_be_sites(name: str, column: Quantity | Labels) -> bool:
    """`hospital` may say whether the patient went to one, and `site` where the tumour is."""
    if isinstance(column, Quantity):
        return len(name_hints.words(name)) > 1 or not column.is_flag
    if set(column.keys) <= {*YES, *NO, *UNKNOWN}:
        return False
    is_vague = name_hints.squashed(name) in ("site", "clinic")
    return not is_vague or all(_SITE_LABEL.search(key) for key in column.keys)


def _as_issued_number(column: Quantity) -> Role | None:
    """Long, unrounded numbers of one length, which repeat or crowd as no measurement's would."""
    if not column.low >= 1e5 or len(f"{column.low:.0f}") != len(f"{column.high:.0f}"):
        return None
    values, spread = column.values[~np.isnan(column.values)], spread_of(column)
    if np.any(values % 1) or np.mean(values % 5 == 0) > 0.5 or not _few_rows_each(spread):
        return None
    span = column.high - column.low + 1
    beyond_chance = spread.recorded - spread.distinct > 10 + 5 * spread.recorded**2 / span
    return "record" if beyond_chance or span < column.low / 50 else None


def _as_issued_label(name: str, column: Labels) -> Role | None:
    """One prefix, and then a long number."""
    if name_hints.holds_codes(name) or not _few_rows_each(spread_of(column)):
        return None
    found = [
        re.fullmatch(r"(\D+)\d{4,}", key) for key in column.keys[:: len(column.keys) // 200 + 1]
    ]
    return "record" if all(found) and len({each[1] for each in found if each}) == 1 else None


def _few_rows_each(spread: Spread) -> bool:
    return spread.distinct > _FEW and spread.recorded < 10 * spread.distinct


def _as_serial_number(column: Quantity) -> Role | None:
    """Whole numbers that never repeat, where chance would have made them."""
    values, head = column.values, column.values[:100]
    span = column.high - column.low + 1
    if not span >= len(values) > _FEW or np.any(head % 1) or len(np.unique(head)) < len(head):
        return None
    if np.any(values % 1) or spread_of(column).distinct < len(values):
        return None
    if span == len(values):
        return "row" if column.low <= 1 else "record"
    return "record" if _is_monotone(values) or len(values) ** 2 > 20 * span else None


def _is_monotone(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def _as_text(name: str, column: Labels) -> Role | None:
    spread = spread_of(column)
    if spread.distinct <= _FEW or spread.recorded > 5 * spread.distinct:
        return None
    sample = column.levels[:: spread.distinct // 200 + 1]
    if 2 * sum(1 for level in sample if re.fullmatch(r"\d{2,3} ?/ ?\d{2,3}", level)) > len(sample):
        return "pairs"
    words = sum(level.count(" ") + 1 for level in sample) / len(sample)
    share = spread.distinct / spread.recorded
    if words >= 3 and (share > 0.5 or words >= 8):
        return "text"
    if share > 0.95:
        return "record"
    if name_hints.holds_codes(name):
        return None
    lengths = {len(level) for level in sample}
    if len(lengths) == 1 and min(lengths) >= 8 and words == 1 and sample[0].isascii():
        return "record"
    return "other" if share > 0.5 else None


def constant(name: str, recorded: bool = True) -> Exclusion:
    reason = "It has the same value wherever it is recorded." if recorded else "It has no values."
    return Exclusion(feature=name, kind="constant", reason=reason)
