"""The automatic model on real tables and at scale, beside boosting at its defaults."""

import csv
import gzip
import io
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import polars as pl

from benchmarks import problems
from benchmarks.harness import (
    ROUNDS,
    Measured,
    Row,
    alone,
    as_served,
    benchmark,
    peak_megabytes,
    race,
    reset_peak,
)
from benchmarks.wire import Peer, arrow_of, nearfit_server
from nearfit_core.models.auto import Auto
from tests.data import DATA

SECTION, CATBOOST, LIGHTGBM = "The automatic model", "CatBoost", "LightGBM"
FOLDER = DATA / "tables"
COVERAGE, ROWS_FOR_COVERAGE = 0.9, 1000


@dataclass(frozen=True)
class Table:
    """Its first `n_train` rows are fitted as they stand, and the rest predicted."""

    name: str
    target: str
    is_regression: bool
    n_train: int

    @classmethod
    def all(cls) -> list["Table"]:
        return [
            cls(name, entry["target"], entry["task"] == "regression", entry["n_train"])
            for name, entry in json.loads((FOLDER / "tables.json").read_text()).items()
        ]

    def text(self) -> str:
        return gzip.decompress((FOLDER / f"{self.name}.csv.gz").read_bytes()).decode()

    def rows(self) -> list[list[str]]:
        return list(csv.reader(io.StringIO(self.text())))


@dataclass(frozen=True)
class Score:
    error: float  # RMSE, or log loss.
    seconds: float
    reported: float = np.nan
    covered: np.ndarray | None = None  # Whether each interval held, in order of the predictions.


def _as_csv(rows: list[list[str]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _fit(server: Peer, table: Table, effort: str = "normal") -> tuple[dict[str, Any], float]:
    server.send("PUT", "/v1/datasets/t", _as_csv(table.rows()[: 1 + table.n_train]), "text/csv")
    started = time.perf_counter()
    return server.fit(
        "t", "auto", target=table.target, effort=effort
    ), time.perf_counter() - started


def with_nearfit(server: Peer, table: Table, effort: str) -> Score:
    (model, seconds), (header, *rows) = _fit(server, table, effort), table.rows()
    at, rows = header.index(table.target), rows[table.n_train :]
    unlabelled = _as_csv([row[:at] + row[at + 1 :] for row in [header, *rows]])
    path = "/v1/models/t/predict" + f"?interval={COVERAGE}" * table.is_regression
    reply = json.loads(server.send("POST", path, unlabelled, "text/csv"))
    metrics = model["validation"]["metrics"]
    if not table.is_regression:
        given = [
            {label.lower(): value for label, value in shares.items()}[row[at].lower()]
            for shares, row in zip(reply["probabilities"], rows, strict=True)
        ]
        return Score(-np.log(np.maximum(given, 1e-15)).mean(), seconds, metrics["log_loss"])
    y, given = np.array([row[at] for row in rows], float), np.array(reply["predictions"])
    lower, upper = np.array([[ends["lower"], ends["upper"]] for ends in reply["intervals"]]).T
    covered = ((lower <= y) & (y <= upper))[np.argsort(given)]
    return Score(np.sqrt(np.mean((y - given) ** 2)), seconds, metrics["rmse"], covered)


def _for_boosting(table: Table) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Text as the codes of categories, and dates as day numbers."""
    frame = pl.read_csv(table.text().encode(), infer_schema_length=None, try_parse_dates=True)
    y = frame.drop_in_place(table.target)
    categories = [j for j, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    coded = frame.with_columns(pl.col(pl.String).fill_null("").rank("dense") - 1)
    x = coded.select(pl.all().to_physical().cast(pl.Float64)).to_numpy()
    return x, (y if table.is_regression else y.rank("dense") - 1).to_numpy(), categories


def with_boosting(peer: str, tables: list[Table]) -> list[Score]:
    scores = []
    for table in tables:
        (x, y, categories), n = _for_boosting(table), table.n_train
        if peer == CATBOOST:
            import catboost

            kind = (
                catboost.CatBoostRegressor if table.is_regression else catboost.CatBoostClassifier
            )
            model, options = (
                kind(verbose=0, allow_writing_files=False),
                {"cat_features": categories},
            )
            if categories:
                x = x.astype(object)
                x[:, categories] = x[:, categories].astype(int)
        else:
            import lightgbm

            kind = lightgbm.LGBMRegressor if table.is_regression else lightgbm.LGBMClassifier
            model, options = kind(verbose=-1), {"categorical_feature": categories}
        started = time.perf_counter()
        model.fit(x[:n], y[:n], **options)
        seconds = time.perf_counter() - started
        if table.is_regression:
            error = np.sqrt(np.mean((model.predict(x[n:]) - y[n:]) ** 2))
        else:
            error = -np.log(model.predict_proba(x[n:])[np.arange(len(y) - n), y[n:]]).mean()
        scores.append(Score(float(error), seconds))
    return scores


def _warm(server: Peer) -> None:
    """Loading scipy and the kernels is no part of a fit, as importing a peer is not."""
    _fit(server, Table("concrete", "compressive_strength", True, 50))


@benchmark(SECTION)
def tables() -> Iterator[Row]:
    every = Table.all()
    with nearfit_server("--memory") as server:
        _warm(server)
        ours, quick = ([with_nearfit(server, t, e) for t in every] for e in ("normal", "quick"))
    peers = {peer: alone(partial(with_boosting, peer, every)) for peer in (CATBOOST, LIGHTGBM)}
    yield from _errors(every, ours, quick, peers)
    yield from _honesty(ours)
    work = f"fitting all {len(every)} tables"
    yield Row(
        work, _seconds(ours), CATBOOST, _seconds(peers[CATBOOST]), 1, headline=f"Auto: {work}"
    )
    yield Row(work, _seconds(ours), LIGHTGBM, _seconds(peers[LIGHTGBM]))
    yield Row(f"{work}, quick", _seconds(quick), LIGHTGBM, _seconds(peers[LIGHTGBM]))
    for at, table in enumerate(every):
        measure = "RMSE" if table.is_regression else "log loss"
        for peer, scores in peers.items():
            figures = ours[at].error, peer, scores[at].error
            yield Row(f"{table.name}, {measure}", *figures, unit="", is_charted_error=True)
    for table, own, theirs in zip(every, ours, peers[CATBOOST], strict=True):
        yield Row(f"fitting {table.name}", own.seconds, CATBOOST, theirs.seconds)


def _seconds(scores: list[Score]) -> float:
    return sum(score.seconds for score in scores)


def _errors(
    every: list[Table], ours: list[Score], quick: list[Score], peers: dict[str, list[Score]]
) -> Iterator[Row]:
    def mean(scores: list[Score]) -> float:
        return geometric_mean(score.error for score in scores)

    work = f"error on {len(every)} real tables"
    for peer, target in [(CATBOOST, 0.95), (LIGHTGBM, 0.89)]:
        figures = mean(ours), peer, mean(peers[peer])
        yield Row(work, *figures, at_most=target, unit="", headline=f"Auto: {work}")
    yield Row(f"{work}, quick", mean(quick), CATBOOST, mean(peers[CATBOOST]), at_most=1.2, unit="")
    own, theirs, table = max(
        zip(ours, peers[CATBOOST], every, strict=True), key=lambda s: s[0].error / s[1].error
    )
    work = f"error on the worst table ({table.name})"
    yield Row(work, own.error, CATBOOST, theirs.error, at_most=1.04, unit="")


def _honesty(ours: list[Score]) -> Iterator[Row]:
    reported, true = (geometric_mean(getattr(s, f) for s in ours) for f in ("reported", "error"))
    yield Row("error as the fit reports it", reported, "on new rows", true, 0.95, 1.05, unit="")
    large = [
        s.covered for s in ours if s.covered is not None and len(s.covered) >= ROWS_FOR_COVERAGE
    ]
    whole = [covered.mean() for covered in large]
    fifths = [fifth.mean() for covered in large for fifth in np.array_split(covered, 5)]
    for which, share, least, most in [
        ("least on a table", min(whole), 0.87, 0.93),
        ("most on a table", max(whole), 0.87, 0.93),
        ("least in a fifth of a table's predictions", min(fifths), 0.82, 1),
    ]:
        figures = 100 * share, "as asked", 100 * COVERAGE, least / COVERAGE, most / COVERAGE
        yield Row(f"intervals' coverage, {which}", *figures, unit="%")


def _curved(n: int, n_queries: int = 2000) -> problems.Problem:
    """Friedman's first function, with 15 columns of noise. The noise in y has an RMSE of 1."""
    random = np.random.default_rng(0)
    x = random.random((n + n_queries, 20))
    return problems.Problem(f"{n:,} × 20", x[:n], _friedman(x[:n]) + random.normal(size=n), x[n:])


def _friedman(x: np.ndarray) -> np.ndarray:
    a, b, c, d, e = x[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


@benchmark(SECTION)
def ten_times_the_rows() -> Iterator[Row]:
    times, sizes = [], []
    for problem in (_curved(20_000), large := _curved(200_000)):
        with nearfit_server("--memory") as server:
            _warm(server)
            before = reset_peak(server.pid)
            server.upload("t", arrow_of(problem.x, y=problem.y))
            started = time.perf_counter()
            model = server.fit("t", "auto")
            times.append(time.perf_counter() - started)
            sizes.append(peak_megabytes(server.pid) - before)
        assert model["validation"]["metrics"]["rmse"] < 1.1
    work, peer = f"fitting {large.name}", "a tenth of the rows"
    yield Row(work, times[1], peer, times[0], at_most=12)
    yield Row(f"{work}, with the table", sizes[1], peer, sizes[0], at_most=12, unit="MB")


@benchmark(SECTION)
def quick_on_a_million() -> Iterator[Row]:
    problem = _curved(10**6)

    def with_lightgbm() -> np.ndarray:
        import lightgbm

        return lightgbm.LGBMRegressor(verbose=-1).fit(problem.x, problem.y).predict(problem.queries)

    def check(answers: dict[str, np.ndarray]) -> None:
        # No sum of curves can have the product ab, which leaves an RMSE of about 1.4.
        for answer in answers.values():
            assert np.sqrt(np.mean((answer - _friedman(problem.queries)) ** 2)) < 1.5

    ours = as_served(partial(problem.fit_and_predict, Auto("quick")))
    times = race({"nearfit": ours, LIGHTGBM: with_lightgbm}, check)
    yield Row(f"fitting {problem.name}, quick", times["nearfit"], LIGHTGBM, times[LIGHTGBM], 0.5)


@benchmark(SECTION)
def one_row() -> Iterator[Row]:
    table = next(table for table in Table.all() if table.name == "california")
    row = pl.read_csv(table.text().encode()).drop(table.target).drop_nulls().row(-1, named=True)
    body = json.dumps({"rows": [row]}).encode()
    with nearfit_server("--memory") as server:
        _fit(server, table)
        server.fit("linear", "linear", dataset="t", target=table.target)
        paths = [f"/v1/models/{name}/predict" for name in ("t", "linear")]
        answers = [json.loads(server.send("POST", path, body))["predictions"] for path in paths]
        np.testing.assert_allclose(*answers, rtol=1)
        rounds = [[server.requests_a_second(path, body) for path in paths] for _ in range(ROUNDS)]
    ours, linear = map(Measured, zip(*rounds, strict=True))
    yield Row("one row of california", ours, "a linear model", linear, 0.5, unit="a second")
