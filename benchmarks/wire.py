"""Clients that add as little as they can to what is measured."""

import http.client
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tests.servers import server

KEY = "benchmark"
ARROW, JSON = "application/vnd.apache.arrow.stream", "application/json"


@dataclass(frozen=True)
class Peer:
    """A server on loopback."""

    port: int
    pid: int

    def send(self, method: str, path: str, body: bytes = b"", media_type: str = JSON) -> bytes:
        headers = {"authorization": f"Bearer {KEY}", "content-type": media_type}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        try:
            connection.request(
                method, path, body, headers | {"accept": ARROW if media_type == ARROW else JSON}
            )
            reply = connection.getresponse()
            content = reply.read()
        finally:
            connection.close()
        assert reply.status < 300, content
        return content

    def is_ready(self) -> bool:
        with suppress(ConnectionError, AssertionError):
            return bool(self.send("GET", "/health/ready"))
        return False

    def upload(self, name: str, arrow: bytes) -> None:
        self.send("PUT", f"/v1/datasets/{name}", arrow, ARROW)

    def fit(self, name: str, kind: str, **options: Any) -> dict[str, Any]:
        spec = {"name": name, "dataset": name, "target": "y", "kind": kind, "keep_versions": 1}
        return json.loads(self.send("POST", "/v1/models", json.dumps(spec | options).encode()))

    def requests_a_second(self, path: str, body: bytes) -> float:
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder) / "post.lua"
            script.write_text(f'wrk.method = "POST"\nwrk.body = [==[{body.decode()}]==]\n')
            headers = ["-H", f"authorization: Bearer {KEY}", "-H", f"content-type: {JSON}"]
            url = f"http://127.0.0.1:{self.port}{path}"
            command = ["wrk", "-t1", "-c16", "-d2s", "-s", str(script), *headers, url]
            report = subprocess.check_output(command, text=True, timeout=60)
        assert "Non-2xx" not in report and "Socket errors" not in report, report
        return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


@contextmanager
def nearfit_server(*flags: Any, **settings: Any) -> Iterator[Peer]:
    """With a key and metrics, as it is deployed."""
    quiet = {"stderr": subprocess.DEVNULL}
    with server(*flags, options=quiet, admin_keys=KEY, **settings) as api:
        yield Peer(api.base_url.port, api.process.popen.pid)


def table_of(x: np.ndarray, **columns: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(x, orient="row").with_columns(**columns)


def arrow_of(x: np.ndarray, **columns: np.ndarray) -> bytes:
    return table_of(x, **columns).write_ipc_stream(None).getvalue()
