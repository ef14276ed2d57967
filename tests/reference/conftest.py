from tests.service.conftest import api  # noqa: F401
