"""What a kind of model declares, so that shared code never asks which kind it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nearfit_core.base.arrays import BoolArray, FloatArray
from nearfit_core.design.frame import Frame
from nearfit_core.design.signature import Task
from nearfit_core.modeling.estimator import Estimator, Learner
from nearfit_core.modeling.terms import Terms

if TYPE_CHECKING:
    from nearfit_core.modeling.recipe import Recipe


@dataclass(frozen=True)
class ClosedForm:
    """Leave-one-out from a single fit."""

    applies: Callable[["Recipe"], bool]
    # For each row its error, NaN if it is incomplete, and whether it needs a refit after all.
    held_out: Callable[["Recipe", Frame], tuple[FloatArray, BoolArray]]


@dataclass(frozen=True)
class Kind:
    name: str  # As in requests, and in stored files.
    learner: type[Learner]
    estimator: type[Estimator]
    tasks: tuple[Task, ...] = ("regression", "classification")
    outputs: tuple[str, ...] = ()  # The predict options that its estimator can meet.
    plots: tuple[str, ...] = ()  # Beyond those that need only predictions.
    leave_one_out: ClosedForm | None = None
    # Given its estimator, if that is a sum of terms. Other models get sampled Shapley values.
    terms: Callable[[Any], Terms | None] | None = None
