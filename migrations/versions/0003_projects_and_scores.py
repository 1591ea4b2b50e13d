"""Projects, keys that expire, who may read a ranking, scores of any metric, and models.

Everything that exists goes to the project `default`. No stored document is rewritten, and
unfinished experiments start again from their plan.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

MOMENT = sa.DateTime(timezone=True)
OLD_BASIS = "CASE WHEN selector IS NULL THEN 'fixed_list' ELSE 'one_of_many' END"


def upgrade() -> None:
    _create_projects()
    _create_rankings()
    _add_columns("api_keys", expires_at=MOMENT)
    _add_columns("datasets", read=sa.JSON)
    _add_columns("experiments", created_by_name=sa.Text, rerun_of=sa.Text, submitted_spec=sa.JSON)
    op.execute("""
        UPDATE experiments
        SET created_by_name = (SELECT k.name FROM api_keys k WHERE k.id = experiments.created_by)
    """)
    _extend_results()
    _extend_versions()
    _add_models()
    _extend_views()
    _plan_unfinished_again()


def _is_sqlite() -> bool:
    return op.get_bind().dialect.name == "sqlite"


def _add_columns(table: str, **kinds: Any) -> None:
    for name, kind in kinds.items():
        op.add_column(table, sa.Column(name, kind))


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _create_projects() -> None:
    projects = op.create_table(
        "projects",
        _required("name"),
        _required("created_by"),
        _required("created_at", MOMENT),
        sa.PrimaryKeyConstraint("name", name="pk_projects"),
    )
    default = {"name": "default", "created_by": "admin", "created_at": datetime.now(UTC)}
    op.bulk_insert(projects, [default])
    for table in ("api_keys", "audit_events", "datasets", "experiments"):
        op.add_column(
            table, sa.Column("project", sa.Text, nullable=False, server_default="default")
        )
    op.create_index("ix_audit_events_project_id", "audit_events", ["project", "id"])
    for table in ("datasets", "experiments"):
        op.drop_index(f"ix_{table}_created_at_id", table)
        op.create_index(f"ix_{table}_project_created_at_id", table, ["project", "created_at", "id"])


def _create_rankings() -> None:
    op.create_table(
        "rankings",
        _required("name"),
        _required("project"),
        sa.Column("withdrawn_because", sa.Text),
        sa.PrimaryKeyConstraint("name", name="pk_rankings"),
    )
    op.execute(
        "INSERT INTO rankings (name, project) SELECT DISTINCT name, 'default' FROM ranking_versions"
    )
    op.create_table(
        "ranking_readers",
        _required("name"),
        _required("project"),
        sa.PrimaryKeyConstraint("name", "project", name="pk_ranking_readers"),
        sa.ForeignKeyConstraint(["name"], ["rankings.name"], "fk_ranking_readers_name"),
    )
    _add_columns("ranking_moves", readers=sa.JSON)


def _extend_results() -> None:
    _add_columns("results", metric=sa.Text, score=sa.Double, basis=sa.Text, summary=sa.JSON)
    _add_columns("result_metrics", basis=sa.Text)
    op.execute(f"UPDATE result_metrics SET basis = {OLD_BASIS}")
    for key, document in _documents("results", "experiment_id"):
        summary = _summary(document)
        score = summary["score"] and summary["score"]["mean"]
        changed = {"metric": "roc_auc", "score": score, "basis": summary["basis"]}
        _update("results", key, changed | {"summary": json.dumps(summary)})


def _summary(document: dict[str, Any]) -> dict[str, Any]:
    """What lists show of a recommendation that 0.1.0 made."""
    chosen = document["recommendation"] or {}
    unflattered = "later_rows" if document["validation"]["scheme"] == "time" else "nested"
    basis = "one_of_many" if chosen.get("selection_biased") else unflattered
    return {
        "k": chosen.get("k"),
        "inputs_required": chosen.get("inputs_required"),
        "always_include": chosen.get("always_include", []),
        "metric": "roc_auc",
        "score": chosen["metrics"]["roc_auc"] if chosen else None,
        "basis": basis if chosen else None,
        "contrasts": chosen.get("contrasts", []),
        "has_external_data": document["validation"]["external"] is not None,
    }


def _extend_versions() -> None:
    table = "ranking_versions"
    _add_columns(table, experiment=sa.Text, positive=sa.Text)
    _add_columns(table, metric=sa.Text, score=sa.Double, basis=sa.Text)
    _add_columns(table, published_by_id=sa.Text, idempotency_key=sa.Text, request_hash=sa.Text)
    op.create_index(f"ix_{table}_experiment", table, ["experiment"])
    with _updates_allowed(table):
        op.execute(f"UPDATE {table} SET metric = 'roc_auc', score = roc_auc, basis = {OLD_BASIS}")
        for key, document in _documents(table, "name", "version"):
            origin = document["provenance"]
            changed = {name: origin[name] for name in ("experiment", "published_by_id")}
            _update(table, key, changed | {"positive": document["positive"]})


def _add_models() -> None:
    _add_columns("results", model_json=sa.Text)
    _add_columns("ranking_versions", model_json=sa.Text)
    _add_columns("experiments", ranking=sa.Text, ranking_version=sa.Integer)
    table = "validation_results"
    op.create_table(
        table,
        _required("experiment_id"),
        _required("document"),
        sa.Column("recalibrated", sa.Text),
        sa.PrimaryKeyConstraint("experiment_id", name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], f"fk_{table}_experiment_id", ondelete="CASCADE"
        ),
    )


def _documents(table: str, *key: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Each row's key and parsed document, one at a time, since documents can be large."""
    rows = sa.table(table, *map(sa.column, (*key, "document")))
    connection = op.get_bind()
    for found in connection.execute(sa.select(*(rows.c[name] for name in key))).all():
        own = sa.select(rows.c.document).filter_by(**found._asdict())
        yield found._asdict(), json.loads(connection.execute(own).scalar_one())


def _update(table: str, key: dict[str, Any], values: dict[str, Any]) -> None:
    changes = ", ".join(f"{name} = :{name}" for name in values)
    own = " AND ".join(f"{name} = :{name}" for name in key)
    op.get_bind().execute(sa.text(f"UPDATE {table} SET {changes} WHERE {own}"), key | values)


@contextmanager
def _updates_allowed(table: str) -> Iterator[None]:
    """Lift an append-only table's guard inside this transaction, to fill its new columns."""
    if _is_sqlite():
        guard = _sqlite_definition(f"{table}_guard_update")
        op.execute(f"DROP TRIGGER {table}_guard_update")
        yield
        op.execute(guard)
    else:
        op.execute(f"ALTER TABLE {table} DISABLE TRIGGER {table}_guard")
        yield
        op.execute(f"ALTER TABLE {table} ENABLE TRIGGER {table}_guard")


def _sqlite_definition(name: str) -> str:
    query = sa.text("SELECT sql FROM sqlite_master WHERE name = :name")
    return str(op.get_bind().execute(query, {"name": name}).scalar_one())


def _extend_views() -> None:
    _replace_view(
        "experiment_overview",
        """
        SELECT e.id AS experiment_id, e.name, e.status, e.error_code, e.error_message,
               e.created_by, e.created_at, e.started_at, e.finished_at,
               r.target, r.dataset_sha256, r.row_count, r.feature_count,
               r.selector, r.classifier, r.k, r.roc_auc,
               r.metric, r.score, r.basis, e.project
        FROM experiments e LEFT JOIN results r ON r.experiment_id = e.id
        WHERE e.ranking IS NULL
        """,
    )
    _replace_view(
        "ranked_features",
        """
        SELECT experiment_id, selector, rank, feature, score, selection_frequency, e.project
        FROM result_features JOIN experiments e ON e.id = experiment_id
        """,
    )
    _replace_view(
        "evaluation_metrics",
        """
        SELECT experiment_id, selector, k, reference, classifier, validation, metric,
               mean, low, high, basis, e.project
        FROM result_metrics JOIN experiments e ON e.id = experiment_id
        """,
    )
    parts = map(_published_features, ("always_include", "features"))
    _replace_view("published_rankings", " UNION ALL ".join(parts))


def _published_features(part: str) -> str:
    if _is_sqlite():
        rows, value = f"json_each(v.document, '$.{part}')", "json_extract(f.value, '$.{}')".format
    else:
        rows = f"json_array_elements(CAST(v.document AS json) -> '{part}')"
        value = "f.value ->> '{}'".format
    return f"""
        SELECT v.name, v.version,
               r.withdrawn_because IS NULL
               AND v.version = (SELECT m.version FROM ranking_moves m WHERE m.name = v.name
                                ORDER BY m.sequence DESC LIMIT 1) AS is_current,
               v.target, v.selector, v.reference, v.classifier, v.k, v.roc_auc,
               CAST({value("rank")} AS integer) AS rank,
               {value("feature")} AS feature,
               CAST({value("score")} AS double precision) AS score,
               CAST({value("selection_frequency")} AS double precision) AS selection_frequency,
               {value("label")} AS label, {value("unit")} AS unit, {value("codings")} AS codings,
               v.published_by, v.published_at, v.reason,
               v.metric, v.score AS metric_score, v.basis, r.project
        FROM ranking_versions v JOIN rankings r ON r.name = v.name, {rows} f
    """


def _replace_view(name: str, query: str) -> None:
    """New columns go last, so that Postgres keeps the grants and views that rest on this one."""
    if _is_sqlite():
        op.execute(f"DROP VIEW {name}")
    op.execute(f"CREATE {'' if _is_sqlite() else 'OR REPLACE'} VIEW {name} AS {query}")


def _plan_unfinished_again() -> None:
    """Steps, and what they hand to each other, are private to a release. Snapshots are kept."""
    planned = "status IN ('queued', 'running') AND tasks_total IS NOT NULL"
    own = f"experiment_id IN (SELECT id FROM experiments WHERE {planned})"
    op.execute(f"DELETE FROM step_outputs WHERE {own}")
    op.execute(f"DELETE FROM tasks WHERE {own} AND kind IN ('step', 'results')")
    op.execute(f"UPDATE tasks SET state = 'ready' WHERE {own} AND kind = 'plan'")
    op.execute(f"""
        UPDATE experiments SET status = 'queued', tasks_total = NULL, tasks_done = (
            SELECT count(*) FROM tasks t WHERE t.experiment_id = experiments.id AND t.state = 'done'
        ) WHERE {planned}
    """)
