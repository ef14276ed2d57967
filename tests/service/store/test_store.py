"""Two replicas on one store. The integration tests run these again on PostgreSQL and S3."""

import time
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

from tests.api import ok, refusal, serving, until
from tests.data import HOMES
from tests.load import gauge, refit_constant
from tests.servers import server
from tests.service.operations.test_every_kind import SPECS, answers, fit_all
from tests.slow_fit import running_slow_fit


@pytest.fixture
def replicas(store):
    with serving(**store) as first, serving(**store) as second:
        yield first, second


def stored_files(store):
    system, folder = fsspec.url_to_fs(store["files_url"])
    system.invalidate_cache()
    return system, system.find(folder)


def answering_version(api, name):
    return api.try_predict(name, [[1]]).json().get("version")


def test_every_kind_predicts_bit_for_bit_on_another_replica(replicas):
    first, second = replicas
    fit_all(first)
    for name in SPECS:
        assert answers(second, name) == answers(first, name)
    assert second.rows("homes") == first.rows("homes")


def test_what_is_new_is_readable_everywhere_at_once(replicas):
    first, second = replicas
    refusal(second.try_predict("m", [[1]]), 404, "model_not_found")
    for version in (1, 2, 3):
        refit_constant(first, "m", version)
        assert second.predict(f"m@{version}", [[1]])["predictions"] == [version]
        assert second.rows("m")[0]["y"] == version


def test_refits_rollbacks_and_deletions_reach_the_other_replica(replicas):
    first, second = replicas
    for version in (1, 2):
        refit_constant(first, "m", version)
        assert until(lambda wanted=version: answering_version(second, "m") == wanted, 10)
    ok(first.put("/v1/models/m/live", json={"version": 1}))
    assert until(lambda: answering_version(second, "m") == 1, 10)
    assert first.delete("/v1/models/m").status_code == 204
    assert until(lambda: second.try_predict("m", [[1]]).status_code == 404, 10)


def test_concurrent_fits_and_appends_on_two_replicas_all_count(replicas):
    replicas[0].upload("grown", {"x": [-2, -1], "y": [-4, -2]})

    def write(index):
        ok(replicas[index % 2].append("grown", {"x": [index], "y": [2 * index]}))
        return replicas[index % 2].fit("race", "grown", "y")["version"]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(write, range(12))) == list(range(1, 13))
    assert sorted(row["x"] for row in replicas[1].rows("grown")) == list(range(-2, 12))


def test_a_retry_on_another_replica_fits_once(replicas):
    replicas[0].upload("homes", HOMES)
    key = {"idempotency-key": "tonight"}
    with ThreadPoolExecutor(2) as pool:
        fits = list(pool.map(lambda api: api.fit("once", "homes", "price", headers=key), replicas))
    assert [model["version"] for model in fits] == [1, 1]


def test_any_replica_reports_and_cancels_a_job(replicas):
    first, second = replicas
    job = second.job_in({"running"}, running_slow_fit(first))
    ok(second.delete(f"/v1/jobs/{job['id']}"))
    assert first.finished(job)["state"] == "cancelled"
    assert until(lambda: 'nearfit_tasks{lane="fits"} 0' in first.get("/metrics").text)


def test_the_job_of_a_dead_replica_fails(store):
    with server(**store) as doomed, serving(**store, replica_timeout_seconds=2) as survivor:
        job = running_slow_fit(doomed)
        time.sleep(3)
        assert survivor.job_in({"running", "failed"}, job)["state"] == "running"
        doomed.process.kill()
        assert survivor.finished(job)["error"]["code"] == "interrupted"


def test_a_table_deleted_under_a_fit_is_kept_until_the_fit_ends(store):
    with serving(**store) as fitter, serving(**store) as deleter:
        job = running_slow_fit(fitter)
        assert deleter.delete("/v1/datasets/wave").status_code == 204
        assert fitter.job_in({"running", "failed"}, job)["state"] == "running"
        ok(fitter.delete(f"/v1/jobs/{job['id']}"))
        assert until(lambda: not stored_files(store)[1])


def test_leftovers_are_collected_and_nothing_else(store):
    with serving(**store) as api:
        refit_constant(api, "m", 1)
    system, needed = stored_files(store)
    system.pipe(f"{needed[0].rpartition('/')[0]}/{'0' * 32}.parquet", b"half a file")
    with serving(**store) as api:
        assert until(lambda: stored_files(store)[1] == needed)
        assert api.predict("m", [[1]])["predictions"] == [1]
        for path in ("models/m", "datasets/m"):
            assert api.delete(f"/v1/{path}").status_code == 204
        assert until(lambda: not stored_files(store)[1])


def test_a_candidate_deleted_on_one_replica_leaves_the_memory_of_the_other(replicas):
    first, second = replicas
    for version in (1, 2):
        refit_constant(first, "m", version)
    assert until(lambda: answering_version(second, "m") == 2, 10)
    assert answering_version(second, "m@1") == 1
    with_both = gauge(second, "loaded")
    assert first.delete("/v1/models/m@1").status_code == 204
    assert until(lambda: gauge(second, "loaded") == with_both / 2, 10)
    refusal(second.try_predict("m@1", [[1]]), 404, "version_not_found")
    assert answering_version(second, "m") == 2


def test_a_replica_started_on_a_store_with_files_reads_those_written_later(store):
    with serving(**store) as writer:
        refit_constant(writer, "m", 1)
        # A process of its own, so that it shares no file system object with the writer.
        with server(**store) as late:
            time.sleep(1)  # Its sweep lists the files, and removes none.
            refit_constant(writer, "m", 2)
            assert late.predict("m@2", [[1]])["predictions"] == [2]
            assert late.rows("m")[0]["y"] == 2


@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_job_id_that_no_database_could_hold_is_not_found(store, method):
    with serving(**store) as api:
        refusal(api.request(method, "/v1/jobs/a%00b"), 404, "job_not_found")
