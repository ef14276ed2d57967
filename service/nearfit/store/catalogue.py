"""Transactions on the catalogue: SQLite in memory or on disk, or PostgreSQL."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from nearfit.store import schema
from nearfit_core.base.errors import Busy, Conflict, NearfitError, OutOfRoom

logger = logging.getLogger("nearfit")

WAIT_SECONDS = 15
MIGRATION_LOCK = 0x6E656172
# A database that has gone silent must look down within seconds, not after TCP's quarter hour.
POSTGRES_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5}


class Catalogue:
    def __init__(self, url: sa.URL | None) -> None:
        """With no URL it lives in memory."""
        self._is_sqlite = url is None or url.get_backend_name() == "sqlite"
        self._engine = _engine(url)
        # SQLite's own waiting sleeps and retries; threads queue better on a lock.
        self._write_lock: AbstractContextManager[Any] = (
            threading.RLock() if self._is_sqlite else nullcontext()
        )
        self._read_lock = self._write_lock if url is None else nullcontext()
        # Seconds since 1970 by the database's clock, which every replica shares.
        self.now: sa.ColumnElement[float] = sa.literal_column(
            "((julianday('now') - 2440587.5) * 86400)"
            if self._is_sqlite
            else "extract(epoch from clock_timestamp())",
            sa.Double,
        )
        try:
            self._migrate()
            with self.reading() as connection:
                self.store_id: str = connection.execute(sa.select(schema.store.c.id)).scalar_one()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Sees one moment throughout."""
        begin = "BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._read_lock, self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def writing(self, announce: bool = False) -> Iterator[sa.Connection]:
        """Alone among all writers, and on disk when it ends. `announce` tells the replicas."""
        # A replica that freezes inside a write must not hold up the others for ever.
        patience = f"SET LOCAL idle_in_transaction_session_timeout = '{WAIT_SECONDS}s'"
        begin = "BEGIN IMMEDIATE" if self._is_sqlite else patience
        with self._write_lock, self._transaction(begin) as connection:
            generation = schema.store.c.generation + int(announce)
            connection.execute(sa.update(schema.store).values(generation=generation))
            yield connection

    def generation(self) -> int:
        with self.reading() as connection:
            return int(connection.execute(sa.select(schema.store.c.generation)).scalar_one())

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with _named_failures(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _migrate(self) -> None:
        with self.reading() as connection:
            if _is_current(connection):
                return
        from alembic import command, config  # Slow to import, and seldom needed.

        lock = f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})"
        if self._is_sqlite:
            with _named_failures(), self._engine.connect() as connection:
                # Deleting gives space back, and readers never wait for a writer.
                connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with _migrating, self._transaction("BEGIN IMMEDIATE" if self._is_sqlite else lock) as own:
            settings = config.Config(attributes={"connection": own})
            folder = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(settings, "head")


_migrating = threading.Lock()  # Alembic keeps its context in module globals.


def _is_current(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table("alembic_version"):
        return False
    found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if found not in [str(version) for version in range(1, schema.FORMAT_VERSION + 1)]:
        raise Conflict(
            "newer_store",
            f"This store has format {found}, from a newer release; this release reads formats up "
            f"to {schema.FORMAT_VERSION}. Nothing was changed. Upgrade nearfit to open it.",
        )
    return bool(found == str(schema.FORMAT_VERSION))


def _engine(url: sa.URL | None) -> sa.Engine:
    if url is not None and url.get_backend_name() != "sqlite":
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={k: v for k, v in POSTGRES_TIMEOUTS.items() if k not in url.query},
            pool_pre_ping=True,
            pool_timeout=WAIT_SECONDS,
            hide_parameters=True,
        )
    engine = sa.create_engine(
        url or "sqlite://",
        # With no isolation level the driver leaves BEGIN to us.
        connect_args={"isolation_level": None, "check_same_thread": False, "timeout": WAIT_SECONDS},
        poolclass=sa.StaticPool if url is None else sa.QueuePool,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def sync_every_commit(connection: Any, _: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")

    return engine


@contextmanager
def _named_failures() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        if isinstance(error, sa.exc.IntegrityError | sa.exc.ProgrammingError | sa.exc.DataError):
            raise
        raise _failure(getattr(error, "orig", error)) from error


def _failure(cause: BaseException) -> NearfitError:
    sqlite_name, sql_state = getattr(cause, "sqlite_errorname", ""), getattr(cause, "sqlstate", "")
    if sqlite_name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_WRITE") or (
        sql_state == "53100"
    ):
        return disk_full()
    logger.debug("The catalogue failed: %s", cause)
    return Busy(
        "catalogue_unavailable",
        "The catalogue database is not answering. Loaded models still predict. Try again; "
        "send an Idempotency-Key with fits and appends to make that safe.",
    )


def disk_full() -> OutOfRoom:
    return OutOfRoom(
        "disk_full",
        "The store's disk is full, so nothing was changed. "
        "Delete datasets or model versions, or give the store more space.",
    )
