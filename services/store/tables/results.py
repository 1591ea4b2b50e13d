"""Results: the document whole, and its rankings and metrics as the rows behind the SQL views."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from featpick.services.store.tables.base import Base


class OfExperiment:
    experiment_id: Mapped[str] = mapped_column(
        ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True, sort_order=-1
    )


class Result(OfExperiment, Base):
    __tablename__ = "results"

    target: Mapped[str]
    dataset_sha256: Mapped[str]
    row_count: Mapped[int]
    feature_count: Mapped[int]
    metric: Mapped[str | None]  # the primary one
    selector: Mapped[str | None]  # from here to `summary`, the recommendation
    classifier: Mapped[str | None]
    k: Mapped[int | None]
    roc_auc: Mapped[float | None]
    score: Mapped[float | None]
    basis: Mapped[str | None]
    summary: Mapped[dict[str, Any] | None]
    document: Mapped[str]
    model_json: Mapped[str | None]


class ResultFeature(OfExperiment, Base):
    __tablename__ = "result_features"

    selector: Mapped[str] = mapped_column(primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    feature: Mapped[str]
    score: Mapped[float | None]
    selection_frequency: Mapped[float | None]


class ResultMetric(OfExperiment, Base):
    __tablename__ = "result_metrics"

    position: Mapped[int] = mapped_column(primary_key=True)
    selector: Mapped[str | None]
    k: Mapped[int | None]
    reference: Mapped[str | None]  # set in place of `selector` and `k`
    classifier: Mapped[str]
    validation: Mapped[str]  # "internal" or "external"
    metric: Mapped[str]
    mean: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    basis: Mapped[str | None]


class ResultDictionary(OfExperiment, Base):
    """The dictionary of a deleted dataset, which publishing from these results still needs."""

    __tablename__ = "result_dictionaries"

    dataset_id: Mapped[str] = mapped_column(primary_key=True)
    entries: Mapped[dict[str, Any]]  # one for every column, described or not
