"""Guess a spec's `events` block from the first rows of its tables, for a person to check."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from featpick.services.columns import name_hints
from featpick.services.columns.columns import Columns
from featpick.services.columns.name_matching import Names
from featpick.services.columns.quantities import Quantity
from featpick.services.common.errors import InputError
from featpick.services.events.clock import Clock, is_offset_name
from featpick.services.events.engine import started
from featpick.services.events.relations import EventFile
from featpick.services.events.streams import is_omop_folder
from featpick.services.tables.table import Table
from featpick.services.tables.unread import unread

_ROWS = 50_000
# Patterns for names in lower case without punctuation, each list from the likeliest.
_ITEM = (
    "^item",
    "variable|parameter|analyte",
    "(lab|test|drug)name",
    "code$|^atc|^icd|loinc",
    "test|drug|medication|diagnos|procedure|concept|label|^event$|^name$",
)
_VALUE = ("^(numeric)?value$", "result$", "value|result(text|num)")
_UNIT = ("uom$", "^(result|value)?units?$", "measurenamesystem")
_AVAILABLE = ("store|revised|verified|reported|available|released|resulted",)
_END = ("^out|unitdisch", "disch", "end|stop")
_START = ("^intime", "admi[ts]", "start|index|arriv")


def first_rows(path: Path) -> Table:
    with started() as engine:
        file = EventFile(engine, unread(path))
        relation = file.relation(file.names)
        head = engine.fetch(f"SELECT * FROM {relation.source} LIMIT {_ROWS}")
    columns = {name: head[column.sql] for name, column in relation.columns.items()}
    return Table(columns, head.num_rows, relation.style.decimal)


def proposed(paths: Iterable[Path], main: Table | None) -> dict[str, Any]:
    """The fields `events`, `predict_at` and `stay_ends`, as far as they can be guessed."""
    events, dated = [], False
    for path in paths:
        if is_omop_folder(path) or (path / "data").is_dir():
            events.append({"omop" if is_omop_folder(path) else "meds": str(path)})
            dated = True
            continue
        table = first_rows(path)
        if not (mapping := mapping_of(table, main)):
            raise InputError(
                f"{path.name!r} does not look like a table of events, which has a time, an item or "
                "values, and a key that the main table has too."
            )
        dated |= Columns(table).holds_written_dates(mapping["time"])
        is_meds = {"subject_id", "time", "code"} <= {*table.names}
        events.append({"meds": str(path)} if is_meds else {"dataset": str(path), **mapping})
    return {"events": events, **_timing(main, dated, [each.get("time", "") for each in events])}


def mapping_of(table: Table, main: Table | None) -> dict[str, Any] | None:
    """How the table would be mapped, if it looks like events."""
    columns, key = Columns(table), _key(table, main)
    times = _times(columns)
    available = _named(times[1:], _AVAILABLE)
    happened = [name for name in times if name != available and not _named([name], _END)]
    if not (key and happened):
        return None
    mapping: dict[str, Any] = {"key": key, "time": happened[0], "available": available}
    rest = [name for name in table.names if name != key and name not in times]
    if item := _named(rest, _ITEM):
        value = _named((name for name in rest if name != item), _VALUE)
        mapping |= {"item": item, "value": value, "unit": value and _named(rest, _UNIT)}
    else:
        mapping["values"] = [
            name
            for name in rest
            if not _is_id(name) and isinstance(own := columns.read(name), Quantity) and own.recorded
        ]
    return {f: name for f, name in mapping.items() if name} if item or mapping["values"] else None


def _key(table: Table, main: Table | None) -> str | None:
    """An identifier that repeats: the finest of those that every event has, or else the fullest."""
    columns, known = Columns(table), Names(main.names if main else table.names)
    ranked = {}
    for name in filter(known.find, filter(_is_id, table.names)):
        labels = columns.labels(name)
        if 0 < labels.distinct < labels.recorded and not _named([name], _ITEM):
            ranked[name] = labels.recorded, labels.distinct
    return max(ranked, key=ranked.__getitem__, default=None)


def _timing(main: Table | None, dated: bool, times: list[str]) -> dict[str, Any]:
    columns = main and Columns(main)
    own = [n for n in _times(columns) if columns.holds_written_dates(n) == dated] if columns else []
    ends = _named(own, _END)
    fields: dict[str, Any] = {"stay_ends": ends} if ends else {}
    if dated:
        start = _named(own, _START) or next((name for name in own if name != ends), "COLUMN")
        return {"predict_at": {"column": start, "after": "24h"}} | fields
    unit = {} if Clock.of(False, times[:1], None, None).unit else {"time_unit": "minutes"}
    return {"predict_at": "24h"} | unit | fields


def _times(columns: Columns) -> list[str]:
    return [
        name
        for name in columns.table.names
        if columns.holds_written_dates(name)
        or ((is_offset_name(name) or name.casefold() == "time") and _has_numbers(columns, name))
    ]


def _has_numbers(columns: Columns, name: str) -> bool:
    return isinstance(columns.read(name), Quantity)


def _is_id(name: str) -> bool:
    return bool(name_hints.identified(name)) or name_hints.squashed(name).endswith(("id", "stay"))


def _named(names: Iterable[str], patterns: tuple[str, ...]) -> str | None:
    plain = {name: name_hints.squashed(name) for name in names}
    return next((n for p in patterns for n, text in plain.items() if re.search(p, text)), None)
