"""Lines of YAML that a message offers for pasting into a spec."""

import json
import re

from featpick.services.spec.base import Cell


def spec_line(field: str, *names: str) -> str:
    """The YAML that lists these names under `field`, quoted where they need it."""
    return f"{field}: [{', '.join(map(as_yaml, names))}]"


def as_yaml(value: Cell) -> str:
    """One value as a spec would hold it: a bare word where that is safe, and otherwise JSON."""
    plain = re.compile(r"(?!(true|false|null)$)[a-z_][\w-]*", re.I | re.A)
    is_bare = isinstance(value, str) and plain.fullmatch(value)
    return str(value) if is_bare else json.dumps(value, ensure_ascii=False)
