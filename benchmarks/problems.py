"""The tables that are measured, each in the layout that its contestant likes best."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearfit_core.design.frame import Frame
from nearfit_core.modeling.estimator import Learner
from nearfit_core.modeling.recipe import FitResult
from tests.data import DATA
from tests.frames import fit_on, frame_of


@dataclass(frozen=True)
class Problem:
    """Peers get the rows, `x` and `queries`. nearfit gets columns, as its tables arrive."""

    name: str
    x: np.ndarray
    y: np.ndarray
    queries: np.ndarray

    @cached_property
    def frame(self) -> Frame:
        return frame_of(self.x, y=self.y)

    @cached_property
    def query_frame(self) -> Frame:
        return frame_of(self.queries)

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.name, self.x, self.y, self.queries)

    def fit(self, learner: Learner) -> FitResult:
        return fit_on(self.frame, learner)

    def fit_and_predict(self, learner: Learner) -> np.ndarray:
        return self.fit(learner).model.predict(self.query_frame).estimate.values[:, 0]


def _with_target(label: str, points: np.ndarray, n: int) -> Problem:
    random, x = np.random.default_rng(1), points[:n]
    y = x @ random.normal(size=x.shape[1]) + random.normal(size=n)
    name = f"{label}{n:,} × {x.shape[1]:,}" + f", {len(points) - n:,} queries" * (len(points) > n)
    return Problem(name, x, y, points[n:])


def gaussian(n: int, p: int, n_queries: int = 0) -> Problem:
    return _with_target("", np.random.default_rng(0).normal(size=(n + n_queries, p)), n)


def served() -> Problem:
    """The table of the model that the HTTP benchmarks predict from."""
    return gaussian(10_000, 20, 10_000)


def one_outlier() -> Problem:
    points = np.random.default_rng(0).normal(size=(105_000, 32))
    points[7, 3] = 1e9
    return _with_target("one outlier of 10⁹, ", points, 100_000)


def thin() -> Problem:
    random = np.random.default_rng(0)
    points = random.normal(size=(105_000, 4)) @ random.normal(size=(4, 32))
    return _with_target("intrinsic dimension 4, ", points, 100_000)


def three_categories() -> Problem:
    points = np.eye(3)[np.random.default_rng(0).integers(3, size=1_001_000)]
    return _with_target("three categories, ", points, 1_000_000)


def friedman() -> tuple[Problem, np.ndarray]:
    """Friedman's first problem, and the targets of its queries."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(6000, 10))
    a, b, c, d, e = x.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + random.normal(size=6000)
    return Problem("Friedman 1, 3,000 × 10", x[:3000], y[:3000], x[3000:]), y[3000:]


def real() -> list[Problem]:
    assert DATA.exists(), f"The reference data are not in {DATA}. Set REFERENCE_DATA."
    digits = pl.concat(
        pl.read_csv(DATA / f"esl/zip_{part}.csv.gz", infer_schema_length=None)
        for part in ("train", "test")
    )
    houses = pl.read_csv(DATA / "messy/california_housing.csv.gz").drop("ocean_proximity")
    houses = houses.drop_nulls().sample(fraction=1, shuffle=True, seed=0)
    return [
        _split("zip digits", digits, "digit", 7291),
        _split("California", houses, "median_house_value", 16_000),
    ]


def _split(label: str, table: pl.DataFrame, target: str, n: int) -> Problem:
    x, y = table.drop(target).to_numpy(order="c"), table[target].to_numpy().astype(float)
    name = f"{label}, {n:,} × {x.shape[1]}, {len(x) - n:,} queries"
    return Problem(name, x[:n], y[:n], x[n:])
