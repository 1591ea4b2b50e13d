"""What can be settled about an experiment from its spec and its size."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from featpick.services.columns.name_matching import Names
from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.limits import MAX_MODEL_FITS
from featpick.services.models.registry import classifier_for
from featpick.services.numerics.arrays import Ints
from featpick.services.selectors.registry import selector_for
from featpick.services.spec.fields import DEFAULT_CLASSIFIERS, DEFAULT_SELECTORS, Spec
from featpick.services.spec.options import Configured
from featpick.services.spec.outcomes import LINEAR_MODELS, OutcomeKind
from featpick.services.spec.sections import Method

AUTO_K = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50)


def resolve(spec: Spec) -> Spec:
    """Check everything that needs no data, and spell out every method's options."""
    if spec.stated_outcome:
        spec = suited(spec, spec.stated_outcome)
    selectors = [_spelled_out(m, selector_for(m), spec) for m in spec.selectors]
    classifiers = [_spelled_out(m, classifier_for(m), spec) for m in spec.classifiers]
    for member in (member for m in spec.selectors for member in selector_for(m).members()):
        selector_for(member).check(spec)
    excluded = Names(spec.exclude)
    for name in spec.starting_features():
        if excluded.find(name):
            raise InputError(
                f"spec.selectors: `start_from` puts {name!r} first, but `exclude` keeps it out of "
                "every ranking; remove it from one of them."
            )
    for field, methods in (("selectors", selectors), ("classifiers", classifiers)):
        seen: set[str] = set()
        for method in methods:
            if method.title in seen:
                raise InputError(
                    f"spec.{field}: {method.title!r} appears twice; give one of them a `label`."
                )
            seen.add(method.title)
    if (uses_torch(spec) or spec.device == "cuda") and not find_spec("torch"):
        raise InputError(
            "`mlp`, `autoencoder` and `device: cuda` need PyTorch; in featpick's folder, run "
            'pip install ".[torch]".'
        )
    check_size(spec, len(spec.k) if isinstance(spec.k, list) else 1)
    return spec.model_copy(update={"selectors": selectors, "classifiers": classifiers})


def suited(spec: Spec, kind: OutcomeKind) -> Spec:
    """The spec with default methods that suit this kind of outcome. Refuses others that do not."""
    selectors, classifiers = spec.selectors, spec.classifiers
    if _are_defaults(selectors, DEFAULT_SELECTORS, selector_for):
        selectors = [method for method in selectors if kind in selector_for(method).outcomes]
    if _are_defaults(classifiers, DEFAULT_CLASSIFIERS, classifier_for):
        classifiers = [Method(name=LINEAR_MODELS[kind]), *classifiers[1:]]
    members = [member for method in selectors for member in selector_for(method).members()]
    for field, methods, configured in (
        ("selectors", [*selectors, *members], selector_for),
        ("classifiers", classifiers, classifier_for),
    ):
        for method in methods:
            try:
                configured(method).check_outcome(kind)
            except InputError as error:
                hint = (
                    f" Use `{LINEAR_MODELS[kind]}`."
                    if method.name in LINEAR_MODELS.values()
                    else ""
                )
                raise InputError(f"spec.{field}: {method.name!r}: {error}{hint}") from None
    if kind != "classes" and spec.preprocessing.balance not in (None, "none"):
        raise InputError(
            f"spec.preprocessing.balance evens out classes, and this outcome is {kind}; remove it."
        )
    return spec.model_copy(update={"selectors": selectors, "classifiers": classifiers})


def _are_defaults(
    methods: list[Method], names: tuple[str, ...], configured: Callable[[Method], Configured]
) -> bool:
    """A stored spec has its defaults spelled out, so they are known by what they say."""
    return tuple(method.title for method in methods) == names and all(
        method.name == method.title and configured(method) == configured(Method(name=method.name))
        for method in methods
    )


def _spelled_out(method: Method, configured: Configured, spec: Spec) -> Method:
    configured.check(spec)
    return Method(name=method.name, label=method.label, **configured.model_dump(mode="json"))


def selector_uses_torch(method: Method) -> bool:
    selector = selector_for(method)
    return selector.uses_torch or any(map(selector_uses_torch, selector.members()))


def uses_torch(spec: Spec) -> bool:
    return any(map(selector_uses_torch, spec.selectors)) or any(
        classifier_for(method).uses_torch for method in spec.classifiers
    )


def k_grid(spec: Spec, n_features: int) -> Ints:
    """The numbers of features to evaluate, capped at the number there are."""
    if spec.k == "all":
        return np.arange(1, n_features + 1)
    limit = spec.recommend.max_features
    if spec.k == "auto":
        wanted = [*AUTO_K, *map(len, spec.reference_sets.values()), limit or 1]
    else:
        wanted = [*spec.k, min(limit or spec.k[0], *spec.k)]  # at least one k within the limit
    return np.unique([min(k, n_features) for k in wanted])


def check_size(spec: Spec, n_k: int) -> None:
    validation = spec.validation
    splits = 1 if validation.holdout else validation.folds * validation.repeats
    if validation.nested:
        splits += 10 * validation.repeats
    arms = len(spec.selectors) * n_k + len(spec.reference_sets) + 1
    fits = splits * arms * len(spec.classifiers)
    if fits > MAX_MODEL_FITS:
        raise LimitError(
            f"the experiment needs {fits:,} model fits, and the limit is {MAX_MODEL_FITS:,}; ask "
            "for fewer values of k, methods or repeats."
        )
