"""Format 1. A revision's name is the format version that it leads to."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _create(table: str, key: int, optional: tuple[str, ...] = (), /, **types: Any) -> sa.Table:
    """The first `key` columns are the primary key."""
    columns = [
        sa.Column(name, kind, primary_key=i < key, nullable=name in optional, autoincrement=False)
        for i, (name, kind) in enumerate(types.items())
    ]
    return op.create_table(table, *columns)


def upgrade() -> None:
    text, whole, real = sa.Text, sa.BigInteger, sa.Double
    store = _create("store", 1, id=text, generation=whole)
    op.bulk_insert(store, [{"id": uuid.uuid4().hex, "generation": 0}])
    _create("files", 1, name=text, sha256=text)
    _create("leases", 1, id=text, files=text, owner=text, heartbeat=real)
    _create("datasets", 1, name=text, revision=whole, description=text, warnings=text)
    _create("parts", 2, dataset=text, first_row=whole, n_rows=whole, memory_bytes=whole, file=text)
    _create(
        "models",
        1,
        ("live_version",),
        name=text,
        last_version=whole,
        live_version=whole,
        promotions=whole,
    )
    _create(
        "versions",
        2,
        name=text,
        version=whole,
        facts_file=text,
        arrays_file=text,
        memory_bytes=whole,
        interface=text,
        description=text,
    )
    _create(
        "jobs",
        1,
        ("result", "error"),
        id=text,
        state=text,
        progress=real,
        result=text,
        error=text,
        owner=text,
        heartbeat=real,
    )
    _create("replies", 1, key_sha256=text, request_sha256=text, reply=text, created=real)
