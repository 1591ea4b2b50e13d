"""What selectors and classifiers have in common: options, and a registry to look them up in."""

import pkgutil
from collections.abc import Mapping
from typing import Any, ClassVar

from featpick.services.common.errors import InputError, suggestion
from featpick.services.spec.base import Section
from featpick.services.spec.faults import validated
from featpick.services.spec.fields import Spec
from featpick.services.spec.sections import Method


class Configured(Section):
    """A method with its options as fields. Instances are frozen and hold nothing learned."""

    title: ClassVar[str]  # as a paper would name it
    meaning: ClassVar[str]  # in a clinician's words
    citation: ClassVar[str] = ""
    outcomes: ClassVar[frozenset[str]] = frozenset({"classes"})  # the kinds that it suits
    # Of a spec's methods, the lowest is the default, which the pick leaves only on evidence.
    preference: ClassVar[int] = 5
    uses_torch: ClassVar[bool] = False  # needs the `torch` extra, and gains from a GPU

    def check(self, spec: Spec) -> None:
        """Raise InputError if the options do not fit the rest of the spec."""

    def check_outcome(self, kind: str) -> None:
        if kind not in self.outcomes:
            raise InputError(
                f"{self.title} does not suit an outcome of the kind {kind!r}; it serves "
                f"{' and '.join(sorted(self.outcomes))} only. Choose another method."
            )


def configure(method: Method, registry: Mapping[str, str], package: str, where: str) -> Any:
    """Import the method's class, named in `registry` as "module:Class", and give it its options."""
    if method.name not in registry:
        hint = suggestion(method.name, registry) or f" Choose from {', '.join(registry)}."
        raise InputError(f"spec.{where}: unknown name {method.name!r}.{hint}")
    implementation = pkgutil.resolve_name(f"{package}.{registry[method.name]}")
    return validated(implementation, method.model_extra, f"spec.{where}.{method.name}")
