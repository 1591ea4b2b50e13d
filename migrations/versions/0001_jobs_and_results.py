"""Datasets, the queue, results, and the views of results."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_datasets()
    _create_queue()
    _create_results()
    _create_views()


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _optional(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind)


def _table_of_experiment(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
    op.create_table(
        table,
        _required("experiment_id"),
        *columns,
        sa.PrimaryKeyConstraint("experiment_id", *key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], f"fk_{table}_experiment_id", ondelete="CASCADE"
        ),
    )


def _create_datasets() -> None:
    op.create_table(
        "datasets",
        _required("id"),
        _optional("name"),
        _optional("source"),
        _required("sha256"),
        _required("size_bytes", sa.BigInteger),
        _required("row_count", sa.BigInteger),
        _required("column_count", sa.Integer),
        _required("profile", sa.JSON),
        _optional("dictionary", sa.JSON),
        _required("created_by"),
        _required("created_at", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
    )
    op.create_index("ix_datasets_created_at_id", "datasets", ["created_at", "id"])


def _create_queue() -> None:
    op.create_table(
        "experiments",
        _required("id"),
        _optional("name"),
        _required("spec", sa.JSON),
        _required("status"),
        _required("tasks_done", sa.Integer),
        _optional("tasks_total", sa.Integer),
        _optional("error_code"),
        _optional("error_message"),
        _optional("idempotency_key"),
        _optional("request_hash"),
        _required("created_by"),
        _required("created_at", MOMENT),
        _optional("started_at", MOMENT),
        _optional("finished_at", MOMENT),
        _required("served_at", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_experiments"),
        sa.UniqueConstraint(
            "created_by", "idempotency_key", name="uq_experiments_created_by_idempotency_key"
        ),
    )
    op.create_index("ix_experiments_created_at_id", "experiments", ["created_at", "id"])
    op.create_index("ix_experiments_status", "experiments", ["status"])
    _table_of_experiment(
        "tasks",
        ["position"],
        _required("position", sa.Integer),
        _required("kind"),
        _required("key"),
        _required("stage", sa.Integer),
        _required("queue"),
        _required("state"),
        _required("attempt", sa.Integer),
        _required("crashes", sa.Integer),
        _optional("worker_id"),
        _optional("ready_at", MOMENT),
        _optional("lease_until", MOMENT),
    )
    op.create_index("ix_tasks_state_queue", "tasks", ["state", "queue"])
    _table_of_experiment(
        "step_outputs", ["key"], _required("key"), _required("content", sa.LargeBinary)
    )
    op.create_table(
        "workers",
        _required("id"),
        _required("queue"),
        _required("stopped", sa.Boolean),
        _required("lease_until", MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )


def _create_results() -> None:
    _table_of_experiment(
        "results",
        [],
        _required("target"),
        _required("dataset_sha256"),
        _required("row_count", sa.Integer),
        _required("feature_count", sa.Integer),
        _optional("selector"),
        _optional("classifier"),
        _optional("k", sa.Integer),
        _optional("roc_auc", sa.Double),
        _required("document"),
    )
    _table_of_experiment(
        "result_dictionaries",
        ["dataset_id"],
        _required("dataset_id"),
        _required("entries", sa.JSON),
    )
    _table_of_experiment(
        "result_features",
        ["selector", "rank"],
        _required("selector"),
        _required("rank", sa.Integer),
        _required("feature"),
        _optional("score", sa.Double),
        _optional("selection_frequency", sa.Double),
    )
    _table_of_experiment(
        "result_metrics",
        ["position"],
        _required("position", sa.Integer),
        _optional("selector"),
        _optional("k", sa.Integer),
        _optional("reference"),
        _required("classifier"),
        _required("validation"),
        _required("metric"),
        _optional("mean", sa.Double),
        _optional("low", sa.Double),
        _optional("high", sa.Double),
    )


def _create_views() -> None:
    op.execute("""
        CREATE VIEW experiment_overview AS
        SELECT e.id AS experiment_id, e.name, e.status, e.error_code, e.error_message,
               e.created_by, e.created_at, e.started_at, e.finished_at,
               r.target, r.dataset_sha256, r.row_count, r.feature_count,
               r.selector, r.classifier, r.k, r.roc_auc
        FROM experiments e LEFT JOIN results r ON r.experiment_id = e.id
    """)
    op.execute("""
        CREATE VIEW ranked_features AS
        SELECT experiment_id, selector, rank, feature, score, selection_frequency
        FROM result_features
    """)
    op.execute("""
        CREATE VIEW evaluation_metrics AS
        SELECT experiment_id, selector, k, reference, classifier, validation, metric,
               mean, low, high
        FROM result_metrics
    """)
