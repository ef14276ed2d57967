"""nearfit inside another application, and what it tells those who run it."""

from fastapi import FastAPI

from nearfit.app import create_app
from nearfit.settings import Settings
from tests.api import ASYNC, Api, listening, ok
from tests.data import HOMES


def test_the_app_works_under_a_prefix():
    host, app = FastAPI(), create_app(Settings(memory=True))
    host.mount("/ml", app)
    with listening(host) as url, Api(f"{url}/ml") as api:
        api.upload("homes", HOMES)
        reply = api.try_fit("price", "homes", "price", features=["area"], headers=ASYNC)
        assert reply.headers["location"].startswith("/ml/v1/jobs/")
        assert api.finished(reply.json())["state"] == "done"
        assert api.predict("price", [[80]])["predictions"]
        assert ok(api.get("/openapi.json"))["servers"] == [{"url": "/ml"}]
        for page in ("/", "/workbench/main.js", "/docs", "/docs/static/swagger-ui.css"):
            assert api.get(page).status_code == 200
    app.close()


def test_metrics_count_by_route_and_not_by_name(api):
    api.fit("price", "homes", "price", features=["area"])
    api.predict("price", [[80], [90], [100]])
    api.get("/v1/models/never-heard-of-it")
    lines = api.get("/metrics").text.splitlines()
    assert any(
        line.startswith("nearfit_predicted_rows") and line.endswith(" 3.0") for line in lines
    )
    assert not any("never-heard-of-it" in line for line in lines)


def test_a_request_id_is_echoed_or_made(api):
    assert api.get("/v1/models", headers={"x-request-id": "abc"}).headers["x-request-id"] == "abc"
    assert len({api.get("/v1/models").headers["x-request-id"] for _ in range(3)}) == 3
