"""The saved model of an experiment and of a published version, as JSON text."""

import json

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError, NotFoundError
from featpick.services.common.records import Record
from featpick.services.results.document import Results
from featpick.services.store.tables.rankings import RankingVersion
from featpick.services.store.tables.results import Result

_BEFORE_MODELS = "It comes from featpick 0.1.0, which saved none. Run its experiment again."
_NOT_RECOMMENDED = (
    "Only the recommended set is fitted as a final model. To get one for another set, run an "
    "experiment that recommends it."
)


class NoModelError(ConflictError):
    """There is a list of features, but no model to score with."""


class ModelNote(Record):
    """Whether a published version has a model.

    One that 0.1.0 published lacks this note, and has none.
    """

    available: bool
    reason: str | None = Field(None, description="Why it has none.")

    @classmethod
    def of(cls, results: Results, is_recommended: bool, is_saved: bool) -> "ModelNote":
        if is_recommended and is_saved:
            return cls(available=True)
        return cls(
            available=False, reason=why_none(results) if is_recommended else _NOT_RECOMMENDED
        )


def why_none(results: Results) -> str:
    if not results.recommendation:
        return "It recommends nothing."
    said = [each.message for each in results.warnings if each.code == "no_model"]
    return said[0] if said else _BEFORE_MODELS


def of_experiment(session: Session, experiment_id: str) -> str | None:
    return session.scalar(select(Result.model_json).filter_by(experiment_id=experiment_id))


def of_version(session: Session, name: str, version: int) -> str:
    """Raises NoModelError, with the reason, or NotFoundError."""
    row = session.get(RankingVersion, (name, version))
    if row is None:
        raise NotFoundError(f"the ranking {name!r} has no version {version}")
    if row.model_json is None:
        reason = json.loads(row.document).get("model", {}).get("reason", _BEFORE_MODELS)
        raise NoModelError(f"Version {version} of {name!r} has no model. {reason}")
    return row.model_json
