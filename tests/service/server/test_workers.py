import psutil

from tests.api import Api
from tests.servers import server


def test_metrics_sum_over_the_workers(tmp_path):
    with server("--workers", 2, data_dir=tmp_path) as api:
        api.upload("line", {"x": [1, 2, 3], "y": [2, 4, 7]})
        api.fit("line", "line", "y")
        children = psutil.Process(api.process.popen.pid).children()
        workers = [child for child in children if child.net_connections()]
        assert len(workers) == 2
        # With one stopped, a new connection can only go to the other.
        for stopped, rows in zip(workers, (3, 4), strict=True):
            stopped.suspend()
            with Api(str(api.base_url)) as other:
                other.predict("line", [[1]] * rows)
            stopped.resume()
        assert "\nnearfit_predicted_rows_total 7.0\n" in api.get("/metrics").text
