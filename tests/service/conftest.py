import pytest

from tests.api import serving
from tests.data import HOMES


@pytest.fixture(scope="module")
def api():
    with serving() as api:
        api.upload("homes", HOMES)
        yield api
