"""A server whose kernels have never been compiled."""

import numpy as np
import pytest

from nearfit.tables.sources import csv_scan
from tests.data import HOMES
from tests.servers import server


def test_only_what_a_stored_model_needs_is_compiled_before_readiness(tmp_path, monkeypatch):
    def compiled(cache):
        return {file.name.split(".")[0] for file in (tmp_path / cache).rglob("*.nbc")}

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "first"))
    with server("--data-dir", tmp_path / "store") as api:
        assert not compiled("first")
        assert api.put("/v1/datasets/homes", content=HOMES.read_bytes()).is_success
        api.fit("price", "homes", "price", "linear", features=["area", "age"])
        assert not compiled("first") & {"csv_scan", "double_double", "kernels", "tree", "votes"}

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "second"))
    with server("--data-dir", tmp_path / "store") as api:
        when_ready = set(tmp_path.rglob("*.nbc"))
        assert compiled("second")
        assert api.post("/v1/models/price/predict", json={"rows": [[90, 15]]}).is_success
        assert set(tmp_path.rglob("*.nbc")) == when_ready


@pytest.mark.parametrize("keep_blank", [False, True])
def test_a_csv_is_scanned_alike_before_its_kernel_is_compiled(monkeypatch, keep_blank):
    random, walk = np.random.default_rng(0), csv_scan._walk
    cells = ["1", "-2.5", "1.234", "1e9", "007", "", " ", "é", '"a,b"', '"a""b"', 'a"b', '"a\nb"']
    cells += ['"', "x" * 9000]
    for _ in range(60):
        ending = random.choice(["\n", "\r\n", "\r", "\n\n"])
        text = ending.join(",".join(random.choice(cells, 3)) for _ in range(2)).encode()
        scans = []
        for run in (walk.compiled(), walk.as_python):
            monkeypatch.setattr(csv_scan, "_walk", run)
            out = np.zeros(2 * len(text) + 20, np.uint8)
            with np.errstate(all="ignore"):
                scans.append((vars(csv_scan.scan_csv(text, 0, ",", (3, 3), keep_blank, out)), out))
        np.testing.assert_equal(*scans)
