"""How one published version differs from another."""

from featpick.services.common.records import Record
from featpick.services.results.document import Estimate
from featpick.services.store.publication import DescribedFeature, PublishedRanking


class Side(Record):
    version: int
    target: str
    positive: str | None
    selector: str | None
    reference: str | None
    classifier: str
    k: int
    roc_auc: Estimate
    dataset_sha256: str
    spec_sha256: str


class RankChange(Record):
    feature: str
    before: int
    after: int


class Diff(Record):
    """`added` and `removed` cover all that must be collected, `always_include` too."""

    name: str
    before: Side
    after: Side
    added: list[str]
    removed: list[str]
    moved: list[RankChange]
    redefined: list[str]  # kept, but with another label, unit, window, aggregation or coding


def diff(before: PublishedRanking, after: PublishedRanking) -> Diff:
    old, new = _meanings(before), _meanings(after)
    old_ranks = {row.feature: row.rank for row in before.features}
    return Diff(
        name=after.name,
        before=_side(before),
        after=_side(after),
        added=[feature for feature in new if feature not in old],
        removed=[feature for feature in old if feature not in new],
        moved=[
            RankChange(feature=row.feature, before=old_ranks[row.feature], after=row.rank)
            for row in after.features
            if old_ranks.get(row.feature, row.rank) != row.rank
        ],
        redefined=[feature for feature in new if old.get(feature, new[feature]) != new[feature]],
    )


def _meanings(ranking: PublishedRanking) -> dict[str, object]:
    needed = [*ranking.always_include, *ranking.features]
    return {
        row.feature: row.model_dump(include=set(DescribedFeature.model_fields)) for row in needed
    }


def _side(ranking: PublishedRanking) -> Side:
    facts = dict(ranking) | dict(ranking.provenance)
    return Side.model_validate(facts | {"roc_auc": ranking.evidence.metrics["roc_auc"]})
