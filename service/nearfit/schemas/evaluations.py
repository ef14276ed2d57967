"""A model scored on a dataset, and a dataset set against the model's training rows."""

from typing import Annotated

from pydantic import BaseModel, Field

from nearfit.schemas.common import REFERENCE_PATTERN, Label, Name, Notice, Strict, example
from nearfit.schemas.models import OutputStatistics
from nearfit.schemas.predictions import Coverage, Decided
from nearfit.schemas.schemes import MetricName, Metrics
from nearfit_core.validation.difference import Verdict

Counts = dict[str, dict[str, int]]


class EvaluateRequest(Decided):
    model_config = example({"dataset": "homes"})

    dataset: Name
    interval: Coverage | None = None
    by: str | None = Field(None, description="A column, for the metrics of each of its values.")
    against: Annotated[str, Field(pattern=REFERENCE_PATTERN)] | None = Field(
        None, description="Another model or version, as `price@1`."
    )
    metric: MetricName | None = Field(None, description="Of the difference from `against`.")


class ThresholdPoint(BaseModel):
    threshold: float = Field(description="The positive class wins above it.")
    precision: float | None
    recall: float | None
    false_positive_rate: float | None


class CalibrationBin(BaseModel):
    mean_probability: float
    share_positive: float
    n_rows: int


class Group(BaseModel):
    value: Label | None
    n_rows: int
    metrics: Metrics


class Difference(BaseModel):
    against: str = Field(description="The other model, with its version.")
    metric: str
    value: float | None = Field(description="This model's, less the other's.")
    lower: float | None = Field(description="Of the 95% interval.")
    upper: float | None
    verdict: Verdict = Field(description="On this model.")
    n_rows: int = Field(description="That both models predict.")


class _OfDataset(BaseModel):
    model: str
    version: int
    dataset: str
    dataset_revision: int
    n_rows: int


class Evaluation(_OfDataset):
    std_error: float | None = Field(description="Of `mse` or `error_rate`.")
    mse: float | None = None
    rmse: float | None = None
    mae: float | None = None
    r_squared: float | None = None
    outputs: list[OutputStatistics] = Field(default_factory=list)
    error_rate: float | None = None
    balanced_error_rate: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    mean_loss: float | None = None
    auc: float | None = None
    average_precision: float | None = None
    baseline: Metrics | None = Field(description="Of the training rows' mean or class shares.")
    confusion: Counts | None = Field(None, description="Truth first, then the class predicted.")
    decision_counts: Counts | None = Field(None, description="Truth first, then the action.")
    thresholds: list[ThresholdPoint] | None = None
    calibration: list[CalibrationBin] | None = None
    coverage: float | None = None
    mean_width: float | None = None
    groups: list[Group] | None = None
    difference: Difference | None = None
    warnings: list[Notice]


class DriftRequest(Strict):
    model_config = example({"dataset": "homes"})

    dataset: Name


class FeatureDrift(BaseModel):
    feature: str
    distance: float | None = Field(description="Kolmogorov's, or total variation for a category.")
    drifted: bool = Field(description="The distance is over 0.1, and more than chance.")
    share_missing: float
    share_unseen: float = Field(description="Of rows with a category that training never saw.")


class Drift(_OfDataset):
    features: list[FeatureDrift] = Field(description="Largest distance first.")
    warnings: list[Notice]
