"""The spec that `featpick inspect` proposes to start from."""

import json
import os
from pathlib import Path
from typing import Any

import yaml

from featpick.services.cohort.panels import propose_panels
from featpick.services.columns.profile import Profile
from featpick.services.common.errors import InputError
from featpick.services.spec.fields import Spec

_FILES = ("dataset", "omop", "meds")
_ADVICE = """\
# Leave out whatever is not yet known when the prediction would be made:
# exclude: [COLUMN, COLUMN]
# Add the clinicians' list, to learn whether fewer features beat it:
# reference_sets:
#   bedside: [COLUMN, COLUMN]
"""


def starter_fields(
    profile: Profile, spec: Spec, events: dict[str, Any], folder: Path
) -> dict[str, Any]:
    """The files and target of `spec`, the proposed `events` and panels, to be saved in `folder`."""
    usable = [c.name for c in profile.columns if not c.set_aside and c.name != spec.target]
    panels = {
        title: {"features": names, "cost": 1} for title, names in propose_panels(usable).items()
    }

    def relative(name: str) -> str:
        return _relative(Path(name).resolve(), folder.resolve())

    tables = [
        {key: relative(own) if key in _FILES else own for key, own in table.items()}
        for table in events.get("events", [])
    ]
    spec = spec.with_datasets(relative)
    fields = spec.model_dump(include={"dataset", "dictionary", "target"})
    fields |= events | {"events": tables, "panels": panels}
    return {name: value for name, value in fields.items() if value}


def as_text(fields: dict[str, Any]) -> str:
    inline = None if fields.keys() & {"panels", "events"} else False
    return yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=inline)


def starter_yaml(fields: dict[str, Any]) -> str:
    listed = as_text(fields)
    return ("" if "target" in fields else "# target: COLUMN\n") + listed + _ADVICE


def write_starter(path: Path, fields: dict[str, Any]) -> None:
    """Save the fields as YAML or JSON, by the path's suffix, but never over an existing file."""
    is_json = path.suffix.casefold() == ".json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(fields, indent=2) + "\n" if is_json else starter_yaml(fields))
    except OSError as error:
        raise InputError(f"cannot write the spec {str(path)!r}: {error.strerror}.") from None


def _relative(file: Path, folder: Path) -> str:
    """Windows has no relative path from one drive to another."""
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
