"""Changing what is served: publishing, rolling back, withdrawing and sharing a ranking.

Each function needs a write transaction, and adds to the ranking's history.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError, FeatpickError, InputError
from featpick.services.store.access import projects
from featpick.services.store.publishing import rankings
from featpick.services.store.publishing.document import PublishedRanking
from featpick.services.store.publishing.publication import Actor
from featpick.services.store.publishing.ranking_diff import outcome_of
from featpick.services.store.publishing.rankings import EVERY_PROJECT, Served, State
from featpick.services.store.sql.database import lock, now
from featpick.services.store.sql.idempotency import Idempotency, ReusedKeyError
from featpick.services.store.tables.rankings import (
    Action,
    Ranking,
    RankingMove,
    RankingReader,
    RankingVersion,
)


class StaleError(ConflictError):
    """The current version is not the one that the caller last saw."""


class NameTakenError(FeatpickError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The name {name!r} belongs to another project, which alone can change it."
        )


class NameDiffersInCaseError(ConflictError):
    def __init__(self, name: str, existing: str) -> None:
        super().__init__(
            f"{name!r} differs from the ranking {existing!r} only in letter case. Publish to "
            f"{existing!r}, or choose another name."
        )
        self.existing = existing


class OtherOutcomeError(ConflictError):
    """The version would replace one that predicts something else."""


class WithdrawnError(ConflictError):
    """The version would put a withdrawn ranking back in service."""


@dataclass(frozen=True)
class Expected:
    """What the caller believes to be current: HTTP's `If-Match` and `If-None-Match`."""

    one_of: Collection[str] = ()  # ETags, or "*" for any version
    none_of: Collection[str] = ()

    def check(self, name: str, before: State | None) -> None:
        """Raises StaleError."""
        tags = {before.current.etag, "*"} if before else set()
        if (self.one_of and tags.isdisjoint(self.one_of)) or not tags.isdisjoint(self.none_of):
            found = f"Nothing has been published as {name!r}."
            if before:
                row = before.current.row
                found = f"{name!r} is at version {row.version}, published by {row.published_by}."
            raise StaleError(
                f"{found} That is not what you expected; look again and decide afresh."
            )


def replaced_by(session: Session, name: str, project: str) -> State | None:
    """What `project` would replace by publishing as `name`. Raises if it may not use the name."""
    alike = select(Ranking).where(func.lower(Ranking.name) == name.lower())
    # 0.1.0 let `icu` and `ICU` both be made, so the exact name comes first.
    found = session.scalar(alike.order_by(Ranking.name != name).limit(1))
    if found is None:
        return None
    if found.project != project:
        raise NameTakenError(name)
    if found.name != name:
        raise NameDiffersInCaseError(name, found.name)
    return rankings.state(session, name)


def replay(session: Session, name: str, actor: Actor, idempotency: Idempotency) -> Served | None:
    """The version that this caller already published under this key, if any."""
    own = {"name": name, "published_by_id": actor.id, "idempotency_key": idempotency.key}
    original = session.scalar(select(RankingVersion).filter_by(**own))
    if original is None:
        return None
    _owned(rankings.state(session, name), actor)
    if original.request_hash != idempotency.request_hash:
        raise ReusedKeyError
    return Served.of(original)


def publish(
    session: Session,
    draft: PublishedRanking,
    actor: Actor,
    expected: Expected,
    *,
    readers: list[str] | None = None,
    idempotency: Idempotency | None = None,
    model: str | None = None,
) -> Served:
    """Give the draft the next number, and make it current.

    Args:
        draft: From `publication.draft`.
        actor: The publisher. A new name becomes their project's.
        expected: It must name the current ETag to replace another outcome or a withdrawn ranking.
        readers: The other projects that may read the ranking; None leaves them as they are.
        idempotency: A retry gets the original version, whatever has happened since.
        model: The JSON of the draft's model, if it has one.
    """
    name, reason = draft.name, draft.provenance.reason
    _lock(session, name)
    if idempotency and (original := replay(session, name, actor, idempotency)):
        return original
    before = replaced_by(session, name, actor.project)
    expected.check(name, before)
    if before is None:
        session.add(Ranking(name=name, project=actor.project))
    elif before.current.etag not in expected.one_of:
        _refuse_a_surprise(before, draft)
    row = _version_row(numbered(session, draft, before), idempotency)
    row.model_json = model
    session.add(row)
    session.flush()
    _make_current(session, row, "publish", reason, actor)
    if readers is not None:
        set_readers(session, name, readers, reason, actor)
    return Served.of(row)


def numbered(session: Session, draft: PublishedRanking, before: State | None) -> PublishedRanking:
    """The draft with the next number, and with that of the version that it replaces."""
    highest = session.scalar(select(func.max(RankingVersion.version)).filter_by(name=draft.name))
    origin = draft.provenance.model_copy(update={"replaces": before and before.current.row.version})
    return draft.model_copy(update={"version": (highest or 0) + 1, "provenance": origin})


def move(
    session: Session, name: str, version: int, reason: str, actor: Actor, expected: Expected
) -> Served:
    """Make `version` current. This also puts a withdrawn ranking back in service."""
    before = _hold(session, name, actor, expected)
    after = session.get(RankingVersion, (name, version))
    if after is None:
        raise InputError(f"the ranking {name!r} has no version {version}")
    if before.withdrawn_because is not None:
        _make_current(session, after, "restore", reason, actor)
    elif version != (current := before.current.row.version):
        action: Action = "rollback" if version < current else "roll_forward"
        _make_current(session, after, action, reason, actor)
    return Served.of(after)


def withdraw(session: Session, name: str, reason: str, actor: Actor, expected: Expected) -> State:
    """Serve no version as current. Withdrawing twice is harmless."""
    before = _hold(session, name, actor, expected)
    if before.withdrawn_because is None:
        session.get_one(Ranking, name).withdrawn_because = reason
        _record(session, before.current.row, "withdraw", reason, actor)
    return rankings.state(session, name)


def set_readers(
    session: Session, name: str, readers: list[str], reason: str, actor: Actor
) -> State:
    """Replace the other projects that may read the ranking. "*" is every project."""
    before = _hold(session, name, actor, Expected())
    named = {
        each if each == EVERY_PROJECT else projects.existing(session, each) for each in readers
    }
    others = sorted(named - {before.project})
    if others != before.readers:
        session.get_one(Ranking, name).readers = [RankingReader(project=each) for each in others]
        _record(session, before.current.row, "set_readers", reason, actor, others)
    return rankings.state(session, name)


def _lock(session: Session, name: str) -> None:
    lock(session, f"ranking {name.lower()}")


def _hold(session: Session, name: str, actor: Actor, expected: Expected) -> State:
    _lock(session, name)
    before = _owned(rankings.state(session, name).seen_from(actor.project), actor)
    expected.check(name, before)
    return before


def _owned(ranking: State, actor: Actor) -> State:
    if ranking.project != actor.project:
        raise NameTakenError(ranking.name)
    return ranking


def _refuse_a_surprise(before: State, draft: PublishedRanking) -> None:
    remedy = f"To replace version {before.current.row.version} anyway, name it in If-Match."
    if before.withdrawn_because is not None:
        raise WithdrawnError(
            f"{draft.name!r} was withdrawn, and this would serve it again. {remedy}"
        )
    old, new = map(outcome_of, (json.loads(before.current.document), draft.model_dump(mode="json")))
    if old != new:
        raise OtherOutcomeError(f"{draft.name!r} predicts {old}, and this predicts {new}. {remedy}")


def _version_row(ranking: PublishedRanking, idempotency: Idempotency | None) -> RankingVersion:
    document, evidence = ranking.model_dump_json(), ranking.evidence
    facts = dict(ranking) | dict(ranking.provenance)
    roc_auc = evidence.metrics.get("roc_auc")
    return RankingVersion(
        **{name: facts[name] for name in facts.keys() & RankingVersion.__table__.columns.keys()},
        roc_auc=roc_auc.mean if roc_auc else None,
        metric=evidence.primary_metric,
        score=evidence.metrics[evidence.primary_metric].mean,
        basis=evidence.basis,
        idempotency_key=idempotency and idempotency.key,
        request_hash=idempotency and idempotency.request_hash,
        etag=rankings.etag_of(document),
        document=document,
    )


def _make_current(
    session: Session, version: RankingVersion, action: Action, reason: str, actor: Actor
) -> None:
    session.get_one(Ranking, version.name).withdrawn_because = None
    _record(session, version, action, reason, actor)


def _record(
    session: Session,
    version: RankingVersion,
    action: Action,
    reason: str,
    actor: Actor,
    readers: list[str] | None = None,
) -> None:
    last = next(iter(rankings.history(session, version.name, 1)), None)
    session.add(
        RankingMove(
            name=version.name,
            sequence=last.sequence + 1 if last else 1,
            action=action,
            previous=last.version if last else None,
            version=version.version,
            readers=readers,
            reason=reason,
            moved_by=actor.name,
            moved_by_id=actor.id,
            moved_at=now(session),
        )
    )
