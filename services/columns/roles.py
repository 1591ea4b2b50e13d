"""Recognise the columns that describe the record, not the patient's state."""

import re
from typing import Literal

import numpy as np

from featpick.services.columns import name_hints
from featpick.services.columns.columns import Column, Columns, Unusable
from featpick.services.columns.labels import Labels
from featpick.services.columns.quantities import Quantity
from featpick.services.columns.spread import Spread
from featpick.services.common.notices import Exclusion
from featpick.services.spec.lines import spec_line
from featpick.services.tables.spelling import NO, UNKNOWN, YES

Role = (
    name_hints.Subject | Literal["alike", "text", "pairs", "dates", "years", "lists", "bookkeeping"]
)

_MOST_UNNAMED_SITES, _SITE_ROWS = 30, 30

_REASONS: dict[Role, tuple[Literal["identifier", "text", "timestamp"], str]] = {
    "patient": ("identifier", "It identifies the patient."),
    "alike": ("identifier", "Rows that share its value are so alike that it must identify them."),
    "record": ("identifier", "It identifies the record."),
    "site": ("identifier", "It identifies the site, so it would not carry over to another."),
    "row": ("identifier", "It is a row index."),
    "name": ("identifier", "It holds people's names, or other personal details."),
    "other": ("identifier", "It is an identifier: few rows share a value."),
    "text": ("text", "It is free text."),
    "pairs": ("text", "Its cells hold two numbers, as a blood pressure does. Give each a column."),
    "dates": ("timestamp", "It holds dates or times. An age or an interval would be usable."),
    "years": ("timestamp", "It holds calendar years, so it would not carry over to later ones."),
    "lists": ("text", "It holds lists or records, not single values."),
    "bookkeeping": ("identifier", "It is the data system's own bookkeeping."),
}
_DECLARED: dict[str | None, Role] = {
    "patient": "patient",
    "record": "record",
    "site": "site",
    "personal": "name",
    "text": "text",
    "bookkeeping": "bookkeeping",
}
_SITE_LABEL = re.compile(r"^\d|^\w{1,2}$|^[^c]\D*\d+$|site|hosp|cent(er|re)|clinic")  # not C50
_FEW = 20  # distinct values; so few identify nobody
_SHOWS_EVENNESS = 100  # rows


def role_of(columns: Columns, name: str, column: Column) -> Role | None:
    """Why `column`, as read from `columns`, is no feature; None if it can be one."""
    if isinstance(column, Unusable):
        return column.holds
    if entry := columns.table.entries.get(name):
        role = _DECLARED.get(entry.identifier) or _DECLARED.get(entry.type)
        role = role or _guessed(name, column)
    else:
        role = _guessed(name, column)
    is_cleared = role and _REASONS[role][0] == "identifier" and columns.is_no_identifier(name)
    return None if is_cleared else role


def set_aside(name: str, role: Role, column: Column) -> Exclusion:
    """The record of it, with the spec line that makes the column a feature after all."""
    kind, reason = _REASONS[role]
    field = "categorical" if isinstance(column, Labels) or role == "site" else "numeric"
    restore = None if role == "lists" else spec_line(field, name)
    return Exclusion(feature=name, kind=kind, reason=reason, restore=restore)


def has_few_rows_each(column: Quantity | Labels, rows: int = 3) -> bool:
    """Whether it has many values, with fewer than `rows` rows to each on average."""
    return column.distinct > _FEW and column.recorded < rows * column.distinct


def runs_from_one(spread: Spread) -> bool:
    """Whether the values could be drawn at random from 1, 2, 3 and so on (Kolmogorov's test)."""
    low, high, count = spread.values[0], spread.values[-1], spread.distinct
    if not (1 <= low <= 5 * high / count and spread.is_whole):
        return False
    places = np.arange(1, count + 1) / count
    return bool(np.abs(spread.values / high - places).max() < 1.5 / count**0.5)


def _guessed(name: str, column: Quantity | Labels) -> Role | None:
    if isinstance(column, Quantity) and (column.is_flag or not column.high.is_integer()):
        is_site = column.is_flag and name_hints.identified(name) == "site"
        return _as_named(name, "site", column) if is_site else None
    subject = name_hints.identified(name)
    named = subject and _as_named(name, subject, column)
    if named and named != "other":
        return named
    if isinstance(column, Quantity):
        if column.low >= 1900 and column.high < 2300 and name_hints.holds_years(name):
            return "years"
        return _as_issued_number(column) or named or _as_serial_number(column)
    return _as_issued_label(name, column) or named or _as_text(name, column)


def _as_named(name: str, subject: name_hints.Subject, column: Quantity | Labels) -> Role | None:
    """The role that the name suggests, if the values bear it out."""
    if isinstance(column, Quantity) and not column.spread.is_whole:
        return None
    many = column.distinct > _FEW
    rows_each = column.recorded / max(1, column.distinct)
    match subject:
        case "patient":
            return "patient" if _may_be_patients(name, column) else None
        case "site":
            if not _may_be_sites(name, column):
                return None
            # A "hospital number" is often the patient's, unless it is short and some are skipped.
            is_sampled = isinstance(column, Quantity) and column.distinct < column.high < 1000
            return "patient" if has_few_rows_each(column) and not is_sampled else "site"
        case "name":
            return "name" if isinstance(column, Labels) else None
        case "row":
            return "row" if has_few_rows_each(column) and not _is_a_count(column) else None
    # A visit number counts up from 1 within each patient, so its smallest value is common.
    counts_visits = isinstance(column, Quantity) and (
        column.spread.counts[:1].sum() > max(_FEW, 3 * rows_each)
    )
    is_issued = many and rows_each < 20 and not counts_visits and not _is_a_count(column)
    return subject if is_issued else None


def _is_a_count(column: Quantity | Labels) -> bool:
    """Small numbers that crowd around one peak were counted or measured, not issued."""
    return isinstance(column, Quantity) and column.high < 1000 and column.spread.looks_measured


def _is_a_grade_or_a_count(column: Quantity) -> bool:
    """Its rows crowd on some values and thin out towards an end, as issued numbers' do not."""
    counts = column.spread.counts
    if not 0 < len(counts) <= _FEW:
        return _is_a_count(column) and column.recorded > 2 * column.distinct
    return bool(column.high < _FEW and 4 * min(counts[0], counts[-1]) < counts.max())


def _may_be_patients(name: str, column: Quantity | Labels) -> bool:
    """One word may mean something else: PID is also a disease, and a subject is also taught."""
    is_one_word = len(name_hints.words(name)) == 1
    if is_one_word and isinstance(column, Quantity) and _is_a_grade_or_a_count(column):
        return False
    if column.distinct > _FEW:
        return True
    is_numbered = isinstance(column, Quantity) or all(re.search(r"\d", key) for key in column.keys)
    if column.distinct > 4 or not is_numbered:
        return is_numbered
    is_certain = not is_one_word and name_hints.words(name)[-1] in ("id", "#")
    return is_certain and column.distinct > 1 and not name_hints.may_count_a_household(name)


def _may_be_sites(name: str, column: Quantity | Labels) -> bool:
    """`hospital` may say if or how often the patient went, and `site` where the tumour is."""
    if isinstance(column, Quantity):
        is_count = column.low == 0 and 2 * column.spread.counts[0] > column.recorded
        is_count |= name_hints.squashed(name) == "hosp" and _is_a_grade_or_a_count(column)
        return len(name_hints.words(name)) > 1 or not (column.is_flag or is_count)
    if set(column.keys) <= {*YES, *NO, *UNKNOWN}:
        return False
    is_vague = name_hints.squashed(name) in ("site", "clinic", "hosp")
    return not is_vague or all(_SITE_LABEL.search(key) for key in column.keys)


def _as_issued_number(column: Quantity) -> Role | None:
    """Long, unrounded numbers of one length, which repeat or crowd as no measurement's would."""
    if not column.low >= 1e5 or len(f"{column.low:.0f}") != len(f"{column.high:.0f}"):
        return None
    values, spread = column.values[~np.isnan(column.values)], column.spread
    if np.any(values % 1) or np.mean(values % 5 == 0) > 0.5 or not has_few_rows_each(column, 10):
        return None
    span = column.high - column.low + 1
    beyond_chance = spread.recorded - spread.distinct > 10 + 5 * spread.recorded**2 / span
    return "record" if beyond_chance or span < column.low / 50 else None


def _as_issued_label(name: str, column: Labels) -> Role | None:
    """One prefix, and then a long number."""
    if name_hints.holds_codes(name) or not has_few_rows_each(column, 10):
        return None
    found = [
        re.fullmatch(r"(\D+)\d{4,}", key) for key in column.keys[:: len(column.keys) // 200 + 1]
    ]
    return "record" if all(found) and len({each[1] for each in found if each}) == 1 else None


def _as_serial_number(column: Quantity) -> Role | None:
    """Whole numbers that never repeat where chance would have made them, or that run evenly."""
    values, span = column.values, column.high - column.low + 1
    if not span >= len(values) > _FEW or not column.sketch.is_whole:
        return None
    repeats = column.sketch.recorded - column.sketch.distinct > 2  # it may hold each extreme twice
    if repeats or column.distinct < len(values) or not column.spread.is_whole:
        return None
    if span == len(values):
        return "row" if column.low <= 1 else "record"
    # A measurement would tie about half as often as it falls one step apart.
    neighbours = np.count_nonzero(np.diff(column.spread.values) == 1)
    if len(values) ** 2 > 20 * span or neighbours > _FEW:
        return "record"
    return "record" if len(values) >= _SHOWS_EVENNESS and runs_from_one(column.spread) else None


def _as_text(name: str, column: Labels) -> Role | None:
    if (
        column.distinct <= _FEW
        or column.recorded > 5 * column.distinct
        or column.numerals == "ticks"
    ):
        return None
    sample = column.levels[:: column.distinct // 200 + 1]
    if 2 * sum(1 for level in sample if re.fullmatch(r"\d{2,3} ?/ ?\d{2,3}", level)) > len(sample):
        return "pairs"
    words = sum(level.count(" ") + 1 for level in sample) / len(sample)
    share = column.distinct / column.recorded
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


def names_sites(role: Role | None, labels: Labels) -> bool:
    """Whether a column that groups rows holds sites: it is named so, or has a few large groups."""
    are_few = labels.distinct <= min(_MOST_UNNAMED_SITES, labels.recorded / _SITE_ROWS)
    return role == "site" or (role in (None, "years") and are_few)
