"""Apply a dictionary to a table, before any of its columns is typed."""

import re
from collections import ChainMap, Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, overload

import numpy as np

from featpick.services.common.errors import suggestion
from featpick.services.common.notices import Notice
from featpick.services.dictionaries import redcap_export
from featpick.services.dictionaries.redcap_records import joined
from featpick.services.spec.base import Cell
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.spec.fields import Spec
from featpick.services.tables.arrow import Cells, from_texts, spellings, taken, without
from featpick.services.tables.numbers import PLAIN, spell_number
from featpick.services.tables.spelling import fold
from featpick.services.tables.table import Table

_MOST_TYPOS_SOUGHT = 20


@overload
def described(table: Table, spec: Spec) -> tuple[Table, Spec]: ...
@overload
def described(table: Table, spec: None = None) -> tuple[Table, None]: ...
def described(table: Table, spec: Spec | None = None) -> tuple[Table, Spec | None]:
    """The table as its dictionary and REDCap's conventions declare it, and the spec to match.

    Missing codes become blanks and coded levels become their labels, in the spec too. Columns known
    before the outcome are added to `trusted`, and `table.entries` holds all that is declared.
    `spec.dictionary` must hold the entries themselves; `opened` loads them from a file.
    """
    if spec and isinstance(spec.dictionary, str):
        raise TypeError("the dictionary's file has not been loaded")
    dictionary = spec.dictionary if spec and isinstance(spec.dictionary, dict) else {}
    if not table.entries and redcap_export.is_export(table):
        declared = entries_for(table.names, dictionary)
        table = redcap_export.cleaned(table, declared)
        if table.asked.join_records is not False and not (spec and _keeps_rows(spec)):
            by_event = {name.rpartition("@")[0] for name in dictionary} & set(table.names)
            table = joined(table, declared, spec.target if spec else None, by_event)
    if not spec or not dictionary:
        return table, spec
    entries = entries_for(table.names, dictionary)
    as_numbers = _read_as_numbers(spec)
    given = {
        name: numbers_for_words(entry)
        if entry.type == "numeric" or fold(name) in as_numbers
        else entry.levels
        for name, entry in entries.items()
    }
    labels = {name: _by_key(each, but=spec.missing_values) for name, each in given.items() if each}
    columns = {
        name: _recoded(table.columns[name], entry.missing or [], labels.get(name, {}))
        for name, entry in entries.items()
        if entry.missing or name in labels
    }
    captions = {name: text for name, entry in entries.items() if (text := entry.caption(name))}
    merged = {name: _merged(table.entries.get(name), entry) for name, entry in entries.items()}
    table = replace(
        table,
        columns=ChainMap(columns, table.columns),  # type: ignore[arg-type]
        captions={**table.captions, **captions},
        entries={**table.entries, **merged},
        notices=(*table.notices, *_misfits(table.names, dictionary, entries)),
    )
    return table, _in_labels(spec, {fold(name): known for name, known in labels.items()}, merged)


def entries_for(names: Iterable[str], dictionary: Mapping[str, Entry]) -> Dictionary:
    """The entries that describe the columns `names`, under those columns' own names.

    An entry is found by its name, in any letter case, or by its label, as REDCap can export them.
    The entry of a REDCap field also describes its column for each event, such as `sbp@baseline`.
    """
    if not dictionary:
        return {}
    times = Counter(fold(entry.label) for entry in dictionary.values() if entry.label)
    by_key = {
        fold(e.label): e for e in dictionary.values() if e.label and times[fold(e.label)] == 1
    }
    by_key |= {fold(name): entry for name, entry in dictionary.items()}

    def find(name: str) -> Entry | None:
        as_box = re.sub(r" \(choice=(.*)\)$", r": \1", name)
        return dictionary.get(name) or by_key.get(fold(name)) or by_key.get(fold(as_box))

    entries = {}
    for name in names:
        field, _, event = name.rpartition("@")
        general = find(field) if field else None
        entry = find(name)
        if general and entry:
            entries[name] = _merged(_at_event(general, event), entry)
        elif entry := entry or (general and _at_event(general, event)):
            entries[name] = entry
    return entries


def numbers_for_words(entry: Entry) -> dict[str, str] | None:
    """The `levels` that apply to a column of numbers: those that give a word its number."""
    pairs = (entry.levels or {}).items()
    return {word: n for word, n in pairs if _is_number(n) and not _is_number(word)} or None


def overlaid(below: Dictionary, above: Dictionary) -> Dictionary:
    """Both dictionaries' entries. Where both give a field of one column, `above` wins."""
    under = entries_for(above, below)
    return below | {name: _merged(under.get(name), entry) for name, entry in above.items()}


def _at_event(entry: Entry, event: str) -> Entry:
    """That a field is known before the outcome cannot hold for its every event."""
    label = entry.label and f"{entry.label}, {event}"
    known = None if entry.known == "before" else entry.known
    return entry.model_copy(update={"label": label, "window": event, "known": known})


def _merged(below: Entry | None, above: Entry) -> Entry:
    given = {name: value for name, value in above if value not in (None, {})}
    if above.levels and not above.type:
        given["type"] = "categorical"
    return (below or above).model_copy(update=given)


def _keeps_rows(spec: Spec) -> bool:
    """A spec that selects or groups rows by their event or repeat means the rows as exported."""
    named = {*(rule.column for rule in spec.rows), *spec.subgroups, spec.validation.group}
    own = {*redcap_export.EVENT, *redcap_export.INSTRUMENT, *redcap_export.INSTANCE}
    return spec.read.join_records is False or bool(named & own)


def _read_as_numbers(spec: Spec) -> set[str]:
    """The folded names of the columns whose codes the spec itself uses as numbers."""
    bounded = (rule.column for rule in spec.rows if (rule.at_least, rule.at_most) != (None, None))
    scores = (score.column for score in spec.existing_scores.values())
    time = [spec.validation.time.column] if spec.validation.time else []
    return set(map(fold, [*spec.numeric, *bounded, *scores, *time]))


def _key(cell: Cell) -> str:
    """A code is the same as 1, `1.0` and `01`, and in any letter case."""
    with suppress(ValueError):
        return spell_number(float(str(cell).replace(",", ".")))
    return fold(str(cell))


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(PLAIN["."], text))


def _by_key(levels: Mapping[str, str], but: Iterable[Cell]) -> dict[str, str]:
    """Each label under its code as written, and under the code's key."""
    spared = set(map(_key, but))
    kept = {code: label for code, label in levels.items() if _key(code) not in spared}
    return {_key(code): label for code, label in kept.items()} | kept


def _label(cell: Any, labels: Mapping[str, str]) -> Any:
    return labels.get(str(cell)) or labels.get(_key(cell)) or cell


def _recoded(cells: Cells, missing: list[Cell], labels: Mapping[str, str]) -> Cells:
    """A value that is neither a missing code nor a level's code stays as it is."""
    distinct, rows = spellings(cells)
    texts, codes = distinct.to_pylist(), set(map(_key, missing))
    absent = np.array([*(_key(text) in codes for text in texts), True])[rows]
    if labels:
        cells = taken(from_texts([_label(text, labels) for text in texts]), rows)
    return without(cells, absent)


def _in_labels(spec: Spec, labels: dict[str, dict[str, str]], entries: Dictionary) -> Spec:
    """The spec may name a level by its code or by its label."""

    def relabelled(cells: Any, column: str) -> Any:
        if isinstance(cells, list):
            return [relabelled(cell, column) for cell in cells]
        return cells if cells is None else _label(cells, labels.get(fold(column), {}))

    rules = [
        rule.model_copy(
            update={
                name: relabelled(getattr(rule, name), rule.column) for name in ("in_", "not_in")
            }
        )
        for rule in spec.rows
    ]
    classes = {name: relabelled(held, spec.target) for name, held in (spec.classes or {}).items()}
    before = [
        name
        for name, entry in entries.items()
        if entry.known == "before" and fold(name) != fold(spec.target)
    ]
    return spec.model_copy(
        update={
            "positive": spec.positive if classes else relabelled(spec.positive, spec.target),
            "competing": spec.competing if classes else relabelled(spec.competing, spec.target),
            "classes": classes or spec.classes,
            "rows": rules,
            "trusted": list(dict.fromkeys([*spec.trusted, *before])),
        }
    )


def _misfits(names: list[str], dictionary: Dictionary, entries: Dictionary) -> list[Notice]:
    """A dictionary may cover more than one table, so an unused entry matters only as a typo."""
    known = {fold(name.rpartition("@")[0]) for name in names} | set(map(fold, names))
    unused = [name for name in dictionary if fold(name) not in known]
    undescribed = [name for name in names if name not in entries]
    messages = [
        f"The dictionary describes {name!r}, which is not a column.{advice}"
        for name in unused[:_MOST_TYPOS_SOUGHT]
        if (advice := suggestion(name, undescribed))
    ]
    if not entries and not messages:
        messages = ["The dictionary describes none of the table's columns."]
    return [Notice(code="dictionary", message=message) for message in messages]
