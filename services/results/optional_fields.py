"""Fields that only some results have, and that the others leave out."""

from typing import Any

from pydantic import Field

from featpick.services.results.estimates import Estimate

# Stands for a field that only classes have, in the results of another kind of outcome.
_ABSENT = Estimate(mean=None)
ABSENT_NUMBER = float("nan")


def of_classes(absent: Any = _ABSENT) -> Any:
    """A field that is written only if it was given, even as null."""
    return Field(default_factory=lambda: absent, exclude_if=lambda value: value is absent)


def if_given() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


def if_auc(primary_metric: str, **fields: Any) -> dict[str, Any]:
    """The `fields` that are named after the AUC, if that is the primary metric; otherwise none."""
    return fields if primary_metric == "roc_auc" else {}
