"""Format 2: identities for datasets, what each job is, and when each model last changed.

No file changes. Those of format 1 lack what later models hold, and are read as they are.
"""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def _add_required(table: str, column: str, kind: Any, value: str) -> None:
    """`value` is the SQL that fills the rows already there."""
    op.add_column(table, sa.Column(column, kind))
    op.execute(f"UPDATE {table} SET {column} = {value}")
    with op.batch_alter_table(table) as altering:
        altering.alter_column(column, nullable=False)


def upgrade() -> None:
    _add_required("datasets", "identity", sa.Text, "''")
    connection = op.get_bind()
    identify = sa.text("UPDATE datasets SET identity = :identity WHERE name = :name")
    for name in connection.scalars(sa.text("SELECT name FROM datasets")).all():
        connection.execute(identify, {"identity": uuid.uuid4().hex, "name": name})
    op.add_column("versions", sa.Column("trained_on", sa.Text))
    op.add_column("replies", sa.Column("identity", sa.Text))

    _add_required("models", "generation", sa.BigInteger, "0")
    op.create_index("models_by_generation", "models", ["generation"])

    _add_required("jobs", "created", sa.Double, "heartbeat")
    op.add_column("jobs", sa.Column("operation", sa.Text))
    op.add_column("jobs", sa.Column("model", sa.Text))
    op.create_index("jobs_by_created", "jobs", ["created"])
