"""Which columns of which tables hold events: as a spec maps them, or as OMOP and MEDS define."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from featpick.services.common.errors import InputError
from featpick.services.events.archives import is_folder_archive, unzipped
from featpick.services.events.engine import Engine
from featpick.services.events.relations import EventFile
from featpick.services.spec.events import EventTable, OmopTable
from featpick.services.tables.table import NoRowsError, Table
from featpick.services.tables.unread import UnreadTable, unread

MEDS_DEATH = "MEDS_DEATH"


@dataclass(frozen=True, kw_only=True)
class Stream:
    """One table's events. Of a tuple of columns, the first that is filled counts."""

    part: str = ""  # the table's role in its data set
    key: str
    times: tuple[str, ...]
    available: str | None = None
    items: tuple[str, ...] = ()
    name: str | None = None  # the item of every event, in place of `items`
    value: str | None = None
    results: tuple[str, ...] = ()  # a result in words or as a concept, where there is no number
    units: tuple[str, ...] = ()
    wide: tuple[str, ...] = ()
    is_omop: bool = False  # concept 0 is none, and midnight means that the time is not known
    dates: tuple[str, ...] | None = None  # the times where midnight means a date; None to find out
    untimed_are_static: bool = False  # an event with no time holds always, as a patient's sex does

    @property
    def columns(self) -> list[str]:
        singles = (self.key, self.available, self.value)
        listed = (*self.times, *self.items, *self.results, *self.units, *self.wide)
        return [*filter(None, singles), *listed]


def _omop(part: str, stem: str, time: str, **more: tuple[str, ...]) -> Stream:
    return Stream(
        part=part,
        key="person_id",
        times=(f"{time}_datetime", f"{time}_date"),
        items=(f"{stem}_concept_id", f"{stem}_source_value"),
        value="value_as_number" if more else None,
        results=more.get("results", ()),
        units=("unit_concept_id", "unit_source_value") if more else (),
        is_omop=True,
    )


# The columns are the same in CDM 5.3 and 5.4. No end date is read, since it may lie ahead.
OMOP = (
    _omop("measurement", "measurement", "measurement", results=("value_as_concept_id",)),
    _omop(
        "observation",
        "observation",
        "observation",
        results=("value_as_concept_id", "value_as_string"),
    ),
    _omop("condition_occurrence", "condition", "condition_start"),
    _omop("drug_exposure", "drug", "drug_exposure_start"),
    _omop("procedure_occurrence", "procedure", "procedure"),
    _omop("device_exposure", "device", "device_exposure_start"),
    _omop("visit_occurrence", "visit", "visit_start"),
    Stream(part="person", key="person_id", times=("birth_datetime",), name="Birth", is_omop=True),
    Stream(
        part="person",
        key="person_id",
        times=(),
        name="Gender",
        results=("gender_concept_id",),
        is_omop=True,
        untimed_are_static=True,
    ),
)
OMOP_DEATH = replace(_omop("death", "", "death"), items=(), name="Death")


class DataSet:
    """The files of one entry of `events`, each opened once."""

    def __init__(self, engine: Engine, mapping: EventTable, tables: Mapping[str, Table]) -> None:
        """`tables` are by role, as in `EventTable.parts`."""
        self._engine, self.mapping = engine, mapping
        opened = {role: self._unzipped(role, table) for role, table in tables.items()}
        self._tables = _with_folder_opened(mapping, opened)
        self._files: dict[str, EventFile | None] = {}

    def file(self, part: str) -> EventFile | None:
        """None for a table that is absent or empty."""
        table = self._tables.get(part)
        if table is None or (isinstance(table, UnreadTable) and not table.path):
            return None
        if part not in self._files:
            self._files[part] = None
            with suppress(NoRowsError):
                self._files[part] = EventFile(self._engine, table)
        return self._files[part]

    def streams(self) -> list[Stream]:
        mapping = self.mapping
        if mapping.omop:
            return self._omop_streams(OMOP)
        if mapping.meds:
            return self._meds_streams()
        stream = Stream(
            key=str(mapping.key),
            times=(str(mapping.time),),
            available=mapping.available,
            items=(mapping.item,) if mapping.item else (),
            value=mapping.value,
            units=(mapping.unit,) if mapping.unit else (),
            wide=tuple(dict.fromkeys(mapping.values)),
        )
        return [stream] if self.file("") else []

    def deaths(self) -> list[Stream]:
        """The streams that hold deaths: OMOP's own table, or MEDS's among all its events."""
        if self.mapping.omop:
            return self._omop_streams((OMOP_DEATH,))
        return [replace(each, value=None, results=()) for each in self._meds_streams()]

    def _unzipped(self, role: str, table: Table) -> Table:
        is_one = bool(role or not self.mapping.omop)
        if isinstance(table, UnreadTable) and table.path and is_folder_archive(table.path, is_one):
            return replace(table, path=unzipped(self._engine, table.path))
        return table

    def _omop_streams(self, streams: tuple[Stream, ...]) -> list[Stream]:
        present = [
            _as_present(stream, file) for stream in streams if (file := self.file(stream.part))
        ]
        return [each for each in present if each.part != "person" or each.times or each.results]

    def _meds_streams(self) -> list[Stream]:
        """Earlier versions of MEDS say `patient_id` and `numerical_value`."""
        if not (self.mapping.meds and (file := self.file("data"))):
            return []
        keys = filter(file.find, (self.mapping.key or "subject_id", "patient_id"))
        values = filter(file.find, ("numeric_value", "numerical_value", "value"))
        stream = Stream(
            part="data",
            key=next(keys, "subject_id"),
            times=("time",),
            items=("code",),
            value=next(values, None),
            results=tuple(filter(file.find, ["text_value"])),
            untimed_are_static=True,
        )
        return [stream]


def _as_present(stream: Stream, file: EventFile) -> Stream:
    """Without the optional columns that the file lacks. A required one stays, to be refused."""

    def present(names: tuple[str, ...], required: bool = False) -> tuple[str, ...]:
        return tuple(filter(file.find, names)) or (names[-1:] if required else ())

    return replace(
        stream,
        times=present(stream.times, stream.part != "person"),
        items=present(stream.items[:1], True) + present(stream.items[1:]),
        value=stream.value if stream.value and file.find(stream.value) else None,
        results=present(stream.results),
        units=present(stream.units),
    )


def _with_folder_opened(mapping: EventTable, tables: dict[str, Table]) -> dict[str, Table]:
    """An OMOP or MEDS folder gives a table for each role."""
    if mapping.dataset or "" not in tables:
        return tables
    whole = tables.pop("")
    path = whole.path if isinstance(whole, UnreadTable) else None
    if isinstance(whole, UnreadTable) and not path:
        return {}
    if mapping.omop:
        return {part: unread(file, whole.asked) for part, file in omop_files(path).items()}
    if not (path and (path / "data").is_dir()):
        return {"data": whole}
    codes = path / "metadata" / "codes.parquet"
    return {"data": unread(path / "data"), "codes": unread(codes if codes.exists() else None)}


def is_omop_folder(path: Path) -> bool:
    names = (each.name.casefold().partition(".")[0] for each in path.glob("*"))
    return not set(get_args(OmopTable)).isdisjoint(names)


def omop_files(folder: Path | None) -> dict[str, Path]:
    """Each table's file or folder of parts, named after it in any letter case."""
    if not (folder and folder.is_dir()):
        raise InputError("omop names a folder with a file for each table, such as MEASUREMENT.csv.")
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        part = path.name.casefold().partition(".")[0]
        if part in get_args(OmopTable) and files.setdefault(part, path) != path:
            raise InputError(f"the folder has two files for OMOP's {part} table; remove one.")
    if not files.keys() - {"concept", "death"}:
        raise InputError(
            f"the folder {folder.name!r} holds no OMOP table, such as MEASUREMENT.csv."
        )
    return files
