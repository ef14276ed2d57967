import os
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from nearfit.server.cli import main
from tests.api import Api, ok, refusal, serving
from tests.data import HOMES

ADMIN, CALLER = "admin-key-of-the-tests", "predict-key-of-the-tests"
ROW = [{"area": 80}]


@pytest.fixture(scope="module")
def admin():
    with serving(ADMIN, admin_keys=[ADMIN], predict_keys=[CALLER]) as api:
        api.upload("homes", HOMES)
        api.fit("price", "homes", "price", "knn", features=["area"])
        yield api


def test_every_route_but_health_needs_a_key(admin):
    paths = ok(admin.get("/openapi.json"))["paths"]
    with Api(admin.base_url) as stranger:
        open_paths = {
            path
            for path, methods in paths.items()
            for method in methods
            if stranger.request(method, path.replace("{", "").replace("}", "")).status_code != 401
        }
    assert open_paths == {"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}


def test_a_wrong_key_is_refused(admin):
    with Api(admin.base_url, "wrong") as stranger:
        refusal(stranger.try_predict("price", ROW), 401, "invalid_key")


def test_a_predict_key_predicts_but_neither_writes_nor_sees_rows(admin):
    with Api(admin.base_url, CALLER) as caller:
        assert caller.predict("price", ROW) == admin.predict("price", ROW)
        ok(caller.get("/v1/models/price/signature"))
        for reply in [
            caller.try_predict("price", ROW, neighbors=True),
            caller.get("/v1/datasets/homes/rows"),
            caller.get("/v1/models/price/plots/fit.svg"),
            caller.try_fit("other", "homes", "price"),
            caller.delete("/v1/models/price"),
        ]:
            refusal(reply, 403, "admin_key_required")


def test_without_keys_another_site_cannot_drive_the_server(api):
    assert api.get("/v1/models", headers={"host": "site.test"}).json()["code"] == "host_not_allowed"
    reply = api.delete("/v1/datasets/homes", headers={"origin": "http://site.test"})
    refusal(reply, 403, "cross_origin")


def test_a_listed_origin_gets_cors_headers():
    origin = "http://app.test"
    with serving(cors_origins=[origin]) as api:
        reply = api.get("/v1/models", headers={"origin": origin})
        assert reply.headers["access-control-allow-origin"] == origin


def test_the_server_will_not_leave_loopback_without_keys(monkeypatch):
    started = []
    monkeypatch.setattr("nearfit.server.process.run", started.append)
    with patch.dict(os.environ):
        ended = CliRunner().invoke(main, ["serve", "--memory", "--host", "0.0.0.0"])
    assert (ended.exit_code, started) == (2, [])
    assert "NEARFIT_ADMIN_KEYS" in ended.stderr
