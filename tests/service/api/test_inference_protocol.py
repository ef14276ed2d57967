import json

import numpy as np
import pytest

from tests.api import ok

MATRIX = np.array([[80.0, 10.0], [120.0, 35.0]])


@pytest.fixture(scope="module", autouse=True)
def models(api):
    api.fit("price", "homes", "price", features=["area", "age"])
    api.fit("fast", "homes", "sold_fast", "logistic", features=["area", "district"])


def tensor(name, datatype, data):
    return {"name": name, "datatype": datatype, "shape": list(np.shape(data)), "data": data}


def infer(api, model, *inputs):
    return api.post(f"/v2/models/{model}/infer", json={"id": "7", "inputs": inputs})


def infer_binary(api, matrix):
    sent = {"name": "x", "datatype": "FP64", "shape": matrix.shape}
    sent["parameters"] = {"binary_data_size": matrix.nbytes}
    head = json.dumps({"inputs": [sent], "parameters": {"binary_data_output": True}}).encode()
    headers = {"inference-header-content-length": str(len(head))}
    return api.post("/v2/models/price/infer", content=head + matrix.tobytes(), headers=headers)


def test_a_matrix_predicts_as_rows_do(api):
    reply = ok(infer(api, "price", tensor("x", "FP64", MATRIX.tolist())))
    assert reply["id"] == "7"
    assert reply["outputs"][0]["data"] == api.predict("price", MATRIX.tolist())["predictions"]


def test_named_tensors_may_hold_text_and_come_in_any_order(api):
    inputs = [tensor("district", "BYTES", ["Hill"]), tensor("area", "INT64", [80])]
    outputs = {out["name"]: out["data"] for out in ok(infer(api, "fast", *inputs))["outputs"]}
    plain = api.predict("fast", [{"area": 80, "district": "Hill"}])
    assert outputs["prediction"] == plain["predictions"]
    assert outputs["probabilities"] == list(plain["probabilities"][0].values())


def test_binary_tensors_go_in_and_out(api):
    reply = infer_binary(api, MATRIX)
    values = np.frombuffer(reply.content[int(reply.headers["inference-header-content-length"]) :])
    assert values.tolist() == api.predict("price", MATRIX.tolist())["predictions"]


@pytest.mark.parametrize("n_rows", [1, 5000])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_binary_number_that_is_not_finite_is_refused(api, value, n_rows):
    reply = infer_binary(api, np.array([[80, value]] * n_rows))
    assert reply.is_client_error
    assert "age" in reply.json()["error"]


def test_metadata_lists_the_features(api):
    metadata = ok(api.get("/v2/models/fast"))
    assert [entry["name"] for entry in metadata["inputs"]] == ["area", "district"]


def test_errors_have_the_protocols_shape(api):
    short = tensor("x", "FP64", [1.0, 2.0, 3.0]) | {"shape": [2, 2]}
    for reply, status in [(infer(api, "price", short), 400), (api.get("/v2/models/none"), 404)]:
        assert (reply.status_code, list(reply.json())) == (status, ["error"])


def test_a_refused_row_is_sent_to_the_route_that_has_options(api):
    reply = infer(api, "fast", tensor("area", "FP64", [80]), tensor("district", "BYTES", ["Moon"]))
    assert "on_unseen" in reply.json()["error"]
    assert reply.json()["error"].endswith("/v1/models/fast/predict.")
