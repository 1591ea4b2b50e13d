"""Give a results document of an earlier release the fields that today's requires.

Nothing that it holds is changed or dropped, its `schema_version` included.
"""

from typing import Any

Document = dict[str, Any]


def upgraded(document: Document) -> Document:
    return _from_version_1(document) if document.get("schema_version") == 1 else document


def _from_version_1(document: Document) -> Document:
    """Version 1 quoted the recommendation's point on the curves, and named no basis."""
    chosen = document["recommendation"]
    if chosen:
        unflattered = "later_rows" if document["validation"]["scheme"] == "time" else "nested"
        chosen = {"basis": "one_of_many" if chosen["selection_biased"] else unflattered} | chosen
        chosen["score_without_missing_flags"] = chosen["roc_auc_without_missing_flags"]
        chosen["nested"] = chosen["nested"] and _with_score(chosen["nested"])
    frontier = [_with_score(point) for point in document["frontier"]]
    return document | {"primary_metric": "roc_auc", "recommendation": chosen, "frontier": frontier}


def _with_score(record: Document) -> Document:
    return record | {"score": record["roc_auc"]}
