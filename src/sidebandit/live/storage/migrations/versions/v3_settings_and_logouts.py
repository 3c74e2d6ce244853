"""The page's settings, and ended logins. The log may now hold dates, withdrawals, ties and inserted rounds."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "sidebandit_order_settings",
        sa.Column("layout", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("options", sa.Text, nullable=False),
        if_not_exists=True,  # release 0.2 made it when the page first saved its settings
    )
    op.create_table("sidebandit_logouts", sa.Column("login", sa.Text, primary_key=True))
