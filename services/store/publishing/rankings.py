"""Reading published rankings: who may see each, its versions, and which of them is current."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import ColumnElement, and_, or_, select
from sqlalchemy.orm import Session, defer

from featpick.services.common.errors import NotFoundError
from featpick.services.store.publishing.withholding import without_cell_values
from featpick.services.store.tables.rankings import (
    Ranking,
    RankingMove,
    RankingReader,
    RankingVersion,
)

EVERY_PROJECT = "*"

_IS_LATEST_MOVED_TO = RankingVersion.version == (
    select(RankingMove.version)
    .where(RankingMove.name == RankingVersion.name)
    .order_by(RankingMove.sequence.desc())
    .limit(1)
    .scalar_subquery()
)
IS_SERVED: ColumnElement[bool] = and_(
    _IS_LATEST_MOVED_TO,
    RankingVersion.name.in_(select(Ranking.name).where(Ranking.withdrawn_because.is_(None))),
)
"""True of the version that `GET /rankings/{name}` gives."""


class UnknownRankingError(NotFoundError):
    """Also raised for a ranking that the caller may not read, so the two look alike."""

    def __init__(self, name: str) -> None:
        super().__init__(f"no ranking called {name!r} has been published to this project")


@dataclass(frozen=True)
class Served:
    """A version as readers get it. The stored document is never to be sent in its place."""

    row: RankingVersion
    document: str
    etag: str

    @classmethod
    def of(cls, row: RankingVersion) -> Self:
        """The stored bytes, unless 0.1.0 stored cell values among them."""
        stored = json.loads(row.document)
        provenance = without_cell_values(stored["provenance"])
        if provenance == stored["provenance"]:
            return cls(row, row.document, row.etag)
        document = json.dumps(stored | {"provenance": provenance}, separators=(",", ":"))
        return cls(row, document, etag_of(document))


@dataclass(frozen=True)
class State:
    """A ranking as it stands. If it is withdrawn, `current` is the version served last."""

    project: str
    readers: list[str]
    withdrawn_because: str | None
    current: Served

    @property
    def name(self) -> str:
        return self.current.row.name

    def seen_from(self, project: str) -> Self:
        """Itself, if that project may read it; otherwise raises UnknownRankingError."""
        if project == self.project or project in self.readers or EVERY_PROJECT in self.readers:
            return self
        raise UnknownRankingError(self.name)


def etag_of(document: str) -> str:
    return f'"{hashlib.sha256(document.encode()).hexdigest()[:32]}"'


def state(session: Session, name: str) -> State:
    """Whichever project's it is: pass it through `seen_from`. Raises UnknownRankingError."""
    if found := _states(session, 1, Ranking.name == name):
        return found[0]
    raise UnknownRankingError(name)


def page(
    session: Session, limit: int, after: str | None = None, *, project: str, withdrawn: bool = False
) -> list[State]:
    """The rankings that `project` may read, by name; with `withdrawn`, those too."""
    shared = Ranking.readers.any(RankingReader.project.in_((project, EVERY_PROJECT)))
    conditions = [or_(Ranking.project == project, shared), Ranking.name > (after or "")]
    if not withdrawn:
        conditions.append(Ranking.withdrawn_because.is_(None))
    return _states(session, limit, *conditions)


def get(session: Session, name: str, version: int) -> Served:
    found = session.get(RankingVersion, (name, version))
    if found is None:
        raise NotFoundError(f"the ranking {name!r} has no version {version}")
    return Served.of(found)


def versions(
    session: Session, name: str, limit: int, after: int | None = None
) -> Sequence[RankingVersion]:
    """Newest first, without their documents."""
    query = select(RankingVersion).options(defer(RankingVersion.document)).filter_by(name=name)
    if after is not None:
        query = query.where(RankingVersion.version < after)
    return session.scalars(query.order_by(RankingVersion.version.desc()).limit(limit)).all()


def history(
    session: Session, name: str, limit: int, after: int | None = None
) -> Sequence[RankingMove]:
    """Newest first."""
    query = select(RankingMove).filter_by(name=name).order_by(RankingMove.sequence.desc())
    if after is not None:
        query = query.where(RankingMove.sequence < after)
    return session.scalars(query.limit(limit)).all()


def _states(session: Session, limit: int, *conditions: ColumnElement[bool]) -> list[State]:
    query = select(Ranking, RankingVersion).join(
        RankingVersion, RankingVersion.name == Ranking.name
    )
    query = query.where(_IS_LATEST_MOVED_TO, *conditions).order_by(Ranking.name).limit(limit)
    return [
        State(
            ranking.project,
            sorted(reader.project for reader in ranking.readers),
            ranking.withdrawn_because,
            Served.of(version),
        )
        for ranking, version in session.execute(query)
    ]
