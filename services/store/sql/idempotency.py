"""Recognising the retry of a request that has already taken effect."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from featpick.services.common.errors import InputError


@dataclass(frozen=True)
class Idempotency:
    """The key that a caller gave a request, and a hash of the request's body."""

    key: str
    request_hash: str

    @classmethod
    def of(cls, key: str, body: BaseModel) -> Self:
        given = json.dumps(body.model_dump(mode="json", exclude_unset=True), sort_keys=True)
        return cls(key, hashlib.sha256(given.encode()).hexdigest())


class ReusedKeyError(InputError):
    def __init__(self) -> None:
        super().__init__("this Idempotency-Key was already used for a different request")
