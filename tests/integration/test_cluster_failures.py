"""A cluster that fails is named, and holds no place that other fits need."""

import pytest

from tests.api import ASYNC, ok, refusal, serving, until
from tests.backends import dask_cluster, stalled, without_nearfit
from tests.data import HOMES
from tests.load import gauge
from tests.slow_fit import running_slow_fit


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), "1GB") as client:
        yield client


@pytest.fixture
def api(dask, tmp_path):
    with serving(data_dir=tmp_path, scheduler=dask.scheduler.address) as api:
        api.upload("homes", HOMES)
        yield api


def test_a_cancelled_fit_frees_its_place_while_the_scheduler_is_stalled(dask, api, monkeypatch):
    monkeypatch.setattr("nearfit.runtime.scheduler.SILENCE_SECONDS", 3600)
    midway = running_slow_fit(api)
    until(lambda: any(dask.processing().values()))
    with stalled(dask.process):
        beginning = api.job_in({"running"}, ok(api.try_fit("m", "homes", "price", headers=ASYNC)))
        for job in (midway, beginning):
            ok(api.delete(f"/v1/jobs/{job['id']}"))
        assert until(lambda: gauge(api, "fits") == 0)
    assert api.fit("m", "homes", "price")["version"] == 1


def test_fits_give_up_on_a_stalled_scheduler_and_work_once_it_is_back(dask, api, monkeypatch):
    midway = running_slow_fit(api)
    until(lambda: any(dask.processing().values()))
    with monkeypatch.context() as patch:
        patch.setattr("nearfit.runtime.scheduler.SILENCE_SECONDS", 2)
        with stalled(dask.process):
            refusal(api.try_fit("m", "homes", "price"), 503, "cluster_unavailable")
            assert api.finished(midway)["error"]["code"] == "cluster_unavailable"
    assert api.fit("m", "homes", "price")["version"] == 1


def test_a_scheduler_that_stalls_before_the_first_fit_is_given_up_too(dask, api, monkeypatch):
    with monkeypatch.context() as patch, stalled(dask.process):
        patch.setattr("nearfit.runtime.scheduler.SILENCE_SECONDS", 2)
        refusal(api.try_fit("m", "homes", "price"), 503, "cluster_unavailable")
    assert api.fit("m", "homes", "price")["version"] == 1


def test_workers_without_nearfit_and_a_scheduler_that_has_died_are_named(tmp_path):
    with (
        dask_cluster(tmp_path, "1GB", without_nearfit(tmp_path)) as dask,
        serving(data_dir=tmp_path / "store", scheduler=dask.scheduler.address) as api,
    ):
        api.upload("homes", HOMES)
        problem = refusal(api.try_fit("m", "homes", "price"), 503, "cluster_unavailable")
        assert "nearfit on every worker" in problem["detail"]
        dask.close()
        dask.process.kill()
        refusal(api.try_fit("m", "homes", "price"), 503, "cluster_unavailable")
