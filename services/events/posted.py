"""Events that arrive as JSON, listed inside the row that they belong to."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from featpick.services.columns.name_matching import Names
from featpick.services.common.errors import InputError
from featpick.services.events.streams import OMOP
from featpick.services.spec.events import EventTable

Posted = list[dict[str, Any]]
_MEDS = ("time", "code", "numeric_value", "text_value")


def posted_events(
    name: str, mapping: EventTable, rows: Sequence[Mapping[str, Any]], keys: Sequence[str]
) -> dict[str, Posted]:
    """By table, each event with its row's key and every column that is read; None if left out."""
    tables: dict[str, Posted] = {name: []}
    for number, (row, key) in enumerate(zip(rows, keys, strict=True), 1):
        for role, events in _listed(name, mapping, row.get(name), number):
            own_key, times, others = _columns(mapping, role)
            for event in events:
                known = Names(event)
                fields = {column: known.find(column) for column in (*times, *others)}
                cells = {column: event[own] if own else None for column, own in fields.items()}
                if times and all(cells[time] is None for time in times):
                    raise InputError(
                        f"In row {number:,}, an event of {name!r} lacks {times[-1]!r}."
                    )
                has_others = bool(event.keys() - {*fields.values(), known.find(own_key)})
                if has_others and (lacking := [c for c in _expected(mapping) if not fields[c]]):
                    raise InputError(
                        f"In row {number:,}, an event of {name!r} lacks {lacking[0]!r} and has a "
                        "field that is not read. Correct its name, or send null."
                    )
                if any(isinstance(cell, list | dict) for cell in cells.values()):
                    raise InputError(f"In row {number:,}, an event's fields must be single values.")
                tables.setdefault(f"{name}.{role}".rstrip("."), []).append(cells | {own_key: key})
    return tables if len(tables) == 1 else {own: each for own, each in tables.items() if each}


def _listed(name: str, mapping: EventTable, given: Any, number: int) -> Iterator[tuple[str, Any]]:
    by_role = given if mapping.omop else {"": given}
    roles = {stream.part for stream in OMOP} if mapping.omop else {""}
    if not (
        isinstance(by_role, dict)
        and by_role.keys() <= roles
        and all(isinstance(own, list) for own in by_role.values())
        and all(isinstance(event, dict) for own in by_role.values() for event in own)
    ):
        shape = "an object with a list for each OMOP table" if mapping.omop else "a list of objects"
        raise InputError(f"Row {number:,} needs its events in {name!r}: {shape}, or an empty one.")
    return iter(by_role.items())


def _columns(mapping: EventTable, role: str) -> tuple[str, Sequence[str], Sequence[str]]:
    """The key, the times of which one is needed, and the other columns."""
    if mapping.omop:
        streams = [stream for stream in OMOP if stream.part == role]
        times = () if role == "person" else streams[0].times
        return "person_id", times, [column for stream in streams for column in stream.columns]
    if mapping.meds:
        return mapping.key or "subject_id", (), _MEDS
    return str(mapping.key), [str(mapping.time)], _expected(mapping)


def _expected(mapping: EventTable) -> Sequence[str]:
    """The columns that must not pass for gaps when misspelt: a late event could get in so."""
    if mapping.meds:
        return ("time", "code", "numeric_value")
    singles = (mapping.available, mapping.item, mapping.value, mapping.unit)
    return [*filter(None, singles), *mapping.values]
