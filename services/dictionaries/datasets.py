"""Open the files that a spec names, each as the spec says to read it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from featpick.services.dictionaries.parsing import dictionary_from_file
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.tables.reading import as_asked, read_table
from featpick.services.tables.table import Table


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
        if isinstance(found := locate(name), Path):
            return read_table(found, read)
        from featpick.services.tables.frames import table_from_frame  # imports pandas

        return as_asked(table_from_frame(found), read)

    if isinstance(spec.dictionary, str):
        entries = dictionary_from_file(locate(spec.dictionary)) if spec.dictionary else None
        spec = spec.model_copy(update={"dictionary": entries})
    return spec.with_sources(numbered), read_source
