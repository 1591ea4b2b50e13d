"""Keys, the audit trail, published rankings and their view."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOMENT = sa.DateTime(timezone=True)
APPEND_ONLY = {
    "audit_events": ["id"],
    "ranking_versions": ["name", "version"],
    "ranking_moves": ["name", "sequence"],
}


def upgrade() -> None:
    _create_access()
    _create_rankings()
    if op.get_bind().dialect.name == "sqlite":
        _guard_sqlite()
        _create_view(
            rows="json_each(v.document, '$.{}') f",
            field="json_extract(f.value, '$.{}')",
        )
    else:
        _guard_postgres()
        _create_view(
            rows="json_array_elements(CAST(v.document AS json) -> '{}') f",
            field="f.value ->> '{}'",
        )


def _columns(required: bool, **kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=not required) for name, kind in kinds.items()]


def _create_access() -> None:
    op.create_table(
        "api_keys",
        *_columns(True, id=sa.Text, name=sa.Text, sha256=sa.Text, scope=sa.Text),
        *_columns(True, created_by=sa.Text, created_at=MOMENT),
        *_columns(False, revoked_at=MOMENT),
        sa.PrimaryKeyConstraint("id", name="pk_api_keys"),
        sa.UniqueConstraint("sha256", name="uq_api_keys_sha256"),
    )
    op.create_table(
        "audit_events",
        *_columns(True, id=sa.BigInteger().with_variant(sa.Integer, "sqlite"), time=MOMENT),
        *_columns(False, request_id=sa.Text, actor=sa.Text, actor_name=sa.Text, address=sa.Text),
        *_columns(True, action=sa.Text, outcome=sa.Text),
        *_columns(False, resource=sa.Text, version=sa.Integer, status=sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_audit_events"),
    )


def _create_rankings() -> None:
    op.create_table(
        "ranking_versions",
        *_columns(True, name=sa.Text, version=sa.Integer, target=sa.Text),
        *_columns(False, selector=sa.Text, reference=sa.Text, roc_auc=sa.Double),
        *_columns(True, classifier=sa.Text, k=sa.Integer),
        *_columns(True, published_by=sa.Text, published_at=MOMENT, reason=sa.Text),
        *_columns(True, etag=sa.Text, document=sa.Text),
        sa.PrimaryKeyConstraint("name", "version", name="pk_ranking_versions"),
    )
    op.create_table(
        "ranking_moves",
        *_columns(True, name=sa.Text, sequence=sa.Integer, action=sa.Text),
        *_columns(False, previous=sa.Integer),
        *_columns(True, version=sa.Integer, reason=sa.Text),
        *_columns(True, moved_by=sa.Text, moved_by_id=sa.Text, moved_at=MOMENT),
        sa.PrimaryKeyConstraint("name", "sequence", name="pk_ranking_moves"),
        sa.ForeignKeyConstraint(
            ["name", "version"],
            ["ranking_versions.name", "ranking_versions.version"],
            "fk_ranking_moves_name_version",
        ),
    )


def _guard_sqlite() -> None:
    for table, key in APPEND_ONLY.items():
        # REPLACE removes a row without firing its delete trigger.
        same_key = " AND ".join(f"{column} = NEW.{column}" for column in key)
        replacing = f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {same_key})"
        for event, condition in (("update", ""), ("delete", ""), ("insert", replacing)):
            op.execute(f"""
                CREATE TRIGGER {table}_guard_{event} BEFORE {event} ON {table} {condition}
                BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END
            """)


def _guard_postgres() -> None:
    op.execute("""
        CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only',
                ERRCODE = 'integrity_constraint_violation';
        END $$
    """)
    for table in APPEND_ONLY:
        op.execute(f"""
            CREATE TRIGGER {table}_guard BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}
            FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()
        """)


def _create_view(rows: str, field: str) -> None:
    """The features come from the served document, so the two cannot disagree."""
    value = field.format
    parts = [
        f"""
        SELECT v.name, v.version,
               v.version = (SELECT m.version FROM ranking_moves m WHERE m.name = v.name
                            ORDER BY m.sequence DESC LIMIT 1) AS is_current,
               v.target, v.selector, v.reference, v.classifier, v.k, v.roc_auc,
               CAST({value("rank")} AS integer) AS rank,
               {value("feature")} AS feature,
               CAST({value("score")} AS double precision) AS score,
               CAST({value("selection_frequency")} AS double precision) AS selection_frequency,
               {value("label")} AS label, {value("unit")} AS unit, {value("codings")} AS codings,
               v.published_by, v.published_at, v.reason
        FROM ranking_versions v, {rows.format(part)}
        """
        for part in ("always_include", "features")
    ]
    op.execute(f"CREATE VIEW published_rankings AS {' UNION ALL '.join(parts)}")
