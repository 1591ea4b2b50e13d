"""A spec's selectors and classifiers, as they describe themselves."""

from featpick.services.models.registry import classifier_for
from featpick.services.results.lists import MethodDescription
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import Spec
from featpick.services.spec.options import Configured


def described_methods(spec: Spec) -> list[MethodDescription]:
    """The selectors and then the classifiers, in the spec's order."""
    methods = [_described(selector_for(each), each.title, "selector") for each in spec.selectors]
    for each in spec.classifiers:
        classifier = classifier_for(each)
        flags = classifier.sees_missingness and getattr(classifier, "missing_flags", True)
        methods.append(_described(classifier, each.title, "classifier", flags))
    return methods


def _described(method: Configured, label: str, role: str, flags: bool = False) -> MethodDescription:
    return MethodDescription(
        role=role,
        label=label,
        title=method.title,
        meaning=method.meaning,
        citation=method.citation,
        uses_missing_flags=flags,
    )
