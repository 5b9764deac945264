"""Keep a model's word maps."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("models", sa.Column("maps", sa.JSON(none_as_null=True), nullable=True))
