"""Published rankings: immutable versions, and the moves that make one of them current."""

import hashlib
from collections.abc import Callable, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session, aliased, defer

from featpick.services.common.errors import ConflictError, InputError, NotFoundError
from featpick.services.store.database import lock, now
from featpick.services.store.publication import Actor, PublishedRanking
from featpick.services.store.tables.rankings import RankingMove, RankingVersion


class StaleError(ConflictError):
    """The current version is not the one that the caller last saw."""


def publish(session: Session, draft: PublishedRanking) -> RankingVersion:
    """Give the draft the next number, and make it current."""
    lock(session, f"ranking {draft.name}")
    highest = session.scalar(select(func.max(RankingVersion.version)).filter_by(name=draft.name))
    ranking = draft.model_copy(update={"version": (highest or 0) + 1})
    document, origin = ranking.model_dump_json(), ranking.provenance
    published = RankingVersion(
        **ranking.model_dump(
            include={"name", "version", "target", "selector", "reference", "classifier", "k"}
        ),
        **origin.model_dump(include={"published_by", "published_at", "reason"}),
        roc_auc=ranking.evidence.metrics["roc_auc"].mean,
        etag=f'"{hashlib.sha256(document.encode()).hexdigest()[:32]}"',
        document=document,
    )
    session.add(published)
    session.flush()
    publisher = Actor(origin.published_by_id, origin.published_by)
    _record_move(session, published, "publish", origin.reason, publisher)
    return published


def move(
    session: Session,
    name: str,
    version: int,
    *,
    reason: str,
    actor: Actor,
    is_expected: Callable[[str], bool],
) -> RankingVersion:
    """Make `version` current, provided that the current version's ETag `is_expected`."""
    lock(session, f"ranking {name}")
    before = current(session, name)
    if not is_expected(before.etag):
        raise StaleError(
            f"If-Match is not the ETag of {name!r}, whose current version is {before.version}; "
            "fetch it again and decide afresh"
        )
    after = session.get(RankingVersion, (name, version))
    if after is None:
        raise InputError(f"the ranking {name!r} has no version {version}")
    if after is not before:
        action = "rollback" if version < before.version else "roll_forward"
        _record_move(session, after, action, reason, actor)
    return after


def current(session: Session, name: str) -> RankingVersion:
    return get(session, name, current_number(session, name))


def current_number(session: Session, name: str) -> int:
    return history(session, name, 1)[0].version


def get(session: Session, name: str, version: int) -> RankingVersion:
    found = session.get(RankingVersion, (name, version))
    if found is None:
        raise NotFoundError(f"no ranking {name!r} with a version {version} has been published")
    return found


def page(session: Session, limit: int, after: str | None = None) -> Sequence[RankingVersion]:
    """Each ranking's current version, by name, without its document."""
    move = aliased(RankingMove)
    of_ranking = select(move.version).where(move.name == RankingVersion.name)
    last = of_ranking.order_by(move.sequence.desc()).limit(1).scalar_subquery()
    query = select(RankingVersion).options(defer(RankingVersion.document))
    query = query.where(RankingVersion.version == last, RankingVersion.name > (after or ""))
    return session.scalars(query.order_by(RankingVersion.name).limit(limit)).all()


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
    moves = session.scalars(query.limit(limit)).all()
    if not moves and after is None:
        raise NotFoundError(f"no ranking called {name!r} has been published")
    return moves


def _record_move(
    session: Session, to: RankingVersion, action: str, reason: str, actor: Actor
) -> None:
    moves = select(RankingMove).filter_by(name=to.name).order_by(RankingMove.sequence.desc())
    last = session.scalar(moves.limit(1))
    session.add(
        RankingMove(
            name=to.name,
            sequence=last.sequence + 1 if last else 1,
            action=action,
            previous=last.version if last else None,
            version=to.version,
            reason=reason,
            moved_by=actor.name,
            moved_by_id=actor.id,
            moved_at=now(session),
        )
    )
