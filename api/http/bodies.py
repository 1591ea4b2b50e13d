"""JSON request bodies: plain text, not too deep, and with the command line's error messages."""

import re
from typing import Any

from pydantic import BeforeValidator

from featpick.services.common.errors import InputError, LimitError
from featpick.services.common.limits import MAX_SPEC_DEPTH
from featpick.services.spec.base import Section
from featpick.services.spec.faults import validated

NOT_JSON = "Send valid JSON, with the header 'Content-Type: application/json'."
TOO_DEEP = f"The body nests deeper than the limit of {MAX_SPEC_DEPTH} levels."

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def plain_json(given: Any, depth: int = 1) -> Any:
    if isinstance(given, bytes):
        raise InputError(NOT_JSON)
    if isinstance(given, str) and _UNSTORABLE.search(given):
        raise InputError("The body holds a NUL character or half a surrogate pair.")
    if isinstance(given, dict | list):
        if depth > MAX_SPEC_DEPTH:
            raise LimitError(TOO_DEEP)
        for part in [*given, *given.values()] if isinstance(given, dict) else given:
            plain_json(part, depth + 1)
    return given


def checked(section: type[Section], where: str = "body") -> BeforeValidator:
    return BeforeValidator(lambda given: validated(section, plain_json(given), where))
