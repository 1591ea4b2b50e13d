"""Published rankings. The database refuses to change or delete a version or a move."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Text
from sqlalchemy.orm import Mapped, column_property, mapped_column, relationship

from featpick.services.store.tables.base import Base

Action = Literal["publish", "rollback", "roll_forward", "withdraw", "restore", "set_readers"]


class RankingReader(Base):
    """A project, other than its own, that may read a ranking; "*" for all."""

    __tablename__ = "ranking_readers"

    name: Mapped[str] = mapped_column(ForeignKey("rankings.name"), primary_key=True)
    project: Mapped[str] = mapped_column(primary_key=True)


class Ranking(Base):
    """A name, which belongs for good to the project that first published it."""

    __tablename__ = "rankings"

    name: Mapped[str] = mapped_column(primary_key=True)
    project: Mapped[str]
    withdrawn_because: Mapped[str | None]
    readers: Mapped[list[RankingReader]] = relationship(
        cascade="all, delete-orphan", lazy="selectin"
    )


class RankingVersion(Base):
    """Has no foreign key to its experiment or dataset, so that it outlives them."""

    __tablename__ = "ranking_versions"

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    experiment: Mapped[str | None] = mapped_column(index=True)
    target: Mapped[str]
    positive: Mapped[str | None]
    selector: Mapped[str | None]
    reference: Mapped[str | None]
    classifier: Mapped[str]
    k: Mapped[int]
    roc_auc: Mapped[float | None]
    metric: Mapped[str | None]
    score: Mapped[float | None]
    basis: Mapped[str | None]
    published_by: Mapped[str]
    published_by_id: Mapped[str | None]
    published_at: Mapped[datetime]
    reason: Mapped[str]
    idempotency_key: Mapped[str | None]
    request_hash: Mapped[str | None]
    etag: Mapped[str]
    document: Mapped[str]  # served through `rankings.Served`
    model_json: Mapped[str | None] = mapped_column(deferred=True)
    has_model: Mapped[bool] = column_property(model_json.is_not(None))


class RankingMove(Base):
    """One change to a ranking. The last move names its current version."""

    __tablename__ = "ranking_moves"
    __table_args__ = (
        ForeignKeyConstraint(
            ["name", "version"], ["ranking_versions.name", "ranking_versions.version"]
        ),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    sequence: Mapped[int] = mapped_column(primary_key=True)
    action: Mapped[Action] = mapped_column(Text)
    previous: Mapped[int | None]
    version: Mapped[int]
    readers: Mapped[list[str] | None]  # of `set_readers`
    reason: Mapped[str]
    moved_by: Mapped[str]
    moved_by_id: Mapped[str]
    moved_at: Mapped[datetime]
