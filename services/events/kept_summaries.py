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
class KeptSummaries:
    """The summaries of one experiment. They are patients' values, to be stored as its data are."""

    held: dict[str, EventFeatures] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "KeptSummaries":
        kept = cls()
        with ZipFile(path) as archive:
            for key in (name[:-5] for name in archive.namelist() if name.endswith(".json")):
                contents = _Contents.model_validate_json(archive.read(f"{key}.json"))
                rows = np.frombuffer(archive.read(f"{key}.rows"), "<i4")
                values = np.frombuffer(archive.read(f"{key}.values"), "<f8")
                bounds = pairwise(np.cumsum([0, *contents.sizes]))
                columns = [(rows[start:end], values[start:end]) for start, end in bounds]
                kept.held[key] = EventFeatures(contents.definitions, columns, contents.notices)
        return kept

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


_kept: ContextVar[KeptSummaries | None] = ContextVar("kept", default=None)


@contextmanager
def remembering_in(kept: KeptSummaries) -> Iterator[None]:
    """Inside the block, summaries come from `kept`, and new ones are added to it."""
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)


def remembered(what: str, summarise: Callable[[], EventFeatures]) -> EventFeatures:
    if (kept := _kept.get()) is None:
        return summarise()
    key = hashlib.sha256(what.encode()).hexdigest()
    if key not in kept.held:
        kept.held[key] = summarise()
    return kept.held[key]
