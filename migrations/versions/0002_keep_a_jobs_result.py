"""Keep a job's result."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("result", sa.JSON(none_as_null=True), nullable=True))
