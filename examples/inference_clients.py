"""Ask the same models through /v1, Triton's client and KServe's. Usage: inference_clients.py [URL]

Needs inference_requirements.txt. Prints a line of JSON for each model and client.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import httpx  # It comes with kserve.
import kserve
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype

URL = sys.argv[1] if sys.argv[1:] else os.environ.get("NEARFIT_URL", "http://127.0.0.1:8000")
KEY = os.environ.get("NEARFIT_KEY")
HEADERS = {"Authorization": f"Bearer {KEY}"} if KEY else {}

AREA, AGE = np.array([90.0, 140.0]), np.array([15.0, 60.0])
DISTRICT = np.array(["Hill", "Old Town"], dtype=object)
FITS = {
    "price": {"kind": "linear", "target": "price", "features": ["area", "age"]},
    "fast": {"kind": "logistic", "target": "sold_fast", "features": ["area", "district"]},
}
# Numbers can go as one matrix. With text, each feature is a tensor of its own.
TENSORS = {
    "price": {"input": np.column_stack([AREA, AGE])},
    "fast": {"area": AREA, "district": DISTRICT},
}


def ask_v1(api, model):
    homes = zip(AREA, AGE, DISTRICT, strict=True)
    rows = [{"area": area, "age": age, "district": district} for area, age, district in homes]
    reply = api.post(f"/v1/models/{model}/predict", json={"rows": rows}).raise_for_status().json()
    outputs = {"prediction": reply["predictions"]}
    if "probabilities" in reply:
        outputs["probabilities"] = [list(row.values()) for row in reply["probabilities"]]
    return outputs


def ask_triton(model, binary):
    inputs = [
        triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
        for name, values in TENSORS[model].items()
    ]
    for tensor in inputs:
        tensor.set_data_from_numpy(TENSORS[model][tensor.name()], binary_data=binary)
    scheme, address = URL.split("://")
    with triton.InferenceServerClient(address, ssl=scheme == "https") as client:
        metadata = client.get_model_metadata(model, headers=HEADERS)
        names = [output["name"] for output in metadata["outputs"]]
        wanted = [triton.InferRequestedOutput(name, binary_data=binary) for name in names]
        # A copy: the client writes this request's length into the headers it is given.
        result = client.infer(model, inputs, outputs=wanted, headers=dict(HEADERS))
    return {name: result.as_numpy(name).tolist() for name in names}


async def ask_kserve(model):
    inputs = [
        kserve.InferInput(
            name, list(values.shape), np_to_triton_dtype(values.dtype), values.tolist()
        )
        for name, values in TENSORS[model].items()
    ]
    client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
    request = kserve.InferRequest(model, inputs)
    result = await client.infer(URL, request, model_name=model, headers=dict(HEADERS))
    await client.close()
    return {output.name: output.as_numpy().tolist() for output in result.outputs}


with httpx.Client(base_url=URL, headers=HEADERS, timeout=60) as api:
    homes = Path(__file__).with_name("homes.csv").read_bytes()
    api.put("/v1/datasets/homes", content=homes).raise_for_status()
    for model, fit in FITS.items():
        api.post("/v1/models", json={"name": model, "dataset": "homes", **fit}).raise_for_status()
        answers = {
            "/v1": ask_v1(api, model),
            "triton binary": ask_triton(model, binary=True),
            "triton JSON": ask_triton(model, binary=False),
            "kserve": asyncio.run(ask_kserve(model)),
        }
        for client, outputs in answers.items():
            print(json.dumps({"model": model, "client": client, "outputs": outputs}))
