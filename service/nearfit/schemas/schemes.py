"""Validation schemes, and the figures that they give. Each scheme makes the core's splitter."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import Count, Seed, Strict
from nearfit_core.validation import splitters
from nearfit_core.validation.metrics import METRICS

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[tuple(METRICS)]
Metrics = Annotated[
    dict[str, float | None],
    Field(description=f"Those of the task, among: {', '.join(METRICS)}. Null if undefined."),
]
SeveralFolds = Annotated[Count, Field(ge=2)]


class Scheme(Strict):
    # What its column, if it has one, is to the rows.
    column_role: ClassVar[Literal["time", "group"] | None] = None

    method: str
    weights: str | None = Field(None, description="A column that weighs the rows in the metrics.")

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        raise NotImplementedError


class FoldsScheme(Scheme):
    """Every row once, in shuffled folds. Classes are stratified."""

    method: Literal["folds"]
    folds: Count = 10
    seed: Seed = 0

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        return splitters.Folds(self.folds, self.seed)


class LooScheme(Scheme):
    """Every row, from all the others."""

    method: Literal["loo"]

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        return splitters.LeaveOneOut()


class HoldoutScheme(Scheme):
    """A share of the rows, from the rest. Classes are stratified."""

    method: Literal["holdout"]
    fraction: float = Field(0.2, gt=0, lt=1)
    seed: Seed = 0

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        return splitters.Holdout(self.fraction, self.seed)


class TimeScheme(Scheme):
    """`folds` + 1 blocks in the column's order; each but the first from all earlier ones."""

    column_role = "time"

    method: Literal["time"]
    column: str = Field(description="Of dates or numbers.")
    folds: Count = 5

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        return splitters.ByTime(find(self.column), self.folds)


class GroupScheme(Scheme):
    """Whole groups, from the other groups."""

    column_role = "group"

    method: Literal["group"]
    column: str = Field(description="It is not a default feature.")
    folds: SeveralFolds = 10

    def splitter(self, find: Callable[[str], str]) -> splitters.Splitter:
        return splitters.ByGroup(find(self.column), self.folds)


AnyScheme = Annotated[
    FoldsScheme | LooScheme | HoldoutScheme | TimeScheme | GroupScheme,
    Field(discriminator="method"),
]


class Validation(BaseModel):
    """How well the fit predicts rows that it has not seen."""

    method: str = Field(description="The scheme's, or `internal` for the fit's own estimate.")
    folds: int | None = Field(description="The number of splits.")
    n_rows: int = Field(description="That were scored.")
    metrics: Metrics
    baseline: Metrics
