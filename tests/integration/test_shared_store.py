"""The store's tests again, on PostgreSQL and S3."""

import pytest

from tests.api import serving
from tests.data import HOMES
from tests.service.registry.test_versions import *  # noqa: F403
from tests.service.store.test_store import *  # noqa: F403


@pytest.fixture
def api(store):
    with serving(**store) as api:
        api.upload("homes", HOMES)
        yield api
