"""What proxies, probes and other people's clients take for granted."""

import zlib

import pytest

from nearfit.api.replies import ARROW, CSV, JSON
from nearfit.settings import Settings
from tests.api import ASYNC, ok, refusal, serving
from tests.data import HOMES

DEFLATE = {"content-encoding": "deflate"}


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/docs", "/openapi.json", "/workbench/icon.svg", "/health/ready", "/v2"),
        *("/v1/datasets/homes/rows", "/v1/datasets/absent", "/v1/jobs"),
    ],
)
def test_head_answers_as_get_without_the_body(api, path):
    head, get = api.head(path), api.get(path)
    assert (head.status_code, head.content) == (get.status_code, b"")
    for name in ("content-type", "content-length"):
        assert head.headers[name] == get.headers[name]


def test_allow_names_head_beside_get(api):
    assert api.patch("/v1/models").headers["allow"] == "GET, HEAD, POST"
    assert api.head("/v1/comparisons").headers["allow"] == "POST"


@pytest.mark.parametrize("path", ["/v2", "/v1/datasets", "/v1/datasets/homes", "/health/live"])
def test_a_final_slash_needs_no_redirect(api, path):
    assert ok(api.get(f"{path}/"), 200) == ok(api.get(path))


def test_a_page_redirects_without_naming_a_scheme(api):
    assert api.get("/docs/").headers["location"] == "/docs"


@pytest.mark.parametrize("sent", ["", "/ml"], ids=["stripped", "kept"])
def test_behind_a_prefix_every_link_has_it(sent):
    with serving(root_path="ml/") as api:
        ok(api.put(f"{sent}/v1/datasets/homes", content=HOMES.read_bytes()))
        fit = {"name": "m", "dataset": "homes", "target": "price", "kind": "linear"}
        job = api.post(f"{sent}/v1/models", json=fit, headers=ASYNC)
        assert job.headers["location"] == f"/ml/v1/jobs/{ok(job)['id']}"
        assert ok(api.get(f"{sent}/openapi.json"))["servers"] == [{"url": "/ml"}]
        assert api.get(f"{sent}/docs/").headers["location"] == "/ml/docs"
        assert api.get("/ml").headers["location"] == "/ml/"
        for path in ("/", "/workbench/icon.svg", "/docs/static/swagger-ui.css", "/v2/"):
            assert api.get(sent + path).status_code == 200
        assert "error" in api.get(f"{sent}/v2/models/absent").json()


def test_a_prefix_may_be_spelt_like_a_route():
    with serving(root_path="/v1") as api:
        assert ok(api.get("/v1/models")) == {"items": [], "total": 0}


@pytest.mark.parametrize("prefix", ["https://example.com/ml", "//ml", "/a b", "/../ml"])
def test_a_prefix_is_a_plain_path(prefix):
    with pytest.raises(ValueError, match="such as /ml"):
        Settings(root_path=prefix)


@pytest.mark.parametrize(
    ("accept", "wanted"),
    [
        ("*/*", JSON),
        ("application/*", JSON),
        ("text/*", CSV),
        ("text/csv, */*", CSV),
        ("text/csv, application/json", CSV),
        ("text/csv;q=0.5, */*", JSON),
        ("text/csv;charset=utf-8;q=0.9, application/*;q=0.1", CSV),
        ("application/json;q=0, application/*", ARROW),
        ("text/*, text/csv;q=0", JSON),
        ("text/html, application/xml;q=0.9, */*;q=0.8", JSON),
        ("text/csv;q=many", JSON),
    ],
)
def test_accept_follows_the_most_exact_range(api, accept, wanted):
    reply = api.get("/v1/datasets/homes/rows", headers={"accept": accept})
    assert reply.headers["content-type"].partition(";")[0] == wanted


def test_a_deflated_body_is_read(api):
    body = zlib.compress(HOMES.read_bytes())
    ok(api.put("/v1/datasets/deflated", content=body, headers=DEFLATE))
    assert api.rows("deflated") == api.rows("homes")
    api.fit("m", "homes", "price", features=["area"])
    tensor = b'{"inputs": [{"name": "input", "shape": [1, 1], "datatype": "FP64", "data": [80]}]}'
    inferred = ok(api.post("/v2/models/m/infer", content=zlib.compress(tensor), headers=DEFLATE))
    assert inferred["outputs"][0]["data"] == api.predict("m", [[80]])["predictions"]


@pytest.mark.parametrize("body", [b"x\n1\n", zlib.compress(b"x\n1\n")[:-2], zlib.compress(b"") * 2])
def test_a_body_that_is_not_whole_deflate_is_refused(api, body):
    refusal(api.put("/v1/datasets/t", content=body, headers=DEFLATE), 400, "invalid_deflate")


def test_deflate_stops_at_the_limit_and_other_codings_are_named(api):
    bomb = zlib.compress(b" " * 2**25)
    refusal(api.post("/v1/models", content=bomb, headers=DEFLATE), 413, "limit_exceeded")
    brotli = api.put("/v1/datasets/t", content=b"x", headers={"content-encoding": "br"})
    refusal(brotli, 415, "unsupported_encoding")


def test_the_variable_of_a_kubernetes_service_is_no_port(monkeypatch):
    monkeypatch.setenv("NEARFIT_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000
