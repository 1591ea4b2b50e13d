"""Storing and reading an experiment's results."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from featpick.services.common.errors import ConflictError
from featpick.services.results.background import Background
from featpick.services.results.document import Results
from featpick.services.results.lists import Performance
from featpick.services.spec.fields import Spec
from featpick.services.store.data.dictionary import captions
from featpick.services.store.jobs import experiments
from featpick.services.store.jobs.summary import Summary
from featpick.services.store.publishing.publication import quoted
from featpick.services.store.tables.jobs import ExperimentRow
from featpick.services.store.tables.results import Result, ResultFeature, ResultMetric

Row = dict[str, Any]


@dataclass(frozen=True)
class ResultRows:
    """Results laid out for their three tables."""

    result: Row
    features: list[Row]
    metrics: list[Row]

    @classmethod
    def of(cls, results: Results, model: str | None = None) -> Self:
        chosen, summary = results.recommendation, Summary.of(results)
        roc_auc = chosen.metrics.get("roc_auc") if chosen else None
        result = {
            "target": results.spec.target,
            "dataset_sha256": results.dataset.sha256,
            "row_count": results.dataset.rows,
            "feature_count": results.dataset.features,
            "selector": chosen and chosen.selector,
            "classifier": chosen and chosen.classifier,
            "k": chosen and chosen.k,
            "roc_auc": roc_auc.mean if roc_auc else None,
            "metric": summary.metric,
            "score": summary.score and summary.score.mean,
            "basis": summary.basis,
            "summary": summary.model_dump(mode="json", exclude={"verdict"}),
            "model_json": model,
            "document": results.model_dump_json(),
        }
        features = [
            {"selector": selector, **{name: getattr(ranked, name) for name in ranked.__slots__}}
            for selector, ranking in results.rankings.items()
            for ranked in ranking
        ]
        metrics = [{"position": place, **row} for place, row in enumerate(_metric_rows(results))]
        return cls(result, features, metrics)


def _metric_rows(results: Results) -> Iterator[Row]:
    for arm in quoted(results):
        yield from _estimates(arm, {"selector": arm.selector, "k": arm.k, "reference": None})
    for reference in results.references:
        yield from _estimates(reference, {"selector": None, "k": None, "reference": reference.name})


def _estimates(model: Performance, identity: Row) -> Iterator[Row]:
    for validation, metrics in (("internal", model.metrics), ("external", model.external or {})):
        for metric, estimate in metrics.items():
            where = {"classifier": model.classifier, "validation": validation, "metric": metric}
            yield identity | where | {"basis": model.basis} | estimate.model_dump()


def save(session: Session, experiment_id: str, rows: ResultRows) -> None:
    tables = {Result: [rows.result], ResultFeature: rows.features, ResultMetric: rows.metrics}
    for table, values in tables.items():
        if values:
            session.connection().execute(insert(table).values(experiment_id=experiment_id), values)


def document(session: Session, experiment_id: str) -> str:
    """The results as JSON text."""
    text = session.scalar(select(Result.document).filter_by(experiment_id=experiment_id))
    if text is None:
        status = experiments.get(session, experiment_id).status
        raise ConflictError(f"the experiment has no results: its status is {status}")
    return text


def load(session: Session, experiment_id: str) -> Results:
    return Results.model_validate_json(document(session, experiment_id))


def summaries(session: Session, experiment_ids: Collection[str]) -> dict[str, Summary]:
    """By id, for those that have succeeded."""
    query = select(Result.experiment_id, Result.summary)
    rows = session.execute(query.where(Result.experiment_id.in_(experiment_ids)))
    return {experiment_id: Summary.model_validate(summary) for experiment_id, summary in rows}


def background(session: Session, experiment_id: str) -> Background:
    spec = Spec.model_validate(experiments.get(session, experiment_id).spec)
    return Background(captions(session, experiment_id, spec), prior_runs(session, experiment_id))


def prior_runs(session: Session, experiment_id: str) -> int:
    """The project's experiments that finished earlier on the same data, and still exist."""
    runs = select(Result.dataset_sha256, ExperimentRow.project, ExperimentRow.finished_at)
    runs = runs.join(ExperimentRow)
    own = runs.where(ExperimentRow.id == experiment_id).subquery()
    earlier = runs.join(own, own.c.dataset_sha256 == Result.dataset_sha256)
    earlier = earlier.where(ExperimentRow.finished_at < own.c.finished_at)
    earlier = earlier.where(ExperimentRow.project == own.c.project)
    return session.execute(select(func.count()).select_from(earlier.subquery())).scalar_one()


def ranked_features(
    session: Session, experiment_id: str, selector: str, top: int | None = None
) -> Sequence[ResultFeature]:
    """One selector's ranking, without reading the whole document. Empty if there is none."""
    query = select(ResultFeature).filter_by(experiment_id=experiment_id, selector=selector)
    return session.scalars(query.order_by(ResultFeature.rank).limit(top)).all()
