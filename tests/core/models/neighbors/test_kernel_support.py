"""How kernels are compiled, cached and spread over threads."""

import importlib.util
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from nearfit_core.base.parallel import map_in_order, reduce_in_order, spans
from nearfit_core.models.neighbors import Knn
from tests.frames import fit_on, frame_of

SOURCE = """
from numba import float64
from nearfit_core.base.compiled import kernel, reads

@kernel(reads(float64))
def last(values):
    return values[len(values) - 1]
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Imports a kernel afresh. Its only possible cache is the __pycache__ beside it."""
    source = tmp_path / "one_kernel.py"
    source.write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "InTreeCacheLocator")

    def load():
        spec = importlib.util.spec_from_file_location(source.stem, source)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, source.stem, module)
        spec.loader.exec_module(module)
        assert module.last(np.arange(3.0)) == 2
        return module.last

    return load


def test_a_kernel_never_compiles_again(load_kernel):
    last = load_kernel()
    assert last(np.frombuffer(bytes(16))) == 0
    with pytest.raises(TypeError):
        last(np.arange(3))
    assert len(last.signatures) == 1


def test_the_second_start_reads_the_cache(load_kernel):
    assert not load_kernel().stats.cache_hits
    assert load_kernel().stats.cache_hits


def test_it_starts_where_no_cache_can_be_written(load_kernel, tmp_path):
    (tmp_path / "__pycache__").touch()  # Unlike a permission, this stops root too.
    load_kernel()
    assert not load_kernel().stats.cache_hits


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced(load_kernel, tmp_path, pattern):
    load_kernel()
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:40])
    assert not load_kernel().stats.cache_hits
    assert load_kernel().stats.cache_hits


@pytest.mark.parametrize(("n", "most"), [(0, 5), (1, 5), (10, 5), (11, 5), (7, 0)])
def test_spans_cover_the_rows_once(n, most):
    runs = [range(n)[span] for span in spans(n, most)]
    assert [row for run in runs for row in run] == list(range(n))
    assert max(map(len, runs)) <= max(most, 1)


def test_results_merge_in_order_even_from_nested_work():
    def work(i):
        return map_in_order(lambda j: 10 * i + j, range(10))

    assert reduce_in_order(work, list.__add__, range(50)) == list(range(500))


def test_a_failure_reaches_the_caller_and_stops_the_rest():
    started = []

    def work(i):
        started.append(i)
        threading.Event().wait(0.001)
        return 1 / i

    with pytest.raises(ZeroDivisionError):
        map_in_order(work, range(5000))
    assert len(started) < 5000


@pytest.mark.parametrize("p", [2, 30])
def test_concurrent_callers_get_their_own_answers(p):
    x = np.random.default_rng(0).normal(size=(4000, p))
    model = fit_on(frame_of(x, y=np.arange(4000)), Knn(1)).model
    with ThreadPoolExecutor(8) as callers:
        found = list(callers.map(model.predict_coded, np.split(x, 8)))
    assert np.vstack([f.estimate.values for f in found])[:, 0].tolist() == list(range(4000))
