"""The bodies of requests and replies, beyond experiments and the stored documents."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import Header
from pydantic import BaseModel, ConfigDict, Field

from featpick.services.columns.profile import Profile
from featpick.services.spec.base import Name, Section
from featpick.services.spec.dictionary import Entry
from featpick.services.spec.fields import Spec
from featpick.services.spec.reading import Read
from featpick.services.store.access.audit import Outcome
from featpick.services.store.access.scopes import Scope
from featpick.services.store.publishing.document import PublishedRanking
from featpick.services.store.publishing.publication import Publication, Readers, Reason
from featpick.services.store.publishing.ranking_diff import Diff
from featpick.services.store.publishing.rankings import State
from featpick.services.store.tables.access import KeyState
from featpick.services.store.tables.rankings import Action

LARGEST_NUMBER = 2**31 - 1

IdempotencyKey = Annotated[
    Name | None,
    Header(alias="Idempotency-Key", description="A retry with the same key makes nothing new."),
]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class UploadOptions(Read):
    name: Name | None = Field(None, description="What lists call it.")

    @property
    def read(self) -> Read:
        return Read.model_validate(self.model_dump(exclude={"name"}))


class DatasetListing(Reply):
    id: str
    project: str
    name: str | None
    source: str | None = Field(description="The reference that it is a snapshot of.")
    sha256: str
    size: int = Field(validation_alias="size_bytes", description="In bytes.")
    rows: int = Field(validation_alias="row_count")
    columns: int = Field(validation_alias="column_count")
    created_by: str
    created_at: datetime


class Dataset(DatasetListing):
    read: Read | None = Field(description="The overrides that it was uploaded with.")
    profile: Profile
    dictionary: dict[str, Entry] | None


class Submission(Spec):
    """An experiment's spec."""

    dataset: str = Field(description="A dataset's id, or a reference to a configured source.")


class Move(Section):
    version: Annotated[int, Field(ge=1, le=LARGEST_NUMBER)]
    reason: Reason


class Withdrawal(Section):
    reason: Reason


class NewReaders(Section):
    readers: Readers
    reason: Reason


class Proposal(Publication):
    """A publication whose reason need not be written yet."""

    reason: Reason = "(not given yet)"


class VersionListing(Reply):
    name: str
    version: int
    current: bool = True
    experiment: str
    target: str
    positive: str | None
    selector: str | None
    reference: str | None
    classifier: str
    k: int
    metric: str
    score: float | None
    basis: str | None
    roc_auc: float | None
    has_model: bool = Field(description="Whether it can score patients and be validated.")
    published_by: str
    published_at: datetime
    reason: str


class RankingState(VersionListing):
    """A ranking with its current version or, if it is withdrawn, the one served last."""

    project: str
    readers: list[str] = Field(description='The other projects that may read it; ["*"] is all.')
    withdrawn: bool
    withdrawn_because: str | None
    etag: str = Field(description="Of that version, for `If-Match`.")

    @classmethod
    def of(cls, state: State) -> Self:
        withdrawn = state.withdrawn_because is not None
        return cls(
            **dict(VersionListing.model_validate(state.current.row)) | {"current": not withdrawn},
            project=state.project,
            readers=state.readers,
            withdrawn=withdrawn,
            withdrawn_because=state.withdrawn_because,
            etag=state.current.etag,
        )


class Preview(Reply):
    ranking: PublishedRanking
    suspected_leaks: list[str] = Field(description="The features that need `acknowledge`.")
    replaces: RankingState | None
    diff: Diff | None = Field(description="From what it replaces.")


class MoveListing(Reply):
    action: Action
    previous: int | None
    version: int
    readers: list[str] | None = Field(description="Those that `set_readers` set.")
    reason: str
    moved_by: str
    moved_by_id: str
    moved_at: datetime


class Project(Reply):
    name: str
    created_by: str
    created_at: datetime


class Credential(Reply):
    id: str
    name: str
    scopes: list[Scope]
    project: str
    expires_at: datetime | None


class Identity(Credential):
    projects: list[str] = Field(description="Those that `Featpick-Project` may name.")
    administers_service: bool


class Key(Credential):
    state: KeyState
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
    project: str
    address: str | None
    action: str = Field(examples=["GET /rankings/{name}"])
    resource: str | None = Field(examples=["/rankings/icu"])
    version: int | None = Field(description="Of the ranking that was read or made current.")
    outcome: Outcome
    status: int | None


class Health(Reply):
    status: Literal["ok"]
