"""A network's fit, against scikit-learn's MLP brought to the same test error."""

import warnings
from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import problems
from benchmarks.harness import Row, alone, as_served, benchmark, race
from nearfit_core.models.network import Network

# The last of each takes about as long.
ITERATIONS = {"lbfgs": (25, 50, 75, 100, 150, 200, 300, 500, 1000), "adam": (25, 50, 100, 200, 400)}
# Errors this close count as the same.
SAME = 1.02


def california() -> tuple[problems.Problem, np.ndarray]:
    """Some of the rows, so that the peer's search stays short. Prices are in $100,000."""
    whole = problems.real()[1]
    x, y = whole.x, whole.y / 1e5
    return problems.Problem("California, 4,000 × 8", x[:4000], y[:4000], x[4000:]), y[4000:]


# Each with the share of the variance that any working network leaves at most.
TABLES = {"friedman": (problems.friedman, 0.1), "california": (california, 0.4)}


@benchmark(
    "Networks",
    [
        ("friedman", "relu", "relu"),
        ("friedman", "sigmoid", "logistic"),
        ("california", "relu", "relu"),
    ],
)
def to_the_same_error(table: str, activation: str, peers_activation: str) -> Iterator[Row]:
    """The peer is told the fewest iterations that reach our error, or come near its own least."""
    make, most_left = TABLES[table]
    problem, truth = make()
    centre, scale = problem.x.mean(axis=0), problem.x.std(axis=0)
    x, queries = (problem.x - centre) / scale, (problem.queries - centre) / scale
    y = (problem.y - problem.y.mean()) / problem.y.std()

    def error(predictions: np.ndarray) -> float:
        return float(np.mean((predictions - truth) ** 2))

    def with_mlp(solver: str, iterations: int, n_threads: int | None = None) -> float:
        from sklearn.neural_network import MLPRegressor

        warnings.simplefilter("ignore")  # That it stops before it converges.
        if n_threads:
            _hold_blas_to(n_threads)
        options = {"solver": solver, "max_iter": iterations, "tol": 1e-7, "random_state": 0}
        mlp = MLPRegressor(
            hidden_layer_sizes=(32,), activation=peers_activation, alpha=0.01, **options
        ).fit(x, y)
        return error(mlp.predict(queries) * problem.y.std() + problem.y.mean())

    def fewest_iterations(solver: str) -> tuple[float, int]:
        errors = {}
        for n in ITERATIONS[solver]:
            errors[n] = with_mlp(solver, n, 1)
            if errors[n] <= SAME * reached:
                return errors[n], n
        return next((e, n) for n, e in errors.items() if e <= SAME * min(errors.values()))

    ours = as_served(lambda: error(problem.fit_and_predict(Network(activation))))
    reached = alone(ours)
    tries = alone(lambda: {solver: fewest_iterations(solver) for solver in ITERATIONS})
    # If no solver reaches our error, only the one that comes nearest is a rival.
    goal = max(SAME * reached, min(mse for mse, _ in tries.values()))
    # Products this small can be quicker on one thread than on all.
    peers = {
        f"MLP, {solver}{label}, MSE {mse:#.3g}": partial(with_mlp, solver, n, n_threads)
        for solver, (mse, n) in tries.items()
        if mse <= goal
        for label, n_threads in [(" on one thread", 1), ("", None)]
        if n_threads or solver == "lbfgs"  # Adam's batches are too small for BLAS to share out.
    }

    def check(answers: dict[str, float]) -> None:
        assert max(answers.values()) < most_left * truth.var(), answers

    times = race({"nearfit": ours, **peers}, check)
    best = min(peers, key=times.__getitem__)
    work = f"{activation}, {problem.name}, MSE {reached:#.3g}"
    yield Row(work, times["nearfit"], best, times[best], 1)


@cache
def _hold_blas_to(n_threads: int) -> None:
    threadpool_limits(n_threads, "blas")
