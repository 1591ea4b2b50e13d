"""Reading a spec from a JSON or YAML file."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.limits import MAX_SPEC_BYTES, MAX_SPEC_DEPTH
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec

_ESCAPED_BACKSLASH_OR_PAIR = re.compile(r"\\\\|(\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2}))")

SpecSource = Spec | Mapping[str, Any] | str | os.PathLike[str]


def load_spec(path: Path | None, **overrides: Any) -> Spec:
    """The file's spec, its datasets taken as relative to it, with `overrides` that are not None."""
    fields = _fields(path) if path else {}
    given = {name: value for name, value in overrides.items() if value is not None}
    if "target" not in fields | given:
        raise InputError("name the outcome column with --target, or with `target` in the spec.")
    if path:
        from_file = validated(Spec, {"target": given.get("target")} | fields)
        fields = from_file.with_datasets(lambda name: str(path.parent / name)).model_dump()
    return validated(Spec, fields | given)


def spec_fields(source: SpecSource) -> dict[str, Any]:
    """The fields as they are written, not yet checked."""
    if isinstance(source, Spec):
        return source.model_dump()
    if isinstance(source, Mapping):
        return dict(source)
    return _fields(Path(source).expanduser())


def parsed_file(path: Path, noun: str) -> Any:
    """What a JSON or YAML file holds. `noun` is what an error calls the file."""
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise LimitError(f"is larger than the limit of {MAX_SPEC_BYTES:,} bytes.")
        content = _text(path.read_bytes())
        _check_shape(content)
        return yaml.load(content, _Loader)
    except InputError as error:
        raise type(error)(f"the {noun} {error}") from None
    except OSError as error:
        raise InputError(f"cannot read the {noun} {str(path)!r}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"the {noun} is not UTF-8 text; save it as UTF-8.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"the {noun} is not valid YAML or JSON{_fault(error, content)}.") from None


def _fields(path: Path) -> dict[str, Any]:
    fields = parsed_file(path, "spec")
    if not isinstance(fields, dict | None):
        raise InputError(
            "the spec must be a mapping of fields, such as `target: died`, with a space after "
            "each colon."
        )
    return fields or {}


def _text(content: bytes) -> str:
    """JSON escapes an emoji as a surrogate pair, which YAML refuses, so the pairs are joined."""
    return _ESCAPED_BACKSLASH_OR_PAIR.sub(
        lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0],
        content.decode(json.detect_encoding(content)),
    )


def _fault(error: Exception, content: str) -> str:
    """Where it lies and, for the two that cannot be seen there, what to do."""
    if not isinstance(error, yaml.MarkedYAMLError) or not (mark := error.problem_mark):
        return ""
    advice = {
        "\t": ": indent with spaces, not tabs",
        "\\": ": between double quotes, double each backslash or write / instead",
    }.get(content[mark.index : mark.index + 1], "")
    return f" at line {mark.line + 1}, column {mark.column + 1}{advice}"


def _check_shape(content: str) -> None:
    """Refuse deep nesting, and anchors that expand beyond what a plain spec could hold."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(content, _Loader):
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = nodes - before
        if len(opened) > MAX_SPEC_DEPTH:
            raise LimitError(f"nests deeper than the limit of {MAX_SPEC_DEPTH} levels.")
        if nodes > MAX_SPEC_BYTES:
            raise LimitError(f"expands past the limit of {MAX_SPEC_BYTES:,} values.")


class _Loader(yaml.CSafeLoader):
    """Keeps `NO`, `01214`, `250.00` and dates as typed, where YAML 1.1 would convert them."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Also refuse a repeated key, whose first value would silently be lost."""
        keys = Counter(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        for key, count in keys.items():
            if count > 1:
                raise InputError(f"gives {key!r} twice. Put both lines' contents in one.")
        super().flatten_mapping(node)


for _tag, _pattern in {
    "null": r"(~|null|Null|NULL|)$",
    "bool": r"(true|True|TRUE|false|False|FALSE)$",
    "int": r"-?(0|[1-9]\d*)$",
    "float": r"-?(0|[1-9]\d*)\.(0|\d*[1-9])$",
    "merge": r"<<$",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)
