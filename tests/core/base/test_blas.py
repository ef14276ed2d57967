from contextlib import ExitStack

from threadpoolctl import threadpool_info, threadpool_limits

from nearfit_core.base.blas import one_blas_thread


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_the_hosts_setting_comes_back_when_the_last_of_two_fits_ends():
    with threadpool_limits(2, "blas"), ExitStack() as first, ExitStack() as second:
        first.enter_context(one_blas_thread())
        second.enter_context(one_blas_thread())
        first.close()
        assert blas_threads() == {1}
        second.close()
        assert blas_threads() == {2}
