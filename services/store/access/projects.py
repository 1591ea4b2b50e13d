"""Projects: each team's keys, datasets, experiments and rankings are kept from the others'."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError, InputError
from featpick.services.spec.base import Section
from featpick.services.store.sql.database import lock, now
from featpick.services.store.tables.access import Project

DEFAULT = "default"
"""The project that always exists. Its `admin` keys administer the whole service."""

URL_SAFE = r"^[A-Za-z0-9][A-Za-z0-9._-]*$"
ProjectName = Annotated[str, Field(pattern=URL_SAFE, max_length=100)]


class ProjectRequest(Section):
    name: ProjectName


def create(session: Session, name: str, principal: str) -> Project:
    """Raises ConflictError if a project has that name, in any letter case."""
    lock(session, "projects")
    if taken := find(session, name):
        raise ConflictError(f"The project {taken!r} already exists.")
    project = Project(name=name, created_by=principal, created_at=now(session))
    session.add(project)
    return project


def find(session: Session, name: str) -> str | None:
    """The project's own spelling of `name`, or None if there is no such project."""
    return session.scalar(select(Project.name).where(func.lower(Project.name) == name.lower()))


def existing(session: Session, name: str) -> str:
    """As `find`, but an unknown name is an InputError."""
    if found := find(session, name):
        return found
    raise InputError(f"There is no project {name!r}.")


def page(
    session: Session, limit: int | None, after: str | None = None, *, only: str | None = None
) -> Sequence[Project]:
    """By name; with `only`, just that one."""
    query = select(Project).where(Project.name > (after or "")).order_by(Project.name)
    if only:
        query = query.filter_by(name=only)
    return session.scalars(query.limit(limit)).all()
