"""A place for each experiment's model. The log may now hold contexts, graphs and noise levels."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # A column, not a table, so that the privileges which users were granted still do.
    op.add_column("sidebandit_experiments", sa.Column("model", sa.LargeBinary))
