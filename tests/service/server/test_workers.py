from contextlib import contextmanager

import psutil
import pytest

from tests.api import Api, until
from tests.load import refit_constant
from tests.servers import server


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    with server("--workers", 2, data_dir=tmp_path_factory.mktemp("store")) as api:
        parent = psutil.Process(api.process.popen.pid)

        def workers():
            found = [child for child in parent.children() if child.net_connections()]
            return len(found) == 2 and found

        api.workers = until(workers)
        yield api


@contextmanager
def client_of(api, number):
    """With the other worker stopped, a new connection can only go to this one."""
    worker, other = api.workers[number], api.workers[1 - number]
    other.suspend()
    with Api(str(api.base_url)) as client:
        try:
            address = (
                client.get("/health/live")
                .extensions["network_stream"]
                .get_extra_info("client_addr")
            )
        finally:
            other.resume()
        assert address in [link.raddr for link in worker.net_connections()]
        yield client


def predicted_rows(api):
    return float(
        api.get("/metrics").text.partition("\nnearfit_predicted_rows_total ")[2].split()[0]
    )


def test_each_worker_serves_what_the_other_fitted(two):
    for version in (1, 2):
        with client_of(two, version % 2) as writer:
            refit_constant(writer, "m", version)
        with client_of(two, 1 - version % 2) as reader:
            assert until(lambda v=version: reader.predict("m", [[1]])["predictions"] == [v], 10)


def test_metrics_sum_over_the_workers(two):
    refit_constant(two, "line", 1)
    before = predicted_rows(two)
    for number, n_rows in enumerate((3, 4)):
        with client_of(two, number) as client:
            client.predict("line", [[1]] * n_rows)
    assert predicted_rows(two) == before + 7
