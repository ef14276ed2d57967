"""The figures of The Elements of Statistical Learning, through HTTP."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from tests.api import ok
from tests.data import data_path, expected


def field(model, name):
    return [term[name] for term in model["coefficients"]]


@pytest.mark.parametrize(
    ("options", "training_error", "test_error"),
    [
        ({"kind": "linear"}, 0.270, 0.28629),
        ({"kind": "knn", "k": 15}, 0.155, 0.25060),
        ({"kind": "knn", "k": 1}, 0.0, 0.29552),
    ],
)
def test_mixture_errors(api, options, training_error, test_error):
    api.upload("mixture", data_path("esl/mixture_train.csv"))
    api.fit("mixture", "mixture", "y", task="classification", **options)
    assert api.evaluate("mixture", "mixture")["error_rate"] == pytest.approx(training_error)

    grid = pl.read_csv(data_path("esl/mixture_grid.csv"))
    labels = np.array(api.predict("mixture", grid.select("x1", "x2"))["predictions"], dtype=int)
    wrong = np.where(labels == 1, 1 - grid["prob"], grid["prob"])
    assert wrong @ grid["marginal"].to_numpy() == pytest.approx(test_error, abs=5e-6)


@pytest.fixture
def prostate(api):
    table = pl.read_csv(data_path("esl/prostate.csv"))
    features = pl.exclude("lpsa", "train")
    table = table.with_columns((features - features.mean()) / features.std())
    training = table.filter(train="T").drop("train")
    api.upload("prostate", training)
    api.upload("prostate-test", table.filter(train="F"))
    return training


def test_prostate_table_3_2(api, prostate):
    model = api.fit("prostate", "prostate", "lpsa")
    table = expected("esl_prostate")["published"]["table_3_2"]
    for ours, theirs in [
        ("estimate", "coefficients"),
        ("std_error", "std_errors"),
        ("statistic", "z_scores"),
    ]:
        assert field(model, ours) == pytest.approx(table[theirs], abs=0.00501)
    assert api.evaluate("prostate", "prostate-test")["mse"] == pytest.approx(0.521274, abs=5e-7)


@pytest.mark.parametrize("ridge", [0.1, 24.0, 1000.0])
def test_prostate_ridge_equals_scikit_learn(api, prostate, ridge):
    model = api.fit("ridge", "prostate", "lpsa", ridge=ridge, standardize=False)
    peer = Ridge(ridge).fit(prostate.drop("lpsa").to_numpy(), prostate["lpsa"].to_numpy())
    assert field(model, "estimate") == pytest.approx([peer.intercept_, *peer.coef_], rel=1e-9)


def test_vowel_errors(api):
    api.upload("vowel", data_path("esl/vowel_train.csv"))
    api.upload("vowel-test", data_path("esl/vowel_test.csv"))
    api.fit("vowel", "vowel", "y", task="classification")
    assert api.evaluate("vowel", "vowel")["error_rate"] == pytest.approx(0.477, abs=5e-4)
    assert api.evaluate("vowel", "vowel-test")["error_rate"] == pytest.approx(0.667, abs=5e-4)


def test_zip_code_errors(api):
    api.upload("zip", data_path("esl/zip_train.csv.gz"))
    api.upload("zip-test", data_path("esl/zip_test.csv.gz"))
    for options, errors in [({"kind": "linear"}, 262), ({"kind": "knn", "k": 1}, 113)]:
        api.fit("zip", "zip", "digit", task="classification", **options)
        assert api.evaluate("zip", "zip-test")["error_rate"] == pytest.approx(errors / 2007)


def test_edge_length(api):
    reply = ok(api.get("/v1/theory/edge-length", params={"p": 10, "r": 0.1}))
    assert reply["edge_length"] == pytest.approx(0.7943, abs=5e-5)
