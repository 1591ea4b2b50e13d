"""The bodies of requests and replies, beyond the spec, the results and a published ranking."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from featpick.services.columns.profile import Profile
from featpick.services.spec.fields import Section, Spec
from featpick.services.store.audit import Outcome
from featpick.services.store.dictionary import Entry
from featpick.services.store.publication import Reason
from featpick.services.store.scopes import Scope
from featpick.services.store.tables import jobs

LARGEST_NUMBER = 2**31 - 1


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class DatasetListing(Reply):
    id: str
    name: str | None
    source: str | None = Field(description="The reference that it is a snapshot of.")
    sha256: str
    size: int = Field(validation_alias="size_bytes", description="In bytes.")
    rows: int = Field(validation_alias="row_count")
    columns: int = Field(validation_alias="column_count")
    created_by: str
    created_at: datetime


class Dataset(DatasetListing):
    profile: Profile
    dictionary: dict[str, Entry] | None


class Submission(Spec):
    """An experiment's spec."""

    dataset: str = Field(description="A dataset's id, or a reference to a configured source.")


class Progress(Reply):
    done: int
    total: int | None = Field(description="Tasks in all; null until the data have been read.")
    fraction: float


class Failure(Reply):
    code: str
    message: str


class ListedExperiment(Reply):
    id: str
    name: str | None
    dataset: str
    target: str
    status: jobs.Status
    progress: Progress
    error: Failure | None
    created_by: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: jobs.Experiment) -> Self:
        done, total = row.tasks_done, row.tasks_total
        error = {"code": row.error_code, "message": row.error_message}
        derived = {
            "dataset": row.spec["dataset"],
            "target": row.spec["target"],
            "progress": Progress(done=done, total=total, fraction=done / total if total else 0),
            "error": error if row.error_code else None,
        }
        stored = {name: getattr(row, name) for name in cls.model_fields.keys() - derived}
        return cls.model_validate(stored | derived)


class ExperimentDetails(ListedExperiment):
    spec: dict[str, Any] = Field(description="With every default filled in.")


class Move(Section):
    version: Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
    reason: Reason


class VersionListing(Reply):
    name: str
    version: int
    current: bool = True
    target: str
    selector: str | None
    reference: str | None
    classifier: str
    k: int
    roc_auc: float | None
    published_by: str
    published_at: datetime
    reason: str


class MoveListing(Reply):
    action: Literal["publish", "rollback", "roll_forward"]
    previous: int | None
    version: int
    reason: str
    moved_by: str
    moved_by_id: str
    moved_at: datetime


class Identity(Reply):
    id: str
    name: str
    scopes: list[Scope]


class Key(Identity):
    created_by: str
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="The secret. It is shown only this once.")


class AuditEvent(Reply):
    id: int
    time: datetime
    request_id: str | None
    actor: str | None = Field(description="A key's id, `admin`, `oidc:SUBJECT` or `cli:USER`.")
    actor_name: str | None
    address: str | None
    action: str = Field(examples=["GET /rankings/{name}"])
    resource: str | None = Field(examples=["/rankings/icu"])
    version: int | None = Field(description="Of the ranking that was read or made current.")
    outcome: Outcome
    status: int | None


class Health(Reply):
    status: Literal["ok"]
