"""Lists in pages, newest first, that stay in step while rows come and go."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, or_, true

from featpick.services.store.tables.access import ApiKey
from featpick.services.store.tables.datasets import Dataset
from featpick.services.store.tables.jobs import ExperimentRow

Position = tuple[datetime, str]
"""The `created_at` and `id` of the last row of the page before."""

Listed = type[Dataset] | type[ExperimentRow] | type[ApiKey]


def beyond(table: Listed, after: Position | None) -> ColumnElement[bool]:
    if after is None:
        return true()
    created_at, row_id = after
    return or_(
        table.created_at < created_at, and_(table.created_at == created_at, table.id < row_id)
    )


def newest_first(table: Listed) -> list[ColumnElement[Any]]:
    return [table.created_at.desc(), table.id.desc()]
