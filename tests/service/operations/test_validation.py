"""`validation` in fits and comparisons, against scikit-learn on the same splits."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, PredefinedSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearfit.runtime.pools import Task
from nearfit_core.validation import comparison
from tests import peer_metrics
from tests.api import ok, refusal, serving, warning_codes

N = 63
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 2)) * [1, 30]
TABLE = pl.DataFrame(
    {
        "a": X[:, 0],
        "b": X[:, 1],
        "gapped": np.where(rng.random(N) < 0.2, None, X[:, 1]).tolist(),
        "day": [date(2026, 1, 1) + timedelta(int(days)) for days in rng.permutation(N)],
        "shop": rng.choice(["north", "south", "east", "west"], N),
        "w": rng.integers(4, size=N),
        "y": X @ [2, 0.1] + rng.normal(size=N),
        "noise": rng.normal(size=N),
        "two": (rng.random(N) < expit(X[:, 0])).astype(int),
        "three": [rng.choice(3, p=p) for p in softmax(np.outer(X[:, 0], [-0.7, 0, 0.7]), axis=1)],
    }
)
AB = {"features": ["a", "b"]}
FOLDS = {"method": "folds", "folds": 4, "seed": 7}
BY_DAY = {"method": "time", "column": "day", "folds": 2}
BY_SHOP = {"method": "group", "column": "shop"}
SCHEMES = [FOLDS, {"method": "loo"}, BY_DAY, BY_SHOP]


@pytest.fixture(scope="module", autouse=True)
def table(api):
    api.upload("t", TABLE)


def splits_of(scheme, classes=None):
    if scheme["method"] == "time":
        order = np.argsort(TABLE["day"].to_numpy())
        return [(order[a], order[b]) for a, b in TimeSeriesSplit(scheme["folds"]).split(X)]
    if scheme["method"] == "group":
        return list(LeaveOneGroupOut().split(X, groups=TABLE["shop"]))
    if scheme["method"] == "loo":
        return list(LeaveOneOut().split(X))
    # As released: shuffled, put in order of class, and dealt out.
    order = np.random.default_rng(scheme["seed"]).permutation(N).tolist()
    order.sort(key=lambda row: 0 if classes is None else classes[row])
    return list(PredefinedSplit(np.argsort(order) % scheme["folds"]).split())


def held_out(peer, x, y, splits, method="predict"):
    """The truth and the predictions of all tested rows."""
    parts = [getattr(peer.fit(x[train], y[train]), method)(x[test]) for train, test in splits]
    return y[np.concatenate([test for _, test in splits])], np.concatenate(parts)


def try_compare(api, target, candidates, dataset="t", **options):
    request = {"dataset": dataset, "target": target, "candidates": candidates, **options}
    return api.post("/v1/comparisons", json=request)


@pytest.mark.parametrize("scheme", SCHEMES, ids=lambda scheme: scheme["method"])
@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"kind": "linear", **AB}, LinearRegression()),
        ({"kind": "knn", "k": 3, **AB}, KNeighborsRegressor(3)),
        (
            {"kind": "knn", "k": 3, "features": ["a", "gapped"], "missing": "impute"}
            | {"standardize": True},
            make_pipeline(
                SimpleImputer(strategy="median"), StandardScaler(), KNeighborsRegressor(3)
            ),
        ),
    ],
)
def test_numbers_are_scored_as_by_scikit_learn(api, scheme, options, peer):
    x, y, splits = TABLE[options["features"]].to_numpy(), TABLE["y"].to_numpy(), splits_of(scheme)
    truth, predicted = held_out(peer, x, y, splits)
    baseline = peer_metrics.of_numbers(*held_out(DummyRegressor(), x, y, splits))
    found = api.fit("m", "t", "y", **options, validation=scheme)["validation"]
    assert found == {
        "method": scheme["method"],
        "folds": len(splits),
        "n_rows": len(truth),
        "metrics": pytest.approx(peer_metrics.of_numbers(truth, predicted), rel=1e-9),
        "baseline": pytest.approx(baseline, rel=1e-9),
    }
    comparison = ok(try_compare(api, "y", [options], validation=scheme))
    [result], losses = comparison["results"], (truth - predicted) ** 2
    assert (result["metrics"], comparison["baseline"]) == (found["metrics"], found["baseline"])
    wanted = losses.mean(), losses.std(ddof=1) / np.sqrt(len(losses))
    assert (result["error"], result["std_error"]) == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("scheme", [FOLDS, BY_DAY, BY_SHOP], ids=lambda scheme: scheme["method"])
@pytest.mark.parametrize(("target", "positive"), [("two", 0), ("two", 1), ("three", None)])
def test_classes_are_scored_as_by_scikit_learn(api, scheme, target, positive):
    y = TABLE[target].to_numpy()
    options = AB | {"positive": positive, "validation": scheme}
    found = api.fit("m", "t", target, "logistic", **options)["validation"]
    exact = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    for key, peer in {"metrics": exact, "baseline": DummyClassifier()}.items():
        pooled = held_out(peer, X, y, splits_of(scheme, y), "predict_proba")
        wanted = peer_metrics.of_classes(*pooled, positive)
        if key == "baseline" and positive is not None:
            wanted |= {"auc": 0.5, "average_precision": np.mean(pooled[0] == positive)}
        assert found[key] == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("scheme", [{"method": "loo"}, FOLDS], ids=lambda scheme: scheme["method"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_baseline_of_equal_classes_is_as_good_as_chance(api, scheme, n_classes):
    api.upload("even", {"x": X[:30, 0], "y": list("pqr"[:n_classes]) * (30 // n_classes)})
    found = api.fit("even", "even", "y", "knn", k=3, validation=scheme)["validation"]["baseline"]
    wanted = dict.fromkeys(["error_rate", "balanced_error_rate"], 1 - 1 / n_classes)
    if n_classes == 2:
        wanted |= {"auc": 0.5, "average_precision": 0.5}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted)


def test_a_candidate_that_the_metric_cannot_rank_is_named(api):
    candidates = [{"kind": kind, "task": "classification", **AB} for kind in ("linear", "logistic")]
    reply = ok(try_compare(api, "two", candidates, metric="log_loss"))
    assert [result["candidate"] for result in reply["results"]] == [1, 0]
    [warning] = [own for own in reply["warnings"] if own["code"] == "metric_undefined"]
    assert "candidate 0," in warning["detail"]
    assert "metric_undefined" not in warning_codes(ok(try_compare(api, "two", candidates)))


def test_the_stored_model_is_fitted_on_all_rows_and_keeps_its_validation(api):
    plain = api.fit("kept", "t", "y", **AB)
    model = api.fit("kept", "t", "y", **AB, validation={"method": "holdout", "fraction": 0.3})
    assert (model["coefficients"], model["validation"]["n_rows"]) == (plain["coefficients"], 19)
    assert ok(api.get("/v1/models/kept"))["validation"] == model["validation"]
    listed = ok(api.get("/v1/models/kept/versions"))["items"]
    assert [version.get("validation") for version in listed] == [None, model["validation"]]


def test_a_group_column_is_no_default_feature(api):
    api.upload("grouped", TABLE["a", "shop", "y"])
    assert api.fit("m", "grouped", "y", validation=BY_SHOP)["features"] == ["a"]
    assert ok(try_compare(api, "y", [{"kind": "linear"}], "grouped", validation=BY_SHOP))["n_rows"]


def test_rows_of_weight_0_are_not_scored_and_the_rest_are_weighed_on_request(api):
    w, y = (TABLE[name].filter(TABLE["w"] > 0).to_numpy() for name in "wy")
    x = X[TABLE["w"] > 0]
    predicted = [
        LinearRegression().fit(x[train], y[train], w[train]).predict(x[test])[0]
        for train, test in LeaveOneOut().split(x)
    ]
    candidates = [{"kind": "linear", "weights": "w", **AB}]
    for name, weights in [(None, None), ("w", w)]:
        scheme = {"method": "loo", "weights": name}
        reply = ok(try_compare(api, "y", candidates, validation=scheme))
        wanted = peer_metrics.of_numbers(y, predicted, weights)
        assert reply["results"][0]["metrics"] == pytest.approx(wanted, rel=1e-9)
        assert reply["baseline"]["mse"] == pytest.approx(
            np.average((y - means_without_each(y, weights)) ** 2, weights=weights)
        )
        assert reply["n_rows"] == len(y)
        assert ("unweighted_metrics" in warning_codes(reply)) == (name is None)


def means_without_each(y, weights):
    weights = np.ones(len(y)) if weights is None else weights
    return (weights @ y - weights * y) / (weights.sum() - weights)


def test_long_codes_stay_apart_for_the_candidate_that_takes_them_as_categories(api):
    level = np.arange(40) % 4
    api.upload("codes", {"code": 10**17 + level, "y": 10.0 * level})
    candidates = [{"kind": "linear"}, {"kind": "linear", "categorical": ["code"]}]
    best, rounded = ok(try_compare(api, "y", candidates, "codes"))["results"]
    assert (best["candidate"], best["error"]) == (1, pytest.approx(0, abs=1e-20))
    assert rounded["error"] > 100
    scheme = {"method": "group", "column": "code"}
    api.upload("codes", {"code": 10**17 + level, "x": range(40), "y": level})
    assert api.fit("m", "codes", "y", validation=scheme)["validation"]["folds"] == 4


def test_every_candidate_has_the_classes_that_are_scored(api):
    api.upload("stray", {"x": range(40), "y": ["1"] * 19 + ["2"] * 19 + ["none"] * 2})
    candidates = [{"kind": "knn", "k": 1, "categorical": ["y"]}, {"effort": "quick"}]
    candidates[1]["features"] = ["x"]
    reply = ok(try_compare(api, "y", candidates, "stray", folds=2))
    assert (reply["n_rows"], [own.get("problem") for own in reply["results"]]) == (40, [None] * 2)


def test_a_rare_class_is_ranked_by_the_metric_asked_for(api):
    rng = np.random.default_rng(1)
    signal, noise = rng.normal(size=(2, 600))
    api.upload("rare", {"s": signal, "n": noise, "y": rng.random(600) < expit(signal - 4)})
    candidates = [{"kind": "logistic", "features": [name]} for name in "ns"]
    for metric, winner in [(None, 0), ("auc", 1), ("log_loss", 1), ("average_precision", 1)]:
        reply = ok(try_compare(api, "y", candidates, "rare", metric=metric))
        assert (reply["metric"], reply["results"][0]["candidate"]) == (
            metric or "error_rate",
            winner,
        )
        assert ("rare_class" in warning_codes(reply)) == (metric is None)


def test_a_loss_gives_the_error_of_a_comparison(api):
    y, costs = TABLE["two"].to_numpy(), np.array([[0, 1], [3, 0]])
    peer = LogisticRegression(C=np.inf, tol=1e-10)
    truth, probabilities = held_out(peer, X, y, splits_of(FOLDS, y), "predict_proba")
    options = {"folds": 4, "seed": 7, "loss": costs.tolist()}
    [result] = ok(try_compare(api, "two", [{"kind": "logistic", **AB}], **options))["results"]
    wanted = costs[truth, (probabilities @ costs).argmin(axis=1)].mean()
    assert result["error"] == result["metrics"]["mean_loss"] == pytest.approx(wanted)


@pytest.mark.parametrize("labels", ["abbbbbccc", "aaaaaabbb"])
def test_a_fold_that_lacks_a_class_is_scored(api, labels):
    # Each block is predicted to have the last class before it.
    api.upload("late", {"t": range(9), "y": list(labels)})
    scheme = {"method": "time", "column": "t", "folds": 2}
    model = api.fit("m", "late", "y", "knn", k=1, features=["t"], validation=scheme)
    metrics = model["validation"]["metrics"]
    assert (metrics["error_rate"], metrics["log_loss"]) == (1 / 2, None)
    assert "class_missing_from_fold" in warning_codes(model)


@pytest.mark.parametrize(
    ("target", "features", "scheme", "codes"),
    [
        ("y", ["a", "b"], FOLDS, set()),
        ("y", ["a", "b", "day"], FOLDS, {"shuffled_over_time"}),
        ("y", ["a", "b", "day"], BY_DAY, set()),
        ("noise", ["a", "b"], FOLDS, {"no_better_than_baseline"}),
        ("y", ["a", "gapped"], FOLDS, {"rows_dropped", "rows_skipped"}),
        ("y", ["a", "b"], {"method": "time", "column": "gapped"}, {"rows_skipped"}),
    ],
)
def test_warnings(api, target, features, scheme, codes):
    model = api.fit("m", "t", target, features=features, validation=scheme, live=False)
    assert warning_codes(model) - {"signature_changed"} == codes


def test_copies_of_a_row_warn_only_where_they_can_be_parted(api):
    api.upload("copies", pl.concat([TABLE, TABLE[:2]]))
    for scheme, rows in [({"method": "loo"}, [[0, 1, N, N + 1]]), (BY_SHOP, [])]:
        reply = ok(try_compare(api, "y", [{"kind": "linear", **AB}], "copies", validation=scheme))
        assert [w["rows"] for w in reply["warnings"] if w["code"] == "duplicate_rows"] == rows


def test_a_comparison_names_the_candidate_that_shrinks_the_rows(api):
    candidates = [{"kind": "linear", **AB}, {"kind": "linear", "features": ["gapped"]}]
    [warning] = ok(try_compare(api, "y", candidates))["warnings"]
    gaps = TABLE["gapped"].is_null().arg_true().to_list()
    assert (warning["code"], warning["rows"]) == ("rows_skipped", gaps)
    assert "candidate 1 " in warning["detail"]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"validation": BY_DAY | {"column": "w", "folds": 4}}, "too_few_times"),
        ({"validation": BY_DAY | {"column": "shop"}}, "bad_time_column"),
        ({"validation": BY_DAY | {"column": "days"}}, "unknown_column"),
        ({"validation": FOLDS | {"folds": N + 1}}, "too_few_rows"),
        ({"validation": FOLDS | {"weights": "a"}}, "bad_weights"),
        ({"validation": BY_SHOP, "features": ["shop"]}, "no_complete_rows"),
        ({"validation": BY_DAY, "kind": "knn", "k": 30}, "k_too_large"),
        ({"validation": {"method": "loo", "folds": 3}}, "unknown_field"),
    ],
)
def test_a_fit_that_cannot_be_validated_is_refused_and_not_stored(api, options, code):
    refusal(api.try_fit("refused", "t", "y", **AB | options), 422, code)
    refusal(api.get("/v1/models/refused"), 404, "model_not_found")


def test_a_feature_that_goes_with_the_group_is_named(api):
    api.upload("towns", TABLE.select("a", "y", "shop", town="near " + pl.col("shop")))
    reply = api.try_fit("refused", "towns", "y", validation=BY_SHOP)
    assert "'town' occurs in one fold only" in refusal(reply, 422, "no_complete_rows")["detail"]
    api.fit("mended", "towns", "y", validation=BY_SHOP, exclude=["town"])


def test_a_comparisons_progress_follows_its_folds(api, monkeypatch):
    reported, at_each_fold, predict_fold = [0.0], [], comparison.predict_fold

    def watched(*arguments):
        at_each_fold.append(max(reported))
        return predict_fold(*arguments)

    monkeypatch.setattr(Task, "_watch", lambda _, fraction: reported.append(fraction))
    monkeypatch.setattr(comparison, "predict_fold", watched)
    ok(try_compare(api, "y", [{"kind": "knn", "k": 3, **AB}], validation=FOLDS))
    assert (min(at_each_fold), max(reported)) == (0, 1)


@pytest.mark.parametrize(
    ("scheme", "pointer"),
    [
        ({"method": "bootstrap"}, "/validation/method"),
        ({}, "/validation/method"),
        ({"method": "time"}, "/validation/column"),
        ({"method": "folds", "folds": "ten"}, "/validation/folds"),
        ({"method": "holdout", "fraction": 1}, "/validation/fraction"),
    ],
)
def test_a_malformed_scheme_is_pointed_at(api, scheme, pointer):
    problem = refusal(api.try_fit("m", "t", "y", validation=scheme), 422, "invalid_request")
    assert [error["pointer"] for error in problem["errors"]] == [pointer]


@pytest.mark.parametrize(
    ("target", "candidate", "options", "code"),
    [
        ("y", {}, {"metric": "auc"}, "bad_metric"),
        ("shop", {}, {"metric": "mse"}, "bad_metric"),
        ("shop", {}, {"metric": "auc"}, "bad_metric"),
        ("shop", {}, {"metric": "mean_loss"}, "bad_metric"),
        ("y", {}, {"metric": "accuracy"}, "invalid_request"),
        ("y", {}, {"loss": [[0]]}, "unsupported_option"),
        ("y", {}, {"folds": 5, "validation": BY_DAY}, "invalid_request"),
        ("y", {"validation": BY_DAY}, {}, "unknown_field"),
        ("two", {"task": "classification"}, {}, "mixed_tasks"),
    ],
)
def test_a_comparison_that_makes_no_sense_is_refused(api, target, candidate, options, code):
    candidates = [{"kind": "knn", **AB}, {"kind": "knn", **AB, **candidate}]
    refusal(try_compare(api, target, candidates, **options), 422, code)


def test_one_group_is_refused(api):
    api.upload("one", TABLE.filter(shop="east"))
    refusal(api.try_fit("m", "one", "y", **AB, validation=BY_SHOP), 422, "too_few_groups")


def test_folds_count_against_the_work_limit():
    with serving(max_work_seconds=0.04) as api:
        api.upload("t", TABLE)
        loo = {"method": "loo"}
        api.fit("m", "t", "y", **AB, validation=loo)  # In closed form.
        api.fit("m", "t", "y", **AB, ridge=1)
        refusal(api.try_fit("m", "t", "y", **AB, ridge=1, validation=loo), 422, "limit_exceeded")


def test_folds_count_against_the_memory_budget():
    with serving(memory_budget_bytes=26 * 2**20) as api:
        api.upload("t", {"x": np.arange(100_000) % 7, "y": np.arange(100_000) % 5})
        api.fit("m", "t", "y")
        refusal(api.try_fit("m", "t", "y", validation=FOLDS), 507, "memory_budget")


def test_the_automatic_model_validates_itself_unless_a_scheme_is_named(api):
    quick = AB | {"kind": "auto", "effort": "quick"}
    of_signal, of_noise = (api.fit(target, "t", target, **quick) for target in ("y", "noise"))
    assert (of_signal["validation"]["method"], warning_codes(of_signal)) == ("internal", set())
    assert "no_better_than_baseline" in warning_codes(of_noise)
    assert api.fit("y", "t", "y", **quick, validation=BY_SHOP)["validation"]["method"] == "group"
