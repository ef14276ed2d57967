import subprocess
import sys

TWO_FITS = """
from contextlib import ExitStack

import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

from nearfit_core.base.blas import one_blas_thread

with threadpool_limits(2, "blas"), ExitStack() as first, ExitStack() as second:
    first.enter_context(one_blas_thread())
    second.enter_context(one_blas_thread())
    for fit in (first, second):
        fit.close()
        print({found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"})
"""


def test_the_hosts_setting_comes_back_when_the_last_of_two_fits_ends():
    # The setting is the whole process's, and any fit of another test would hold it too.
    printed = subprocess.check_output([sys.executable, "-c", TWO_FITS], text=True, timeout=120)
    assert printed.split() == ["{1}", "{2}"]
