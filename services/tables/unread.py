"""A table that is left in its files, because it may not fit in memory."""

from dataclasses import dataclass
from pathlib import Path

from featpick.services.spec.reading import Read
from featpick.services.tables.table import Table


@dataclass(frozen=True)
class UnreadTable(Table):
    """It stands for a file or folder of events, which the query engine reads. It has no columns.

    With no `path`, it stands for a table without events.
    """

    path: Path | None = None

    def __post_init__(self) -> None:
        """Its rows are not counted yet."""


def unread(path: Path | None, read: Read | None = None) -> UnreadTable:
    asked = read or Read()
    return UnreadTable({}, 0, asked.decimal or ".", asked=asked, read=asked, path=path)
