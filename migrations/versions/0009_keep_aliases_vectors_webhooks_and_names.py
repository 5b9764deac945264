"""Keep aliases, vectors, webhooks and names, and what a model takes over from a deleted job."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

JSON = sa.JSON(none_as_null=True)
WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table in ("corpora", "datasets", "jobs", "word_sets"):
        op.add_column(table, sa.Column("name", sa.Text(), nullable=True))
    op.add_column("models", sa.Column("label", sa.Text(), nullable=True))
    op.add_column("models", sa.Column("margins", JSON, nullable=True))
    op.add_column("models", sa.Column("job_log", JSON, nullable=True))
    _create(
        "aliases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("rollback_model_id", sa.Text(), nullable=True),
        sa.Column("version", WHOLE, nullable=False),
        sa.Column("policy", JSON, nullable=False),
        sa.Column("moved_at", sa.Double(), nullable=False),
        sa.Column("last_move", WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_aliases_model_id"),
        sa.ForeignKeyConstraint(
            ["rollback_model_id"], ["models.id"], name="fk_aliases_rollback_model_id"
        ),
        sa.UniqueConstraint("name", name="uq_aliases_name"),
    )
    _create(
        "moves",
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("model_id", sa.Text(), nullable=False),
        sa.Column("previous_model_id", sa.Text(), nullable=True),
        sa.Column("override", sa.Text(), nullable=True),
        sa.Column("version", WHOLE, nullable=False),
        sa.Column("evidence", JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["alias"], ["aliases.name"], name="fk_moves_alias", ondelete="CASCADE"
        ),
    )
    _create(
        "shards",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("start", WHOLE, nullable=False),
        sa.Column("rows", WHOLE, nullable=False),
        sa.Column("truncated", WHOLE, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.UniqueConstraint("job_id", "start", name="uq_shards_job_id"),
    )
    _create(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("attempts", WHOLE, nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.UniqueConstraint("id", name="uq_webhooks_id"),
    )
    op.create_index("ix_moves_alias", "moves", ["alias"])
    op.create_index("ix_shards_dataset_id", "shards", ["dataset_id"])
    op.create_index("ix_webhooks_due_at", "webhooks", ["due_at"])


def _create(table: str, *parts: Any) -> None:
    op.create_table(
        table,
        sa.Column("seq", WHOLE, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        *parts,
        sa.PrimaryKeyConstraint("seq", name=f"pk_{table}"),
    )
