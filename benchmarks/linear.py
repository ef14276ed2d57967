"""Least squares with standard errors, and networks, in one process."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from statsmodels.api import OLS, add_constant

from benchmarks import problems
from benchmarks.measure import Row, Work, as_served, extra_megabytes, race
from benchmarks.problems import Problem
from nearfit_core.models.linear import Linear
from nearfit_core.models.network import Network

TALL = [(10**6, 20), (10**6, 100)]


def with_nearfit(problem: Problem) -> Work:
    return as_served(lambda: problem.fit(Linear()).report)


def with_sklearn(problem: Problem) -> np.ndarray:
    fit = LinearRegression(n_jobs=-1).fit(problem.x, problem.y)
    return np.r_[fit.intercept_, fit.coef_]


def with_statsmodels(problem: Problem) -> np.ndarray:
    fit = OLS(problem.y, add_constant(problem.x)).fit(method="qr")
    return np.column_stack([fit.params, fit.bse])


def check_coefficients(answers: dict[str, Any]) -> None:
    terms = answers["nearfit"]["coefficients"]
    ours = np.array([[term["estimate"], term["std_error"]] for term in terms])
    np.testing.assert_allclose(ours[:, 0], answers["scikit-learn"], rtol=1e-6)
    if "statsmodels" in answers:
        np.testing.assert_allclose(ours, answers["statsmodels"], rtol=1e-6)


def least_squares() -> Iterator[Row]:
    for shape, target in zip([*TALL, (20_000, 1000)], (5, 5, 3), strict=True):
        problem = problems.gaussian(*shape)
        times = _race(problem, syrk=partial(np.matmul, problem.x.T, problem.x))
        ours = problem.name, times["nearfit"]
        yield Row(*ours, "scikit-learn", times["scikit-learn"], target)
        yield Row(*ours, "statsmodels", times["statsmodels"])
        yield Row(*ours, "bare SYRK", times["syrk"], at_most=np.inf)
    for problem in problems.real():
        times, name = _race(problem), problem.name.rpartition(", ")[0]
        yield Row(name, times["nearfit"], "scikit-learn", times["scikit-learn"])


def _race(problem: Problem, **others: Work) -> dict[str, float]:
    contestants = {
        "nearfit": with_nearfit(problem),
        "scikit-learn": partial(with_sklearn, problem),
        "statsmodels": partial(with_statsmodels, problem),
    }
    return race(contestants | others, check_coefficients)


def memory() -> Iterator[Row]:
    for shape in TALL:
        problem = problems.gaussian(*shape)
        (fit := with_nearfit(problem))()
        ours = f"least squares, {problem.name}", extra_megabytes(fit)
        yield Row(*ours, "the table", problem.x.nbytes / 1e6, at_most=0.1, unit="MB")
        yield Row(*ours, "scikit-learn", extra_megabytes(partial(with_sklearn, problem)), unit="MB")


def networks() -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    for ours, theirs in [("relu", "relu"), ("sigmoid", "logistic")]:
        yield _to_the_same_error(ours, theirs)


def _to_the_same_error(activation: str, peers_activation: str) -> Row:
    """The peer is told the fewest iterations that reach our error, or else its own least."""
    problem, truth = problems.friedman()
    centre, scale = problem.x.mean(axis=0), problem.x.std(axis=0)
    x, queries = (problem.x - centre) / scale, (problem.queries - centre) / scale
    y = (problem.y - problem.y.mean()) / problem.y.std()

    def error(predictions: np.ndarray) -> float:
        return float(np.mean((predictions - truth) ** 2))

    def with_mlp(solver: str, iterations: int) -> float:
        options = {"solver": solver, "max_iter": iterations, "tol": 1e-7, "random_state": 0}
        mlp = MLPRegressor(
            hidden_layer_sizes=(32,), activation=peers_activation, alpha=0.01, **options
        ).fit(x, y)
        return error(mlp.predict(queries) * problem.y.std() + problem.y.mean())

    ours = as_served(lambda: error(problem.fit_and_predict(Network(activation))))
    reached, tries = ours(), {}
    for solver in ("lbfgs", "adam"):
        errors = {n: with_mlp(solver, n) for n in (25, 50, 75, 100, 150, 200, 300, 500, 1000, 2000)}
        # Within 2% counts as the same.
        enough = [n for n in errors if errors[n] <= 1.02 * reached]
        iterations = min(enough) if enough else min(errors, key=errors.__getitem__)
        tries[f"MLP, {solver}, MSE {errors[iterations]:.2f}"] = (bool(enough), solver, iterations)

    def check(answers: dict[str, float]) -> None:
        assert answers["nearfit"] < 2

    any_is_enough = any(is_enough for is_enough, *_ in tries.values())
    peers = {
        name: partial(with_mlp, *settings)
        for name, (is_enough, *settings) in tries.items()
        if is_enough == any_is_enough
    }
    times = race({"nearfit": ours, **peers}, check)
    best = min(peers, key=times.__getitem__)
    work = f"{activation}, {problem.name}, MSE {reached:.2f}"
    return Row(work, times["nearfit"], best, times[best], 1)
