"""What an experiment tells its reader about the data: doubts, and what it left out."""

from typing import Literal

from featpick.services.common.records import Record


class Removal(Record):
    """Rows that one rule took out of the cohort."""

    reason: str
    rows: int | None


class Exclusion(Record):
    feature: str
    kind: Literal[
        "requested",
        "outcome_copy",
        "leak",
        "identifier",
        "text",
        "timestamp",
        "validation",
        "existing_score",
        "constant",
        "rarely_recorded",
        "rare",
        "correlated",
    ]
    reason: str
    restore: str | None = None  # the spec line that brings it back


class Notice(Record):
    """A warning. One with the code `suspected_leak` blocks publishing its feature."""

    code: str
    feature: str | None = None
    message: str
