"""Join the rows that a REDCap export has for each event and repeat into one for each record."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Self

import numpy as np

from featpick.services.common.notices import Notice
from featpick.services.dictionaries.redcap_export import EVENT, INSTANCE, INSTRUMENT, recorded
from featpick.services.numerics.arrays import Bools, Ints
from featpick.services.spec.dictionary import Entry
from featpick.services.tables.arrow import Cells, from_texts, spellings, taken
from featpick.services.tables.table import Table

_ARM = re.compile(r"_arm_(\d+)[a-z]?$| \(Arm (\d+):.*\)$")
_ARM_COLUMN = "redcap_arm"
_UNJOINED = "read: {join_records: false}"


@dataclass(frozen=True)
class _Rows:
    """Where each row of the export belongs."""

    key: str  # the column that identifies the record
    records: Ints  # from 0, in the order of their first rows
    events: Ints  # into `event_names`
    event_names: list[str]  # without the arm
    arms: Cells
    instruments: Ints
    instances: Ints  # 0 where nothing repeats

    @classmethod
    def of(cls, table: Table, declared: Mapping[str, Entry], must_repeat: bool) -> Self | None:
        """None unless some column identifies records, and tells every row apart within an event."""
        (in_arms, events), (_, instruments), (numbers, repeats) = (
            _labels(table, names) for names in (EVENT, INSTRUMENT, INSTANCE)
        )
        instances = np.array([int(float(n)) if n[:1].isdigit() else 0 for n in numbers])[repeats]
        slots = np.unique([events, instruments, instances], axis=1, return_inverse=True)[1]
        keys = [name for name, entry in declared.items() if entry.identifier == "record"]
        for key in keys or [name for name in table.names if name not in table.entries]:
            records = spellings(table.columns[key])[1].astype(np.int64)
            if records.min() < 0 or (must_repeat and records.max() + 1 == table.n_rows):
                continue
            if len(np.unique(records * table.n_rows + slots)) == table.n_rows:
                plain = [_ARM.sub("", name) for name in in_arms]
                names = list(dict.fromkeys(plain))
                arms = ["arm " + (m[1] or m[2]) if (m := _ARM.search(n)) else "" for n in in_arms]
                merged = np.array([names.index(name) for name in plain])[events]
                by_row = taken(from_texts(arms), events)
                return cls(key, records, merged, names, by_row, instruments, instances)
        return None

    def first(self, among: Bools) -> Ints:
        """Each record's first row among these, or -1."""
        rows = np.flatnonzero(among)
        found, at = np.unique(self.records[rows], return_index=True)
        first = np.full(self.records.max() + 1, -1)
        first[found] = rows[at]
        return first

    def are_first_instances(self) -> Bools:
        kinds = [self.records, self.events, self.instruments]
        kind = np.unique(kinds, axis=1, return_inverse=True)[1]
        least = np.full(kind.max() + 1, self.instances.max())
        np.minimum.at(least, kind, self.instances)
        return np.asarray(self.instances == least[kind])

    def event_times(self) -> Ints:
        """Each event's place in the schedule, which is the order of every record's rows.

        If the rows have been shuffled, the event that most records have is taken for the first, and
        the others all come second.
        """
        order = np.lexsort((self.instances > 0, self.records))
        events, records = self.events[order], self.records[order]
        repeats = self.instances[order] > 0  # these may come after a record's other rows
        steps = (records[1:] == records[:-1]) & (events[1:] != events[:-1]) & ~repeats[1:]
        schedule: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(events.tolist(), ()))
        for earlier, later in np.unique([events[:-1][steps], events[1:][steps]], axis=1).T.tolist():
            schedule.add(later, earlier)
        try:
            schedule.prepare()
        except CycleError:
            attended = np.bincount(np.unique([records, events], axis=1)[1])
            return np.where(np.arange(len(attended)) == attended.argmax(), 0, 1)
        times, time = np.zeros(len(self.event_names), np.intp), 0
        while ready := schedule.get_ready():
            times[list(ready)] = time
            schedule.done(*ready)
            time += 1
        # An event that is only ever seen repeating has no known place, so it goes last.
        return np.where(np.isin(np.arange(len(times)), events[~repeats]), times, time)


@dataclass(frozen=True)
class _Joined:
    """A column of the joined table."""

    source: str
    rows: Ints  # by record, the export's row that holds its value; -1 where none does
    event: int | None = None  # set if the source has a column for each event


def joined(
    table: Table, declared: Mapping[str, Entry], target: str | None, by_event: set[str]
) -> Table:
    """One row for each record, or for each instance if `target` is on a form that repeats.

    A field whose value differs between events gets a column for each, such as `sbp@baseline`, and
    so do those in `by_event`. Fields from the target's event on are declared as known after it,
    unless that event is the first.
    """
    if not {*EVENT, *INSTANCE} & set(table.names):
        return table
    if not (rows := _Rows.of(table, declared, must_repeat=not by_event)):
        return table
    firsts = rows.are_first_instances()
    plan = {
        name: column
        for source in table.names
        if source not in (*EVENT, *INSTRUMENT, *INSTANCE)
        for name, column in _planned(source, table, rows, firsts, source in by_event).items()
    }
    outcome = next((plan[name] for name in plan if name.casefold() == str(target).casefold()), None)
    own = _repeats_of(outcome, table, rows, firsts) if outcome else np.zeros(table.n_rows, bool)
    records = rows.records[own] if own.any() else slice(None)
    columns, entries = {}, {}
    times = rows.event_times()
    at = times[rows.events]
    outcome_time = at[outcome.rows[outcome.rows >= 0]].min(initial=at.max()) if outcome else np.inf
    for name, column in plan.items():
        cells, held = table.columns[column.source], column.rows[column.rows >= 0]
        on_form = own.any() and own[held].any() and column.source != rows.key
        columns[name] = taken(cells, np.flatnonzero(own) if on_form else column.rows[records])
        entry = table.entries.get(column.source, Entry())
        if column.event is not None:
            entry = entry.model_copy(update={"window": rows.event_names[column.event]})
        if column.source == rows.key:
            entry = Entry(identifier="record")
        elif at[held].max(initial=0) >= max(outcome_time, at.min() + 1) and column is not outcome:
            entry = entry if entry.identifier or entry.type == "bookkeeping" else _after(entry)
        entries[name] = entry
    if len(rows.arms.unique()) > 1:
        columns[_ARM_COLUMN] = taken(rows.arms, rows.first(firsts)[records])
    return replace(
        table,
        columns=columns,
        n_rows=len(columns[rows.key]),
        entries={name: entry for name, entry in entries.items() if entry != Entry()},
        notices=(*table.notices, _notice(plan, rows, times, ~firsts & ~own, bool(own.any()))),
        read=table.read.model_copy(update={"join_records": True}),
    )


def _after(entry: Entry) -> Entry:
    return entry.model_copy(update={"known": "after"})


def _labels(table: Table, names: tuple[str, ...]) -> tuple[list[str], Ints]:
    """The distinct texts of whichever of these columns there is, and each row's."""
    name = next((name for name in names if name in table.names), None)
    if name is None:
        return [""], np.zeros(table.n_rows, np.intp)
    texts, rows = spellings(table.columns[name])
    labels = texts.to_pylist() + [""] * bool((rows < 0).any())
    return labels, np.where(rows < 0, len(texts), rows)


def _planned(
    source: str, table: Table, rows: _Rows, firsts: Bools, by_event: bool
) -> dict[str, _Joined]:
    held = recorded(table.columns[source]) & firsts
    first, values = rows.first(held), spellings(table.columns[source])[1]
    events = np.unique(rows.events if by_event and not held.any() else rows.events[held]).tolist()
    never_changes = len(events) < 2 or np.all(values[held] == values[first[rows.records[held]]])
    if never_changes and not by_event:
        return {source: _Joined(source, first)}
    return {
        f"{source}@{rows.event_names[event]}": _Joined(
            source, rows.first(held & (rows.events == event)), event
        )
        for event in events
    }


def _repeats_of(outcome: _Joined, table: Table, rows: _Rows, firsts: Bools) -> Bools:
    """The instances of the outcome's form, if later ones have an outcome too; otherwise no rows."""
    held = outcome.rows[outcome.rows >= 0]
    own = np.isin(rows.events, rows.events[held]) & (rows.instances > 0)
    own &= np.isin(rows.instruments, rows.instruments[held])
    return own & np.any(own & ~firsts & recorded(table.columns[outcome.source]))


def _notice(
    plan: dict[str, _Joined], rows: _Rows, times: Ints, unread: Bools, by_instance: bool
) -> Notice:
    unit = "instance of the outcome's form" if by_instance else "record"
    sentences = [f"This REDCap export was joined into one row for each {unit}."]
    if len(rows.event_names) > 1:
        order = [rows.event_names[event] for event in np.argsort(times, kind="stable")]
        sentences.append(f"Its events were taken in the order {', '.join(order[:20])}.")
    if split := next((name for name, column in plan.items() if column.event is not None), None):
        sentences.append(f"A field that changes has a column for each event, such as {split!r}.")
    if unread.any():
        sentences.append("Of other forms that repeat, only the first instance was read.")
    sentences.append(f"To keep the rows as they are, add `{_UNJOINED}`.")
    return Notice(code="layout", message=" ".join(sentences), remedy=_UNJOINED)
