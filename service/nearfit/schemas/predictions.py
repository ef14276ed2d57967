"""Predictions."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, Field

from nearfit.schemas.common import Label, Loss, Notice, Strict, example
from nearfit.schemas.datasets import CsvQuery, TableQuery
from nearfit_core.design.inputs import OnBadRow, OnUnseen
from nearfit_core.modeling.estimator import RequestedOutputs
from nearfit_core.modeling.model import PredictOptions
from nearfit_core.modeling.terms import Explained

MOST_KEPT = 1_000

Coverage = Annotated[float, Field(gt=0, lt=1, description="The coverage of intervals, as 0.95.")]
Threshold = Annotated[float, Field(ge=0, le=1, description="The positive class wins above it.")]
Rows = Annotated[
    list[dict[str, Any] | list[Any]],
    Field(description="Objects, or lists in the order of the features."),
]


_KEEP = "Fields of the rows, to give back as they were sent."
_EXPLAIN = "Split each prediction into a base and a contribution from each feature."
_ON_UNSEEN = "`average` answers a row with a category that training never saw, and warns."


class Decided(Strict):
    threshold: Threshold | None = None
    loss: Loss | None = None
    on_bad_row: OnBadRow = "error"
    on_unseen: OnUnseen = Field("error", description=_ON_UNSEEN)

    def question(self) -> PredictOptions:
        return PredictOptions(
            self._ask(), self.threshold, self.loss, self.on_bad_row, self.on_unseen
        )

    def _ask(self) -> RequestedOutputs:
        return RequestedOutputs()


class PredictFields(Decided):
    interval: Coverage | None = None
    neighbors: bool = False
    explain: bool = Field(False, description=_EXPLAIN)
    keep: list[str] = Field([], max_length=MOST_KEPT, description=_KEEP)

    def question(self) -> PredictOptions:
        return replace(super().question(), explain=self.explain)

    def _ask(self) -> RequestedOutputs:
        return RequestedOutputs(self.interval, self.neighbors)


class PredictRequest(PredictFields):
    model_config = example({"rows": [{"area": 90, "age": 15}], "interval": 0.95})

    rows: Rows


class PredictQuery(CsvQuery, TableQuery):
    """The options of a request whose body is a table."""

    interval: Coverage | None = None
    neighbors: bool | None = None
    explain: bool | None = Field(None, description=_EXPLAIN)
    keep: list[str] = Field([], max_length=MOST_KEPT, description=_KEEP)
    threshold: Threshold | None = None
    loss: str | None = Field(None, description="As JSON.")
    on_bad_row: OnBadRow | None = None
    on_unseen: OnUnseen | None = Field(None, description=_ON_UNSEEN)


class Interval(BaseModel):
    lower: float | None
    upper: float | None
    mean_lower: float | None = None
    mean_upper: float | None = None


class Neighbor(BaseModel):
    row: int
    id: str | None
    distance: float | None
    weight: float
    target: Label | list[float]


class Explanation(BaseModel):
    base: float | None = Field(description="The mean over the training rows.")
    contributions: dict[str, float | None] = Field(description="Shapley values, by feature.")


class Predictions(BaseModel):
    """Every list has an entry for each row sent, null if the row was skipped."""

    model: str
    version: int
    predictions: list[Label | list[float | None] | None]
    probabilities: list[dict[str, float] | None] | None = None
    scores: list[dict[str, float | None] | None] | None = None
    means: list[float | list[float | None] | None] | None = None
    intervals: list[Interval | list[Interval] | None] | None = None
    neighbors: list[list[Neighbor] | None] | None = None
    decisions: list[Label | None] | None = None
    expected_loss: list[dict[str, float | None] | None] | None = None
    explanations: list[Explanation | None] | None = None
    explained: Explained | None = Field(None, description="What an explanation adds up to.")
    kept: list[dict[str, Any]] | None = Field(None, description="Of skipped rows too.")
    warnings: list[Notice]
