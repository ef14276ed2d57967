from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.api import ASYNC, Api, ok, refusal, serving, until
from tests.data import HOMES
from tests.slow_fit import draw_wave, try_slow_fit


@pytest.fixture
def narrow():
    with serving(max_running_jobs=1, max_queued_jobs=1) as api:
        draw_wave(api)
        yield api


def test_a_job_ends_with_the_reply_of_the_plain_request(api):
    reply = api.try_fit("later", "homes", "price", headers=ASYNC)
    job = api.finished(ok(reply, 202))
    assert reply.headers["location"].endswith(f"/v1/jobs/{job['id']}")
    assert (job["state"], job["progress"]) == ("done", 1)
    assert job["result"] == ok(api.get("/v1/models/later"))


def test_a_failed_job_holds_the_problem(api):
    job = api.finished(ok(api.try_fit("never", "homes", "price", "knn", ASYNC, k=99), 202))
    assert (job["state"], job["error"]["code"]) == ("failed", "k_too_large")


def test_a_cancelled_fit_stores_nothing_and_frees_its_place(narrow):
    job = narrow.job_in({"running"}, ok(try_slow_fit(narrow), 202))
    ok(narrow.delete(f"/v1/jobs/{job['id']}"))
    assert narrow.finished(job)["state"] == "cancelled"
    narrow.upload("homes", HOMES)
    narrow.fit("quick", "homes", "price")
    refusal(narrow.get("/v1/models/slow"), 404, "model_not_found")


def test_a_client_that_leaves_cancels_its_fit(narrow):
    with Api(str(narrow.base_url)) as impatient, pytest.raises(httpx.ReadTimeout):
        impatient.timeout = 1
        try_slow_fit(impatient, headers=None)
    assert until(lambda: 'nearfit_tasks{lane="fits"} 0' in narrow.get("/metrics").text, 20)
    refusal(narrow.get("/v1/models/slow"), 404, "model_not_found")


def test_a_finished_job_expires_and_its_model_stays():
    with serving(job_expiry_seconds=2) as api:
        api.upload("homes", HOMES)
        job = api.finished(ok(api.try_fit("later", "homes", "price", headers=ASYNC), 202))
        assert until(lambda: api.get(f"/v1/jobs/{job['id']}").status_code == 404)
        assert ok(api.get("/v1/jobs")) == {"items": [], "total": 0}
        assert ok(api.get("/v1/models/later")) == job["result"]


def test_a_full_queue_says_when_to_retry(narrow):
    running = narrow.job_in({"running"}, ok(try_slow_fit(narrow), 202))
    queued = ok(try_slow_fit(narrow), 202)
    reply = try_slow_fit(narrow)
    for job in (queued, running):
        ok(narrow.delete(f"/v1/jobs/{job['id']}"))
    assert (reply.json()["code"], int(reply.headers["retry-after"]) > 0) == ("queue_full", True)


def test_jobs_are_listed_newest_first_with_what_they_are(narrow):
    narrow.upload("homes", HOMES)
    comparison = {"dataset": "homes", "target": "price", "candidates": [{"kind": "linear"}]}
    narrow.finished(ok(narrow.post("/v1/comparisons", json=comparison, headers=ASYNC)))
    sine = {"population": {"kind": "additive", "function": "sine", "p": 1}}
    narrow.finished(ok(narrow.post("/v1/theory/bayes-rate", json=sine, headers=ASYNC)))
    running = narrow.job_in({"running"}, ok(try_slow_fit(narrow), 202))
    queued = ok(try_slow_fit(narrow), 202)

    def listed(**query):
        page = ok(narrow.get("/v1/jobs", params=query))
        return page["total"], [job["id"] for job in page["items"]]

    jobs = ok(narrow.get("/v1/jobs"))["items"]
    filtered = listed(state="queued"), listed(state="running"), listed(limit=1, offset=1)
    for job in (queued, running):
        ok(narrow.delete(f"/v1/jobs/{job['id']}"))
    assert [(job["operation"], job["model"], job["state"]) for job in jobs] == [
        ("fit", "slow", "queued"),
        ("fit", "slow", "running"),
        ("bayes-rate", None, "done"),
        ("comparison", None, "done"),
    ]
    assert filtered == ((1, [queued["id"]]), (1, [running["id"]]), (4, [running["id"]]))
    assert jobs[0] == queued
    age = datetime.now(UTC) - datetime.fromisoformat(queued["created_at"])
    assert abs(age) < timedelta(minutes=10)
    refusal(narrow.get("/v1/jobs?state=asleep"), 422, "invalid_request")
