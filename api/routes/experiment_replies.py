"""An experiment as replies show it: its row, with its dataset's name and its answer in brief."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field
from sqlalchemy.orm import Session

from featpick.api.routes.request_context import RequestContext
from featpick.api.routes.schemas import Reply
from featpick.services.spec.fields import Spec
from featpick.services.store.access.scopes import Scope
from featpick.services.store.data import datasets
from featpick.services.store.jobs import results
from featpick.services.store.jobs.summary import Summary
from featpick.services.store.sources import is_reference
from featpick.services.store.tables.jobs import ExperimentRow, Status


class Progress(Reply):
    done: int
    total: int | None = Field(description="Tasks in all; null until the data have been read.")
    fraction: float
    stage: Literal["copying", "summarising"] | None = Field(
        None,
        description="While events are copied from their sources, and then summarised.",
        exclude_if=lambda stage: stage is None,
    )


class Failure(Reply):
    code: str
    message: str


class ListedExperiment(Reply):
    id: str
    project: str
    name: str | None
    rerun_of: str | None = Field(description="The experiment that it was submitted to repeat.")
    dataset: str
    dataset_name: str | None
    dataset_deleted: bool
    target: str
    status: Status
    progress: Progress
    error: Failure | None
    summary: Summary | None = Field(description="Once it has succeeded; needs `reports:read`.")
    file_stem: str = Field(description="How the names of its downloads begin.")
    created_by: str
    created_by_name: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ExperimentDetails(ListedExperiment):
    spec: dict[str, Any] = Field(description="With every default filled in.")


def described(
    context: RequestContext, session: Session, rows: Sequence[ExperimentRow]
) -> list[ExperimentDetails]:
    """The replies for these experiments, in two queries however many there are."""
    names = datasets.names(session, {row.spec["dataset"] for row in rows})
    may_see = Scope.REPORTS_READ in context.known_caller.scopes
    summaries = results.summaries(session, [row.id for row in rows]) if may_see else {}
    return [_reply(row, names, summaries.get(row.id)) for row in rows]


def file_stem(row: ExperimentRow) -> str:
    """Such as `icu-deaths-3fa9c21b`: safe in any file system and header, and unlike a rerun's."""
    plain = unicodedata.normalize("NFKD", row.name or row.spec["target"]).encode("ascii", "ignore")
    words = "-".join(re.findall(r"[a-z0-9]+", plain.decode().lower()))[:60].rstrip("-")
    return f"{words or 'experiment'}-{row.id[:8]}"


def _stage(row: ExperimentRow) -> Literal["copying", "summarising"] | None:
    if row.status != "running" or row.tasks_total or not row.spec.get("events"):
        return None
    is_copying = any(map(is_reference, Spec.model_validate(row.spec).datasets()))
    return "copying" if is_copying else "summarising"


def _reply(
    row: ExperimentRow, dataset_names: dict[str, str | None], summary: Summary | None
) -> ExperimentDetails:
    done, total, dataset = row.tasks_done, row.tasks_total, row.spec["dataset"]
    derived = {
        "dataset": dataset,
        "dataset_name": dataset if is_reference(dataset) else dataset_names.get(dataset),
        "dataset_deleted": not is_reference(dataset) and dataset not in dataset_names,
        "target": row.spec["target"],
        "progress": Progress(
            done=done, total=total, fraction=done / total if total else 0, stage=_stage(row)
        ),
        "error": row.error_code and {"code": row.error_code, "message": row.error_message},
        "summary": summary,
        "file_stem": file_stem(row),
        "created_by_name": row.created_by_name or row.created_by,
    }
    stored = {name: getattr(row, name) for name in ExperimentDetails.model_fields.keys() - derived}
    return ExperimentDetails.model_validate(stored | derived)
