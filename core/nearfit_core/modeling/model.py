"""A fitted model of any kind, and its predictions."""

from dataclasses import dataclass, field, replace

import numpy as np

from nearfit_core.base.arrays import FloatArray, IntArray
from nearfit_core.base.errors import (
    Conflict,
    InvalidInput,
    Notice,
    count_of,
    listed_rows,
    merge_notices,
)
from nearfit_core.base.limits import Cost
from nearfit_core.design.frame import Frame
from nearfit_core.design.inputs import (
    Findings,
    OnBadRow,
    bad_row,
    code_inputs,
    extrapolation_notices,
    renumber,
)
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.decision import (
    Loss,
    LossSpec,
    bayes_decision,
    choose_classes,
    read_loss,
    scores_as_probabilities,
)
from nearfit_core.modeling.estimator import Estimator, RawPrediction, RequestedOutputs
from nearfit_core.modeling.kind import Kind
from nearfit_core.modeling.summary import TrainingSummary
from nearfit_core.modeling.terms import Terms


@dataclass(frozen=True)
class PredictOptions:
    """The options of a prediction."""

    requested: RequestedOutputs = field(default_factory=RequestedOutputs)
    threshold: float | None = None
    loss: LossSpec | None = None
    on_bad_row: OnBadRow = "error"


PLAIN = PredictOptions()


@dataclass(slots=True)
class Prediction:
    """Arrays have an entry for each row that could be predicted."""

    n_rows: int
    estimate: RawPrediction
    notices: list[Notice]
    predicted_rows: IntArray | None = None  # None when all were.
    labels: IntArray | None = None  # Class indices.
    loss: Loss | None = None
    decisions: IntArray | None = None  # Action indices.
    expected_loss: FloatArray | None = None

    @property
    def rows(self) -> IntArray:
        return np.arange(self.n_rows) if self.predicted_rows is None else self.predicted_rows


@dataclass(frozen=True)
class Model:
    kind: Kind
    signature: Signature
    estimator: Estimator
    summary: TrainingSummary | None = None  # Only of a model to be kept, and not in format 1.

    def size_bytes(self) -> int:
        summary = self.summary.size_bytes() if self.summary else 0
        return self.signature.size_bytes() + self.estimator.size_bytes() + summary

    @property
    def terms(self) -> Terms | None:
        has_one_target = len(self.signature.targets) == 1
        return self.kind.terms(self.estimator) if self.kind.terms and has_one_target else None

    def require_summary(self, purpose: str) -> TrainingSummary:
        if self.summary is None:
            raise refit_needed(purpose)
        return self.summary

    def predict_cost(self, n_rows: int, question: PredictOptions) -> Cost:
        """Also refuses a question that this model cannot answer."""
        classes = self.signature.classes
        if classes is None and (question.threshold is not None or question.loss is not None):
            raise unsupported(
                "threshold and loss choose between classes, and this model predicts numbers. "
                "Refit it with task set to 'classification'."
            )
        if classes and question.threshold is not None and len(classes) != 2:
            raise unsupported(
                f"threshold needs two classes, and this model has {len(classes)}. Use loss instead."
            )
        if classes and question.requested.interval is not None:
            raise unsupported("interval is for numbers, and this model predicts classes. Omit it.")
        if question.requested.neighbors and not self.estimator.neighbors_per_row():
            raise unsupported(
                f"neighbors needs a knn model, and this one is {self.kind.name}. Omit it."
            )
        return self.estimator.predict_cost(n_rows, question.requested)

    def predict(self, frame: Frame, question: PredictOptions = PLAIN) -> Prediction:
        """`frame` has a column for each feature."""
        findings = Findings()
        x = code_inputs(self.signature, frame, findings)
        findings.settle(question.on_bad_row)
        if findings.faults:
            prediction = self.predict_rows(x, findings.sound_rows(len(x)), question)
        else:
            prediction = self.predict_coded(x, question)
        prediction.notices = merge_notices([*findings.notices, *prediction.notices])
        return prediction

    def predict_coded(self, x: FloatArray, question: PredictOptions = PLAIN) -> Prediction:
        """`x` is [n, p] of coded features, with NaN only in those that keep gaps."""
        signature = self.signature
        estimate = (
            self.estimator.predict(x, question.requested) if len(x) else self._nothing(question)
        )
        if refusals := [notice for notice in estimate.notices if notice.code == "bad_value"]:
            if question.on_bad_row == "error":
                first = min(refusals, key=lambda notice: notice.rows)
                raise bad_row(first.code, first.detail, first.rows[0], first.column)
            prediction = self.predict_rows(x, _without_nan(estimate.values), question)
            prediction.notices += refusals
            return prediction
        notices = [*estimate.notices, *extrapolation_notices(signature, x)]
        prediction = Prediction(len(x), estimate, notices)
        if signature.classes is None:
            return prediction
        threshold = 0.5 if question.threshold is None else question.threshold
        prediction.labels, tied = choose_classes(
            estimate.values, signature.positive, threshold, estimate.tie_break
        )
        if tied.any():
            notices.append(self._tied_notice(np.flatnonzero(tied)))
        if question.loss is not None:
            probabilities = estimate.values
            if self.estimator.gives_scores:
                probabilities = scores_as_probabilities(probabilities)
                notices.append(SCORES_AS_PROBABILITIES)
            prediction.loss = read_loss(question.loss, signature.classes)
            prediction.decisions, prediction.expected_loss = bayes_decision(
                probabilities, prediction.loss
            )
        return prediction

    def predict_rows(self, x: FloatArray, rows: IntArray, question: PredictOptions) -> Prediction:
        """Only these rows of `x`, which keep their numbers in notices and errors."""
        try:
            prediction = self.predict_coded(x[rows], question)
        except InvalidInput as error:
            if "row" in error.facts:
                error.facts["row"] = int(rows[error.facts["row"]])
            raise
        prediction.notices = renumber(prediction.notices, rows)
        prediction.predicted_rows = rows[prediction.rows]
        prediction.n_rows = len(x)
        return prediction

    def _nothing(self, question: PredictOptions) -> RawPrediction:
        """An estimate of no rows, with the same figures as any other."""
        typical = np.array([[feature.typical for feature in self.signature.features]])
        one = self.estimator.predict(typical, question.requested)
        return RawPrediction(
            one.values[:0],
            {name: figure[:0] for name, figure in one.extras.items()},
            neighbors=one.neighbors and replace(one.neighbors, offsets=one.neighbors.offsets[:1]),
        )

    def _tied_notice(self, rows: IntArray) -> Notice:
        rule = (
            "the class with the nearest neighbour won, then the first in class order"
            if self.signature.positive is None
            else "the positive class needs more than the threshold, so the other won"
        )
        detail = f"The vote was tied in {count_of(len(rows), 'row')}: {rule}."
        return Notice("tied_vote", detail, rows=listed_rows(rows))


SCORES_AS_PROBABILITIES = Notice(
    "scores_as_probabilities",
    "Linear scores were clipped to [0, 1] and renormalised to weigh the loss. "
    "For calibrated probabilities, fit kind 'logistic'.",
)


def _without_nan(matrix: FloatArray) -> IntArray:
    return np.flatnonzero(~np.isnan(matrix).any(axis=1))


def unsupported(detail: str) -> InvalidInput:
    return InvalidInput("unsupported_option", detail)


def refit_needed(purpose: str) -> Conflict:
    return Conflict(
        "refit_needed",
        f"{purpose} needs a summary of the training rows, and this model was stored before nearfit "
        "kept one. Fit it again: its description has the spec.",
    )
