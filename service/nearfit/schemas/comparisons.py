"""Cross-validated comparisons."""

from typing import Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import Count, Loss, Name, Notice, Problem, Seed, Strict, example
from nearfit.schemas.fits import AnyOptions, Target
from nearfit.schemas.schemes import AnyScheme, FoldsScheme, LooScheme, MetricName, Metrics, Scheme
from nearfit_core.base.errors import InvalidInput
from nearfit_core.design.signature import Task

MOST_CANDIDATES = 200
DEFAULT_FOLDS = 10


class ComparisonRequest(Strict):
    model_config = example(
        {
            "dataset": "homes",
            "target": "price",
            "candidates": [{"kind": "linear"}, {"kind": "knn", "standardize": True}],
            "folds": 5,
        }
    )

    dataset: Name
    target: Target
    candidates: list[AnyOptions] = Field(min_length=1, max_length=MOST_CANDIDATES)
    folds: Count | Literal["loo"] = DEFAULT_FOLDS
    seed: Seed = 0
    validation: AnyScheme | None = Field(None, description="Instead of `folds` and `seed`.")
    loss: Loss | None = None
    metric: MetricName | None = Field(None, description="To rank by; by default `error`.")

    def scheme(self) -> Scheme:
        if self.validation is None:
            if self.folds == "loo":
                return LooScheme(method="loo")
            return FoldsScheme(method="folds", folds=self.folds, seed=self.seed)
        # A generated client sends every default.
        if (self.folds, self.seed) != (DEFAULT_FOLDS, 0):
            raise InvalidInput(
                "invalid_request",
                "validation replaces folds and seed. Omit them, or move them inside it.",
            )
        return self.validation


class CandidateResult(BaseModel):
    candidate: int = Field(description="Its index in the request.")
    error: float | None = Field(description="`mse`, `error_rate`, or with a loss `mean_loss`.")
    std_error: float | None
    metrics: Metrics | None
    problem: Problem | None = Field(None, description="Why it could not be fitted.")


class Comparison(BaseModel):
    results: list[CandidateResult] = Field(description="Best first.")
    baseline: Metrics | None = Field(description="Of the training rows' mean or class shares.")
    metric: str = Field(description="That ranks the results.")
    task: Task
    dataset_revision: int
    method: str
    folds: int = Field(description="The number of splits.")
    n_rows: int
    rows_skipped: int
    warnings: list[Notice]
