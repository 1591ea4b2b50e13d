"""Read one cell as a number: with a bound or units, as a duration, or as a result in words."""

import re
from typing import Literal, NamedTuple

import numpy as np

from featpick.services.columns import units, vocabulary
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.tables.numbers import as_typed, parse_number
from featpick.services.tables.spelling import NO, UNKNOWN, YES, fold, says_not_recorded
from featpick.services.tables.table import DecimalMark

TICKS = {"x", "checked", "✓", "✔", "☑", "☒"}
ABNORMAL_FLAGS = ("h", "l")  # high and low, unless the column is in hours or litres

_ANSWERS = {**dict.fromkeys((*NO, "unchecked"), 0.0), **dict.fromkeys((*YES, *TICKS), 1.0)}
_BOUNDED = re.compile(
    rf"(?P<before>(?:{vocabulary.BOUND_BEFORE_PATTERN}|[<>≤≥]=?) ?)?(?P<number>.*?)"
    rf"(?P<after> (?:{vocabulary.BOUND_AFTER_PATTERN}))?",
    re.S,
)
_CLOCK = re.compile(
    r"(-)?(?:(\d+)(?: days?,? |[ .](?=\d+:\d\d:)))?"
    r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))?(?: ?(?:mins?|hrs?|hours))?"
)
_OUT_OF = re.compile(r"(\d+(?:[.,]\d)?) ?/ ?(\d{1,3})")
_THOUSANDS = re.compile(r"(\d{1,4}(?:[.,]\d{1,2})?) ?k")
_RANGE = re.compile(r"(\d[\d.,]*) ?(?:-|~|to) ?(\d.*)")
# Of closing letters, k and m may multiply, and i, l and o may be mistyped digits.
_REMARKED = re.compile(
    r"(?:['=*#↑↓] ?|[hl] )?(?P<number>.*?\d.*?)"
    r"(?: ?[(\[](?P<remark>[^(\[]*)[)\]]| ?[?!*#↑↓▲▼+]+|(?<=\d)[a-hjnp-z])?"
)
_WORD = r"(?: ?[^\W\d_]+)?"
_WEEKS_AND_DAYS = re.compile(rf"(\d\d?){_WORD}(?: ?\+ ?([0-6])| ?[ +] ?([0-6])/7){_WORD}")
_PART = re.compile(r"(\d+(?:[.,]\d{1,2})?) ?([^\W\d_]+|''|['\"])?,? ?(?:and )?")
_SMALLER = {
    "'": "inches",
    "ft": "inches",
    "h": "minutes",
    "w": "days",
    "m": "cm",
}  # as in 5'10 and 1h30
_RESULTS = {kind: re.compile(pattern) for kind, pattern in vocabulary.RESULT_PATTERNS.items()}
_CLOCK_UNITS = ("days", "hours", "minutes", "s")
_INFINITIES = ("inf", "-inf", "infinity", "-infinity")
_LONGEST = 60


class Written(NamedTuple):
    """The numbers in a cell, each with its unit or with ""."""

    parts: tuple[tuple[float, str], ...]
    bound: bool = False  # written as <0.01, "over 89" or 3+
    form: Literal["number", "clock", "weeks_and_days"] = "number"

    @property
    def unit(self) -> str:
        return self.parts[0][1] if self.form == "number" else ""


def parse(text: str, mark: DecimalMark) -> Written | None:
    """The numbers in a folded cell; None if it is a word. `mark` is the column's decimal mark."""
    if text in vocabulary.NUMERALS:
        return Written(((vocabulary.NUMERALS.index(text), ""),))
    if len(text) > _LONGEST or not re.search(r"\d", text):
        return None
    found = _BOUNDED.fullmatch(as_typed(text).replace("(s)", "").removesuffix(" old"))
    assert found
    text, bound = found["number"], bool(found["before"] or found["after"])
    if clock := _CLOCK.fullmatch(text):
        minus, days, *digits, fraction = clock.groups()
        numbers = [float(number) for number in digits if number]
        numbers[-1] += float(f"0.{fraction or 0}")
        sign = -1 if minus else 1
        if days:  # as Python writes them, the days alone have the sign
            named = zip([sign * float(days), *numbers], _CLOCK_UNITS, strict=False)
            return Written(tuple(named), bound)
        return Written(tuple((sign * number, "") for number in numbers), bound, "clock")
    if weeks := _WEEKS_AND_DAYS.fullmatch(text):
        parts = (float(weeks[1]), "weeks"), (float(weeks[2] or weeks[3]), "days")
        return Written(parts, bound, "weeks_and_days")
    if in_units := _with_units(text):
        return Written(in_units, bound)
    if thousands := _THOUSANDS.fullmatch(text):
        return Written(((_float(thousands[1]), "k"),), bound)
    if number := parse_number(text, mark):
        return Written(((number.value, number.unit),), bound or number.bound)
    if (score := _OUT_OF.fullmatch(text)) and (points := _float(score[1])) <= int(score[2]):
        return Written(((points, f"/{score[2]}"),), bound)
    return None


def parse_roughly(text: str, mark: DecimalMark) -> Written | None:
    """The middle of a range, or the number beside a remark: `55-60%`, `120 (est)`, `4.9!`, `8T`.

    `text` is a folded cell that `parse` cannot read. Among other such cells it may be a label.
    """
    text = as_typed(text)
    if len(text) > _LONGEST or not (found := _REMARKED.fullmatch(text)):
        return None
    text, remark = found["number"], found["remark"] or ""
    if ends := _RANGE.fullmatch(text):
        low, high = parse_number(ends[1], mark), parse_number(ends[2], mark)
        if not (low and high and low.value < high.value):
            return None
        return Written((((low.value + high.value) / 2, high.unit),))
    is_a_unit = "/" in remark or is_plainly_a_unit(remark)
    return parse(f"{text} {remark}" if is_a_unit else text, mark)


def number_of(written: Written, feature: FeatureDefinition) -> float:
    """The cell in the feature's unit; NaN if it is written in a way that the feature is not."""
    numbers = [number for number, _ in written.parts]
    if written.form == "clock" or (feature.notation == "clock" and written.unit == "'"):
        if feature.notation not in ("clock", "clock_to_seconds"):
            return np.nan
        leading = 60.0 if feature.notation == "clock_to_seconds" and len(numbers) == 3 else 1.0
        return sum(number * leading / 60.0**place for place, number in enumerate(numbers))
    if written.form == "weeks_and_days" and feature.notation != "weeks_and_days":
        return np.nan
    if not written.unit and len(numbers) == 1:
        return numbers[0]
    if factor := dict(feature.conversions).get(written.unit):
        return factor * numbers[0]
    target = feature.unit or units.unit_in_name(feature.name) or ""
    if (total := _total(written, target)) is not None:
        return total
    stands_alone = not feature.unit and is_plainly_a_unit(written.unit)
    if len(numbers) == 1 and (stands_alone or written.unit in ABNORMAL_FLAGS):
        return numbers[0]
    return np.nan


def number_of_word(word: str, feature: FeatureDefinition) -> float:
    """What a folded word stands for among the feature's numbers; NaN if nothing."""
    if feature.notation in ("yes_no", "checkbox") and word in _ANSWERS:
        return _ANSWERS[word]
    known = dict(feature.words)
    return known.get(word, known.get(result_kind(word) or "", np.nan))


def result_kind(word: str) -> str | None:
    """The key of `RESULT_PATTERNS` that a word such as "negative" or "<LOD" matches."""
    return next((kind for kind, pattern in _RESULTS.items() if pattern.fullmatch(word)), None)


def is_a_tick(word: str, name: str) -> bool:
    """Whether a folded word, in the column `name` beside blanks, plainly marks a ticked box."""
    is_symbol = len(word) == 1 and not word.isalnum() and word not in "%☐□○"
    return is_symbol or word in (*TICKS, *YES, *vocabulary.PRESENT, fold(name))


def may_be_a_tick(word: str) -> bool:
    """Whether a word that only a few rows have, with the rest blank, can mean "yes"."""
    says_no = word in NO or result_kind(word) == "none found" or word == "none"
    return not (
        says_no or says_not_recorded(word) or is_plainly_a_unit(word) or re.search(r"[\d/]", word)
    )


def is_a_gap(word: str) -> bool:
    """Whether a folded word among numbers is known to give no result."""
    return word in UNKNOWN or word in _INFINITIES or says_not_recorded(word)


def is_plainly_a_unit(unit: str) -> bool:
    """One letter may be part of a grade, as in stage 4s."""
    return units.is_unit(unit) and (len(unit) > 1 or unit in "y%")


def _with_units(text: str) -> tuple[tuple[float, str], ...]:
    """The parts of "2 years 3 months", 5'10" or PT8M30S; none unless every unit is known."""
    if re.match(r"pt?\d", text):
        text = text[1:].replace("t", "")
    parts: list[tuple[float, str]] = []
    position = 0
    while position < len(text):
        if not (part := _PART.match(text, position)):
            return ()
        unit = part[2] or (_SMALLER.get(parts[-1][1], "") if parts else "")
        if not units.is_unit(unit):
            return ()
        parts.append((_float(part[1]), unit))
        position = part.end()
    return tuple(parts)


def _float(digits: str) -> float:
    return float(digits.replace(",", "."))


def _total(written: Written, target: str) -> float | None:
    """The parts are summed in the first one's unit, which tells a month's "m" from a minute's."""
    total = 0.0
    for number, unit in written.parts:
        if (part := units.converted(number, unit, written.parts[0][1])) is None:
            return None
        total += part
    return units.converted(total, written.parts[0][1], target)
