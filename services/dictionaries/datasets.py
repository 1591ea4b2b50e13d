"""Open the files that a spec names, each as the spec says to read it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from featpick.services.dictionaries.applying import overlaid
from featpick.services.dictionaries.parsing import dictionary_from_file
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.reading import as_asked, read_table
from featpick.services.tables.table import Table
from featpick.services.tables.unread import unread


def with_dictionary(spec: Spec, path: Path) -> Spec:
    """The spec with the dictionary in `path`, which its own entries overrule, if it has any."""
    own = spec.dictionary
    both = overlaid(dictionary_from_file(path), own) if isinstance(own, dict) else str(path)
    return spec.model_copy(update={"dictionary": both})


def opened(spec: Spec, locate: Callable[[str], Any]) -> tuple[Spec, Callable[[str], Table]]:
    """The arguments for `load_cohort`: the spec with its dictionary loaded, and a reader.

    `locate` gives the Path or the DataFrame for each name in `spec.datasets()`. The returned spec
    numbers its tables in place of naming them, since two may be sheets of one workbook.
    """
    sources: list[tuple[str, Read]] = []

    def numbered(name: str, read: Read) -> tuple[str, Read]:
        sources.append((name, read))
        return str(len(sources) - 1), read

    def read_source(number: str) -> Table:
        name, read = sources[int(number)]
        return table_from(locate(name), read, holds_events=number in events)

    if isinstance(spec.dictionary, str):
        entries = dictionary_from_file(locate(spec.dictionary)) if spec.dictionary else None
        spec = spec.model_copy(update={"dictionary": entries})
    spec = spec.with_sources(numbered)
    events = {number for table in spec.events for number in table.parts().values()}
    return spec, read_source


def table_from(found: Any, read: Read, holds_events: bool = False) -> Table:
    """The table of a Path or a DataFrame. A file of events is left for the query engine."""
    if isinstance(found, Path):
        return unread(found, read) if holds_events else read_table(found, read)
    if holds_events and found.empty:
        return unread(None)
    from featpick.services.tables.frames import table_from_frame  # imports pandas

    return as_asked(table_from_frame(found), read)
