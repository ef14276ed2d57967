"""Cross-validated comparisons."""

from typing import Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import Count, Loss, Name, Notice, Problem, Seed, Strict, example
from nearfit.schemas.fits import AnyOptions, Target
from nearfit_core.design.signature import Task

MOST_CANDIDATES = 200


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
    folds: Count | Literal["loo"] = 10
    seed: Seed = 0
    loss: Loss | None = None


class CandidateResult(BaseModel):
    candidate: int = Field(description="Its index in the request.")
    error: float | None
    std_error: float | None
    problem: Problem | None = Field(None, description="Why it could not be fitted.")


class Comparison(BaseModel):
    results: list[CandidateResult] = Field(description="Best first.")
    task: Task
    dataset_revision: int
    folds: int
    n_rows: int
    rows_skipped: int
    warnings: list[Notice]
