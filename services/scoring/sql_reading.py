"""SQL that reads a feature's column as featpick does, whatever type the database gave it.

Each cell is compared as lower-case text. The spellings that the SQL knows are first put through
featpick's own reader, so that the two cannot disagree about them.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from featpick.services.cohort.schema import FeatureSchema
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.common.limits import LARGEST_MEASUREMENT
from featpick.services.common.sql_text import literal
from featpick.services.scoring.preparation import CategoryRule
from featpick.services.scoring.spellings import usual_readings
from featpick.services.tables.numbers import parse_number

_SMALLEST_DOUBLE = 1e-300  # Postgres raises an error on reading a number that a double cannot hold
_BOUND_SIGNS = "<>=≤≥"
_DIGITS = "'0123456789'"
# They stand in the SQL as themselves, since the two databases share no escape for them.
_SPACES = " \t\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_PADDING = _SPACES + "\r\n\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


def as_text(column: str) -> str:
    return f"LOWER(TRIM(CAST({column} AS TEXT), {literal(_PADDING)}))"


def single_spaced(text: str) -> str:
    """With one plain space between words, as far as a run of eight."""
    for spaces in (*_SPACES[1:], "  ", "  ", "  "):
        text = f"REPLACE({text}, {literal(spaces)}, ' ')"
    return text


def numeral_in(feature: FeatureDefinition, text: str) -> str:
    """A number's cell without its unit, a remark, or the sign of a bound."""
    same = [unit for unit, factor in feature.conversions if factor == 1]
    for unit in sorted(filter(None, [feature.unit, *same]), key=len, reverse=True):
        text = f"REPLACE({text}, {literal(unit.lower())}, '')"
    text = f"REPLACE({text}, '\N{MINUS SIGN}', '-')"
    return f"RTRIM(LTRIM({text}, {literal(_BOUND_SIGNS + _SPACES)}), {literal(_SPACES)})"


def is_among(text: str, spellings: Iterable[str]) -> str:
    """SQLite lowers only ASCII letters, so other letters are listed in each case."""
    cases = {case for each in spellings for case in (each, each.upper(), each.title())}
    lowered = {own for case in cases for own in (case.lower(), case.encode().lower().decode())}
    return f"{text} IN ({', '.join(map(literal, sorted(lowered)))})"


def group_of(
    schema: FeatureSchema, feature: FeatureDefinition, rule: CategoryRule, text: str
) -> str:
    """The group of a category's cell; NULL for a gap."""
    by_group: dict[str, list[str]] = {}
    for spelling, level in usual_readings(schema, feature).items():
        if not level < 0:
            group = "NULL" if np.isnan(level) else str(rule.groups[int(level)])
            by_group.setdefault(group, []).append(spelling)
    by_group.pop(str(rule.other), None)
    cases = "".join(f" WHEN {is_among(text, own)} THEN {group}" for group, own in by_group.items())
    return f"CASE WHEN {text} IS NULL THEN NULL{cases} ELSE {rule.other} END"


def number_of(
    schema: FeatureSchema, feature: FeatureDefinition, text: str, numeral: str
) -> tuple[str, str]:
    """A number's cell, NULL for a gap; and the condition that the cell could be read.

    `text` and `numeral` name the columns that hold `as_text` and `numeral_in` of the cell.
    """
    by_value: dict[str, list[str]] = {}
    for spelling, value in usual_readings(schema, feature).items():
        if np.isnan(value):
            by_value.setdefault("NULL", []).append(spelling)
        elif not parse_number(spelling, "."):
            by_value.setdefault(repr(value), []).append(spelling)
    blank = "0" if feature.notation == "checkbox" else "NULL"
    is_numeral, exact = _is_numeral(numeral), f"CAST({numeral} AS NUMERIC)"
    codes = {float(n.value) for each in by_value.get("NULL", []) if (n := parse_number(each, "."))}
    is_code = "".join(f" OR {exact} = {code!r}" for code in sorted(codes))
    cases = "".join(f" WHEN {is_among(text, own)} THEN {each}" for each, own in by_value.items())
    number = (
        f"CASE WHEN {text} IS NULL THEN {blank}{cases} WHEN NOT {is_numeral} THEN {blank} "
        f"WHEN {exact} NOT BETWEEN {-LARGEST_MEASUREMENT!r} AND {LARGEST_MEASUREMENT!r}{is_code} "
        f"THEN NULL WHEN {exact} BETWEEN {-_SMALLEST_DOUBLE!r} AND {_SMALLEST_DOUBLE!r} THEN 0 "
        f"ELSE CAST({numeral} AS DOUBLE PRECISION) END"
    )
    known = is_among(text, chain(*by_value.values()))
    return number, f"({text} IS NULL OR {known} OR {is_numeral})"


def _is_numeral(text: str) -> str:
    """A sign, digits with a point, and an exponent. SQLite has no regular expressions."""
    unsigned = f"LTRIM({text}, '+-')"
    exponent = f"LTRIM({unsigned}, '.0123456789')"
    marker = f"RTRIM({exponent}, {_DIGITS})"
    first = f"SUBSTR(LTRIM({unsigned}, '.'), 1, 1)"
    return (
        f"(LENGTH({text}) - LENGTH({unsigned}) < 2 AND {text} NOT LIKE '%.%.%' "
        f"AND {first} <> LTRIM({first}, {_DIGITS}) AND ({exponent} = '' OR {marker} IN "
        f"('e', 'e+', 'e-') AND LENGTH({exponent}) - LENGTH({marker}) BETWEEN 1 AND 3))"
    )
