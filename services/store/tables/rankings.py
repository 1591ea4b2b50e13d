"""Published rankings. The database refuses to change or delete a row of either table."""

from datetime import datetime

from sqlalchemy import ForeignKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base


class RankingVersion(Base):
    """Refers to no experiment or dataset, so that it outlives them."""

    __tablename__ = "ranking_versions"

    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    target: Mapped[str]
    selector: Mapped[str | None]
    reference: Mapped[str | None]
    classifier: Mapped[str]
    k: Mapped[int]
    roc_auc: Mapped[float | None]
    published_by: Mapped[str]
    published_at: Mapped[datetime]
    reason: Mapped[str]
    etag: Mapped[str]
    document: Mapped[str]  # served as it is, byte for byte


class RankingMove(Base):
    """A version being made current. A ranking's last move names the version that is served."""

    __tablename__ = "ranking_moves"
    __table_args__ = (
        ForeignKeyConstraint(
            ["name", "version"], ["ranking_versions.name", "ranking_versions.version"]
        ),
    )

    name: Mapped[str] = mapped_column(primary_key=True)
    sequence: Mapped[int] = mapped_column(primary_key=True)
    action: Mapped[str]
    previous: Mapped[int | None]
    version: Mapped[int]
    reason: Mapped[str]
    moved_by: Mapped[str]
    moved_by_id: Mapped[str]
    moved_at: Mapped[datetime]
