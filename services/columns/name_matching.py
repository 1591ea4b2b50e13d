"""Match the column names in a spec to the table's own."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from featpick.services.columns.definitions import BEFORE_WORD
from featpick.services.common.errors import InputError, suggestion
from featpick.services.spec.events import EventTable
from featpick.services.spec.fields import Spec
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import Table

_TABLE_LISTS = ("categorical", "numeric", "subgroups")
_FEATURE_LISTS = ("exclude", "always_include", "trusted")


class Names:
    """A name matches itself, or else the only one that differs just in letter case or spacing."""

    def __init__(self, names: Iterable[str], what: str = "the table has no column") -> None:
        self._names = dict.fromkeys(names)
        self._what = what

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        similar = self._by_key.get(_key(name), [])
        return similar[0] if len(similar) == 1 else None

    def require(self, name: str, field: str) -> str:
        if (found := self.find(name)) is None:
            advice = suggestion(name, self._names)
            if not name.isascii() and not all(map(str.isascii, self._names)):
                advice += " If the table's letters look wrong, save it as UTF-8."
            raise InputError(f"spec.{field}: {self._what} {name!r}.{advice}")
        return found

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._names:
            names.setdefault(_key(name), []).append(name)
        return names


def match_columns(spec: Spec, names: Iterable[str]) -> Spec:
    """The spec with each column as the table spells it. A feature may be a code or a summary."""
    known = Names(names)
    spec = _with_table_columns(spec, known.require)
    match = _lenient(known) if spec.codes or spec.events else known.require
    spec = _with_features(spec, lambda name, field: _flag(name, known) or match(name, field))
    if both := set(spec.numeric) & set(spec.categorical):
        raise InputError(f"spec.numeric: {min(both)!r} is also listed as categorical.")
    for field, name in required_features(spec):
        if name in (*spec.outcome_columns, spec.validation.group, *spec.key_columns):
            raise InputError(
                f"spec.{field}: {name!r} is the outcome, the validation group or the key of the "
                "codes or events, so it cannot be a feature."
            )
    return spec


def match_features(
    spec: Spec, names: Iterable[str], measurements: Mapping[str, list[str]] | None = None
) -> Spec:
    """The spec with the features that it names spelled as in `names`, where they are there.

    In a list, the name of one of `measurements` stands for all of its summaries.
    """
    known = Names(names)
    spec = _with_features(spec, _lenient(known))
    if not measurements:
        return spec
    items = Names(measurements)
    aside = {*spec.exclude}

    def item_of(name: str) -> str | None:
        return None if known.find(name) else items.find(name)

    def expanded(listed: list[str], without: set[str] = aside) -> list[str]:
        groups = (
            [each for each in measurements[item] if each not in without] if item else [name]
            for name in listed
            for item in [item_of(name)]
        )
        return [name for group in groups for name in group]

    changed = {
        "exclude": expanded(spec.exclude, set()),
        "trusted": expanded(spec.trusted),
        "always_include": expanded(spec.always_include),
        "reference_sets": {title: expanded(each) for title, each in spec.reference_sets.items()},
        "panels": {
            title: panel.model_copy(update={"features": expanded(panel.features)})
            for title, panel in spec.panels.items()
        },
        "costs": {item_of(name) or name: cost for name, cost in spec.costs.items()},
    }
    return spec.model_copy(update=changed)


def required_features(spec: Spec) -> list[tuple[str, str]]:
    """The features that some model must have, each after the field that says so."""
    lists = {f"reference_sets.{title}": names for title, names in spec.reference_sets.items()}
    lists["always_include"] = spec.always_include
    return [(field, name) for field, names in lists.items() for name in names]


def check_features(spec: Spec, columns: list[str], codes: Iterable[str]) -> Spec:
    """As `match_features`, but refuses an unknown name. It suggests no code: codes are cells."""
    known = Names([*columns, *codes])
    only_columns = Names(
        columns, f"there is no column{', item, summary' * bool(spec.events)} or code"
    )
    return _with_features(spec, lambda name, at: known.find(name) or only_columns.require(name, at))


def with_columns_named(table: Table, needed: Iterable[str], advice: str = "") -> Table:
    """The table with the `needed` columns spelled as given. It is refused if it lacks any."""
    known = Names(table.names)
    found = {name: known.find(name) for name in needed}
    if lacking := [name for name, theirs in found.items() if theirs is None]:
        more = f" and {len(lacking) - 5:,} more" if len(lacking) > 5 else ""
        listed = ", ".join(map(repr, lacking[:5]))
        raise InputError(f"These columns are missing: {listed}{more}.{advice}")
    renamed = {name: theirs for name, theirs in found.items() if theirs and theirs != name}
    if not renamed:  # a Parquet file's other columns then stay unread
        return table
    replaced = set(renamed.values()) - set(found)
    columns = {name: cells for name, cells in table.columns.items() if name not in replaced}
    columns |= {name: table.columns[theirs] for name, theirs in renamed.items()}
    return replace(table, columns=columns)


def name_order(name: str) -> tuple[str, str]:
    """The order of features, which a file's letter case does not change."""
    return name.casefold(), name


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", fold(name))


def _flag(name: str, known: Names) -> str | None:
    """The name as a word's flag spells it, if it is no column but begins with one."""
    column, _, word = name.rpartition(BEFORE_WORD)
    found = known.find(column) if column and not known.find(name) else None
    return found and found + BEFORE_WORD + fold(word)


def _lenient(known: Names) -> Callable[[str, str], str]:
    return lambda name, _: known.find(name) or name


def _with_table_columns(spec: Spec, match: Callable[[str, str], str]) -> Spec:
    def matched(section: Any, attribute: str, field: str) -> Any:
        if not (section and getattr(section, attribute)):
            return section
        name = match(getattr(section, attribute), f"{field}.{attribute}")
        return section.model_copy(update={attribute: name})

    validation = matched(spec.validation, "group", "validation")
    time = matched(validation.time, "column", "validation.time")
    changed = {
        "target": match(spec.target, "target"),
        "follow_up": spec.follow_up and match(spec.follow_up, "follow_up"),
        "rows": [
            rule.model_copy(update={"column": match(rule.column, f"rows.{number}.column")})
            for number, rule in enumerate(spec.rows)
        ],
        "existing_scores": {
            name: matched(score, "column", f"existing_scores.{name}")
            for name, score in spec.existing_scores.items()
        },
        "events": [
            table.model_copy(update={"main_key": _main_key(table, number, match)})
            for number, table in enumerate(spec.events)
        ],
        "predict_at": matched(spec.predict_at, "column", "predict_at"),
        "stay_ends": spec.stay_ends and match(spec.stay_ends, "stay_ends"),
        "outcome_at": spec.outcome_at and match(spec.outcome_at, "outcome_at"),
        "codes": matched(spec.codes, "key", "codes"),
        "validation": validation.model_copy(update={"time": time}),
    }
    return spec.model_copy(update=changed | _lists(spec, _TABLE_LISTS, match))


def _main_key(table: EventTable, number: int, match: Callable[[str, str], str]) -> str:
    """OHDSI's cohort tables call the person `subject_id`."""
    if table.omop and not table.main_key:
        with suppress(InputError):
            return match(table.main_column, "")
        with suppress(InputError):
            return match("subject_id", "")
    return match(
        table.main_column, f"events.{number}.main_key" if table.main_key else f"events.{number}.key"
    )


def _with_features(spec: Spec, match: Callable[[str, str], str]) -> Spec:
    changed = {
        "reference_sets": {
            title: [match(name, f"reference_sets.{title}") for name in names]
            for title, names in spec.reference_sets.items()
        },
        "panels": {
            title: panel.model_copy(
                update={"features": [match(name, f"panels.{title}") for name in panel.features]}
            )
            for title, panel in spec.panels.items()
        },
        "costs": {match(name, "costs"): cost for name, cost in spec.costs.items()},
    }
    return spec.model_copy(update=changed | _lists(spec, _FEATURE_LISTS, match))


def _lists(spec: Spec, fields: Iterable[str], match: Callable[[str, str], str]) -> dict[str, Any]:
    return {field: [match(name, field) for name in getattr(spec, field)] for field in fields}
