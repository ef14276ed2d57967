"""Work on a Dask cluster equals work on one machine."""

import io
import os
import signal

import numpy as np
import polars as pl
import pytest

from tests.api import ASYNC, ok, serving, until
from tests.backends import dask_cluster
from tests.data import HOMES
from tests.matching import assert_holds
from tests.service.operations.test_every_kind import SPECS, answers, fit_all

WORKER_BYTES = 700 * 10**6
FEATURES, PART_ROWS = 40, 250_000
N_PARTS = 4 * WORKER_BYTES // (8 * (FEATURES + 1) * PART_ROWS) + 1
SINE = {"kind": "additive", "function": "sine", "p": 1}


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), WORKER_BYTES) as client:
        yield client


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """The servers have no more room for the large table than the workers have."""
    return {"data_dir": tmp_path_factory.mktemp("store"), "memory_budget_bytes": WORKER_BYTES}


@pytest.fixture(scope="module")
def alone(settings):
    with serving(**settings) as api:
        api.upload("homes", HOMES)
        yield api


@pytest.fixture(scope="module")
def clustered(dask, settings, alone):
    with serving(**settings, scheduler=dask.scheduler.address) as api:
        yield api


@pytest.fixture(scope="module")
def large(alone):
    """Appends the large table, and returns its coefficients from the normal equations."""
    random, gram = np.random.default_rng(0), 0
    for part in range(N_PARTS):
        x = random.normal(size=(PART_ROWS, FEATURES))
        y = 5 + x @ np.arange(1, FEATURES + 1) + random.normal(size=PART_ROWS)
        whole = np.column_stack([np.ones(PART_ROWS), x, y])
        gram += whole.T @ whole
        pl.DataFrame(x).with_columns(y=y).write_ipc_stream(body := io.BytesIO())
        send = alone.append if part else alone.try_upload
        ok(send("large", body.getvalue(), format="arrow"))
    return np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])


@pytest.fixture(scope="module")
def one_machine_fit(alone, large):
    return alone.fit("large-alone", "large", "y")


def tasks_run(dask):
    return sum(dask.run(lambda dask_worker: dask_worker.state.executed_count).values())


def assert_same_fit(model, wanted):
    for field in ("coefficients", "statistics"):
        assert_holds(model[field], wanted[field], 1e-10)


def test_every_kind_fits_on_the_workers(dask, clustered):
    before = tasks_run(dask)
    fit_all(clustered)
    assert tasks_run(dask) >= before + len(SPECS)
    with serving() as local:
        fit_all(local)
        for name in SPECS:
            assert_holds(answers(clustered, name), answers(local, name), 1e-9)


@pytest.mark.parametrize(
    ("options", "n_tasks"),
    [
        ({"kind": "knn", "validation": {"method": "time", "column": "age"}}, 6),
        ({"kind": "linear", "validation": {"method": "loo"}}, 1),
        ({"kind": "auto", "effort": "quick"}, 1),
    ],
)
def test_a_fit_on_the_workers_is_validated(dask, clustered, alone, options, n_tasks):
    before = tasks_run(dask)
    found = clustered.fit("validated", "homes", "price", **options)["validation"]
    assert tasks_run(dask) >= before + n_tasks
    assert_holds(found, alone.fit("validated", "homes", "price", **options)["validation"], 1e-6)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "comparisons",
            {
                "dataset": "homes",
                "target": "price",
                "candidates": [{"kind": "linear"}, {"kind": "knn"}],
            },
        ),
        (
            "theory/bias-variance",
            {"population": SINE, "fit": {"kind": "knn", "k": 3}, "n": 50, "repeats": 20},
        ),
        (
            "theory/learning-curve",
            {"population": SINE, "fit": {"kind": "linear"}, "sizes": [20, 40], "repeats": 4},
        ),
    ],
)
def test_folds_and_repeats_run_on_the_workers(dask, clustered, alone, path, body):
    before = tasks_run(dask)
    reply = ok(clustered.post(f"/v1/{path}", json=body))
    assert tasks_run(dask) > before
    assert_holds(reply, ok(alone.post(f"/v1/{path}", json=body)), 1e-10)


def test_a_refusal_on_a_worker_arrives_as_itself(clustered, alone):
    replies = [api.try_fit("never", "homes", "price", "knn", k=99) for api in (clustered, alone)]
    assert replies[0].json() == replies[1].json()


def test_one_machine_streams_a_table_larger_than_its_memory(one_machine_fit, large):
    estimates = [term["estimate"] for term in one_machine_fit["coefficients"]]
    assert estimates == pytest.approx(large, rel=1e-10)


def test_two_workers_fit_four_times_their_memory(dask, clustered, one_machine_fit):
    workers = dask.run(os.getpid)
    assert_same_fit(clustered.fit("large", "large", "y"), one_machine_fit)
    assert dask.run(os.getpid) == workers


def test_ridge_is_the_same_on_the_workers(clustered, alone, large):
    ridge = {"ridge": 1e6, "features": ["column_0", "column_1"]}
    assert_same_fit(*(api.fit("ridge", "large", "y", **ridge) for api in (clustered, alone)))


def test_a_fit_survives_a_worker_killed_halfway(dask, clustered, one_machine_fit):
    victim = next(iter(dask.run(os.getpid).values()))
    job = ok(clustered.try_fit("large", "large", "y", headers=ASYNC), 202)
    until(lambda: clustered.job_in({"running"}, job)["progress"] > 0.3, 240)
    os.kill(victim, signal.SIGKILL)
    assert_same_fit(clustered.finished(job)["result"], one_machine_fit)


@pytest.mark.parametrize("where", ["alone", "clustered"])
def test_what_needs_all_the_rows_is_refused(request, large, where):
    reply = request.getfixturevalue(where).try_fit("near", "large", "y", "knn", k=3)
    assert (reply.status_code, reply.json()["code"]) == (507, "memory_budget")
    assert "Use fewer rows or columns" in reply.json()["detail"]
