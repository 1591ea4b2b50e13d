"""Keep an experiment's summaries, so that only the first of its processes works them out."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from featpick.services.columns.definitions import FeatureDefinition
from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.events.features import EventFeatures


class _Contents(Record):
    definitions: list[FeatureDefinition]
    notices: list[Notice]
    sizes: list[int]


@dataclass
class Memory:
    """The summaries of one experiment. They are patients' values, to be stored as its data are."""

    held: dict[str, EventFeatures] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Memory":
        memory = cls()
        with ZipFile(path) as archive:
            for key in (name[:-5] for name in archive.namelist() if name.endswith(".json")):
                contents = _Contents.model_validate_json(archive.read(f"{key}.json"))
                rows = np.frombuffer(archive.read(f"{key}.rows"), "<i4")
                values = np.frombuffer(archive.read(f"{key}.values"), "<f8")
                bounds = pairwise(np.cumsum([0, *contents.sizes]))
                columns = [(rows[start:end], values[start:end]) for start, end in bounds]
                memory.held[key] = EventFeatures(contents.definitions, columns, contents.notices)
        return memory

    def save(self, path: Path) -> None:
        with ZipFile(path, "w") as archive:
            for key, each in self.held.items():
                sizes = [len(rows) for rows, _ in each.columns]
                contents = _Contents(
                    definitions=each.definitions, notices=each.notices, sizes=sizes
                )
                archive.writestr(f"{key}.json", contents.model_dump_json())
                for side, (suffix, kind) in enumerate((("rows", "<i4"), ("values", "<f8"))):
                    with archive.open(f"{key}.{suffix}", "w", force_zip64=True) as file:
                        for column in each.columns:
                            file.write(column[side].astype(kind).tobytes())


_memory: ContextVar[Memory | None] = ContextVar("memory", default=None)


@contextmanager
def remembering_in(memory: Memory) -> Iterator[None]:
    """Inside the block, summaries come from `memory`, and new ones are added to it."""
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)


def remembered(what: str, summarise: Callable[[], EventFeatures]) -> EventFeatures:
    if (memory := _memory.get()) is None:
        return summarise()
    key = hashlib.sha256(what.encode()).hexdigest()
    if key not in memory.held:
        memory.held[key] = summarise()
    return memory.held[key]
