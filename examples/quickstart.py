"""Price a home by least squares and by its neighbours, with httpx. Usage: quickstart.py [URL]"""

import os
import sys
from pathlib import Path

import httpx

URL = sys.argv[1] if sys.argv[1:] else os.environ.get("NEARFIT_URL", "http://127.0.0.1:8000")
KEY = os.environ.get("NEARFIT_KEY")
HOME = {"area": 90, "age": 15}

headers = {"Authorization": f"Bearer {KEY}"} if KEY else {}
client = httpx.Client(base_url=URL, headers=headers, timeout=60)


def call(method, path, **body):
    reply = client.request(method, path, **body)
    if reply.is_error:
        sys.exit(reply.json()["detail"])
    return reply.json()


call("PUT", "/v1/datasets/homes", content=Path(__file__).with_name("homes.csv").read_bytes())
problem = {"dataset": "homes", "target": "price", "features": list(HOME)}

call("POST", "/v1/models", json={"name": "price", "kind": "linear", **problem})
reply = call("POST", "/v1/models/price/predict", json={"rows": [HOME], "interval": 0.95})
price, interval = reply["predictions"][0], reply["intervals"][0]
print(f"least squares: {price:.2f}, between {interval['lower']:.2f} and {interval['upper']:.2f}")

call("POST", "/v1/models", json={"name": "similar", "kind": "knn", "k": 5, **problem})
reply = call("POST", "/v1/models/similar/predict", json={"rows": [HOME], "neighbors": True})
rows = [neighbor["row"] for neighbor in reply["neighbors"][0]]
print(f"nearest neighbours: {reply['predictions'][0]:.2f}, from the rows {rows}")
