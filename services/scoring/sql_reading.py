"""SQL that reads a feature's column as featpick does, whatever type the database gave it.

Each cell is compared as lower-case text. The spellings that the SQL knows are first put through
featpick's own reader, so that the two cannot disagree about them.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from featpick.services.cohort.schema import FeatureSchema
from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.scoring.preparation import CategoryRule
from featpick.services.scoring.spellings import usual_readings
from featpick.services.tables.numbers import parse_number

_LARGEST_MEASUREMENT = 1e30
_BOUND_SIGNS = "<>=≤≥ "


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("\0", "").replace("'", "''") + "'"


def as_text(column: str) -> str:
    return f"LOWER(TRIM(CAST({column} AS TEXT)))"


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


def number_of(schema: FeatureSchema, feature: FeatureDefinition, text: str) -> tuple[str, str]:
    """A number's cell, NULL for a gap; and the condition that the cell could be read."""
    by_value: dict[str, list[str]] = {}
    for spelling, value in usual_readings(schema, feature).items():
        if np.isnan(value):
            by_value.setdefault("NULL", []).append(spelling)
        elif not parse_number(spelling, "."):
            by_value.setdefault(repr(value), []).append(spelling)
    blank = "0" if feature.notation == "checkbox" else "NULL"
    bare = f"LTRIM({text}, {literal(_BOUND_SIGNS)})"
    if feature.unit:
        bare = f"TRIM(REPLACE({bare}, {literal(feature.unit.lower())}, ''))"
    digits = f"REPLACE(REPLACE(LTRIM({bare}, '+-'), 'e-', ''), 'e+', '')"
    is_numeral = (
        f"({digits} NOT IN ('', '.') AND LTRIM({digits}, '0123456789.') = '' "
        f"AND {bare} NOT LIKE '%.%.%')"
    )
    cast = f"CAST({bare} AS DOUBLE PRECISION)"
    codes = {float(n.value) for each in by_value.get("NULL", []) if (n := parse_number(each, "."))}
    is_code = "".join(f" OR {cast} = {code!r}" for code in sorted(codes))
    cases = "".join(f" WHEN {is_among(text, own)} THEN {each}" for each, own in by_value.items())
    number = (
        f"CASE WHEN {text} IS NULL THEN {blank}{cases} WHEN NOT {is_numeral} THEN {blank} "
        f"WHEN ABS({cast}) > {_LARGEST_MEASUREMENT!r}{is_code} THEN NULL ELSE {cast} END"
    )
    known = is_among(text, chain(*by_value.values()))
    return number, f"({text} IS NULL OR {known} OR {is_numeral})"
