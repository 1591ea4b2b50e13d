"""How one published version differs from another. Both are read as the JSON that is served."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from featpick.services.common.notices import Notice
from featpick.services.common.records import Record
from featpick.services.results.estimates import Basis, Estimate
from featpick.services.store.publishing.document import DescribedFeature
from featpick.services.store.publishing.withholding import rule_in_words

Document = dict[str, Any]


class Side(Record):
    """What one version's score is a score of."""

    version: int
    target: str
    positive: str | None
    selector: str | None
    reference: str | None
    classifier: str
    k: int
    metric: str
    score: Estimate
    basis: Basis
    roc_auc: Estimate | None
    rows: int
    row_filter: list[str] = Field(description="The spec's `rows`, in words.")
    warnings: list[Notice]
    dataset_sha256: str
    spec_sha256: str | None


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
    unlike: list[str] = Field(description="Why the two scores cannot be compared; often empty.")


def diff(before: Document, after: Document) -> Diff:
    old, new = _meanings(before), _meanings(after)
    old_ranks = {row["feature"]: row["rank"] for row in before["features"]}
    return Diff(
        name=after["name"],
        before=_side(before),
        after=_side(after),
        added=[feature for feature in new if feature not in old],
        removed=[feature for feature in old if feature not in new],
        moved=[
            RankChange(feature=row["feature"], before=old_ranks[row["feature"]], after=row["rank"])
            for row in after["features"]
            if old_ranks.get(row["feature"], row["rank"]) != row["rank"]
        ],
        redefined=[feature for feature in new if old.get(feature, new[feature]) != new[feature]],
        unlike=list(_unlike(before, after)),
    )


def outcome_of(ranking: Document) -> str:
    """What a version predicts, in words that are equal only for the same outcome."""
    spec = ranking["provenance"]["spec"]
    given = {"positive": ranking["positive"]}
    given |= {field: spec.get(field) for field in ("classes", "follow_up", "competing", "horizon")}
    details = [
        f"{field}: {json.dumps(value, sort_keys=True, ensure_ascii=False)}"
        for field, value in given.items()
        if value
    ]
    return repr(ranking["target"]) + (f" ({', '.join(details)})" if details else "")


def _unlike(before: Document, after: Document) -> Iterator[str]:
    old, new = _side(before), _side(after)
    if outcome_of(before) != outcome_of(after):
        yield f"They predict different outcomes: {outcome_of(before)} and {outcome_of(after)}."
    if old.dataset_sha256 != new.dataset_sha256:
        yield "They were scored on different datasets."
    if old.row_filter != new.row_filter:
        yield "They keep rows by different rules."
    elif old.dataset_sha256 == new.dataset_sha256 and old.rows != new.rows:
        yield f"They were scored on different rows: {old.rows:,} and {new.rows:,}."
    elif "(withheld)" in str(new.row_filter) and _experiment(before) != _experiment(after):
        yield "They may keep different rows: the values in their rules are withheld."
    if old.metric != new.metric:
        yield f"Their scores are different metrics: {old.metric} and {new.metric}."
    if old.basis != new.basis:
        yield f"Their scores were estimated on different bases: {old.basis} and {new.basis}."


def _experiment(ranking: Document) -> str:
    return str(ranking["provenance"]["experiment"])


def _meanings(ranking: Document) -> dict[str, object]:
    return {
        row["feature"]: DescribedFeature.model_validate(row)
        for row in [*ranking["always_include"], *ranking["features"]]
    }


def _side(ranking: Document) -> Side:
    evidence, origin = ranking["evidence"], ranking["provenance"]
    # 0.1.0 named no metric or basis: it published the AUC of a list or of a point of the curves.
    metric = evidence.get("primary_metric", "roc_auc")
    derived = {
        "metric": metric,
        "score": evidence["metrics"][metric],
        "basis": evidence.get("basis") or ("one_of_many" if ranking["selector"] else "fixed_list"),
        "roc_auc": evidence["metrics"].get("roc_auc"),
        "rows": evidence["dataset"]["rows"],
        "row_filter": [rule_in_words(rule) for rule in origin["spec"]["rows"]],
        "warnings": evidence["warnings"],
    }
    return Side.model_validate(ranking | origin | derived)
