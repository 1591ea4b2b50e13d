"""A spec without its defaults. It imports the methods, so only a helper process runs it."""

from collections.abc import Callable
from typing import Any

from featpick.services.models.registry import classifier_for
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.options import Configured
from featpick.services.spec.sections import Method


def brief_spec(spec: Spec) -> dict[str, Any]:
    """The fields and options that differ from today's defaults. A plain method is just its name."""
    brief = spec.model_dump(mode="json", exclude_defaults=True)
    for field, configure in (("selectors", selector_for), ("classifiers", classifier_for)):
        brief[field] = [_brief_method(method, configure) for method in getattr(spec, field)]
        if brief[field] == [method.name for method in Spec.model_fields[field].default]:
            del brief[field]
    return brief


def _brief_method(method: Method, configure: Callable[[Method], Configured]) -> object:
    options = configure(method).model_dump(mode="json", exclude_defaults=True)
    named = {"name": method.name} | ({"label": method.label} if method.label else {})
    return named | options if options or method.label else method.name
