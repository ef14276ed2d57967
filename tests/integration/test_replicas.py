import time

import httpx

from tests.api import Api, refusal, until
from tests.load import predicting, refit_constant
from tests.servers import server


def test_a_killed_replica_and_a_crashed_database_lose_nothing(store, postgres):
    with server(**store) as doomed, server(**store) as survivor:
        for version in range(1, 11):
            refit_constant([doomed, survivor][version % 2], "m", version)

        def through_a_proxy(client):
            try:
                return client.predict("m", [[0], [2]])
            except httpx.TransportError:
                assert client.base_url == doomed.base_url
                return survivor.predict("m", [[0], [2]])

        with (
            Api(doomed.base_url) as first,
            Api(survivor.base_url) as second,
            predicting([first, second] * 2, through_a_proxy) as seen,
        ):
            for version in range(11, 21):
                refit_constant(doomed, "m", version)
            doomed.process.kill()
            until(lambda: seen[-1:] == [20])

            postgres.crash()
            try:
                n_before = len(seen)
                refused = survivor.try_fit("m", "m", "y", "knn", k=1)
                refusal(refused, 503, "catalogue_unavailable")
                assert int(refused.headers["retry-after"]) > 0
                time.sleep(2)
                assert len(seen) > n_before
                assert survivor.get("/health/ready").is_success
            finally:
                postgres.start()

            until(lambda: survivor.get("/v1/models").is_success)
            for version in range(21, 26):
                refit_constant(survivor, "m", version)
            until(lambda: seen[-1:] == [25])

    with server(**store) as fresh:
        for version in range(1, 26):
            assert fresh.predict(f"m@{version}", [[1]])["predictions"] == [version]
