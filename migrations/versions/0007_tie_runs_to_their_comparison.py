"""Tie the runs of a comparison with several seeds to it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("parent_id", sa.Text(), nullable=True))
    op.add_column("jobs", sa.Column("run_count", WHOLE, nullable=False, server_default="0"))
    op.create_index("ix_jobs_parent_id", "jobs", ["parent_id"])
