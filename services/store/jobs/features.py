"""An experiment's ranked features, read without its whole results document."""

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from featpick.services.common.errors import InputError
from featpick.services.common.records import Record
from featpick.services.results.lists import RankedFeature
from featpick.services.store.jobs import results
from featpick.services.store.publishing.publication import require_among
from featpick.services.store.tables.results import Result


class Features(Record):
    selector: str
    features: list[RankedFeature]
    always_include: list[str] = Field(
        description="What the recommended model needs as well. Empty for a selector's ranking."
    )


def find(session: Session, experiment_id: str, selector: str | None, top: int | None) -> Features:
    """Without a selector, the recommended one, cut at the recommended k unless `top` is given."""
    always_include = []
    if selector is None:
        if summary := results.summaries(session, [experiment_id]).get(experiment_id):
            always_include = summary.always_include
        recommended = select(Result.selector, Result.k).filter_by(experiment_id=experiment_id)
        selector, k = session.execute(recommended).first() or (None, None)
        top = top or k
    rows = results.ranked_features(session, experiment_id, selector, top) if selector else []
    if not rows:
        selectors = list(results.load(session, experiment_id).rankings)
        if selector is None:
            raise InputError("The experiment recommends nothing, so name a `selector`.")
        require_among("selector", selector, selectors)
    features = [RankedFeature(r.rank, r.feature, r.score, r.selection_frequency) for r in rows]
    return Features(selector=str(selector), features=features, always_include=always_include)
