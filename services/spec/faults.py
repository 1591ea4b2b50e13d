"""A fault in a spec, as one line that says how to write the field."""

from pydantic import ValidationError

from featpick.services.common.errors import InputError
from featpick.services.spec.base import S

_EXAMPLES: dict[object, str] = {
    "read": '{separator: ";", header_row: 3}',
    "classes": "{event: [a, b], other: [c]}",
    "rows": "[{column: age, at_least: 18}]",
    "reference_sets": "{bedside: [age, sex]}",
    "existing_scores": "{apache: {column: aps, cutoff: 70}}",
    "k": "[5, 10, 20]`, `k: auto` or `k: all",
    "panels": "{blood_gas: {features: [pH, PaO2], cost: 25}}",
    "costs": "{lactate: 12}",
    "threshold": "{risk: 0.2}` or `threshold: {sensitivity: 0.9}",
}


def validated(section: type[S], given: object, where: str = "spec") -> S:
    """Build `section`, or raise the first fault as one line that does not echo the input."""
    try:
        return section.model_validate(given)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
        path = ".".join([where, *(str(part) for part in fault["loc"] if "[" not in str(part))])
        message = fault["msg"].removeprefix("Value error, ")
        is_shape = fault["type"].endswith(("_type", "literal_error", "_parsing"))
        if is_shape and fault["loc"] and (example := _EXAMPLES.get(fault["loc"][0])):
            message = f"write it like `{fault['loc'][0]}: {example}`"
        raise InputError(f"{path}: {message}") from None
