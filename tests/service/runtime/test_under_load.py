from contextlib import ExitStack

from tests.api import Api, ok, until
from tests.load import predicting, refit_constant
from tests.servers import server

REFITS = 100


def test_sixteen_clients_see_whole_versions_through_refits_and_rollbacks(tmp_path):
    with server(data_dir=tmp_path) as api, ExitStack() as stack:
        clients = [stack.enter_context(Api(api.base_url)) for _ in range(16)]
        refit_constant(api, "m", 1)
        with predicting(clients, lambda client: client.predict("m", [[0], [2]])) as seen:
            for version in range(2, REFITS + 2):
                refit_constant(api, "m", version)
                assert api.predict("m", [[1]])["version"] == version
                ok(api.put("/v1/models/m/live", json={"version": version - 1}))
                assert api.predict("m", [[1]])["version"] == version - 1
        assert len(set(seen)) > REFITS / 2


def test_worker_processes_share_the_registry(tmp_path):
    with server("--workers", 2, data_dir=tmp_path) as api:

        def on_new_connections():
            replies = [
                api.post("/v1/models/m/predict", json=[[1]], headers={"connection": "close"})
                for _ in range(20)
            ]
            return {reply.json().get("version") for reply in replies}

        for version in (1, 2):
            refit_constant(api, "m", version)
            assert until(lambda wanted={version}: on_new_connections() == wanted, 10)
