"""Passing on to an experiment what is kept with its datasets about how to read them."""

from collections.abc import Mapping
from typing import Any

from featpick.services.common.errors import InputError
from featpick.services.spec.dictionary import Dictionary, Entry
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.store.tables.datasets import Dataset

CUT_FOR = "cut_for"  # in a snapshot's profile
_CHANGE_THE_READING = {"type", "levels", "missing", "identifier", "known"}


def reading_entries(stored: Mapping[str, Any] | None) -> Dictionary:
    """The parts of a stored dictionary that change how columns are read, as labels do not."""
    parts = {
        column: {field: entry[field] for field in entry.keys() & _CHANGE_THE_READING}
        for column, entry in (stored or {}).items()
    }
    return {column: Entry.model_validate(part) for column, part in parts.items() if part}


def with_stored_reading(spec: Spec, uploads: Mapping[str, Dataset]) -> Spec:
    """The spec with its uploads' `read` overrides and its main table's dictionary written in.

    The spec's own word wins. They are copied so that the spec alone says how it was run, whatever
    later happens to the datasets.
    """

    def overruled(name: str, own: Read) -> tuple[str, Read]:
        stored = uploads[name].read if name in uploads else None
        return name, Read.model_validate((stored or {}) | own.model_dump())

    spec, main = spec.with_sources(overruled), uploads.get(str(spec.dataset))
    entries = reading_entries(main.dictionary) if main else {}
    if not entries or isinstance(spec.dictionary, str):
        return spec
    for column, own in (spec.dictionary or {}).items():
        stored = entries.get(column, Entry()).model_dump(exclude_defaults=True)
        entries[column] = Entry.model_validate(stored | own.model_dump(exclude_defaults=True))
    return spec.model_copy(update={"dictionary": entries})


def cut_for(spec: Spec) -> dict[str, Any]:
    """What decides which of a database's events are copied."""
    given = spec.model_dump(
        mode="json", include={"dataset", "predict_at", "time_unit", "time_zone"}
    )
    return given | {"external": spec.validation.external}


def check_cuts(spec: Spec, uploads: Mapping[str, Dataset]) -> None:
    """A snapshot that was cut for other rows or moments would silently lack their events."""
    for name, dataset in uploads.items():
        if dataset.profile.get(CUT_FOR) not in (None, cut_for(spec)):
            raise InputError(
                f"The dataset {name!r} holds only the events before another experiment's moments. "
                "Name its source instead."
            )
