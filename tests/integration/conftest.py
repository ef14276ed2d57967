import uuid

import pytest


@pytest.fixture(scope="session")
def postgres():
    from tests.backends import postgres_server  # Only these tests need the cluster extra.

    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    from tests.backends import s3_server

    with s3_server(tmp_path_factory.mktemp("s3")) as url:
        yield url


@pytest.fixture
def store(postgres, bucket):
    """The settings of an empty store on PostgreSQL and S3."""
    return {"database_url": postgres.new_database(), "files_url": f"{bucket}/{uuid.uuid4().hex}"}
