"""PostgreSQL as people really run it."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa

from nearfit.store import upgrading
from nearfit_core.base.errors import NearfitError
from tests.api import ok, refusal, serving, until
from tests.load import refit_constant
from tests.service.store.test_failures import FOREIGN_TABLES
from tests.service.store.test_migration import *  # noqa: F403
from tests.service.store.test_migration import sample_rows


@pytest.fixture
def store(postgres, tmp_path):
    return {"database_url": postgres.new_database(), "files_url": str(tmp_path / "files")}


@pytest.fixture
def old_store(store, copy):
    """The sample's rows, in the tables that format 1 made."""
    engine = sa.create_engine(changed(store, drivername="postgresql+psycopg")["database_url"])
    with engine.begin() as connection:
        upgrading.migrate(connection, "1")
        connection.exec_driver_sql("DELETE FROM store")
        for name, rows in sample_rows(copy).items():
            for row in rows:
                connection.execute(sa.table(name, *map(sa.column, row)).insert().values(row))
    engine.dispose()
    return store | {"files_url": str(copy / "files")}


def changed(store, **parts):
    return store | {"database_url": str(sa.make_url(store["database_url"]).set(**parts))}


def run(store, statement):
    with psycopg.connect(store["database_url"], autocommit=True) as connection:
        connection.execute(statement)


def assert_takes_writes_at_once(store):
    with serving(**store) as first, serving(**store) as second, ThreadPoolExecutor(6) as pool:

        def write(number):
            api = [first, second][number % 2]
            api.upload(f"t{number}", {"x": [0, 1, 2], "y": [0, 1, 3]})
            return api.fit("m", f"t{number}", "y")["version"]

        assert sorted(pool.map(write, range(40))) == list(range(1, 41))


def start_up_refusal(store):
    with pytest.raises(NearfitError) as raised, serving(**store):
        pass
    return raised.value.code


def test_behind_a_pooler_in_transaction_mode(store, postgres):
    with postgres.pooler() as port:
        assert_takes_writes_at_once(changed(store, port=port))


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_under_a_stricter_default_isolation(store, level):
    name = sa.make_url(store["database_url"]).database
    run(store, f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'")
    assert_takes_writes_at_once(store)


@pytest.mark.parametrize("statement", FOREIGN_TABLES)
def test_another_applications_database_is_refused_and_a_schema_of_it_is_not(store, statement):
    run(store, f"{statement}; CREATE SCHEMA ml")
    assert start_up_refusal(store) == "foreign_database"
    with serving(**changed(store, query={"options": "-csearch_path=ml"})) as api:
        refit_constant(api, "m", 1)


def test_a_user_without_rights_is_told_so(store):
    run(store, f"CREATE ROLE {(guest := f'guest_{uuid.uuid4().hex}')} LOGIN")
    run(store, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert start_up_refusal(changed(store, username=guest)) == "database_rights"
    with serving(**store):
        assert start_up_refusal(changed(store, username=guest)) == "database_rights"


def test_a_frozen_database_shows_in_readiness_and_holds_no_request_for_ever(store, postgres):
    with serving(**store) as api:
        refit_constant(api, "m", 1)
        with postgres.frozen():
            assert until(lambda: ok(api.get("/health/ready"))["catalogue"] is False)
            refusal(api.get("/v1/models"), 503, "catalogue_unavailable")
            assert api.predict("m", [[1]])["predictions"] == [1]
        assert until(lambda: ok(api.get("/health/ready"))["catalogue"])
        refit_constant(api, "m", 2)
