"""Validations of published versions. Each belongs to the project that asked for it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError, NotFoundError
from featpick.services.results.validation import Validation
from featpick.services.store.publishing import ranking_changes, rankings
from featpick.services.store.publishing.document import PublishedRanking, RecalibratedOn
from featpick.services.store.publishing.models import ModelNote
from featpick.services.store.publishing.publication import Actor
from featpick.services.store.publishing.ranking_changes import Expected, WithdrawnError
from featpick.services.store.publishing.rankings import Served
from featpick.services.store.sql.paging import Position, beyond, newest_first
from featpick.services.store.tables.jobs import ExperimentRow
from featpick.services.store.tables.validations import ValidationResult


@dataclass(frozen=True)
class Found:
    """What a worker hands back."""

    document: str
    recalibrated: str | None


def get(session: Session, validation_id: str, project: str, lock: bool = False) -> ExperimentRow:
    job = session.get(ExperimentRow, validation_id, with_for_update=lock or None)
    if job is None or job.ranking is None or job.project != project:
        raise NotFoundError(f"no validation has the id {validation_id!r}")
    return job


def page(
    session: Session, name: str, project: str, limit: int, after: Position | None = None
) -> Sequence[ExperimentRow]:
    """The project's validations of every version of a ranking, newest first."""
    query = select(ExperimentRow).filter_by(project=project, ranking=name)
    query = query.where(beyond(ExperimentRow, after)).order_by(*newest_first(ExperimentRow))
    return session.scalars(query.limit(limit)).all()


def save(session: Session, validation_id: str, found: Found) -> None:
    session.add(ValidationResult(experiment_id=validation_id, **vars(found)))


def documents(session: Session, jobs: Sequence[ExperimentRow]) -> dict[str, Validation]:
    """By id, for those that have succeeded."""
    key = ValidationResult.experiment_id
    query = select(key, ValidationResult.document).where(key.in_([job.id for job in jobs]))
    return {id: Validation.model_validate_json(text) for id, text in session.execute(query)}


def result(session: Session, job: ExperimentRow) -> ValidationResult:
    if found := session.get(ValidationResult, job.id):
        return found
    raise ConflictError(f"the validation has no results: its status is {job.status}")


def recalibrated(session: Session, job: ExperimentRow) -> str:
    if model := result(session, job).recalibrated:
        return model
    raise ConflictError(
        "This validation made no recalibrated model; its report says what one needs."
    )


def publish_recalibrated(
    session: Session, job: ExperimentRow, reason: str, actor: Actor, expected: Expected
) -> Served:
    """Publish the recalibrated model as the next version of the ranking that was validated.

    Unless `expected` says otherwise, the validated version must still be the current one.
    """
    name, version = str(job.ranking), job.ranking_version or 0
    before, validated = rankings.state(session, name), rankings.get(session, name, version)
    if before.seen_from(actor.project).withdrawn_because is not None and not expected.one_of:
        raise WithdrawnError(
            f"{name!r} was withdrawn, and this would serve it again. To do so, name its last "
            "version in If-Match."
        )
    model, old = (
        recalibrated(session, job),
        PublishedRanking.model_validate_json(validated.document),
    )
    assessed = json.loads(model)["evidence"]
    rows = RecalibratedOn(
        validation=job.id, version=version, rows=assessed["rows"], sha256=assessed["dataset_sha256"]
    )
    # Comparisons with other lists were made with the earlier risks, on other rows.
    unknown: dict[str, object] = {
        "external": None,
        "comparison": None,
        "contrasts": [],
        "references": [],
    }
    evidence = (
        dict(old.evidence) | unknown | {"status": "externally_validated", "recalibrated_on": rows}
    )
    evidence |= {"metrics": assessed["metrics"], "basis": assessed["basis"]}
    origin = {
        "published_by": actor.name,
        "published_by_id": actor.id,
        "published_at": datetime.now(UTC),
        "reason": reason,
    }
    changes = {
        "evidence": evidence,
        "provenance": dict(old.provenance) | origin,
        "model": ModelNote(available=True),
    }
    draft = PublishedRanking.model_validate(dict(old) | changes)
    expected = expected if expected.one_of else Expected([validated.etag])
    return ranking_changes.publish(session, draft, actor, expected, model=model)
