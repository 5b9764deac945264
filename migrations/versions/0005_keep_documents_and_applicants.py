"""Keep a corpus's whole documents, and count a data set's applicants."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("corpora", sa.Column("documents", WHOLE, nullable=False, server_default="0"))
    op.add_column("corpora", sa.Column("documents_sha256", sa.Text(), nullable=True))
    op.execute("UPDATE corpora SET documents = sentences")  # Their sentences stand in.
    op.add_column("datasets", sa.Column("applicants", WHOLE, nullable=False, server_default="0"))
    op.add_column(
        "datasets",
        sa.Column("columns", sa.JSON(none_as_null=True), nullable=False, server_default="[]"),
    )
