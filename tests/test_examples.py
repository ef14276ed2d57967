"""The quickstarts, against statsmodels and scikit-learn."""

import json
import os
import shutil
import subprocess
import sys

import polars as pl
import pytest
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.api import OLS

from tests.api import serving
from tests.data import HOMES

EXAMPLES = HOMES.parent


def required(program, absent=None):
    if not (path := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(absent or f"no {program} on PATH")
    return path


def output_of(*command, cwd=None, **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith("NEARFIT_")}
    return subprocess.check_output(command, cwd=cwd, env=env | variables, text=True, timeout=300)


def least_squares_price(area=90, age=15):
    """With the ends of its 95% interval."""
    homes = pl.read_csv(HOMES)
    fit = OLS(homes["price"].to_numpy(), homes.select(1.0, "area", "age").to_numpy()).fit()
    new = fit.get_prediction([1, area, age])
    return [new.predicted[0], *new.conf_int(obs=True)[0]]


@pytest.fixture(params=["argument", "variables and a key"])
def run_example(request):
    is_open = request.param == "argument"
    with serving(**({} if is_open else {"admin_keys": "boss"})) as api:
        url = str(api.base_url)
        if is_open:
            yield lambda *command: output_of(*command, url)
        else:
            yield lambda *command: output_of(*command, NEARFIT_URL=url, NEARFIT_KEY="boss")


def test_curl(run_example):
    required("curl")
    reply = json.loads(run_example(EXAMPLES / "quickstart.sh").splitlines()[-1])
    (price,), (interval,) = reply["predictions"], reply["intervals"]
    assert [price, interval["lower"], interval["upper"]] == pytest.approx(least_squares_price())


def test_httpx(run_example):
    homes = pl.read_csv(HOMES)
    knn = KNeighborsRegressor(5).fit(homes["area", "age"].to_numpy(), homes["price"].to_numpy())
    (price,), (rows,) = knn.predict([[90, 15]]), knn.kneighbors([[90, 15]])[1]
    assert run_example(sys.executable, EXAMPLES / "quickstart.py").splitlines() == [
        "least squares: {:.2f}, between {:.2f} and {:.2f}".format(*least_squares_price()),
        f"nearest neighbours: {price:.2f}, from the rows {rows.tolist()}",
    ]
