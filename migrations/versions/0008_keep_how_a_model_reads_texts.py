"""Keep a model's instructions, its way with long texts, and whether it reranks."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("models", sa.Column("instructions", JSON, nullable=True))
    op.add_column("models", sa.Column("long_texts", sa.Text(), nullable=True))
    op.add_column(
        "models", sa.Column("reranks", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("evaluations", sa.Column("other_settings", JSON, nullable=True))
    op.add_column("audits", sa.Column("other_settings", JSON, nullable=True))
