import pytest

from tests.api import serving
from tests.data import HOMES


@pytest.fixture(scope="module")
def api():
    with serving() as api:
        api.upload("homes", HOMES)
        yield api


@pytest.fixture
def store(tmp_path):
    """The settings of an empty store on SQLite and a folder."""
    return {"data_dir": tmp_path, "files_url": str(tmp_path / "files")}
