"""Experiments, their log and their state."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    def experiment() -> sa.Column[int]:
        return sa.Column("experiment", sa.Integer, sa.ForeignKey("sidebandit_experiments.id"), primary_key=True)

    op.create_table(
        "sidebandit_experiments",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("definition", sa.Text, nullable=False),
    )
    op.create_table(
        "sidebandit_events",
        experiment(),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("decision", sa.BigInteger),
        sa.Column("request", sa.Text),
        sa.Column("policy", sa.Text),
        sa.Column("policy_version", sa.Integer),
        sa.Column("data", sa.Text, nullable=False),
    )
    op.create_index("sidebandit_events_by_decision", "sidebandit_events", ["experiment", "decision"])
    keyed = sa.text("request IS NOT NULL")
    op.create_index(
        "sidebandit_events_by_request",
        "sidebandit_events",
        ["experiment", "request"],
        unique=True,
        sqlite_where=keyed,
        postgresql_where=keyed,
    )
    op.create_table(
        "sidebandit_states",
        experiment(),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("events", "defined_at", "asked", "told", "expired")
        ),
        sa.Column("memory", sa.LargeBinary, nullable=False),
    )
