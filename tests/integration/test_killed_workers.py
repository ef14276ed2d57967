import os

import pytest

from nearfit.runtime.cluster import Cluster
from nearfit_core.base.errors import OutOfRoom
from tests.backends import dask_cluster


def test_work_that_kills_every_worker_is_refused_by_name(tmp_path):
    with dask_cluster(tmp_path, 10**9) as dask:
        cluster = Cluster(dask.scheduler.address)
        try:
            with pytest.raises(OutOfRoom) as refused:
                cluster.map(os._exit, [1])
        finally:
            cluster.close()
    assert refused.value.code == "worker_killed"
