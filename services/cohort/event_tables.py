"""Take the raw event tables that a saved model is given, and say which is which."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from featpick.services.cohort.schema import FeatureSchema
from featpick.services.common.errors import InputError, suggestion
from featpick.services.dictionaries.datasets import table_from
from featpick.services.spec.reading import Read
from featpick.services.tables.table import Table


def event_tables(schema: FeatureSchema, given: Mapping[str, Any]) -> dict[str, Table]:
    """Of these Paths and DataFrames, those that are the schema's event tables or their parts."""
    names = schema.events.mappings if schema.events else {}
    return {
        name: table_from(data, Read(), holds_events=True)
        for name, data in given.items()
        if name.partition(".")[0] in names
    }


def named_files(schema: FeatureSchema, arguments: Sequence[str]) -> dict[str, Path]:
    """Each argument is NAME=FILE. Bare files go in the spec's order: all, or the needed ones."""
    names = list(schema.events.mappings) if schema.events else []
    needed = [name for name in schema.tables if name in names]
    files, bare = {}, []
    for argument in arguments:
        name, equals, path = argument.partition("=")
        if not equals or Path(argument).exists():
            bare.append(Path(argument))
        elif name in names:
            files[name] = Path(path)
        else:
            raise InputError(f"--events: the model has no table {name!r}.{suggestion(name, names)}")
    for candidates in (names, needed):
        if len(unnamed := [name for name in candidates if name not in files]) == len(bare):
            return files | dict(zip(unnamed, bare, strict=True))
    wanted = " ".join(f"--events {name}=FILE" for name in needed)
    raise InputError(f"this model needs {wanted}." if needed else "this model uses no events.")
