"""Datasets. Their bytes are in the blob store, under their id."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index
from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base


class Dataset(Base):
    __tablename__ = "datasets"
    __table_args__ = (Index(None, "project", "created_at", "id"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    project: Mapped[str]
    name: Mapped[str | None]
    source: Mapped[str | None]  # the reference that it is a snapshot of
    sha256: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    row_count: Mapped[int] = mapped_column(BigInteger)
    column_count: Mapped[int]
    read: Mapped[dict[str, Any] | None]  # what overrules the reader, whenever it is read
    profile: Mapped[dict[str, Any]]
    dictionary: Mapped[dict[str, Any] | None]
    created_by: Mapped[str]
    created_at: Mapped[datetime]
