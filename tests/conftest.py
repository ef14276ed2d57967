import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import nearfit_core  # noqa: F401  (loads BLAS, so that it can be pinned)

pytest.register_assert_rewrite("tests.api")
threadpool_limits(1, "blas")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
